/* Area-averaging a frame to a thumbnail. Its reference is thumbnail.py; docs/thumbnail.md gives the definition. */
#include "thumbnail.h"

/* Up to this many bytes from pixel to pixel, it pays to sum the bytes between the samples too. */
#define NEAR 4

/* Samples that share one geometry: a plane, or the three channels of packed pixels. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t rows, columns, pitch, step, channel_step;
    int channels;
} source;

/* The sums along one axis. The tables stay in the workspace, and serve until the geometry changes. */
typedef struct {
    ptrdiff_t samples, count, stride;
    const evq_tap **starts;
    evq_tap *taps;
} axis;

typedef struct {
    axis down[3], across[3];
    uint8_t *strip, *turned, *summed;
} workspace;

static ptrdiff_t magnitude(ptrdiff_t value) { return value < 0 ? -value : value; }
static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static ptrdiff_t padded(ptrdiff_t bytes, ptrdiff_t unit) { return (bytes + unit - 1) & -unit; }

/* The plain steps. Those that take any step or length also serve the cases that the SIMD versions leave out. */

static void sum_samples(const uint8_t *restrict in, ptrdiff_t step, ptrdiff_t length, const evq_tap *first,
                        const evq_tap *end, uint8_t *restrict out) {
    for (ptrdiff_t x = 0; x < length; x++) {
        unsigned total = 64;
        for (const evq_tap *tap = first; tap < end; tap++) total += tap->weight * in[tap->offset + x * step];
        out[x] = (uint8_t)(total >> 7);
    }
}

/* Sums the whole words of a row, for cores without SIMD: the even and the odd bytes each get 16 bits of room. */
static inline __attribute__((always_inline)) void sum_words(const uint8_t *restrict in, ptrdiff_t length,
                                                            const evq_tap *restrict taps, const ptrdiff_t count,
                                                            uint8_t *restrict out) {
    const size_t ones = (size_t)-1 / 0xffff, bytes = ones * 255;
    for (size_t words = (size_t)length / sizeof words, word; words--; in += sizeof word, out += sizeof word) {
        size_t even = ones * 64, odd = ones * 64;
        for (ptrdiff_t i = 0; i < count; i++) {
            __builtin_memcpy(&word, in + taps[i].offset, sizeof word);
            even += (word & bytes) * taps[i].weight;
            odd += (word >> 8 & bytes) * taps[i].weight;
        }
        word = (even >> 7 & bytes) | (odd << 1 & ~bytes);
        __builtin_memcpy(out, &word, sizeof word);
    }
}

static void rows(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                 ptrdiff_t out_pitch) {
    const ptrdiff_t rest = length % (ptrdiff_t)sizeof(size_t), whole = length - rest;
    for (int i = 0; i < count; i++, out += out_pitch) {
        const evq_tap *first = starts[i], *end = starts[i + 1];
        switch (end - first) {
        EVQ_CASES_OF_FEW_TAPS(sum_words(in, length, first, taps, out))
        default: sum_words(in, length, first, end - first, out);
        }
        sum_samples(in + whole, 1, rest, first, end, out + whole);
    }
}

static void columns(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                    ptrdiff_t out_length) {
    (void)length, (void)out_length;
    rows(in, EVQ_STRIP, starts, count, out, EVQ_STRIP);
}

static void turn(const uint8_t *restrict in, ptrdiff_t length, uint8_t *restrict out) {
    for (ptrdiff_t x = 0; x < length; x += 16)
        for (int y = 0; y < EVQ_STRIP; y++)
            for (int i = 0; i < 16; i++) out[(x + i) * EVQ_STRIP + y] = in[y * length + x + i];
}

static void turn_back(const uint8_t *restrict in, ptrdiff_t length, uint8_t *restrict out) {
    for (ptrdiff_t x = 0; x < length; x += 16)
        for (int y = 0; y < EVQ_STRIP; y++)
            for (int i = 0; i < 16; i++) out[y * length + x + i] = in[(x + i) * EVQ_STRIP + y];
}

