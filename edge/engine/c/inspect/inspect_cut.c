/* Cutting out the picture of a part. inspect_cut.h describes it. */
#include "inspect_cut.h"
#include "../thumbnail/thumbnail.h"
#include "inspect_planes.h"

enum { BLURS = 3, FULL = 24 }; /* a margin fades out about two cells from an object */

static int32_t scaled(int64_t value, int32_t to, int32_t from) { return (int32_t)((value * to + from / 2) / from); }

evq_window evq_window_around(const evq_frame *frame, const evq_outlined *object, int32_t side) {
    const evq_region *region = object->region;
    const int32_t width = frame->channels->width, height = frame->channels->height, cells = region->cells;
    const int32_t half = scaled(evq_clamped(side, 0, 2 * ONE), width, 2 * ONE) + 1;
    const int32_t x = scaled((int64_t)region->x * 2 + cells, width, 2 * cells * object->columns);
    const int32_t y = scaled((int64_t)region->y * 2 + cells, height, 2 * cells * object->rows);
    const evq_window window = {(x - half) & -2, (y - half) & -2, 2 * half, 2 * half}; /* chroma samples lie in pairs */
    return window;
}

/* Along one axis, the samples of a frame that lie in a window, and the even pixels of the picture that they fill. */
typedef struct {
    int32_t first, end, from, to;
} span;

static span span_of(int32_t start, int32_t length, int32_t size) {
    const int32_t first = evq_clamped(start, 0, size - 1), end = evq_clamped(start + length, first + 1, size);
    const int32_t from = evq_clamped(2 * scaled(first - start, SIDE / 2, length), 0, SIDE - 2);
    const span inside = {first, end, from, evq_clamped(2 * scaled(end - start, SIDE / 2, length), from + 2, SIDE)};
    return inside;
}

/* Shortens one side of a channel, and returns where it now starts. */
static int32_t narrowed(int32_t *samples, span inside, int32_t size) {
    const int32_t first = evq_clamped(scaled(inside.first, *samples, size), 0, *samples - 1);
    *samples = evq_clamped(scaled(inside.end, *samples, size), first + 1, *samples) - first;
    return first;
}

void evq_plan_cut(const evq_frame *frame, int32_t simd, evq_arena *arena) {
    evq_arena counted = evq_arena_of(NULL, 0);
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, frame, SIDE, SIDE, simd, &counted);
    evq_take(&counted, 3 * SIDE * (uint64_t)shrinker.strip);
    for (const evq_channel *channel = frame->channels; channel < frame->channels + 3; channel++) /* longer periods */
        evq_take(&counted, 2 * (SIDE * (sizeof(evq_phase) + 1) + 128) + (uint64_t)(channel->width + channel->height));
    evq_take(arena, counted.used);
}

void evq_cut_part(const evq_frame *frame, evq_window window, int32_t simd, evq_arena arena, evq_part *part) {
    const int32_t frame_width = frame->channels->width, frame_height = frame->channels->height;
    const span across = span_of(window.left, window.width, frame_width);
    const span down = span_of(window.top, window.height, frame_height);
    const int32_t width = across.to - across.from, height = down.to - down.from;
    evq_frame inside = *frame;
    for (evq_channel *channel = inside.channels; channel < inside.channels + 3; channel++) {
        channel->data += narrowed(&channel->width, across, frame_width) * channel->step;
        channel->data += narrowed(&channel->height, down, frame_height) * channel->stride;
    }
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, &inside, width, height, simd, &arena);
    const int32_t plane = shrinker.strip * width;
    uint8_t *strip = (uint8_t *)evq_take(&arena, 3 * (uint64_t)plane);
    for (int32_t top = 0; strip && top < height; top += shrinker.strip) {
        uint8_t *const planes[3] = {strip, strip + plane, strip + 2 * plane};
        evq_shrink_strip(&shrinker, top, planes);
        for (int32_t y = 0; y < shrinker.strip && top + y < height; y++) {
            const int32_t row = down.from + top + y;
            __builtin_memcpy(part->luma + row * SIDE + across.from, strip + y * width, (size_t)width);
            for (int c = 0; y % 2 && c < 2; c++) {
                const uint8_t *const pair[2] = {planes[1 + c] + (y - 1) * width, planes[1 + c] + y * width};
                evq_cell_mean_row(simd, pair, width / 2, 2, part->chroma[c] + row / 2 * (SIDE / 2) + across.from / 2);
            }
        }
    }
}

