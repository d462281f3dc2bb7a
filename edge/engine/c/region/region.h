/* Shared by the kernels of the region method. */
#ifndef EVQ_REGION_H
#define EVQ_REGION_H

#include "../search/topk.h"

enum { FEATURES = 6, GRID = 64, BLOCKS = GRID * GRID, MAX_REGIONS = 16, MAX_LEAVES = 32, GROUP = 16 };

/* The most pictures that a step of the scan takes. Cores without vectors gain little from many, and lack the stack. */
#ifdef EVQ_VECTOR_FUNCTION
enum { BATCH = 128 };
#else
enum { BATCH = 4 };
#endif

/* Sums over some blocks. At most 4096 blocks × 6 × 255² fits in 31 bits. */
typedef struct {
    uint32_t count, sums[FEATURES], squares[FEATURES];
} evq_moments;

/* The summed squared distance from those blocks to one codeword. Terms may wrap; the result does not. */
static inline uint32_t evq_distortion(const evq_moments *moments, const uint8_t *codeword) {
    uint32_t total = 0;
    UNROLLED for (int f = 0; f < FEATURES; f++)
        total += moments->squares[f] + codeword[f] * (moments->count * codeword[f] - 2 * moments->sums[f]);
    return total;
}

/* A block is nearer to one codeword than to another by weights · block + bias. */
typedef struct {
    int16_t weights[FEATURES];
    int32_t bias;
} evq_plane;

static inline evq_plane evq_plane_between(const uint8_t *from, const uint8_t *to) {
    evq_plane plane = {{0}, 0};
    UNROLLED for (int f = 0; f < FEATURES; f++) {
        plane.weights[f] = (int16_t)(2 * (to[f] - from[f]));
        plane.bias += (from[f] - to[f]) * (from[f] + to[f]);
    }
    return plane;
}

/* block: one of FEATURES planes that lie BLOCKS bytes apart. */
static inline int32_t evq_height(const evq_plane *plane, const uint8_t *block) {
    int32_t total = plane->bias;
    UNROLLED for (int f = 0; f < FEATURES; f++) total += plane->weights[f] * block[f * BLOCKS];
    return total;
}

/* A query's regions of one codeword, feature by feature. With d = root − centre, their distortion is
 * constant + Σ d (count d + slope). Count and slope are 0 in other regions, and past `width`. */
typedef struct {
    uint8_t centre[MAX_REGIONS * FEATURES];
    int16_t count[MAX_REGIONS * FEATURES], slope[MAX_REGIONS * FEATURES];
    int32_t width;
    uint32_t constant;
} evq_root_terms;

/* For one region of a query: the summed squares by which its blocks fall short of, or pass, a value of a feature.
 * No codewords within a box can do better than the box's sides allow. */
typedef struct {
    uint32_t short_of[FEATURES][256], past[FEATURES][256];
} evq_tails;

static inline uint32_t evq_outside(const evq_tails *tails, const uint8_t *low, const uint8_t *high) {
    uint32_t total = 0;
    UNROLLED for (int f = 0; f < FEATURES; f++) total += tails->short_of[f][low[f]] + tails->past[f][high[f]];
    return total;
}

/* One region's first `splits` >= 1 pairs of children, in `count` chosen pictures that lie `pitch` bytes apart. */
typedef struct {
    const uint8_t *children, *chosen;
    size_t pitch;
    int32_t splits, count;
} evq_boxes;

/* The children in the i-th chosen picture. Large trees are far apart, so this starts to fetch a later one's. */
static inline const uint8_t *evq_children(evq_boxes boxes, int32_t i) {
    if (boxes.pitch > 256 && i + 8 < boxes.count) {
        const uint8_t *later = boxes.children + boxes.chosen[i + 8] * boxes.pitch;
        __builtin_prefetch(later);
        __builtin_prefetch(later + 2 * FEATURES * boxes.splits - 1);
    }
    return boxes.children + boxes.chosen[i] * boxes.pitch;
}

/* The steps that have AVX2 and NEON versions. */
typedef struct {
    /* These two take planes of blocks. The SIMD versions read the GROUP blocks before the end, whatever the count. */
    void (*measure)(const uint8_t *blocks, int32_t count, evq_moments *moments);
    /* The count and the sums, but not the squares, of the blocks whose height over a plane is positive. */
    void (*sum_above)(const uint8_t *blocks, int32_t count, const evq_plane *plane, evq_moments *above);
    /* The terms' total for each of `count` pictures. The SIMD versions read up to GROUP bytes past the last. */
    void (*sum_roots)(const evq_root_terms *terms, const uint8_t *roots, int32_t count, uint32_t *totals);
    /* A floor for the region's distortion in each chosen picture: evq_outside the box around its children. */
    void (*box_floors)(const evq_tails *tails, evq_boxes boxes, uint32_t *floors);
    /* The sum, over a multiple of GROUP blocks, of their greatest height over any plane, or 0. */
    uint32_t (*sum_savings)(const int16_t *blocks, int32_t padded, const evq_plane *planes, int32_t count);
    /* sum_savings takes groups of eight blocks: `run` features of each block, then the next `run`.
     * The plain steps have neither: evq_sum_savings reads the planes of blocks as they are. */
    int run;
} evq_region_steps;

