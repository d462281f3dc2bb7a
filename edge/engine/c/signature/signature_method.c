/* The signature as a method of the library. */
#include "../search/library.h"
#include "signature.h"

enum { BOUNDARIES, POWERS, COLOUR_WEIGHTS, COLOUR_OFFSETS, GREY_WEIGHTS, GREY_OFFSETS }; /* the tables */
enum { PAIRED, ACROSS_GAP, COLOUR_RAMP }; /* the parameters. A ramp of 0 makes every picture colour */
enum { HEADS, TAILS, LUMA_HEADS, LUMA_TAILS, COLOURFULNESS }; /* the columns */

enum { FULL_COLOUR = 16, GREY_STRAYS = 16, LUMA_EIGHTHS = 7, TEXTURELESS = 150 };

typedef struct {
    int8_t colour[EVQ_DIMENSIONS], luma[EVQ_DIMENSIONS]; /* a code, as Python has it: the scan reads no more */
    uint8_t colourfulness, padding[63]; /* the planes start a cache line */
    evq_planes planes;
} signature;

static void add_rows(void *state, const evq_context *context, evq_rows rows) {
    evq_planes *planes = &((signature *)state)->planes;
    __builtin_memcpy(planes->luma + rows.top * EVQ_SIDE, rows.planes[0], (size_t)rows.count * EVQ_SIDE);
    for (int c = 0; c < 3; c++)
        evq_halve(rows.planes[c], rows.count, planes->half[c] + rows.top / 2 * EVQ_HALF, context->simd);
}

static void project(const evq_context *context, const uint8_t *values, int weights, int32_t count, int8_t *code) {
    const void *const *tables = context->gallery->tables + weights;
    evq_signature_project(values, (const int8_t *)tables[0], count, (const int32_t *)tables[1], code, context->simd);
}

static uint32_t encode(void *state, const evq_context *context, evq_arena scratch) {
    signature *s = (signature *)state;
    const evq_gallery *gallery = context->gallery;
    uint32_t *counts = (uint32_t *)evq_take(&scratch, EVQ_FEATURE_WORK * sizeof *counts);
    uint8_t *values = (uint8_t *)counts, textureless = 0;
    const int32_t strays = evq_features(&s->planes, (const int8_t *)gallery->tables[BOUNDARIES],
                                        (const uint8_t *)gallery->tables[POWERS], counts, values, context->simd);
    for (int i = 0; i < EVQ_TEXTURELESS_FEATURES; i++) textureless |= values[i];
    if (textureless && evq_laplacian_energy(s->planes.luma, EVQ_SIDE, EVQ_SIDE) >= TEXTURELESS)
        __builtin_memset(values, 0, EVQ_TEXTURELESS_FEATURES);

    const int32_t ramp = gallery->parameters[COLOUR_RAMP], excess = strays > GREY_STRAYS ? strays - GREY_STRAYS : 0;
    const int32_t share = excess >= ramp ? (int32_t)FULL_COLOUR : (FULL_COLOUR * excess + ramp - 1) / ramp;
    s->colourfulness = (uint8_t)share;
    __builtin_memset(s->colour, 0, sizeof s->colour);
    if (share) project(context, values, COLOUR_WEIGHTS, EVQ_FEATURES, s->colour);
    if (share < FULL_COLOUR || gallery->parameters[PAIRED])
        project(context, values, GREY_WEIGHTS, EVQ_GREY_FEATURES, s->luma);
    if (gallery->parameters[PAIRED]) {
        for (int i = 0; i < EVQ_DIMENSIONS; i++) s->luma[i] = (int8_t)((s->luma[i] * LUMA_EIGHTHS + 4) >> 3);
    } else if (!share) {
        __builtin_memcpy(s->colour, s->luma, sizeof s->colour);
    } else if (share < FULL_COLOUR) {
        int32_t sums[EVQ_DIMENSIONS];
        for (int i = 0; i < EVQ_DIMENSIONS; i++) sums[i] = share * s->colour[i] + (FULL_COLOUR - share) * s->luma[i];
        evq_normalise(sums, s->colour);
    }
    return 0;
}

/* A run of pairs that are equally colourful. low, high: the lesser and the greater of that and the query's. */
typedef struct {
    const signature *query;
    const evq_codes *codes;
    uint32_t first, low, high, across_gap;
    evq_adjustment after;
} pairs;

static uint32_t distance_to(const pairs *run, int column, size_t i, const int8_t *code) {
    const uint8_t *const *columns = run->codes->columns + column;
    return evq_signature_distance((const int8_t *)columns[0] + i * EVQ_HEAD, (const int8_t *)columns[1] + i * EVQ_TAIL,
                                  code);
}

