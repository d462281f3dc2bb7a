/* From features to a signature: a matrix and offsets, then scaling to the length RADIUS.
 *
 * Features are at most 127, so the sum of two products with a weight fits in 16 bits. */
#include "../arch/lanes.h"
#include "../arch/dsp/packed.h"
#include "signature.h"

enum { DIMENSIONS = EVQ_DIMENSIONS, RADIUS = 127, ROWS = 8 };

/* Each multiply_* adds to ROWS sums the products of the features with as many rows of weights. */
#ifdef EVQ_PACKED
static void multiply_plain(const uint8_t *features, const int8_t *weights, int32_t count, int32_t *sums) {
    for (int first = 0; first < ROWS; first += 4) {
        uint32_t totals[4] = {0};
        const int8_t *at = weights + first * count;
        for (const uint8_t *next = features; next != features + count; next += 4, at += 4) {
            const uint32_t four = load_word(next);
            if (!four) continue; /* a picture leaves many codewords unused */
            const uint32_t even = even_bytes(four), odd = odd_bytes(four);
            UNROLLED for (int row = 0; row < 4; row++) {
                const uint32_t word = load_word(at + row * count);
                totals[row] = smlad(odd, odd_signed(word), smlad(even, even_signed(word), totals[row]));
            }
        }
        UNROLLED for (int row = 0; row < 4; row++) sums[first + row] += (int32_t)totals[row];
    }
}
#else
static void multiply_plain(const uint8_t *features, const int8_t *weights, int32_t count, int32_t *sums) {
    for (int row = 0; row < ROWS; row++, weights += count) {
        int32_t sum = 0;
        UNROLLED for (int32_t i = 0; i < count; i++) sum += features[i] * weights[i];
        sums[row] += sum;
    }
}
#endif

#if defined(EVQ_AVX2)
EVQ_AVX2_FUNCTION static void multiply_vector(const uint8_t *features, const int8_t *weights, int32_t count,
                                              int32_t *sums) {
    __m256i totals[ROWS], ones = _mm256_set1_epi16(1);
    for (int row = 0; row < ROWS; row++) totals[row] = _mm256_setzero_si256();
    for (int32_t i = 0; i < count; i += 32) {
        __m256i values = _mm256_loadu_si256((const __m256i *)(features + i));
        for (int row = 0; row < ROWS; row++) {
            const __m256i *at = (const __m256i *)(weights + row * count + i);
            __m256i pairs = _mm256_maddubs_epi16(values, _mm256_loadu_si256(at));
            totals[row] = _mm256_add_epi32(totals[row], _mm256_madd_epi16(pairs, ones));
        }
    }
    for (int row = 0; row < ROWS; row++) sums[row] += (int32_t)total_of(totals[row]);
}
#elif defined(EVQ_NEON)
static inline int32x4_t add_products(int32x4_t totals, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(totals, vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vget_high_s8(a), vget_high_s8(b)));
}

static void multiply_vector(const uint8_t *features, const int8_t *weights, int32_t count, int32_t *sums) {
    int32x4_t totals[ROWS];
    for (int row = 0; row < ROWS; row++) totals[row] = vdupq_n_s32(0);
    for (int32_t i = 0; i < count; i += 32) {
        int8x16_t low = vld1q_s8((const int8_t *)features + i), high = vld1q_s8((const int8_t *)features + i + 16);
        UNROLLED for (int row = 0; row < ROWS; row++) {
            const int8_t *at = weights + row * count + i;
            totals[row] = add_products(add_products(totals[row], low, vld1q_s8(at)), high, vld1q_s8(at + 16));
        }
    }
    for (int row = 0; row < ROWS; row++) sums[row] += (int32_t)total_of(vreinterpretq_u32_s32(totals[row]));
}
#else
#define multiply_vector multiply_plain
#endif

static uint32_t size_of(int32_t sum) { return sum < 0 ? -(uint32_t)sum : (uint32_t)sum; }

void evq_normalise(const int32_t *sums, int8_t *code) {
    uint16_t sizes[DIMENSIONS];
    uint32_t peak = 0, squares = 0;
    for (int i = 0; i < DIMENSIONS; i++)
        if (size_of(sums[i]) > peak) peak = size_of(sums[i]);
    for (int i = 0; i < DIMENSIONS; i++) {
        sizes[i] = (uint16_t)(size_of(sums[i]) / (peak / 1024 + 1));
        squares += (uint32_t)(sizes[i] * sizes[i]);
    }
    uint32_t length = squares ? (uint32_t)evq_root((int32_t)squares) : 1;
    for (int i = 0; i < DIMENSIONS; i++) {
        int32_t size = (int32_t)(((uint32_t)sizes[i] * RADIUS + length / 2) / length);
        code[i] = (int8_t)(sums[i] < 0 ? -size : size);
    }
}

void evq_signature_sums(const uint8_t *features, const int8_t *weights, int32_t count, const int32_t *offsets,
                        int32_t *sums, int32_t simd) {
    for (int i = 0; i < DIMENSIONS; i++) sums[i] = offsets[i];
    for (int i = 0; i < DIMENSIONS; i += ROWS)
        (simd ? multiply_vector : multiply_plain)(features, weights + i * count, count, sums + i);
}

void evq_signature_project(const uint8_t *features, const int8_t *weights, int32_t count, const int32_t *offsets,
                           int8_t *code, int32_t simd) {
    int32_t sums[DIMENSIONS];
    evq_signature_sums(features, weights, count, offsets, sums, simd);
    evq_normalise(sums, code);
}
