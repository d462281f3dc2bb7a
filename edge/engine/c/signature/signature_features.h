/* From a thumbnail to its features: histograms of codes, power-normalised to run from 0 to 127. The groups are:
 *
 *   textureless  a flat picture's mean Y, Cb and Cr, each shared between the nearest two of ten knots; otherwise zeros
 *   edges        the share of eight edge orientations in 4×4 overlapping regions, at full and at half size
 *   patterns     local binary patterns: fine (at full size), strong (with a higher margin) and wide (reaching further)
 *   balanced     chroma less the picture's cast, with edge strength
 *   colour       chroma, with edge strength and luma
 *   step         the change of colour across three pixels, rightwards and downwards
 *   spot         a pixel's colour less the mean of four pixels around it
 *
 * The last four are product quantisers. Codes are taken on the half-size planes less a border of 2, which leaves
 * INNER × INNER pixels. A pixel near the centre counts more, except in fine patterns and in colour.
 *
 * It is written once, in the operations of bytes_plain.h, and compiled after whichever version of those suits the
 * core. Plain loops along a row have a fixed length and no branch, so that compilers vectorise them too.
 * Right shifts of negative values round down. */
#include "../arch/dsp/packed.h"
#include "signature.h"

/* Pixel (y, x) is compared with the boundaries in column ROW_PHASE × y mod PHASES + x, which dithers them. */
enum { SIDE = EVQ_SIDE, HALF = EVQ_HALF, AREA = HALF * HALF, INNER = 60, PHASES = 64, ROW_PHASE = 23, POWERS = 2048 };

/* The inner pixels of a row, in whole vectors. */
enum { COLUMNS = (INNER + WIDTH - 1) / WIDTH * WIDTH };

/* Where each group of features starts. */
enum {
    FINE_EDGES = EVQ_TEXTURELESS_FEATURES,
    COARSE_EDGES = FINE_EDGES + 128,
    FINE_PATTERNS = COARSE_EDGES + 128,
    STRONG_PATTERNS = FINE_PATTERNS + 256,
    WIDE_PATTERNS = STRONG_PATTERNS + 256,
    BALANCED = WIDE_PATTERNS + 256,
    COLOUR = BALANCED + 363,
    STEP = COLOUR + 441,
    SPOT = STEP + 363
};

/* Where each quantiser's boundaries start, and how far apart they lie. */
enum { BALANCED_AXES = 0, COLOUR_AXES = 22, STEP_AXES = 38, SPOT_AXES = 60, BOUNDARY = 2 * PHASES };

/* A load on 32-bit ARM reaches only a little way from its pointer, so it needs one that is near. */
#ifdef __arm__
#define NEARBY(pointer) STEPPED(pointer)
#else
#define NEARBY(pointer) (void)0
#endif

/* A build for a chip keeps such a function apart: one copy serves every call, and its stack is free between them. */
#if defined(__OPTIMIZE_SIZE__) && !defined(EVQ_VECTOR_FUNCTION)
#define APART static EVQ_OUTLINED
#else
#define APART INLINE
#endif

INLINE int16_t clipped(int16_t value, int16_t low, int16_t high) {
    return value < low ? low : value > high ? high : value;
}
INLINE int16_t size_of(int16_t value) { return (int16_t)__builtin_abs(value); }

#include "signature_edges.h"

INLINE void halve(const uint8_t *plane, int32_t rows, uint8_t *half) {
    for (; rows > 0; rows -= 2, plane += 2 * SIDE, half += HALF)
        for (int x = 0; x < HALF; x += WIDTH) store(half + x, halved(plane + 2 * x, plane + SIDE + 2 * x));
}

/* Only the middle rows say whether a picture is grey, because a camera may write the time in colour above or below.
 * A cast is a grey picture's most chroma for 128 of luma. Infrared makes a colour sensor purple; other casts are slight.
 * A picture with MOST_STRAYS stray samples has full colour. */
enum { MIDDLE_START = 8 * HALF, MIDDLE = AREA - 16 * HALF, PURPLE_CAST = 48, OTHER_CAST = 5, MOST_STRAYS = 1024 };

/* Adds the samples of sign x chroma that stray from slope x luma / 128, until there are enough. A JPEG blurs
 * chroma but not luma, and a highlight burns out to white, so a steeper cast has a wider margin. */
