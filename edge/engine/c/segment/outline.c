/* An object's size and outline, and what they add to its distance from an entry. */
#include "outline.h"

#include "../arch/vectorised.h"

enum {
    ONE = 1024, /* The unit of the area and of a harmonic. */
    REACH = 7,  /* Cells beyond this many quarters of the radius of gyration, as of a seam, are left out. */
    POINT = 14, /* The fractional bits of a cell's place, as a complex number within the unit circle. */
    HARMONICS = 5,
    FREE = 24,       /* A deviation of this many sixteenths of a spread costs nothing. */
    MOST_EXCESS = 56 /* This much more refuses a match. If more counted, a faulty mask would order the entries. */
};

/* Cells are gathered, so that the loop over them vectorises. A chip has little stack to gather them on. */
#ifdef EVQ_VECTOR_FUNCTION
enum { BATCH = 128 };
#else
enum { BATCH = 32 };
#endif

/* As evq_root, which is much quicker on a chip, but for a value under 2^62. */
static int32_t long_root(int64_t value) {
    int64_t root = 0;
    for (int64_t bit = 1 << 30; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= value) root += bit;
    return (int32_t)root;
}

static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

/* From 0 to `most`, whatever a damaged table made of the value. */
static inline int32_t within(int64_t value, int32_t most) {
    return value < 0 ? 0 : value < most ? (int32_t)value : most;
}

/* A place that is clipped here is out of reach, and its square fits. */
static inline int32_t to_unit(int32_t place) { return -larger(-larger(place, -(1 << POINT)), -(1 << POINT)); }

/* Sums of the powers of cells, and of their sizes. Each term is about 2^14 at most, and a scene has under 2^16 cells. */
typedef struct {
    int32_t reals[HARMONICS], imaginaries[HARMONICS], second, fourth, sixth;
} moments;

EVQ_INLINE int32_t evq_add_moments_body(const int16_t *xs, const int16_t *ys, int32_t count, moments *to) {
    moments sums = *to;
    for (int32_t i = 0; i < count; i++) {
        const int16_t x = xs[i], y = ys[i];
        int16_t real = x, imaginary = y;
        UNROLLED for (int n = 0; n < HARMONICS; n++) {
            const int16_t next = (int16_t)((real * x - imaginary * y) >> POINT);
            imaginary = (int16_t)((real * y + imaginary * x) >> POINT), real = next;
            sums.reals[n] += real, sums.imaginaries[n] += imaginary;
        }
        const int16_t square = (int16_t)((x * x + y * y) >> POINT), squared = (int16_t)(square * square >> POINT);
        sums.second += square, sums.fourth += squared, sums.sixth += squared * square >> POINT;
    }
    return *to = sums, count;
}

VECTORISED(evq_add_moments, (const int16_t *xs, const int16_t *ys, int32_t count, moments *to), (xs, ys, count, to))

EVQ_API void evq_outline(const uint8_t *labels, int32_t columns, const evq_region *region, int16_t *measures,
                         int32_t simd) {
    const int32_t left = region->left, right = region->right, number = region->number, total = region->cells;
    __builtin_memset(measures, 0, EVQ_MEASURES * sizeof *measures);
    if (!number) return;
    const int64_t sum_x = region->x, sum_y = region->y, squares = (int64_t)region->xx + region->yy;
    const int64_t variance = 256 * (total * squares - sum_x * sum_x - sum_y * sum_y) / ((int64_t)total * total);
    const int32_t centre_x = 16 * region->x / total, centre_y = 16 * region->y / total;
    const int32_t reach = long_root(variance) * REACH / 4 + 1, step = (1 << (POINT + 8)) / reach;

    moments sums = {{0}, {0}, 0, 0, 0};
    int16_t xs[BATCH], ys[BATCH];
    int32_t cells = 0, held = 0;
    for (int32_t row = region->top; row < region->bottom; row++) {
        const uint8_t *line = labels + row * columns;
        const int32_t down = to_unit((16 * row - centre_y) * step >> 8), room = (1 << 2 * POINT) - down * down;
        for (int32_t column = left; column < right; column++) {
            if (line[column] != number) continue;
            const int32_t across = to_unit((16 * column - centre_x) * step >> 8);
            if (across * across >= room) continue;
            xs[held] = (int16_t)across, ys[held] = (int16_t)down;
            if (++held == BATCH) cells += evq_add_moments(simd, xs, ys, BATCH, &sums), held = 0;
        }
    }
    cells += evq_add_moments(simd, xs, ys, held, &sums);

    const int32_t *reals = sums.reals, *imaginaries = sums.imaginaries;
    const int32_t second = sums.second, fourth = sums.fourth, sixth = sums.sixth;
    const int32_t norms[HARMONICS] = {second, long_root((int64_t)second * fourth), fourth, long_root((int64_t)fourth * sixth),
                                      sixth};
    cells = larger(cells, 1);
    const int32_t radius = larger(long_root((int64_t)second * reach * reach / (cells << POINT)), 1);
    measures[0] = (int16_t)radius;
    measures[1] = (int16_t)within((int64_t)cells * (ONE * 256 * 113 / 710) / (radius * radius), 2 * ONE);
    for (int n = 0; n < HARMONICS; n++) {
        const int64_t moment = long_root((int64_t)reals[n] * reals[n] + (int64_t)imaginaries[n] * imaginaries[n]);
        measures[2 + n] = (int16_t)within(ONE * moment / larger(norms[n], 1), ONE);
    }
}

uint32_t evq_outline_distance(const int16_t *measures, const evq_tolerance *tolerance, int32_t own, uint32_t appearance) {
    int32_t squares = 0;
    if (!measures[0]) return appearance;
    for (int i = 0; i < EVQ_MEASURES; i++) {
        const int64_t offset = (int64_t)measures[i] - tolerance->middles[i], deviation = offset < 0 ? -offset : offset;
        const int32_t excess = within((deviation * tolerance->scales[i] >> 12) - FREE, MOST_EXCESS);
        squares += excess * excess;
    }
    squares = within(squares, MOST_EXCESS * MOST_EXCESS);
    const int64_t far = appearance, discounted = far > own ? (far - own) * within(tolerance->discount, 256) >> 8 : 0;
    return (uint32_t)within(far - discounted + ((int64_t)squares * tolerance->weight >> 8), INT32_MAX);
}

EVQ_API void evq_outline_distances(const int16_t *measures, const evq_tolerance *tolerances, int32_t count, int32_t own,
                                   uint32_t *distances) {
    for (int32_t i = 0; i < count; i++) distances[i] = evq_outline_distance(measures, tolerances + i, own, distances[i]);
}
