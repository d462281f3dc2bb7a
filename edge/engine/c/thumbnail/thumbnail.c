/* Planning a thumbnail, and the order of its steps. thumbnail.h describes it. */
#include "thumbnail.h"

/* Up to this many bytes from pixel to pixel, it pays to sum the bytes between the samples too. */
enum { NEAR = 4 };

/* From each evq_space but the first to full-range BT.601: a matrix, then offsets that include the rounding, both times
 * 2^14. They follow from each standard's luma weights, and from the ranges 16 to 235 and 16 to 240. */
static const evq_matrix to_ycbcr[4] = {
    {{{4899, 9617, 1868}, {-2765, -5427, 8192}, {8192, -6860, -1332}}, {8192, 2105344, 2105344}},
    {{{19077, 0, 0}, {0, 18651, 0}, {0, 0, 18651}}, {-297040, -281984, -281984}},
    {{{16384, 1664, 3213}, {0, 16218, -1813}, {0, -1187, 16112}}, {-616064, 261504, 194944}},
    {{{19077, 1895, 3657}, {0, 18462, -2064}, {0, -1351, 18342}}, {-1007696, 6400, -69504}},
};

static ptrdiff_t magnitude(ptrdiff_t value) { return value < 0 ? -value : value; }
static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static ptrdiff_t padded(ptrdiff_t bytes) { return (bytes + 31) & -32; }
static int is_565(const evq_frame *frame) { return frame->space >= EVQ_565; }
static int is_near(const evq_channel *channel) { return magnitude(channel->step) <= NEAR; }
static int is_flat(const evq_frame *frame, int c) {
    return frame->channels[c].width == 1 && frame->channels[c].height == 1 && !is_565(frame);
}

static int32_t common_divisor(int32_t a, int32_t b) {
    for (int32_t rest; (rest = a % b) != 0; a = b, b = rest) {}
    return b;
}

/* Lengths are in 1/count of a sample. */
static void fill(const evq_axis *axis, uint32_t samples, uint32_t count) {
    int32_t sample = 0, used = 0;
    uint32_t reach = count; /* from the sum's start to the sample's end */
    for (int32_t i = 0; i < axis->period; i++, reach -= samples) {
        for (uint32_t covered = 0, now; covered < 128 || reach <= samples; sample++, reach += count) {
            now = reach >= samples ? 128 : (reach * 128 + samples / 2) / samples;
            if (!covered) axis->phases[i].first = sample, axis->phases[i].weights = used;
            if (now && covered < 128) axis->weights[used++] = (uint8_t)(now - covered);
            covered = now;
            if (reach > samples) break; /* the next sum shares this sample */
        }
    }
    axis->phases[axis->period].weights = used;
}

static evq_axis plan_axis(int32_t samples, int32_t count, evq_arena *arena) {
    const int32_t repeats = common_divisor(samples, count);
    evq_axis axis = {count / repeats, samples / repeats, repeats, NULL, NULL};
    axis.phases = (evq_phase *)evq_take(arena, (uint64_t)(axis.period + 1) * sizeof(evq_phase));
    axis.weights = (uint8_t *)evq_take(arena, (uint64_t)(axis.period + axis.advance));
    if (evq_fits(arena)) fill(&axis, (uint32_t)samples, (uint32_t)count);
    return axis;
}

/* Whether two channels are interleaved, as those of RGB and of YUYV are. */
static int interleaved(const evq_channel *a, const evq_channel *b) {
    uintptr_t apart = (uintptr_t)a->data - (uintptr_t)b->data + NEAR;
    return apart <= 2 * NEAR && a->height == b->height && a->stride == b->stride && is_near(a) && is_near(b);
}

/* The source that starts with a channel. */
static evq_source source_from(const evq_frame *frame, int first) {
    const evq_channel *own = frame->channels + first;
    evq_source source = {own->data, own->stride, own->step, own->width, first, first};
    if (is_565(frame)) source.length *= 3, source.last = 2;
    if (is_565(frame) || is_flat(frame, first) || !is_near(own)) return source;
    ptrdiff_t low = 0, high = 0;
    for (int c = first; c < 3 && interleaved(own, frame->channels + c); source.last = c++) {
        const evq_channel *channel = frame->channels + c;
        ptrdiff_t start = channel->data - own->data, end = start + (channel->width - 1) * channel->step;
        low = least(low, least(start, end));
        high = -least(-high, least(-start, -end));
    }
    source.data += low, source.step = 1, source.length = high - low + 1;
    return source;
}

