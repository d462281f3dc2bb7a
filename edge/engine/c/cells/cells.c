/* The loops of cells.h. Each is compiled for each side of a cell, so that compilers vectorise it. */
#include "cells.h"
#include "../arch/dsp/packed.h"
#include "../arch/vectorised.h"

#define WITH_SIDE(value, statement)                     \
    if ((value) == 1) { enum { SIDE = 1 }; statement; } \
    else if ((value) == 2) { enum { SIDE = 2 }; statement; } \
    else { enum { SIDE = 4 }; statement; }

EVQ_INLINE void means(const uint8_t *const *in, int32_t columns, const int side, uint8_t *restrict out) {
    const uint8_t *rows[EVQ_MOST_CELL_SIDE];
    UNROLLED for (int y = 0; y < side; y++) rows[y] = in[y];
    for (ptrdiff_t x = 0; x < columns; x++) {
        uint16_t sum = (uint16_t)(side * side / 2);
        UNROLLED for (int y = 0; y < side; y++)
            UNROLLED for (int i = 0; i < side; i++) sum = (uint16_t)(sum + rows[y][x * side + i]);
        out[x] = (uint8_t)(sum / (side * side));
    }
}

EVQ_INLINE int32_t evq_cell_mean_row_body(const uint8_t *const *in, int32_t columns, int32_t side, uint8_t *out) {
    WITH_SIDE(side, means(in, columns, SIDE, out))
    return 0;
}
VECTORISED(evq_cell_mean_row, (const uint8_t *const *in, int32_t columns, int32_t side, uint8_t *out),
           (in, columns, side, out))

EVQ_INLINE uint8_t larger(uint8_t a, uint8_t b) { return a > b ? a : b; }
EVQ_INLINE uint8_t smaller(uint8_t a, uint8_t b) { return a < b ? a : b; }
EVQ_INLINE uint8_t distance(uint8_t a, uint8_t b) { return (uint8_t)(larger(a, b) - smaller(a, b)); }
EVQ_INLINE uint8_t halfway(uint8_t a, uint8_t b) { return (uint8_t)((a + b + 1) >> 1); }

/* The energies of one column of a cell's samples, given the columns on either side of it. */
EVQ_INLINE void sum_column(const uint8_t *const *rows, const int side, ptrdiff_t left, ptrdiff_t x, ptrdiff_t right,
                           uint16_t *out, ptrdiff_t apart) {
    uint16_t sums[EVQ_ENERGIES] = {0};
    UNROLLED for (int y = 0; y < side; y++) {
        const uint8_t *upper = rows[y], *own = rows[y + 1], *lower = rows[y + 2];
        const uint8_t around = halfway(halfway(own[left], own[right]), halfway(upper[x], lower[x]));
        sums[EVQ_ACROSS] += distance(own[right], own[left]);
        sums[EVQ_FALLING] += distance(lower[right], upper[left]);
        sums[EVQ_DOWN] += distance(lower[x], upper[x]);
        sums[EVQ_RISING] += distance(upper[right], lower[left]);
        sums[EVQ_LIGHT_SPOT] += (uint8_t)(larger(own[x], around) - around);
        sums[EVQ_DARK_SPOT] += (uint8_t)(larger(own[x], around) - own[x]);
    }
    UNROLLED for (int e = 0; e < EVQ_ENERGIES; e++) out[e * apart + x] = sums[e];
}

/* All columns but the outer two, a vector at a time. The last vector overlaps the one before, so none is left over. */
EVQ_INLINE void sum_blocks(const uint8_t *const *rows, const int side, const int lanes, ptrdiff_t width,
                           uint16_t *restrict out) {
    for (ptrdiff_t next = 1; next < width - 1; next += lanes) {
        const ptrdiff_t first = next + lanes < width ? next : width - 1 - lanes;
        ROLLED for (ptrdiff_t i = 0; i < lanes; i++)
            sum_column(rows, side, first + i - 1, first + i, first + i + 1, out, width);
    }
}

#if defined(EVQ_PACKED) && !defined(EVQ_VECTOR_FUNCTION)
EVQ_INLINE uint32_t distances(uint32_t a, uint32_t b) { return uqsub8(a, b) | uqsub8(b, a); }
EVQ_INLINE uint32_t halfways(uint32_t a, uint32_t b) { return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f); }

