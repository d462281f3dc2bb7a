/* bytes_plain.h's operations on four bytes in a register, for ARMv6 and the Cortex-M4, M7 and M33. */
#include "packed.h"

#define INLINE EVQ_INLINE

enum { WIDTH = 4, WORDS = 2 };
typedef uint32_t bytes;
typedef uint32_t words;

#define TOP_BITS 0x80808080u

INLINE bytes load(const void *at) { return load_word(at); }
INLINE void store(uint8_t *at, bytes a) { store_word(at, a); }
INLINE bytes splat(uint8_t value) { return value * 0x01010101u; }

INLINE bytes times(bytes a, uint8_t factor) { return a * factor; }
INLINE bytes least(bytes a, bytes b) { return a - uqsub8(a, b); }
INLINE bytes most(bytes a, bytes b) { return b + uqsub8(a, b); }
INLINE bytes excess(bytes a, bytes b) { return uqsub8(a, b); }
INLINE bytes quarter_of(bytes a) { return a >> 2 & 0x3f3f3f3f; }
INLINE bytes plus_saturated(bytes a, bytes b) { return uqadd8(a, b); }
INLINE bytes distance(bytes a, bytes b) { return uqsub8(a, b) | uqsub8(b, a); }

INLINE bytes mean(bytes a, bytes b, bytes c, bytes d) {
    words even = plus_even_bytes(plus_even_bytes(plus_even_bytes(plus_even_bytes(0x00020002, a), b), c), d);
    words odd = plus_odd_bytes(plus_odd_bytes(plus_odd_bytes(plus_odd_bytes(0x00020002, a), b), c), d);
    return even_bytes(even >> 2) | even_bytes(odd >> 2) << 8;
}

/* Half of a difference never overflows, so its top bit is its sign. */
INLINE bytes shift_in_above(bytes code, bytes a, bytes b) { return code >> 1 | (uhsub8(b, a) & TOP_BITS); }

INLINE words two_sums(bytes upper, bytes lower) {
    return plus_odd_bytes(plus_even_bytes(plus_odd_bytes(plus_even_bytes(0x00020002, upper), upper), lower), lower);
}

INLINE bytes halved(const uint8_t *upper, const uint8_t *lower) {
    words left = two_sums(load(upper), load(lower)), right = two_sums(load(upper + 4), load(lower + 4));
    return even_bytes(low_halves(left, right) >> 2) | even_bytes(high_halves(left, right) >> 2) << 8;
}

INLINE int32_t total(const uint8_t *at, int count) {
    uint32_t sum = 0;
    UNROLLED for (int i = 0; i < count; i += WIDTH) sum = usada8(load(at + i), 0, sum);
    return (int32_t)sum;
}

INLINE bytes centred(bytes a) { return a ^ TOP_BITS; }
INLINE bytes minus_saturated(bytes a, bytes b) { return qsub8(a, b); }

INLINE words two_sixteenths(words a, words b) {
    return even_bytes(twelve_bits(low_halves(smlabb(a, b, 8), smlatt(a, b, 8))) >> 4);
}

INLINE bytes sixteenths(bytes a, bytes b) {
    return two_sixteenths(even_signed(a), even_signed(b)) | two_sixteenths(odd_signed(a), odd_signed(b)) << 8;
}

INLINE bytes count_above(bytes count, bytes a, bytes b) {
    bytes signs = shsub8(b, a) & TOP_BITS;
    __asm__("add %0, %0, %1, lsr #7" : "+r"(count) : "r"(signs)); /* or compilers shift first, in an instruction more */
    return count;
}

INLINE bytes where_above(bytes a, bytes b, bytes then, bytes otherwise) {
    bytes out;
    __asm__("ssub8 %0, %2, %1\n\tsel %0, %4, %3" : "=&r"(out) : "r"(a), "r"(b), "r"(then), "r"(otherwise) : "cc");
    return out;
}

INLINE void store_codes(uint16_t *at, uint16_t first, bytes major, uint8_t radix, bytes minor) {
    words even = plus_even_bytes(even_bytes(major) * radix + first * 0x00010001u, minor);
    words odd = plus_odd_bytes(odd_bytes(major) * radix + first * 0x00010001u, minor);
    store_word(at, low_halves(even, odd));
    store_word(at + 2, high_halves(even, odd));
}

INLINE words no_words(void) { return 0; }
INLINE words every_other(const uint8_t *at) { return even_bytes(load(at)); }
INLINE void store_words(uint16_t *at, words a) { store_word(at, a); }
INLINE words plus(words a, words b) { return sadd16(a, b); }
INLINE words minus(words a, words b) { return ssub16(a, b); }

/* |a| = 2 max(a, 0) - a. It is volatile so that compilers keep the order of the sums, which fits the registers. */
INLINE words plus_size(words sum, words a) {
    words above;
    __asm__ volatile("usat16 %1, #15, %2\n\tadd %0, %0, %1, lsl #1\n\tssub16 %0, %0, %2"
                     : "+&r"(sum), "=&r"(above)
                     : "r"(a));
    return sum;
}
