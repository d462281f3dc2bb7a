/* edge-vq's C library: from a camera's frame to what it shows.
 *
 * C99, with no allocation and no state of its own. Several threads may search one gallery, each with its own work area.
 * A function that returns int gives EVQ_OK, or one of the negative evq_status codes.
 *
 *     static uint8_t work[EVQ_WORK_BYTES(320, 240, 3)];
 *     evq_context context = evq_open(&evq_exported, work, sizeof work);
 *     evq_frame frame;
 *     evq_answer answer;
 *     evq_wrap(&frame, EVQ_RGB565, pixels, sizeof pixels, 320, 240, 0);
 *     if (evq_search(&context, &frame, 3, &answer) == EVQ_OK && answer.verdict.known) puts(answer.verdict.label);
 */
#ifndef EDGE_VQ_H
#define EDGE_VQ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the compiler may use NEON or AVX2 everywhere. The vector kernels take a larger work area. */
#if !defined(EVQ_PLAIN) && (defined(__ARM_NEON) || (defined(__x86_64__) && defined(__AVX2__)))
#define EVQ_SIMD 1
#else
#define EVQ_SIMD 0
#endif

typedef enum {
    EVQ_OK = 0,
    EVQ_BAD_ARGUMENT = -1,
    EVQ_BAD_FRAME = -2,
    EVQ_SMALL_WORK = -3,
    EVQ_BAD_TAUGHT = -4,
    EVQ_FULL = -5,
    EVQ_BAD_LABEL = -6,
    EVQ_NO_OBJECT = -7,
    EVQ_NO_ZONE = -8,
    EVQ_CANNOT_TEACH = -9
} evq_status;

/* A sentence about a status. */
const char *evq_explain(int status);

/* Frames. */

typedef enum {
    EVQ_YUV420, /* planes of Y, Cb and Cr, of which the last two have half the rows and half the stride, rounded up */
    EVQ_YUYV,   /* Y, Cb, Y, Cr for each two pixels; the width is even */
    EVQ_RGB565, /* with the low byte first */
    EVQ_RGB565_BE, /* with the high byte first, as the ESP32's camera driver gives it */
    EVQ_RGB,
    EVQ_GREY,
    EVQ_BGR /* as esp32-camera's fmt2rgb888 writes it from RGB565 and YUV */
} evq_format;

/* What a frame's three channels hold. */
typedef enum {
    EVQ_YCBCR, /* full-range BT.601, as in JPEG */
    EVQ_SRGB,
    EVQ_BT601_LIMITED,
    EVQ_BT709,
    EVQ_BT709_LIMITED,
    EVQ_565, /* each channel describes the same 16-bit pixels */
    EVQ_565_SWAPPED
} evq_space;

enum { EVQ_MOST_SIDE = 1 << 24 };

/* A sample lies at data + row x stride + column x step. Either may be negative. */
typedef struct {
    const uint8_t *data;
    int32_t width, height;
    ptrdiff_t stride, step;
} evq_channel;

/* An upright picture, in the buffer in which it arrived. Fill it yourself for a layout that evq_wrap lacks. */
typedef struct {
    evq_channel channels[3];
    int32_t space; /* an evq_space. evq_wrap takes YUV to be full range: change it after, if yours is not */
} evq_frame;

/* Describes a buffer of `bytes`, if the frame fits in it. stride: the bytes from row to row, or 0 for no padding. */
int evq_wrap(evq_frame *frame, evq_format format, const void *data, size_t bytes, int32_t width, int32_t height,
             int32_t stride);

/* Searching. */

/* Constant data, which `edge-export convert --to c` writes. */
typedef struct evq_gallery evq_gallery;

/* What a search has learned of slow changes in the empty scene. It starts as zeros, and serves one stream of frames. */
typedef struct {
    int16_t *planes; /* EVQ_DRIFT_VALUES of them */
    int32_t rate;    /* the 256ths of each frame's change to learn: 64 for each second between frames, up to 64 */
    int32_t pose[4];
} evq_drift;

typedef struct {
    const evq_gallery *gallery;
    void *work; /* of any alignment and contents. It may serve other ends once an answer has been read */
    size_t work_bytes;
    void *taught; /* see evq_teach; or NULL */
    size_t taught_bytes;
    evq_drift *drift;       /* or NULL */
    double crop[4];         /* left, top, right and bottom, as fractions of the frame */
    int32_t threshold;      /* the greatest gap that is known, or -1 to go by confidence */
    int32_t min_confidence; /* in thousandths */
    int32_t simd;           /* whether to use NEON or AVX2 */
    void (*on_stage)(void); /* for profiling: called after the thumbnail and after encoding; or NULL */
    int32_t left_out;       /* for evaluation: one more than the position of an entry to pass over; or 0 */
    int32_t most_objects;   /* before an empty scene: from 1 to 255, or 0 for 32. Each takes some work area */
} evq_context;

