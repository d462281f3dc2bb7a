/* What the parts of the library that deal with objects share. */
#ifndef EVQ_SCENE_H
#define EVQ_SCENE_H

#include "../search/library.h"
#include "../thumbnail/thumbnail.h"

enum { EVQ_GAIN_BITS = 6 }; /* a region's gain is in 64ths */

/* A frame at the size of the gallery's empty scene, and what stands in it. */
typedef struct {
    int32_t width, height;
    uint8_t *pixels, *labels;
    evq_objects *found;
    void *foreground;
    evq_shrinker shrinker;
} evq_scene;

/* Takes all that evq_find_objects needs from the call's arena. Returns the part that is free again after that. */
evq_arena evq_plan_scene(evq_call *call, evq_scene *scene, int keeps_pixels);
void evq_find_objects(const evq_call *call, const evq_scene *scene);
/* Fills all of an object but its verdict. */
void evq_place_object(const evq_call *call, const evq_scene *scene, const evq_region *region, evq_object *object);

/* Which of the regions a picture teaches: the largest, unless that is cut by the scene's edge and a whole one lies apart
 * from it that is no sliver. */
EVQ_API int32_t evq_taught_object(const evq_region *regions, int32_t count, int32_t columns, int32_t rows);

/* neck.c. ends: gets the places in the label map of the two cells between which a region is pinched, if it is. */
int evq_find_neck(const uint8_t *labels, int32_t columns, const evq_region *region, int32_t ends[2]);
/* The part on one side of a neck, by a sign. It has the last number in the label map, until a call with the sign 0. */
void evq_beside_neck(uint8_t *labels, int32_t columns, const evq_region *whole, const int32_t ends[2], int sign,
                     evq_region *part);

/* Writes an object's row of the EVQ_OUTLINES column. */
EVQ_API void evq_store_outline(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                       const evq_region *region, uint8_t *row);

#endif
