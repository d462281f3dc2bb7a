/* The thumbnail's steps for AVX2. thumbnail.h describes them. */
#include "../../thumbnail/thumbnail.h"

#ifdef EVQ_AVX2
#include <immintrin.h>

#define INLINE EVQ_AVX2_FUNCTION EVQ_INLINE

INLINE __m256i load(const uint8_t *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE void store(uint8_t *at, __m256i value) { _mm256_storeu_si256((__m256i *)at, value); }

/* Minus the weights of taps i and i + 1, over and over. Only -128 fits a signed byte, not 128. */
INLINE __m256i paired(const uint8_t *weights, int32_t i, int32_t taps) {
    int pair = weights[i] | (i + 1 < taps ? weights[i + 1] << 8 : 0);
    return _mm256_sub_epi8(_mm256_setzero_si256(), _mm256_set1_epi16((short)pair));
}

/* Minus the weighted sums of 32 bytes. They stay above -128 * 255, so maddubs never saturates. */
typedef struct {
    __m256i low, high;
} sums;

INLINE sums weigh(const uint8_t *upper, const uint8_t *lower, __m256i weights) {
    __m256i a = load(upper), b = load(lower);
    __asm__("" : "+x"(a), "+x"(b)); /* or GCC loads each twice, and half of such loads cross a cache line */
    sums total = {_mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), weights),
                  _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), weights)};
    return total;
}

INLINE sums add(sums a, sums b) {
    sums total = {_mm256_add_epi16(a.low, b.low), _mm256_add_epi16(a.high, b.high)};
    return total;
}

INLINE __m256i rounded(sums total) {
    const __m256i scale = _mm256_set1_epi16(-256); /* mulhrs then gives (64 - total) >> 7 */
    return _mm256_packus_epi16(_mm256_mulhrs_epi16(total.low, scale), _mm256_mulhrs_epi16(total.high, scale));
}

/* `count` sums of 32 bytes, all with the same weights. */
INLINE void sum_runs(const uint8_t *in, ptrdiff_t advance, ptrdiff_t stride, const uint8_t *weights, const int32_t taps,
                     ptrdiff_t count, uint8_t *out, ptrdiff_t out_advance, const int prefetch) {
    __m256i kept[EVQ_FEW_TAPS / 2];
    for (int32_t i = 0; i < EVQ_FEW_TAPS; i += 2) kept[i / 2] = paired(weights, i < taps ? i : 0, taps);
    for (ptrdiff_t n = 0; n < count; n++) {
        sums total = {_mm256_setzero_si256(), _mm256_setzero_si256()};
        for (int32_t i = 0; i < taps; i += 2) {
            const uint8_t *upper = in + n * advance + i * stride, *lower = i + 1 < taps ? upper + stride : upper;
            /* A fresh frame is not in the cache, and reading several rows at once hides it from the prefetcher. */
            const uintptr_t ahead = (uintptr_t)(n & 1 ? upper : lower) + (uintptr_t)(taps * stride + 4096);
            if (prefetch) __builtin_prefetch((const void *)ahead);
            total = add(total, weigh(upper, lower, taps <= EVQ_FEW_TAPS ? kept[i / 2] : paired(weights, i, taps)));
        }
        store(out + n * out_advance, rounded(total));
    }
}

EVQ_AVX2_FUNCTION void evq_vector_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights,
                                      int32_t count, uint8_t *out) {
    EVQ_WITH_TAPS(count, sum_runs(in, 32, stride, weights, taps, length / 32, out, 32, 1))
    if (length % 32) sum_runs(in + length - 32, 0, stride, weights, count, 1, out + length - 32, 0, 0);
}

