/* The thumbnail's steps for NEON, on 64- and 32-bit ARM. thumbnail.h describes them. */
#include "thumbnail.h"

#ifdef EVQ_NEON
#include <arm_neon.h>

#define INLINE static inline __attribute__((always_inline))
#define LANES 16

/* The weighted sums of two runs of 16 bytes. */
typedef struct {
    uint16x8_t quarter[4];
} sums;

INLINE sums weigh(const uint8_t *first, const uint8_t *second, uint8x16_t weight) {
    uint8x16_t a = vld1q_u8(first), b = vld1q_u8(second);
    uint8x8_t w = vget_low_u8(weight);
#ifdef __aarch64__
    return (sums){{vmull_u8(vget_low_u8(a), w), vmull_high_u8(a, weight), vmull_u8(vget_low_u8(b), w),
                   vmull_high_u8(b, weight)}};
#else
    return (sums){{vmull_u8(vget_low_u8(a), w), vmull_u8(vget_high_u8(a), w), vmull_u8(vget_low_u8(b), w),
                   vmull_u8(vget_high_u8(b), w)}};
#endif
}

INLINE void add_run(uint16x8_t *total, const uint8_t *in, uint8x16_t weight) {
    uint8x16_t bytes = vld1q_u8(in);
    total[0] = vmlal_u8(total[0], vget_low_u8(bytes), vget_low_u8(weight));
#ifdef __aarch64__
    total[1] = vmlal_high_u8(total[1], bytes, weight);
#else
    total[1] = vmlal_u8(total[1], vget_high_u8(bytes), vget_low_u8(weight));
#endif
}

INLINE void add(sums *total, const uint8_t *first, const uint8_t *second, uint8x16_t weight) {
    add_run(total->quarter, first, weight);
    add_run(total->quarter + 2, second, weight);
}

INLINE void store(sums total, uint8_t *first, uint8_t *second) {
    vst1q_u8(first, vcombine_u8(vrshrn_n_u16(total.quarter[0], 7), vrshrn_n_u16(total.quarter[1], 7)));
    vst1q_u8(second, vcombine_u8(vrshrn_n_u16(total.quarter[2], 7), vrshrn_n_u16(total.quarter[3], 7)));
}

INLINE sums sum_any(const uint8_t *first, const uint8_t *second, const evq_tap *tap, const evq_tap *end) {
    sums total = weigh(first + tap->offset, second + tap->offset, vld1q_dup_u8(&tap->weight));
    while (++tap < end) add(&total, first + tap->offset, second + tap->offset, vld1q_dup_u8(&tap->weight));
    return total;
}

/* The whole runs of 32 bytes in a row of a constant number of taps, whose weights then stay in registers. */
INLINE void sum_row(const uint8_t *in, ptrdiff_t length, const evq_tap *taps, const int count, uint8_t *out) {
    const uint8_t *row[EVQ_FEW_TAPS], *end = out + (length & -32);
    uint8x16_t weights[EVQ_FEW_TAPS];
    UNROLLED for (int i = 0; i < count; i++) row[i] = in + taps[i].offset, weights[i] = vld1q_dup_u8(&taps[i].weight);
    do {
        sums total = weigh(row[0], row[0] + 16, weights[0]);
        UNROLLED for (int i = 1; i < count; i++) add(&total, row[i], row[i] + 16, weights[i]);
        UNROLLED for (int i = 0; i < count; i++) {
            row[i] += 32;
            __asm__("" : "+r"(row[i])); /* so that the load steps the pointer, with no index to add */
        }
        store(total, out, out + 16);
    } while ((out += 32) != end);
}

static void rows(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                 ptrdiff_t out_pitch) {
    for (int i = 0; i < count; i++, out += out_pitch) {
        const evq_tap *first = starts[i], *end = starts[i + 1];
        switch (end - first) {
        EVQ_CASES_OF_FEW_TAPS(sum_row(in, length, first, taps, out))
        default:
            for (ptrdiff_t x = 0; x <= length - 32; x += 32)
                store(sum_any(in + x, in + x + 16, first, end), out + x, out + x + 16);
        }
        const ptrdiff_t last = length - 32;
        if (length % 32) store(sum_any(in + last, in + last + 16, first, end), out + last, out + last + 16);
    }
}

/* Sums from i on, for as long as each has this constant number of taps. Returns where it stopped. */
INLINE ptrdiff_t sum_columns(const uint8_t *upper, const uint8_t *lower, const evq_tap *const *starts, ptrdiff_t i,
                             ptrdiff_t count, const int taps, uint8_t *out_upper, uint8_t *out_lower) {
    const evq_tap *tap = starts[i];
    out_upper += i * LANES, out_lower += i * LANES;
    do {
        sums total = weigh(upper + tap->offset, lower + tap->offset, vld1q_dup_u8(&tap->weight));
        UNROLLED for (int next = 1; next < taps; next++) {
            tap++;
            add(&total, upper + tap->offset, lower + tap->offset, vld1q_dup_u8(&tap->weight));
        }
        store(total, out_upper, out_lower);
        tap++, out_upper += LANES, out_lower += LANES;
    } while (++i < count && starts[i + 1] == tap + taps);
    return i;
}

