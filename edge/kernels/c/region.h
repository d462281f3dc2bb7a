/* Shared by the kernels of the region method. */
#ifndef EVQ_REGION_H
#define EVQ_REGION_H

#include "kernels.h"

enum { FEATURES = 6, GRID = 64, BLOCKS = GRID * GRID, MAX_REGIONS = 16, MAX_LEAVES = 32 };

/* Sums over some blocks. At most 4096 blocks × 6 × 255² fits in 31 bits. */
typedef struct {
    uint32_t count, sums[FEATURES], squares[FEATURES];
} evq_moments;

/* blocks: FEATURES planes, BLOCKS bytes apart. */
void evq_measure(const uint8_t *blocks, int32_t count, evq_moments *moments);

/* The summed squared distance from those blocks to one codeword. Terms may wrap; the result does not. */
static inline uint32_t evq_distortion(const evq_moments *moments, const uint8_t *codeword) {
    uint32_t total = 0;
    for (int f = 0; f < FEATURES; f++)
        total += moments->squares[f] + codeword[f] * (moments->count * codeword[f] - 2 * moments->sums[f]);
    return total;
}

/* A block is nearer to one codeword than to another by weights · block + bias. */
typedef struct {
    int16_t weights[FEATURES];
    int32_t bias;
} evq_plane;

static inline evq_plane evq_plane_between(const uint8_t *from, const uint8_t *to) {
    evq_plane plane = {{0}, 0};
    for (int f = 0; f < FEATURES; f++) {
        plane.weights[f] = (int16_t)(2 * (to[f] - from[f]));
        plane.bias += (from[f] - to[f]) * (from[f] + to[f]);
    }
    return plane;
}

#endif
