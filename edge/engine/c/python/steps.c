/* Single steps of a method, for the trainers and learners that Python has. */
#include "../region/region.h"
#include "../signature/signature_method.h"

static void fill_planes(evq_planes *planes, const uint8_t *thumbnail, int32_t simd) {
    __builtin_memcpy(planes->luma, thumbnail, sizeof planes->luma);
    for (int c = 0; c < 3; c++) evq_halve(thumbnail + c * sizeof planes->luma, EVQ_SIDE, planes->half[c], simd);
}

EVQ_API int32_t evq_signature_features(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *powers,
                                       uint8_t *values, int32_t simd) {
    evq_planes planes;
    uint32_t counts[EVQ_FEATURE_WORK];
    fill_planes(&planes, thumbnail, simd);
    return evq_features(&planes, boundaries, powers, counts, values, simd);
}

/* A description, as Python keeps it, ends with the features of shape, the signature's own, and the colourfulness. */
EVQ_API void evq_signature_describe(const evq_gallery *model, const uint8_t *thumbnail, uint8_t *row, int32_t simd) {
    const evq_context context = {.gallery = model, .simd = simd};
    evq_planes planes;
    uint32_t counts[EVQ_FEATURE_WORK];
    fill_planes(&planes, thumbnail, simd);
    const evq_description description = evq_describe_with_shape(&context, &planes, counts);
    __builtin_memcpy(row, description.values - EVQ_SHAPE_FEATURES, EVQ_SHAPE_FEATURES + EVQ_FEATURES);
    row[EVQ_SHAPE_FEATURES + EVQ_FEATURES] = (uint8_t)description.colourfulness;
}

EVQ_API void evq_signature_codes(const evq_gallery *model, const uint8_t *rows, int32_t count, int32_t width,
                                 evq_signature *codes, int32_t simd) {
    const evq_context context = {.gallery = model, .simd = simd};
    for (int32_t i = 0; i < count; i++) {
        const uint8_t *last = rows + (size_t)(i + 1) * (size_t)width - 1;
        evq_encode_description(&context, (evq_description){last - EVQ_FEATURES, *last}, codes + i);
    }
}

EVQ_API void evq_signature_outputs(const uint8_t *rows, int32_t count, int32_t width, const int8_t *weights,
                                   const int32_t *offsets, int32_t *sums, int32_t simd) {
    for (int32_t i = 0; i < count; i++, rows += width, sums += EVQ_DIMENSIONS)
        evq_signature_sums(rows, weights, width, offsets, sums, simd);
}

/* The gallery has only its parameters and entries. Unless they are pairs, the code is only its first signature. */
EVQ_API int32_t evq_signature_nearest(const evq_gallery *gallery, int8_t *code, int32_t simd, uint64_t *keys, int32_t k,
                                      uint32_t bound) {
    const evq_context context = {.gallery = gallery, .simd = simd};
    evq_topk top = evq_topk_start(keys, k, bound);
    evq_signature_method.scan(code, &context, &gallery->entries, 0, &top);
    return evq_topk_finish(&top);
}

static uint32_t note_distance(const void *row, uint32_t distance, uint32_t entry) {
    ((uint32_t *)row)[entry] = distance;
    return EVQ_NO_BOUND; /* so that nothing is ever ruled out */
}

/* The same for `count` codes of `width` bytes, with a row of distances to every entry for each. */
EVQ_API void evq_signature_distances(const evq_gallery *gallery, int8_t *codes, int32_t count, int32_t width,
                                     int32_t simd, uint32_t *distances) {
    const evq_context context = {.gallery = gallery, .simd = simd};
    for (; count > 0; count--, codes += width, distances += gallery->entries.count) {
        uint64_t key;
        evq_topk top = evq_topk_start(&key, 1, EVQ_NO_BOUND);
        top.adjustment.apply = note_distance, top.adjustment.data = distances;
        evq_signature_method.scan(codes, &context, &gallery->entries, 0, &top);
    }
}

EVQ_API void evq_block_features(const uint8_t *thumbnail, const uint16_t *linear, const uint8_t *lightness,
                                const uint8_t *spread, int32_t side, uint8_t *blocks, int32_t simd) {
    const evq_region_tables tables = {linear, lightness, spread, 0};
    evq_row_work work;
    for (int32_t row = 0; row < GRID; row++, thumbnail += 2 * EVQ_SIDE) {
        const uint8_t *const planes[3] = {thumbnail, thumbnail + 4 * BLOCKS, thumbnail + 8 * BLOCKS};
        evq_block_row(planes, row, &tables, side, blocks, &work, simd);
    }
}

EVQ_API void evq_grow_trees(uint8_t *blocks, const int32_t *starts, int32_t regions, int32_t leaves, uint8_t *roots,
                            uint8_t *children, uint8_t *slots, uint32_t *curves, int32_t simd) {
    evq_tree_work work;
    evq_grow_forest(blocks, starts, regions, leaves, roots, children, slots, curves, &work, simd);
}

EVQ_API int32_t evq_region_scan(const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes, int32_t regions,
                                const uint8_t *roots, const uint8_t *children, const uint8_t *slots, int32_t leaves,
                                int32_t count, int16_t *laid_out, evq_tails *tails, uint64_t *work, int32_t simd,
                                uint64_t *keys, int32_t k, uint32_t bound) {
    evq_region_query query;
    evq_topk top = evq_topk_start(keys, k, bound);
    evq_region_prepare(&query, blocks, starts, sizes, regions, laid_out, count < EVQ_FLOORS_PAY ? NULL : tails, simd);
    evq_region_offer(&top, &query, (evq_trees){roots, children, slots}, leaves, count, 0);
    *work = query.work;
    return evq_topk_finish(&top);
}
