/* The histogram methods' steps for 64- and 32-bit NEON. histogram.h describes them. */
#include "../../histogram/histogram.h"

#ifdef EVQ_NEON
#include "../lanes.h"

static void sum(evq_strip strip, uint16_t *sums) {
    for (int32_t b = 0; b < strip.count; b += 4) {
        const uint8_t *at = strip.pixels + 4 * b;
        uint16x8_t pairs = vpaddlq_u8(vld1q_u8(at));
        UNROLLED for (int row = 1; row < 4; row++) pairs = vpadalq_u8(pairs, vld1q_u8(at + row * strip.pitch));
        vst1_u16(sums + b, vpadd_u16(vget_low_u16(pairs), vget_high_u16(pairs)));
    }
}

/* Takes the products of one row of four blocks with one row of a codeword from their scores. */
static inline int32x4_t less_row(int32x4_t scores, const int16x4_t pixels[4], int16x4_t row) {
    scores = vmlsl_lane_s16(scores, pixels[0], row, 0);
    scores = vmlsl_lane_s16(scores, pixels[1], row, 1);
    scores = vmlsl_lane_s16(scores, pixels[2], row, 2);
    return vmlsl_lane_s16(scores, pixels[3], row, 3);
}

/* The least of 256 (|codeword|² − 2 block · codeword) + index, which stays within ±2²⁹, ends in the index.
 * Codewords are scaled by 128 and pixels by 4. */
static void search(evq_strip strip, const uint8_t *codebook, int32_t size, uint8_t *indices) {
    int16_t scaled[MAX_CODEWORDS][PIXELS];
    int32_t bases[MAX_CODEWORDS];
    for (int32_t j = 0; j < size; j++) {
        uint32x4_t squares = vdupq_n_u32(0);
        UNROLLED for (int p = 0; p < PIXELS; p += 8) {
            uint8x8_t half = vld1_u8(codebook + j * PIXELS + p);
            vst1q_s16(scaled[j] + p, vreinterpretq_s16_u16(vshll_n_u8(half, 7)));
            squares = vpadalq_u16(squares, vmull_u8(half, half));
        }
        bases[j] = (int32_t)total_of(squares) * 256 + j;
    }
    for (int32_t b = 0; b < strip.count; b += 8) {
        int16x4_t low[4][4], high[4][4];
        UNROLLED for (int row = 0; row < 4; row++) {
            uint8x8x4_t columns = vld4_u8(strip.pixels + row * strip.pitch + 4 * b);
            UNROLLED for (int x = 0; x < 4; x++) {
                int16x8_t pixels = vreinterpretq_s16_u16(vshll_n_u8(columns.val[x], 2));
                low[row][x] = vget_low_s16(pixels);
                high[row][x] = vget_high_s16(pixels);
            }
        }
        int32x4_t least_low = vdupq_n_s32(INT32_MAX), least_high = least_low;
        for (int32_t j = 0; j < size; j++) {
            int32x4_t scores_low = vld1q_dup_s32(bases + j), scores_high = scores_low;
            UNROLLED for (int row = 0; row < 4; row++) {
                int16x4_t codeword = vld1_s16(scaled[j] + 4 * row);
                scores_low = less_row(scores_low, low[row], codeword);
                scores_high = less_row(scores_high, high[row], codeword);
            }
            least_low = vminq_s32(least_low, scores_low);
            least_high = vminq_s32(least_high, scores_high);
        }
        vst1_u8(indices + b, vreinterpret_u8_s8(vmovn_s16(vcombine_s16(vmovn_s32(least_low), vmovn_s32(least_high)))));
    }
}

static void subtract(evq_strip strip, const uint8_t *codebook, const uint8_t *indices, uint8_t *residuals) {
    const uint8x16_t sign = vdupq_n_u8(128);
    for (int32_t b = 0; b < strip.count; b += 4) {
        uint32x4_t words[4];
        UNROLLED for (int i = 0; i < 4; i++)
            words[i] = vreinterpretq_u32_u8(vld1q_u8(codebook + indices[b + i] * PIXELS));
        uint32x4x2_t even = vzipq_u32(words[0], words[2]), odd = vzipq_u32(words[1], words[3]);
        UNROLLED for (int row = 0; row < 4; row++) {
            uint8x16_t wanted = vreinterpretq_u8_u32(vzipq_u32(even.val[row / 2], odd.val[row / 2]).val[row % 2]);
            uint8x16_t pixels = veorq_u8(vld1q_u8(strip.pixels + row * strip.pitch + 4 * b), sign);
            int8x16_t left = vqsubq_s8(vreinterpretq_s8_u8(pixels), vreinterpretq_s8_u8(veorq_u8(wanted, sign)));
            vst1q_u8(residuals + row * 4 * MAX_STRIP + 4 * b, veorq_u8(vreinterpretq_u8_s8(left), sign));
        }
    }
}

/* Eight differences of at most 6,144 add up within 16 bits. The last 8 bins may overlap those before. */
static void distances(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count, uint32_t *out) {
    static const uint16_t lanes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    const uint16x8_t fresh = vcgtq_u16(vld1q_u16(lanes), vdupq_n_u16((uint16_t)(7 - bins % 8)));
    for (int32_t i = 0; i < count; i++, histograms += bins) {
        uint32x4_t total = vdupq_n_u32(0);
        const uint16_t *q = query, *h = histograms;
        for (int32_t left = bins / 64; left; left--, q += 64, h += 64) {
            uint16x8_t eight = vabdq_u16(vld1q_u16(q), vld1q_u16(h));
            UNROLLED for (int v = 8; v < 64; v += 8)
                eight = vabaq_u16(eight, vld1q_u16(q + v), vld1q_u16(h + v));
            total = vpadalq_u16(total, eight);
        }
        for (int32_t left = bins % 64 / 8; left; left--, q += 8, h += 8)
            total = vpadalq_u16(total, vabdq_u16(vld1q_u16(q), vld1q_u16(h)));
        if (bins % 8) {
            uint16x8_t last = vabdq_u16(vld1q_u16(query + bins - 8), vld1q_u16(histograms + bins - 8));
            total = vpadalq_u16(total, vandq_u16(last, fresh));
        }
        out[i] = total_of(total);
    }
}

const evq_histogram_steps evq_histogram_simd = {sum, search, subtract, distances};
#endif
