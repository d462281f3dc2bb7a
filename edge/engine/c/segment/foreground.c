/* The objects in a fixed camera's scene, by background subtraction. */
#include "foreground_cells.h"

#include "foreground_align.h"
#include "foreground_mask.h"

EVQ_API size_t evq_foreground_work_bytes(int32_t width, int32_t height) {
    const size_t cells = (size_t)(width / EVQ_CELL * (height / EVQ_CELL));
    return sizeof(foreground_work) + 64 + 15 * cells; /* which is also more than cutting out takes */
}

static foreground_work *laid_out(void *memory, int32_t rows, int32_t columns) {
    foreground_work *work = (foreground_work *)memory;
    const int32_t count = rows * columns;
    work->rows = rows, work->columns = columns, work->count = count;
    work->cells = (int16_t *)(((uintptr_t)(work + 1) + 63) & ~(uintptr_t)63), work->empty = work->cells + 3 * count;
    work->saturation = (uint8_t *)(work->empty + count), work->energy = work->saturation + count;
    work->masking = work->energy + count, work->low = work->masking + count;
    work->high = work->low + count, work->fringe = work->high + count, work->flags = work->fringe + count;
    for (int32_t k = 0; k < GRID; k++) {
        work->across[k] = (int16_t)sample_place(columns, k, GRID);
        work->down[k] = (int16_t)sample_place(rows, k, GRID);
    }
    return work;
}

EVQ_API void evq_cells(const uint8_t *scene, int32_t width, int32_t height, int16_t *cells, int16_t *scratch) {
    cells_of(scene, height / EVQ_CELL, width / EVQ_CELL, cells, scratch);
}

/* 2 to the power of a change of brightness, in 64ths. It is a parabola in each stop, and ends at two stops. */
static int32_t gain_of(int32_t light) {
    const int32_t above = clip(light, -2 * STOP, 2 * STOP) + 2 * STOP, part = above % STOP;
    return (((256 + part - (part * (256 - part) * 88 >> 16)) << above / STOP) + 8) >> 4;
}

static inline int16_t moved(int16_t mean, int32_t error, int32_t rate, uint8_t taken) {
    return (int16_t)clip(mean + (taken ? 0 : (error * rate + 128) >> 8), -(STOP << FINE), STOP << FINE);
}

/* Updates the drift, a running mean, in the cells that are more than two from any object. */
static void adapt(foreground_work *work, const uint8_t *labels, int32_t rate, int16_t *__restrict drift) {
    const int32_t count = work->count;
    const uint8_t *taken = work->low, *energy = work->energy;
    extremes_around(work, labels, 2, 1, work->low);
    for (int32_t plane = 0; plane < 3; plane++, drift += count) {
        const int16_t *change = work->cells + plane * count, offset = work->offsets[plane];
        for (int32_t i = 0; i < count; i++)
            drift[i] = moved(drift[i], (change[i] - offset) * (1 << FINE), rate, taken[i]);
    }
    for (int32_t i = 0; i < count; i++) drift[i] = moved(drift[i], (energy[i] << FINE) - drift[i], rate, taken[i]);
}

static void segment(foreground_work *work, const uint8_t *scene, const int16_t *looks, int32_t look_count,
                    int16_t *drift, int32_t rate, evq_objects *found, uint8_t *labels) {
    int32_t pose[4] = {found->pose[0], found->pose[1], found->pose[2], found->pose[3]};
    cells_of(scene, work->rows, work->columns, work->cells, work->empty);
    const int16_t *look = best_look(work, looks, look_count, drift, pose);
    align(work, look, drift, pose);
    subtract_empty(work, look, drift, pose);
    measure_light(work);
    if (!scene_matches(work)) {
        found->state = EVQ_SCENE_CHANGED, found->count = 0;
        __builtin_memset(labels, 0, (size_t)work->count);
        return;
    }
    __builtin_memcpy(found->pose, pose, sizeof pose);
    find_mask(work, drift ? drift + 3 * work->count : NULL, labels);
    evq_label(work, labels, found);
    for (evq_region *region = found->regions; region < found->regions + found->count; region++) {
        const int32_t x = region->x / region->cells, y = region->y / region->cells;
        const int32_t learned = drift ? drift[y * work->columns + x] >> FINE : 0;
        region->gain = gain_of(-(work->offsets[0] + work->row_light[y] + work->column_light[x] + learned));
    }
    if (drift && rate && found->state == EVQ_SCENE_OK) adapt(work, labels, rate, drift);
}

#ifdef AVX2_COPY
AVX2_COPY static void segment_avx2(foreground_work *work, const uint8_t *scene, const int16_t *looks,
                                   int32_t look_count, int16_t *drift, int32_t rate, evq_objects *found,
                                   uint8_t *labels) {
    segment(work, scene, looks, look_count, drift, rate, found, labels);
}
#else
#define segment_avx2 segment
#endif

EVQ_API void evq_segment(const uint8_t *scene, int32_t width, int32_t height, const int16_t *looks, int32_t look_count,
                         int16_t *drift, int32_t rate, evq_objects *found, uint8_t *labels, void *work, int32_t simd) {
    foreground_work *planes = laid_out(work, height / EVQ_CELL, width / EVQ_CELL);
    (simd ? segment_avx2 : segment)(planes, scene, looks, look_count, drift, rate, found, labels);
}
