/* The signature's features without vectors, and the choice between the two. */
#include "../arch/kernels.h"

#ifdef EVQ_PACKED
#include "../arch/dsp/bytes_packed.h"
#else
#include "../arch/plain/bytes_plain.h"
#endif
#include "signature_features.h"

void evq_halve(const uint8_t *plane, int32_t rows, uint8_t *half, int32_t simd) {
#ifdef EVQ_VECTOR_FUNCTION
    if (simd) {
        evq_vector_halve(plane, rows, half);
        return;
    }
#endif
    (void)simd;
    halve(plane, rows, half);
}

int32_t evq_features(evq_planes *planes, const int8_t *boundaries, const uint8_t *powers, uint32_t *counts,
                     uint8_t *values, int32_t simd) {
#ifdef EVQ_VECTOR_FUNCTION
    if (simd) return evq_vector_features(planes, boundaries, powers, counts, values);
#endif
    (void)simd;
    return features(planes, boundaries, powers, counts, values);
}
