/* The objects in a fixed camera's scene, by background subtraction. Its steps are in the headers, in this order. */
#include "foreground_cells.h"

#include "foreground_align.h"
#include "foreground_light.h"
#include "foreground_mask.h"
#include "foreground_split.h"

#include "foreground_regions.h"

enum { GHOST_RATE = 255 }; /* A ghost is taken into the drift at once. */
enum { BYTES_A_CELL = 9, SAMPLE_BYTES = 3 * SAMPLES * sizeof(int16_t), MOST_DRIFT = 6 * STOP << FINE };

/* The samples and the pieces take turns in one part of the work area. There may be two pieces for each object. */
static int32_t shared_bytes(int32_t most_objects) {
    return most(SAMPLE_BYTES, 2 * most_objects * (int32_t)sizeof(piece));
}

EVQ_API size_t evq_foreground_work_bytes(int32_t width, int32_t height, int32_t most_objects) {
    const int32_t cells = width / EVQ_CELL * (height / EVQ_CELL);
    return sizeof(foreground_work) + 64 + (size_t)(BYTES_A_CELL * cells + shared_bytes(most_objects));
}

static foreground_work *laid_out(void *memory, int32_t rows, int32_t columns, int32_t most_objects) {
    foreground_work *work = (foreground_work *)memory;
    const int32_t count = rows * columns;
    work->rows = rows, work->columns = columns, work->count = count;
    work->change = (int16_t *)(((uintptr_t)(work + 1) + 63) & ~(uintptr_t)63);
    work->tint = (uint8_t *)(work->change + count), work->level = work->tint + count, work->flags = work->level + count;
    work->energy = work->flags + count, work->masking = work->energy + count;
    work->low = work->masking + count, work->high = work->low + count;
    work->samples = (int16_t *)(void *)(work->high + count), work->pieces = (piece *)(void *)work->samples;
    work->most_pieces = shared_bytes(most_objects) / (int32_t)sizeof(piece);
    for (int32_t k = 0; k < GRID; k++) {
        work->across[k] = (int16_t)sample_place(columns, k, GRID);
        work->down[k] = (int16_t)sample_place(rows, k, GRID);
    }
    return work;
}

EVQ_API void evq_cells(const uint8_t *scene, int32_t width, int32_t height, int16_t *cells) {
    const int32_t columns = width / EVQ_CELL, count = columns * (height / EVQ_CELL);
    int16_t reciprocals[WIDEST];
    for (int32_t i = 0; i < count; i += columns)
        cell_row(scene + 4 * i, 4 * count, columns, cells + i, cells + count + i, cells + 2 * count + i, reciprocals);
}

/* 2 to the power of a change of brightness, in 64ths. It is a parabola in each stop, and ends at two stops. */
static int32_t gain_of(int32_t light) {
    const int32_t above = clip(light, -2 * STOP, 2 * STOP) + 2 * STOP, part = above % STOP;
    return (((256 + part - (part * (256 - part) * 88 >> 16)) << above / STOP) + 8) >> 4;
}

/* Adds share / 32768 of an error, which is in a look's units, to a mean. It stays in 16 bits, so that it vectorises. */
static inline int16_t moved(int16_t mean, int16_t error, int16_t share) {
    const int16_t fine = (int16_t)(least16(most16(error, -2047), 2047) * (1 << FINE));
    return least16(most16((int16_t)(mean + (int16_t)(((fine * share >> 14) + 1) >> 1)), -MOST_DRIFT), MOST_DRIFT);
}

/* Updates the drift, a running mean, in the cells that are more than two from any object. */
static void adapt(foreground_work *work, const uint8_t *labels, int32_t rate) {
    const int32_t columns = work->columns, count = work->count;
    int16_t *frame[3] = {work->lines[0], work->lines[1], work->lines[3]}, *empty = work->lines[2];
    int16_t *shares = work->samples;
    const int16_t usual = (int16_t)(least(rate, 255) << 7);
    extremes_around(work, labels, 2, 1, 1, work->low);
    for (int32_t y = 0, start = 0; y < work->rows; y++, start += columns) {
        const uint8_t *taken = work->low + start, *flags = work->flags + start, *energy = work->energy + start;
        int16_t *drift = work->drift + start;
        frame_row(work, y, frame[0], frame[1], frame[2]);
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
            const int16_t share = flags[x] & GHOST ? GHOST_RATE << 7 : usual;
            shares[x] = taken[x] ? 0 : share;
        }
        for (int32_t plane = 0; plane < 3; plane++, drift += count) {
            const int16_t *now = frame[plane], offset = work->offsets[plane];
            empty_row(work, plane, y, empty);
            INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++)
                drift[x] = moved(drift[x], (int16_t)(now[x] - empty[x] - offset), shares[x]);
        }
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++)
            drift[x] = moved(drift[x], (int16_t)(energy[x] - (drift[x] >> FINE)), least16(shares[x], usual));
    }
}

/* The light's drift about a region: the median of nine cells that are a box apart, so that a ghost does not count. */
ONCE static int32_t drifted_light(const foreground_work *work, const evq_region *region, int32_t x, int32_t y) {
    int16_t lights[9];
    if (!work->drift) return 0;
    for (int32_t i = 0; i < 9; i++) {
        const int32_t column = clip(x + (i % 3 - 1) * (region->right - region->left), 0, work->columns - 1);
        const int32_t row = clip(y + (i / 3 - 1) * (region->bottom - region->top), 0, work->rows - 1);
        lights[i] = work->drift[row * work->columns + column] >> FINE;
    }
    return quartile(lights, 9, 2);
}

static void segment(foreground_work *work, int32_t look_count, int32_t rate, evq_objects *found, int32_t most_objects,
                    uint8_t *labels) {
    work->look = best_look(work, work->look, look_count);
    align(work);
    measure_offsets(work);
    subtract_empty(work);
    measure_bands(work);
    if (!scene_matches(work)) {
        found->state = EVQ_SCENE_CHANGED, found->count = 0;
        __builtin_memset(labels, 0, (size_t)work->count);
        return;
    }
    __builtin_memcpy(found->pose, work->pose, sizeof work->pose);
    find_mask(work, labels);
    label(work, labels, found, most_objects);
    for (evq_region *region = found->regions; region < found->regions + found->count; region++) {
        const int32_t x = region->x / region->cells, y = region->y / region->cells;
        region->gain = gain_of(-light_at(work, x, y) - drifted_light(work, region, x, y));
    }
    if (work->drift && rate && found->state == EVQ_SCENE_OK) adapt(work, labels, rate);
}

#ifdef AVX2_COPY
AVX2_COPY static void segment_avx2(foreground_work *work, int32_t look_count, int32_t rate, evq_objects *found,
                                   int32_t most_objects, uint8_t *labels) {
    segment(work, look_count, rate, found, most_objects, labels);
}
#else
#define segment_avx2 segment
#endif

EVQ_API void evq_segment(const uint8_t *scene, int32_t width, int32_t height, const int16_t *looks, int32_t look_count,
                         int16_t *drift, int32_t rate, evq_objects *found, int32_t most_objects, uint8_t *labels,
                         void *memory, int32_t simd) {
    foreground_work *work = laid_out(memory, height / EVQ_CELL, width / EVQ_CELL, most_objects);
    work->scene = scene, work->look = looks, work->drift = drift;
    __builtin_memcpy(work->pose, found->pose, sizeof work->pose);
    (simd ? segment_avx2 : segment)(work, look_count, rate, found, most_objects, labels);
}
