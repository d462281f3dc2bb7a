/* An object's size and outline, and what they add to its distance from an entry. The definition is ../outline.py. */
#ifndef EVQ_OUTLINE_H
#define EVQ_OUTLINE_H

#include "foreground.h"

enum { EVQ_MEASURES = 7 };

/* What an entry's label allows. All zeros leave the distance as it is. */
typedef struct {
    int32_t middles[EVQ_MEASURES], scales[EVQ_MEASURES], weight, discount;
} evq_tolerance;

/* labels: as evq_segment leaves them, `columns` to a row. */
EVQ_API void evq_outline(const uint8_t *labels, int32_t columns, const evq_region *region, int16_t *measures);

/* appearance: the distance to the entry's nearest rotation. own: the query's self-distortion. */
uint32_t evq_outline_distance(const int16_t *measures, const evq_tolerance *tolerance, int32_t own, uint32_t appearance);

/* The same for `count` entries, in place. */
EVQ_API void evq_outline_distances(const int16_t *measures, const evq_tolerance *tolerances, int32_t count, int32_t own,
                                   uint32_t *distances);

#endif
