/* The detector: things are the peaks of a learned heat map. docs/methods.md describes the method.
 *
 * A frame is shrunk until a thing's radius is EVQ_RADIUS cells, once for each size of thing (a level). A linear filter
 * screens every second cell each way. Where it passes, a radial basis function network turns the features of the
 * window around the cell into a heat, and the search climbs from there to a peak. Rows stream through all the steps. */
#ifndef EVQ_DETECT_H
#define EVQ_DETECT_H

#include "../cells/cells.h"
#include "../thumbnail/thumbnail.h"

enum {
    EVQ_RADIUS = 3,
    EVQ_CELL_SIDE = 2,
    EVQ_PLANES = 16,     /* a cell's bytes, each from 1 to 127 */
    EVQ_ZERO = 64,       /* the byte that stands for 0 */
    EVQ_MARGIN = 4,      /* a window reaches this many cells from its centre */
    EVQ_WINDOW = 9,
    EVQ_SCREEN_SIDE = 7, /* the filter covers the window's middle, less its corners */
    EVQ_WINDOW_FEATURES = 160,
    EVQ_INVARIANTS = 116, /* the first so many features do not change when a thing turns */
    EVQ_REACH = 16384,    /* the L1 distance at which a basis function has fallen to 0 */
    EVQ_ACTIVE = 4096,    /* its value at its centre */
    EVQ_HOT = 1024,       /* a heat, a label's score or a weight of 1 */
    EVQ_BATCH = 4,        /* the basis functions are a multiple of this */
    EVQ_MOST_CELLS = 4096 /* along a frame's longer side */
};

/* The values of a model's `limits`. */
enum {
    EVQ_SCREEN_LEAST,  /* the filter's sum above which a cell passes */
    EVQ_HEAT_BIAS,     /* added to the network's sum */
    EVQ_HEAT_LEAST,    /* a peak this hot is as likely a thing as not */
    EVQ_HEAT_SLOPE,    /* of the log odds of a thing, for a heat of 1 */
    EVQ_LABEL_SLOPE,   /* of the log odds of a label, for a lead of 1 over the next */
    EVQ_STRANGE_HEAT,   /* a frame shows something else if its peaks are on average cooler than this, */
    EVQ_STRANGE_GROUND, /* and its ground is further than this from the centres */
    EVQ_LIMITS
};

typedef struct {
    const int8_t *screen;   /* [EVQ_SCREEN_SIDE][EVQ_SCREEN_SIDE][EVQ_PLANES] */
    const int16_t *scaling; /* [2][EVQ_WINDOW_FEATURES]: each feature's mean, and its gain in 256ths */
    const uint8_t *centres; /* [centre_count][EVQ_WINDOW_FEATURES] */
    const int16_t *weights; /* [1 + label_count][centre_count]: for the heat, and then for each label */
    /* [level_count][1 + 2 x label_count]: the cells along the frame's longer side, and then each label's usual width
     * and height in 65536ths of that side. */
    const uint16_t *levels;
    const int32_t *limits;
    int32_t centre_count, label_count, level_count, most_peaks;
} evq_detector;

/* A gallery has the tables, and then the parameters, in that order. */
static inline evq_detector evq_detector_of(const void *const *tables, const int32_t *parameters) {
    const evq_detector model = {(const int8_t *)tables[0],
                                (const int16_t *)tables[1],
                                (const uint8_t *)tables[2],
                                (const int16_t *)tables[3],
                                (const uint16_t *)tables[4],
                                (const int32_t *)tables[5],
                                parameters[0],
                                parameters[1],
                                parameters[2],
                                parameters[3]};
    return model;
}

/* Lengths are in 65536ths of the frame's longer side. */
typedef struct {
    uint16_t x, y, width, height, label;
    int16_t heat, lead; /* lead: of its label's score over the next */
} evq_peak;

typedef struct {
    evq_peak *peaks; /* from the top down. The caller gives room for the model's most */
    int32_t extent[2]; /* the frame's width and height, in a peak's units */
    int32_t count, is_full;
    int32_t ground; /* half of the frame lies within this distance of a centre */
} evq_peaks;

/* detect_peaks.c. It leaves the arena's `used` at all that it needs, and returns 0, having done nothing, unless that
 * fits. */
int evq_find_peaks(const evq_detector *model, const evq_frame *frame, int32_t simd, evq_arena *arena, evq_peaks *found);

/* detect_planes.c: a frame's rows of cells, from the top down. */
typedef struct {
    evq_shrinker shrinker;
    int32_t columns, rows, pitch, simd, loaded;
    uint8_t *strip, *luma, *means, *surroundings, *companded;
    uint16_t *energies, *scratch;
} evq_plane_stream;

/* The bytes of a row of cells with its margins, and with room for vectors to run past its end. */
static inline int32_t evq_row_bytes(int32_t columns) { return (columns + 2 * EVQ_MARGIN + 32) * EVQ_PLANES; }

/* Takes its memory from the arena, and is ready if that fits. */
void evq_planes_start(evq_plane_stream *planes, const evq_frame *frame, int32_t columns, int32_t rows, int32_t simd,
                      evq_arena *arena);
/* Writes row y, which is the one after the last written. Its first and last cells repeat to fill the margins. */
void evq_planes_row(evq_plane_stream *planes, int32_t y, uint8_t *out);

/* detect_network.c. rows: EVQ_WINDOW rows of cells, each from the start of its margin. x: the window's centre. */
typedef struct {
    int16_t cells[EVQ_WINDOW][EVQ_WINDOW * EVQ_PLANES]; /* widened, so that a cell fills a vector */
    int16_t features[EVQ_WINDOW_FEATURES], harmonics[7][EVQ_PLANES];
    uint8_t scaled[EVQ_WINDOW_FEATURES];
} evq_window;

/* The filter's sum over a window. */
int32_t evq_screen(int32_t simd, const uint8_t *const *rows, int32_t x, const int8_t *filter);
/* Fills window->features. */
int32_t evq_describe_window(int32_t simd, const uint8_t *const *rows, int32_t x, evq_window *window);
/* Fills window->scaled from window->features. */
int32_t evq_scale_features(int32_t simd, const int16_t *scaling, evq_window *window);
/* Writes each basis function's value, and returns the distance to the nearest centre. */
int32_t evq_activate(int32_t simd, const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *values);
/* The weighted sum of those values, where EVQ_HOT is 1. */
int32_t evq_weigh(int32_t simd, const uint16_t *values, const int16_t *weights, int32_t count);

/* The cells at either end of a row of the filter that are not read. */
static inline int evq_corner(int y) {
    const int from_edge = y < EVQ_SCREEN_SIDE / 2 ? y : EVQ_SCREEN_SIDE - 1 - y;
    return from_edge < 2 ? 2 - from_edge : 0;
}

/* The two loops that have a version for each instruction set. distances: L1, to `count` centres. */
int32_t evq_plain_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter);
void evq_plain_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *distances);
#ifdef EVQ_VECTOR_FUNCTION
int32_t evq_vector_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter);
void evq_vector_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *distances);
#endif

#endif
