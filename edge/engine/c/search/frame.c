/* Describing, checking and cropping frames. Python crops by the same rule, in edge/imaging/frame.py. */
#include "library.h"

static evq_channel channel_of(const uint8_t *data, int32_t width, int32_t height, int64_t stride, int32_t step) {
    evq_channel channel = {data, width, height, (ptrdiff_t)stride, step};
    return channel;
}

static int is_side(int32_t side) { return side >= 1 && side <= EVQ_MOST_SIDE; }

int evq_wrap(evq_frame *frame, evq_format format, const void *data, size_t bytes, int32_t width, int32_t height,
             int32_t stride) {
    static const uint8_t pixel_bytes[] = {1, 2, 2, 2, 3, 1, 3}, neutral = 128;
    if (!frame) return EVQ_BAD_ARGUMENT;
    __builtin_memset(frame, 0, sizeof *frame); /* so that a search refuses it, if this does */
    if (!data || (unsigned)format > EVQ_BGR || !is_side(width) || !is_side(height)) return EVQ_BAD_FRAME;
    const int32_t step = pixel_bytes[format], half_width = (width + 1) / 2, half_height = (height + 1) / 2;
    const int64_t pitch = stride ? stride : width * step, half_pitch = (pitch + 1) / 2;
    const int64_t luma = pitch * height, chroma = half_pitch * half_height;
    /* The last row needs no padding. */
    const int64_t end =
        format == EVQ_YUV420 ? luma + 2 * chroma - half_pitch + half_width : luma - pitch + width * step;
    if (pitch < width * step || (uint64_t)end > bytes || (format == EVQ_YUYV && width % 2)) return EVQ_BAD_FRAME;

    const uint8_t *first = (const uint8_t *)data;
    frame->channels[0] = channel_of(first, width, height, pitch, step);
    for (int c = 1; c < 3; c++) {
        evq_channel *channel = frame->channels + c;
        if (format == EVQ_YUV420)
            *channel = channel_of(first + luma + (c - 1) * chroma, half_width, half_height, half_pitch, 1);
        else if (format == EVQ_YUYV) *channel = channel_of(first + 2 * c - 1, half_width, height, pitch, 4);
        else if (format == EVQ_GREY) *channel = channel_of(&neutral, 1, 1, 1, 1);
        else *channel = channel_of(first + (format == EVQ_RGB ? c : 0), width, height, pitch, step);
    }
    if (format == EVQ_BGR) frame->channels[0].data += 2, frame->channels[1].data += 1;
    if (format == EVQ_RGB || format == EVQ_BGR) frame->space = EVQ_SRGB;
    if (format == EVQ_RGB565) frame->space = EVQ_565;
    if (format == EVQ_RGB565_BE) frame->space = EVQ_565_SWAPPED;
    return EVQ_OK;
}

static int is_frame(const evq_frame *frame) {
    const evq_channel *first = frame->channels;
    if (frame->space < 0 || frame->space > EVQ_565_SWAPPED) return 0;
    for (const evq_channel *channel = first; channel < first + 3; channel++) {
        if (!channel->data || !is_side(channel->width) || !is_side(channel->height)) return 0;
        if (frame->space >= EVQ_565 && (channel->step != 2 || channel->width != first->width)) return 0;
    }
    return 1;
}

static int32_t edge_at(double fraction, int32_t size) {
    volatile double product = fraction * size; /* rounded by itself, as in Python, and not fused with the sum */
    return (int32_t)(product + 0.5);
}

/* Shortens one side, and returns where it now starts. */
static int32_t cut(int32_t *size, double from, double to) {
    int32_t start = edge_at(from, *size), end = edge_at(to, *size);
    if (start >= *size) start = *size - 1;
    *size = end > start ? end - start : 1;
    return start;
}

int evq_cropped(const evq_frame *frame, const double crop[4], evq_frame *part) {
    if (!is_frame(frame)) return EVQ_BAD_FRAME;
    for (int i = 0; i < 2; i++)
        if (!(0 <= crop[i] && crop[i] < crop[i + 2] && crop[i + 2] <= 1)) return EVQ_BAD_ARGUMENT;
    *part = *frame;
    for (evq_channel *channel = part->channels; channel < part->channels + 3; channel++) {
        channel->data += cut(&channel->width, crop[0], crop[2]) * channel->step;
        channel->data += cut(&channel->height, crop[1], crop[3]) * channel->stride;
    }
    return EVQ_OK;
}
