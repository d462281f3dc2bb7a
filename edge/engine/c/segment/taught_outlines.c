/* What an object's entry keeps of its size, outline and colour, and what its label's views then allow. */
#include "scene.h"

enum { ONE = 1024, STORED = EVQ_MEASURES + 3 };
enum {
    SIZE_SPREAD = 20, /* in 256ths of the radius, what one view is assumed to show */
    SHAPE_SPREAD = 27, /* the same, in 256ths of 1, for the other measures */
    BLUR = 2, /* cells. Those spreads grow by this over the radius, since a small object's outline is coarse */
    MOST_NARROWING = 3, /* however alike the views are, a spread is no less than the assumed one over this */
    SPREADS_A_COPY_GAP = 4, /* squared excesses of this many spreads add the method's copy gap to a distance */
    OTHER_LUMA = 80, /* views differ in colour if their mean Y does by more than this, */
    OTHER_CHROMA = 24, /* or their Cb or Cr by more than this */
    MOST_DISCOUNT = 240 /* the 256ths of appearance that then do not count. It falls as their outlines vary */
};

EVQ_API void evq_store_outline(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                       const evq_region *region, uint8_t *row) {
    int16_t stored[STORED];
    evq_outline(labels, width / EVQ_CELL, region, stored, 0);
    for (int c = 0; c < 3; c++, scene += width * height) {
        int32_t sum = 0, count = 0;
        for (int32_t y = region->top; y < region->bottom; y++)
            for (int32_t x = region->left; x < region->right; x++)
                if (labels[y * (width / EVQ_CELL) + x] == region->number)
                    sum += scene[EVQ_CELL * (y * width + x)], count++;
        const int32_t neutral = c ? 128 : 0, lit = neutral + ((sum / count - neutral) * region->gain >> EVQ_GAIN_BITS);
        stored[EVQ_MEASURES + c] = (int16_t)(lit < 0 ? 0 : lit > 255 ? 255 : lit);
    }
    __builtin_memcpy(row, stored, sizeof stored);
}

/* One label's views: all of these rows or, on a chip, those that were taught there under it. */
typedef struct {
    const uint8_t *rows;
    int32_t row_count, count;
    const evq_taught *taught;
    const char *label;
} views;

/* One measure of a row, or -1 if it has another label. */
static int32_t measure_of(const views *own, int32_t entry, int measure) {
    uint16_t value;
    if (own->taught && !evq_has_label(own->taught, entry, own->label)) return -1;
    __builtin_memcpy(&value, own->rows + 2 * ((size_t)entry * STORED + measure), 2);
    return value;
}

/* The measure that has this many views before it in rising order, by bisection. */
static int32_t ranked(const views *own, int measure, int32_t rank) {
    int32_t found = 0;
    for (int32_t bit = 1 << 15; bit; bit >>= 1) {
        int32_t below = 0;
        for (int32_t i = 0; i < own->row_count; i++)
            below += (uint32_t)measure_of(own, i, measure) < (uint32_t)(found | bit);
        if (below <= rank) found |= bit;
    }
    return found;
}

static int differs_without(const views *own, int32_t left_out) {
    for (int c = 0; c < 3; c++) {
        int32_t least = 255, most = 0;
        for (int32_t i = 0, value; i < own->row_count; i++)
            if (i != left_out && (value = measure_of(own, i, EVQ_MEASURES + c)) >= 0)
                least = value < least ? value : least, most = value > most ? value : most;
        if (most - least > (c ? OTHER_CHROMA : OTHER_LUMA)) return 1;
    }
    return 0;
}

/* They must differ whichever view is left out, so that one wrong label cannot make colour count less. Only leaving out
 * the first to have the least or the greatest of a colour can narrow its range. */
static int has_several_colours(const views *own) {
    for (int kind = 0; kind < 6; kind++) {
        const int measure = EVQ_MEASURES + kind / 2;
        const int32_t extreme = ranked(own, measure, kind % 2 * (own->count - 1));
        int32_t entry = 0;
        while (measure_of(own, entry, measure) != extreme) entry++;
        if (!differs_without(own, entry)) return 0;
    }
    return 1;
}

/* A spread is the views' mean deviation from their median, with the assumed spread counted as one more view. It is in
 * 256ths, and times 1.25, as a normal distribution's sigma is. */
static evq_tolerance tolerance_of(const views *own, int32_t copy_gap) {
    evq_tolerance tolerance = {{0}, {0}, copy_gap / SPREADS_A_COPY_GAP, 0};
    int64_t looseness = 0;
    for (int m = 0; m < EVQ_MEASURES; m++) {
        const int32_t middle = (ranked(own, m, (own->count - 1) / 2) + ranked(own, m, own->count / 2)) / 2;
        tolerance.middles[m] = middle;
        const int64_t radius = tolerance.middles[0] ? tolerance.middles[0] : 1;
        const int64_t assumed = (m ? SHAPE_SPREAD * ONE : SIZE_SPREAD * radius) * (radius + 16 * BLUR) / radius;
        int64_t deviations = 0;
        for (int32_t i = 0, value; i < own->row_count; i++)
            if ((value = measure_of(own, i, m)) >= 0)
                deviations += 320 * (value > middle ? value - middle : middle - value);
        const int64_t spread = (assumed + deviations) / own->count, least = assumed / MOST_NARROWING;
        tolerance.scales[m] = (int32_t)((1 << 24) / (spread > least ? spread : least));
        looseness += 256 * deviations / assumed;
    }
    if (has_several_colours(own)) {
        const int64_t discount = MOST_DISCOUNT - 2 * (looseness / (EVQ_MEASURES * (own->count - 1))) / 3;
        tolerance.discount = discount > 0 ? (int32_t)discount : 0;
    }
    return tolerance;
}

/* For Python, of one or more rows of `evq_store_outline`. */
EVQ_API void evq_label_tolerance(const uint8_t *rows, int32_t count, int32_t copy_gap, evq_tolerance *tolerance) {
    const views own = {rows, count, count, NULL, NULL};
    *tolerance = tolerance_of(&own, copy_gap);
}

void evq_update_tolerances(const evq_taught *taught, const char *label, int32_t copy_gap) {
    views own = {taught->codes.columns[EVQ_OUTLINES], taught->codes.count, 0, taught, label};
    for (int32_t i = 0; i < taught->codes.count; i++) own.count += evq_has_label(taught, i, label);
    const evq_tolerance tolerance = tolerance_of(&own, copy_gap);
    for (int32_t i = 0; i < taught->codes.count; i++)
        if (evq_has_label(taught, i, label))
            __builtin_memcpy((uint8_t *)taught->codes.columns[EVQ_TOLERANCES] + (size_t)i * sizeof tolerance,
                             &tolerance, sizeof tolerance);
}
