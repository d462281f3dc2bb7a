/* Linear interpolation along a row at 16 places, by table look-up in registers. */
#ifndef EVQ_PAIRS_H
#define EVQ_PAIRS_H

#include "lanes.h"

#ifdef EVQ_VECTOR_FUNCTION
/* Each half of the places reads 16 bytes of the row, from its start. A place has two picks among those, and their
 * two weights, which add up to 16. */
typedef struct {
    uint8_t picks[32], weights[32];
    int32_t starts[2];
} evq_pairs;

EVQ_VECTOR_FUNCTION static inline void evq_weigh_pairs(const uint8_t *row, const evq_pairs *pairs, uint16_t *sums) {
#ifdef EVQ_AVX2
    const __m256i low = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)(row + pairs->starts[0])));
    const __m256i both = _mm256_inserti128_si256(low, _mm_loadu_si128((const __m128i *)(row + pairs->starts[1])), 1);
    const __m256i picked = _mm256_shuffle_epi8(both, _mm256_loadu_si256((const __m256i *)pairs->picks));
    const __m256i weights = _mm256_loadu_si256((const __m256i *)pairs->weights);
    _mm256_storeu_si256((__m256i *)sums, _mm256_maddubs_epi16(picked, weights));
#else
    UNROLLED for (int half = 0; half < 2; half++) {
        const uint8_t *start = row + pairs->starts[half];
        const uint8x8x2_t table = {{vld1_u8(start), vld1_u8(start + 8)}};
        const uint8x8x2_t picks = vld2_u8(pairs->picks + 16 * half), weights = vld2_u8(pairs->weights + 16 * half);
        const uint16x8_t first = vmull_u8(vtbl2_u8(table, picks.val[0]), weights.val[0]);
        vst1q_u16(sums + 8 * half, vmlal_u8(first, vtbl2_u8(table, picks.val[1]), weights.val[1]));
    }
#endif
}
#endif

#endif
