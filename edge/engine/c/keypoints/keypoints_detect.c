/* The strongest blobs at every scale: peaks of the Hessian's determinant.
 *
 * Each octave of the pyramid has three planes, blurred to variances of 1, 2 and 4 of its pixels. The first two are its
 * levels. The third, halved, is the next octave's first. Blobs are ranked by strength, discounted by the strongest in
 * their tile, so that a dim thing in bright clutter gets its share. */
#include "keypoints.h"

/* FAINTEST is the response of a blob about one grey level deep. ODD_GAIN, in quarters, makes the responses of an
 * octave's second level comparable with those of its first. */
enum { LONGEST = 512, MARGIN = 2, FAINTEST = 48, ODD_GAIN = 14, TILE = 32, TILES = LONGEST / TILE, RANKS = 512 };

/* A response that tops its eight neighbours. `rank` starts as its logarithm. */
typedef struct {
    uint16_t x, y, level, rank;
    int32_t next;
} summit;

/* Rows are worked in whole vectors. What runs past a row's end is written again, or never used. */
EVQ_INLINE int whole(int width) { return (width + 31) & -32; }

/* Filters down and then across with (outer, inner, middle, inner, outer) / 16. */
EVQ_INLINE void blur(const uint16_t *restrict in, uint16_t *restrict out, int width, int height, const uint16_t outer,
                 const uint16_t inner) {
    const uint16_t middle = (uint16_t)(16 - 2 * outer - 2 * inner);
    uint16_t rows[2][LONGEST + 4] = {{0}};
    for (int y = 0; y <= height; y++) { /* a row is read a turn after it is written, when its stores have landed */
        if (y < height) {
            const uint16_t *a = in + most(y - 2, 0) * width, *b = in + most(y - 1, 0) * width, *c = in + y * width;
            const uint16_t *d = in + least(y + 1, height - 1) * width, *e = in + least(y + 2, height - 1) * width;
            uint16_t *row = rows[y & 1] + 2;
            for (ptrdiff_t x = 0; x < whole(width); x++)
                row[x] = (uint16_t)(outer * (a[x] + e[x]) + inner * (b[x] + d[x]) + middle * c[x] + 8) >> 4;
            row[-2] = row[-1] = row[0], row[width] = row[width + 1] = row[width - 1];
        }
        if (y > 0) {
            const uint16_t *r = rows[~y & 1];
            uint16_t *to = out + (y - 1) * width;
            for (ptrdiff_t x = 0; x < whole(width); x++)
                to[x] =
                    (uint16_t)(outer * (r[x] + r[x + 4]) + inner * (r[x + 1] + r[x + 3]) + middle * r[x + 2] + 8) >> 4;
        }
    }
}

/* The Hessian's determinant, from samples `step` apart. It is positive at a blob. */
EVQ_INLINE int32_t response(const uint16_t *at, int pitch, int step) {
    const int down = pitch * step;
    int16_t xx = (int16_t)(at[-step] + at[step] - 2 * at[0]), yy = (int16_t)(at[-down] + at[down] - 2 * at[0]);
    int16_t xy = (int16_t)(at[-down - step] + at[down + step] - at[-down + step] - at[down - step]) >> 2;
    return xx * yy - xy * xy;
}

/* In eighths of an octave, of a value of 8 or more. */
EVQ_INLINE int logarithm(int32_t value) {
    const int octave = 31 - __builtin_clz((uint32_t)value);
    return 8 * octave + (value >> (octave - 3) & 7);
}

/* Adds a level's summits at `next`, and returns their end. No two touch, so a quarter of the pixels at most are one. */
EVQ_INLINE summit *summits_of(const uint16_t *plane, int width, int height, int level, summit *next) {
    const int gain = level & 1 ? ODD_GAIN : 4, inner = width - 2 * MARGIN;
    int32_t rows[4][LONGEST + 2] = {{0}};
    uint8_t flags[LONGEST] = {0};
    for (int y = 1; y < height; y++) {
        if (y < height - 1)
            for (ptrdiff_t x = 0; x < whole(width - 2); x++)
                rows[y & 3][x] = response(plane + y * width + x + 1, width, 1);
        const int row = y - 2;
        if (row < MARGIN) continue;
        const int32_t *up = rows[(row - 1) & 3] + 1, *at = rows[row & 3] + 1, *down = rows[(row + 1) & 3] + 1;
        for (ptrdiff_t x = 0; x < whole(inner); x++) {
            int32_t above = most(most(up[x - 1], up[x]), most(up[x + 1], at[x - 1]));
            int32_t below = most(most(down[x - 1], down[x]), most(down[x + 1], at[x + 1]));
            flags[x] = at[x] > most(most(above, below - 1), 4 * FAINTEST / gain);
        }
        for (int first = 0; first < inner; first += 64) {
            uint64_t bits = 0;
            for (int i = 0; i < 64; i += 8) bits |= packed(flags + first + i) << i;
            if (inner - first < 64) bits &= ((uint64_t)1 << (inner - first)) - 1;
            for (; bits; bits &= bits - 1, next++) {
                const int x = first + __builtin_ctzll(bits);
                next->x = (uint16_t)(x + MARGIN), next->y = (uint16_t)row, next->level = (uint16_t)level;
                next->rank = (uint16_t)logarithm(at[x] * gain >> 2);
            }
        }
    }
    return next;
}