INLINE int32_t add_strays(int32_t count, const uint8_t *chroma, const uint8_t *luma, int16_t sign, int16_t slope) {
    const int16_t margin = (int16_t)(2 + (3 * slope >> 2));
    for (int row = MIDDLE_START; row < MIDDLE_START + MIDDLE && count < MOST_STRAYS; row += 2 * HALF) {
        uint8_t found = 0;
        for (int i = row; i < row + 2 * HALF; i++) {
            int16_t cast = (int16_t)((int16_t)(luma[i] * slope) >> 7);
            found = (uint8_t)(found + (size_of((int16_t)((chroma[i] - 128) * sign - cast)) > margin));
        }
        count += found;
    }
    return count;
}

/* How many chroma samples are neither neutral nor a cast in step with luma. A flat picture may have no cast. */
INLINE int32_t count_strays(const evq_planes *planes, int32_t flatness) {
    const uint8_t *luma = planes->half[0];
    int32_t light = total(luma + MIDDLE_START, MIDDLE), excess[2], count = 0;
    for (int p = 0; p < 2; p++) excess[p] = total(planes->half[p + 1] + MIDDLE_START, MIDDLE) - 128 * MIDDLE;
    const int32_t steepest = flatness ? 0 : excess[0] > 0 && excess[1] > 0 ? PURPLE_CAST : OTHER_CAST;
    for (int p = 0; p < 2; p++) {
        int16_t sign = excess[p] < 0 ? -1 : 1;
        int32_t slope = (excess[p] * sign * 128 + light / 2) / (light + 1);
        count = add_strays(count, planes->half[p + 1], luma, sign, (int16_t)(slope < steepest ? slope : steepest));
    }
    return count < MOST_STRAYS ? count : (int32_t)MOST_STRAYS;
}

INLINE bytes edges_at(const uint8_t *at) {
    bytes across = distance(load(at + 1), load(at - 1)), down = distance(load(at + HALF), load(at - HALF));
    return least(plus_saturated(across, down), splat(127));
}

/* From FLATTEST for a picture with no edges, down to 0 for one with any texture. */
INLINE int32_t flatness_of(const uint8_t *luma) {
    enum { STEP_OF_EDGES = 200, FLATTEST = 36 };
    int32_t edges = 0;
    for (int y = 2; y < 2 + INNER && edges < STEP_OF_EDGES * FLATTEST; y++) {
        uint8_t row[HALF];
        for (int x = 0; x < COLUMNS; x += WIDTH) store(row + x, edges_at(luma + y * HALF + 2 + x));
        for (int x = INNER; x < HALF; x++) row[x] = 0;
        edges += total(row, HALF);
    }
    return edges < STEP_OF_EDGES * FLATTEST ? FLATTEST - edges / STEP_OF_EDGES : 0;
}

INLINE bytes signed_at(const uint8_t *at) { return centred(load(at)); }

/* Scales chroma by about 1 / luma, so that shade changes it less. */
INLINE void unshade(uint8_t *luma) {
    for (uint8_t *at = luma; at < luma + AREA; at += WIDTH) {
        bytes quarter = quarter_of(load(at));
        bytes gain = most(excess(splat(44), quarter), excess(splat(24), quarter_of(quarter)));
        UNROLLED for (int p = 1; p < 3; p++)
            store(at + p * AREA, most(centred(sixteenths(signed_at(at + p * AREA), gain)), splat(1)));
    }
}

/* A bit for each of eight neighbours that is brighter by more than `margin`. */
INLINE bytes patterns(const uint8_t *at, const int side, const int reach, uint8_t margin) {
    const int down = reach * side;
    const int ring[8] = {-reach, down - reach, down, down + reach, reach, -down + reach, -down, -down - reach};
    bytes limit = plus_saturated(load(at), splat(margin)), code = splat(0);
    UNROLLED for (int n = 0; n < 8; n++) code = shift_in_above(code, load(at + ring[n]), limit);
    return code;
}

/* Appends an axis to a code: how many of `size` boundaries each value passes. */
INLINE bytes quantised(bytes code, bytes values, const int8_t *boundaries, const int size) {
    NEARBY(boundaries);
    code = times(code, (uint8_t)(size + 1));
    UNROLLED for (int n = 0; n < size; n += 2) {
        code = count_above(code, values, load(boundaries + n * BOUNDARY));
        code = count_above(code, values, load(boundaries + (n + 1) * BOUNDARY));
    }
    return code;
}

