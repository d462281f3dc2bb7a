/* The histogram methods' steps in plain C. histogram.h describes them. */
#include "../../histogram/histogram.h"

static void sum(evq_strip strip, uint16_t *sums) {
    for (int32_t b = 0; b < strip.count; b++) {
        int total = 0;
        UNROLLED for (int p = 0; p < PIXELS; p++) total += strip.pixels[p / 4 * strip.pitch + 4 * b + p % 4];
        sums[b] = (uint16_t)total;
    }
}

static void search(evq_strip strip, const uint8_t *codebook, int32_t size, uint8_t *indices) {
    for (int32_t b = 0; b < strip.count; b++) {
        uint8_t block[PIXELS];
        UNROLLED for (int p = 0; p < PIXELS; p++)
            block[p] = strip.pixels[p / 4 * strip.pitch + 4 * b + p % 4];
        int32_t least = INT32_MAX;
        for (int32_t j = 0; j < size; j++) {
            int32_t error = 0;
            UNROLLED for (int p = 0; p < PIXELS; p++) {
                int32_t difference = block[p] - codebook[j * PIXELS + p];
                error += difference * difference;
            }
            if (error < least) least = error, indices[b] = (uint8_t)j;
        }
    }
}

static void subtract(evq_strip strip, const uint8_t *codebook, const uint8_t *indices, uint8_t *residuals) {
    for (int32_t b = 0; b < strip.count; b++) {
        const uint8_t *codeword = codebook + indices[b] * PIXELS;
        UNROLLED for (int row = 0; row < 4; row++)
            UNROLLED for (int x = 0; x < 4; x++) {
                int left = strip.pixels[row * strip.pitch + 4 * b + x] - codeword[4 * row + x] + 128;
                residuals[row * 4 * MAX_STRIP + 4 * b + x] = (uint8_t)(left < 0 ? 0 : left > 255 ? 255 : left);
            }
    }
}

static void distances(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count, uint32_t *out) {
    for (int32_t i = 0; i < count; i++, histograms += bins) {
        uint32_t total = 0;
        for (int32_t j = 0; j < bins; j++) {
            int32_t difference = histograms[j] - query[j];
            total += (uint32_t)(difference < 0 ? -difference : difference);
        }
        out[i] = total;
    }
}

const evq_histogram_steps evq_histogram_plain = {sum, search, subtract, distances};
