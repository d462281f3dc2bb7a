/* The k nearest of a scan, ties going to the lower position.
 *
 * A scan calls evq_topk_start, then evq_topk_offer for each position, in rising order, whose distance is
 * under `bound`, then evq_topk_finish. `bound` only falls, so a partial sum that reaches it may be abandoned. */
#ifndef EVQ_TOPK_H
#define EVQ_TOPK_H

#include "../arch/kernels.h"

#define EVQ_NO_BOUND (UINT32_C(1) << 31)

/* Turns a scan's distance into the one that counts, which is no less. */
typedef struct {
    uint32_t (*apply)(const void *data, uint32_t distance, uint32_t position); /* or NULL */
    const void *data;
} evq_adjustment;

static inline uint32_t evq_adjusted(evq_adjustment by, uint32_t distance, uint32_t position) {
    return by.apply ? by.apply(by.data, distance, position) : distance;
}

typedef struct {
    uint64_t *keys; /* distance << 32 | position: a max-heap until finished, then ascending */
    int32_t size, k;
    uint32_t bound;
    evq_adjustment adjustment;
} evq_topk;

/* keys has room for k >= 1. Distances of `bound` or more are left out. */
static inline evq_topk evq_topk_start(uint64_t *keys, int32_t k, uint32_t bound) {
    evq_topk top = {keys, 0, k, bound, {NULL, NULL}};
    return top;
}

void evq_topk_offer(evq_topk *top, uint32_t distance, uint32_t position);

/* Sorts the keys and returns how many there are. */
int32_t evq_topk_finish(evq_topk *top);

#endif
