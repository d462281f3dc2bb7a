/* Shared by every kernel. The kernels are freestanding C99: they allocate nothing and keep no state but
 * the choice of instruction set, so callers on several threads need only bring their own buffers. */
#ifndef EVQ_KERNELS_H
#define EVQ_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#define EVQ_API __attribute__((visibility("default")))

/* Before a loop that is short or tight. Compilers for 32-bit ARM unroll none unasked, and then spill its vectors. */
#define UNROLLED _Pragma("GCC unroll 8")

/* AVX2 is chosen at run time and NEON at compile time. -DEVQ_PLAIN leaves both out. */
#if defined(EVQ_PLAIN)
#elif defined(__x86_64__)
#define EVQ_AVX2 1
#define EVQ_AVX2_FUNCTION __attribute__((target("avx2")))
#elif defined(__ARM_NEON)
#define EVQ_NEON 1
#endif

/* An array of any strides. The fields are those that follow the object header in numpy's C ABI, so that Python
 * passes an array as one pointer (backend.describe). */
typedef struct {
    uint8_t *data;
    int rank;
    const ptrdiff_t *shape, *strides;
} evq_array;

/* Whether kernels take their AVX2 or NEON version. */
extern int evq_simd;

#endif
