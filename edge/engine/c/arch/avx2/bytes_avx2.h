/* bytes_plain.h's operations for AVX2. */
#include "../lanes.h"

#define INLINE EVQ_AVX2_FUNCTION EVQ_INLINE

enum { WIDTH = 32, WORDS = 16 };
typedef __m256i bytes;
typedef __m256i words;

INLINE bytes load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE void store(uint8_t *at, bytes a) { _mm256_storeu_si256((__m256i *)at, a); }
INLINE bytes splat(uint8_t value) { return _mm256_set1_epi8((char)value); }
INLINE bytes centred(bytes a) { return _mm256_xor_si256(a, splat(128)); }

INLINE bytes times(bytes a, uint8_t factor) { return _mm256_mullo_epi16(a, _mm256_set1_epi16(factor)); }
INLINE bytes least(bytes a, bytes b) { return _mm256_min_epu8(a, b); }
INLINE bytes most(bytes a, bytes b) { return _mm256_max_epu8(a, b); }
INLINE bytes excess(bytes a, bytes b) { return _mm256_subs_epu8(a, b); }
INLINE bytes quarter_of(bytes a) { return _mm256_and_si256(_mm256_srli_epi16(a, 2), splat(63)); }
INLINE bytes plus_saturated(bytes a, bytes b) { return _mm256_adds_epu8(a, b); }
INLINE bytes distance(bytes a, bytes b) { return _mm256_or_si256(_mm256_subs_epu8(a, b), _mm256_subs_epu8(b, a)); }

/* A quarter, rounded, of the sums of neighbouring bytes in both. */
INLINE words quartered(bytes a, bytes b) {
    words sums = _mm256_add_epi16(_mm256_maddubs_epi16(a, splat(1)), _mm256_maddubs_epi16(b, splat(1)));
    return _mm256_mulhrs_epi16(sums, _mm256_set1_epi16(1 << 13));
}

INLINE bytes mean(bytes a, bytes b, bytes c, bytes d) {
    return _mm256_packus_epi16(quartered(_mm256_unpacklo_epi8(a, b), _mm256_unpacklo_epi8(c, d)),
                               quartered(_mm256_unpackhi_epi8(a, b), _mm256_unpackhi_epi8(c, d)));
}

/* The code's lowest bit is clear until all eight are in, so the average does not round. */
INLINE bytes shift_in_above(bytes code, bytes a, bytes b) {
    return _mm256_avg_epu8(code, _mm256_cmpgt_epi8(centred(a), centred(b)));
}

INLINE bytes halved(const uint8_t *upper, const uint8_t *lower) {
    words left = quartered(load(upper), load(lower)), right = quartered(load(upper + WIDTH), load(lower + WIDTH));
    return _mm256_permute4x64_epi64(_mm256_packus_epi16(left, right), 0xd8);
}

INLINE int32_t total(const uint8_t *at, int count) {
    __m256i sums = _mm256_setzero_si256();
    for (int i = 0; i < count; i += WIDTH) sums = _mm256_add_epi32(sums, _mm256_sad_epu8(load(at + i), splat(0)));
    return (int32_t)total_of(sums);
}

INLINE bytes minus_saturated(bytes a, bytes b) { return _mm256_subs_epi8(a, b); }
INLINE bytes count_above(bytes count, bytes a, bytes b) { return _mm256_sub_epi8(count, _mm256_cmpgt_epi8(a, b)); }

INLINE bytes sixteenths(bytes a, bytes b) {
    words low = _mm256_maddubs_epi16(_mm256_unpacklo_epi8(b, splat(8)), _mm256_unpacklo_epi8(a, splat(1)));
    words high = _mm256_maddubs_epi16(_mm256_unpackhi_epi8(b, splat(8)), _mm256_unpackhi_epi8(a, splat(1)));
    return _mm256_packs_epi16(_mm256_srai_epi16(low, 4), _mm256_srai_epi16(high, 4));
}

INLINE bytes where_above(bytes a, bytes b, bytes then, bytes otherwise) {
    return _mm256_blendv_epi8(otherwise, then, _mm256_cmpgt_epi8(a, b));
}

INLINE void store_words(uint16_t *at, words a) { _mm256_storeu_si256((__m256i *)at, a); }

INLINE void store_codes(uint16_t *at, uint16_t first, bytes major, uint8_t radix, bytes minor) {
    const words factors = _mm256_set1_epi16((short)(radix | 1 << 8)), start = _mm256_set1_epi16((short)first);
    words low = _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_unpacklo_epi8(major, minor), factors), start);
    words high = _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_unpackhi_epi8(major, minor), factors), start);
    store_words(at, _mm256_permute2x128_si256(low, high, 0x20));
    store_words(at + WORDS, _mm256_permute2x128_si256(low, high, 0x31));
}

INLINE words no_words(void) { return _mm256_setzero_si256(); }
INLINE words every_other(const uint8_t *at) { return _mm256_and_si256(load(at), _mm256_set1_epi16(255)); }
INLINE words plus(words a, words b) { return _mm256_add_epi16(a, b); }
INLINE words minus(words a, words b) { return _mm256_sub_epi16(a, b); }

INLINE words plus_size(words sum, words a) {
    sum = _mm256_add_epi16(sum, _mm256_abs_epi16(a));
    __asm__ volatile("" : "+x"(sum)); /* compilers then keep the order of the sums, which fits the registers */
    return sum;
}
