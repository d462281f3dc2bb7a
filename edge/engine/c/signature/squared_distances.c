/* The squared distance from a signature to every stored one. */
#include "../arch/vectorised.h"

enum { HEAD = 16, TAIL = 48 };

EVQ_INLINE int32_t squares(const int8_t *a, const int16_t *b, const int count) {
    int32_t total = 0;
    _Pragma("GCC unroll 1") for (ptrdiff_t j = 0; j < count; j++) {
        const int16_t step = (int16_t)(a[j] - b[j]);
        total += step * step;
    }
    return total;
}

EVQ_INLINE int32_t evq_squared_distances_body(const int8_t *heads, const int8_t *tails, int32_t count,
                                              const int8_t *signature, int32_t *restrict distances) {
    int16_t own[HEAD + TAIL];
    for (int j = 0; j < HEAD + TAIL; j++) own[j] = signature[j];
    for (ptrdiff_t i = 0; i < count; i++) {
        distances[i] = squares(heads + i * HEAD, own, HEAD) + squares(tails + i * TAIL, own + HEAD, TAIL);
    }
    return count;
}

VECTORISED(evq_squared_distances,
           (const int8_t *heads, const int8_t *tails, int32_t count, const int8_t *signature, int32_t *distances),
           (heads, tails, count, signature, distances))
