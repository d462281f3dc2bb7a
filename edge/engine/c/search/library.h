/* What the parts of the public library share. Python reads the structs from this file (engine/structs.py). */
#ifndef EVQ_LIBRARY_H
#define EVQ_LIBRARY_H

#include "../include/edge_vq.h"
#include "../segment/outline.h"
#include "topk.h"

enum { EVQ_COLUMNS = 7, EVQ_TABLES = 6, EVQ_PARAMETERS = 4, EVQ_VIEW = 128 };

/* Stored codes: a row of each column for each. The method says what the first columns hold, and an object has its
 * row at each rotation. The last two are an object's evq_tolerance and, if it was taught here, its measures. */
enum { EVQ_TOLERANCES = 5, EVQ_OUTLINES };

/* In a gallery of zones, the last column instead holds each taught entry's part, as a uint16_t. They lie in its order. */
enum { EVQ_PARTS = EVQ_COLUMNS - 1 };

typedef struct {
    const uint8_t *columns[EVQ_COLUMNS];
    int32_t count;
} evq_codes;

/* Some rows of a view, which is the thumbnail that a method encodes: a plane each of Y, Cb and Cr. */
typedef struct {
    const uint8_t *planes[3];
    int32_t top, count, width;
} evq_rows;

/* A method's steps, in order. A gallery names its own, so that a linker can leave the others out. */
typedef struct {
    size_t state_bytes, scratch_bytes[2]; /* the least scratch, without SIMD and with it */
    /* Takes an even number of a view's rows, from the top down. */
    void (*add_rows)(void *state, const evq_context *context, evq_rows rows);
    /* Returns the distance to its own picture. The scratch is the state's until the last scan. */
    uint32_t (*encode)(void *state, const evq_context *context, evq_arena scratch);
    /* Offers each code as position `first` and up. */
    void (*scan)(void *state, const evq_context *context, const evq_codes *codes, uint32_t first, evq_topk *top);
    /* Writes the picture's row of each column. */
    void (*store)(void *state, const evq_context *context, uint8_t *const rows[EVQ_COLUMNS]);
} evq_method;

EVQ_API extern const evq_method evq_signature_method, evq_shape_signature_method, evq_region_method;

typedef struct evq_call evq_call;

/* A job's way from a frame to an answer. evq_scene_job answers for the whole picture, and says if the scene is empty. */
typedef int evq_job(evq_call *call);
EVQ_API evq_job evq_whole_job, evq_scene_job, evq_objects_job, evq_inspection_job, evq_belt_inspection_job;
EVQ_API evq_job evq_zones_job, evq_detector_job;

struct evq_gallery {
    evq_job *job;
    const evq_method *method;
    const void *tables[EVQ_TABLES];
    void *encoder; /* a Python function, for the methods of python/hosted.c */
    evq_codes entries, cohort;
    const evq_gallery *parts; /* of a gallery of zones: one for each kind of zone. Its own names are the zones' */
    int32_t part_count;
    /* An exported gallery has each entry's name and label. Python's has its file's names, end to end. */
    const char *const *names, *const *labels;
    const char *joined;
    const uint32_t *offsets;
    const int16_t *looks; /* of the empty scene, as foreground.h has them */
    double crop[4];
    int32_t parameters[EVQ_PARAMETERS], row_bytes[EVQ_COLUMNS];
    int32_t view_width, view_height; /* of a landscape frame's view. A portrait frame's is turned */
    int32_t look_count, scene_width, scene_height, rotations;
    int32_t copy_gap, even_ratio, rival_ratio, threshold, min_confidence;
    uint32_t checksum; /* of the model, which taught entries must share */
};

/* frame.c */
/* Checks a frame, and gives its part inside a crop. */
int evq_cropped(const evq_frame *frame, const double crop[4], evq_frame *part);

/* taught.c: the caller's buffer, in its parts. */
typedef struct {
    evq_codes codes;
    char (*labels)[EVQ_LABEL_BYTES];
    int32_t capacity, revision;
} evq_taught;

int evq_open_taught(const evq_context *context, evq_taught *taught);
/* The entries of one of a gallery's parts. */
evq_taught evq_taught_of_part(const evq_gallery *gallery, const evq_taught *taught, int32_t part);
/* label: padded with zeros to EVQ_LABEL_BYTES. */
int evq_has_label(const evq_taught *taught, int32_t entry, const char *label);

/* taught_outlines.c: gives each entry of a padded label the tolerance that their outlines show. */
void evq_update_tolerances(const evq_taught *taught, const char *label, int32_t copy_gap);

/* One call, which searches or else stores. */
struct evq_call {
    const evq_context *context;
    const evq_frame *uncropped;
    evq_frame frame;
    evq_taught taught;
    evq_arena arena; /* a job leaves `used` at all that it needs, and does nothing unless that fits */
    int32_t k;
    uint64_t *keys; /* room for k */
    evq_answer *answer;
    uint8_t *const *rows;
    int32_t zone; /* the position of the one to store */
    /* Of the view that was encoded last. */
    void *state;
    uint32_t self_distortion;
    /* Offers each entry as position `first` and up. */
    void (*scan)(const evq_call *call, const evq_codes *entries, uint32_t first, evq_topk *top);
    int16_t measures[EVQ_MEASURES]; /* an object's outline */
};

/* search.c */
void evq_end_stage(const evq_context *context);
/* Takes the method's state from an arena, and counts its scratch. Returns the scratch. */
evq_arena evq_take_state(evq_call *call, evq_arena *arena);
/* Runs a gallery's job, once the call has its `taught`, and either an `answer` to fill or `rows` to store a code in.
 * With neither, it only counts the work area. */
int evq_run(evq_call *call, const evq_context *context, const evq_frame *frame, int32_t k);

/* verdict.c. ONNX graphs take its constants from here. */
enum {
    EVQ_COHORT_NEAREST = 4,      /* the cohort's gap is the mean of this many of its nearest codes */
    EVQ_UNIT = 256,              /* ratios are in 256ths */
    EVQ_RIVAL_RATIO = 192,       /* a gallery's rival_ratio, unless it has learned its own */
    EVQ_MOST_RATIO = 2048        /* the confidence is zero from here on, and fourth powers stay far inside 64 bits */
};

EVQ_API int32_t evq_is_known(int32_t threshold, int32_t min_confidence, int32_t gap, int32_t confidence);

/* Ranks the entries for the view that was encoded last. matches: room for k. */
evq_verdict evq_judge(const evq_call *call, evq_match *matches);

/* Lowers a verdict's confidence for one more explanation of its query, which has the gap `rival`. */
void evq_add_rival(const evq_call *call, evq_verdict *verdict, uint64_t rival);

#endif
