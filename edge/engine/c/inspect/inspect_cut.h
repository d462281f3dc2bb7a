/* From a frame to the picture of a part: all of the frame, or a square around one object. */
#ifndef EVQ_INSPECT_CUT_H
#define EVQ_INSPECT_CUT_H

#include "../segment/foreground.h"
#include "inspect.h"

/* In a frame's pixels. It may reach past the frame's edges. */
typedef struct {
    int32_t left, top, width, height;
} evq_window;

/* An object, and the segmenter's map of `columns` x `rows` labels that covers the frame. */
typedef struct {
    const evq_region *region;
    const uint8_t *labels;
    int32_t columns, rows;
} evq_outlined;

/* The square around an object's centre. side: in 1/65536 of the frame's width. */
evq_window evq_window_around(const evq_frame *frame, const evq_outlined *object, int32_t side);

/* Counts in the arena all that evq_cut_part may take for any window of this frame. */
void evq_plan_cut(const evq_frame *frame, int32_t simd, evq_arena *arena);

/* Shrinks what a window shows of a frame. The rest of the picture is left as it was. */
void evq_cut_part(const evq_frame *frame, evq_window window, int32_t simd, evq_arena arena, evq_part *part);

/* Paints all but the object and a margin in the belt's mean colour, so that seams and neighbours are not inspected. */
void evq_isolate_part(const evq_frame *frame, evq_window window, const evq_outlined *object, evq_part_work *work,
                      evq_part *part);

#endif
