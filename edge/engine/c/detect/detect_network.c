/* From the window around a cell to its features, and from those through the radial basis function network.
 *
 * The features are the first circular harmonics of each plane on each of four rings. Their sizes do not change when a
 * thing turns, and nor do the parts of the gradient and of the edges' direction that point away from the centre. */
#include "detect.h"
#include "../arch/vectorised.h"

#ifdef EVQ_VECTOR_FUNCTION
#define WIDENING INDEPENDENT
#else
#define WIDENING UNROLLED
#endif

enum { MEAN, COSINE, SINE, COSINE_2, SINE_2, FIRST_SIZE, SECOND_SIZE };

/* The first SCALARS planes are not parts of a vector. The first SIZED give the sizes of their harmonics, and the first
 * UPRIGHT also those harmonics that a mirror leaves alone, which tell things that always stand the same way up. */
enum { SCALARS = 12, SIZED = 6, UPRIGHT = 3, DIRECTION = 12, GRADIENT = 14 };

/* A cell of one quadrant, ring by ring, with the cosine and sine of its angle and of twice that, in 16ths. */
static const struct {
    int8_t x, y, cosine, sine, cosine_2, sine_2;
} taps[] = {
    {1, 0, 16, 0, 16, 0},  {1, 1, 11, 11, 0, 16},
    {2, 0, 16, 0, 16, 0},  {2, 1, 14, 7, 10, 13}, {1, 2, 7, 14, -10, 13},
    {2, 2, 11, 11, 0, 16}, {3, 0, 16, 0, 16, 0},  {3, 1, 15, 5, 13, 10},  {1, 3, 5, 15, -13, 10},
    {3, 2, 13, 9, 6, 15},  {2, 3, 9, 13, -6, 15}, {4, 0, 16, 0, 16, 0},   {4, 1, 16, 4, 14, 8},
    {1, 4, 4, 16, -14, 8}, {3, 3, 11, 11, 0, 16}, {4, 2, 14, 7, 10, 13},  {2, 4, 7, 14, -10, 13},
};

/* A vector's length, to within 7%. */
EVQ_INLINE int16_t length_of(int16_t x, int16_t y) {
    const int16_t a = (int16_t)(x < 0 ? -x : x), b = (int16_t)(y < 0 ? -y : y), small = a < b ? a : b;
    return (int16_t)(a + b - (small >> 1) - (small >> 3));
}

/* From a sum over `count` taps in four quadrants to a mean. An odd factor keeps it one vector multiplication. */
EVQ_INLINE int16_t mean_of(int16_t sum, const int count) { return (int16_t)((sum * (16384 / count | 1)) >> 16); }

EVQ_INLINE int16_t *appended(int16_t *out, const int16_t *values, const int count) {
    __builtin_memcpy(out, values, sizeof *out * (size_t)count);
    return out + count;
}

EVQ_INLINE const int16_t *cell_at(const evq_window *window, int x, int y) {
    return window->cells[EVQ_MARGIN + y] + (EVQ_MARGIN + x) * EVQ_PLANES;
}

EVQ_INLINE void add_ring(const int first, const int count, evq_window *window,
                         int16_t **invariant, int16_t **upright) {
    int16_t(*h)[EVQ_PLANES] = window->harmonics;
    ROLLED for (ptrdiff_t p = 0; p < EVQ_PLANES; p++) {
        int16_t sum = 0, cosine = 0, sine = 0, cosine_2 = 0, sine_2 = 0;
        UNROLLED for (int i = first; i < first + count; i++) {
            const int x = taps[i].x, y = taps[i].y;
            const int16_t a = cell_at(window, x, y)[p], b = cell_at(window, -y, x)[p];
            const int16_t c = cell_at(window, -x, -y)[p], d = cell_at(window, y, -x)[p];
            sum = (int16_t)(sum + a + b + c + d);
            cosine = (int16_t)(cosine + (a - c) * taps[i].cosine - (b - d) * taps[i].sine);
            sine = (int16_t)(sine + (a - c) * taps[i].sine + (b - d) * taps[i].cosine);
            cosine_2 = (int16_t)(cosine_2 + (a + c - b - d) * taps[i].cosine_2);
            sine_2 = (int16_t)(sine_2 + (a + c - b - d) * taps[i].sine_2);
        }
        cosine = mean_of(cosine, count), sine = mean_of(sine, count);
        cosine_2 = mean_of(cosine_2, count), sine_2 = mean_of(sine_2, count);
        h[MEAN][p] = mean_of((int16_t)((sum - 4 * count * EVQ_ZERO) * 16), count);
        h[COSINE][p] = cosine, h[SINE][p] = sine, h[COSINE_2][p] = cosine_2, h[SINE_2][p] = sine_2;
        h[FIRST_SIZE][p] = length_of(cosine, sine), h[SECOND_SIZE][p] = length_of(cosine_2, sine_2);
    }
    int16_t *out =
        appended(appended(appended(*invariant, h[MEAN], SCALARS), h[FIRST_SIZE], SIZED), h[SECOND_SIZE], SIZED);
    *out++ = (int16_t)(h[COSINE][GRADIENT] + h[SINE][GRADIENT + 1]);
    *out++ = (int16_t)(h[COSINE_2][DIRECTION] + h[SINE_2][DIRECTION + 1]);
    *invariant = out;
    out = appended(*upright, h[MEAN] + SCALARS, EVQ_PLANES - SCALARS);
    *upright = appended(appended(out, h[SINE], UPRIGHT), h[COSINE_2], UPRIGHT);
}

