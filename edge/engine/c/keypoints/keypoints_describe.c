/* The angle and the descriptor of each blob.
 *
 * A descriptor is as in SIFT: histograms of gradient directions, in 4×4 cells of a patch that is turned and scaled with
 * its point. A vocabulary then projects it to BITS values, whose signs are what a gallery stores.
 *
 * Descriptors are made LANES at a time, a point to each lane, so that no step sums across a vector. */
#include "keypoints.h"

enum { LANES = 16, WINDOW = 16, SIDE = 13, SAMPLES = 176, BINS = 32 };
enum { CELLS = 4, DIRECTIONS = 8, FEATURES = CELLS * CELLS * DIRECTIONS };

#define EACH_LANE _Pragma("GCC unroll 1") for (ptrdiff_t l = 0; l < LANES; l++)

typedef uint16_t lanes[LANES];

EVQ_INLINE int16_t lesser(int16_t a, int16_t b) { return a < b ? a : b; }
EVQ_INLINE uint16_t exceeds(int16_t a, int16_t b) { return (uint16_t)(b - a) >> 15; }
EVQ_INLINE uint16_t positive(int16_t a) { return (uint16_t)(a > 0 ? a : 0); }

/* The plane of a blob's level. */
EVQ_INLINE evq_octave plane_of(int32_t level, int32_t width, int32_t height) {
    evq_octave octave = {0, width, height};
    for (int i = 0; i < level / 2; i++) octave = next_octave(octave);
    octave.start += (level & 1) * octave.width * octave.height;
    return octave;
}

/* A bell over WINDOW pixels from `first`, around `centre` and out to `radius`, both in sixteenths. It peaks at 255. */
EVQ_INLINE void bell(int first, int centre, int radius, uint16_t *weights) {
    const uint16_t inverse = (uint16_t)((255 << 16) / (radius * radius));
    EACH_LANE {
        int16_t offset = (int16_t)(16 * (first + (int)l) - centre);
        int16_t size = lesser(offset < 0 ? -offset : offset, radius);
        uint16_t left = (uint16_t)((uint32_t)(uint16_t)(radius * radius - size * size) * inverse >> 16);
        weights[l] = (uint16_t)(left * left) >> 8;
    }
}

/* Counts the gradients around (x, y) by direction. There are two tallies, so that neighbours need not wait in turn. */
EVQ_INLINE void directions(const uint16_t *plane, int width, int height, int x, int y, int radius,
                           int32_t (*tallies)[BINS]) {
    const int left = least(most(x / 16 - 7, 1), width - WINDOW - 1);
    const int top = least(most(y / 16 - 7, 1), height - WINDOW - 1);
    const int first = most((y - radius) / 16 + 1 - top, 0), last = least((y + radius) / 16 - top, WINDOW - 1);
    const int start = most((x - radius) / 16 + 1 - left, 0), stop = least((x + radius) / 16 - left, WINDOW - 1);
    lanes across, down, bins[WINDOW], sizes[WINDOW];
    bell(left, x, radius, across), bell(top, y, radius, down);
    for (int row = first; row <= last; row++) {
        const uint16_t *at = plane + (top + row) * width + left;
        EACH_LANE {
            int16_t gx = (int16_t)(at[l + 1] - at[l - 1]), gy = (int16_t)(at[l + width] - at[l - width]);
            int16_t ax = gx < 0 ? -gx : gx, ay = gy < 0 ? -gy : gy, big = ax > ay ? ax : ay, small = lesser(ax, ay);
            int16_t five = (int16_t)(5 * small), twice = (int16_t)(2 * big);
            int16_t bin = (int16_t)(exceeds(five, big) + exceeds(five, twice) + exceeds((int16_t)(3 * small), twice));
            bins[row][l] = (uint16_t)(bin ^ ((int16_t)(ax - ay) >> 15 & 7) ^ (gx >> 15 & 15) ^ (gy >> 15 & 31));
            uint16_t size = (uint16_t)(8 * big + 3 * small), weight = (uint16_t)(across[l] * down[row]);
            sizes[row][l] = (uint16_t)((uint32_t)size * weight >> 16);
        }
    }
    const int from = least(start & -2, WINDOW - 10);
    for (int row = first; row <= last; row++)
        UNROLLED for (int column = from; column < from + 10; column += 2) {
            tallies[0][bins[row][column]] += sizes[row][column];
            tallies[1][bins[row][column + 1]] += sizes[row][column + 1];
        }
    for (int column = from + 10; column <= stop; column++)
        for (int row = first; row <= last; row++) tallies[row & 1][bins[row][column]] += sizes[row][column];
}

