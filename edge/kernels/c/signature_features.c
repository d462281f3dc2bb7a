/* From a thumbnail to the powers of its code histograms. Its reference is signature_features.py, which explains each step.
 *
 * Every loop along a row has a fixed length and no branch, so that the compiler turns it into NEON or, in the
 * second copy that the end of this file asks for, AVX2. Right shifts of negative values round down. */
#include "kernels.h"

#define INLINE static inline __attribute__((always_inline))

enum { SIDE = 128, HALF = 64, INNER = 60, PHASES = 64, ROW_PHASE = 23, ROOTS = 2048 };

/* Rows are worked on at their full width, past the inner pixels, so the last one reads a little beyond its plane. */
enum { AREA = HALF * HALF, SLACK = 32 };

/* Where each group of features starts. */
enum {
    FINE_EDGES = 32,
    COARSE_EDGES = FINE_EDGES + 128,
    FINE_PATTERNS = COARSE_EDGES + 128,
    STRONG_PATTERNS = FINE_PATTERNS + 256,
    WIDE_PATTERNS = STRONG_PATTERNS + 256,
    BALANCED = WIDE_PATTERNS + 256,
    COLOUR = BALANCED + 363,
    STEP = COLOUR + 441,
    SPOT = STEP + 363,
    FEATURES = SPOT + 343 + 26
};

typedef struct {
    uint8_t luma[AREA + SLACK];
    int16_t planes[3][AREA + SLACK]; /* Cb and Cr about zero, then Y */
    uint16_t counts[FEATURES];       /* at most 2 maps x 3600 pixels x a mean weight of 4.3 */
} Work;

INLINE int16_t least(int16_t a, int16_t b) { return a < b ? a : b; }
INLINE int16_t most(int16_t a, int16_t b) { return a > b ? a : b; }
INLINE int16_t size_of(int16_t value) { return (int16_t)__builtin_abs(value); }
INLINE int8_t narrowed(int16_t value) { return (int8_t)least(most(value, -128), 127); }

/* Means of 2x2 pixels, less `zero`. Returns their total. */
INLINE int32_t halve(const uint8_t *restrict plane, int16_t zero, int16_t *restrict half) {
    for (int y = 0; y < HALF; y++, plane += 2 * SIDE)
        for (int x = 0; x < HALF; x++) {
            uint16_t above, below; /* two pixels each, which spares the compiler a shuffle */
            __builtin_memcpy(&above, plane + 2 * x, 2);
            __builtin_memcpy(&below, plane + SIDE + 2 * x, 2);
            uint16_t sum = (uint16_t)((above & 255) + (above >> 8) + (below & 255) + (below >> 8) + 2);
            half[y * HALF + x] = (int16_t)((sum >> 2) - zero);
        }
    int32_t total = 0;
    for (int i = 0; i < AREA; i++) total += half[i];
    for (int i = AREA; i < AREA + SLACK; i++) half[i] = 0;
    return total;
}

/* The rows that say whether a picture is grey, and the steepest casts that a grey one may have. */
enum { MIDDLE_START = 8 * HALF, MIDDLE_END = AREA - 8 * HALF, PURPLE_CAST = 48, OTHER_CAST = 5 };

INLINE int32_t middle_total(const int16_t *restrict plane, int32_t total) {
    for (int i = 0; i < MIDDLE_START; i++) total -= plane[i] + plane[MIDDLE_END + i];
    return total;
}

/* How many samples of sign x chroma stray from slope x luma / 128. */
INLINE int32_t strays(const int16_t *restrict chroma, const int16_t *restrict luma, int16_t sign, int16_t slope) {
    int16_t margin = (int16_t)(2 + (3 * slope >> 2));
    uint16_t count = 0;
    for (int i = MIDDLE_START; i < MIDDLE_END; i++) {
        int16_t cast = (int16_t)(luma[i] * slope) >> 7;
        count += size_of((int16_t)(chroma[i] * sign - cast)) > margin;
    }
    return count;
}

/* Scales chroma by about 1 / luma. Returns half of its mean. */
INLINE int16_t unshade(int16_t *restrict chroma, const int16_t *restrict luma) {
    int32_t total = 0;
    for (int i = 0; i < AREA; i++) {
        int16_t gain = most((int16_t)(44 - (luma[i] >> 2)), (int16_t)(24 - (luma[i] >> 4)));
        chroma[i] = least(most((int16_t)(chroma[i] * gain + 8) >> 4, -127), 127);
    }
    for (int i = 0; i < AREA; i++) total += chroma[i];
    return (int16_t)((total + 4096) >> 13);
}