/* The level on one axis. */
INLINE bytes level(bytes values, const int8_t *boundaries, const int size) {
    return quantised(splat(0), values, boundaries, size);
}

/* A code of the first two axes, which have as many boundaries. */
INLINE bytes levels(bytes first, bytes second, const int8_t *boundaries, const int size) {
    return quantised(level(first, boundaries, size), second, boundaries + size * BOUNDARY, size);
}

/* The step from the pixel one before to the one two after, turned to run from dark to light. */
INLINE bytes step_at(const uint8_t *at, const int stride, bytes luma_before, bytes luma_after) {
    bytes before = signed_at(at - stride), after = signed_at(at + 2 * stride);
    return where_above(luma_before, luma_after, minus_saturated(before, after), minus_saturated(after, before));
}

/* at: in the half-size luma, which the two chroma planes follow. */
INLINE void step_codes(const uint8_t *at, const int stride, const int8_t *boundaries, uint16_t *codes) {
    bytes before = signed_at(at - stride), after = signed_at(at + 2 * stride);
    bytes blue = step_at(at + AREA, stride, before, after), red = step_at(at + 2 * AREA, stride, before, after);
    bytes minor = level(step_at(at, stride, before, after), boundaries + 20 * BOUNDARY, 2);
    store_codes(codes, STEP, levels(blue, red, boundaries, 10), 3, minor);
}

INLINE bytes spot_at(const uint8_t *at) {
    bytes around = mean(load(at - 2), load(at + 2), load(at - 2 * HALF), load(at + 2 * HALF));
    return minus_saturated(signed_at(at), centred(around));
}

/* The codes of one row of inner pixels. places: among the features, of balanced, colour, both steps and spot. */
typedef struct {
    uint8_t fine[SIDE], strong[HALF], wide[HALF], edges[HALF];
    uint16_t places[5][COLUMNS];
} row_codes;

/* Each group has a loop of its own, so that each loop needs few registers. */
APART void code_row(const evq_planes *planes, int y, const uint8_t casts[2], const int8_t *boundaries,
                    row_codes *__restrict row) {
    const uint8_t *full = planes->luma + (2 * y + 4) * SIDE + 4;
    const uint8_t *luma = (const uint8_t *)planes->half + (y + 2) * HALF + 2, *blue = luma + AREA, *red = blue + AREA;
    boundaries += y * ROW_PHASE % PHASES;
    for (int x = 0; x < 2 * COLUMNS; x += WIDTH > 1 ? WIDTH : 2) store(row->fine + x, patterns(full + x, SIDE, 1, 6));
    for (int x = 0; x < COLUMNS; x += WIDTH) {
        const uint8_t *at = luma + x;
        store(row->strong + x, patterns(at, HALF, 1, 12));
        store(row->wide + x, patterns(at, HALF, 2, 5));
        store(row->edges + x, edges_at(at));
    }
    for (int x = 0; x < COLUMNS; x += WIDTH) {
        const int8_t *axes = boundaries + BALANCED_AXES * BOUNDARY + x;
        bytes first = minus_saturated(signed_at(blue + x), splat(casts[0]));
        bytes major = levels(first, minus_saturated(signed_at(red + x), splat(casts[1])), axes, 10);
        store_codes(row->places[0] + x, BALANCED, major, 3, level(load(row->edges + x), axes + 20 * BOUNDARY, 2));
    }
    for (int x = 0; x < COLUMNS; x += WIDTH) {
        const int8_t *axes = boundaries + COLOUR_AXES * BOUNDARY + x;
        bytes major = levels(signed_at(blue + x), signed_at(red + x), axes, 6);
        bytes minor = levels(load(row->edges + x), signed_at(luma + x), axes + 12 * BOUNDARY, 2);
        store_codes(row->places[1] + x, COLOUR, major, 9, minor);
    }
    for (int x = 0; x < COLUMNS; x += WIDTH)
        step_codes(luma + x, 1, boundaries + STEP_AXES * BOUNDARY + x, row->places[2] + x);
    for (int x = 0; x < COLUMNS; x += WIDTH)
        step_codes(luma + x, HALF, boundaries + STEP_AXES * BOUNDARY + x, row->places[3] + x);
    for (int x = 0; x < COLUMNS; x += WIDTH) {
        const int8_t *axes = boundaries + SPOT_AXES * BOUNDARY + x;
        bytes major = levels(spot_at(blue + x), spot_at(red + x), axes, 6);
        store_codes(row->places[4] + x, SPOT, major, 7, level(spot_at(luma + x), axes + 12 * BOUNDARY, 6));
    }
}

