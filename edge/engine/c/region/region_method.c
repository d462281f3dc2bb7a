/* `region` as a method of the library. */
#include "../search/library.h"
#include "region.h"

enum { LINEAR, LIGHTNESS, SPREAD, STARTS };               /* the tables */
enum { SIDE, LEAVES, QUERY_THRESHOLD, RAW_VARIANCE };     /* the parameters */
enum { ROOTS, CHILDREN, SLOTS };                          /* the columns */

typedef struct {
    uint8_t before[GROUP], blocks[FEATURES * BLOCKS];
    union { /* each serves one step */
        evq_row_work row;
        struct {
            evq_tree_work tree;
            uint32_t curves[MAX_REGIONS * MAX_LEAVES];
        } growing;
        evq_region_query query;
    } work;
} region;

/* The query's own trees. */
typedef struct {
    uint8_t roots[MAX_REGIONS * FEATURES], children[MAX_REGIONS * (MAX_LEAVES - 1) * 2 * FEATURES];
    uint8_t slots[MAX_REGIONS * MAX_LEAVES];
} own_trees;

static void add_rows(void *state, const evq_context *context, evq_rows rows) {
    const evq_gallery *gallery = context->gallery;
    const evq_region_tables tables = {(const uint16_t *)gallery->tables[LINEAR],
                                      (const uint8_t *)gallery->tables[LIGHTNESS],
                                      (const uint8_t *)gallery->tables[SPREAD], gallery->parameters[RAW_VARIANCE]};
    for (int32_t y = 0; y < rows.count; y += 2) {
        const int32_t at = y * EVQ_VIEW;
        const uint8_t *const pair[3] = {rows.planes[0] + at, rows.planes[1] + at, rows.planes[2] + at};
        evq_block_row(pair, (rows.top + y) / 2, &tables, gallery->parameters[SIDE], ((region *)state)->blocks,
                      &((region *)state)->work.row, context->simd);
    }
}

static int32_t regions_of(const evq_gallery *gallery) { return gallery->parameters[SIDE] * gallery->parameters[SIDE]; }

/* Grows trees, and gives each region's codebook size. Returns whether any is over 1. */
static int grow(region *s, const evq_context *context, int32_t grown, uint8_t *const trees[3], uint8_t *sizes) {
    const evq_gallery *gallery = context->gallery;
    const int32_t *starts = (const int32_t *)gallery->tables[STARTS];
    uint32_t *curves = s->work.growing.curves;
    int busy = 0;
    evq_grow_forest(s->blocks, starts, regions_of(gallery), grown, trees[ROOTS], trees[CHILDREN], trees[SLOTS], curves,
                    &s->work.growing.tree, context->simd);
    for (int32_t r = 0; r < regions_of(gallery); busy |= sizes[r++] > 1) {
        const int64_t most = (int64_t)(starts[r + 1] - starts[r]) * gallery->parameters[QUERY_THRESHOLD];
        sizes[r] = 1;
        for (int32_t i = 0; i < gallery->parameters[LEAVES] - 1; i++) sizes[r] += curves[r * grown + i] > most;
    }
    return busy;
}

static uint32_t encode(void *state, const evq_context *context, evq_arena scratch) {
    region *s = (region *)state;
    const evq_gallery *gallery = context->gallery;
    const int32_t leaves = gallery->parameters[LEAVES], regions = regions_of(gallery);
    const size_t laid_out_bytes = context->simd ? EVQ_LAID_OUT * sizeof(int16_t) : 0;
    int16_t *laid_out = (int16_t *)evq_take(&scratch, laid_out_bytes + sizeof(own_trees));
    own_trees *own = (own_trees *)((uint8_t *)laid_out + laid_out_bytes);
    uint8_t *const trees[3] = {own->roots, own->children, own->slots}, sizes[MAX_REGIONS];
    /* Between sizes 1 and 2, the root alone decides. */
    if (grow(s, context, leaves > 2 ? leaves : 1, trees, sizes) && leaves == 2) grow(s, context, 2, trees, sizes);

    /* Floors speed up a long scan, if the work area has room for them. */
    evq_tails *tails = (evq_tails *)evq_take(&scratch, (uint64_t)regions * sizeof *tails);
    evq_region_prepare(&s->work.query, s->blocks, (const int32_t *)gallery->tables[STARTS], sizes, regions, laid_out,
                       gallery->entries.count < EVQ_FLOORS_PAY ? NULL : tails, context->simd);
    uint64_t key;
    evq_topk top = evq_topk_start(&key, 1, EVQ_NO_BOUND);
    const evq_trees stored = {own->roots, own->children, own->slots};
    evq_region_offer(&top, &s->work.query, stored, leaves, 1, 0);
    evq_topk_finish(&top);
    return (uint32_t)(key >> 32);
}

static void scan(void *state, const evq_context *context, const evq_codes *codes, uint32_t first, evq_topk *top) {
    const evq_trees trees = {codes->columns[ROOTS], codes->columns[CHILDREN], codes->columns[SLOTS]};
    evq_region_offer(top, &((region *)state)->work.query, trees, context->gallery->parameters[LEAVES], codes->count, first);
}

static void store(void *state, const evq_context *context, uint8_t *const rows[EVQ_COLUMNS]) {
    uint8_t sizes[MAX_REGIONS];
    grow((region *)state, context, context->gallery->parameters[LEAVES], rows, sizes);
}

const evq_method evq_region_method = {
    sizeof(region), {sizeof(own_trees), sizeof(own_trees) + EVQ_LAID_OUT * sizeof(int16_t)}, add_rows, encode, scan,
    store};