/* For each column of a row of cells, |slope| in eight directions, summed over the six inner rows. */
INLINE void sum_slopes(const uint8_t *restrict luma, int side, uint16_t *restrict slopes) {
    for (int x = 0; x < side; x++) {
        uint16_t sums[8] = {0};
#pragma GCC unroll 6
        for (int y = 1; y < 7; y++) {
            const uint8_t *at = luma + y * side + x;
            int16_t across = (int16_t)(at[1] - at[-1]), down = (int16_t)(at[side] - at[-side]);
            int16_t rising = (int16_t)(down + across), falling = (int16_t)(down - across);
            sums[0] += (uint16_t)size_of(across);
            sums[1] += (uint16_t)size_of((int16_t)(rising + across));
            sums[2] += (uint16_t)size_of(rising);
            sums[3] += (uint16_t)size_of((int16_t)(rising + down));
            sums[4] += (uint16_t)size_of(down);
            sums[5] += (uint16_t)size_of((int16_t)(falling + down));
            sums[6] += (uint16_t)size_of(falling);
            sums[7] += (uint16_t)size_of((int16_t)(falling - across));
        }
        UNROLLED
        for (int d = 0; d < 8; d++) slopes[d * side + x] = sums[d];
    }
    for (int d = 0; d < 8; d++) slopes[d * side] = slopes[d * side + side - 1] = 0;
}

INLINE void add_pairs(const uint16_t *restrict values, int count, uint16_t *restrict sums) {
    for (int i = 0; i < count; i++) sums[i] = values[2 * i] + values[2 * i + 1];
}

INLINE uint16_t region_weight(int region, int cell, int cells) {
    int16_t centre = least(most((int16_t)((2 * cell + 1) * (16 / cells)), 4), 28);
    return (uint16_t)most(0, (int16_t)(8 - size_of((int16_t)(centre - 4 - 8 * region))));
}

INLINE void orientations(const uint8_t *restrict luma, int side, uint16_t *restrict counts) {
    static const uint32_t bends[8] = {4, 1, 3, 1, 4, 1, 3, 1}, gains[8] = {4, 9, 6, 9, 4, 9, 6, 9};
    const int cells = side / 8;
    uint16_t bands[4][8 * 16] = {{0}}; /* shares of at most 256, times weights that add up to 32 */
    for (int row = 0; row < cells; row++) {
        uint16_t slopes[8 * SIDE], pairs[4 * SIDE], fours[2 * SIDE], sums[10 * 16], shares[8 * 16];
        uint32_t contrast[8 * 16], scales[16];
        sum_slopes(luma + row * 8 * side, side, slopes);
        add_pairs(slopes, 4 * side, pairs);
        add_pairs(pairs, 2 * side, fours);
        add_pairs(fours, side, sums + cells); /* 48 pixels x 765 fit in 16 bits */
        for (int c = 0; c < cells; c++) {     /* the directions form a ring */
            sums[c] = sums[8 * cells + c];
            sums[9 * cells + c] = sums[cells + c];
            scales[c] = 1152;
        }
        for (int d = 0; d < 8; d++)
            for (int c = 0; c < cells; c++) {
                int at = d * cells + c;
                contrast[at] = (sums[at] + sums[at + 2 * cells] - bends[d] * sums[at + cells]) * gains[d];
                scales[c] += contrast[at];
            }
        for (int c = 0; c < cells; c++) scales[c] = (1u << 24) / scales[c];
        for (int d = 0; d < 8; d++)
            for (int c = 0; c < cells; c++) contrast[d * cells + c] *= scales[c];
        for (int i = 0; i < side; i++) shares[i] = (uint16_t)(contrast[i] >> 16);
        for (int down = 0; down < 4; down++) {
            uint16_t weight = region_weight(down, row, cells);
            for (int i = 0; weight && i < side; i++) bands[down][i] += shares[i] * weight;
        }
    }
    for (int across = 0; across < 4; across++) {
        int16_t weights[16];
        for (int c = 0; c < cells; c++) weights[c] = (int16_t)region_weight(across, c, cells);
        for (int i = 0; i < 32; i++) {
            int32_t total = 0;
            for (int c = 0; c < cells; c++) total += (int16_t)bands[i >> 3][(i & 7) * cells + c] * weights[c];
            counts[(i >> 3) * 32 + across * 8 + (i & 7)] = (uint16_t)(total / (cells * cells / 2));
        }
    }
}

