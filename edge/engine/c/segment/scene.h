/* What the parts of the library that deal with objects share. */
#ifndef EVQ_SCENE_H
#define EVQ_SCENE_H

#include "../search/library.h"

enum { EVQ_GAIN_BITS = 6 }; /* a region's gain is in 64ths */

/* Writes an object's row of the EVQ_OUTLINES column. */
void evq_store_outline(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                       const evq_region *region, uint8_t *row);

#endif
