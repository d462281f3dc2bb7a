/* The operations that signature_features.h is written in, on one byte at a time. This is their definition:
 * bytes_packed.h, bytes_neon.h and bytes_avx2.h do the same to 4, 16 and 32 lanes. */
#include "../kernels.h"

#define INLINE EVQ_INLINE

enum { WIDTH = 1, WORDS = 1 }; /* the lanes of each type */
typedef uint32_t bytes;
typedef int32_t words; /* of 16 bits */

INLINE bytes load(const void *at) { return *(const uint8_t *)at; }
INLINE void store(uint8_t *at, bytes a) { *at = (uint8_t)a; }
INLINE bytes splat(uint8_t value) { return value; }

/* On unsigned lanes. */
INLINE bytes times(bytes a, uint8_t factor) { return a * factor; } /* the product fits */
INLINE bytes least(bytes a, bytes b) { return a < b ? a : b; }
INLINE bytes most(bytes a, bytes b) { return a > b ? a : b; }
INLINE bytes excess(bytes a, bytes b) { return most(a, b) - b; }
INLINE bytes quarter_of(bytes a) { return a >> 2; }
INLINE bytes plus_saturated(bytes a, bytes b) { return least(a + b, 255); }
INLINE bytes distance(bytes a, bytes b) { return a > b ? a - b : b - a; }
INLINE bytes mean(bytes a, bytes b, bytes c, bytes d) { return (a + b + c + d + 2) >> 2; }
INLINE bytes shift_in_above(bytes code, bytes a, bytes b) { return code >> 1 | (uint32_t)(a > b) << 7; }
/* The means of 2x2 pixels from two rows of 2 x WIDTH. */
INLINE bytes halved(const uint8_t *upper, const uint8_t *lower) { return mean(upper[0], upper[1], lower[0], lower[1]); }
/* count is a multiple of 32. */
INLINE int32_t total(const uint8_t *at, int count) {
    int32_t sum = 0;
    UNROLLED for (int i = 0; i < count; i++) sum += at[i];
    return sum;
}

/* On signed lanes. */
INLINE bytes centred(bytes a) { return a ^ 128; } /* an unsigned lane less 128 */
INLINE bytes saturated(int32_t value) { return (uint8_t)(value < -128 ? -128 : value > 127 ? 127 : value); }
INLINE bytes minus_saturated(bytes a, bytes b) { return saturated((int8_t)a - (int8_t)b); }
INLINE bytes sixteenths(bytes a, bytes b) { return saturated(((int8_t)a * (int8_t)b + 8) >> 4); } /* b >= 0 */
INLINE bytes count_above(bytes count, bytes a, bytes b) { return count + ((int8_t)a > (int8_t)b); }
INLINE bytes where_above(bytes a, bytes b, bytes then, bytes otherwise) {
    return (int8_t)a > (int8_t)b ? then : otherwise;
}

INLINE void store_codes(uint16_t *at, uint16_t first, bytes major, uint8_t radix, bytes minor) {
    *at = (uint16_t)(first + major * radix + minor);
}

/* On words. */
INLINE words no_words(void) { return 0; }
INLINE words every_other(const uint8_t *at) { return *at; }
INLINE void store_words(uint16_t *at, words a) { *at = (uint16_t)a; }
INLINE words plus(words a, words b) { return a + b; }
INLINE words minus(words a, words b) { return a - b; }
INLINE words plus_size(words sum, words a) { return sum + (a < 0 ? -a : a); }
