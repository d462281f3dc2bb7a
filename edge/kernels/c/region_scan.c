/* Ranking a gallery by the distortion with which its trees encode a query. Twin of region_scan.py.
 *
 * Regions of one codeword come from the query's sums alone. The others follow, cheapest first, and a picture
 * is abandoned once its partial sum shows that it cannot be among the k nearest. */
#include "region.h"
#include "topk.h"

enum { BATCH = 128, GROUP = 16, MAX_WIDTH = MAX_REGIONS * FEATURES };

/* The regions of one codeword, feature by feature. With d = root − centre, their distortion is
 * constant + Σ d (count d + slope). Other regions have count and slope 0. */
typedef struct {
    int16_t centre[MAX_WIDTH], count[MAX_WIDTH], slope[MAX_WIDTH];
    int32_t width;
    uint32_t constant;
} root_terms;

/* A region of several codewords. */
typedef struct {
    int32_t index, size;
    evq_moments moments;
    const int16_t *blocks; /* padded with zeros to `padded`, a multiple of GROUP */
    int32_t padded;
} busy_region;

static void sum_roots(const root_terms *terms, const uint8_t *roots, int32_t count, uint32_t *totals) {
    for (int32_t i = 0; i < count; i++, roots += terms->width) {
        uint32_t total = terms->constant;
        for (int32_t j = 0; j < terms->width; j++) {
            int32_t d = roots[j] - terms->centre[j];
            total += (uint32_t)(d * (terms->count[j] * d + terms->slope[j]));
        }
        totals[i] = total;
    }
}

/* The sum, over blocks, of their greatest height above any plane, or 0. */
static uint32_t sum_savings(const int16_t *blocks, int32_t padded, const evq_plane *planes, int32_t count) {
    uint32_t total = 0;
    for (int32_t i = 0; i < padded; i++, blocks += FEATURES) {
        int32_t best = 0;
        for (int32_t j = 0; j < count; j++) {
            int32_t height = planes[j].bias;
            for (int f = 0; f < FEATURES; f++) height += planes[j].weights[f] * blocks[f];
            if (height > best) best = height;
        }
        total += (uint32_t)best;
    }
    return total;
}

static void add_root_terms(root_terms *terms, int region, const evq_moments *moments) {
    uint8_t centre[FEATURES];
    for (int f = 0; f < FEATURES; f++) {
        int32_t count = (int32_t)moments->count, sum = (int32_t)moments->sums[f];
        centre[f] = (uint8_t)(sum / count);
        terms->centre[region * FEATURES + f] = centre[f];
        terms->count[region * FEATURES + f] = (int16_t)count;
        terms->slope[region * FEATURES + f] = (int16_t)(2 * (count * centre[f] - sum));
    }
    terms->constant += evq_distortion(moments, centre);
}

static void lay_out(const uint8_t *blocks, int32_t count, int32_t padded, int16_t *out) {
    for (int32_t i = 0; i < padded; i++)
        for (int f = 0; f < FEATURES; f++) *out++ = i < count ? blocks[f * BLOCKS + i] : 0;
}

static uint32_t busy_distortion(const busy_region *region, const uint8_t *children, const uint8_t *slots) {
    const uint8_t *book[MAX_LEAVES];
    evq_plane planes[MAX_LEAVES - 1];
    book[0] = children;
    book[1] = children + FEATURES;
    for (int t = 1; t < region->size - 1; t++) {
        book[slots[t - 1]] = children + 2 * t * FEATURES;
        book[t + 1] = children + (2 * t + 1) * FEATURES;
    }
    int32_t at_zero = 0; /* what each block of padding saves */
    for (int j = 0; j < region->size - 1; j++) {
        planes[j] = evq_plane_between(book[0], book[j + 1]);
        if (planes[j].bias > at_zero) at_zero = planes[j].bias;
    }
    uint32_t saved = sum_savings(region->blocks, region->padded, planes, region->size - 1);
    saved -= ((uint32_t)region->padded - region->moments.count) * (uint32_t)at_zero;
    return evq_distortion(&region->moments, book[0]) - saved;
}

/* scratch: FEATURES × (BLOCKS + MAX_REGIONS × GROUP) values. work: the multiplications are added to it. */
EVQ_API int32_t evq_region_scan(const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes, int32_t regions,
                                const uint8_t *roots, const uint8_t *children, const uint8_t *slots, int32_t leaves,
                                int32_t count, int16_t *scratch, uint64_t *work, uint64_t *keys, int32_t k,
                                uint32_t bound) {
    root_terms terms = {{0}, {0}, {0}, regions * FEATURES, 0};
    busy_region busy[MAX_REGIONS];
    int busy_count = 0;
    for (int r = 0; r < regions; r++) {
        int32_t n = starts[r + 1] - starts[r];
        busy_region region = {r, sizes[r], {0, {0}, {0}}, scratch, (n + GROUP - 1) / GROUP * GROUP};
        evq_measure(blocks + starts[r], n, &region.moments);
        if (region.size == 1) {
            add_root_terms(&terms, r, &region.moments);
            continue;
        }
        lay_out(blocks + starts[r], n, region.padded, scratch);
        scratch += FEATURES * region.padded;
        int at = busy_count++;
        for (; at && busy[at - 1].size > region.size; at--) busy[at] = busy[at - 1];
        busy[at] = region;
    }

    size_t splits = (size_t)leaves - 1, slot_count = leaves > 2 ? (size_t)leaves - 2 : 0;
    evq_topk top = evq_topk_start(keys, k, bound);
    for (int32_t first = 0; first < count; first += BATCH) {
        uint32_t totals[BATCH];
        int32_t batch = count - first < BATCH ? count - first : BATCH;
        sum_roots(&terms, roots + (size_t)first * (size_t)terms.width, batch, totals);
        *work += (uint64_t)(2 * terms.width * batch);
        for (int32_t i = 0; i < batch; i++) {
            uint32_t total = totals[i];
            for (int b = 0; b < busy_count && total < top.bound; b++) {
                size_t tree = (size_t)(first + i) * (size_t)regions + (size_t)busy[b].index;
                total += busy_distortion(&busy[b], children + tree * splits * 2 * FEATURES, slots + tree * slot_count);
                *work += (uint64_t)(FEATURES * ((busy[b].padded + 1) * (busy[b].size - 1) + 2));
            }
            if (total < top.bound) evq_topk_offer(&top, total, (uint32_t)(first + i));
        }
    }
    return evq_topk_finish(&top);
}