static void columns(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                    ptrdiff_t out_length) {
    const uint8_t *lower = in + length * LANES;
    uint8_t *out_lower = out + out_length * LANES;
    __asm__("" : "+r"(lower)); /* two bases for one offset */
    for (ptrdiff_t i = 0; i < count;) {
        switch (starts[i + 1] - starts[i]) {
        EVQ_CASES_OF_FEW_TAPS(i = sum_columns(in, lower, starts, i, count, taps, out, out_lower))
        default:
            store(sum_any(in, lower, starts[i], starts[i + 1]), out + i * LANES, out_lower + i * LANES);
            i++;
        }
    }
}

/* Transposes 16 rows of 16 bytes. Two rounds of zips gather each column's four rows, and the store does the rest. */
INLINE void transpose(const uint8_t *in, ptrdiff_t pitch, uint8_t *out) {
    uint32x4x4_t fours[4];
    UNROLLED for (int group = 0; group < 4; group++, in += 4 * pitch) {
        uint8x16x2_t even = vzipq_u8(vld1q_u8(in), vld1q_u8(in + 2 * pitch));
        uint8x16x2_t odd = vzipq_u8(vld1q_u8(in + pitch), vld1q_u8(in + 3 * pitch));
        UNROLLED for (int half = 0; half < 2; half++) {
            uint8x16x2_t all = vzipq_u8(even.val[half], odd.val[half]);
            fours[2 * half].val[group] = vreinterpretq_u32_u8(all.val[0]);
            fours[2 * half + 1].val[group] = vreinterpretq_u32_u8(all.val[1]);
        }
    }
    UNROLLED for (int i = 0; i < 4; i++) vst4q_u32((uint32_t *)(out + 64 * i), fours[i]);
}

INLINE void transpose_back(const uint8_t *in, uint8_t *out, ptrdiff_t pitch) {
    uint32x4x4_t fours[4];
    UNROLLED for (int i = 0; i < 4; i++) fours[i] = vld4q_u32((const uint32_t *)(in + 64 * i));
    UNROLLED for (int group = 0; group < 4; group++, out += 4 * pitch) {
        uint8x16x2_t halves[2];
        UNROLLED for (int half = 0; half < 2; half++)
            halves[half] = vuzpq_u8(vreinterpretq_u8_u32(fours[2 * half].val[group]),
                                    vreinterpretq_u8_u32(fours[2 * half + 1].val[group]));
        UNROLLED for (int odd = 0; odd < 2; odd++) {
            uint8x16x2_t whole = vuzpq_u8(halves[0].val[odd], halves[1].val[odd]);
            vst1q_u8(out + odd * pitch, whole.val[0]);
            vst1q_u8(out + (odd + 2) * pitch, whole.val[1]);
        }
    }
}

static void turn(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_STRIP; y += LANES, in += LANES * length)
        for (ptrdiff_t x = 0; x < length; x += 16, out += 16 * LANES) transpose(in + x, length, out);
}

static void turn_back(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_STRIP; y += LANES, out += LANES * length)
        for (ptrdiff_t x = 0; x < length; x += 16, in += 16 * LANES) transpose_back(in, out + x, length);
}

static void convert(uint8_t *planes, ptrdiff_t plane_bytes, ptrdiff_t count, const evq_matrix *matrix) {
    int16x4_t factors[3];
    int32x4_t offsets[3];
    for (int i = 0; i < 3; i++) {
        const int16_t row[4] = {matrix->factors[i][0], matrix->factors[i][1], matrix->factors[i][2], 0};
        factors[i] = vld1_s16(row);
        offsets[i] = vdupq_n_s32(matrix->offsets[i]);
    }
    for (uint8_t *at = planes; at < planes + count; at += 8) {
        int16x8_t in[3];
        UNROLLED for (int i = 0; i < 3; i++) in[i] = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(at + i * plane_bytes)));
        UNROLLED for (int i = 0; i < 3; i++) {
            int32x4_t low = vmlal_lane_s16(offsets[i], vget_low_s16(in[0]), factors[i], 0);
            int32x4_t high = vmlal_lane_s16(offsets[i], vget_high_s16(in[0]), factors[i], 0);
            low = vmlal_lane_s16(low, vget_low_s16(in[1]), factors[i], 1);
            high = vmlal_lane_s16(high, vget_high_s16(in[1]), factors[i], 1);
            low = vmlal_lane_s16(low, vget_low_s16(in[2]), factors[i], 2);
            high = vmlal_lane_s16(high, vget_high_s16(in[2]), factors[i], 2);
            vst1_u8(at + i * plane_bytes, vqmovn_u16(vcombine_u16(vqshrun_n_s32(low, 14), vqshrun_n_s32(high, 14))));
        }
    }
}

const evq_thumbnail_steps evq_thumbnail_simd = {LANES, rows, columns, turn, turn_back, convert};
#endif
