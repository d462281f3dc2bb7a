/* The vector intrinsics of this target, and the sum across a vector of 32-bit lanes. */
#ifndef EVQ_LANES_H
#define EVQ_LANES_H

#include "kernels.h"

#if defined(EVQ_AVX2)
#include <immintrin.h>

EVQ_AVX2_FUNCTION static inline uint32_t total_of(__m256i values) {
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
    half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4e));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xb1)));
}
#elif defined(EVQ_NEON)
#include <arm_neon.h>

static inline uint32_t total_of(uint32x4_t values) {
#ifdef __aarch64__
    return vaddvq_u32(values);
#else
    uint32x2_t half = vadd_u32(vget_low_u32(values), vget_high_u32(values));
    return vget_lane_u32(vpadd_u32(half, half), 0);
#endif
}
#endif

#endif