/* The label under a cell's centre along one axis, or -1 if the cell is not wholly in the frame. */
static int32_t label_under(int32_t cell, int32_t start, int32_t length, int32_t size, int32_t labels) {
    const span inside = span_of(start, length, size);
    if (cell * (SIDE / GRID) < inside.from || (cell + 1) * (SIDE / GRID) > inside.to) return -1;
    const int64_t doubled = (int64_t)start * 2 * GRID + (int64_t)(2 * cell + 1) * length;
    return evq_clamped((int32_t)(doubled * labels / ((int64_t)size * 2 * GRID)), 0, labels - 1);
}

enum { BELT, OWN, FOREIGN };

static void classify(const evq_frame *frame, evq_window window, const evq_outlined *object, uint8_t *kinds) {
    int16_t columns[GRID];
    for (int32_t x = 0; x < GRID; x++)
        columns[x] = (int16_t)label_under(x, window.left, window.width, frame->channels->width, object->columns);
    for (int32_t y = 0; y < GRID; y++) {
        const int32_t row = label_under(y, window.top, window.height, frame->channels->height, object->rows);
        for (int32_t x = 0; x < GRID; x++) {
            const int label = row < 0 || columns[x] < 0 ? -1 : object->labels[row * object->columns + columns[x]];
            *kinds++ = (uint8_t)(label == object->region->number ? OWN : label ? FOREIGN : BELT);
        }
    }
}

/* Along each row or column, sets all between the first cell that is set and the last. */
static void fill_between(uint16_t *cells, int32_t step, int32_t next) {
    for (int32_t line = 0; line < GRID; line++, cells += next) {
        int32_t first = 0, last = GRID - 1;
        while (first < GRID && !cells[first * step]) first++;
        while (last > first && !cells[last * step]) last--;
        while (first <= last) cells[first++ * step] = 1;
    }
}

/* kept: each cell's share in sixteenths. */
EVQ_INLINE void paint(uint8_t *plane, const int32_t side, const uint8_t *kinds, const uint16_t *kept) {
    const int32_t step = side / GRID;
    uint32_t sum = 128, count = 1;
    for (int32_t i = 0; i < CELLS; i++) {
        const uint32_t weight = kinds[i] == BELT ? 17u - kept[i] : 0;
        if (weight) sum += weight * plane[(i / GRID * side + i % GRID) * step + step / 2 * (side + 1)], count += weight;
    }
    const int32_t belt = (int32_t)((sum + count / 2) / count);
    for (int32_t y = 0; y < side; y++)
        for (int32_t x = 0; x < GRID; x++) {
            const int32_t share = kept[y / step * GRID + x];
            UNROLLED for (int32_t i = 0; i < step; i++, plane++)
                *plane = (uint8_t)((*plane * share + belt * (16 - share) + 8) >> 4);
        }
}

void evq_isolate_part(const evq_frame *frame, evq_window window, const evq_outlined *object, evq_part_work *work,
                      evq_part *part) {
    uint8_t *kinds = work->planes[0], *copy = work->step.describing.view;
    uint16_t *kept = work->sums[0];
    classify(frame, window, object, kinds);
    for (int32_t i = 0; i < CELLS; i++) kept[i] = kinds[i] == OWN;
    fill_between(kept, 1, GRID), fill_between(kept, GRID, 1);
    for (int blur = 0; blur < BLURS; blur++) smooth(kept, work->sums[1]);
    for (int32_t i = 0; i < CELLS; i++) kept[i] = kinds[i] == FOREIGN ? 0 : least16(kept[i] / FULL, 16);
    paint(part->luma, SIDE, kinds, kept);
    for (int c = 0; c < 2; c++) paint(part->chroma[c], SIDE / 2, kinds, kept);

    /* An enlarged picture has square pixels, whose edges would not turn with the part. */
    const int32_t radius = evq_clamped((SIDE + window.width / 2) / window.width / 2, 0, EVQ_MOST_BOX_RADIUS);
    if (!radius) return;
    __builtin_memcpy(copy, part->luma, sizeof part->luma);
    evq_cell_boxes(work->simd, copy, SIDE, SIDE, radius, work->rows, part->luma);
}
