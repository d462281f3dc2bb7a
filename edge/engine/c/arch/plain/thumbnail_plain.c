/* The thumbnail's steps for cores without vectors. thumbnail.h describes them.
 *
 * Rows are summed a word at a time: its even and its odd bytes each get 16 bits of room. With the weights doubled,
 * a result is the high byte of its 16 bits. */
#include "../dsp/packed.h"
#include "../../thumbnail/thumbnail.h"

enum { HALVES = 0x00800080 };

#if defined(__x86_64__) || defined(__ARM_FEATURE_UNALIGNED)
#define READS_WORDS(in, stride) 1
#define WORD_AT(at) load_word(at)
#else
#define READS_WORDS(in, stride) (((uintptr_t)(in) | (uintptr_t)(stride)) % 4 == 0)
#define WORD_AT(at) load_word(__builtin_assume_aligned(at, 4))
#endif

EVQ_INLINE void sum_words(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights,
                          const int32_t taps, uint8_t *out) {
    uint32_t kept[EVQ_FEW_TAPS];
    UNROLLED for (int32_t i = 0; i < EVQ_FEW_TAPS; i++) kept[i] = i < taps ? 2u * weights[i] : 0;
    const ptrdiff_t back = 4 - (taps - 1) * stride;
    uint32_t halves = HALVES;
    __asm__("" : "+r"(halves)); /* or it is built again for each word */
    IN_FOURS for (ptrdiff_t left = length / 4; left > 0; left--, out += 4) {
        uint32_t even = halves, odd = halves;
        UNROLLED for (int32_t i = 0; i < taps; i++) {
            const uint32_t word = WORD_AT(in), weight = taps <= EVQ_FEW_TAPS ? kept[i] : 2u * weights[i];
            even += even_bytes(word) * weight;
            odd += odd_bytes(word) * weight;
            in += i + 1 < taps ? stride : back;
            __asm__("" : "+r"(in), "+r"(even), "+r"(odd)); /* one tap at a time fits the registers */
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

/* The top bits of each halfword, made a byte by repeating them below. */
EVQ_INLINE uint32_t top_field(uint32_t word, const int bits) {
    const uint32_t field = word & (0xff00u << (8 - bits) & 0xff00) * 0x00010001;
    return odd_bytes(field | field >> bits);
}

/* One or two pixels. */
EVQ_INLINE void sum_rgb565(const uint8_t *in, const int pixels, ptrdiff_t stride, const int swapped,
                           const uint8_t *weights, const uint8_t *end, uint8_t *out, ptrdiff_t width) {
    uint32_t sums[3] = {HALVES / 2, HALVES / 2, HALVES / 2};
    STEPPED(weights);
    do {
        uint32_t word = pixels == 2 ? load_word(in) : (uint32_t)(in[0] | in[1] << 8), weight = *weights;
        if (swapped) word = swapped_bytes(word);
        sums[0] += top_field(word, 5) * weight;
        sums[1] += top_field(word << 5, 6) * weight;
        sums[2] += top_field(word << 11, 5) * weight;
        in += stride;
    } while (++weights != end);
    UNROLLED for (int c = 0; c < 3; c++)
        UNROLLED for (int p = 0; p < pixels; p++) out[c * width + p] = (uint8_t)(sums[c] >> (7 + 16 * p));
}

void evq_rgb565_row(const uint8_t *in, ptrdiff_t width, ptrdiff_t stride, int swapped, const uint8_t *weights,
                    int32_t count, uint8_t *out) {
    const uint8_t *last = in + 2 * (width & -2), *end = weights + count;
    if (swapped)
        for (; in != last; in += 4, out += 2) sum_rgb565(in, 2, stride, 1, weights, end, out, width);
    else
        for (; in != last; in += 4, out += 2) sum_rgb565(in, 2, stride, 0, weights, end, out, width);
    if (width % 2) sum_rgb565(in, 1, stride, swapped, weights, end, out, width);
}

/* Every sum of one phase along some rows. is_packed: whether the first four taps lie in one word. */
EVQ_INLINE void sum_phase(const uint8_t *first, ptrdiff_t length, const ptrdiff_t step, const evq_axis *axis, int32_t rows,
                          const uint8_t *weights, const int32_t taps, const int is_packed, uint8_t *out) {
    const ptrdiff_t advance = axis->advance * step, period = axis->period;
    uint32_t kept[EVQ_FEW_TAPS];
    UNROLLED for (int32_t i = 0; i < EVQ_FEW_TAPS; i++) kept[i] = i < taps ? weights[i] : 0;
    uintptr_t at = (uintptr_t)out; /* a later phase ends past its rows, where no pointer may */
    do {
        const uint8_t *in = first;
        int32_t left = axis->repeats;
        first += length;
        IN_FOURS do {
            uint32_t total = 64;
            STEPPED(in);
#ifdef EVQ_PACKED
            if (is_packed) { /* a strip has room for the byte after three */
                const uint32_t word = load_word(in);
                total = smlad(odd_bytes(word), kept[1] | kept[3] << 16,
                              smlad(even_bytes(word), kept[0] | kept[2] << 16, total));
            }
#endif
            UNROLLED for (int32_t i = 4 * is_packed; i < taps; i++)
                total += (taps <= EVQ_FEW_TAPS ? kept[i] : weights[i]) * in[i * step];
            *(uint8_t *)at = (uint8_t)(total >> 7), in += advance, at += (uintptr_t)period;
        } while (--left);
    } while (--rows);
}

#ifdef EVQ_PACKED
#define PACKS(taps) ((taps) >= 3 && (int)(taps) <= EVQ_FEW_TAPS)
#else
#define PACKS(taps) 0
#endif

void evq_plain_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis, int32_t rows,
                       uint8_t *out) {
    const evq_axis own = *axis; /* a copy that no store can alias stays in registers */
    for (const evq_phase *phase = own.phases; phase < own.phases + own.period; phase++, out++) {
        const uint8_t *first = in + phase->first * step, *weights = own.weights + phase->weights;
        EVQ_WITH_TAPS(phase[1].weights - phase->weights,
                      if (PACKS(taps) && step == 1) sum_phase(first, length, 1, &own, rows, weights, taps, 1, out);
                      else sum_phase(first, length, step, &own, rows, weights, taps, 0, out))
    }
}

void evq_plain_convert(uint8_t *const planes[3], ptrdiff_t first, ptrdiff_t last, const evq_matrix *matrix) {
    const evq_matrix m = *matrix;
    uint8_t *const at[3] = {planes[0], planes[1], planes[2]};
    for (ptrdiff_t x = first; x < last; x++) {
        const int32_t a = at[0][x], b = at[1][x], c = at[2][x];
        UNROLLED for (int i = 0; i < 3; i++) {
            int32_t mixed = m.factors[i][2] * c + m.offsets[i];
#ifdef EVQ_PACKED
            at[i][x] =
                (uint8_t)byte_from_14_bits(smlad(load_word(m.factors[i]), (uint32_t)(a | b << 16), (uint32_t)mixed));
#else
            mixed = (mixed + m.factors[i][0] * a + m.factors[i][1] * b) >> 14;
            at[i][x] = (uint8_t)(mixed < 0 ? 0 : mixed > 255 ? 255 : mixed);
#endif
        }
    }
}
