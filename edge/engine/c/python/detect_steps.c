/* The detector's steps one at a time, so that Python learns from the very numbers that a search computes. */
#include "buffers.h"
#include "../detect/detect.h"

/* Fills [rows + 2 x EVQ_MARGIN] rows of cells, `pitch` bytes apart, but for the margins above and below. It returns
 * as the functions of buffers.c do. */
EVQ_API int32_t evq_detector_cells(PyObject *arrays, int32_t space, uint8_t *cells, int32_t columns, int32_t rows,
                                   int32_t simd, void *memory, int32_t kibibytes) {
    evq_loan loan;
    evq_plane_stream planes;
    evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    const ptrdiff_t pitch = (columns + 2 * EVQ_MARGIN) * EVQ_PLANES;
    if (!evq_borrow(&loan, arrays, space)) return EVQ_BAD_FRAME;
    evq_planes_start(&planes, &loan.frame, columns, rows, simd, &arena);
    uint8_t *row = evq_take(&arena, (uint64_t)evq_row_bytes(columns));
    for (int32_t y = 0; y < rows && evq_fits(&arena); y++) {
        evq_planes_row(&planes, y, row);
        __builtin_memcpy(cells + (y + EVQ_MARGIN) * pitch, row, (size_t)pitch);
    }
    evq_give_back(&loan);
    return evq_fits(&arena) ? 0 : (int32_t)(arena.used >> 10) + 1;
}

static void point(const uint8_t **rows, const uint8_t *cells, int32_t columns, int32_t y) {
    for (ptrdiff_t i = 0; i < EVQ_WINDOW; i++) rows[i] = cells + (y + i) * (columns + 2 * EVQ_MARGIN) * EVQ_PLANES;
}

/* In the next two, `at` numbers the cells row by row, without the margins. */

EVQ_API void evq_detector_screen(int32_t simd, const uint8_t *cells, int32_t columns, const int32_t *at, int32_t count,
                                 const int8_t *filter, int32_t *sums) {
    const uint8_t *rows[EVQ_WINDOW];
    for (int32_t i = 0; i < count; i++) {
        point(rows, cells, columns, at[i] / columns);
        sums[i] = evq_screen(simd, rows, at[i] % columns, filter);
    }
}

EVQ_API void evq_detector_features(int32_t simd, const uint8_t *cells, int32_t columns, const int32_t *at,
                                   int32_t count, int16_t *features) {
    const uint8_t *rows[EVQ_WINDOW];
    evq_window window;
    for (int32_t i = 0; i < count; i++, features += EVQ_WINDOW_FEATURES) {
        point(rows, cells, columns, at[i] / columns);
        evq_describe_window(simd, rows, at[i] % columns, &window);
        __builtin_memcpy(features, window.features, sizeof window.features);
    }
}

EVQ_API void evq_detector_scaled(int32_t simd, const int16_t *features, int32_t count, const int16_t *scaling,
                                 uint8_t *scaled) {
    evq_window window;
    for (; count--; features += EVQ_WINDOW_FEATURES, scaled += EVQ_WINDOW_FEATURES) {
        __builtin_memcpy(window.features, features, sizeof window.features);
        evq_scale_features(simd, scaling, &window);
        __builtin_memcpy(scaled, window.scaled, sizeof window.scaled);
    }
}

EVQ_API void evq_detector_values(int32_t simd, const uint8_t *scaled, int32_t count, const uint8_t *centres,
                                 int32_t centre_count, uint16_t *values) {
    for (; count--; scaled += EVQ_WINDOW_FEATURES, values += centre_count)
        evq_activate(simd, scaled, centres, centre_count, values);
}

/* facts: gets their count, and the distance of the ground. */
EVQ_API int32_t evq_detector_peaks(PyObject *arrays, int32_t space, const void *const *tables,
                                   const int32_t *parameters, int32_t *facts, evq_peak *peaks, int32_t simd,
                                   void *memory, int32_t kibibytes) {
    const evq_detector model = evq_detector_of(tables, parameters);
    evq_loan loan;
    evq_peaks found = {.peaks = peaks};
    evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    if (!evq_borrow(&loan, arrays, space)) return EVQ_BAD_FRAME;
    const int fits = evq_find_peaks(&model, &loan.frame, simd, &arena, &found);
    evq_give_back(&loan);
    if (!fits) return (int32_t)(arena.used >> 10) + 1;
    facts[0] = found.count, facts[1] = found.ground;
    return 0;
}
