/* The thumbnail's steps for cores without vectors. thumbnail.h describes them.
 *
 * Rows are summed a word at a time: its even and its odd bytes each get 16 bits of room. With the weights doubled,
 * a result is the high byte of its 16 bits. */
#include "packed.h"
#include "thumbnail.h"

enum { HALVES = 0x00800080 };

#if defined(__x86_64__) || defined(__ARM_FEATURE_UNALIGNED)
#define READS_WORDS(in, stride) 1
#define WORD_AT(at) load_word(at)
#else
#define READS_WORDS(in, stride) (((uintptr_t)(in) | (uintptr_t)(stride)) % 4 == 0)
#define WORD_AT(at) load_word(__builtin_assume_aligned(at, 4))
#endif

/* Keeps a pointer as it is, where a compiler would spend registers on one for each tap. */
#define STEPPED(pointer) __asm__("" : "+r"(pointer))

EVQ_INLINE void sum_words(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights,
                          const int32_t taps, uint8_t *out) {
    uint32_t kept[EVQ_FEW_TAPS] = {0};
    UNROLLED for (int32_t i = 0; i < taps && i < EVQ_FEW_TAPS; i++) kept[i] = 2u * weights[i];
    for (const uint8_t *end = out + length; out != end; in += 4, out += 4) {
        const uint8_t *at = in;
        uint32_t even = HALVES, odd = HALVES;
        UNROLLED for (int32_t i = 0; i < taps; i++) {
            if (i) at += stride;
            STEPPED(at);
            const uint32_t word = WORD_AT(at), weight = taps <= EVQ_FEW_TAPS ? kept[i] : 2u * weights[i];
            even += even_bytes(word) * weight;
            odd += odd_bytes(word) * weight;
        }
        store_word(__builtin_assume_aligned(out, 4), odd_bytes(even) | odd_bytes(odd) << 8);
    }
}

void evq_plain_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, ptrdiff_t step, const uint8_t *weights,
                   int32_t count, uint8_t *out) {
    const ptrdiff_t whole = step == 1 && READS_WORDS(in, stride) ? length & -4 : 0;
    EVQ_WITH_TAPS(count, sum_words(in, whole, stride, weights, taps, out))
    for (ptrdiff_t x = whole; x < length; x++) {
        uint32_t total = 64;
        for (int32_t i = 0; i < count; i++) total += (uint32_t)weights[i] * in[i * stride + x * step];
        out[x] = (uint8_t)(total >> 7);
    }
}

/* One or two pixels. A field becomes a byte by repeating its top bits below it. */
EVQ_INLINE void sum_rgb565(const uint8_t *in, const int pixels, ptrdiff_t stride, const int swapped,
                           const uint8_t *weights, int32_t count, uint8_t *out) {
    uint32_t red = HALVES / 2, green = red, blue = red;
    for (const uint8_t *end = weights + count;; in += stride) {
        uint32_t word = pixels == 2 ? load_word(in) : (uint32_t)(in[0] | in[1] << 8), weight = *weights;
        if (swapped) word = odd_bytes(word) | even_bytes(word) << 8;
        red += even_bytes((word >> 11 & 0x001f001f) * 33 >> 2) * weight;
        green += even_bytes((word >> 5 & 0x003f003f) * 65 >> 4) * weight;
        blue += even_bytes((word & 0x001f001f) * 33 >> 2) * weight;
        if (++weights == end) break;
    }
    UNROLLED for (int p = 0; p < pixels; p++, out += 3) {
        const int shift = 7 + 16 * p;
        out[0] = (uint8_t)(red >> shift), out[1] = (uint8_t)(green >> shift), out[2] = (uint8_t)(blue >> shift);
    }
}

void evq_rgb565_row(const uint8_t *in, ptrdiff_t width, ptrdiff_t stride, int swapped, const uint8_t *weights,
                    int32_t count, uint8_t *out) {
    const uint8_t *end = in + 2 * (width & -2);
    if (swapped)
        for (; in != end; in += 4, out += 6) sum_rgb565(in, 2, stride, 1, weights, count, out);
    else
        for (; in != end; in += 4, out += 6) sum_rgb565(in, 2, stride, 0, weights, count, out);
    if (width % 2) sum_rgb565(in, 1, stride, swapped, weights, count, out);
}

/* Every sum of one phase along a row. */
EVQ_INLINE void sum_phase(const uint8_t *in, const ptrdiff_t step, const evq_axis *axis, const uint8_t *weights,
                          const int32_t taps, uint8_t *out) {
    const ptrdiff_t advance = axis->advance * step, period = axis->period;
    uint32_t kept[EVQ_FEW_TAPS] = {0};
    UNROLLED for (int32_t i = 0; i < taps && i < EVQ_FEW_TAPS; i++) kept[i] = weights[i];
    for (int32_t left = axis->repeats; left--; in += advance, out += period) {
        uint32_t total = 64;
        int32_t done = 0;
        STEPPED(in);
#ifdef EVQ_PACKED
        if (step == 1 && taps >= 3 && taps <= EVQ_FEW_TAPS) { /* a strip has room for the byte after three */
            const uint32_t word = load_word(in);
            total = smlad(odd_bytes(word), kept[1] | kept[3] << 16, smlad(even_bytes(word), kept[0] | kept[2] << 16, total));
            done = 4;
        }
#endif
        UNROLLED for (int32_t i = done; i < taps; i++)
            total += (taps <= EVQ_FEW_TAPS ? kept[i] : weights[i]) * in[i * step];
        *out = (uint8_t)(total >> 7);
    }
}

EVQ_INLINE void sum_phases(const uint8_t *in, ptrdiff_t length, const ptrdiff_t step, const evq_axis *axis,
                           int32_t rows, uint8_t *out) {
    const ptrdiff_t width = axis->period * axis->repeats;
    for (const evq_phase *phase = axis->phases; phase < axis->phases + axis->period; phase++, out++) {
        const uint8_t *first = in + phase->first * step, *weights = axis->weights + phase->weights;
        EVQ_WITH_TAPS(phase[1].weights - phase->weights,
                      for (int32_t y = 0; y < rows; y++)
                          sum_phase(first + y * length, step, axis, weights, taps, out + y * width))
    }
}

void evq_plain_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis, int32_t rows,
                       uint8_t *out) {
    const evq_axis own = *axis; /* a copy that no store can alias stays in registers */
    if (step == 1) sum_phases(in, length, 1, &own, rows, out);
    else sum_phases(in, length, step, &own, rows, out);
}

void evq_plain_convert(uint8_t *const planes[3], ptrdiff_t first, ptrdiff_t last, const evq_matrix *matrix) {
    const evq_matrix m = *matrix;
    uint8_t *const at[3] = {planes[0], planes[1], planes[2]};
    for (ptrdiff_t x = first; x < last; x++) {
        const int32_t a = at[0][x], b = at[1][x], c = at[2][x];
        UNROLLED for (int i = 0; i < 3; i++) {
            int32_t mixed = (m.factors[i][0] * a + m.factors[i][1] * b + m.factors[i][2] * c + m.offsets[i]) >> 14;
            at[i][x] = (uint8_t)(mixed < 0 ? 0 : mixed > 255 ? 255 : mixed);
        }
    }
}
