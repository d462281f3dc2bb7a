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
                if (top + i < rows) __builtin_memcpy(out + (top + i) * columns + first, row, (size_t)width * sizeof *out);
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

/* Inverts a symmetric positive definite matrix in place, by the sweep operator on its lower triangle.
 * column: room for one. */
EVQ_INLINE int32_t evq_invert_body(float *values, int32_t count, float *column) {
    const ptrdiff_t size = count;
    for (ptrdiff_t k = 0; k < size; k++) {
        for (ptrdiff_t i = 0; i < size; i++) column[i] = values[i < k ? k * size + i : i * size + k];
        const float scale = 1 / column[k];
        for (ptrdiff_t i = 0; i < size; i++) {
            float *row = values + i * size;
            const float factor = column[i] * scale;
            ptrdiff_t j = 0; /* whole vectors may spoil the upper triangle, which is filled in last */
            for (; j <= i && j + LANES <= size; j += LANES) *(lanes *)(row + j) -= factor * *(const lanes *)(column + j);
            for (; j <= i; j++) row[j] -= factor * column[j];
        }
        for (ptrdiff_t i = 0; i < size; i++) values[i < k ? k * size + i : i * size + k] = column[i] * scale;
        values[k * size + k] = -scale;
    }
    for (ptrdiff_t i = 0; i < size; i++)
        for (ptrdiff_t j = 0; j <= i; j++) values[j * size + i] = values[i * size + j] = -values[i * size + j];
    return 0;
}

VECTORISED(evq_invert, (float *values, int32_t count, float *column), (values, count, column))