static uint32_t blend(const pairs *run, uint32_t colour, uint32_t luma) {
    const uint32_t across = luma / 4 + run->across_gap > luma ? luma / 4 + run->across_gap : luma;
    return (run->low * colour + (run->high - run->low) * across + (FULL_COLOUR - run->high) * luma) / FULL_COLOUR;
}

/* Where one of the two is grey, the distance by luma is a lower bound. */
static uint32_t from_luma(const void *data, uint32_t luma, uint32_t position) {
    const pairs *run = (const pairs *)data;
    return evq_adjusted(run->after, blend(run, 0, luma), position);
}

static void scan_column(const evq_context *context, const evq_codes *codes, int column, int32_t start, int32_t end,
                        uint32_t first, const int8_t *code, evq_topk *top) {
    const int8_t *heads = (const int8_t *)codes->columns[column] + (size_t)start * EVQ_HEAD;
    const int8_t *tails = (const int8_t *)codes->columns[column + 1] + (size_t)start * EVQ_TAIL;
    evq_signature_scan(top, heads, tails, end - start, first + (uint32_t)start, code, context->simd);
}

static void scan_run(const evq_context *context, const pairs *run, int32_t start, int32_t end, evq_topk *top) {
    if (run->low == FULL_COLOUR) {
        scan_column(context, run->codes, HEADS, start, end, run->first, run->query->colour, top);
    } else if (!run->low) {
        top->adjustment.apply = from_luma, top->adjustment.data = run;
        scan_column(context, run->codes, LUMA_HEADS, start, end, run->first, run->query->luma, top);
        top->adjustment = run->after;
    } else {
        for (size_t i = (size_t)start; i < (size_t)end; i++) {
            const uint32_t luma = distance_to(run, LUMA_HEADS, i, run->query->luma);
            if (blend(run, 0, luma) >= top->bound) continue;
            evq_topk_offer(top, blend(run, distance_to(run, HEADS, i, run->query->colour), luma),
                           run->first + (uint32_t)i);
        }
    }
}

/* Where the run of equal bytes that starts at i ends. */
static int32_t end_of_run(const uint8_t *bytes, int32_t i, int32_t count) {
    const uint8_t own = bytes[i];
    for (size_t word; count - i >= (int32_t)sizeof word; i += (int32_t)sizeof word) {
        __builtin_memcpy(&word, bytes + i, sizeof word);
        if (word != (size_t)-1 / 255 * own) break;
    }
    while (i < count && bytes[i] == own) i++;
    return i;
}

static void scan(void *state, const evq_context *context, const evq_codes *codes, uint32_t first, evq_topk *top) {
    const signature *s = (const signature *)state;
    if (!context->gallery->parameters[PAIRED]) {
        scan_column(context, codes, HEADS, 0, codes->count, first, s->colour, top);
        return;
    }
    const uint32_t own = (uint32_t)s->colourfulness;
    pairs run = {s, codes, first, 0, 0, (uint32_t)context->gallery->parameters[ACROSS_GAP], top->adjustment};
    for (int32_t start = 0, end; start < codes->count; start = end) {
        const uint32_t stored = codes->columns[COLOURFULNESS][start];
        end = end_of_run(codes->columns[COLOURFULNESS], start, codes->count);
        run.low = own < stored ? own : stored, run.high = own < stored ? stored : own;
        scan_run(context, &run, start, end, top);
    }
}

static void store(void *state, const evq_context *context, uint8_t *const rows[EVQ_COLUMNS]) {
    const signature *s = (const signature *)state;
    __builtin_memcpy(rows[HEADS], s->colour, EVQ_HEAD);
    __builtin_memcpy(rows[TAILS], s->colour + EVQ_HEAD, EVQ_TAIL);
    if (!context->gallery->parameters[PAIRED]) return;
    __builtin_memcpy(rows[LUMA_HEADS], s->luma, EVQ_HEAD);
    __builtin_memcpy(rows[LUMA_TAILS], s->luma + EVQ_HEAD, EVQ_TAIL);
    *rows[COLOURFULNESS] = (uint8_t)s->colourfulness;
}

const evq_method evq_signature_method = {sizeof(signature),
                                         {EVQ_FEATURE_WORK * sizeof(uint32_t), EVQ_FEATURE_WORK * sizeof(uint32_t)},
                                         add_rows,
                                         encode,
                                         scan,
                                         store};
