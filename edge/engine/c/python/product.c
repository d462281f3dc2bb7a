/* A matrix product and an inverse for the learners. Debian's numpy may have only the reference BLAS, which is not vectorised. */
#include "../arch/vectorised.h"

enum { ROWS = 4, COLUMNS = 16 };

/* A matrix of any strides, which count values. */
typedef struct {
    const float *values;
    ptrdiff_t down, across;
} matrix;

#ifdef EVQ_AVX2
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
typedef float lanes __attribute__((vector_size(4 * LANES), aligned(4)));

/* out: (rows, columns), contiguous. panel: room for depth x COLUMNS, into which right's columns are packed in turn. */
EVQ_INLINE int32_t multiply(matrix left, matrix right, ptrdiff_t rows, ptrdiff_t depth, ptrdiff_t columns,
                            float *restrict panel, float *restrict out) {
    const int is_gram = left.values == right.values && left.down == right.across && left.across == right.down &&
                        rows == columns; /* and so symmetric */
    for (ptrdiff_t first = 0; first < columns; first += COLUMNS) {
        const ptrdiff_t width = columns - first < COLUMNS ? columns - first : COLUMNS;
        if (width < COLUMNS) __builtin_memset(panel, 0, (size_t)depth * COLUMNS * sizeof *panel);
        for (ptrdiff_t k = 0; k < depth; k++) {
            const float *from = right.values + k * right.down + first * right.across;
            if (width == COLUMNS && right.across == 1) __builtin_memcpy(panel + k * COLUMNS, from, COLUMNS * sizeof *from);
            else UNROLLED for (ptrdiff_t j = 0; j < width; j++) panel[k * COLUMNS + j] = from[j * right.across];
        }
        for (ptrdiff_t top = is_gram ? first : 0; top < rows; top += ROWS) {
            lanes sums[ROWS][COLUMNS / LANES] = {{{0}}};
            const float *starts[ROWS];
            UNROLLED for (int i = 0; i < ROWS; i++) starts[i] = left.values + (top + i < rows ? top + i : top) * left.down;
            for (ptrdiff_t k = 0; k < depth; k++)
                UNROLLED for (int i = 0; i < ROWS; i++)
                    UNROLLED for (int j = 0; j < COLUMNS / LANES; j++)
                        sums[i][j] += starts[i][k * left.across] * ((const lanes *)(panel + k * COLUMNS))[j];
            UNROLLED for (int i = 0; i < ROWS; i++) {
                lanes row[COLUMNS / LANES];
                UNROLLED for (int j = 0; j < COLUMNS / LANES; j++) row[j] = sums[i][j];
                if (top + i >= rows) break;
                float *to = out + (top + i) * columns + first;
                if (width < COLUMNS) __builtin_memcpy(to, row, (size_t)width * sizeof *to);
                else UNROLLED for (int j = 0; j < COLUMNS / LANES; j++) ((lanes *)to)[j] = sums[i][j];
            }
        }
    }
    for (ptrdiff_t i = 0; is_gram && i < rows; i++)
        for (ptrdiff_t j = i + 1; j < columns; j++) out[i * columns + j] = out[j * columns + i];
    return 0;
}

/* sizes: the rows, the depth and the columns, then each side's strides down and across. */
EVQ_INLINE int32_t evq_product_body(const float *left, const float *right, const int32_t *sizes, float *panel,
                                    float *out) {
    const matrix first = {left, sizes[3], sizes[4]}, second = {right, sizes[5], sizes[6]};
    return multiply(first, second, sizes[0], sizes[1], sizes[2], panel, out);
}

VECTORISED(evq_product, (const float *left, const float *right, const int32_t *sizes, float *panel, float *out),
           (left, right, sizes, panel, out))

/* Inverts a symmetric positive definite matrix in place, by the sweep operator on its lower triangle. Sweeping pivot k
 * subtracts (c - e)(c - e)' / c[k] and then 2 at (k, k), where c is its column and e its unit vector. So ROWS pivots can
 * share one pass over the matrix. columns: zeros for that many. */
EVQ_INLINE int32_t evq_invert_body(float *values, int32_t count, float *columns) {
    const ptrdiff_t size = count;
    for (ptrdiff_t first = 0; first < size; first += ROWS) {
        float scales[ROWS] = {0};
        for (ptrdiff_t m = 0, k = first; m < ROWS && k < size; m++, k++) {
            float *column = columns + m * size;
            for (ptrdiff_t i = 0; i < size; i++) column[i] = values[i < k ? k * size + i : i * size + k];
            for (ptrdiff_t earlier = 0; earlier < m; earlier++) {
                const float *other = columns + earlier * size, factor = other[k] * scales[earlier];
                for (ptrdiff_t i = 0; i < size; i++) column[i] -= factor * other[i];
            }
            scales[m] = 1 / column[k], column[k] -= 1;
        }
        for (ptrdiff_t i = 0; i < size; i++) {
            float *row = values + i * size, factors[ROWS];
            UNROLLED for (int m = 0; m < ROWS; m++) factors[m] = columns[m * size + i] * scales[m];
            ptrdiff_t j = 0; /* whole vectors may spoil the upper triangle, which is filled in last */
            for (; j <= i && j + LANES <= size; j += LANES) {
                lanes rest = *(lanes *)(row + j);
                UNROLLED for (int m = 0; m < ROWS; m++) rest -= factors[m] * *(const lanes *)(columns + m * size + j);
                *(lanes *)(row + j) = rest;
            }
            for (; j <= i; j++)
                UNROLLED for (int m = 0; m < ROWS; m++) row[j] -= factors[m] * columns[m * size + j];
            if (i >= first && i < first + ROWS) row[i] -= 2;
        }
    }
    for (ptrdiff_t i = 0; i < size; i++)
        for (ptrdiff_t j = 0; j <= i; j++) values[j * size + i] = values[i * size + j] = -values[i * size + j];
    return 0;
}

VECTORISED(evq_invert, (float *values, int32_t count, float *columns), (values, count, columns))