/* The energies of the cells of four columns of samples, from a column that is not at an edge. */
EVQ_INLINE void sum_word(const uint8_t *const *rows, const int side, ptrdiff_t x, uint16_t *out, ptrdiff_t apart) {
    uint32_t sums[EVQ_ENERGIES] = {0};
    UNROLLED for (int y = 0; y < side; y++) {
        const uint8_t *upper = rows[y] + x, *own = rows[y + 1] + x, *lower = rows[y + 2] + x;
        const uint32_t left = load_word(own - 1), right = load_word(own + 1), up = load_word(upper),
                       down = load_word(lower);
        const uint32_t around = halfways(halfways(left, right), halfways(up, down));
        const uint32_t each[EVQ_ENERGIES] = {
            distances(left, right),         distances(load_word(lower + 1), load_word(upper - 1)),
            distances(up, down),            distances(load_word(upper + 1), load_word(lower - 1)),
            uqsub8(load_word(own), around), uqsub8(around, load_word(own))};
        UNROLLED for (int e = 0; e < EVQ_ENERGIES; e++)
            sums[e] = plus_odd_bytes(plus_even_bytes(sums[e], each[e]), each[e]);
    }
    UNROLLED for (int e = 0; e < EVQ_ENERGIES; e++, out += apart)
        if (side == 2) store_word(out, sums[e]);
        else *out = (uint16_t)(sums[e] + (sums[e] >> 16));
}

/* Those of the cells but the first and the last, of which there are at least two. The last word may overlap. */
EVQ_INLINE void sum_words(const uint8_t *const *rows, int32_t columns, const int side, uint16_t *out, ptrdiff_t apart) {
    const int32_t step = 4 / side, last = columns - 1 - step;
    for (int32_t x = 1, at; x < columns - 1; x += step)
        at = x < last ? x : last, sum_word(rows, side, at * side, out + at, apart);
}

/* Those of one cell, which may be at an edge. */
static void sum_cell(const uint8_t *const *rows, int32_t columns, int side, int32_t cell, uint16_t *scratch,
                     uint16_t *out, ptrdiff_t apart) {
    const int32_t width = columns * side;
    for (int e = 0; e < EVQ_ENERGIES; e++) out[e * apart + cell] = 0;
    for (int32_t x = cell * side; x < (cell + 1) * side; x++) {
        sum_column(rows, side, x - (x > 0), x, x + (x < width - 1), scratch, width);
        for (int e = 0; e < EVQ_ENERGIES; e++) out[e * apart + cell] += scratch[e * width + x];
    }
}
#endif

EVQ_INLINE void energies(const uint8_t *const *in, int32_t columns, const int side, uint16_t *restrict scratch,
                         uint16_t *restrict out, ptrdiff_t apart) {
    const ptrdiff_t width = (ptrdiff_t)columns * side, last = width - 1;
    const uint8_t *rows[EVQ_MOST_CELL_SIDE + 2];
    UNROLLED for (int y = 0; y < side + 2; y++) rows[y] = in[y];
#if defined(EVQ_PACKED) && !defined(EVQ_VECTOR_FUNCTION)
    if (side > 1 && columns >= 4) {
        sum_words(rows, columns, side, out, apart);
        for (int end = 0; end < 2; end++) sum_cell(in, columns, side, end * (columns - 1), scratch, out, apart);
        return;
    }
#endif
    sum_column(rows, side, 0, 0, last > 0, scratch, width);
#ifdef EVQ_VECTOR_FUNCTION
    if (last > 32) sum_blocks(rows, side, 32, width, scratch);
    else if (last > 16) sum_blocks(rows, side, 16, width, scratch);
    else
#endif
        for (ptrdiff_t x = 1; x < last; x++) sum_column(rows, side, x - 1, x, x + 1, scratch, width);
    sum_column(rows, side, last - (last > 0), last, last, scratch, width);
    for (int e = 0; e < EVQ_ENERGIES; e++, scratch += width, out += apart)
        for (ptrdiff_t x = 0; x < columns; x++) {
            uint16_t sum = 0;
            UNROLLED for (int i = 0; i < side; i++) sum = (uint16_t)(sum + scratch[x * side + i]);
            out[x] = sum;
        }
}