/* A context with the gallery's own crop, threshold and least confidence. */
evq_context evq_open(const evq_gallery *gallery, void *work, size_t work_bytes);

typedef struct {
    int32_t entry; /* its position: the gallery's entries come first, and then the taught ones */
    int32_t distance;
    const char *name, *label; /* a taught entry's name is its label; no label is "" */
} evq_match;

enum { EVQ_WHOLE_SIDE = 10000, EVQ_HEAT_SIDE = 32, EVQ_HEAT_LIMIT = 64, EVQ_MOST_DEFECTS = 8, EVQ_MOST_PARTS = 16 };

/* In EVQ_WHOLE_SIDE-ths of the cropped frame. */
typedef struct {
    int32_t left, top, right, bottom;
} evq_box;

/* What an inspection gallery found. It is all zeros if the verdict is not known. */
typedef struct {
    int32_t anomaly; /* in thousandths of the limit: over 1,000 the label is "defect", and otherwise "good" */
    int32_t defect_count;
    evq_box window;                    /* what the heat map covers */
    evq_box defects[EVQ_MOST_DEFECTS]; /* the worst first */
    uint8_t heat[EVQ_HEAT_SIDE * EVQ_HEAT_SIDE]; /* by rows: each cell's squared anomaly, times EVQ_HEAT_LIMIT */
} evq_inspection;

typedef struct {
    int32_t known;      /* the first match is the same thing */
    int32_t confidence; /* in thousandths: how likely its label is right */
    int32_t gap;        /* its distance, less the query's to its own picture */
    int32_t match_count;
    const evq_match *matches; /* nearest first, known or not */
    const char *label;        /* the first match's if that is known, or else "" */
    const evq_inspection *inspection; /* NULL unless the gallery inspects */
} evq_verdict;

/* Something that stands on a taught empty scene. Lengths are in pixels of the uncropped frame. */
typedef struct {
    evq_verdict verdict;
    int32_t left, top, right, bottom, x, y, area;
    int32_t angle;       /* of its long axis, in degrees clockwise from level, from -90 to 90 */
    const void *details; /* the library's own */
} evq_object;

typedef enum {
    EVQ_NO_SCENE = -1, /* the gallery does not cut objects out */
    EVQ_SCENE_USUAL,
    EVQ_SCENE_UNLIKE, /* the frame no longer shows the empty scene, so it has no objects */
    EVQ_SCENE_FULL    /* it has more objects than are listed */
} evq_scene_state;

/* One of a gallery's zones. Its verdict has one match at most, whose entry counts among those of alike zones. */
typedef struct {
    evq_verdict verdict;
    const char *name;
    int32_t corners[8];  /* x and y, clockwise, in EVQ_WHOLE_SIDE-ths of the frame. They follow a bumped camera */
    int32_t has_changed; /* with a drift, a zone that looks as it did keeps its verdict, and this is 0 */
} evq_zone;

/* It points into the work area and the taught buffer, so it holds until the next call. */
typedef struct {
    evq_verdict verdict; /* the whole picture's, or the first object's */
    int32_t empty;       /* the frame shows the taught empty scene */
    int32_t scene;       /* an evq_scene_state */
    int32_t object_count;
    const evq_object *objects; /* largest first */
    int32_t zone_count;
    const evq_zone *zones;
} evq_answer;

/* The least work area for a frame of this layout, or 0 for bad arguments. It reads no pixel. */
size_t evq_work_bytes(const evq_context *context, const evq_frame *frame, int32_t k);

/* Finds the k >= 1 nearest entries, and judges the first. */
int evq_search(const evq_context *context, const evq_frame *frame, int32_t k, evq_answer *answer);

/* Teaching. The context's `taught` buffer starts as zeros and holds no pointer, so it can be saved and loaded as it
 * is, at the same size. It has a checksum, so one that was saved only in part, or that another model filled, gives
 * EVQ_BAD_TAUGHT. */

enum { EVQ_LABEL_BYTES = 32 }; /* with the closing zero */

/* The label of things that must stay unknown. A frame whose first match has it is never known. */
#define EVQ_OTHER "(other)"

/* The size of a buffer for so many entries. */
size_t evq_taught_bytes(const evq_gallery *gallery, int32_t entries);

/* How many times the buffer has been changed, or a negative status. Of two saved copies, load the one with more. */
int32_t evq_taught_revision(const evq_context *context);

/* Adds a frame under a label, or the largest whole object on the empty scene. It needs the work area of a search. */
int evq_teach(const evq_context *context, const evq_frame *frame, const char *label);

/* The same for one of a gallery's zones. Zones that are alike share the lesson. */
int evq_teach_zone(const evq_context *context, const evq_frame *frame, const char *zone, const char *state);

/* Removes the taught entries of a label and returns how many went. With NULL it clears the buffer, whatever it held. */
int evq_forget(const evq_context *context, const char *label);

#ifdef __cplusplus
}
#endif

#endif
