#include "topk.h"

/* Puts key at `at`, then lets it sink to its place among the first `size` keys. */
static void sink(uint64_t *keys, int32_t size, int32_t at, uint64_t key) {
    while (at < size / 2) {
        int32_t child = 2 * at + 1;
        if (child + 1 < size && keys[child + 1] > keys[child]) child++;
        if (keys[child] <= key) break;
        keys[at] = keys[child];
        at = child;
    }
    keys[at] = key;
}

static void make_heap(uint64_t *keys, int32_t size) {
    for (int32_t at = size / 2; at-- > 0;) sink(keys, size, at, keys[at]);
}

void evq_topk_offer(evq_topk *top, uint32_t distance, uint32_t position) {
    if (distance >= top->bound || (distance = evq_adjusted(top->adjustment, distance, position)) >= top->bound) return;
    uint64_t key = (uint64_t)distance << 32 | position;
    if (top->size == top->k) {
        sink(top->keys, top->size, 0, key);
    } else {
        top->keys[top->size++] = key;
        if (top->size < top->k) return;
        make_heap(top->keys, top->size);
    }
    top->bound = (uint32_t)(top->keys[0] >> 32);
}

int32_t evq_topk_finish(evq_topk *top) {
    if (top->size < top->k) make_heap(top->keys, top->size);
    for (int32_t last = top->size; last-- > 1;) {
        uint64_t key = top->keys[last];
        top->keys[last] = top->keys[0];
        sink(top->keys, last, 0, key);
    }
    return top->size;
}

EVQ_API int32_t evq_smallest(const uint32_t *distances, int32_t count, uint64_t *keys, int32_t k, uint32_t bound) {
    evq_topk top = evq_topk_start(keys, k, bound);
    for (int32_t i = 0; i < count; i++)
        if (distances[i] < top.bound) evq_topk_offer(&top, distances[i], (uint32_t)i);
    return evq_topk_finish(&top);
}
