/* The signature as a method of the library. */
#include "signature_method.h"

enum { BOUNDARIES, POWERS, COLOUR_WEIGHTS, COLOUR_OFFSETS, GREY_WEIGHTS, GREY_OFFSETS }; /* the tables */
enum { HEADS, TAILS, LUMA_HEADS, LUMA_TAILS, COLOURFULNESS }; /* the columns */

/* The parameters. A ramp of 0 makes every picture colour. The projections also read the EXTRA features that lie before
 * the signature's own: those of shape, and before them a backbone's. */
enum { PAIRED, ACROSS_GAP, COLOUR_RAMP, EXTRA };

enum { FULL_COLOUR = 16, GREY_STRAYS = 16, LUMA_EIGHTHS = 7, TEXTURELESS = 150 };

typedef struct {
    evq_signature code;
    uint8_t padding[63]; /* the planes start a cache line */
    evq_planes planes;
} signature;

static void add_rows(void *state, const evq_context *context, evq_rows rows) {
    evq_planes *planes = &((signature *)state)->planes;
    __builtin_memcpy(planes->luma + rows.top * EVQ_SIDE, rows.planes[0], (size_t)rows.count * EVQ_SIDE);
    for (int c = 0; c < 3; c++)
        evq_halve(rows.planes[c], rows.count, planes->half[c] + rows.top / 2 * EVQ_HALF, context->simd);
}

evq_description evq_describe(const evq_context *context, evq_planes *planes, uint32_t *counts) {
    const evq_gallery *gallery = context->gallery;
    const uint8_t *powers = (const uint8_t *)gallery->tables[POWERS];
    uint8_t *values = (uint8_t *)counts, textureless = 0;
    const int32_t strays =
        evq_features(planes, (const int8_t *)gallery->tables[BOUNDARIES], powers, counts, values, context->simd);
    for (int i = 0; i < EVQ_TEXTURELESS_FEATURES; i++) textureless |= values[i];
    if (textureless && evq_laplacian_energy(planes->luma, EVQ_SIDE, EVQ_SIDE) >= TEXTURELESS)
        __builtin_memset(values, 0, EVQ_TEXTURELESS_FEATURES); /* or a small part would be a near-copy of its belt */
    const int32_t ramp = gallery->parameters[COLOUR_RAMP], excess = strays > GREY_STRAYS ? strays - GREY_STRAYS : 0;
    const evq_description description = {values,
                                         excess >= ramp ? (int32_t)FULL_COLOUR : (FULL_COLOUR * excess + ramp - 1) / ramp};
    return description;
}

evq_description evq_describe_with_shape(const evq_context *context, evq_planes *planes, uint32_t *counts) {
    evq_description description = evq_describe(context, planes, counts);
    uint8_t *moved = (uint8_t *)__builtin_memcpy((uint8_t *)counts + 3 * EVQ_FEATURES, description.values, EVQ_FEATURES);
    evq_shape_features(context->simd, planes->half[0], (const uint8_t *)context->gallery->tables[POWERS], counts,
                       moved - EVQ_SHAPE_FEATURES);
    description.values = moved;
    return description;
}

static void project(const evq_context *context, const uint8_t *values, int weights, int32_t count, int8_t *code) {
    const void *const *tables = context->gallery->tables + weights;
    const int32_t extra = context->gallery->parameters[EXTRA];
    evq_signature_project(values - extra, (const int8_t *)tables[0], count + extra, (const int32_t *)tables[1], code,
                          context->simd);
}

void evq_encode_description(const evq_context *context, evq_description description, evq_signature *s) {
    const int32_t share = description.colourfulness, paired = context->gallery->parameters[PAIRED];
    s->colourfulness = (uint8_t)share;
    __builtin_memset(s->colour, 0, sizeof s->colour);
    if (share) project(context, description.values, COLOUR_WEIGHTS, EVQ_FEATURES, s->colour);
    if (share < FULL_COLOUR || paired) project(context, description.values, GREY_WEIGHTS, EVQ_GREY_FEATURES, s->luma);
    if (paired) { /* views differ more in luma, and one scale of distance serves both */
        for (int i = 0; i < EVQ_DIMENSIONS; i++) s->luma[i] = (int8_t)((s->luma[i] * LUMA_EIGHTHS + 4) >> 3);
    } else if (!share) {
        __builtin_memcpy(s->colour, s->luma, sizeof s->colour);
    } else if (share < FULL_COLOUR) {
        int32_t sums[EVQ_DIMENSIONS];
        for (int i = 0; i < EVQ_DIMENSIONS; i++) sums[i] = share * s->colour[i] + (FULL_COLOUR - share) * s->luma[i];
        evq_normalise(sums, s->colour);
    }
}

static uint32_t encode(void *state, const evq_context *context, evq_arena scratch) {
    signature *s = (signature *)state;
    uint32_t *counts = (uint32_t *)evq_take(&scratch, EVQ_FEATURE_WORK * sizeof *counts);
    evq_encode_description(context, evq_describe(context, &s->planes, counts), &s->code);
    return 0;
}

static uint32_t encode_with_shape(void *state, const evq_context *context, evq_arena scratch) {
    signature *s = (signature *)state;
    uint32_t *counts = (uint32_t *)evq_take(&scratch, EVQ_FEATURE_WORK * sizeof *counts);
    evq_encode_description(context, evq_describe_with_shape(context, &s->planes, counts), &s->code);
    return 0;
}

/* A run of pairs that are equally colourful. low, high: the lesser and the greater of that and the query's. */
typedef struct {
    const evq_signature *query;
    const evq_codes *codes;
    uint32_t first, low, high, across_gap;
    evq_adjustment after;
} pairs;

static uint32_t distance_to(const pairs *run, int column, size_t i, const int8_t *code) {
    const uint8_t *const *columns = run->codes->columns + column;
    return evq_signature_distance((const int8_t *)columns[0] + i * EVQ_HEAD, (const int8_t *)columns[1] + i * EVQ_TAIL,
                                  code);
}

/* Pictures are compared by colour as far as both have colour, and by luma for the rest. A white part on a grey belt
 * looks like the red one by infrared, so colour that only one has costs across_gap. */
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
    const evq_signature *s = (const evq_signature *)state;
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
    const evq_signature *s = (const evq_signature *)state;
    __builtin_memcpy(rows[HEADS], s->colour, EVQ_HEAD);
    __builtin_memcpy(rows[TAILS], s->colour + EVQ_HEAD, EVQ_TAIL);
    if (!context->gallery->parameters[PAIRED]) return;
    __builtin_memcpy(rows[LUMA_HEADS], s->luma, EVQ_HEAD);
    __builtin_memcpy(rows[LUMA_TAILS], s->luma + EVQ_HEAD, EVQ_TAIL);
    *rows[COLOURFULNESS] = (uint8_t)s->colourfulness;
}

enum { SCRATCH = EVQ_FEATURE_WORK * sizeof(uint32_t) };

const evq_method evq_signature_method = {sizeof(signature), {SCRATCH, SCRATCH}, add_rows, encode, scan, store};

/* For a model that reads the features of shape. A linker can leave their code out for any other. */
const evq_method evq_shape_signature_method = {sizeof(signature), {SCRATCH, SCRATCH}, add_rows, encode_with_shape,
                                               scan,              store};
