/* The thumbnail's steps for AVX2. thumbnail.h describes them. */
#include "../dsp/packed.h"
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

INLINE sums weigh(__m256i a, __m256i b, __m256i weights) {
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

/* `count` sums of `runs` times 32 bytes, all with the same weights. */
INLINE void sum_runs(const uint8_t *in, ptrdiff_t advance, ptrdiff_t stride, const uint8_t *weights, const int32_t taps,
                     ptrdiff_t count, uint8_t *out, ptrdiff_t out_advance, const int runs) {
    __m256i kept[EVQ_FEW_TAPS / 2];
    for (int32_t i = 0; i < EVQ_FEW_TAPS; i += 2) kept[i / 2] = paired(weights, i < taps ? i : 0, taps);
    /* A fresh frame is not in the cache, and reading several rows at once hides it from the prefetcher. */
    uintptr_t ahead = (uintptr_t)in + (uintptr_t)(taps * stride + 4096);
    for (; count > 0; count--, in += advance, out += out_advance, ahead += (uintptr_t)advance) {
        STEPPED(in);
        STEPPED(ahead);
        for (int32_t i = 0; runs == 2 && i < taps; i++) __builtin_prefetch((const void *)(ahead + (uintptr_t)(i * stride)));
        UNROLLED for (int at = 0; at < 32 * runs; at += 32) {
            sums total = {_mm256_setzero_si256(), _mm256_setzero_si256()};
            for (int32_t i = 0; i < taps; i += 2) {
                const uint8_t *upper = in + at + i * stride;
                total = add(total, weigh(load(upper), i + 1 < taps ? load(upper + stride) : _mm256_setzero_si256(),
                                         taps <= EVQ_FEW_TAPS ? kept[i / 2] : paired(weights, i, taps)));
            }
            store(out + at, rounded(total));
        }
    }
}

/* Each step takes a cache line, and the last may overlap the one before. */
INLINE void sum_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights, const int32_t taps,
                    uint8_t *out) {
    sum_runs(in, 64, stride, weights, taps, length / 64, out, 64, 2);
    for (ptrdiff_t at = length & -64; at < length; at += 32) {
        const ptrdiff_t from = at + 32 < length ? at : length - 32;
        sum_runs(in + from, 0, stride, weights, taps, 1, out + from, 0, 1);
    }
}

EVQ_AVX2_FUNCTION void evq_vector_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights,
                                      int32_t count, uint8_t *out) {
    EVQ_WITH_TAPS(count, sum_row(in, length, stride, weights, taps, out))
}

EVQ_AVX2_FUNCTION void evq_vector_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis,
                                          uint8_t *out, ptrdiff_t out_length) {
    const ptrdiff_t stride = step * EVQ_LANES, advance = axis->advance * stride, period = axis->period;
    (void)length, (void)out_length;
    for (const evq_phase *phase = axis->phases; phase < axis->phases + period; phase++, out += EVQ_LANES)
        EVQ_WITH_TAPS(phase[1].weights - phase->weights,
                      sum_runs(in + phase->first * stride, advance, stride, axis->weights + phase->weights, taps,
                               axis->repeats, out, period * EVQ_LANES, 1))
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
