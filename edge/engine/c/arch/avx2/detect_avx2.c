/* The detector's two loops for AVX2. detect.h describes them. */
#include "../lanes.h"
#include "../../detect/detect.h"

#ifdef EVQ_AVX2
#define INLINE EVQ_AVX2_FUNCTION EVQ_INLINE

enum { VECTORS = EVQ_WINDOW_FEATURES / 32 };

INLINE __m256i load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE __m256i load_half(const void *at) { return _mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)at)); }

/* A cell's bytes stay under 128, so maddubs never saturates. */
INLINE __m256i plus_products(__m256i sums, __m256i cells, __m256i filter) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(cells, filter), _mm256_set1_epi16(1)));
}

EVQ_AVX2_FUNCTION int32_t evq_vector_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter) {
    __m256i sums = _mm256_setzero_si256();
    UNROLLED for (int y = 0; y < EVQ_SCREEN_SIDE; y++, filter += EVQ_SCREEN_SIDE * EVQ_PLANES) {
        const uint8_t *cells = rows[1 + y] + (1 + x) * EVQ_PLANES;
        const int first = evq_corner(y) * EVQ_PLANES, last = (EVQ_SCREEN_SIDE - 1) * EVQ_PLANES - first;
        __m256i row = plus_products(_mm256_setzero_si256(), load_half(cells + last), load_half(filter + last));
        for (int i = first; i < last; i += 32) row = plus_products(row, load(cells + i), load(filter + i));
        sums = _mm256_add_epi32(sums, row);
    }
    return (int32_t)total_of(sums);
}

/* Each of four centres sums into its own 16 bits of every 64, which a whole distance fits. */
EVQ_AVX2_FUNCTION void evq_vector_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count,
                                            uint16_t *distances) {
    __m256i own[VECTORS];
    for (int i = 0; i < VECTORS; i++) own[i] = load(scaled + 32 * i);
    for (; count > 0; count -= 4, distances += 4) {
        __m256i four = _mm256_setzero_si256();
        UNROLLED for (int c = 0; c < 4; c++, centres += EVQ_WINDOW_FEATURES) {
            __m256i sums = _mm256_sad_epu8(own[0], load(centres));
            for (int i = 1; i < VECTORS; i++)
                sums = _mm256_add_epi16(sums, _mm256_sad_epu8(own[i], load(centres + 32 * i)));
            four = _mm256_or_si256(four, _mm256_slli_epi64(sums, 16 * c));
        }
        const __m128i half = _mm_add_epi16(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
        _mm_storel_epi64((__m128i *)distances, _mm_add_epi16(half, _mm_unpackhi_epi64(half, half)));
    }
}
#endif
