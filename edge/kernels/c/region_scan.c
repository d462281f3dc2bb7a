/* Ranking a gallery by the distortion with which its trees encode a query. Its reference is region_scan.py.
 *
 * A picture's total is at all times a lower bound of its distance, and the picture is abandoned once that shows
 * that it cannot be among the k nearest. Regions of one codeword come first, exactly, from the query's sums alone.
 * Each of the others, the busy regions, then adds a floor from tables. Last, their floors give way to their exact
 * distortions, cheapest first. */
#include "region.h"
#include "topk.h"

enum {
    OVERREAD = (GROUP + FEATURES - 1) / FEATURES, /* pictures whose roots hold GROUP bytes */
    FLOORS_PAY = 24                               /* pictures, below which building tails costs more than it saves */
};

typedef struct {
    size_t index;
    int32_t size;
    evq_moments moments;
    const int16_t *blocks; /* padded with zeros to `padded`, a multiple of GROUP */
    int32_t padded;
    const evq_tails *tails; /* or NULL */
} busy_region;

typedef struct {
    evq_root_terms terms;          /* of width 0 if every region is busy */
    busy_region busy[MAX_REGIONS]; /* by rising size */
    int busy_count;
} query;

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

static void lay_out(const uint8_t *blocks, int32_t count, int32_t padded, int16_t *out) {
    int run = evq_region()->run;
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        int16_t *group = out + f / run * 8 * run + f % run;
        for (int32_t first = 0; first < padded; first += 8, group += 8 * FEATURES)
            for (int32_t i = 0; i < 8; i++) group[i * run] = first + i < count ? blocks[first + i] : 0;
    }
}

/* Walks 256 values from one end. A block d values behind adds 2 d − 1 to the sum of squares with each step. */
static void sum_tail(const uint16_t *counts, uint32_t *tail, int step) {
    uint32_t behind = 0, rise = 0, total = 0;
    for (int v = 0; v != 256 * step; v += step) {
        tail[v] = total;
        rise += 2 * behind + counts[v];
        behind += counts[v];
        total += rise;
    }
}

static void build_tails(const uint8_t *blocks, int32_t count, evq_tails *tails) {
    uint16_t counts[FEATURES][256] = {{0}};
    for (int32_t i = 0; i < count; i++)
        UNROLLED for (int f = 0; f < FEATURES; f++) counts[f][blocks[f * BLOCKS + i]]++;
    for (int f = 0; f < FEATURES; f++) {
        sum_tail(counts[f], tails->short_of[f], 1);
        sum_tail(counts[f] + 255, tails->past[f] + 255, -1);
    }
}

static void prepare(query *q, const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes, int32_t regions,
                    int16_t *laid_out, evq_tails *tails) {
    q->terms = (evq_root_terms){{0}, {0}, {0}, 0, 0};
    q->busy_count = 0;
    for (int r = 0; r < regions; r++) {
        int32_t n = starts[r + 1] - starts[r];
        busy_region region = {(size_t)r, sizes[r], {0, {0}, {0}}, laid_out, (n + GROUP - 1) / GROUP * GROUP, tails};
        evq_region()->measure(blocks + starts[r], n, &region.moments);
        if (region.size == 1) {
            add_root_terms(&q->terms, r, &region.moments);
            q->terms.width = regions * FEATURES;
            continue;
        }
        lay_out(blocks + starts[r], n, region.padded, laid_out);
        laid_out += FEATURES * region.padded;
        if (tails) build_tails(blocks + starts[r], n, tails++);
        int at = q->busy_count++;
        for (; at && q->busy[at - 1].size > region.size; at--) q->busy[at] = q->busy[at - 1];
        q->busy[at] = region;
    }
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
    uint32_t saved = evq_region()->sum_savings(region->blocks, region->padded, planes, region->size - 1);
    saved -= ((uint32_t)region->padded - region->moments.count) * (uint32_t)at_zero;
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
    for (int b = 0; b < q->busy_count; b++) {
        const busy_region *region = q->busy + b;
        const uint8_t *children = all->children + (now->first * all->regions + region->index) * all->children_bytes;
        evq_boxes boxes = {children, now->chosen, all->regions * all->children_bytes, region->size - 1, now->alive};
        evq_region()->box_floors(region->tails, boxes, now->floors[b]);
        int32_t alive = 0;
        for (int32_t i = 0, count = now->alive; i < count; i++) {
            uint8_t picture = now->chosen[alive] = now->chosen[i];
            alive += (now->totals[picture] += now->floors[b][picture]) < bound;
        }
        now->alive = alive;
    }
}

/* A picture's distance, or enough of it to reach the bound. */
static uint32_t finish(const batch *now, uint8_t picture, const query *q, const forest *all, uint32_t bound,
                       uint64_t *work) {
    uint32_t total = now->totals[picture];
    for (int b = 0; b < q->busy_count && total < bound; b++) {
        const busy_region *region = q->busy + b;
        size_t tree = (now->first + picture) * all->regions + region->index;
        const uint8_t *children = all->children + tree * all->children_bytes;
        total += busy_distortion(region, children, all->slots + tree * all->slots_bytes);
        if (region->tails) total -= now->floors[b][picture];
        *work += (uint64_t)(FEATURES * ((region->padded + 1) * (region->size - 1) + 2));
    }
    return total;
}

/* laid_out: room for FEATURES × (BLOCKS + regions × GROUP) values. tails: room for one a region.
 * work: the multiplications spent on codewords are added to it. */
EVQ_API int32_t evq_region_scan(const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes, int32_t regions,
                                const uint8_t *roots, const uint8_t *children, const uint8_t *slots, int32_t leaves,
                                int32_t count, int16_t *laid_out, evq_tails *tails, uint64_t *work, uint64_t *keys,
                                int32_t k, uint32_t bound) {
    query q;
    prepare(&q, blocks, starts, sizes, regions, laid_out, count < FLOORS_PAY ? NULL : tails);
    size_t splits = (size_t)leaves - 1;
    forest all = {children, slots, (size_t)regions, splits * 2 * FEATURES, splits ? splits - 1 : 0};
    evq_topk top = evq_topk_start(keys, k, bound);
    batch now;
    for (int32_t first = 0, size; first < count; first += size) {
        int32_t safe = count - OVERREAD - first;
        size = safe <= 0 ? count - first : safe < BATCH ? safe : BATCH;
        now.first = (size_t)first;
        start_batch(&now, &q, safe > 0 ? evq_region() : &evq_region_plain, roots, top.bound, size);
        *work += (uint64_t)(2 * q.terms.width * size);
        if (count >= FLOORS_PAY) add_floors(&now, &q, &all, top.bound);
        for (int32_t i = 0; i < now.alive; i++) {
            uint32_t total = finish(&now, now.chosen[i], &q, &all, top.bound, work);
            if (total < top.bound) evq_topk_offer(&top, total, (uint32_t)first + now.chosen[i]);
        }
    }
    return evq_topk_finish(&top);
}
