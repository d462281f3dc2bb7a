/* The histogram methods' steps for AVX2. histogram.h describes them. A vector holds one row of eight blocks. */
#include "../../histogram/histogram.h"

#ifdef EVQ_AVX2
#include "../lanes.h"

#define INLINE EVQ_AVX2_FUNCTION static inline __attribute__((always_inline))

INLINE __m256i load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }

INLINE __m128i narrowed(__m256i values) {
    return _mm_packus_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
}

EVQ_AVX2_FUNCTION static void sum(evq_strip strip, uint16_t *sums) {
    for (int32_t b = 0; b < strip.count; b += 8) {
        __m256i pairs = _mm256_setzero_si256();
        for (int row = 0; row < 4; row++) {
            __m256i pixels = load(strip.pixels + row * strip.pitch + 4 * b);
            pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(pixels, _mm256_set1_epi8(1)));
        }
        _mm_storeu_si128((__m128i *)(sums + b), narrowed(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
    }
}

/* The least of 256 (|codeword|² − 2 block · codeword) + index, which stays within ±2²⁹, ends in the index. */
EVQ_AVX2_FUNCTION static void search(evq_strip strip, const uint8_t *codebook, int32_t size, uint8_t *indices) {
    const __m128i even_then_odd = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
    int32_t pairs[MAX_CODEWORDS][8], bases[MAX_CODEWORDS];
    for (int32_t j = 0; j < size; j++) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(codebook + j * PIXELS));
        __m256i codeword = _mm256_cvtepu8_epi16(_mm_shuffle_epi8(bytes, even_then_odd));
        _mm256_storeu_si256((__m256i *)pairs[j], codeword);
        bases[j] = (int32_t)total_of(_mm256_madd_epi16(codeword, codeword)) * 256 + j;
    }
    for (int32_t b = 0; b < strip.count; b += 8) {
        __m256i pixels[8], least = _mm256_set1_epi32(INT32_MAX);
        for (int row = 0; row < 4; row++) {
            __m256i bytes = load(strip.pixels + row * strip.pitch + 4 * b);
            pixels[2 * row] = _mm256_and_si256(bytes, _mm256_set1_epi16(255));
            pixels[2 * row + 1] = _mm256_srli_epi16(bytes, 8);
        }
        for (int32_t j = 0; j < size; j++) {
            __m256i dot = _mm256_setzero_si256();
            for (int p = 0; p < 8; p++)
                dot = _mm256_add_epi32(dot, _mm256_madd_epi16(pixels[p], _mm256_set1_epi32(pairs[j][p])));
            least = _mm256_min_epi32(least, _mm256_sub_epi32(_mm256_set1_epi32(bases[j]), _mm256_slli_epi32(dot, 9)));
        }
        __m128i found = narrowed(_mm256_and_si256(least, _mm256_set1_epi32(255)));
        _mm_storel_epi64((__m128i *)(indices + b), _mm_packus_epi16(found, found));
    }
}

EVQ_AVX2_FUNCTION static void subtract(evq_strip strip, const uint8_t *codebook, const uint8_t *indices,
                                       uint8_t *residuals) {
    const __m256i sign = _mm256_set1_epi8(-128);
    for (int32_t b = 0; b < strip.count; b += 8) {
        __m256i words[4];
        for (int i = 0; i < 4; i++)
            words[i] = _mm256_loadu2_m128i((const __m128i *)(codebook + indices[b + 4 + i] * PIXELS),
                                           (const __m128i *)(codebook + indices[b + i] * PIXELS));
        __m256i top01 = _mm256_unpacklo_epi32(words[0], words[1]), low01 = _mm256_unpackhi_epi32(words[0], words[1]);
        __m256i top23 = _mm256_unpacklo_epi32(words[2], words[3]), low23 = _mm256_unpackhi_epi32(words[2], words[3]);
        __m256i rows[4] = {_mm256_unpacklo_epi64(top01, top23), _mm256_unpackhi_epi64(top01, top23),
                           _mm256_unpacklo_epi64(low01, low23), _mm256_unpackhi_epi64(low01, low23)};
        for (int row = 0; row < 4; row++) {
            __m256i pixels = _mm256_xor_si256(load(strip.pixels + row * strip.pitch + 4 * b), sign);
            __m256i left = _mm256_subs_epi8(pixels, _mm256_xor_si256(rows[row], sign));
            _mm256_storeu_si256((__m256i *)(residuals + row * 4 * MAX_STRIP + 4 * b), _mm256_xor_si256(left, sign));
        }
    }
}

INLINE __m256i apart(const uint16_t *a, const uint16_t *b) {
    return _mm256_abs_epi16(_mm256_sub_epi16(load(a), load(b)));
}

/* Four differences of at most 6,144 add up within 15 bits. The last 16 bins may overlap those before. */
EVQ_AVX2_FUNCTION static void distances(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count,
                                        uint32_t *out) {
    const __m256i ones = _mm256_set1_epi16(1);
    const __m256i lanes = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m256i fresh = _mm256_and_si256(ones, _mm256_cmpgt_epi16(lanes, _mm256_set1_epi16((short)(15 - bins % 16))));
    for (int32_t i = 0; i < count; i++, histograms += bins) {
        __m256i total = _mm256_setzero_si256();
        int32_t j = 0;
        for (; j + 64 <= bins; j += 64) {
            __m256i four = apart(query + j, histograms + j);
            for (int v = 16; v < 64; v += 16) four = _mm256_add_epi16(four, apart(query + j + v, histograms + j + v));
            total = _mm256_add_epi32(total, _mm256_madd_epi16(four, ones));
        }
        for (; j + 16 <= bins; j += 16)
            total = _mm256_add_epi32(total, _mm256_madd_epi16(apart(query + j, histograms + j), ones));
        if (j < bins)
            total = _mm256_add_epi32(total, _mm256_madd_epi16(apart(query + bins - 16, histograms + bins - 16), fresh));
        out[i] = total_of(total);
    }
}

const evq_histogram_steps evq_histogram_simd = {sum, search, subtract, distances};
#endif
