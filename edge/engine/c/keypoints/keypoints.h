/* What the keypoint kernels share. */
#ifndef EVQ_KEYPOINTS_H
#define EVQ_KEYPOINTS_H

#include "../arch/lanes.h"
#include "../arch/vectorised.h"

/* An octave's side must hold the window in which a point's angle is measured. Levels lie LEVEL_STEPS sixteenths of an
 * octave apart. */
enum { SMALLEST_SIDE = 18, LEVEL_STEPS = 8, SCALE_OFFSET = 4, BITS = 48, ENTRY_POINTS = 224, MOST_POINTS = 1024 };

/* x and y are in sixteenths of a thumbnail pixel, scale in sixteenths of an octave. */
typedef struct {
    int32_t x, y, scale, level;
} evq_blob;

/* A query's point: a blob's place and scale, its angle in 256ths of a turn, and its projected descriptor. */
typedef struct {
    int16_t x, y, scale, angle, values[BITS];
} evq_point;

/* An entry's point: x and y in pairs of pixels, its scale raised by SCALE_OFFSET, and the signs of its values, the
 * first as the highest bit. */
typedef struct {
    uint8_t x, y, scale, angle, signs[BITS / 8];
} evq_stored;

/* A query's point as it is compared: the signs of its values, and which of them are far from zero. */
typedef struct {
    uint64_t signs, sure;
} evq_bits;

/* One octave of the pyramid: three planes of this size, the first at `start`. */
typedef struct {
    int32_t start, width, height;
} evq_octave;

EVQ_INLINE evq_octave next_octave(evq_octave o) {
    return (evq_octave){o.start + 3 * o.width * o.height, (o.width + 1) / 2, (o.height + 1) / 2};
}

EVQ_INLINE int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
EVQ_INLINE int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
EVQ_INLINE int32_t magnitude(int32_t a) { return a < 0 ? -a : a; }

/* Where the parabola through three values peaks, in 1/steps from the middle one, which is the greatest. */
EVQ_INLINE int32_t peak(int32_t before, int32_t at, int32_t after, int32_t steps) {
    int32_t left = at - before, sum = left + at - after + 1;
    return (steps * left + sum / 2) / sum - steps / 2;
}

/* Eight bytes that are each 0 or 1 as eight bits, the first byte lowest. */
EVQ_INLINE uint64_t packed(const uint8_t *flags) {
    uint64_t eight;
    __builtin_memcpy(&eight, flags, 8);
    return eight * 0x0102040810204080u >> 56;
}

/* The same, the first byte highest. */
EVQ_INLINE uint64_t packed_backwards(const uint8_t *flags) {
    uint64_t eight;
    __builtin_memcpy(&eight, flags, 8);
    return eight * 0x8040201008040201u >> 56;
}

/* The similarity of a match: the cosine and sine of its turn, times its zoom, in 256ths. */
EVQ_INLINE void similarity(const int32_t *tables, int turn, int zoom, int32_t *cosine, int32_t *sine) {
    *cosine = tables[turn & 255] * tables[512 + (zoom & 255)] >> 8;
    *sine = tables[256 + (turn & 255)] * tables[512 + (zoom & 255)] >> 8;
}

/* How far a similarity misses, in pixels, when it takes (dx, dy) pairs of pixels to (du, dv) sixteenths. */
EVQ_INLINE int32_t miss(int32_t cosine, int32_t sine, int32_t dx, int32_t dy, int32_t du, int32_t dv) {
    return (magnitude(cosine * dx - sine * dy - 8 * du) + magnitude(sine * dx + cosine * dy - 8 * dv)) >> 7;
}

EVQ_INLINE uint64_t signs_of(const evq_stored *point) {
    uint64_t signs = 0;
    for (int i = 0; i < BITS / 8; i++) signs = signs << 8 | point->signs[i];
    return signs;
}

#endif
