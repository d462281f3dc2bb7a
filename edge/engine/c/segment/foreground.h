/* Finding the objects in a fixed camera's scene, and cutting them out.
 *
 * A scene is (3, height, width) YCbCr bytes, each side a multiple of 16 and at most EVQ_LONGEST. It is compared in
 * cells of 2x2 pixels. A look is (3, height / 2, width / 2), as evq_cells makes it. */
#ifndef EVQ_FOREGROUND_H
#define EVQ_FOREGROUND_H

#include "../arch/kernels.h"

enum { EVQ_CELL = 2, EVQ_LONGEST = 384, EVQ_MOST_OBJECTS = 255 };
enum { EVQ_SCENE_OK, EVQ_SCENE_CHANGED, EVQ_SCENE_CROWDED };

/* An object's cells. number: theirs in the label map. right, bottom: just outside them.
 * gain: what brings the object to the light that was taught, in 64ths.
 * x, y, xx, xy, yy: sums over its cells of their coordinates, and of the products of those.
 * In a scene with no objects, number 0 with the scene's own box cuts out all of it. */
typedef struct {
    int32_t number, cells, left, top, right, bottom, gain, x, y, xx, xy, yy;
} evq_region;

/* Whether the rectangle with a region's moments is over so many tenths of a cell broad. Variances are in 256ths. */
static inline int is_broad(const evq_region *r, int32_t tenths) {
    const int64_t cells = r->cells, x = r->x, y = r->y, least = 256 * tenths * tenths / 1200;
    const int64_t xx = 256 * (cells * r->xx - x * x) / (cells * cells) - least;
    const int64_t yy = 256 * (cells * r->yy - y * y) / (cells * cells) - least;
    const int64_t xy = 256 * (cells * r->xy - x * y) / (cells * cells);
    return xx > 0 && xx * yy > xy * xy;
}

/* pose: how the camera has moved. It is a shift across and down in sixteenths of a cell, then a turn and a zoom in
 * sixteenths for each 64 cells from the centre. It is also an input: zeros, or what the last frame left there. */
typedef struct {
    int32_t pose[4], state, count;
    evq_region regions[EVQ_MOST_OBJECTS];
} evq_objects;

/* The size of `work` for evq_segment. It is aligned for a pointer, and holds nothing between calls. */
EVQ_API size_t evq_foreground_work_bytes(int32_t width, int32_t height, int32_t most_objects);

/* Makes a look: each cell's brightness as a logarithm, then its Cb and Cr over its luma. More light adds to the first
 * plane and leaves the others as they are. */
EVQ_API void evq_cells(const uint8_t *scene, int32_t width, int32_t height, int16_t *cells);

/* drift: NULL, or four planes of cells that start as zeros: what to add to a look, then each cell's usual edge energy.
 * They learn rate / 256 of what this frame shows away from its objects.
 * found: needs room for only `most_objects` regions, from 1 to EVQ_MOST_OBJECTS. labels: gets a byte for each cell. */
EVQ_API void evq_segment(const uint8_t *scene, int32_t width, int32_t height, const int16_t *looks, int32_t look_count,
                         int16_t *drift, int32_t rate, evq_objects *found, int32_t most_objects, uint8_t *labels,
                         void *work, int32_t simd);

/* The size of `work` for the two functions below. It is aligned for a pointer. */
EVQ_API size_t evq_cutting_bytes(int32_t width, int32_t height);

/* Starts to cut out a region: centred, scaled, in the taught light, and on flat grey. All that lies between its cells
 * in a row or a column is kept, so a face of the belt's colour leaves no gap.
 * cosine, sine: of the angle to turn it by, times 256. view_width: at most EVQ_LONGEST. */
EVQ_API void evq_start_cut(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                           const evq_region *region, int32_t cosine, int32_t sine, int32_t view_width,
                           int32_t view_height, void *work);

/* Makes some of the view's rows, so that a small device need not hold them all. rows: (3, count, view_width). */
EVQ_API void evq_cut_rows(void *work, int32_t top, int32_t count, uint8_t *rows, int32_t simd);

#endif
