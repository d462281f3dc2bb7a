/* The thumbnail's steps for AVX2. thumbnail.h describes them. */
#include "thumbnail.h"

#ifdef EVQ_AVX2
#include <immintrin.h>

#define INLINE EVQ_AVX2_FUNCTION static inline __attribute__((always_inline))

INLINE __m256i load(const uint8_t *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE void store(uint8_t *at, __m256i value) { _mm256_storeu_si256((__m256i *)at, value); }

INLINE __m256i weights_of(const evq_tap *tap) {
    int32_t paired;
    __builtin_memcpy(&paired, tap->paired, sizeof paired);
    return _mm256_set1_epi32(paired);
}

/* Minus the weighted sums of 32 bytes. They stay above -128 * 255, so maddubs never saturates. */
typedef struct {
    __m256i low, high;
} sums;

INLINE sums weigh(const uint8_t *upper, const uint8_t *lower, __m256i weights) {
    __m256i a = load(upper), b = load(lower);
    __asm__("" : "+x"(a), "+x"(b)); /* or GCC loads each twice, and half of such loads cross a cache line */
    return (sums){_mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), weights),
                  _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), weights)};
}

INLINE sums add(sums a, sums b) { return (sums){_mm256_add_epi16(a.low, b.low), _mm256_add_epi16(a.high, b.high)}; }

INLINE __m256i rounded(sums total) {
    const __m256i scale = _mm256_set1_epi16(-256); /* mulhrs then gives (64 - total) >> 7 */
    return _mm256_packus_epi16(_mm256_mulhrs_epi16(total.low, scale), _mm256_mulhrs_epi16(total.high, scale));
}

INLINE __m256i sum_any(const uint8_t *in, const evq_tap *tap, const evq_tap *end) {
    sums total = weigh(in + tap[0].offset, in + tap[1].offset, weights_of(tap));
    for (tap++; end - tap > 1; tap += 2)
        total = add(total, weigh(in + tap[1].offset, in + tap[2].offset, weights_of(tap + 1)));
    return rounded(total);
}

/* One row of a constant number of taps, whose rows and weights then stay in registers. */
INLINE void sum_row(const uint8_t *in, ptrdiff_t length, const evq_tap *taps, const int count, uint8_t *out) {
    const int pairs = (count + 1) / 2;
    const uint8_t *upper[EVQ_FEW_TAPS / 2], *lower[EVQ_FEW_TAPS / 2];
    __m256i weights[EVQ_FEW_TAPS / 2];
    for (int i = 0; i < pairs; i++) {
        upper[i] = in + taps[2 * i].offset;
        lower[i] = 2 * i + 1 < count ? in + taps[2 * i + 1].offset : upper[i];
        weights[i] = weights_of(taps + 2 * i);
    }
    /* A fresh frame is not in the cache, and reading several rows at once hides the stream from the processor. */
    const uintptr_t ahead = 2 * (uintptr_t)(taps[count - 1].offset - taps[0].offset);
    for (ptrdiff_t x = 0, last = length - 32; x < length; x = last) {
        do {
            for (int i = 0; i < pairs; i++)
                __builtin_prefetch((const void *)((uintptr_t)((x & 32 ? upper[i] : lower[i]) + x) + ahead));
            sums total = weigh(upper[0] + x, lower[0] + x, weights[0]);
            for (int i = 1; i < pairs; i++) total = add(total, weigh(upper[i] + x, lower[i] + x, weights[i]));
            store(out + x, rounded(total));
        } while ((x += 32) <= last);
        if (x == length) break; /* otherwise once more, over the last 32 bytes */
    }
}

EVQ_AVX2_FUNCTION static void rows(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count,
                                   uint8_t *out, ptrdiff_t out_pitch) {
    for (int i = 0; i < count; i++, out += out_pitch) {
        const evq_tap *first = starts[i], *end = starts[i + 1];
        switch (end - first) {
        EVQ_CASES_OF_FEW_TAPS(sum_row(in, length, first, taps, out))
        default:
            for (ptrdiff_t x = 0; x < length - 32; x += 32) store(out + x, sum_any(in + x, first, end));
            store(out + length - 32, sum_any(in + length - 32, first, end));
        }
    }
}

