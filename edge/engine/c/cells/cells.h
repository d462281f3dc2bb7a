/* Cells: the mean and the oriented edge energy of each square of a plane, and the mean of the cells around each.
 *
 * The detector and inspection both start from them. Each step makes one row of cells from pointers to rows of samples,
 * so that the detector can stream a frame, and has a form for a whole plane. Past an edge, the edge repeats.
 * A cell's side is 1, 2 or 4 samples, and a plane is `columns` x `rows` whole cells with no padding. */
#ifndef EVQ_CELLS_H
#define EVQ_CELLS_H

#include "../arch/kernels.h"

/* Before a loop whose stores overlap nothing else that it touches, where a compiler could not prove so. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Before a loop that is to be vectorised as a loop, and not first unrolled. */
#define ROLLED INDEPENDENT _Pragma("GCC unroll 1")

/* What a cell sums over its samples, each at most 255 a sample. The first four are the sizes of central differences.
 * A spot is how far a sample lies above, or below, the mean of its four neighbours. */
enum {
    EVQ_ACROSS,  /* right less left */
    EVQ_FALLING, /* lower right less upper left */
    EVQ_DOWN,    /* lower less upper */
    EVQ_RISING,  /* upper right less lower left */
    EVQ_LIGHT_SPOT,
    EVQ_DARK_SPOT,
    EVQ_ENERGIES
};

enum { EVQ_MOST_CELL_SIDE = 4, EVQ_MOST_BOX_RADIUS = 15 };

/* The uint16_t values of scratch that any step needs, for rows of so many samples. */
#define EVQ_CELL_SCRATCH(samples) (EVQ_ENERGIES * (samples) + 2 * EVQ_MOST_BOX_RADIUS + 1)

/* in: `side` rows. */
int32_t evq_cell_mean_row(int32_t simd, const uint8_t *const *in, int32_t columns, int32_t side, uint8_t *out);
/* in: `side` + 2 rows, from the one above the cells to the one below. The energies lie `apart` values apart. */
int32_t evq_cell_energy_row(int32_t simd, const uint8_t *const *in, int32_t columns, int32_t side, uint16_t *scratch,
                            uint16_t *out, ptrdiff_t apart);
/* The mean of the square around each cell. in: 2 x `radius` + 1 rows of cells. */
int32_t evq_cell_box_row(int32_t simd, const uint8_t *const *in, int32_t columns, int32_t radius, uint16_t *scratch,
                         uint8_t *out);

/* out: [rows][columns]. */
EVQ_API void evq_cell_means(int32_t simd, const uint8_t *plane, int32_t columns, int32_t rows, int32_t side,
                            uint8_t *out);
/* out: [EVQ_ENERGIES][rows][columns]. */
EVQ_API void evq_cell_energies(int32_t simd, const uint8_t *plane, int32_t columns, int32_t rows, int32_t side,
                               uint16_t *scratch, uint16_t *out);
/* cells, out: [rows][columns], and not the same memory. */
EVQ_API void evq_cell_boxes(int32_t simd, const uint8_t *cells, int32_t columns, int32_t rows, int32_t radius,
                            uint16_t *scratch, uint8_t *out);

static inline int32_t evq_clamped(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}

#endif
