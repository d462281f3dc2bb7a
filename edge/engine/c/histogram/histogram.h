/* The steps of the histogram methods that have AVX2 and NEON versions.
 *
 * A strip is `count` 4×4 blocks side by side, whose four rows lie `pitch` bytes apart. The SIMD versions need a count
 * that is a multiple of STRIP_STEP. */
#ifndef EVQ_HISTOGRAM_H
#define EVQ_HISTOGRAM_H

#include "../search/topk.h"

enum { PIXELS = 16, MAX_CODEWORDS = 256, STRIP_STEP = 8, MAX_STRIP = 96 };

typedef struct {
    const uint8_t *pixels;
    ptrdiff_t pitch;
    int32_t count;
} evq_strip;

typedef struct {
    /* Each block's sum. */
    void (*sum)(evq_strip strip, uint16_t *sums);
    /* Each block's nearest codeword, ties going to the lower. */
    void (*search)(evq_strip strip, const uint8_t *codebook, int32_t size, uint8_t *indices);
    /* Each block less its codeword, plus 128 and clipped, as a strip of pitch 4 × MAX_STRIP. */
    void (*subtract)(evq_strip strip, const uint8_t *codebook, const uint8_t *indices, uint8_t *residuals);
    /* The L1 distance from a query to each of `count` histograms. The SIMD versions need at least 16 bins. */
    void (*distances)(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count, uint32_t *out);
} evq_histogram_steps;

/* Offers each of `count` histograms as position `first` and up. */
void evq_histogram_offer(evq_topk *top, const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count,
                         uint32_t first, int32_t simd);

extern const evq_histogram_steps evq_histogram_plain;

#if defined(EVQ_AVX2) || defined(EVQ_NEON)
extern const evq_histogram_steps evq_histogram_simd;
#else
#define evq_histogram_simd evq_histogram_plain
#endif

#endif
