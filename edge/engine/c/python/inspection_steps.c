/* Single steps of inspection, for the learner. */
#include "../inspect/inspect_cut.h"
#include "../inspect/inspect_planes.h"
#include "buffers.h"

/* The picture of a whole frame or, given a region, of that object. It returns as the functions of buffers.c do. */
EVQ_API int32_t evq_part_of(PyObject *planes, int32_t space, const evq_region *region, const uint8_t *labels,
                            int32_t columns, int32_t rows, int32_t side, evq_part *part, int32_t simd, void *memory,
                            int32_t kibibytes) {
    evq_loan loan;
    if (!evq_borrow(&loan, planes, space)) return EVQ_BAD_FRAME;
    const evq_frame *frame = &loan.frame;
    const evq_outlined object = {region, labels, columns, rows};
    const evq_window whole = {0, 0, frame->channels->width, frame->channels->height};
    const evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    evq_arena needed = arena;
    int32_t status = (whole.width | whole.height) < EVQ_MOST_SIDE ? 0 : EVQ_BAD_FRAME;
    if (!status) evq_plan_cut(frame, simd, &needed);
    if (!evq_fits(&needed)) status = (int32_t)(needed.used >> 10) + 1;
    if (!status) {
        const evq_window window = region ? evq_window_around(frame, &object, side) : whole;
        evq_part_work work;
        work.simd = simd;
        evq_cut_part(frame, window, simd, arena, part);
        if (region) evq_isolate_part(frame, window, &object, &work, part);
    }
    evq_give_back(&loan);
    return status;
}

EVQ_API void evq_align_parts(const evq_part *parts, int32_t count, const uint8_t *turned, const int16_t *filters,
                             int32_t reach, int32_t turns, int32_t aspect, evq_pose *poses, uint8_t *reliefs,
                             int32_t simd) {
    const evq_template model = {turned, filters, reach, turns, aspect};
    evq_part_work work;
    work.simd = simd;
    for (ptrdiff_t i = 0; i < count; i++)
        evq_align_part(simd, parts + i, &model, &work, poses + i, reliefs + i * EVQ_PART_CELLS);
}

/* A place in 2^-16 pixels, as sixteenths between 0 and `last`. */
static int32_t reflected(int32_t place, int32_t last) {
    return evq_clamped(last - size_of(last - size_of(place >> 12)), 0, last);
}

static void mirror(const uint8_t *plane, int32_t side, const evq_pose *pose, uint8_t *out) {
    const int32_t last = 16 * (side - 1) - 1;
    for (int32_t row = 0; row < side; row++) {
        int32_t left = (side - 1) * (ONE - pose->xx - pose->xy) / 2 + pose->x * (side / GRID) + row * pose->xy;
        int32_t top = (side - 1) * (ONE - pose->yx - pose->yy) / 2 + pose->y * (side / GRID) + row * pose->yy;
        for (int32_t i = 0; i < side; i++, left += pose->xx, top += pose->yx) {
            const int32_t x = reflected(left, last), y = reflected(top, last);
            const uint8_t *at = plane + (y >> 4) * side + (x >> 4);
            *out++ = blended(pair_at(at), pair_at(at + side), x & 15, y & 15);
        }
    }
}

EVQ_API void evq_mirror_parts(const evq_part *parts, int32_t count, const evq_pose *poses, evq_part *moved) {
    for (int32_t i = 0; i < count; i++) {
        mirror(parts[i].luma, SIDE, poses + i, moved[i].luma);
        for (int c = 0; c < 2; c++) mirror(parts[i].chroma[c], SIDE / 2, poses + i, moved[i].chroma[c]);
    }
}

EVQ_API void evq_describe_parts(const evq_part *parts, int32_t count, const evq_pose *poses, int32_t are_aligned,
                                evq_description *descriptions, int32_t simd) {
    evq_part_work work;
    work.simd = simd;
    for (int32_t i = 0; i < count; i++) evq_describe_part(simd, parts + i, poses + i, are_aligned, &work, descriptions + i);
}

EVQ_API void evq_judge_parts(const evq_description *descriptions, int32_t count, const evq_pose *poses,
                             const uint8_t *means, const int16_t *whiteners, const int16_t *whole, int32_t limit,
                             int32_t *distortions, uint8_t *heats, int32_t simd) {
    const evq_normal model = {means, whiteners, whole, limit};
    evq_part_work work;
    for (ptrdiff_t i = 0; i < count; i++)
        distortions[i] = evq_judge_part(simd, descriptions + i, poses + i, &model, &work, heats + i * EVQ_PART_CELLS);
}
