/* The k nearest of a scan, ties going to the lower position. Its reference is topk.py.
 *
 * A scan calls evq_topk_start, then evq_topk_offer for each position, in rising order, whose distance is
 * under `bound`, then evq_topk_finish. `bound` only falls, so a partial sum that reaches it may be abandoned. */
#ifndef EVQ_TOPK_H
#define EVQ_TOPK_H

#include "kernels.h"

typedef struct {
    uint64_t *keys; /* distance << 32 | position: a max-heap until finished, then ascending */
    int32_t size, k;
    uint32_t bound;
} evq_topk;

/* keys has room for k >= 1. Distances of `bound` or more are left out. */
static inline evq_topk evq_topk_start(uint64_t *keys, int32_t k, uint32_t bound) {
    evq_topk top = {keys, 0, k, bound};
    return top;
}

void evq_topk_offer(evq_topk *top, uint32_t distance, uint32_t position);

/* Sorts the keys and returns how many there are. */
int32_t evq_topk_finish(evq_topk *top);

#endif
