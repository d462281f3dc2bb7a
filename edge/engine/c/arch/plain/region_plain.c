/* The region method's steps in plain C. region.h describes them. */
#include "../../region/region.h"

static void measure(const uint8_t *blocks, int32_t count, evq_moments *moments) {
    moments->count = (uint32_t)count;
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        uint32_t sum = 0, squares = 0;
        for (int32_t i = 0; i < count; i++) {
            sum += blocks[i];
            squares += (uint32_t)(blocks[i] * blocks[i]);
        }
        moments->sums[f] = sum;
        moments->squares[f] = squares;
    }
}

static void sum_above(const uint8_t *blocks, int32_t count, const evq_plane *plane, evq_moments *above) {
    evq_moments found = {0, {0}, {0}};
    for (int32_t i = 0; i < count; i++) {
        uint32_t is_above = evq_height(plane, blocks + i) > 0;
        found.count += is_above;
        UNROLLED for (int f = 0; f < FEATURES; f++) found.sums[f] += blocks[f * BLOCKS + i] & -is_above;
    }
    *above = found;
}

static void sum_roots(const evq_root_terms *terms, const uint8_t *roots, int32_t count, uint32_t *totals) {
    for (int32_t i = 0; i < count; i++, roots += terms->width) {
        uint32_t total = terms->constant;
        for (int32_t j = 0; j < terms->width; j++) {
            int32_t d = roots[j] - terms->centre[j];
            total += (uint32_t)(d * (terms->count[j] * d + terms->slope[j]));
        }
        totals[i] = total;
    }
}

static inline uint32_t box_floor(const evq_tails *tails, const uint8_t *children, int32_t splits) {
    uint8_t low[FEATURES], high[FEATURES];
    UNROLLED for (int f = 0; f < FEATURES; f++) {
        low[f] = high[f] = children[f];
        for (int32_t child = 1; child < 2 * splits; child++) {
            uint8_t value = children[child * FEATURES + f];
            low[f] = value < low[f] ? value : low[f];
            high[f] = value > high[f] ? value : high[f];
        }
    }
    return evq_outside(tails, low, high);
}

static void box_floors(const evq_tails *tails, evq_boxes boxes, uint32_t *floors) {
    for (int32_t i = 0; i < boxes.count; i++)
        floors[boxes.chosen[i]] = box_floor(tails, evq_children(boxes, i), boxes.splits);
}

uint32_t evq_sum_savings(const uint8_t *blocks, int32_t count, const evq_plane *planes, int32_t plane_count) {
    const evq_plane first = planes[0]; /* usually the only one, which then stays in registers */
    uint32_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t best = evq_height(&first, blocks + i);
        if (best < 0) best = 0;
        for (int32_t j = 1; j < plane_count; j++) {
            int32_t height = evq_height(planes + j, blocks + i);
            if (height > best) best = height;
        }
        total += (uint32_t)best;
    }
    return total;
}

const evq_region_steps evq_region_plain = {measure, sum_above, sum_roots, box_floors, NULL, 0};
