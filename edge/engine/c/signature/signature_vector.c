/* The signature's features with AVX2 or NEON. */
#include "../arch/kernels.h"

#ifdef EVQ_VECTOR_FUNCTION
#ifdef EVQ_AVX2
#include "../arch/avx2/bytes_avx2.h"
#else
#include "../arch/neon/bytes_neon.h"
#endif
#include "signature_features.h"

EVQ_VECTOR_FUNCTION void evq_vector_halve(const uint8_t *plane, int32_t rows, uint8_t *half) {
    halve(plane, rows, half);
}

EVQ_VECTOR_FUNCTION int32_t evq_vector_features(evq_planes *planes, const int8_t *boundaries, const uint8_t *powers,
                                                uint32_t *counts, uint8_t *values) {
    return features(planes, boundaries, powers, counts, values);
}
#endif