static void convert(uint8_t *planes, ptrdiff_t plane_bytes, ptrdiff_t count, const evq_matrix *matrix) {
    const evq_matrix m = *matrix;
    for (ptrdiff_t at = 0; at < count; at++) {
        int32_t a = planes[at], b = planes[plane_bytes + at], c = planes[2 * plane_bytes + at];
        for (int i = 0; i < 3; i++) {
            int32_t mixed = m.factors[i][0] * a + m.factors[i][1] * b + m.factors[i][2] * c + m.offsets[i];
            planes[i * plane_bytes + at] = (uint8_t)(mixed < 0 ? 0 : mixed >= 1 << 22 ? 255 : mixed >> 14);
        }
    }
}

static const evq_thumbnail_steps plain = {EVQ_STRIP, rows, columns, turn, turn_back, convert};

/* The tables. */

static ptrdiff_t most_taps(ptrdiff_t samples, ptrdiff_t count) {
    return least(samples + count, 128 * count) + 1; /* each weighs at least 1; the last is only ever read */
}

static void fill(axis *sums) {
    const int64_t samples = sums->samples, count = sums->count;
    evq_tap *tap = sums->taps;
    for (int64_t i = 0; i < count; i++) {
        const evq_tap *first = sums->starts[i] = tap;
        int64_t sample = i * samples / count;
        for (int covered = 0; covered < 128; sample++) {
            int64_t reach = (sample + 1) * count - i * samples; /* in 1/count of a sample */
            int now = reach >= samples ? 128 : (int)((reach * 128 + samples / 2) / samples);
            if (now == covered) continue;
            int8_t minus = (int8_t)(covered - now);
            if (tap > first) tap[-1].paired[1] = tap[-1].paired[3] = minus;
            *tap++ = (evq_tap){(uint8_t)(now - covered), {minus, 0, minus, 0}, (ptrdiff_t)sample * sums->stride};
            covered = now;
        }
    }
    sums->starts[count] = tap;
    *tap = tap[-1];
}

/* Hands out the workspace, in pieces that start on a cache line. */
typedef struct {
    uintptr_t start;
    int64_t used;
} arena;

static void *take(arena *memory, int64_t bytes) {
    uintptr_t at = memory->start + (uintptr_t)memory->used;
    memory->used += bytes + 64;
    return (void *)((at + 63) & ~(uintptr_t)63);
}

static axis place(arena *memory, ptrdiff_t samples, ptrdiff_t count, ptrdiff_t stride) {
    axis sums = {samples, count, stride, take(memory, (int64_t)(count + 1) * sizeof(evq_tap *)), NULL};
    sums.taps = take(memory, (int64_t)most_taps(samples, count) * sizeof(evq_tap));
    return sums;
}

static void refresh(axis *kept, const axis *wanted) {
    if (kept->samples == wanted->samples && kept->count == wanted->count && kept->stride == wanted->stride &&
        kept->starts == wanted->starts && kept->taps == wanted->taps)
        return;
    *kept = *wanted;
    fill(kept);
}

/* The strips. */

static int is_near(const source *from) { return magnitude(from->step) <= NEAR; }

/* Where a row's lowest byte lies, from its first sample. */
static ptrdiff_t lowest(const source *from) {
    if (!is_near(from)) return 0;
    return least(0, (from->columns - 1) * from->step) + least(0, (from->channels - 1) * from->channel_step);
}

/* The bytes in a row of the strip. */
static ptrdiff_t span(const source *from) {
    if (!is_near(from)) return from->columns;
    return (from->columns - 1) * magnitude(from->step) + (from->channels - 1) * magnitude(from->channel_step) + 1;
}