EVQ_AVX2_FUNCTION void evq_vector_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis,
                                          uint8_t *out, ptrdiff_t out_length) {
    const ptrdiff_t stride = step * EVQ_LANES, advance = axis->advance * stride, period = axis->period;
    (void)length, (void)out_length;
    for (const evq_phase *phase = axis->phases; phase < axis->phases + period; phase++, out += EVQ_LANES)
        EVQ_WITH_TAPS(phase[1].weights - phase->weights,
                      sum_runs(in + phase->first * stride, advance, stride, axis->weights + phase->weights, taps,
                               axis->repeats, out, period * EVQ_LANES, 0))
}

/* Transposes 32 rows of 16 bytes. The two lanes work on the upper and the lower 16 rows. */
INLINE void transpose(const uint8_t *in, ptrdiff_t pitch, uint8_t *out, ptrdiff_t out_pitch) {
    __m256i halves[2][8];
    for (int half = 0; half < 2; half++, in += 8 * pitch) {
        __m256i a[8], b[8];
        for (int i = 0; i < 8; i++)
            a[i] = _mm256_loadu2_m128i((const __m128i *)(in + (i + 16) * pitch), (const __m128i *)(in + i * pitch));
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 4; i++) {
                b[2 * i] = _mm256_unpacklo_epi8(a[i], a[i + 4]);
                b[2 * i + 1] = _mm256_unpackhi_epi8(a[i], a[i + 4]);
            }
            for (int i = 0; i < 8; i++) a[i] = b[i];
        }
        for (int i = 0; i < 8; i++) halves[half][i] = a[i];
    }
    for (int i = 0; i < 8; i++) {
        store(out + 2 * i * out_pitch, _mm256_unpacklo_epi64(halves[0][i], halves[1][i]));
        store(out + (2 * i + 1) * out_pitch, _mm256_unpackhi_epi64(halves[0][i], halves[1][i]));
    }
}

EVQ_AVX2_FUNCTION void evq_vector_turn(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (ptrdiff_t x = 0; x < length; x += 16) transpose(in + x, length, out + x * EVQ_LANES, EVQ_LANES);
}

EVQ_AVX2_FUNCTION void evq_vector_turn_back(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_LANES; y += 16)
        for (ptrdiff_t x = 0; x < length; x += 32)
            transpose(in + x * EVQ_LANES + y, EVQ_LANES, out + y * length + x, length);
}

EVQ_AVX2_FUNCTION void evq_vector_convert(uint8_t *const planes[3], ptrdiff_t count, const evq_matrix *matrix) {
    uint8_t *const at[3] = {planes[0], planes[1], planes[2]};
    const __m256i zero = _mm256_setzero_si256();
    __m256i first_two[3], third[3], offsets[3];
    for (int i = 0; i < 3; i++) {
        const int16_t *factors = matrix->factors[i];
        first_two[i] = _mm256_unpacklo_epi16(_mm256_set1_epi16(factors[0]), _mm256_set1_epi16(factors[1]));
        third[i] = _mm256_set1_epi16(factors[2]);
        offsets[i] = _mm256_set1_epi32(matrix->offsets[i]);
    }
    for (ptrdiff_t x = 0; x < count; x += 32) {
        __m256i a = load(at[0] + x), b = load(at[1] + x), c = load(at[2] + x);
        __m256i ab[2] = {_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)};
        __m256i c0[2] = {_mm256_unpacklo_epi8(c, zero), _mm256_unpackhi_epi8(c, zero)};
        for (int i = 0; i < 3; i++) {
            __m256i words[2];
            for (int half = 0; half < 2; half++) {
                __m256i low = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpacklo_epi8(ab[half], zero), first_two[i]),
                                               _mm256_madd_epi16(_mm256_unpacklo_epi8(c0[half], zero), third[i]));
                __m256i high = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpackhi_epi8(ab[half], zero), first_two[i]),
                                                _mm256_madd_epi16(_mm256_unpackhi_epi8(c0[half], zero), third[i]));
                words[half] = _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(low, offsets[i]), 14),
                                                 _mm256_srai_epi32(_mm256_add_epi32(high, offsets[i]), 14));
            }
            store(at[i] + x, _mm256_packus_epi16(words[0], words[1]));
        }
    }
}
#endif