/* The patterns of a row of pixels. */
INLINE void patterns(const uint8_t *restrict at, int side, int reach, uint8_t margin, uint8_t *restrict codes) {
    const int down = reach * side;
    const int ring[8] = {-down - reach, -down, -down + reach, reach, down + reach, down, down - reach, -reach};
    for (int x = 0; x < side; x++) {
        uint8_t top = (uint8_t)(255 - margin), limit = (uint8_t)((at[x] < top ? at[x] : top) + margin), code = 0;
        UNROLLED
        for (int n = 0; n < 8; n++) code = (uint8_t)(code + code + (at[x + ring[n]] > limit));
        codes[x] = code;
    }
}

/* Appends an axis to a row's codes: how many of `size` boundaries each value passes. Returns the next axis's. */
INLINE const int8_t *quantise(const int8_t *restrict values, const int8_t *restrict boundaries, int size,
                              uint16_t *restrict codes) {
    for (int x = 0; x < HALF; x++) {
        uint8_t level = 0;
#pragma GCC unroll 10
        for (int n = 0; n < size; n++) level += values[x] > boundaries[n * 2 * PHASES + x];
        codes[x] = (uint16_t)(codes[x] * (size + 1) + level);
    }
    return boundaries + size * 2 * PHASES;
}

/* Steps from the pixel one before to the one two after, turned to run from dark to light. */
INLINE const int8_t *step_codes(const Work *work, int at, int stride, const int8_t *boundaries,
                                uint16_t *restrict codes) {
    int8_t steps[3][HALF];
    const int16_t *luma = work->planes[2] + at;
    for (int x = 0; x < HALF; x++) {
        int16_t flip = (int16_t)(luma[x + 2 * stride] - luma[x - stride]) >> 15;
#pragma GCC unroll 3
        for (int p = 0; p < 3; p++) {
            int16_t step = (int16_t)(work->planes[p][at + x + 2 * stride] - work->planes[p][at + x - stride]);
            steps[p][x] = narrowed((int16_t)((step ^ flip) - flip));
        }
    }
    return quantise(steps[2], quantise(steps[1], quantise(steps[0], boundaries, 10, codes), 10, codes), 2, codes);
}

/* Counts the codes of one row of inner pixels. Returns the sum of its edges. */
INLINE int32_t count_row(Work *work, const uint8_t *luma, int y, const int16_t casts[2], const int8_t *boundaries) {
    const int at = (y + 2) * HALF + 2;
    const int16_t *light = work->planes[2] + at;
    uint8_t fine[SIDE], strong[HALF], wide[HALF], weights[HALF];
    uint16_t codes[5][HALF] = {{0}};
    int8_t edges[HALF], values[HALF];
    patterns(luma + (2 * y + 4) * SIDE + 4, SIDE, 1, 6, fine);
    patterns(work->luma + at, HALF, 1, 12, strong);
    patterns(work->luma + at, HALF, 2, 5, wide);
    for (int x = 0; x < HALF; x++) {
        int16_t across = size_of((int16_t)(light[x + 1] - light[x - 1]));
        edges[x] = (int8_t)least((int16_t)(across + size_of((int16_t)(light[x + HALF] - light[x - HALF]))), 127);
    }

    boundaries += y * ROW_PHASE % PHASES;
    for (int p = 0; p < 2; p++) {
        for (int x = 0; x < HALF; x++) values[x] = narrowed((int16_t)(work->planes[p][at + x] - casts[p]));
        boundaries = quantise(values, boundaries, 10, codes[0]);
    }
    boundaries = quantise(edges, boundaries, 2, codes[0]);
    for (int p = 0; p < 2; p++) {
        for (int x = 0; x < HALF; x++) values[x] = (int8_t)work->planes[p][at + x];
        boundaries = quantise(values, boundaries, 6, codes[1]);
    }
    for (int x = 0; x < HALF; x++) values[x] = (int8_t)(work->luma[at + x] - 128);
    boundaries = quantise(values, quantise(edges, boundaries, 2, codes[1]), 2, codes[1]);
    step_codes(work, at, 1, boundaries, codes[2]);
    boundaries = step_codes(work, at, HALF, boundaries, codes[3]);
    for (int p = 0; p < 3; p++) {
        const int16_t *plane = work->planes[p] + at;
        for (int x = 0; x < HALF; x++) {
            int16_t around = (int16_t)(plane[x - 2] + plane[x + 2] + plane[x - 2 * HALF] + plane[x + 2 * HALF] + 2);
            values[x] = narrowed((int16_t)(plane[x] - (around >> 2)));
        }
        boundaries = quantise(values, boundaries, 6, codes[4]);
    }

    int16_t height = (int16_t)(least((int16_t)y, (int16_t)(INNER - 1 - y)) + 2);
    uint16_t total = 0, *counts = work->counts;
    for (int16_t x = 0; x < HALF; x++) {
        weights[x] = (uint8_t)((int16_t)((least(x, (int16_t)(INNER - 1 - x)) + 2) * height + 32) >> 6);
        total += x < INNER ? (uint8_t)edges[x] : 0;
    }
    for (int x = 0; x < INNER; x++) { /* eight histograms at once, so that a run of one code does not stall */
        uint16_t weight = weights[x];
        counts[FINE_PATTERNS + fine[2 * x]]++;
        counts[STRONG_PATTERNS + strong[x]] += weight;
        counts[WIDE_PATTERNS + wide[x]] += weight;
        counts[STEP + codes[2][x]] += weight;
        counts[BALANCED + codes[0][x]] += weight;
        counts[COLOUR + codes[1][x]]++;
        counts[SPOT + codes[4][x]] += weight;
        counts[STEP + codes[3][x]] += weight;
    }
    return total;
}