EVQ_INLINE int32_t evq_describe_window_body(const uint8_t *const *rows, int32_t x, evq_window *window) {
    int16_t *invariant = window->features, *upright = invariant + EVQ_INVARIANTS;
    for (int y = 0; y < EVQ_WINDOW; y++) {
        const uint8_t *row = rows[y] + x * EVQ_PLANES;
        WIDENING for (int i = 0; i < EVQ_WINDOW * EVQ_PLANES; i++) window->cells[y][i] = row[i];
    }
    for (int p = 0; p < EVQ_PLANES; p++)
        *(p < SCALARS ? invariant++ : upright++) = (int16_t)((cell_at(window, 0, 0)[p] - EVQ_ZERO) * 16);
    add_ring(0, 2, window, &invariant, &upright);
    add_ring(2, 3, window, &invariant, &upright);
    add_ring(5, 4, window, &invariant, &upright);
    add_ring(9, 8, window, &invariant, &upright);
    return 0;
}
VECTORISED(evq_describe_window, (const uint8_t *const *rows, int32_t x, evq_window *window), (rows, x, window))

EVQ_INLINE int32_t evq_scale_features_body(const int16_t *restrict scaling, evq_window *restrict window) {
    for (int i = 0; i < EVQ_WINDOW_FEATURES; i++) {
        const int32_t scaled = ((int16_t)(window->features[i] - scaling[i]) * scaling[EVQ_WINDOW_FEATURES + i]) >> 8;
        window->scaled[i] = (uint8_t)evq_clamped(128 + scaled, 0, 255);
    }
    return 0;
}
VECTORISED(evq_scale_features, (const int16_t *scaling, evq_window *window), (scaling, window))

int32_t evq_screen(int32_t simd, const uint8_t *const *rows, int32_t x, const int8_t *filter) {
#ifdef EVQ_VECTOR_FUNCTION
    if (simd) return evq_vector_screen(rows, x, filter);
#endif
    return (void)simd, evq_plain_screen(rows, x, filter);
}

EVQ_INLINE uint16_t squared(uint16_t a) { return (uint16_t)(((uint32_t)a * a) >> 16); }

/* Askey's function, (1 - distance / reach) to the fourth power: like Laplace's kernel, but 0 from the reach on. */
EVQ_INLINE int32_t evq_fall_off_body(uint16_t *values, int32_t count) {
    uint16_t nearest = EVQ_REACH;
    for (int32_t i = 0; i < count; i++) {
        const uint16_t distance = values[i] < (uint16_t)EVQ_REACH ? values[i] : (uint16_t)EVQ_REACH;
        nearest = distance < nearest ? distance : nearest;
        values[i] = squared(squared((uint16_t)(2 * (EVQ_REACH - distance))));
    }
    return nearest;
}
VECTORISED(evq_fall_off, (uint16_t *values, int32_t count), (values, count))

int32_t evq_activate(int32_t simd, const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *values) {
#ifdef EVQ_VECTOR_FUNCTION
    if (simd) evq_vector_distances(scaled, centres, count, values);
    else
#endif
        evq_plain_distances(scaled, centres, count, values);
    return evq_fall_off(simd, values, count);
}

EVQ_INLINE int32_t evq_weigh_body(const uint16_t *values, const int16_t *weights, int32_t count) {
    uint32_t sum = 0; /* it may wrap on the way */
    for (int32_t i = 0; i < count; i++) sum += (uint32_t)((int16_t)values[i] * weights[i]);
    return (int32_t)sum / EVQ_ACTIVE;
}
VECTORISED(evq_weigh, (const uint16_t *values, const int16_t *weights, int32_t count), (values, weights, count))
