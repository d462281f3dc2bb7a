/* The region method's steps for 64- and 32-bit NEON. region.h describes them. */
#include "../../region/region.h"

#ifdef EVQ_NEON
#include "../lanes.h"

#define INLINE static inline __attribute__((always_inline))

INLINE int16x8_t widened(uint8x8_t values) { return vreinterpretq_s16_u16(vmovl_u8(values)); }

/* An evq_plane fills one vector: six weights, then the bias. */
INLINE int16x8_t load_plane(const evq_plane *plane) { return vreinterpretq_s16_u8(vld1q_u8((const uint8_t *)plane)); }

/* Of the lower or the upper four of eight blocks. */
INLINE int32x4_t heights(int16x8_t plane, const int16x8_t features[FEATURES], const int upper) {
    int16x4_t x[FEATURES], front = vget_low_s16(plane), back = vget_high_s16(plane);
    UNROLLED for (int f = 0; f < FEATURES; f++) x[f] = upper ? vget_high_s16(features[f]) : vget_low_s16(features[f]);
    int32x4_t total = vdupq_lane_s32(vreinterpret_s32_s16(back), 1);
    total = vmlal_lane_s16(total, x[0], front, 0);
    total = vmlal_lane_s16(total, x[1], front, 1);
    total = vmlal_lane_s16(total, x[2], front, 2);
    total = vmlal_lane_s16(total, x[3], front, 3);
    total = vmlal_lane_s16(total, x[4], back, 0);
    return vmlal_lane_s16(total, x[5], back, 1);
}

INLINE void add_moments(uint8x16_t values, uint32x4_t *sums, uint32x4_t *squares) {
    *sums = vpadalq_u16(*sums, vpaddlq_u8(values));
    *squares = vpadalq_u16(*squares, vmull_u8(vget_low_u8(values), vget_low_u8(values)));
    *squares = vpadalq_u16(*squares, vmull_u8(vget_high_u8(values), vget_high_u8(values)));
}

static void measure(const uint8_t *blocks, int32_t count, evq_moments *moments) {
    uint8x16_t wanted = vld1q_u8(evq_last_bytes(count % GROUP));
    moments->count = (uint32_t)count;
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        uint32x4_t sums = vdupq_n_u32(0), squares = sums;
        for (int32_t i = 0; i + GROUP <= count; i += GROUP) add_moments(vld1q_u8(blocks + i), &sums, &squares);
        add_moments(vandq_u8(vld1q_u8(blocks + count - GROUP), wanted), &sums, &squares);
        moments->sums[f] = total_of(sums);
        moments->squares[f] = total_of(squares);
    }
}

/* 255 for each of eight blocks that lies above a plane. */
INLINE uint8x8_t which_above(int16x8_t plane, const int16x8_t features[FEATURES]) {
    int16x8_t clipped = vcombine_s16(vqmovn_s32(heights(plane, features, 0)), vqmovn_s32(heights(plane, features, 1)));
    return vmovn_u16(vcgtq_s16(clipped, vdupq_n_s16(0)));
}

/* Adds a group's wanted blocks that lie above a plane to `sums`, whose last vector counts them. */
INLINE void add_above(const uint8_t *blocks, int16x8_t plane, uint8x16_t wanted, uint32x4_t sums[FEATURES + 1]) {
    uint8x16_t values[FEATURES];
    int16x8_t low[FEATURES], high[FEATURES];
    UNROLLED for (int f = 0; f < FEATURES; f++) {
        values[f] = vld1q_u8(blocks + f * BLOCKS);
        low[f] = widened(vget_low_u8(values[f]));
        high[f] = widened(vget_high_u8(values[f]));
    }
    uint8x16_t above = vandq_u8(vcombine_u8(which_above(plane, low), which_above(plane, high)), wanted);
    UNROLLED for (int f = 0; f < FEATURES; f++) sums[f] = vpadalq_u16(sums[f], vpaddlq_u8(vandq_u8(values[f], above)));
    sums[FEATURES] = vpadalq_u16(sums[FEATURES], vpaddlq_u8(vshrq_n_u8(above, 7)));
}

static void sum_above(const uint8_t *blocks, int32_t count, const evq_plane *plane, evq_moments *above) {
    int16x8_t wide = load_plane(plane);
    uint32x4_t sums[FEATURES + 1];
    UNROLLED for (int f = 0; f <= FEATURES; f++) sums[f] = vdupq_n_u32(0);
    for (int32_t i = 0; i + GROUP <= count; i += GROUP) add_above(blocks + i, wide, vdupq_n_u8(255), sums);
    add_above(blocks + count - GROUP, wide, vld1q_u8(evq_last_bytes(count % GROUP)), sums);
    UNROLLED for (int f = 0; f < FEATURES; f++) above->sums[f] = total_of(sums[f]);
    above->count = total_of(sums[FEATURES]);
}

