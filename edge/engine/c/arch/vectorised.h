/* For kernels that are written once, as plain loops. */
#ifndef EVQ_VECTORISED_H
#define EVQ_VECTORISED_H

#include "kernels.h"

#define LISTED(...) __VA_ARGS__

/* Defines `name`, which takes `simd` and then the parameters of `name_body`. The bodies are loops that compilers
 * vectorise, so on x86-64 each is compiled a second time for AVX2, and on ARM the one copy uses NEON. */
#ifdef EVQ_AVX2
#define VECTORISED(name, parameters, arguments)                                               \
    EVQ_AVX2_FUNCTION static int32_t name##_avx2 parameters { return name##_body arguments; } \
    EVQ_API int32_t name(int32_t simd, LISTED parameters) {                                      \
        return simd ? name##_avx2 arguments : name##_body arguments;                          \
    }
#else
#define VECTORISED(name, parameters, arguments) \
    EVQ_API int32_t name(int32_t simd, LISTED parameters) { return (void)simd, name##_body arguments; }
#endif

#endif
