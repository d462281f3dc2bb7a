/* Ranking histograms by L1 distance. */
#include "histogram.h"
#include "../search/topk.h"

enum { BATCH = 128 };

EVQ_API int32_t evq_histogram_scan(const uint16_t *query, const uint16_t *histograms, int32_t bins, int32_t count,
                                   int32_t simd, uint64_t *keys, int32_t k, uint32_t bound) {
    const evq_histogram_steps *steps = simd && bins >= 16 ? &evq_histogram_simd : &evq_histogram_plain;
    evq_topk top = evq_topk_start(keys, k, bound);
    for (int32_t first = 0; first < count; first += BATCH) {
        uint32_t distances[BATCH];
        int32_t batch = count - first < BATCH ? count - first : BATCH;
        steps->distances(query, histograms + (size_t)first * (size_t)bins, bins, batch, distances);
        for (int32_t i = 0; i < batch; i++)
            if (distances[i] < top.bound) evq_topk_offer(&top, distances[i], (uint32_t)(first + i));
    }
    return evq_topk_finish(&top);
}
