/* Finding the objects in a fixed camera's scene, and cutting them out. The definitions are ../foreground*.py.
 *
 * A scene is (3, height, width) YCbCr bytes, each side a multiple of 16 and at most EVQ_LONGEST. It is compared in
 * cells of 2x2 pixels. A look is (3, height / 2, width / 2), as cells_of makes it. */
#ifndef EVQ_FOREGROUND_H
#define EVQ_FOREGROUND_H

#include "../arch/kernels.h"

enum { EVQ_CELL = 2, EVQ_LONGEST = 384, EVQ_MOST_OBJECTS = 32 };
enum { EVQ_SCENE_OK, EVQ_SCENE_CHANGED, EVQ_SCENE_CROWDED };

/* As Region in foreground.py. In a scene with no objects, number 0 with the scene's own box cuts out all of it. */
typedef struct {
    int32_t number, cells, left, top, right, bottom, gain, x, y, xx, xy, yy;
} evq_region;

/* pose is also an input: zeros, or what the last frame left there. */
typedef struct {
    int32_t pose[4], state, count;
    evq_region regions[EVQ_MOST_OBJECTS];
} evq_objects;

/* The size of `work` for either function below. It is aligned for a pointer, and holds nothing between calls. */
EVQ_API size_t evq_foreground_work_bytes(int32_t width, int32_t height);

/* drift: NULL, or four planes of cells that start as zeros. They learn rate / 256 of what this frame shows.
 * labels: gets a byte for each cell. */
EVQ_API void evq_segment(const uint8_t *scene, int32_t width, int32_t height, const int16_t *looks, int32_t look_count,
                         int16_t *drift, int32_t rate, evq_objects *found, uint8_t *labels, void *work, int32_t simd);

/* cosine, sine: of the angle to turn it by, times 256. view: (3, view_height, view_width), at most EVQ_LONGEST wide. */
EVQ_API void evq_cut_object(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                            const evq_region *region, int32_t cosine, int32_t sine, uint8_t *view, int32_t view_width,
                            int32_t view_height, void *work, int32_t simd);

#endif
