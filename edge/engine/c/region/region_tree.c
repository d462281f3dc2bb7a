/* Growing and pruning tree-structured codebooks. */
#include "region.h"

enum { LLOYD_STEPS = 8 };

typedef evq_node node;

static void find_centroid(const evq_moments *moments, uint8_t *codeword) {
    for (int f = 0; f < FEATURES; f++)
        codeword[f] = (uint8_t)((moments->sums[f] + moments->count / 2) / moments->count);
}

static node node_of(int32_t start, evq_moments moments) {
    node part = {start, moments, 0, {0}, 0};
    find_centroid(&moments, part.codeword);
    part.distortion = evq_distortion(&moments, part.codeword);
    return part;
}

static evq_moments without(evq_moments all, const evq_moments *part) {
    all.count -= part->count;
    for (int f = 0; f < FEATURES; f++) all.sums[f] -= part->sums[f], all.squares[f] -= part->squares[f];
    return all;
}

/* Moves the `above` blocks that lie above a plane behind the others. */
static void partition(uint8_t *blocks, int32_t count, evq_plane plane, int32_t above) {
    for (int32_t low = 0, high = count - above; high < count; low++, high++) {
        while (high < count && evq_height(&plane, blocks + high) > 0) high++;
        if (high == count) return;
        while (evq_height(&plane, blocks + low) <= 0) low++;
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

/* Divides a node by a cut across its widest feature, and then Lloyd's iteration. If its blocks are all alike, both
 * children repeat it.
 *
 * The last split's children are not divided again, so only the sum of their distortions counts. Their blocks then
 * stay where they are, and the first child takes all the squares. */
static void split(const evq_region_steps *steps, node *parent, uint8_t *blocks, int last, node *children) {
    children[0] = children[1] = *parent;
    parent->divided = 1;
    if (!parent->distortion) return;
    uint8_t *members = blocks + parent->start;
    int32_t count = (int32_t)parent->moments.count;
    evq_plane plane = across_widest_feature(parent);
    evq_moments second = {0, {0}, {0}}, moved = second;
    steps->sum_above(members, count, &plane, &second);
    for (int step = 0; step < LLOYD_STEPS; step++) {
        uint8_t codewords[2][FEATURES];
        evq_moments first = without(parent->moments, &second);
        find_centroid(&first, codewords[0]);
        find_centroid(&second, codewords[1]);
        evq_plane next = evq_plane_between(codewords[0], codewords[1]);
        int same = next.bias == plane.bias;
        for (int f = 0; f < FEATURES; f++) same &= next.weights[f] == plane.weights[f];
        if (same) break;
        steps->sum_above(members, count, &next, &moved);
        if (moved.count == 0 || moved.count == parent->moments.count) break;
        plane = next;
        second = moved;
    }
    int32_t above = (int32_t)second.count;
    if (!last) {
        partition(members, count, plane, above);
        steps->measure(members + count - above, above, &second);
    }
    children[0] = node_of(parent->start, without(parent->moments, &second));
    children[1] = node_of(parent->start + count - above, second);
}

/* Always splits the leaf with the most distortion. Split t divides node parents[t] into nodes 2t + 1 and 2t + 2. */
static void grow(const evq_region_steps *steps, node *nodes, uint8_t *blocks, int splits, int *parents) {
    for (int t = 0; t < splits; t++) {
        int worst = -1;
        for (int n = 0; n <= 2 * t; n++)
            if (!nodes[n].divided && (worst < 0 || nodes[n].distortion > nodes[worst].distortion)) worst = n;
        parents[t] = worst;
        split(steps, &nodes[worst], blocks, t == splits - 1, &nodes[2 * t + 1]);
    }
}

static uint32_t gain(const node *nodes, const int *parents, int t) {
    return nodes[parents[t]].distortion - nodes[2 * t + 1].distortion - nodes[2 * t + 2].distortion;
}

/* Lists the splits in the reverse of their merging: the least added distortion merges first, ties to the later. */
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

void evq_grow_forest(uint8_t *blocks, const int32_t *starts, int32_t regions, int32_t leaves, uint8_t *roots,
                     uint8_t *children, uint8_t *slots, uint32_t *curves, evq_tree_work *work, int32_t simd) {
    node *nodes = work->nodes;
    int *parents = work->parents, *order = work->order, *slot_of = work->slot_of;
    const evq_region_steps *steps = evq_steps(simd);
    for (int region = 0; region < regions; region++, curves += leaves) {
        evq_moments all;
        steps->measure(blocks + starts[region], starts[region + 1] - starts[region], &all);
        nodes[0] = node_of(starts[region], all);
        grow(steps, nodes, blocks, leaves - 1, parents);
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
