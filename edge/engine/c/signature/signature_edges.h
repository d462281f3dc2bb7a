/* The signature's orientation histograms: a part of signature_features.h. */

/* For each column of a row of cells, |slope| in eight directions, summed over the six inner rows.
 * slopes: [8][2][side / 2], the even columns and then the odd. */
INLINE void sum_slopes(const uint8_t *luma, const int side, uint16_t *slopes) {
    for (int odd = 0; odd < 2; odd++)
        for (int x = 0; x < side / 2; x += WORDS) {
            words sums[8];
            UNROLLED for (int d = 0; d < 8; d++) sums[d] = no_words();
            UNROLLED for (int y = 1; y < 7; y++) {
                const uint8_t *at = luma + y * side + 2 * x + odd;
                words across = minus(every_other(at + 1), every_other(at - 1));
                words down = minus(every_other(at + side), every_other(at - side));
                sums[0] = plus_size(sums[0], across);
                sums[4] = plus_size(sums[4], down);
                words rising = plus(down, across);
                sums[1] = plus_size(sums[1], plus(rising, across));
                sums[2] = plus_size(sums[2], rising);
                sums[3] = plus_size(sums[3], plus(rising, down));
                words falling = minus(down, across);
                sums[5] = plus_size(sums[5], plus(falling, down));
                sums[6] = plus_size(sums[6], falling);
                sums[7] = plus_size(sums[7], minus(falling, across));
            }
            UNROLLED for (int d = 0; d < 8; d++) store_words(slopes + d * side + odd * side / 2 + x, sums[d]);
        }
    for (int d = 0; d < 8; d++) slopes[d * side] = slopes[d * side + side - 1] = 0;
}

/* The sum of four neighbours, which fits 16 bits. */
INLINE uint32_t four_columns(const uint16_t *even, const uint16_t *odd) {
    uint32_t a[2], b[2];
    __builtin_memcpy(a, even, sizeof a);
    __builtin_memcpy(b, odd, sizeof b);
    uint32_t pairs = a[0] + a[1] + b[0] + b[1];
    return (pairs + (pairs << 16)) >> 16;
}

/* 2^24 over a value that is under it. ARMv6 divides only floats, and their quotient is at most 1 too high. */
INLINE uint32_t reciprocal(uint32_t value) {
#if defined(__ARM_FP) && !defined(__ARM_FEATURE_IDIV)
    const uint32_t estimate = (uint32_t)(16777216.0f / (float)value);
    return estimate - (estimate * value > 1u << 24);
#else
    return (1u << 24) / value;
#endif
}

/* How much of a cell, in eighths, goes to one of the four regions along a side. */
INLINE uint16_t region_weight(int region, int cell, int cells) {
    int16_t centre = clipped((int16_t)((2 * cell + 1) * (16 / cells)), 4, 28);
    return (uint16_t)clipped((int16_t)(8 - size_of((int16_t)(centre - 4 - 8 * region))), 0, 8);
}

/* Counts the share of eight edge orientations in 4×4 overlapping regions, whatever the local contrast.
 *
 * |slope| is linear in the direction except where it passes zero, along the edge. So its second difference around the
 * ring of directions is never negative, and shares each pixel's contrast between the two orientations nearest to its
 * own. A direction's two neighbours add up to `bends` times itself, and `gains` evens out their lengths. */
typedef struct {
    uint16_t bands[4][8 * 16]; /* shares of at most 256, times weights that add up to 32 */
    uint16_t slopes[8 * SIDE], shares[8 * 16];
    uint32_t sums[10 * 16], contrast[8 * 16], scales[16];
} orientation_work;

APART void orientations(const uint8_t *__restrict luma, const int side, uint32_t *__restrict counts,
                        orientation_work *__restrict work) {
    static const uint32_t bends[8] = {4, 1, 3, 1, 4, 1, 3, 1}, gains[8] = {4, 9, 6, 9, 4, 9, 6, 9};
    const int cells = side / 8;
    uint16_t(*bands)[8 * 16] = work->bands, *slopes = work->slopes, *shares = work->shares;
    uint32_t *sums = work->sums, *contrast = work->contrast, *scales = work->scales;
    __builtin_memset(bands, 0, sizeof work->bands);
    for (int row = 0; row < cells; row++) {
        sum_slopes(luma + row * 8 * side, side, slopes);
        for (int d = 0; d < 8; d++)
            for (int c = 0; c < cells; c++) /* 48 pixels x 765 fit in 16 bits */
                sums[(d + 1) * cells + c] =
                    four_columns(slopes + d * side + 4 * c, slopes + d * side + side / 2 + 4 * c);
        for (int c = 0; c < cells; c++) { /* the directions form a ring */
            sums[c] = sums[8 * cells + c];
            sums[9 * cells + c] = sums[cells + c];
            scales[c] = 1152;
        }
        UNROLLED for (int d = 0; d < 8; d++)
            for (int c = 0; c < cells; c++) {
                int at = d * cells + c;
                contrast[at] = (sums[at] + sums[at + 2 * cells] - bends[d] * sums[at + cells]) * gains[d];
                scales[c] += contrast[at];
            }
        for (int c = 0; c < cells; c++) scales[c] = reciprocal(scales[c]);
        for (int d = 0; d < 8; d++)
            for (int c = 0; c < cells; c++)
                shares[d * cells + c] = (uint16_t)(contrast[d * cells + c] * scales[c] >> 16);
        for (int down = 0; down < 4; down++) {
            uint16_t weight = region_weight(down, row, cells);
            for (int i = 0; weight && i < side; i++) bands[down][i] = (uint16_t)(bands[down][i] + shares[i] * weight);
        }
    }
    for (int across = 0; across < 4; across++) {
        int16_t weights[16];
        for (int c = 0; c < cells; c++) weights[c] = (int16_t)region_weight(across, c, cells);
        for (int i = 0; i < 32; i++) {
            int32_t sum = 0;
            for (int c = 0; c < cells; c++) sum += (int16_t)bands[i >> 3][(i & 7) * cells + c] * weights[c];
            counts[(i >> 3) * 32 + across * 8 + (i & 7)] = (uint32_t)sum / (uint32_t)(cells * cells / 2);
        }
    }
}
