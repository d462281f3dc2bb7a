/* The shape features: where a picture's coarse edges and thin lines lie, and which way they run.
 *
 * They are a histogram of oriented gradients of the 16x16 luma, and one of oriented second differences of the 32x32.
 * Both are taken in the inner 14x14 cells, and each cell is shared between the nearest of 6x6 regions. */
#include "../arch/vectorised.h"
#include "signature.h"

enum { FINE = 32, COARSE = 16, CELLS = 14, REGIONS = 6, EDGES = 8, LINES = 4, KINDS = EDGES + LINES };
enum { EDGE_SHIFT = 15, LINE_SHIFT = 14, LEAST_DIVISOR = 24, POWERS = 2048 };

/* Rows are worked on 16 cells at a time, so two past the last are read, and ignored. */
typedef struct {
    uint32_t bands[REGIONS][KINDS][CELLS];
    uint32_t sums[REGIONS * REGIONS * EDGES];
    uint16_t row[KINDS][COARSE];
    uint8_t fine[FINE * FINE + COARSE], coarse[COARSE * COARSE + COARSE];
} work;

typedef char work_fits[sizeof(work) <= 3 * EVQ_FEATURES - EVQ_SHAPE_FEATURES ? 1 : -1];

EVQ_INLINE int size_of(int value) { return __builtin_abs(value); }

EVQ_INLINE void halve(const uint8_t *__restrict plane, const int side, uint8_t *__restrict half) {
    for (int y = 0; y < side / 2; y++, plane += 2 * side, half += side / 2)
        for (int x = 0; x < side / 2; x++)
            half[x] = (uint8_t)((plane[2 * x] + plane[2 * x + 1] + plane[side + 2 * x] + plane[side + 2 * x + 1] + 2) >> 2);
}

/* As in signature_edges.h, a second difference of |slope| shares a cell's contrast between two orientations. */
EVQ_INLINE void edges_of_row(const uint8_t *__restrict at, uint16_t (*__restrict row)[COARSE]) {
    for (int x = 0; x < COARSE; x++) {
        const int across = at[x + 1] - at[x - 1], down = at[x + COARSE] - at[x - COARSE];
        const int s0 = size_of(across), s1 = size_of(2 * across + down), s2 = size_of(across + down),
                  s3 = size_of(across + 2 * down), s4 = size_of(down), s5 = size_of(2 * down - across),
                  s6 = size_of(down - across), s7 = size_of(down - 2 * across);
        row[0][x] = (uint16_t)(4 * (s7 + s1 - 4 * s0)), row[1][x] = (uint16_t)(9 * (s0 + s2 - s1));
        row[2][x] = (uint16_t)(6 * (s1 + s3 - 3 * s2)), row[3][x] = (uint16_t)(9 * (s2 + s4 - s3));
        row[4][x] = (uint16_t)(4 * (s3 + s5 - 4 * s4)), row[5][x] = (uint16_t)(9 * (s4 + s6 - s5));
        row[6][x] = (uint16_t)(6 * (s5 + s7 - 3 * s6)), row[7][x] = (uint16_t)(9 * (s6 + s0 - s7));
    }
}

/* How far each cell's four pixels stand out from their neighbours at this offset. */
EVQ_INLINE void lines_of_row(const uint8_t *__restrict at, const int offset, uint16_t *__restrict cells) {
    uint16_t columns[FINE];
    for (int x = 0; x < FINE; x++)
        columns[x] = (uint16_t)(size_of(at[x + offset] + at[x - offset] - 2 * at[x]) +
                                size_of(at[x + FINE + offset] + at[x + FINE - offset] - 2 * at[x + FINE]));
    for (int x = 0; x < COARSE; x++) cells[x] = (uint16_t)(columns[2 * x] + columns[2 * x + 1]);
}

/* A cell's place, in 16ths of the step from one region to the next. It is from 1 to 79. */
EVQ_INLINE uint32_t place_of(int cell) { return (uint32_t)(6 * cell + 1); }

/* Writes `kinds` features for each region, as shares of their total. */
EVQ_INLINE void pool(work *w, const int first, const int kinds, const int shift, const uint8_t *powers,
                     uint8_t *__restrict values) {
    uint32_t total = 0, *sums = w->sums;
    for (int down = 0; down < REGIONS; down++)
        for (int kind = 0; kind < kinds; kind++) {
            uint32_t regions[REGIONS] = {0};
            _Pragma("GCC unroll 14") for (int cell = 0; cell < CELLS; cell++) {
                const uint32_t place = place_of(cell), value = w->bands[down][first + kind][cell];
                regions[place / 16] += value * (16 - place % 16), regions[place / 16 + 1] += value * (place % 16);
            }
            UNROLLED for (int across = 0; across < REGIONS; across++)
                total += sums[(down * REGIONS + across) * kinds + kind] = regions[across];
        }
    const uint32_t scale = (1u << 24) / ((total >> shift) + LEAST_DIVISOR);
    for (int i = 0; i < REGIONS * REGIONS * kinds; i++) {
        const uint32_t count = (uint32_t)((uint64_t)sums[i] * scale >> 24);
        values[i] = powers[count < POWERS ? count : POWERS - 1];
    }
}

EVQ_INLINE int32_t evq_shape_features_body(const uint8_t *luma, const uint8_t *powers, uint32_t *scratch,
                                           uint8_t *values) {
    work *w = (work *)scratch;
    __builtin_memset(w, 0, sizeof *w);
    halve(luma, EVQ_HALF, w->fine);
    halve(w->fine, FINE, w->coarse);
    for (int y = 0; y < CELLS; y++) {
        const uint8_t *fine = w->fine + (2 * y + 2) * FINE + 2;
        edges_of_row(w->coarse + (y + 1) * COARSE + 1, w->row);
        lines_of_row(fine, 2, w->row[EDGES]);
        lines_of_row(fine, 2 * FINE + 2, w->row[EDGES + 1]);
        lines_of_row(fine, 2 * FINE, w->row[EDGES + 2]);
        lines_of_row(fine, 2 * FINE - 2, w->row[EDGES + 3]);
        const uint32_t upper = place_of(y) / 16, share = place_of(y) % 16;
        for (int kind = 0; kind < KINDS; kind++)
            for (int x = 0; x < CELLS; x++) {
                w->bands[upper][kind][x] += w->row[kind][x] * (16 - share);
                w->bands[upper + 1][kind][x] += w->row[kind][x] * share;
            }
    }
    __builtin_memset(values, 0, EVQ_SHAPE_FEATURES);
    pool(w, 0, EDGES, EDGE_SHIFT, powers, values);
    pool(w, EDGES, LINES, LINE_SHIFT, powers, values + REGIONS * REGIONS * EDGES);
    return EVQ_SHAPE_FEATURES;
}

VECTORISED(evq_shape_features, (const uint8_t *luma, const uint8_t *powers, uint32_t *scratch, uint8_t *values),
           (luma, powers, scratch, values))