extern const evq_region_steps evq_region_plain;

uint32_t evq_sum_savings(const uint8_t *blocks, int32_t count, const evq_plane *planes, int32_t plane_count);

#if defined(EVQ_AVX2) || defined(EVQ_NEON)
extern const evq_region_steps evq_region_simd;

/* A mask of GROUP bytes whose last `count` are set. */
static inline const uint8_t *evq_last_bytes(int32_t count) {
    static const uint64_t masks[4] = {0, 0, UINT64_MAX, UINT64_MAX};
    return (const uint8_t *)masks + count;
}
#else
#define evq_region_simd evq_region_plain
#endif

static inline const evq_region_steps *evq_steps(int32_t simd) { return simd ? &evq_region_simd : &evq_region_plain; }

/* The Tables of edge/engine/region.py. Without `spread`, which takes 32 KiB, its values are worked out. */
typedef struct {
    const uint16_t *linear;
    const uint8_t *lightness, *spread;
    int32_t raw_variance;
} evq_region_tables;

/* Where a band of `side` x `side` regions starts, in blocks. */
static inline int32_t evq_band_edge(int32_t band, int32_t side) { return (band * GRID + side / 2) / side; }

/* The temporaries of one row of blocks, which is two rows of pixels. */
typedef struct {
    int32_t gains[4 * GRID];
    int16_t light[3][4 * GRID];
    uint16_t luminance[4 * GRID], variances[GRID];
    uint8_t rgb[3][4 * GRID], luv[3][4 * GRID], features[FEATURES][GRID];
} evq_row_work;

/* Puts the features of one row of blocks in their places, from two rows of each plane of a thumbnail. */
void evq_block_row(const uint8_t *const planes[3], int32_t row, const evq_region_tables *tables, int32_t side,
                   uint8_t *blocks, evq_row_work *work, int32_t simd);

/* The Trees of edge/engine/region.py, which describes their layout. */
typedef struct {
    const uint8_t *roots, *children, *slots;
} evq_trees;

typedef struct {
    int32_t start; /* of its blocks, which lie together */
    evq_moments moments;
    uint32_t distortion;
    uint8_t codeword[FEATURES];
    uint8_t divided;
} evq_node;

/* The temporaries of one tree. */
typedef struct {
    evq_node nodes[2 * MAX_LEAVES - 1];
    int parents[MAX_LEAVES], order[MAX_LEAVES], slot_of[2 * MAX_LEAVES - 1];
} evq_tree_work;

/* It reorders each region's blocks, and may read the GROUP bytes before them. */
void evq_grow_forest(uint8_t *blocks, const int32_t *starts, int32_t regions, int32_t leaves, uint8_t *roots,
                     uint8_t *children, uint8_t *slots, uint32_t *curves, evq_tree_work *work, int32_t simd);

/* A query's region of several codewords. */
typedef struct {
    size_t index;
    int32_t size, padded; /* codewords, and blocks rounded up to a multiple of GROUP */
    evq_moments moments;
    const uint8_t *blocks;
    const int16_t *laid_out; /* for the SIMD steps, padded with zeros */
    const evq_tails *tails;  /* or NULL */
} evq_busy_region;

typedef struct {
    const evq_region_steps *steps;
    evq_root_terms terms;              /* of width 0 if every region is busy */
    evq_busy_region busy[MAX_REGIONS]; /* by rising size */
    int32_t busy_count, regions;
    evq_plane planes[MAX_LEAVES - 1]; /* of the tree that is being searched */
    uint64_t work; /* the multiplications spent on codewords so far */
} evq_region_query;

enum { EVQ_LAID_OUT = FEATURES * (BLOCKS + MAX_REGIONS * GROUP) };

/* laid_out: room for EVQ_LAID_OUT values if `simd`. tails: room for one a region, which pays from about
 * EVQ_FLOORS_PAY pictures, or NULL. */
enum { EVQ_FLOORS_PAY = 24 };
void evq_region_prepare(evq_region_query *query, const uint8_t *blocks, const int32_t *starts, const uint8_t *sizes,
                        int32_t regions, int16_t *laid_out, evq_tails *tails, int32_t simd);

/* Offers each of `count` pictures as position `first` and up. */
void evq_region_offer(evq_topk *top, evq_region_query *query, evq_trees trees, int32_t leaves, int32_t count,
                      uint32_t first);

#endif