INLINE void sum_roots_of(const evq_root_terms *terms, const int vectors, const uint8_t *roots, int32_t count,
                         uint32_t *__restrict totals) {
    for (int32_t i = 0; i < count; i++, roots += terms->width) {
        uint32x4_t quadratic = vdupq_n_u32(0);
        int32x4_t linear = vdupq_n_s32(0);
        UNROLLED for (int j = 0; j < 8 * vectors; j += 8) {
            uint16x8_t wrapped = vsubl_u8(vld1_u8(roots + j), vld1_u8(terms->centre + j));
            uint16x8_t squares = vmulq_u16(wrapped, wrapped), n = vreinterpretq_u16_s16(vld1q_s16(terms->count + j));
            int16x8_t d = vreinterpretq_s16_u16(wrapped), slope = vld1q_s16(terms->slope + j);
            quadratic = vmlal_u16(quadratic, vget_low_u16(squares), vget_low_u16(n));
            quadratic = vmlal_u16(quadratic, vget_high_u16(squares), vget_high_u16(n));
            linear = vmlal_s16(linear, vget_low_s16(d), vget_low_s16(slope));
            linear = vmlal_s16(linear, vget_high_s16(d), vget_high_s16(slope));
        }
        totals[i] = terms->constant + total_of(vaddq_u32(quadratic, vreinterpretq_u32_s32(linear)));
    }
}

static void sum_roots(const evq_root_terms *terms, const uint8_t *roots, int32_t count, uint32_t *totals) {
    int vectors = (terms->width + 7) / 8;
    if (vectors == 7) sum_roots_of(terms, 7, roots, count, totals); /* nine regions' terms stay in registers */
    else sum_roots_of(terms, vectors, roots, count, totals);
}

INLINE uint32_t box_floor(const evq_tails *tails, const uint8_t *children, int32_t splits) {
    uint8x8_t low = vdup_n_u8(255), high = vdup_n_u8(0);
    do {
        uint8x8_t first = vld1_u8(children), second = vext_u8(vld1_u8(children + 4), first, 2);
        low = vmin_u8(low, vmin_u8(first, second));
        high = vmax_u8(high, vmax_u8(first, second));
        children += 2 * FEATURES;
    } while (--splits);
    uint8_t sides[16];
    vst1q_u8(sides, vcombine_u8(low, high));
    return evq_outside(tails, sides, sides + 8);
}

static void box_floors(const evq_tails *tails, evq_boxes boxes, uint32_t *floors) {
    for (int32_t i = 0; i < boxes.count; i++)
        floors[boxes.chosen[i]] = box_floor(tails, evq_children(boxes, i), boxes.splits);
}

/* 32-bit ARM has the registers for eight blocks at a time. */
#ifdef __aarch64__
enum { EIGHTS = 2 };
#else
enum { EIGHTS = 1 };
#endif

INLINE uint32_t sum_savings_of(const int16_t *blocks, int32_t padded, const evq_plane *planes, const int32_t count) {
    uint32x4_t total = vdupq_n_u32(0);
    for (const int16_t *end = blocks + padded * FEATURES; blocks < end; blocks += 8 * EIGHTS * FEATURES) {
        int16x8_t features[EIGHTS][FEATURES];
        int32x4_t best[2 * EIGHTS];
        UNROLLED for (int e = 0; e < EIGHTS; e++)
            UNROLLED for (int f = 0; f < FEATURES; f++) features[e][f] = vld1q_s16(blocks + 8 * (e * FEATURES + f));
        UNROLLED for (int q = 0; q < 2 * EIGHTS; q++) best[q] = vdupq_n_s32(0);
        for (int32_t j = 0; j < count; j++) {
            int16x8_t plane = load_plane(planes + j);
            UNROLLED for (int q = 0; q < 2 * EIGHTS; q++)
                best[q] = vmaxq_s32(best[q], heights(plane, features[q / 2], q % 2));
        }
        UNROLLED for (int q = 0; q < 2 * EIGHTS; q++) total = vaddq_u32(total, vreinterpretq_u32_s32(best[q]));
    }
    return total_of(total);
}

static uint32_t sum_savings(const int16_t *blocks, int32_t padded, const evq_plane *planes, int32_t count) {
    if (count == 1) return sum_savings_of(blocks, padded, planes, 1); /* the plane stays in registers */
    return sum_savings_of(blocks, padded, planes, count);
}

const evq_region_steps evq_region_simd = {measure, sum_above, sum_roots, box_floors, sum_savings, 1};
#endif
