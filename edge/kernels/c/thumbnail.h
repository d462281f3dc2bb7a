/* What thumbnail.c shares with its AVX2 and NEON versions.
 *
 * A thumbnail is made in strips of EVQ_STRIP rows. A strip's rows are weighted sums of whole source rows.
 * Transposed, its columns are short rows, so that the second pass is a weighted sum of rows as well. */
#ifndef EVQ_THUMBNAIL_H
#define EVQ_THUMBNAIL_H

#include "kernels.h"

#define EVQ_STRIP 32

/* One term of a weighted sum. The weights of a sum add up to 128, so 16 bits hold it. */
typedef struct {
    uint8_t weight;
    int8_t paired[4]; /* twice over: minus this weight, minus the next of the same sum or 0. Only -128 fits, not 128 */
    ptrdiff_t offset; /* of the row, in bytes */
} evq_tap;

/* Cases of a switch on a sum's number of taps. Each runs the statement with `taps` as a constant, so that an inlined
 * loop over them unrolls and keeps their weights in registers. */
#define EVQ_FEW_TAPS 6
#define EVQ_CASE(number, statement) case number: { enum { taps = number }; statement; break; }
#define EVQ_CASES_OF_FEW_TAPS(statement)                                 \
    EVQ_CASE(1, statement) EVQ_CASE(2, statement) EVQ_CASE(3, statement) \
    EVQ_CASE(4, statement) EVQ_CASE(5, statement) EVQ_CASE(6, statement)

/* Times 2^14: out[i] = clip((factors[i] . in + offsets[i]) >> 14). Each factor fits 16 bits. */
typedef struct {
    int32_t factors[3][3], offsets[3];
} evq_matrix;

/* In `rows` and `columns`, sum i has the taps from starts[i] up to starts[i + 1]. One more may be read.
 * A strip is [EVQ_STRIP][length] bytes, its length a multiple of 32. Turned, it is [EVQ_STRIP / lanes][length][lanes]. */
typedef struct {
    int lanes;
    /* `count` sums of rows of `length` >= 32 bytes. */
    void (*rows)(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                 ptrdiff_t out_pitch);
    /* `count` sums of the columns of a turned strip, into another. */
    void (*columns)(const uint8_t *in, ptrdiff_t length, const evq_tap *const *starts, int count, uint8_t *out,
                    ptrdiff_t out_length);
    void (*turn)(const uint8_t *in, ptrdiff_t length, uint8_t *out);
    void (*turn_back)(const uint8_t *in, ptrdiff_t length, uint8_t *out);
    /* Converts `count` pixels, a multiple of 32, of three planes in place. */
    void (*convert)(uint8_t *planes, ptrdiff_t plane_bytes, ptrdiff_t count, const evq_matrix *matrix);
} evq_thumbnail_steps;

#if defined(EVQ_AVX2) || defined(EVQ_NEON)
extern const evq_thumbnail_steps evq_thumbnail_simd;
#endif

#endif
