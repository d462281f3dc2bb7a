/* The region method's steps for AVX2. region.h describes them. */
#include "../../region/region.h"

#ifdef EVQ_AVX2
#include "../lanes.h"

#define INLINE EVQ_AVX2_FUNCTION static inline __attribute__((always_inline))

INLINE __m256i load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE __m256i widened(const uint8_t *at) { return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)at)); }
INLINE __m256i plus_products(__m256i total, __m256i a, __m256i b) {
    return _mm256_add_epi32(total, _mm256_madd_epi16(a, b));
}

/* Of unsigned 16-bit lanes. A lane holds the bytes of BLOCKS / GROUP blocks. */
INLINE uint32_t total_of_halves(__m256i values) {
    __m256i even = _mm256_and_si256(values, _mm256_set1_epi32(65535));
    return total_of(_mm256_add_epi32(even, _mm256_srli_epi32(values, 16)));
}

/* The last `count` of sixteen 16-bit lanes. */
INLINE __m256i last_lanes(int32_t count) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)evq_last_bytes(count)));
}

typedef struct {
    __m256i weights[FEATURES / 2], bias;
} wide_plane;

INLINE wide_plane spread_out(const evq_plane *plane) {
    wide_plane wide;
    for (int p = 0; p < FEATURES / 2; p++) {
        int32_t pair;
        __builtin_memcpy(&pair, plane->weights + 2 * p, sizeof pair);
        wide.weights[p] = _mm256_set1_epi32(pair);
    }
    wide.bias = _mm256_set1_epi32(plane->bias);
    return wide;
}

/* Of eight blocks, from their three pairs of features. */
INLINE __m256i heights(const wide_plane *plane, const __m256i pairs[FEATURES / 2]) {
    __m256i total = plane->bias;
    for (int p = 0; p < FEATURES / 2; p++) total = plus_products(total, pairs[p], plane->weights[p]);
    return total;
}

EVQ_AVX2_FUNCTION static void measure(const uint8_t *blocks, int32_t count, evq_moments *moments) {
    moments->count = (uint32_t)count;
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        __m256i sums = _mm256_and_si256(widened(blocks + count - GROUP), last_lanes(count % GROUP));
        __m256i squares = _mm256_madd_epi16(sums, sums);
        for (int32_t i = 0; i + GROUP <= count; i += GROUP) {
            __m256i values = widened(blocks + i);
            sums = _mm256_add_epi16(sums, values);
            squares = plus_products(squares, values, values);
        }
        moments->sums[f] = total_of_halves(sums);
        moments->squares[f] = total_of(squares);
    }
}

/* Adds a group's wanted blocks that lie above a plane to `sums`, whose last vector counts them. */
INLINE void add_above(const uint8_t *blocks, const wide_plane *plane, __m256i wanted, __m256i sums[FEATURES + 1]) {
    __m256i values[FEATURES], low[FEATURES / 2], high[FEATURES / 2];
    for (int f = 0; f < FEATURES; f++) values[f] = widened(blocks + f * BLOCKS);
    for (int p = 0; p < FEATURES / 2; p++) {
        low[p] = _mm256_unpacklo_epi16(values[2 * p], values[2 * p + 1]);
        high[p] = _mm256_unpackhi_epi16(values[2 * p], values[2 * p + 1]);
    }
    __m256i clipped = _mm256_packs_epi32(heights(plane, low), heights(plane, high));
    __m256i above = _mm256_and_si256(_mm256_cmpgt_epi16(clipped, _mm256_setzero_si256()), wanted);
    for (int f = 0; f < FEATURES; f++) sums[f] = _mm256_add_epi16(sums[f], _mm256_and_si256(values[f], above));
    sums[FEATURES] = _mm256_sub_epi16(sums[FEATURES], above);
}

EVQ_AVX2_FUNCTION static void sum_above(const uint8_t *blocks, int32_t count, const evq_plane *plane,
                                        evq_moments *above) {
    wide_plane wide = spread_out(plane);
    __m256i sums[FEATURES + 1];
    for (int f = 0; f <= FEATURES; f++) sums[f] = _mm256_setzero_si256();
    for (int32_t i = 0; i + GROUP <= count; i += GROUP) add_above(blocks + i, &wide, _mm256_set1_epi16(-1), sums);
    add_above(blocks + count - GROUP, &wide, last_lanes(count % GROUP), sums);
    for (int f = 0; f < FEATURES; f++) above->sums[f] = total_of_halves(sums[f]);
    above->count = total_of_halves(sums[FEATURES]);
}

/* One picture's terms. madd takes signed values, so each square goes in less 2¹⁵. */
INLINE __m256i root_terms(const evq_root_terms *terms, const int vectors, const uint8_t *roots) {
    __m256i total = _mm256_setzero_si256();
    for (int j = 0; j < 16 * vectors; j += 16) {
        __m256i d = _mm256_sub_epi16(widened(roots + j), widened(terms->centre + j));
        __m256i squares = _mm256_xor_si256(_mm256_mullo_epi16(d, d), _mm256_set1_epi16(INT16_MIN));
        total = plus_products(plus_products(total, squares, load(terms->count + j)), d, load(terms->slope + j));
    }
    return total;
}