static void shrink(const source *from, const axis *down, const axis *across, const workspace *work,
                   const evq_thumbnail_steps *steps, uint8_t *out) {
    const ptrdiff_t width = across->count, height = down->count, low = lowest(from), length = span(from);
    const ptrdiff_t pitch = padded(length, 32), out_pitch = padded(width, 32);
    for (ptrdiff_t top = 0; top < height; top += EVQ_STRIP) {
        const int count = (int)least(EVQ_STRIP, height - top);
        const evq_tap *const *starts = down->starts + top;
        if (is_near(from) && length >= 32)
            steps->rows(from->data + low, length, starts, count, work->strip, pitch);
        else
            for (int y = 0; y < count; y++)
                sum_samples(from->data + low, is_near(from) ? 1 : from->step, length, starts[y], starts[y + 1],
                            work->strip + y * pitch);
        steps->turn(work->strip, pitch, work->turned);
        for (int channel = 0; channel < from->channels; channel++) {
            uint8_t *to = out + (channel * height + top) * width;
            const uint8_t *first = work->turned + (channel * from->channel_step - low) * steps->lanes;
            steps->columns(first, pitch, across->starts, (int)width, work->summed, out_pitch);
            if (count == EVQ_STRIP && out_pitch == width) {
                steps->turn_back(work->summed, width, to);
                continue;
            }
            steps->turn_back(work->summed, out_pitch, work->strip);
            for (int y = 0; y < count; y++)
                for (ptrdiff_t x = 0; x < width; x++) to[y * width + x] = work->strip[y * out_pitch + x];
        }
    }
}

static source plane_of(const evq_array *array, int channel) {
    source from = {array->data, array->shape[0], array->shape[1], array->strides[0], array->strides[1], 0, 1};
    if (array->rank == 3) from.data += channel * array->strides[2];
    return from;
}

/* Fills `thumbnail`, a contiguous (3, height, width) array, from three (rows, columns) planes or from one
 * (rows, columns, 3) array given three times. Without a matrix the channels stay as they are.
 *
 * `memory` is aligned for pointers, starts as zeros and belongs to one thread, which keeps it from call to call.
 * The result is 0 or, if nothing was done because `kibibytes` is too little, how many are needed. */
EVQ_API int32_t evq_thumbnail(const evq_array *first, const evq_array *second, const evq_array *third,
                              const evq_array *thumbnail, const evq_matrix *matrix, void *memory, int32_t kibibytes) {
    const ptrdiff_t height = thumbnail->shape[1], width = thumbnail->shape[2], pixels = height * width;
    const evq_thumbnail_steps *steps = &plain;
#if defined(EVQ_AVX2) || defined(EVQ_NEON)
    if (evq_simd) steps = &evq_thumbnail_simd;
#endif
    source from[3] = {plane_of(first, 0), plane_of(second, 1), plane_of(third, 2)};
    int sources = 3;
    if (first->rank == 3 && is_near(from) && magnitude(first->strides[2]) <= NEAR) {
        from[0].channel_step = first->strides[2];
        from[0].channels = 3;
        sources = 1;
    }

    workspace wanted, *work = memory;
    arena rest = {(uintptr_t)memory, sizeof wanted};
    int64_t longest = padded(width, 32);
    for (int i = 0; i < sources; i++) {
        wanted.down[i] = place(&rest, from[i].rows, height, from[i].pitch);
        wanted.across[i] = place(&rest, from[i].columns, width, (is_near(from + i) ? from[i].step : 1) * steps->lanes);
        if (span(from + i) > longest) longest = padded(span(from + i), 32);
    }
    wanted.strip = take(&rest, longest * EVQ_STRIP);
    wanted.turned = take(&rest, longest * EVQ_STRIP);
    wanted.summed = take(&rest, (int64_t)padded(width, 32) * EVQ_STRIP);
    if (rest.used > (int64_t)kibibytes << 10) return (int32_t)(rest.used >> 10) + 1;
    work->strip = wanted.strip, work->turned = wanted.turned, work->summed = wanted.summed;
    for (int i = sources; i < 3; i++) work->down[i].count = work->across[i].count = 0; /* the strips overwrite them */

    for (int i = 0; i < sources; i++) {
        refresh(work->down + i, wanted.down + i);
        refresh(work->across + i, wanted.across + i);
        shrink(from + i, work->down + i, work->across + i, work, steps, thumbnail->data + i * pixels);
    }
    if (matrix) {
        const ptrdiff_t whole = pixels & -32;
        steps->convert(thumbnail->data, pixels, whole, matrix);
        convert(thumbnail->data + whole, pixels, pixels - whole, matrix);
    }
    return 0;
}
