/* Area-averaging a frame to a thumbnail.
 *
 * A frame is upright, and its chroma may be smaller than its luma. Each channel is cropped at its own size: an edge is
 * floor(fraction * size + 0.5), the left and top ones are at most size - 1, and the others lie at least one sample
 * further. Its rows are averaged and rounded to bytes, and then its columns.
 *
 * A sample counts by how much of it an output covers, in 128ths. Boxes of whole pixels would differ in size from one
 * output to the next, and texture features would pick up that pattern. For n samples and m outputs, rounding down:
 *
 *     covered(i, j) = (clip(j * m - i * n, 0, n) * 128 + n / 2) / n
 *     weight(i, j)  = covered(i, j + 1) - covered(i, j)
 *     output[i]     = (64 + sum over j of weight(i, j) * sample[j]) / 128
 *
 * So 3 samples become 2 with the weights 85, 43, 0 and 0, 43, 85. The same rule enlarges a small picture.
 *
 * Last, the colours become full-range BT.601 YCbCr: clip((M * input + offset) >> 14, 0, 255). M is the space's matrix
 * times 2^14, rounded. The offset takes the space's black to (0, 128, 128), and includes 2^13 for rounding. For RGB, M
 * has the rows (4899, 9617, 1868), (-2765, -5427, 8192) and (8192, -6860, -1332).
 *
 * A thumbnail is made in strips, so that a small device need not hold all of it. A strip's rows are weighted sums of
 * whole source rows, and its columns are then summed in turn. */
#ifndef EVQ_THUMBNAIL_H
#define EVQ_THUMBNAIL_H

#include "../include/edge_vq.h"
#include "../arch/kernels.h"

enum { EVQ_PLAIN_STRIP = 4, EVQ_VECTOR_STRIP = 32 };

/* One sum: its first sample, and where its weights start. They add up to 128, so 16 bits hold the sum. */
typedef struct {
    int32_t first, weights;
} evq_phase;

/* The sums along one axis, as a polyphase filter: after `period` sums, the weights repeat `advance` samples on. */
typedef struct {
    int32_t period, advance, repeats;
    evq_phase *phases; /* one more than the period, to end the last one's weights */
    uint8_t *weights;
} evq_axis;

/* Channels whose samples are interleaved, so that one pass sums the rows of all. */
typedef struct {
    const uint8_t *data; /* the first row's lowest byte */
    ptrdiff_t stride, step, length;
    int first, last;
} evq_source;

typedef struct {
    const evq_frame *frame;
    int32_t width, height, strip, simd, source_count;
    evq_source sources[3];
    evq_axis down[3], across[3];
    uint8_t *rows, *turned, *summed;
} evq_shrinker;

/* Takes its memory from the arena. It is ready if that fits. The frame must outlive it. */
void evq_shrinker_start(evq_shrinker *shrinker, const evq_frame *frame, int32_t width, int32_t height, int32_t simd,
                        evq_arena *arena);

/* Writes `strip` rows from `top` on, or all that are left, of Y, Cb and Cr. */
void evq_shrink_strip(const evq_shrinker *shrinker, int32_t top, uint8_t *const out[3]);

/* Writes all three planes, one after another. */
void evq_shrink(const evq_shrinker *shrinker, uint8_t *thumbnail);

/* What follows is shared with the AVX2 and NEON versions. */

/* Runs a statement with `taps` as a constant if it is small, so that a loop over them unrolls and their weights stay
 * in registers. */
enum { EVQ_FEW_TAPS = 6 };
#define EVQ_CASE(number, statement) case number: { enum { taps = number }; statement; break; }
#define EVQ_WITH_TAPS(count, statement)                                  \
    switch (count) {                                                     \
    EVQ_CASE(1, statement) EVQ_CASE(2, statement) EVQ_CASE(3, statement) \
    EVQ_CASE(4, statement) EVQ_CASE(5, statement) EVQ_CASE(6, statement) \
    default: { const int32_t taps = (count); statement; }                \
    }

/* Times 2^14: out[i] = clip((factors[i] . in + offsets[i]) >> 14). */
typedef struct {
    int16_t factors[3][3];
    int32_t offsets[3];
} evq_matrix;

#ifdef EVQ_VECTOR_FUNCTION
/* A strip is [EVQ_VECTOR_STRIP][length] bytes, its length a multiple of 32. Transposed, its columns are short rows:
 * it is [EVQ_VECTOR_STRIP / EVQ_LANES][length][EVQ_LANES]. */
#ifdef EVQ_NEON
enum { EVQ_LANES = 16 };
#else
enum { EVQ_LANES = 32 };
#endif

/* The weighted sum of `count` rows of `length` >= 32 bytes. */
void evq_vector_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, const uint8_t *weights, int32_t count,
                    uint8_t *out);
/* The sums of a transposed strip's columns, which lie `step` columns apart, into another. */
void evq_vector_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis, uint8_t *out,
                        ptrdiff_t out_length);
void evq_vector_turn(const uint8_t *in, ptrdiff_t length, uint8_t *out);
void evq_vector_turn_back(const uint8_t *in, ptrdiff_t length, uint8_t *out);
/* Converts `count` pixels, a multiple of 32, in place. */
void evq_vector_convert(uint8_t *const planes[3], ptrdiff_t count, const evq_matrix *matrix);
#endif

void evq_plain_row(const uint8_t *in, ptrdiff_t length, ptrdiff_t stride, ptrdiff_t step, const uint8_t *weights,
                   int32_t count, uint8_t *out);
/* As evq_plain_row, from `width` pixels of RGB565 to as many of R, then of G, then of B. */
void evq_rgb565_row(const uint8_t *in, ptrdiff_t width, ptrdiff_t stride, int swapped, const uint8_t *weights,
                    int32_t count, uint8_t *out);
/* The sums along each of `rows` rows, which lie `length` bytes apart. */
void evq_plain_columns(const uint8_t *in, ptrdiff_t length, ptrdiff_t step, const evq_axis *axis, int32_t rows,
                       uint8_t *out);
void evq_plain_convert(uint8_t *const planes[3], ptrdiff_t first, ptrdiff_t last, const evq_matrix *matrix);

#endif
