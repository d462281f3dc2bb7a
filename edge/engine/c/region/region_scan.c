/* Ranking a gallery by the distortion with which its trees encode a query.
 *
 * A picture's total is at all times a lower bound of its distance, and the picture is abandoned once that shows
 * that it cannot be among the k nearest. Regions of one codeword come first, exactly, from the query's sums alone.
 * Each of the others, the busy regions, then adds a floor from tables. Last, their floors give way to their exact
 * distortions, cheapest first. */
#include "region.h"

enum { OVERREAD = (GROUP + FEATURES - 1) / FEATURES }; /* pictures whose roots hold GROUP bytes */

typedef evq_busy_region busy_region;
typedef evq_region_query query;

typedef struct {
    const uint8_t *children, *slots;
    size_t regions, children_bytes, slots_bytes; /* of one tree */
} forest;

static void add_root_terms(evq_root_terms *terms, int region, const evq_moments *moments) {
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

static void lay_out(const uint8_t *blocks, int32_t count, int32_t padded, int run, int16_t *out) {
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        int16_t *group = out + f / run * 8 * run + f % run;
        for (int32_t first = 0; first < padded; first += 8, group += 8 * FEATURES)
            for (int32_t i = 0; i < 8; i++) group[i * run] = first + i < count ? blocks[first + i] : 0;
    }
}

/* Walks 256 values from one end. A block d values behind adds 2 d − 1 to the sum of squares with each step. */
static void sum_tail(const uint32_t *counts, uint32_t *tail, int step) {
    uint32_t behind = 0, rise = 0, total = 0;
    for (int v = 0; v != 256 * step; v += step) {
        const uint32_t count = counts[v];
        tail[v] = total;
        rise += 2 * behind + count;
        behind += count;
        total += rise;
    }
}

/* `past` holds the histograms first, and its sums then take their place. */
static void build_tails(const uint8_t *blocks, int32_t count, evq_tails *tails) {
    __builtin_memset(tails->past, 0, sizeof tails->past);
    for (int32_t i = 0; i < count; i++)
        UNROLLED for (int f = 0; f < FEATURES; f++) tails->past[f][blocks[f * BLOCKS + i]]++;
    for (int f = 0; f < FEATURES; f++) {
        sum_tail(tails->past[f], tails->short_of[f], 1);
        sum_tail(tails->past[f] + 255, tails->past[f] + 255, -1);
    }
}

void evq_region_prepare(query *q, const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes, int32_t regions,
                        int16_t *laid_out, evq_tails *tails, int32_t simd) {
    __builtin_memset(&q->terms, 0, sizeof q->terms);
    q->steps = evq_steps(simd), q->busy_count = 0, q->regions = regions, q->work = 0;
    for (int r = 0; r < regions; r++) {
        const int32_t n = starts[r + 1] - starts[r], padded = (n + GROUP - 1) / GROUP * GROUP;
        busy_region region = {(size_t)r, sizes[r], padded, {0, {0}, {0}}, blocks + starts[r], laid_out, tails};
        q->steps->measure(region.blocks, n, &region.moments);
        if (region.size == 1) {
            add_root_terms(&q->terms, r, &region.moments);
            q->terms.width = regions * FEATURES;
            continue;
        }
        if (q->steps->run) {
            lay_out(region.blocks, n, padded, q->steps->run, laid_out);
            laid_out += FEATURES * padded;
        }
        if (tails) build_tails(region.blocks, n, tails++);
        int at = q->busy_count++;
        for (; at && q->busy[at - 1].size > region.size; at--) q->busy[at] = q->busy[at - 1];
        q->busy[at] = region;
    }
}

static uint32_t busy_distortion(query *q, const busy_region *region, const uint8_t *children, const uint8_t *slots) {
    const evq_region_steps *steps = q->steps;
    const uint8_t *book[MAX_LEAVES];
    evq_plane *planes = q->planes;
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
    const int32_t count = (int32_t)region->moments.count;
    uint32_t saved = steps->run ? steps->sum_savings(region->laid_out, region->padded, planes, region->size - 1) -
                                      (uint32_t)(region->padded - count) * (uint32_t)at_zero
                                : evq_sum_savings(region->blocks, count, planes, region->size - 1);
    return evq_distortion(&region->moments, book[0]) - saved;
}

