/* Single steps of a method, for the trainers and learners that Python has. */
#include "../region/region.h"
#include "../signature/signature.h"

EVQ_API int32_t evq_signature_features(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *powers,
                                       uint8_t *values, int32_t simd) {
    evq_planes planes;
    uint32_t counts[EVQ_FEATURE_WORK];
    __builtin_memcpy(planes.luma, thumbnail, sizeof planes.luma);
    for (int c = 0; c < 3; c++) evq_halve(thumbnail + c * sizeof planes.luma, EVQ_SIDE, planes.half[c], simd);
    return evq_features(&planes, boundaries, powers, counts, values, simd);
}

EVQ_API int32_t evq_signature_nearest(const int8_t *heads, const int8_t *tails, int32_t count, const int8_t *code,
                                      int32_t simd, uint64_t *keys, int32_t k, uint32_t bound) {
    evq_topk top = evq_topk_start(keys, k, bound);
    evq_signature_scan(&top, heads, tails, count, 0, code, simd);
    return evq_topk_finish(&top);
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
