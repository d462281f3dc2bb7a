/* Ranking histograms by L1 distance. */
#include "histogram.h"

enum { BATCH = 128 };

void evq_histogram_offer(evq_topk *top, const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count,
                         uint32_t first, int32_t simd) {
    const evq_histogram_steps *steps = simd && bins >= 16 ? &evq_histogram_simd : &evq_histogram_plain;
    for (int32_t start = 0; start < count; start += BATCH) {
        uint32_t distances[BATCH];
        int32_t batch = count - start < BATCH ? count - start : BATCH;
        steps->distances(query, histograms + (size_t)start * (size_t)bins, bins, batch, distances);
        for (int32_t i = 0; i < batch; i++)
            if (distances[i] < top->bound) evq_topk_offer(top, distances[i], first + (uint32_t)(start + i));
    }
}

EVQ_API int32_t evq_histogram_scan(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count,
                                   int32_t simd, uint64_t *keys, int32_t k, uint32_t bound) {
    evq_topk top = evq_topk_start(keys, k, bound);
    evq_histogram_offer(&top, query, histograms, bins, count, 0, simd);
    return evq_topk_finish(&top);
}
