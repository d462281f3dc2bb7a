/* Growing and pruning tree-structured codebooks. Twin of region_tree.py. */
#include "region.h"

enum { LLOYD_STEPS = 8, MAX_NODES = 2 * MAX_LEAVES - 1 };

typedef struct {
    int32_t start; /* of its blocks, which lie together */
    evq_moments moments;
    uint32_t distortion;
    uint8_t codeword[FEATURES];
    uint8_t divided;
} node;

void evq_measure(const uint8_t *blocks, int32_t count, evq_moments *moments) {
    moments->count = (uint32_t)count;
    for (int f = 0; f < FEATURES; f++, blocks += BLOCKS) {
        uint32_t sum = 0, squares = 0;
        for (int32_t i = 0; i < count; i++) {
            sum += blocks[i];
            squares += (uint32_t)(blocks[i] * blocks[i]);
        }
        moments->sums[f] = sum;
        moments->squares[f] = squares;
    }
}

static void find_centroid(const evq_moments *moments, uint8_t *codeword) {
    for (int f = 0; f < FEATURES; f++)
        codeword[f] = (uint8_t)((moments->sums[f] + moments->count / 2) / moments->count);
}

static void settle(node *part, const uint8_t *blocks, int32_t start, uint32_t count) {
    part->start = start;
    part->divided = 0;
    evq_measure(blocks + start, (int32_t)count, &part->moments);
    find_centroid(&part->moments, part->codeword);
    part->distortion = evq_distortion(&part->moments, part->codeword);
}

static inline int32_t height(const evq_plane *plane, const uint8_t *block) {
    int32_t total = plane->bias;
    for (int f = 0; f < FEATURES; f++) total += plane->weights[f] * block[f * BLOCKS];
    return total;
}

/* The count and the sums of the blocks above a plane. */
static void sum_above(const uint8_t *blocks, int32_t count, evq_plane plane, evq_moments *above) {
    evq_moments found = {0, {0}, {0}};
    for (int32_t i = 0; i < count; i++) {
        uint32_t is_above = height(&plane, blocks + i) > 0;
        found.count += is_above;
        for (int f = 0; f < FEATURES; f++) found.sums[f] += blocks[f * BLOCKS + i] & -is_above;
    }
    *above = found;
}

/* Moves the `above` blocks that lie above a plane behind the others. */
static void partition(uint8_t *blocks, int32_t count, evq_plane plane, int32_t above) {
    for (int32_t low = 0, high = count - above; high < count; low++, high++) {
        while (high < count && height(&plane, blocks + high) > 0) high++;
        if (high == count) return;
        while (height(&plane, blocks + low) <= 0) low++;
        for (int f = 0; f < FEATURES; f++) {
            uint8_t held = blocks[f * BLOCKS + low];
            blocks[f * BLOCKS + low] = blocks[f * BLOCKS + high];
            blocks[f * BLOCKS + high] = held;
        }
    }
}

static evq_plane across_widest_feature(const node *parent) {
    const evq_moments *all = &parent->moments;
    uint32_t most = 0;
    int widest = 0;
    for (int f = 0; f < FEATURES; f++) {
        uint32_t error = all->squares[f] + parent->codeword[f] * (all->count * parent->codeword[f] - 2 * all->sums[f]);
        if (error > most) most = error, widest = f;
    }
    evq_plane plane = {{0}, -(int32_t)(all->sums[widest] / all->count)};
    plane.weights[widest] = 1;
    return plane;
}

static void split(node *parent, uint8_t *blocks, node *children) {
    children[0] = children[1] = *parent;
    parent->divided = 1;
    if (!parent->distortion) return;
    uint8_t *members = blocks + parent->start;
    int32_t count = (int32_t)parent->moments.count;
    evq_plane plane = across_widest_feature(parent);
    evq_moments first, second, moved;
    sum_above(members, count, plane, &second);
    for (int step = 0; step < LLOYD_STEPS; step++) {
        uint8_t codewords[2][FEATURES];
        first.count = parent->moments.count - second.count;
        for (int f = 0; f < FEATURES; f++) first.sums[f] = parent->moments.sums[f] - second.sums[f];
        find_centroid(&first, codewords[0]);
        find_centroid(&second, codewords[1]);
        evq_plane next = evq_plane_between(codewords[0], codewords[1]);
        int same = next.bias == plane.bias;
        for (int f = 0; f < FEATURES; f++) same &= next.weights[f] == plane.weights[f];
        if (same) break;
        sum_above(members, count, next, &moved);
        if (moved.count == 0 || moved.count == parent->moments.count) break;
        plane = next;
        second = moved;
    }
    partition(members, count, plane, (int32_t)second.count);
    settle(&children[0], blocks, parent->start, parent->moments.count - second.count);
    settle(&children[1], blocks, parent->start + count - (int32_t)second.count, second.count);
}

/* Split t divides node parents[t] into nodes 2t + 1 and 2t + 2. */
static void grow(node *nodes, uint8_t *blocks, int splits, int *parents) {
    for (int t = 0; t < splits; t++) {
        int worst = -1;
        for (int n = 0; n <= 2 * t; n++)
            if (!nodes[n].divided && (worst < 0 || nodes[n].distortion > nodes[worst].distortion)) worst = n;
        parents[t] = worst;
        split(&nodes[worst], blocks, &nodes[2 * t + 1]);
    }
}

static uint32_t gain(const node *nodes, const int *parents, int t) {
    return nodes[parents[t]].distortion - nodes[2 * t + 1].distortion - nodes[2 * t + 2].distortion;
}

/* Lists the splits in the reverse of their merging. */
static void prune(node *nodes, const int *parents, int splits, int *order) {
    for (int at = splits; at-- > 0;) {
        int least = -1;
        for (int t = splits; t-- > 0;) {
            if (!nodes[parents[t]].divided || nodes[2 * t + 1].divided || nodes[2 * t + 2].divided) continue;
            if (least < 0 || gain(nodes, parents, t) < gain(nodes, parents, least)) least = t;
        }
        nodes[parents[least]].divided = 0;
        order[at] = least;
    }
}

/* scratch: FEATURES × BLOCKS bytes. */
EVQ_API void evq_grow_trees(const uint8_t *blocks, const int32_t *starts, int32_t regions, int32_t leaves,
                            uint8_t *roots, uint8_t *children, uint8_t *slots, uint32_t *curves, uint8_t *scratch) {
    for (int i = 0; i < FEATURES * BLOCKS; i++) scratch[i] = blocks[i];
    for (int region = 0; region < regions; region++, curves += leaves) {
        node nodes[MAX_NODES];
        int parents[MAX_LEAVES], order[MAX_LEAVES], slot_of[MAX_NODES];
        settle(nodes, scratch, starts[region], (uint32_t)(starts[region + 1] - starts[region]));
        grow(nodes, scratch, leaves - 1, parents);
        prune(nodes, parents, leaves - 1, order);
        for (int f = 0; f < FEATURES; f++) *roots++ = nodes[0].codeword[f];
        curves[0] = nodes[0].distortion;
        slot_of[0] = 0;
        for (int at = 0; at < leaves - 1; at++) {
            int t = order[at];
            slot_of[2 * t + 1] = slot_of[parents[t]];
            slot_of[2 * t + 2] = at + 1;
            if (at) *slots++ = (uint8_t)slot_of[parents[t]];
            for (int child = 1; child <= 2; child++)
                for (int f = 0; f < FEATURES; f++) *children++ = nodes[2 * t + child].codeword[f];
            curves[at + 1] = curves[at] - gain(nodes, parents, t);
        }
    }
}