/* Eight histograms at once, so that a run of one code does not stall. */
INLINE void count_pixel(const row_codes *row, int x, uint32_t weight, uint32_t *counts) {
    const uint16_t *middle = (const uint16_t *)row->places + 2 * COLUMNS + x;
    NEARBY(middle);
    (counts + FINE_PATTERNS)[row->fine[2 * x]]++;
    (counts + STRONG_PATTERNS)[row->strong[x]] += weight;
    counts[middle[0]] += weight;
    (counts + WIDE_PATTERNS)[row->wide[x]] += weight;
    counts[middle[-2 * COLUMNS]] += weight;
    counts[middle[-COLUMNS]]++;
    counts[middle[COLUMNS]] += weight;
    counts[middle[2 * COLUMNS]] += weight;
}

/* A pixel's weight rises from 0 in the corners to 15 in the middle, and is about 4 on average. */
INLINE void count_row(const row_codes *__restrict row, int y, uint32_t *__restrict counts) {
    const uint32_t height = (uint32_t)(y < INNER / 2 ? y : INNER - 1 - y) + 2;
    uint32_t tent = 2 * height + 32;
    for (int x = 0; x < INNER / 2; x++, tent += height) {
        count_pixel(row, x, tent >> 6, counts);
        count_pixel(row, INNER - 1 - x, tent >> 6, counts);
    }
}

/* Scales a histogram to add up to about INNER², and clips each count to an index of the table of powers. */
INLINE void scale_counts(uint32_t *counts, int first, int last, int shift) {
    for (int i = first; i < last; i++) {
        uint32_t count = (counts[i] + (1u << shift >> 1)) >> shift;
        counts[i] = count < POWERS ? count : POWERS - 1;
    }
}

INLINE int32_t features(evq_planes *planes, const int8_t *boundaries, const uint8_t *powers, uint32_t *counts,
                        uint8_t *values) {
    const int32_t flatness = flatness_of(planes->half[0]), strays = count_strays(planes, flatness);
    int32_t means[3];
    uint8_t casts[2];
    for (int p = 0; p < 3; p++) means[p] = total(planes->half[p], AREA) >> 12;
    unshade((uint8_t *)planes->half);
    /* The cast is half the mean chroma, because part of that is the light's colour and part is the object's. */
    for (int p = 0; p < 2; p++) casts[p] = (uint8_t)((total(planes->half[p + 1], AREA) - 128 * AREA + 4096) >> 13);

    orientation_work *work = (orientation_work *)(counts + FINE_PATTERNS); /* those counts are not in use yet */
    orientations((const uint8_t *)planes, SIDE, counts + FINE_EDGES, work);
    orientations((const uint8_t *)planes->half, HALF, counts + COARSE_EDGES, work);
    for (uint32_t *at = counts + FINE_PATTERNS; at < counts + EVQ_FEATURES; at += 8) {
        STEPPED(at); /* or it becomes memset, which a chip's library may do a byte at a time */
        UNROLLED for (int i = 0; i < 8; i++) store_word(at + i, 0);
    }
    row_codes *row = (row_codes *)(counts + EVQ_FEATURES);
    for (int y = 0; y < INNER; y++) {
        code_row(planes, y, casts, boundaries, row);
        count_row(row, y, counts);
    }
    scale_counts(counts, FINE_EDGES, STRONG_PATTERNS, 0);
    scale_counts(counts, STRONG_PATTERNS, COLOUR, 2);
    scale_counts(counts, COLOUR, STEP, 0);
    scale_counts(counts, STEP, SPOT, 3);
    scale_counts(counts, SPOT, EVQ_FEATURES, 2);
    UNROLLED for (int i = FINE_EDGES; i < EVQ_FEATURES; i++) values[i] = powers[counts[i]];

    for (int p = 0; p < 3; p++)
        for (int knot = 0; knot < 10; knot++) {
            int16_t share = clipped((int16_t)(28 - size_of((int16_t)(means[p] - 28 * knot))), 0, 28);
            values[10 * p + knot] = (uint8_t)(share * flatness >> 3);
        }
    values[30] = values[31] = 0;
    return strays;
}