/* Whether a summit tops the levels under and over it. If so, `blob` gets its interpolated place and scale. */
EVQ_INLINE int refined(const uint16_t *pyramid, const evq_octave *octaves, const summit *top, evq_blob *blob) {
    const int level = top->level, shift = level / 2, width = octaves[shift].width, area = width * octaves[shift].height;
    const uint16_t *here = pyramid + octaves[shift].start + (level & 1) * area + top->y * width + top->x;
    const int32_t at = response(here, width, 1);
    int32_t strength = at, over, under;
    if (level & 1) {
        strength = at * ODD_GAIN >> 2, over = response(here + area, width, 2), under = response(here - area, width, 1);
    } else {
        over = under = response(here + area, width, 1) * ODD_GAIN >> 2;
        if (level) {
            const evq_octave finer = octaves[shift - 1];
            const uint16_t *before = pyramid + finer.start + (finer.height + 2 * top->y) * finer.width + 2 * top->x;
            under = response(before, finer.width, 1) * ODD_GAIN >> 2;
        }
    }
    if (strength <= most(over, under)) return 0;
    blob->x = (16 * top->x + peak(response(here - 1, width, 1), at, response(here + 1, width, 1), 16)) << shift;
    blob->y = (16 * top->y + peak(response(here - width, width, 1), at, response(here + width, width, 1), 16)) << shift;
    blob->scale = LEVEL_STEPS * level + peak(under, strength, over, LEVEL_STEPS), blob->level = level;
    return 1;
}

EVQ_INLINE int tile_of(const summit *top) {
    return (top->y << top->level / 2) / TILE * TILES + (top->x << top->level / 2) / TILE;
}

/* Fills `pyramid` from a luma plane of at most LONGEST each way, and returns how many of `room` blobs it found.
 * `summits` is memory for as many as the plane has pixels. */
EVQ_INLINE int32_t evq_keypoints_detect_body(const uint8_t *restrict luma, int32_t width, int32_t height,
                                             int32_t coarseness, uint16_t *restrict pyramid, summit *summits,
                                             evq_blob *blobs, int32_t room) {
    evq_octave octaves[6] = {{0, width, height}};
    summit *end = summits;
    for (int i = 0; least(octaves[i].width, octaves[i].height) >= SMALLEST_SIDE; i++) {
        const int w = octaves[i].width, h = octaves[i].height;
        uint16_t *first = pyramid + octaves[i].start, *second = first + w * h, *third = second + w * h;
        if (i == 0) {
            for (ptrdiff_t at = 0; at < w * h; at++) third[at] = (uint16_t)(luma[at] << 4);
            blur(third, first, w, h, 1, 4);
        } else {
            const uint16_t *last = first - octaves[i - 1].width * octaves[i - 1].height;
            for (ptrdiff_t y = 0; y < h; y++, last += 2 * octaves[i - 1].width)
                for (ptrdiff_t x = 0; x < w; x++) first[y * w + x] = last[2 * x];
        }
        blur(first, second, w, h, 1, 4);
        blur(second, third, w, h, 4, 0);
        for (int odd = 0; odd < 2; odd++) end = summits_of(first + odd * w * h, w, h, 2 * i + odd, end);
        octaves[i + 1] = next_octave(octaves[i]);
    }
    int32_t strongest[TILES * TILES] = {0}, ranked[RANKS], found = 0;
    for (summit *top = summits; top < end; top++) strongest[tile_of(top)] = most(strongest[tile_of(top)], top->rank);
    for (int i = 0; i < RANKS; i++) ranked[i] = -1;
    for (int32_t i = (int32_t)(end - summits); i--;) {
        summit *top = summits + i;
        const int rank = RANKS / 4 + top->rank + coarseness * top->level - 3 * strongest[tile_of(top)] / 8;
        top->next = ranked[rank], ranked[rank] = i;
    }
    for (int rank = RANKS; rank--;)
        for (int32_t i = ranked[rank]; i >= 0 && found < room; i = summits[i].next)
            found += refined(pyramid, octaves, summits + i, blobs + found);
    return found;
}

VECTORISED(evq_keypoints_detect,
           (const uint8_t *luma, int32_t width, int32_t height, int32_t coarseness, uint16_t *pyramid, summit *summits,
            evq_blob *blobs, int32_t room),
           (luma, width, height, coarseness, pyramid, summits, blobs, room))
