/* The work area of the foreground kernels, and what their files share. */
#ifndef EVQ_FOREGROUND_WORK_H
#define EVQ_FOREGROUND_WORK_H

#include "foreground.h"

enum {
    WIDEST = EVQ_LONGEST / EVQ_CELL,
    STOP = 256, /* Brightness rises by this much as the light doubles. */
    GRID = 32,  /* What is measured of a whole scene is sampled at this many places each way. */
    SAMPLES = GRID * GRID,
    FINE = 3,   /* Drift has this many more bits than a look, so that small updates add up. */
    STEEP = 128 /* A step of brightness counts up to this much. */
};
enum { MOST_PIECES = 64 };

/* A cell is SURE if no light or shadow explains it, CHANGED if it differs by more than noise, and NOVEL if it looks
 * like nothing near it in the empty scene. */
enum { SURE = 1, CHANGED = 2, NOVEL = 4 };

/* The loops over cells are plain C on narrow types, for the compiler to vectorise: with NEON as they stand, and with
 * AVX2 in a second copy of all that a function marked so calls. */
#ifdef EVQ_AVX2
#define AVX2_COPY EVQ_AVX2_FUNCTION __attribute__((flatten))
#endif

/* Before a loop that reads more planes than the compiler is willing to test for overlap. */
#if defined(__clang__)
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t clip(int32_t value, int32_t low, int32_t high) { return least(most(value, low), high); }
static inline int16_t least16(int16_t a, int16_t b) { return a < b ? a : b; }
static inline int16_t most16(int16_t a, int16_t b) { return a > b ? a : b; }
static inline int16_t size16(int16_t value) { return most16(value, (int16_t)-value); }
static inline int16_t byte16(int16_t value) { return least16(most16(value, 0), 255); }

/* A place along one axis: the samples either side of it, and the second one's share in sixteenths. */
typedef struct {
    int16_t first, second, share;
} place;

static inline place place_at(int32_t sixteenths, int32_t length) {
    int32_t at = clip(sixteenths, 0, 16 * (length - 1));
    place p = {(int16_t)(at >> 4), (int16_t)((at + 15) >> 4), (int16_t)(at & 15)};
    return p;
}

/* A connected part of the mask. Its cells are a stretch of the queue that found them. */
typedef struct {
    int32_t start, cells, left, top, right, bottom, owner, total;
} piece;

/* The start of the work area. The planes of cells follow it. */
typedef struct {
    int32_t rows, columns, count;
    int16_t *cells;            /* three planes: the frame's cells, and then those less the empty scene */
    int16_t *empty;            /* the brightness of the empty scene */
    uint8_t *saturation;       /* half that of the empty scene, and the bit UNSEEN */
    uint8_t *energy, *masking; /* edge energy; the boldest change near each cell */
    uint8_t *low, *high;       /* the range of the empty scene near each cell; later, together, the queue */
    uint8_t *fringe;           /* how far colour may bleed into each cell */
    uint8_t *flags;
    int16_t offsets[3], row_light[WIDEST], column_light[WIDEST]; /* exposure and white balance; then bands of light */
    int16_t across[GRID], down[GRID];                            /* where the samples are */
    int16_t samples[3][SAMPLES + 1], sorted[16][WIDEST], lines[3][WIDEST + 2];
    uint8_t line[WIDEST + 8];
    piece pieces[MOST_PIECES];
} foreground_work;

/* Turns a mask of zeros and ones into the label map, and fills in all of `found` but the pose and the gains. */
void evq_label(foreground_work *work, uint8_t *labels, evq_objects *found);

#endif
