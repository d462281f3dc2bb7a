/* Shared by every kernel. The kernels are freestanding C99: they allocate nothing and keep no state, so callers on
 * several threads need only bring their own buffers. An argument `simd` picks a kernel's AVX2 or NEON version. */
#ifndef EVQ_KERNELS_H
#define EVQ_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* Python calls it. */
#define EVQ_API __attribute__((visibility("default")))

#define EVQ_INLINE static inline __attribute__((always_inline))

/* For a function with large variables, which inlining would keep on the stack for all of its caller's run. */
#define EVQ_OUTLINED __attribute__((noinline))

/* Before a loop that is short or tight. Compilers for 32-bit ARM unroll none unasked, and then spill its vectors. */
#if defined(__clang__) || __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 8")
#else
#define UNROLLED
#endif

/* AVX2 is chosen at run time and NEON at compile time, so 32-bit ARM gets two libraries. Without either, ARMv6 and
 * the Cortex-M4, M7 and M33 work on bytes packed in a word. -DEVQ_PLAIN leaves all three out. */
#ifndef EVQ_PLAIN
#if defined(__x86_64__)
#define EVQ_AVX2 1
#define EVQ_AVX2_FUNCTION __attribute__((target("avx2")))
#elif defined(__ARM_NEON)
#define EVQ_NEON 1
#endif
#if defined(__arm__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED)
#define EVQ_PACKED 1
#endif
#endif

#if defined(EVQ_AVX2)
#define EVQ_VECTOR_FUNCTION EVQ_AVX2_FUNCTION
#elif defined(EVQ_NEON)
#define EVQ_VECTOR_FUNCTION
#endif

/* The square root, rounded down. It is 0 for a negative value, and stops rising at 2^30. */
static inline int32_t evq_root(int32_t value) {
    int32_t root = 0;
    for (int32_t bit = 1 << 14; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= value) root += bit;
    return root;
}

/* Hands out a work area in aligned pieces. It counts on past its size, so a run with none finds the size needed. */
typedef struct {
    uintptr_t start;
    uint64_t size, used;
} evq_arena;

static inline evq_arena evq_arena_of(void *memory, size_t size) {
    evq_arena arena = {(uintptr_t)memory, size, 0};
    return arena;
}

static inline int evq_fits(const evq_arena *arena) { return arena->used <= arena->size; }

/* NULL if there is no room. */
static inline void *evq_take(evq_arena *arena, uint64_t bytes) {
#ifdef EVQ_VECTOR_FUNCTION
    const uintptr_t slack = 63;
#else
    const uintptr_t slack = 7;
#endif
    uintptr_t at = arena->start + (uintptr_t)arena->used;
    arena->used += bytes + slack;
    return evq_fits(arena) ? (void *)((at + slack) & ~slack) : NULL;
}

#endif