/* Each blob's angle: the peak of its smoothed histogram of directions. `radii` is by scale within the octave. */
EVQ_INLINE int32_t evq_keypoints_orient_body(const uint16_t *pyramid, int32_t width, int32_t height,
                                             const evq_blob *blobs, int32_t count, const int32_t *radii,
                                             uint8_t *angles) {
    for (int32_t first = 0; first < count; first += LANES) {
        const int used = least(LANES, count - first);
        int32_t tallies[LANES][2][BINS] = {{{0}}}, wrapped[BINS + 8][LANES], smooth[BINS + 2][LANES], best[LANES] = {0};
        for (int l = 0; l < used; l++) {
            const evq_blob *blob = blobs + first + l;
            const evq_octave plane = plane_of(blob->level, width, height);
            const int shift = blob->level / 2, radius = radii[blob->scale - 16 * shift + SCALE_OFFSET];
            directions(pyramid + plane.start, plane.width, plane.height, blob->x >> shift, blob->y >> shift, radius,
                       tallies[l]);
        }
        for (int i = 0; i < BINS + 8; i++)
            EACH_LANE wrapped[i][l] = tallies[l][0][(i - 4) & (BINS - 1)] + tallies[l][1][(i - 4) & (BINS - 1)];
        for (int i = 0; i < BINS + 2; i++) {
            int32_t(*w)[LANES] = wrapped + i;
            EACH_LANE smooth[i][l] =
                (w[0][l] + w[6][l] + 3 * (w[1][l] + w[5][l]) + 5 * (w[2][l] + w[4][l]) + 6 * w[3][l]) >> 4;
        }
        for (int i = 0; i < BINS; i++) EACH_LANE best[l] = most(best[l], smooth[i + 1][l] * BINS + i);
        for (int l = 0; l < used; l++) {
            const int bin = best[l] % BINS;
            const int offset = peak(smooth[bin][l], smooth[bin + 1][l], smooth[bin + 2][l], 8);
            angles[first + l] = (uint8_t)(8 * bin + 4 + offset);
        }
    }
    return count;
}

VECTORISED(evq_keypoints_orient,
           (const uint16_t *pyramid, int32_t width, int32_t height, const evq_blob *blobs, int32_t count,
            const int32_t *radii, uint8_t *angles),
           (pyramid, width, height, blobs, count, radii, angles))

/* The column and the row of each sample, from the patch's centre. Those past SIDE × SIDE fill the last vector. */
typedef struct {
    int16_t across[SAMPLES], down[SAMPLES];
} grid;

/* A point's turned grid of interpolated samples. (x, y) is in sixteenths of a pixel, and the steps in 1024ths. */
EVQ_INLINE void sample(const uint16_t *restrict plane, int width, int height, int16_t x, int16_t y, int16_t cosine,
                   int16_t sine, const grid *restrict places, uint16_t *restrict patch) {
    const int16_t right = (int16_t)(16 * width - 17), bottom = (int16_t)(16 * height - 17), pitch = (int16_t)width;
    uint32_t offsets[SAMPLES], upper[SAMPLES], lower[SAMPLES];
    uint16_t fx[SAMPLES], fy[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        const int16_t a = places->across[i], d = places->down[i];
        int16_t u = (int16_t)(x + ((int16_t)(a * cosine - d * sine + 32) >> 6));
        int16_t v = (int16_t)(y + ((int16_t)(a * sine + d * cosine + 32) >> 6));
        u = lesser((int16_t)positive(u), right), v = lesser((int16_t)positive(v), bottom);
        offsets[i] = (uint32_t)((int16_t)(v >> 4) * pitch + (int16_t)(u >> 4)), fx[i] = u & 15, fy[i] = v & 15;
    }
    UNROLLED for (int i = 0; i < SAMPLES; i++) {
        __builtin_memcpy(upper + i, plane + offsets[i], 4);
        __builtin_memcpy(lower + i, plane + width + offsets[i], 4);
    }
    for (int i = 0; i < SAMPLES; i++) {
        uint16_t above = (uint16_t)((uint16_t)upper[i] * (16 - fx[i]) + (uint16_t)(upper[i] >> 16) * fx[i]) >> 4;
        uint16_t below = (uint16_t)((uint16_t)lower[i] * (16 - fx[i]) + (uint16_t)(lower[i] >> 16) * fx[i]) >> 4;
        patch[i] = (uint16_t)(above * (16 - fy[i]) + below * fy[i]);
    }
}

