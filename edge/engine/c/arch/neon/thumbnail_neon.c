/* The thumbnail's steps for NEON, on 64- and 32-bit ARM. thumbnail.h describes them. */
#include "../dsp/packed.h"
#include "../../thumbnail/thumbnail.h"

#ifdef EVQ_NEON
#include <arm_neon.h>

EVQ_INLINE void add_run(uint16x8_t *total, const uint8_t *in, uint8x16_t weight, const int first) {
    uint8x16_t bytes = vld1q_u8(in);
    uint8x8_t low = vget_low_u8(weight);
    total[0] = first ? vmull_u8(vget_low_u8(bytes), low) : vmlal_u8(total[0], vget_low_u8(bytes), low);
#ifdef __aarch64__
    total[1] = first ? vmull_high_u8(bytes, weight) : vmlal_high_u8(total[1], bytes, weight);
#else
    total[1] = first ? vmull_u8(vget_high_u8(bytes), low) : vmlal_u8(total[1], vget_high_u8(bytes), low);
#endif
}

EVQ_INLINE void store_run(const uint16x8_t *total, uint8_t *out) {
    vst1q_u8(out, vcombine_u8(vrshrn_n_u16(total[0], 7), vrshrn_n_u16(total[1], 7)));
}

/* `count` sums of two runs of 16 bytes that lie `gap` apart, all with the same weights. */
EVQ_INLINE void sum_runs(const uint8_t *in, ptrdiff_t gap, ptrdiff_t advance, ptrdiff_t stride, const uint8_t *weights,
                         const int32_t taps, ptrdiff_t count, uint8_t *out, ptrdiff_t out_gap, ptrdiff_t out_advance) {
    uint8x16_t kept[EVQ_FEW_TAPS];
    const uint8_t *rows[EVQ_FEW_TAPS];
    const int32_t few = taps < EVQ_FEW_TAPS ? taps : (int32_t)EVQ_FEW_TAPS;
    UNROLLED for (int32_t i = 0; i < few; i++) kept[i] = vld1q_dup_u8(weights + i), rows[i] = in + i * stride;
    for (; count--; out += out_advance) {
        uint16x8_t total[4];
        UNROLLED for (int32_t i = 0; i < few; i++) {
            add_run(total, rows[i], kept[i], !i);
            add_run(total + 2, rows[i] + gap, kept[i], !i);
        }
        for (int32_t i = few; i < taps; i++) {
            add_run(total, rows[0] + i * stride, vld1q_dup_u8(weights + i), 0);
            add_run(total + 2, rows[0] + i * stride + gap, vld1q_dup_u8(weights + i), 0);
        }
        UNROLLED for (int32_t i = 0; i < few; i++) {
            rows[i] += advance;
            STEPPED(rows[i]);
        }
        store_run(total, out);
        store_run(total + 2, out + out_gap);
    }
}

void evq_vector_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights, int32_t count,
                    uint8_t *out) {
    EVQ_WITH_TAPS(count, sum_runs(in, 16, 32, stride, weights, taps, length / 32, out, 16, 32))
    if (length % 32) evq_vector_row(in + length - 32, 32, stride, weights, count, out + length - 32);
}

void evq_vector_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis, uint8_t *out,
                        ptrdiff_t out_length) {
    const ptrdiff_t stride = step * EVQ_LANES, advance = axis->advance * stride, period = axis->period;
    for (const evq_phase *phase = axis->phases; phase < axis->phases + period; phase++, out += EVQ_LANES)
        EVQ_WITH_TAPS(phase[1].weights - phase->weights,
                      sum_runs(in + phase->first * stride, length * EVQ_LANES, advance, stride,
                               axis->weights + phase->weights, taps, axis->repeats, out, out_length * EVQ_LANES,
                               period * EVQ_LANES))
}

/* Transposes 16 rows of 16 bytes. Two rounds of zips gather each column's four rows, and the store does the rest. */
EVQ_INLINE void transpose(const uint8_t *in, ptrdiff_t pitch, uint8_t *out) {
    uint32x4x4_t fours[4];
    UNROLLED for (int group = 0; group < 4; group++, in += 4 * pitch) {
        STEPPED(in);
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

EVQ_INLINE void transpose_back(const uint8_t *in, uint8_t *out, ptrdiff_t pitch) {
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

void evq_vector_turn(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_VECTOR_STRIP; y += EVQ_LANES, in += EVQ_LANES * length)
        for (ptrdiff_t x = 0; x < length; x += 16, out += 16 * EVQ_LANES) transpose(in + x, length, out);
}

void evq_vector_turn_back(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_VECTOR_STRIP; y += EVQ_LANES, out += EVQ_LANES * length)
        for (ptrdiff_t x = 0; x < length; x += 16, in += 16 * EVQ_LANES) transpose_back(in, out + x, length);
}

void evq_vector_convert(uint8_t *const planes[3], ptrdiff_t count, const evq_matrix *matrix) {
    uint8_t *const at[3] = {planes[0], planes[1], planes[2]};
    int16x4_t factors[3];
    int32x4_t offsets[3];
    for (int i = 0; i < 3; i++) {
        const int16_t row[4] = {matrix->factors[i][0], matrix->factors[i][1], matrix->factors[i][2], 0};
        factors[i] = vld1_s16(row);
        offsets[i] = vdupq_n_s32(matrix->offsets[i]);
    }
    for (ptrdiff_t x = 0; x < count; x += 8) {
        int16x8_t in[3];
        UNROLLED for (int i = 0; i < 3; i++) in[i] = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(at[i] + x)));
        UNROLLED for (int i = 0; i < 3; i++) {
            int32x4_t low = vmlal_lane_s16(offsets[i], vget_low_s16(in[0]), factors[i], 0);
            int32x4_t high = vmlal_lane_s16(offsets[i], vget_high_s16(in[0]), factors[i], 0);
            low = vmlal_lane_s16(low, vget_low_s16(in[1]), factors[i], 1);
            high = vmlal_lane_s16(high, vget_high_s16(in[1]), factors[i], 1);
            low = vmlal_lane_s16(low, vget_low_s16(in[2]), factors[i], 2);
            high = vmlal_lane_s16(high, vget_high_s16(in[2]), factors[i], 2);
            vst1_u8(at[i] + x, vqmovn_u16(vcombine_u16(vqshrun_n_s32(low, 14), vqshrun_n_s32(high, 14))));
        }
    }
}
#endif