INLINE void scale_counts(uint16_t *counts, int first, int last, int shift) {
    for (int i = first; i < last; i++) counts[i] = (uint16_t)(counts[i] + (1 << shift >> 1)) >> shift;
}

INLINE int32_t features(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *restrict powers,
                        uint8_t *restrict values) {
    Work work;
    int16_t *luma = work.planes[2], casts[2];
    int32_t totals[3] = {halve(thumbnail, 0, luma)}, neutral = 0, tinted = 0, edges = 0;
    for (int p = 0; p < 2; p++) totals[p + 1] = halve(thumbnail + (p + 1) * SIDE * SIDE, 128, work.planes[p]);
    for (int i = 0; i < AREA + SLACK; i++) work.luma[i] = (uint8_t)luma[i];
    int32_t light = middle_total(luma, totals[0]);
    int32_t excess[2] = {middle_total(work.planes[0], totals[1]), middle_total(work.planes[1], totals[2])};
    int32_t steepest = excess[0] > 0 && excess[1] > 0 ? PURPLE_CAST : OTHER_CAST;
    for (int p = 0; p < 2; p++) {
        int16_t sign = excess[p] < 0 ? -1 : 1;
        int32_t slope = (excess[p] * sign * 128 + light / 2) / (light + 1);
        if (neutral <= 16) neutral += strays(work.planes[p], luma, 1, 0);
        if (tinted <= 16) tinted += strays(work.planes[p], luma, sign, (int16_t)(slope < steepest ? slope : steepest));
        casts[p] = unshade(work.planes[p], luma);
    }

    for (int i = 0; i < FEATURES; i++) work.counts[i] = 0;
    orientations(thumbnail, SIDE, work.counts + FINE_EDGES);
    orientations(work.luma, HALF, work.counts + COARSE_EDGES);
    for (int y = 0; y < INNER; y++) edges += count_row(&work, thumbnail, y, casts, boundaries);
    scale_counts(work.counts, STRONG_PATTERNS, COLOUR, 2);
    scale_counts(work.counts, STEP, SPOT, 3);
    scale_counts(work.counts, SPOT, FEATURES, 2);
    for (int i = 0; i < FEATURES; i++) work.counts[i] = work.counts[i] < ROOTS ? work.counts[i] : ROOTS - 1;
    for (int i = FINE_EDGES; i < FEATURES; i++) values[i] = powers[work.counts[i]];

    int16_t flatness = most(0, (int16_t)(36 - edges / 200));
    for (int p = 0; p < 3; p++)
        for (int knot = 0; knot < 10; knot++) {
            int16_t away = size_of((int16_t)((totals[p] >> 12) + (p ? 128 : 0) - 28 * knot));
            values[10 * p + knot] = (uint8_t)(most(0, (int16_t)(28 - away)) * flatness >> 3);
        }
    values[30] = values[31] = 0;
    return (flatness ? neutral : tinted) <= 16;
}

#ifdef EVQ_AVX2
EVQ_AVX2_FUNCTION static int32_t features_avx2(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *powers,
                                               uint8_t *values) {
    return features(thumbnail, boundaries, powers, values);
}
#endif

/* Writes the features and returns whether the picture is grey. */
EVQ_API int32_t evq_signature_features(const uint8_t *thumbnail, const int8_t *boundaries, const uint8_t *powers,
                                       uint8_t *values) {
#ifdef EVQ_AVX2
    if (evq_simd) return features_avx2(thumbnail, boundaries, powers, values);
#endif
    return features(thumbnail, boundaries, powers, values);
}