EVQ_AVX2_FUNCTION static void columns(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count,
                                      uint8_t *out, ptrdiff_t out_length) {
    (void)length, (void)out_length;
    for (int i = 0; i < count; i++) store(out + i * EVQ_STRIP, sum_any(in, starts[i], starts[i + 1]));
}

/* Transposes 32 rows of 16 bytes. The two lanes work on the upper and the lower 16 rows. */
INLINE void transpose(const uint8_t *in, ptrdiff_t pitch, uint8_t *out, ptrdiff_t out_pitch) {
    __m256i halves[2][8];
    for (int half = 0; half < 2; half++, in += 8 * pitch) {
        __m256i a[8], b[8];
        for (int i = 0; i < 8; i++)
            a[i] = _mm256_loadu2_m128i((const __m128i *)(in + (i + 16) * pitch), (const __m128i *)(in + i * pitch));
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 4; i++) {
                b[2 * i] = _mm256_unpacklo_epi8(a[i], a[i + 4]);
                b[2 * i + 1] = _mm256_unpackhi_epi8(a[i], a[i + 4]);
            }
            for (int i = 0; i < 8; i++) a[i] = b[i];
        }
        for (int i = 0; i < 8; i++) halves[half][i] = a[i];
    }
    for (int i = 0; i < 8; i++) {
        store(out + 2 * i * out_pitch, _mm256_unpacklo_epi64(halves[0][i], halves[1][i]));
        store(out + (2 * i + 1) * out_pitch, _mm256_unpackhi_epi64(halves[0][i], halves[1][i]));
    }
}

EVQ_AVX2_FUNCTION static void turn(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (ptrdiff_t x = 0; x < length; x += 16) transpose(in + x, length, out + x * EVQ_STRIP, EVQ_STRIP);
}

EVQ_AVX2_FUNCTION static void turn_back(const uint8_t *in, ptrdiff_t length, uint8_t *out) {
    for (int y = 0; y < EVQ_STRIP; y += 16)
        for (ptrdiff_t x = 0; x < length; x += 32)
            transpose(in + x * EVQ_STRIP + y, EVQ_STRIP, out + y * length + x, length);
}

EVQ_AVX2_FUNCTION static void convert(uint8_t *planes, ptrdiff_t plane_bytes, ptrdiff_t count,
                                      const evq_matrix *matrix) {
    const __m256i zero = _mm256_setzero_si256();
    __m256i first_two[3], third[3], offsets[3];
    for (int i = 0; i < 3; i++) {
        const int32_t *factors = matrix->factors[i];
        first_two[i] = _mm256_unpacklo_epi16(_mm256_set1_epi16((short)factors[0]), _mm256_set1_epi16((short)factors[1]));
        third[i] = _mm256_set1_epi16((short)factors[2]);
        offsets[i] = _mm256_set1_epi32(matrix->offsets[i]);
    }
    for (uint8_t *at = planes; at < planes + count; at += 32) {
        __m256i a = load(at), b = load(at + plane_bytes), c = load(at + 2 * plane_bytes);
        __m256i ab[2] = {_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)};
        __m256i c0[2] = {_mm256_unpacklo_epi8(c, zero), _mm256_unpackhi_epi8(c, zero)};
        for (int i = 0; i < 3; i++) {
            __m256i words[2];
            for (int half = 0; half < 2; half++) {
                __m256i low = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpacklo_epi8(ab[half], zero), first_two[i]),
                                               _mm256_madd_epi16(_mm256_unpacklo_epi8(c0[half], zero), third[i]));
                __m256i high = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpackhi_epi8(ab[half], zero), first_two[i]),
                                                _mm256_madd_epi16(_mm256_unpackhi_epi8(c0[half], zero), third[i]));
                words[half] = _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(low, offsets[i]), 14),
                                                 _mm256_srai_epi32(_mm256_add_epi32(high, offsets[i]), 14));
            }
            store(at + i * plane_bytes, _mm256_packus_epi16(words[0], words[1]));
        }
    }
}

const evq_thumbnail_steps evq_thumbnail_simd = {EVQ_STRIP, rows, columns, turn, turn_back, convert};
#endif
