/* An object's size and outline, and what they add to its distance from an entry. */
#ifndef EVQ_OUTLINE_H
#define EVQ_OUTLINE_H

#include "foreground.h"

enum { EVQ_MEASURES = 7 };

/* What an entry's label allows. All zeros leave the distance as it is. scales: 2^16 over each measure's spread.
 * weight: the distance that an excess of one spread adds. discount: the 256ths of appearance that do not count. */
typedef struct {
    int32_t middles[EVQ_MEASURES], scales[EVQ_MEASURES], weight, discount;
} evq_tolerance;

/* The measures do not change as the object turns: its radius of gyration in sixteenths of a cell, its area against a
 * disc's of that radius, and five harmonics. A scene with no object has zeros. Harmonic n, from 2 to 6, is the
 * normalised complex moment |sum z^n| / sum |z|^n of its cells z about their centre. So harmonic 2 is elongation, a
 * square shows in 4 and a hexagon in 6.
 * labels: as evq_segment leaves them, `columns` to a row. */
EVQ_API void evq_outline(const uint8_t *labels, int32_t columns, const evq_region *region, int16_t *measures,
                         int32_t simd);

/* The distance by appearance, less its discount, plus a Mahalanobis term with a dead zone.
 * appearance: the distance to the entry's nearest rotation. own: the query's self-distortion, which has no discount. */
uint32_t evq_outline_distance(const int16_t *measures, const evq_tolerance *tolerance, int32_t own, uint32_t appearance);

/* The same for `count` entries, in place. */
EVQ_API void evq_outline_distances(const int16_t *measures, const evq_tolerance *tolerances, int32_t count, int32_t own,
                                   uint32_t *distances);

#endif
