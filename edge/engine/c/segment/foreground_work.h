/* The work area of the foreground kernels, and what their files share. */
#ifndef EVQ_FOREGROUND_WORK_H
#define EVQ_FOREGROUND_WORK_H

#include "foreground.h"

enum {
    WIDEST = EVQ_LONGEST / EVQ_CELL,
    STOP = 256, /* Brightness rises by this much as the light doubles. */
    GRID = 32,  /* What is measured of a whole scene is sampled at this many places each way. */
    SAMPLES = GRID * GRID,
    FINE = 3 /* Drift has this many more bits than a look, so that small updates add up. */
};

/* The flags of a cell. */
enum {
    SURE = 1,    /* No light or shadow explains its change. */
    CHANGED = 2, /* It has changed by more than noise. */
    NOVEL = 4,   /* It looks like nothing near it in the empty scene. */
    SOLID = 8,   /* It is novel, and by colour or by a deep change. */
    GHOST = 16,  /* It shows the place of a thing that has left. */
    BRIDGE = 32, /* It might join two things. */
    GAP = 64,    /* It lies between cells that have changed far more. */
    UNSEEN = 128 /* The moved camera shows it for the first time. The look's border stands in for it. */
};

/* The loops over cells are plain C on narrow types, for the compiler to vectorise: with NEON as they stand, and with
 * AVX2 in a second copy of all that a function marked so calls. */
#ifdef EVQ_AVX2
#define AVX2_COPY EVQ_AVX2_FUNCTION __attribute__((flatten))
#endif

/* A step that gains little from AVX2 is compiled once, which keeps the build quick. */
#define ONCE __attribute__((noinline))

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

/* The first place from x on at which a byte, under these bits, is not `usual`. It passes a word at a time. */
static inline ptrdiff_t skip(const uint8_t *bytes, ptrdiff_t x, ptrdiff_t end, uint8_t bits, uint8_t usual) {
    const size_t each = SIZE_MAX / 255;
    for (size_t word; x + (ptrdiff_t)sizeof word <= end; x += sizeof word) {
        __builtin_memcpy(&word, bytes + x, sizeof word);
        if ((word & bits * each) != usual * each) break;
    }
    while (x < end && (bytes[x] & bits) == usual) x++;
    return x;
}

/* A place along one axis: the samples either side of it, and the second one's share in sixteenths. */
typedef struct {
    int16_t first, second, share;
} place;

static inline place place_at(int32_t sixteenths, int32_t length) {
    int32_t at = clip(sixteenths, 0, 16 * (length - 1));
    place p = {(int16_t)(at >> 4), (int16_t)((at + 15) >> 4), (int16_t)(at & 15)};
    return p;
}

/* Some cells of a row, side by side. */
typedef struct {
    uint8_t y, first, end;
} run;

/* A connected part of the mask. Its runs are a stretch of the queue that found them. */
typedef struct {
    uint16_t start, runs, cells, owner, total;
    uint8_t left, top, right, bottom;
} piece;

/* The start of the work area. The pieces and the planes follow it. */
typedef struct {
    const uint8_t *scene;
    const int16_t *look;
    int16_t *drift;
    int32_t rows, columns, count, pose[4], most_pieces;
    int16_t *change;           /* the frame's brightness less the empty scene's */
    uint8_t *tint;             /* the size of the change of colour */
    uint8_t *level;            /* the brightness of the empty scene */
    uint8_t *flags;            /* Until cells are classified, the bits below GAP are the empty scene's saturation. */
    uint8_t *energy, *masking; /* edge energy; the boldest change near each cell */
    uint8_t *low, *high;       /* the range of the empty scene near each cell */
    int16_t *samples;          /* three grids, or the 16 rows that shared_light sorts */
    piece *pieces;
    int16_t offsets[3], row_light[WIDEST], column_light[WIDEST]; /* exposure and white balance; then bands of light */
    int16_t across[GRID], down[GRID];                            /* where the samples are */
    int16_t lines[4][WIDEST + 2];
    uint8_t line[WIDEST + 16];
} foreground_work;

#endif
