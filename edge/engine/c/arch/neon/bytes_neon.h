/* bytes_plain.h's operations for NEON, on 64- and 32-bit ARM. */
#include "../lanes.h"

#define INLINE EVQ_INLINE

enum { WIDTH = 16, WORDS = 8 };
typedef uint8x16_t bytes;
typedef int16x8_t words;

INLINE bytes load(const void *at) { return vld1q_u8((const uint8_t *)at); }
INLINE void store(uint8_t *at, bytes a) { vst1q_u8(at, a); }
INLINE bytes splat(uint8_t value) { return vdupq_n_u8(value); }

INLINE bytes times(bytes a, uint8_t factor) { return vmulq_u8(a, splat(factor)); }
INLINE bytes least(bytes a, bytes b) { return vminq_u8(a, b); }
INLINE bytes most(bytes a, bytes b) { return vmaxq_u8(a, b); }
INLINE bytes excess(bytes a, bytes b) { return vqsubq_u8(a, b); }
INLINE bytes quarter_of(bytes a) { return vshrq_n_u8(a, 2); }
INLINE bytes plus_saturated(bytes a, bytes b) { return vqaddq_u8(a, b); }
INLINE bytes distance(bytes a, bytes b) { return vabdq_u8(a, b); }
INLINE bytes quartered(uint16x8_t low, uint16x8_t high) {
    return vcombine_u8(vrshrn_n_u16(low, 2), vrshrn_n_u16(high, 2));
}

INLINE bytes mean(bytes a, bytes b, bytes c, bytes d) {
    uint16x8_t low = vaddq_u16(vaddl_u8(vget_low_u8(a), vget_low_u8(b)), vaddl_u8(vget_low_u8(c), vget_low_u8(d)));
    uint16x8_t high = vaddq_u16(vaddl_u8(vget_high_u8(a), vget_high_u8(b)), vaddl_u8(vget_high_u8(c), vget_high_u8(d)));
    return quartered(low, high);
}

INLINE bytes shift_in_above(bytes code, bytes a, bytes b) { return vsriq_n_u8(vcgtq_u8(a, b), code, 1); }

INLINE bytes halved(const uint8_t *upper, const uint8_t *lower) {
    return quartered(vpadalq_u8(vpaddlq_u8(load(upper)), load(lower)),
                     vpadalq_u8(vpaddlq_u8(load(upper + WIDTH)), load(lower + WIDTH)));
}

INLINE int32_t total(const uint8_t *at, int count) {
    uint32x4_t sums = vdupq_n_u32(0);
    UNROLLED for (int i = 0; i < count; i += 2 * WIDTH)
        sums = vpadalq_u16(sums, vpadalq_u8(vpaddlq_u8(load(at + i)), load(at + i + WIDTH)));
    return (int32_t)total_of(sums);
}

INLINE int8x16_t as_signed(bytes a) { return vreinterpretq_s8_u8(a); }
INLINE bytes centred(bytes a) { return veorq_u8(a, splat(128)); }
INLINE bytes minus_saturated(bytes a, bytes b) { return vreinterpretq_u8_s8(vqsubq_s8(as_signed(a), as_signed(b))); }
INLINE bytes count_above(bytes count, bytes a, bytes b) {
    return vsubq_u8(count, vcgtq_s8(as_signed(a), as_signed(b)));
}

INLINE bytes sixteenths(bytes a, bytes b) {
    int16x8_t low = vmull_s8(vget_low_s8(as_signed(a)), vget_low_s8(as_signed(b)));
    int16x8_t high = vmull_s8(vget_high_s8(as_signed(a)), vget_high_s8(as_signed(b)));
    return vreinterpretq_u8_s8(vcombine_s8(vqrshrn_n_s16(low, 4), vqrshrn_n_s16(high, 4)));
}

INLINE bytes where_above(bytes a, bytes b, bytes then, bytes otherwise) {
    return vbslq_u8(vcgtq_s8(as_signed(a), as_signed(b)), then, otherwise);
}

INLINE void store_codes(uint16_t *at, uint16_t first, bytes major, uint8_t radix, bytes minor) {
    const uint16x8_t start = vdupq_n_u16(first);
    vst1q_u16(at, vmlal_u8(vaddw_u8(start, vget_low_u8(minor)), vget_low_u8(major), vdup_n_u8(radix)));
    vst1q_u16(at + WORDS, vmlal_u8(vaddw_u8(start, vget_high_u8(minor)), vget_high_u8(major), vdup_n_u8(radix)));
}

INLINE words no_words(void) { return vdupq_n_s16(0); }
INLINE words every_other(const uint8_t *at) { return vandq_s16(vreinterpretq_s16_u8(load(at)), vdupq_n_s16(255)); }
INLINE void store_words(uint16_t *at, words a) { vst1q_u16(at, vreinterpretq_u16_s16(a)); }
INLINE words plus(words a, words b) { return vaddq_s16(a, b); }
INLINE words minus(words a, words b) { return vsubq_s16(a, b); }

INLINE words plus_size(words sum, words a) {
    words zero = no_words();
    __asm__("" : "+w"(zero)); /* or compilers take the size and add it in two instructions */
    return vabaq_s16(sum, a, zero);
}