void evq_shrinker_start(evq_shrinker *shrinker, const evq_frame *frame, int32_t width, int32_t height, int32_t simd,
                        evq_arena *arena) {
    const evq_channel *channels = frame->channels;
    shrinker->frame = frame, shrinker->width = width, shrinker->height = height, shrinker->simd = simd;
    shrinker->strip = simd ? EVQ_VECTOR_STRIP : EVQ_PLAIN_STRIP;
    for (int c = 0; c < 3; c++) {
        int as_high = c && channels[c].height == channels[c - 1].height;
        int as_wide = c && channels[c].width == channels[c - 1].width;
        shrinker->down[c] = as_high ? shrinker->down[c - 1] : plan_axis(channels[c].height, height, arena);
        shrinker->across[c] = as_wide ? shrinker->across[c - 1] : plan_axis(channels[c].width, width, arena);
    }
    ptrdiff_t longest = simd ? width : 0;
    shrinker->source_count = 0;
    for (int c = 0; c < 3;) {
        const evq_source source = shrinker->sources[shrinker->source_count++] = source_from(frame, c);
        if (source.length > longest) longest = source.length;
        c = source.last + 1;
    }
    const uint64_t strip_bytes = (uint64_t)padded(longest) * (uint64_t)shrinker->strip;
    shrinker->rows = (uint8_t *)evq_take(arena, strip_bytes + 1);
    shrinker->turned = (uint8_t *)evq_take(arena, simd ? strip_bytes : 0);
    shrinker->summed = (uint8_t *)evq_take(arena, simd ? (uint64_t)padded(width) * EVQ_VECTOR_STRIP : 0);
}

static void sum_rows(const evq_shrinker *shrinker, const evq_source *source, int32_t top, int32_t count) {
    const evq_axis axis = shrinker->down[source->first];
    const evq_frame *frame = shrinker->frame;
    const ptrdiff_t length = source->length, stride = source->stride;
    int32_t passed = top / axis.period * axis.advance;
    const evq_phase *phase = axis.phases + top % axis.period;
    for (uint8_t *out = shrinker->rows; count--; out += padded(length)) {
        const uint8_t *in = source->data + (passed + phase->first) * stride, *weights = axis.weights + phase->weights;
        const int32_t taps = phase[1].weights - phase->weights;
        if (is_565(frame)) evq_rgb565_row(in, length / 3, stride, frame->space == EVQ_565_SWAPPED, weights, taps, out);
#ifdef EVQ_VECTOR_FUNCTION
        else if (shrinker->simd && source->step == 1 && length >= 32)
            evq_vector_row(in, length, stride, weights, taps, out);
#endif
        else evq_plain_row(in, length, stride, source->step, weights, taps, out);
        if (++phase == axis.phases + axis.period) phase = axis.phases, passed += axis.advance;
    }
}

static void sum_columns(const evq_shrinker *shrinker, const evq_source *source, int c, int32_t count, uint8_t *out) {
    const evq_channel *channel = shrinker->frame->channels + c;
    const ptrdiff_t length = padded(source->length);
    ptrdiff_t start = 0, step = 1;
    if (is_565(shrinker->frame)) start = c * channel->width;
    else if (is_near(channel)) start = channel->data - source->data, step = channel->step;
#ifdef EVQ_VECTOR_FUNCTION
    if (shrinker->simd) {
        const ptrdiff_t width = shrinker->width, out_length = padded(width);
        const int whole = count == EVQ_VECTOR_STRIP && out_length == width;
        if (c == source->first) evq_vector_turn(shrinker->rows, length, shrinker->turned);
        evq_vector_columns(shrinker->turned + start * EVQ_LANES, length, step, shrinker->across + c, shrinker->summed,
                           out_length);
        evq_vector_turn_back(shrinker->summed, out_length, whole ? out : shrinker->rows);
        for (int32_t y = 0; !whole && y < count; y++)
            __builtin_memcpy(out + y * width, shrinker->rows + y * out_length, (size_t)width);
        return;
    }
#endif
    evq_plain_columns(shrinker->rows + start, length, step, shrinker->across + c, count, out);
}

void evq_shrink_strip(const evq_shrinker *shrinker, int32_t top, uint8_t *const out[3]) {
    const evq_frame *frame = shrinker->frame;
    const int32_t count = (int32_t)least(shrinker->strip, shrinker->height - top);
    const ptrdiff_t pixels = (ptrdiff_t)count * shrinker->width;
    for (const evq_source *source = shrinker->sources; source < shrinker->sources + shrinker->source_count; source++) {
        if (is_flat(frame, source->first)) { /* as a grey frame's chroma is */
            __builtin_memset(out[source->first], *source->data, (size_t)pixels);
            continue;
        }
        sum_rows(shrinker, source, top, count);
        for (int c = source->first; c <= source->last; c++) sum_columns(shrinker, source, c, count, out[c]);
    }
    if (frame->space == EVQ_YCBCR) return;
    const evq_matrix *matrix = to_ycbcr + (is_565(frame) ? (int32_t)EVQ_SRGB : frame->space) - 1;
    ptrdiff_t done = 0;
#ifdef EVQ_VECTOR_FUNCTION
    if (shrinker->simd) evq_vector_convert(out, done = pixels & -32, matrix);
#endif
    evq_plain_convert(out, done, pixels, matrix);
}

void evq_shrink(const evq_shrinker *shrinker, uint8_t *thumbnail) {
    const ptrdiff_t pixels = (ptrdiff_t)shrinker->width * shrinker->height;
    for (int32_t top = 0; top < shrinker->height; top += shrinker->strip) {
        uint8_t *first = thumbnail + (ptrdiff_t)top * shrinker->width;
        uint8_t *const out[3] = {first, first + pixels, first + 2 * pixels};
        evq_shrink_strip(shrinker, top, out);
    }
}
