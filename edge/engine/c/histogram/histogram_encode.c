/* From a thumbnail's 4×4 blocks to codeword indices and their histograms. */
#include "histogram.h"

enum { BLOCK_SUMS = PIXELS * 255 + 1, CODES = 64, PAIRS_BYTES = 256 * 256, MERGE_BYTES = CODES * CODES };

/* A stage quantises the mean if it has `means`, looks up if it has `pairs`, and otherwise searches. */
typedef struct {
    const uint8_t *codebook, *means, *pairs, *merges;
    int32_t size;
} stage;

static inline size_t pair_code(const uint8_t *pairs, const uint8_t *pixels) {
    uint16_t both; /* every target is little-endian, so this is right × 256 + left */
    __builtin_memcpy(&both, pixels, sizeof both);
    return pairs[both];
}

/* The code of the upper or lower half of a block. */
static inline size_t half_code(const uint8_t *pairs, const uint8_t *squares, const uint8_t *halves,
                               const uint8_t *upper, const uint8_t *lower) {
    size_t left = squares[pair_code(pairs, lower) * CODES + pair_code(pairs, upper)];
    size_t right = squares[pair_code(pairs, lower + 2) * CODES + pair_code(pairs, upper + 2)];
    return halves[right * CODES + left];
}

static void look_up(evq_strip strip, const uint8_t *pairs, const uint8_t *merges, uint8_t *indices) {
    const uint8_t *halves = merges + MERGE_BYTES, *wholes = halves + MERGE_BYTES, *at = strip.pixels;
    for (int32_t b = 0; b < strip.count; b++, at += 4) {
        size_t upper = half_code(pairs, merges, halves, at, at + strip.pitch);
        size_t lower = half_code(pairs, merges, halves, at + 2 * strip.pitch, at + 3 * strip.pitch);
        indices[b] = wholes[lower * CODES + upper];
    }
}

static void quantise(const evq_histogram_steps *steps, evq_strip strip, stage by, uint8_t *indices) {
    if (by.means) {
        uint16_t sums[MAX_STRIP];
        steps->sum(strip, sums);
        UNROLLED for (int32_t b = 0; b < strip.count; b++) indices[b] = by.means[sums[b]];
    } else if (by.pairs) {
        look_up(strip, by.pairs, by.merges, indices);
    } else {
        steps->search(strip, by.codebook, by.size, indices);
    }
}

/* Four tallies take turns, so that a run of one value does not wait on its own last store. */
static void tally(const uint8_t *values, int32_t count, uint32_t totals[256]) {
    uint32_t tallies[4][256];
    for (int v = 0; v < 256; v++) tallies[0][v] = tallies[1][v] = tallies[2][v] = tallies[3][v] = 0;
    int32_t i = 0;
    for (; i + 4 <= count; i += 4)
        UNROLLED for (int t = 0; t < 4; t++) tallies[t][values[i + t]]++;
    for (; i < count; i++) tallies[0][values[i]]++;
    for (int v = 0; v < 256; v++) totals[v] = tallies[0][v] + tallies[1][v] + tallies[2][v] + tallies[3][v];
}

static void index_plane(const uint8_t *plane, int32_t rows, int32_t columns, const stage *stages, int32_t count,
                        uint8_t *indices, int32_t simd) {
    const evq_histogram_steps *steps = simd && columns % STRIP_STEP == 0 ? &evq_histogram_simd : &evq_histogram_plain;
    for (int32_t row = 0; row < rows; row++)
        for (int32_t left = 0; left < columns; left += MAX_STRIP) {
            int32_t blocks = columns - left < MAX_STRIP ? columns - left : MAX_STRIP;
            evq_strip strip = {plane + row * columns * PIXELS + 4 * left, 4 * columns, blocks};
            uint8_t *first = indices + row * columns + left, residuals[MAX_STRIP * PIXELS];
            quantise(steps, strip, stages[0], first);
            if (count == 1) continue;
            steps->subtract(strip, stages[0].codebook, first, residuals);
            quantise(steps, (evq_strip){residuals, 4 * MAX_STRIP, blocks}, stages[1], first + rows * columns);
        }
}

EVQ_API void evq_index_blocks(const uint8_t *thumbnail, int32_t rows, int32_t columns, int32_t stage_count,
                              const int32_t *sizes, const uint8_t *codebooks, const uint8_t *means,
                              const uint8_t *pairs, const uint8_t *merges, uint8_t *indices, uint16_t *counts,
                              int32_t simd) {
    int32_t blocks = rows * columns;
    for (int channel = 0; channel < 3; channel++) {
        stage stages[2] = {{0}, {0}};
        for (int s = 0; s < stage_count; s++) {
            stages[s] = (stage){codebooks, means && !s ? means + channel * BLOCK_SUMS : NULL, pairs, merges, *sizes++};
            codebooks += stages[s].size * PIXELS;
            if (pairs && !stages[s].means) pairs += PAIRS_BYTES, merges += 3 * MERGE_BYTES;
        }
        index_plane(thumbnail + channel * blocks * PIXELS, rows, columns, stages, stage_count, indices, simd);
        for (int s = 0; s < stage_count; s++, indices += blocks) {
            uint32_t totals[256];
            tally(indices, blocks, totals);
            for (int32_t j = 0; j < stages[s].size; j++) *counts++ = (uint16_t)totals[j];
        }
    }
}

EVQ_API void evq_count_colors(const uint8_t *planes, int32_t pixels, const int32_t *sizes, uint16_t *counts) {
    for (int channel = 0; channel < 3; channel++, planes += pixels) {
        uint32_t totals[256];
        tally(planes, pixels, totals);
        for (int32_t bin = 0, value = 0; bin < sizes[channel]; bin++) {
            uint32_t total = PIXELS / 2;
            for (; value * sizes[channel] >> 8 == bin; value++) total += totals[value];
            *counts++ = (uint16_t)(total / PIXELS);
        }
    }
}