INLINE void sum_roots_of(const evq_root_terms *terms, const int vectors, const uint8_t *roots, int32_t count,
                         uint32_t *__restrict totals) {
    __m256i counts = _mm256_setzero_si256();
    for (int j = 0; j < 16 * vectors; j += 16) counts = _mm256_add_epi16(counts, load(terms->count + j));
    uint32_t constant = terms->constant + (total_of_halves(counts) << 15); /* makes up for each square's 2¹⁵ */
    int32_t i = 0;
    for (; i + 4 <= count; i += 4) { /* four pictures share the work of summing across lanes */
        __m256i pairs[2];
        for (int p = 0; p < 2; p++, roots += 2 * terms->width) {
            __m256i first = root_terms(terms, vectors, roots);
            pairs[p] = _mm256_hadd_epi32(first, root_terms(terms, vectors, roots + terms->width));
        }
        __m256i halves = _mm256_hadd_epi32(pairs[0], pairs[1]);
        __m128i four = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
        _mm_storeu_si128((__m128i *)(totals + i), _mm_add_epi32(four, _mm_set1_epi32((int32_t)constant)));
    }
    for (; i < count; i++, roots += terms->width) totals[i] = constant + total_of(root_terms(terms, vectors, roots));
}

EVQ_AVX2_FUNCTION static void sum_roots(const evq_root_terms *terms, const uint8_t *roots, int32_t count,
                                        uint32_t *totals) {
    int vectors = (terms->width + 15) / 16;
    if (vectors == 4) sum_roots_of(terms, 4, roots, count, totals); /* nine regions' terms stay in registers */
    else sum_roots_of(terms, vectors, roots, count, totals);
}

/* The low sides in the first eight bytes, and the high sides in the rest. */
INLINE __m128i box_sides(const uint8_t *children, int32_t splits) {
    __m128i low = _mm_set1_epi8(-1), high = _mm_setzero_si128();
    do {
        __m128i first = _mm_loadl_epi64((const __m128i *)children);
        __m128i second = _mm_srli_epi64(_mm_loadl_epi64((const __m128i *)(children + 4)), 16);
        low = _mm_min_epu8(low, _mm_min_epu8(first, second));
        high = _mm_max_epu8(high, _mm_max_epu8(first, second));
        children += 2 * FEATURES;
    } while (--splits);
    return _mm_unpacklo_epi64(low, high);
}

INLINE void store_sides(evq_boxes boxes, const int32_t splits, uint8_t sides[][16]) {
    for (int32_t i = 0; i < boxes.count; i++)
        _mm_storeu_si128((__m128i *)sides[i], box_sides(evq_children(boxes, i), splits));
}

/* All the boxes come first, since a byte loads slowly from a vector that has only just been stored. */
EVQ_AVX2_FUNCTION static void box_floors(const evq_tails *tails, evq_boxes boxes, uint32_t *floors) {
    uint8_t sides[BATCH][16];
    if (boxes.splits == 1) store_sides(boxes, 1, sides); /* with no inner loop */
    else store_sides(boxes, boxes.splits, sides);
    for (int32_t i = 0; i < boxes.count; i++) floors[boxes.chosen[i]] = evq_outside(tails, sides[i], sides[i] + 8);
}

INLINE uint32_t sum_savings_of(const int16_t *blocks, int32_t padded, const evq_plane *planes, const int32_t count) {
    __m256i total = _mm256_setzero_si256();
    for (int32_t i = 0; i < padded; i += GROUP, blocks += GROUP * FEATURES) {
        __m256i pairs[FEATURES], first = _mm256_setzero_si256(), second = first;
        for (int p = 0; p < FEATURES; p++) pairs[p] = load(blocks + 16 * p);
        for (int32_t j = 0; j < count; j++) {
            wide_plane plane = spread_out(planes + j);
            first = _mm256_max_epi32(first, heights(&plane, pairs));
            second = _mm256_max_epi32(second, heights(&plane, pairs + FEATURES / 2));
        }
        total = _mm256_add_epi32(total, _mm256_add_epi32(first, second));
    }
    return total_of(total);
}

EVQ_AVX2_FUNCTION static uint32_t sum_savings(const int16_t *blocks, int32_t padded, const evq_plane *planes,
                                              int32_t count) {
    if (count == 1) return sum_savings_of(blocks, padded, planes, 1); /* the plane stays in registers */
    return sum_savings_of(blocks, padded, planes, count);
}

const evq_region_steps evq_region_simd = {measure, sum_above, sum_roots, box_floors, sum_savings, 2};
#endif
