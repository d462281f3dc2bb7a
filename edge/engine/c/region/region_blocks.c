/* A thumbnail's 2×2 blocks in CIE-LUV.
 *
 * Table look-ups and arithmetic have loops of their own, so that compilers vectorise the arithmetic for AVX2 and NEON.
 */
#include "region.h"

#define INLINE EVQ_INLINE

enum { SIDE = 2 * GRID, PAIR = 2 * SIDE, SPREAD_LEVELS = 1 << 15 };

typedef evq_region_tables tables;

INLINE int32_t clip(int32_t value, int32_t high) { return value < 0 ? 0 : value > high ? high : value; }

/* Vectors divide only floats. Both operands are exact as floats, so the truncated quotient is at most 1 too high. */
INLINE int32_t quotient(int32_t top, int32_t bottom, const int vectors) {
    if (!vectors) return (int32_t)((uint32_t)top / (uint32_t)bottom);
    int32_t estimate = (int32_t)((float)top / (float)bottom);
    return estimate - (estimate * bottom > top);
}

/* Converts two rows of pixels: YCbCr to sRGB, that to linear light, and that to L*, u* + 84 and v* + 136. With
 * D = X + 15 Y + 3 Z, the four mixtures of light are 4096 Y, 16 D, 208 D (u′ − u′ of white) and the same for v′. */
INLINE void to_luv(const uint8_t *const planes[3], tables by, const int vectors, evq_row_work *__restrict work) {
    uint8_t(*rgb)[PAIR] = work->rgb, (*luv)[PAIR] = work->luv;
    int16_t(*light)[PAIR] = work->light;
    uint16_t *luminance = work->luminance;
    int32_t *gains = work->gains;
    const uint8_t *pixels = planes[0], *blue = planes[1], *red = planes[2];
    for (int i = 0; i < PAIR; i++) {
        int16_t cb = (int16_t)(blue[i] - 128), cr = (int16_t)(red[i] - 128);
        rgb[0][i] = (uint8_t)clip((int16_t)(pixels[i] + ((22970 * cr + 8192) >> 14)), 255);
        rgb[1][i] = (uint8_t)clip((int16_t)(pixels[i] + ((-5638 * cb - 11700 * cr + 8192) >> 14)), 255);
        rgb[2][i] = (uint8_t)clip((int16_t)(pixels[i] + ((29032 * cb + 8192) >> 14)), 255);
    }
    for (int c = 0; c < 3; c++)
        UNROLLED for (int i = 0; i < PAIR; i++) light[c][i] = (int16_t)by.linear[rgb[c][i]];
    for (int i = 0; i < PAIR; i++)
        luminance[i] = (uint16_t)((871 * light[0][i] + 2929 * light[1][i] + 296 * light[2][i]) >> 14);
    UNROLLED for (int i = 0; i < PAIR; i++) luv[0][i] = by.lightness[luminance[i]];
    for (int i = 0; i < PAIR; i++) gains[i] = 59 * light[0][i] + 183 * light[1][i] + 66 * light[2][i] + 1;
    for (int i = 0; i < PAIR; i++) gains[i] = quotient(luv[0][i] << 22, gains[i], vectors);
    for (int i = 0; i < PAIR; i++) {
        int32_t r = light[0][i], g = light[1][i], b = light[2][i];
        int32_t u = gains[i] * (192 * r - 173 * g - 19 * b), v = gains[i] * (42 * r + 224 * g - 266 * b);
        luv[1][i] = (uint8_t)clip((int16_t)(((u + (1 << 21)) >> 22) + 84), 255);
        luv[2][i] = (uint8_t)clip((int16_t)(((v + (1 << 21)) >> 22) + 136), 255);
    }
}

/* The feature for 16 times a block's variance: the variance if `raw`, or else six times its root. It bisects. */
static uint8_t spread_of(int32_t variance, int32_t raw) {
    int32_t level = 0;
    for (int32_t bit = 128; bit; bit >>= 1) {
        int32_t odd = 2 * (level | bit) - 1;
        if (raw ? 8 * odd <= variance : odd * odd <= 9 * variance) level |= bit;
    }
    return (uint8_t)level;
}

/* One row of blocks. */
INLINE void row_features(const uint8_t *const planes[3], tables by, const int vectors, evq_row_work *__restrict work) {
    uint8_t(*luv)[PAIR] = work->luv, (*features)[GRID] = work->features;
    uint16_t *variances = work->variances;
    to_luv(planes, by, vectors, work);
    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < GRID; i++) {
            const uint8_t *p = luv[c] + 2 * i;
            int32_t total = p[0] + p[1] + p[SIDE] + p[SIDE + 1];
            int32_t squares = p[0] * p[0] + p[1] * p[1] + p[SIDE] * p[SIDE] + p[SIDE + 1] * p[SIDE + 1];
            features[c][i] = (uint8_t)((total + 2) >> 2);
            variances[i] = (uint16_t)clip(4 * squares - total * total, SPREAD_LEVELS - 1);
        }
        if (by.spread) {
            UNROLLED for (int i = 0; i < GRID; i++) features[3 + c][i] = by.spread[variances[i]];
        } else {
            for (int i = 0; i < GRID; i++) features[3 + c][i] = spread_of(variances[i], by.raw_variance);
        }
    }
}

static void row_plain(const uint8_t *const planes[3], tables by, evq_row_work *__restrict work) {
    row_features(planes, by, 0, work);
}

#ifdef EVQ_VECTOR_FUNCTION
EVQ_VECTOR_FUNCTION static void row_simd(const uint8_t *const planes[3], tables by, evq_row_work *__restrict work) {
    row_features(planes, by, 1, work);
}
#else
#define row_simd row_plain
#endif

void evq_block_row(const uint8_t *const planes[3], int32_t row, const tables *by, int32_t side, uint8_t *blocks,
                   evq_row_work *work, int32_t simd) {
    (simd ? row_simd : row_plain)(planes, *by, work);
    int32_t band = 0;
    while (evq_band_edge(band + 1, side) <= row) band++;
    const int32_t top = evq_band_edge(band, side), bottom = evq_band_edge(band + 1, side);
    for (int32_t part = 0; part < side; part++) {
        const int32_t left = evq_band_edge(part, side), width = evq_band_edge(part + 1, side) - left;
        uint8_t *out = blocks + top * GRID + left * (bottom - top) + (row - top) * width;
        for (int f = 0; f < FEATURES; f++) __builtin_memcpy(out + f * BLOCKS, work->features[f] + left, (size_t)width);
    }
}
