/* Which vector instructions this processor has. */
#include "../arch/kernels.h"

#ifdef EVQ_AVX2
#include <cpuid.h>
#endif

/* 0 for plain C, 1 for AVX2, 2 for NEON. */
EVQ_API int evq_best_simd(void) {
#if defined(EVQ_AVX2)
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6) return 0; /* the system does not save the wide registers */
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
#elif defined(EVQ_NEON)
    return 2;
#else
    return 0;
#endif
}
