/* The frames that the kernels read. */
#ifndef EDGE_VQ_H
#define EDGE_VQ_H

#include <stddef.h>
#include <stdint.h>

typedef enum { EVQ_YCBCR, EVQ_SRGB, EVQ_BT601_LIMITED, EVQ_BT709, EVQ_BT709_LIMITED, EVQ_565, EVQ_565_SWAPPED } evq_space;

typedef struct {
    const uint8_t *data;
    int32_t width, height;
    ptrdiff_t stride, step;
} evq_channel;

typedef struct {
    evq_channel channels[3];
    int32_t space;
} evq_frame;

#endif