/* Stretches each lane's patch to fill 0 to 511 at most. */
EVQ_INLINE void stretch(lanes *restrict patches) {
    lanes low, high, gain;
    EACH_LANE low[l] = 65535, high[l] = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        EACH_LANE {
            low[l] = patches[i][l] < low[l] ? patches[i][l] : low[l];
            high[l] = patches[i][l] > high[l] ? patches[i][l] : high[l];
        }
    EACH_LANE gain[l] = (uint16_t)((511 << 16) / most(high[l] - low[l], 512));
    for (int i = 0; i < SIDE * SIDE; i++)
        EACH_LANE patches[i][l] = (uint16_t)((uint32_t)(uint16_t)(patches[i][l] - low[l]) * gain[l] >> 16);
}

/* A cell's weighted sum of the five values around in[0], of which the outermost cells lack one. */
EVQ_INLINE uint16_t tent(const uint16_t *in, int step, int cell) {
    uint16_t sum = (uint16_t)(3 * in[0] + 2 * (in[-step] + in[step]));
    if (cell > 0) sum += in[-2 * step];
    if (cell < CELLS - 1) sum += in[2 * step];
    return sum;
}

/* Histograms of gradient directions in CELLS × CELLS cells, scaled to one total, with large bins compressed. */
EVQ_INLINE void histograms(const lanes *restrict patches, lanes *restrict features) {
    lanes rows[SIDE - 1][CELLS][DIRECTIONS], parts[SIDE - 1][DIRECTIONS], gains;
    uint32_t totals[LANES] = {0};
    for (int row = 0; row < SIDE - 1; row++) {
        for (int column = 0; column < SIDE - 1; column++) {
            const lanes *at = patches + row * SIDE + column;
            lanes *part = parts[column];
            EACH_LANE {
                int16_t a = (int16_t)(at[SIDE + 1][l] - at[0][l]), b = (int16_t)(at[SIDE][l] - at[1][l]);
                int16_t minus_a = -a, minus_b = -b, size_a = a < 0 ? minus_a : a, size_b = b < 0 ? minus_b : b;
                part[0][l] = positive(a - size_b), part[1][l] = positive(lesser(a, b));
                part[2][l] = positive(b - size_a), part[3][l] = positive(lesser(minus_a, b));
                part[4][l] = positive(minus_a - size_b), part[5][l] = positive(lesser(minus_a, minus_b));
                part[6][l] = positive(minus_b - size_a), part[7][l] = positive(lesser(a, minus_b));
            }
        }
        UNROLLED for (int cell = 0; cell < CELLS; cell++)
            for (int i = 0; i < DIRECTIONS * LANES; i++)
                ((uint16_t *)rows[row][cell])[i] = tent((uint16_t *)parts + (3 * cell + 1) * DIRECTIONS * LANES + i,
                                                        DIRECTIONS * LANES, cell);
    }
    enum { ROW = CELLS * DIRECTIONS * LANES };
    UNROLLED for (int cell = 0; cell < CELLS; cell++)
        for (int i = 0; i < ROW; i++)
            ((uint16_t *)features)[cell * ROW + i] = tent((uint16_t *)rows + (3 * cell + 1) * ROW + i, ROW, cell);
    for (int i = 0; i < FEATURES; i++) EACH_LANE totals[l] += features[i][l];
    EACH_LANE gains[l] = (uint16_t)((1u << 28) / (uint32_t)most((int32_t)totals[l], 4097));
    for (int i = 0; i < FEATURES; i++)
        EACH_LANE {
            int16_t share = (int16_t)((uint32_t)features[i][l] * gains[l] >> 16); /* of 4096 */
            features[i][l] = (uint16_t)lesser(lesser(share, share / 2 + 6), lesser(share / 4 + 18, share / 8 + 34));
        }
}