EVQ_INLINE int32_t evq_cell_energy_row_body(const uint8_t *const *in, int32_t columns, int32_t side, uint16_t *scratch,
                                            uint16_t *out, ptrdiff_t apart) {
    WITH_SIDE(side, energies(in, columns, SIDE, scratch, out, apart))
    return 0;
}
VECTORISED(evq_cell_energy_row,
           (const uint8_t *const *in, int32_t columns, int32_t side, uint16_t *scratch, uint16_t *out, ptrdiff_t apart),
           (in, columns, side, scratch, out, apart))

EVQ_INLINE int32_t evq_cell_box_row_body(const uint8_t *const *in, int32_t columns, int32_t radius,
                                         uint16_t *restrict scratch, uint8_t *restrict out) {
    const int32_t side = 2 * radius + 1;
    uint16_t *sums = scratch + radius;
    for (ptrdiff_t x = 0; x < columns; x++) sums[x] = in[0][x];
    for (int32_t y = 1; y < side; y += 2) {
        const uint8_t *upper = in[y], *lower = in[y + 1];
        for (ptrdiff_t x = 0; x < columns; x++) sums[x] = (uint16_t)(sums[x] + upper[x] + lower[x]);
    }
    for (int32_t i = 0; i < radius; i++) scratch[i] = sums[0], sums[columns + i] = sums[columns - 1];
    const uint32_t share = (1u << 23) / (uint32_t)(side * side);
#ifdef EVQ_VECTOR_FUNCTION
    if (radius <= 4 && columns % 16 == 0) { /* a few sums of vectors beat a running sum */
        for (ptrdiff_t first = 0; first < columns; first += 16) {
            uint16_t boxes[16] = {0};
            for (int32_t i = 0; i < side; i++)
                ROLLED for (int x = 0; x < 16; x++) boxes[x] = (uint16_t)(boxes[x] + scratch[first + i + x]);
            ROLLED for (int x = 0; x < 16; x++) out[first + x] = (uint8_t)((boxes[x] * share + (1u << 22)) >> 23);
        }
        return 0;
    }
#endif
    uint32_t sum = 0;
    for (int32_t i = 0; i < side - 1; i++) sum += scratch[i];
    for (ptrdiff_t x = 0; x < columns; sum -= scratch[x++]) {
        sum += scratch[x + side - 1];
        out[x] = (uint8_t)((sum * share + (1u << 22)) >> 23);
    }
    return 0;
}
VECTORISED(evq_cell_box_row,
           (const uint8_t *const *in, int32_t columns, int32_t radius, uint16_t *scratch, uint8_t *out),
           (in, columns, radius, scratch, out))

/* Points at `count` rows of a plane from `first` on. */
static void point(const uint8_t **in, const uint8_t *plane, ptrdiff_t width, int32_t height, int32_t first,
                  int32_t count) {
    for (int32_t i = 0; i < count; i++) in[i] = plane + evq_clamped(first + i, 0, height - 1) * width;
}

void evq_cell_means(int32_t simd, const uint8_t *plane, int32_t columns, int32_t rows, int32_t side, uint8_t *out) {
    const uint8_t *in[EVQ_MOST_CELL_SIDE];
    for (int32_t y = 0; y < rows; y++, out += columns) {
        point(in, plane, columns * side, rows * side, y * side, side);
        evq_cell_mean_row(simd, in, columns, side, out);
    }
}

void evq_cell_energies(int32_t simd, const uint8_t *plane, int32_t columns, int32_t rows, int32_t side,
                       uint16_t *scratch, uint16_t *out) {
    const uint8_t *in[EVQ_MOST_CELL_SIDE + 2];
    for (int32_t y = 0; y < rows; y++, out += columns) {
        point(in, plane, columns * side, rows * side, y * side - 1, side + 2);
        evq_cell_energy_row(simd, in, columns, side, scratch, out, (ptrdiff_t)columns * rows);
    }
}

void evq_cell_boxes(int32_t simd, const uint8_t *cells, int32_t columns, int32_t rows, int32_t radius,
                    uint16_t *scratch, uint8_t *out) {
    const uint8_t *in[2 * EVQ_MOST_BOX_RADIUS + 1];
    for (int32_t y = 0; y < rows; y++, out += columns) {
        point(in, cells, columns, rows, y - radius, 2 * radius + 1);
        evq_cell_box_row(simd, in, columns, radius, scratch, out);
    }
}
