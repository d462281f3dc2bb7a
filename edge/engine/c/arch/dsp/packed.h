/* ARM's instructions on four bytes or two halfwords in a register. Older compilers have no intrinsics for them. */
#ifndef EVQ_PACKED_H
#define EVQ_PACKED_H

#include "../kernels.h"

/* Before a long loop of few instructions, unless the build is for size. */
#if defined(__OPTIMIZE_SIZE__) || !defined(EVQ_PACKED) || (!defined(__clang__) && __GNUC__ < 8)
#define IN_FOURS
#else
#define IN_FOURS _Pragma("GCC unroll 4")
#endif

/* Keeps a pointer as it is, where a compiler would spend registers or additions on what it derives from it. */
#define STEPPED(pointer) __asm__("" : "+r"(pointer))

EVQ_INLINE uint32_t load_word(const void *at) {
    uint32_t word;
    __builtin_memcpy(&word, at, sizeof word);
    return word;
}

EVQ_INLINE void store_word(void *at, uint32_t word) { __builtin_memcpy(at, &word, sizeof word); }

#ifdef EVQ_PACKED
#define EVQ_OF_ONE(name, instruction)              \
    EVQ_INLINE uint32_t name(uint32_t a) {         \
        uint32_t out;                              \
        __asm__(instruction : "=r"(out) : "r"(a)); \
        return out;                                \
    }
#define EVQ_OF_TWO(name, instruction)                      \
    EVQ_INLINE uint32_t name(uint32_t a, uint32_t b) {     \
        uint32_t out;                                      \
        __asm__(instruction : "=r"(out) : "r"(a), "r"(b)); \
        return out;                                        \
    }
#define EVQ_OF_THREE(name, instruction)                            \
    EVQ_INLINE uint32_t name(uint32_t a, uint32_t b, uint32_t c) { \
        uint32_t out;                                              \
        __asm__(instruction : "=r"(out) : "r"(a), "r"(b), "r"(c)); \
        return out;                                                \
    }

/* The even or the odd bytes, as halfwords. */
EVQ_OF_ONE(even_bytes, "uxtb16 %0, %1")
EVQ_OF_ONE(odd_bytes, "uxtb16 %0, %1, ror #8")
EVQ_OF_ONE(even_signed, "sxtb16 %0, %1")
EVQ_OF_ONE(odd_signed, "sxtb16 %0, %1, ror #8")
EVQ_OF_TWO(plus_even_bytes, "uxtab16 %0, %1, %2")
EVQ_OF_TWO(plus_odd_bytes, "uxtab16 %0, %1, %2, ror #8")

/* The low halfwords of two words, or the high ones. */
EVQ_OF_TWO(low_halves, "pkhbt %0, %1, %2, lsl #16")
EVQ_OF_TWO(high_halves, "pkhtb %0, %2, %1, asr #16")

EVQ_OF_ONE(swapped_bytes, "rev16 %0, %1")
EVQ_OF_ONE(byte_from_14_bits, "usat %0, #8, %1, asr #14")
EVQ_OF_ONE(twelve_bits, "ssat16 %0, #12, %1")
EVQ_OF_TWO(qsub8, "qsub8 %0, %1, %2")
EVQ_OF_TWO(shsub8, "shsub8 %0, %1, %2")
EVQ_OF_TWO(uhsub8, "uhsub8 %0, %1, %2")
EVQ_OF_TWO(uqadd8, "uqadd8 %0, %1, %2")
EVQ_OF_TWO(uqsub8, "uqsub8 %0, %1, %2")
EVQ_OF_TWO(sadd16, "sadd16 %0, %1, %2")
EVQ_OF_TWO(ssub16, "ssub16 %0, %1, %2")
EVQ_OF_THREE(smlabb, "smlabb %0, %1, %2, %3")
EVQ_OF_THREE(smlatt, "smlatt %0, %1, %2, %3")
EVQ_OF_THREE(smlad, "smlad %0, %1, %2, %3")
EVQ_OF_THREE(usada8, "usada8 %0, %1, %2, %3")
#else
EVQ_INLINE uint32_t even_bytes(uint32_t word) { return word & 0x00ff00ff; }
EVQ_INLINE uint32_t odd_bytes(uint32_t word) { return word >> 8 & 0x00ff00ff; }
EVQ_INLINE uint32_t swapped_bytes(uint32_t word) { return odd_bytes(word) | even_bytes(word) << 8; }
#endif

#endif