/* Makes the points of blobs, or with no `weights`, their (count, FEATURES) `raw` features for training.
 * steps: (scales, 256, 2) the cosine and sine of each angle, times the grid's spacing at each scale. */
EVQ_INLINE int32_t evq_keypoints_describe_body(const uint16_t *pyramid, int32_t width, int32_t height,
                                               const evq_blob *blobs, const uint8_t *angles, int32_t count,
                                               const int16_t *steps, const int16_t *weights, const int16_t *offsets,
                                               evq_point *points, int16_t *raw) {
    lanes patches[SIDE * SIDE] = {{0}}, features[FEATURES];
    grid places = {{0}, {0}};
    for (int i = 0; i < SIDE * SIDE; i++) places.across[i] = i % SIDE - SIDE / 2, places.down[i] = i / SIDE - SIDE / 2;
    for (int32_t first = 0; first < count; first += LANES) {
        const int used = least(LANES, count - first);
        for (int l = 0; l < used; l++) {
            const evq_blob *blob = blobs + first + l;
            const evq_octave plane = plane_of(blob->level, width, height);
            const int shift = blob->level / 2;
            const int16_t *step = steps + 2 * (256 * (blob->scale - 16 * shift + SCALE_OFFSET) + angles[first + l]);
            uint16_t patch[SAMPLES];
            sample(pyramid + plane.start, plane.width, plane.height, (int16_t)(blob->x >> shift),
                   (int16_t)(blob->y >> shift), step[0], step[1], &places, patch);
            UNROLLED for (int i = 0; i < SIDE * SIDE; i++) patches[i][l] = patch[i];
        }
        stretch(patches);
        histograms(patches, features);
        if (!weights) {
            for (int l = 0; l < used; l++)
                for (int i = 0; i < FEATURES; i++) raw[(first + l) * FEATURES + i] = (int16_t)features[i][l];
            continue;
        }
        for (int32_t i = first; i < first + used; i++) {
            points[i].x = (int16_t)blobs[i].x, points[i].y = (int16_t)blobs[i].y;
            points[i].scale = (int16_t)blobs[i].scale, points[i].angle = angles[i];
        }
        for (int bit = 0; bit < BITS; bit += 8) {
            lanes sums[8];
            for (int j = 0; j < 8; j++) EACH_LANE sums[j][l] = (uint16_t)offsets[bit + j];
            for (int i = 0; i < FEATURES; i += 4)
                UNROLLED for (int j = 0; j < 8; j++) {
                    const int16_t *w = weights + (bit + j) * FEATURES + i;
                    const lanes *f = features + i;
                    EACH_LANE sums[j][l] +=
                        (uint16_t)(f[0][l] * w[0] + f[1][l] * w[1] + f[2][l] * w[2] + f[3][l] * w[3]);
                }
            for (int l = 0; l < used; l++)
                for (int j = 0; j < 8; j++) points[first + l].values[bit + j] = (int16_t)sums[j][l];
        }
    }
    return count;
}

VECTORISED(evq_keypoints_describe,
           (const uint16_t *pyramid, int32_t width, int32_t height, const evq_blob *blobs, const uint8_t *angles,
            int32_t count, const int16_t *steps, const int16_t *weights, const int16_t *offsets, evq_point *points,
            int16_t *raw),
           (pyramid, width, height, blobs, angles, count, steps, weights, offsets, points, raw))