/* Pictures that are scanned together, so that each step runs as a loop with no branch to mispredict. */
typedef struct {
    size_t first;
    int32_t alive;
    uint8_t chosen[BATCH]; /* those still alive, counted from the first */
    uint32_t totals[BATCH], floors[MAX_REGIONS][BATCH];
} batch;

static void start_batch(batch *now, const query *q, const evq_region_steps *steps, const uint8_t *roots, uint32_t bound,
                        int32_t count) {
    if (q->terms.width) steps->sum_roots(&q->terms, roots + now->first * (size_t)q->terms.width, count, now->totals);
    else __builtin_memset(now->totals, 0, sizeof now->totals);
    uint32_t under = 0; /* totals and bound are at most 2³¹, so a difference's top bit compares them, in vectors */
    for (int32_t i = 0; i < count; i++) under |= now->totals[i] - bound;
    int32_t alive = 0;
    for (int32_t i = 0; under >> 31 && i < count; i++) {
        now->chosen[alive] = (uint8_t)i;
        alive += now->totals[i] < bound;
    }
    now->alive = alive;
}

static void add_floors(batch *now, const query *q, const forest *all, uint32_t bound) {
    for (int b = 0; b < q->busy_count && q->busy[b].tails; b++) {
        const busy_region *region = q->busy + b;
        const uint8_t *children = all->children + (now->first * all->regions + region->index) * all->children_bytes;
        evq_boxes boxes = {children, now->chosen, all->regions * all->children_bytes, region->size - 1, now->alive};
        q->steps->box_floors(region->tails, boxes, now->floors[b]);
        int32_t alive = 0;
        for (int32_t i = 0, count = now->alive; i < count; i++) {
            uint8_t picture = now->chosen[alive] = now->chosen[i];
            alive += (now->totals[picture] += now->floors[b][picture]) < bound;
        }
        now->alive = alive;
    }
}

/* A picture's distance, or enough of it to reach the bound. */
static uint32_t finish(const batch *now, uint8_t picture, query *q, const forest *all, uint32_t bound) {
    uint32_t total = now->totals[picture];
    for (int b = 0; b < q->busy_count && total < bound; b++) {
        const busy_region *region = q->busy + b;
        size_t tree = (now->first + picture) * all->regions + region->index;
        const uint8_t *children = all->children + tree * all->children_bytes;
        total += busy_distortion(q, region, children, all->slots + tree * all->slots_bytes);
        if (region->tails) total -= now->floors[b][picture];
        q->work += (uint64_t)(FEATURES * ((region->padded + 1) * (region->size - 1) + 2));
    }
    return total;
}

void evq_region_offer(evq_topk *top, query *q, evq_trees trees, int32_t leaves, int32_t count, uint32_t position) {
    size_t splits = (size_t)leaves - 1;
    forest all = {trees.children, trees.slots, (size_t)q->regions, splits * 2 * FEATURES, splits ? splits - 1 : 0};
    batch now;
    for (int32_t first = 0, size; first < count; first += size) {
        int32_t safe = count - OVERREAD - first;
        size = safe <= 0 ? count - first : safe < BATCH ? safe : (int32_t)BATCH;
        now.first = (size_t)first;
        start_batch(&now, q, safe > 0 ? q->steps : &evq_region_plain, trees.roots, top->bound, size);
        q->work += (uint64_t)(2 * q->terms.width * size);
        add_floors(&now, q, &all, top->bound);
        for (int32_t i = 0; i < now.alive; i++) {
            uint32_t total = finish(&now, now.chosen[i], q, &all, top->bound);
            if (total < top->bound) evq_topk_offer(top, total, position + (uint32_t)first + now.chosen[i]);
        }
    }
}
