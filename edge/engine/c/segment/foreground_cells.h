/* A scene as cells, and neighbourhoods and samples of cells. */
#include "foreground_work.h"

/* By a cell's sum of luma: log2(1 + mean / 8) in stops, by a parabola in each octave, and in the upper half
 * 2^16 / (mean + 32). The compiler works the table out. */
#define OCTAVE(n) (((n) >= 32) + ((n) >= 96) + ((n) >= 224) + ((n) >= 480) + ((n) >= 992))
#define PART(n) ((((n) + 32) << 3 >> OCTAVE(n)) - 256)
#define LUMA_1(n) (STOP * OCTAVE(n) + PART(n) + (PART(n) * (256 - PART(n)) * 89 >> 16)) | (1 << 18) / ((n) + 128) << 16,
#define LUMA_4(n) LUMA_1(n) LUMA_1(n + 1) LUMA_1(n + 2) LUMA_1(n + 3)
#define LUMA_16(n) LUMA_4(n) LUMA_4(n + 4) LUMA_4(n + 8) LUMA_4(n + 12)
#define LUMA_64(n) LUMA_16(n) LUMA_16(n + 16) LUMA_16(n + 32) LUMA_16(n + 48)
#define LUMA_256(n) LUMA_64(n) LUMA_64(n + 64) LUMA_64(n + 128) LUMA_64(n + 192)
static const int32_t by_luma[1024] = {LUMA_256(0) LUMA_256(256) LUMA_256(512) LUMA_256(768)};

static inline void sum_cells(const uint8_t *__restrict upper, int32_t columns, int16_t *__restrict sums) {
    const uint8_t *lower = upper + 2 * columns;
    for (ptrdiff_t x = 0; x < columns; x++)
        sums[x] = (int16_t)(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]);
}

static inline int16_t over_luma(int16_t sum, int16_t reciprocal) {
    return (int16_t)((int16_t)((sum - 512) * 32) * reciprocal >> 16);
}

/* One row of cells. pixels: the first of its two rows of luma. area: the pixels of a plane. */
static inline void cell_row(const uint8_t *pixels, int32_t area, int32_t columns, int16_t *__restrict brightness,
                            int16_t *__restrict blue, int16_t *__restrict red, int16_t *__restrict reciprocals) {
    sum_cells(pixels, columns, brightness), sum_cells(pixels + area, columns, blue);
    sum_cells(pixels + 2 * area, columns, red);
    for (ptrdiff_t x = 0; x < columns; x++) {
        const int32_t both = by_luma[brightness[x]];
        brightness[x] = (int16_t)(both & 0xffff), reciprocals[x] = (int16_t)(both >> 16);
    }
    for (ptrdiff_t x = 0; x < columns; x++)
        blue[x] = over_luma(blue[x], reciprocals[x]), red[x] = over_luma(red[x], reciprocals[x]);
}

/* One plane of one cell of the frame. */
static inline int16_t frame_at(const foreground_work *work, int32_t plane, int32_t x, int32_t y) {
    const int32_t width = EVQ_CELL * work->columns;
    const uint8_t *luma = work->scene + EVQ_CELL * (y * width + x), *own = luma + plane * 4 * work->count;
    const int32_t both = by_luma[luma[0] + luma[1] + luma[width] + luma[width + 1]];
    if (!plane) return (int16_t)(both & 0xffff);
    return over_luma((int16_t)(own[0] + own[1] + own[width] + own[width + 1]), (int16_t)(both >> 16));
}

/* Samples are denser at the ends of a row or column, so that a large object takes few of them. */
static inline int32_t sample_place(int32_t length, int32_t index, int32_t count) {
    int32_t at = 2 * index + 1;
    return length * at * at * (3 * count - at) / (4 * count * count * count);
}

/* Runs a statement for each sample `s`, which is cell `i`, at `x` and `y`. */
#define FOR_SAMPLES(work, ...)                                                                                         \
    for (int32_t row_ = 0, s = 0; row_ < GRID; row_++)                                                                 \
        for (int32_t column_ = 0, y = (work)->down[row_]; column_ < GRID; column_++, s++) {                            \
            const int32_t x = (work)->across[column_], i = y * (work)->columns + x;                                    \
            __VA_ARGS__;                                                                                               \
        }

/* By bisection, since counting vectorises. Values are within 4,096 of zero. */
ONCE static int16_t quartile(const int16_t *values, int32_t count, int32_t which) {
    int16_t found = -4096;
    for (int16_t step = 4096; step; step /= 2) {
        int16_t below = 0, trial = (int16_t)(found + step);
        for (int32_t i = 0; i < count; i++) below = (int16_t)(below + (values[i] < trial));
        if (below <= count * which / 4) found = trial;
    }
    return count ? found : 0;
}

static inline uint8_t extreme(uint8_t a, uint8_t b, int greatest) { return (greatest ? a > b : a < b) ? a : b; }

/* The greatest or least of a square about each cell, which has `taps` cells on each side of it, `stride` apart. */
EVQ_INLINE void extremes_around(foreground_work *work, const uint8_t *__restrict in, const int32_t taps,
                                const int32_t stride, const int greatest, uint8_t *__restrict out) {
    const int32_t rows = work->rows, columns = work->columns, radius = taps * stride;
    uint8_t *__restrict line = work->line;
    for (int32_t y = 0; y < rows; y++, out += columns) {
        const uint8_t *near[7];
        for (int32_t k = 0; k <= 2 * taps; k++) near[k] = in + clip(y + k * stride - radius, 0, rows - 1) * columns;
        for (ptrdiff_t x = 0; x < columns; x++) {
            uint8_t value = near[0][x];
            UNROLLED for (ptrdiff_t k = 1; k <= 2 * taps; k++)
                value = extreme(value, near[k][x], greatest);
            line[radius + x] = value;
        }
        for (int32_t k = 0; k < radius; k++)
            line[k] = line[radius], line[radius + columns + k] = line[radius + columns - 1];
        for (ptrdiff_t x = 0; x < columns; x++) {
            uint8_t value = line[x];
            UNROLLED for (ptrdiff_t k = 1; k <= 2 * taps; k++)
                value = extreme(value, line[x + k * stride], greatest);
            out[x] = value;
        }
    }
}

static inline int16_t bilinear(const int16_t *plane, int32_t pitch, place x, place y) {
    const int16_t *upper = plane + y.first * pitch, *lower = plane + y.second * pitch;
    int32_t top = upper[x.first] * (16 - x.share) + upper[x.second] * x.share;
    int32_t bottom = lower[x.first] * (16 - x.share) + lower[x.second] * x.share;
    return (int16_t)((top * (16 - y.share) + bottom * y.share + 128) >> 8);
}
