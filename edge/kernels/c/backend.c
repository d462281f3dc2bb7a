/* What only Python needs: the choice of instruction set, and single steps on numpy's arrays. */
#include "library.h"
#include "numbers.h"
#include "region.h"
#include "signature.h"

#ifdef EVQ_AVX2
#include <cpuid.h>
#endif

/* 0 for plain C, 1 for AVX2, 2 for NEON. */
EVQ_API int evq_best_simd(void) {
#if defined(EVQ_AVX2)
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6) return 0; /* the system does not save the wide registers */
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
#elif defined(EVQ_NEON)
    return 2;
#else
    return 0;
#endif
}

/* An array of any strides. The fields are those that follow the object header in numpy's C ABI, so that Python
 * passes an array as one pointer (backend.describe). */
typedef struct {
    uint8_t *data;
    int rank;
    const ptrdiff_t *shape, *strides;
} evq_array;

/* From three (rows, columns) planes, or from one (rows, columns, 3) array given three times. */
static evq_frame frame_of(const evq_array *first, const evq_array *second, const evq_array *third, int32_t space) {
    const evq_array *arrays[3] = {first, second, third};
    evq_frame frame;
    frame.space = space;
    for (int c = 0; c < 3; c++) {
        const evq_array *array = arrays[c];
        const uint8_t *data = array->data + (array->rank == 3 ? c * array->strides[2] : 0);
        frame.channels[c] = (evq_channel){data, (int32_t)array->shape[1], (int32_t)array->shape[0], array->strides[0],
                                          array->strides[1]};
    }
    return frame;
}

/* Fills `thumbnail`, a contiguous (3, height, width) array.
 * The result is 0, a status, or how many kibibytes are needed if there are too few. */
EVQ_API int32_t evq_thumbnail(const evq_array *first, const evq_array *second, const evq_array *third, int32_t space,
                              const evq_array *thumbnail, void *memory, int32_t kibibytes, int32_t simd) {
    const evq_frame frame = frame_of(first, second, third, space);
    for (int c = 0; c < 3; c++)
        if ((frame.channels[c].width | frame.channels[c].height) >= EVQ_MOST_SIDE) return EVQ_BAD_FRAME;
    evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, &frame, (int32_t)thumbnail->shape[2], (int32_t)thumbnail->shape[1], simd, &arena);
    if (!evq_fits(&arena)) return (int32_t)(arena.used >> 10) + 1;
    evq_shrink(&shrinker, thumbnail->data);
    return 0;
}

/* evq_search, on a frame that is cropped already. The answer goes to the start of `memory`, as numbers.h has it.
 * The result is 0, a status, or how many kibibytes are needed if there are too few. */
EVQ_API int32_t evq_search_arrays(const evq_context *settings, const evq_array *first, const evq_array *second,
                                  const evq_array *third, int32_t space, int32_t k, int32_t *memory,
                                  int32_t kibibytes) {
    const evq_frame frame = frame_of(first, second, third, space);
    const size_t bytes = (size_t)kibibytes << 10, kept = evq_numbers_bytes(k, settings->gallery->rotations > 1);
    evq_context context = *settings;
    evq_answer answer;
    if (kept < bytes) context.work = (uint8_t *)memory + kept, context.work_bytes = bytes - kept;
    const int status = evq_search(&context, &frame, k, &answer);
    if (status == EVQ_SMALL_WORK) return (int32_t)((kept + evq_work_bytes(&context, &frame, k)) >> 10) + 1;
    if (status) return status;
    evq_write_numbers(&answer, memory);
    return 0;
}

EVQ_API int32_t evq_signature_features(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *powers,
                                       uint8_t *values, int32_t simd) {
    evq_planes planes;
    uint32_t counts[EVQ_FEATURES];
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
    for (int32_t row = 0; row < GRID; row++, thumbnail += 2 * EVQ_SIDE) {
        const uint8_t *const planes[3] = {thumbnail, thumbnail + 4 * BLOCKS, thumbnail + 8 * BLOCKS};
        evq_block_row(planes, row, &tables, side, blocks, simd);
    }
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
