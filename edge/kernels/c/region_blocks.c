/* A thumbnail's 2×2 blocks in CIE-LUV. Twin of region_blocks.py. */
#include "region.h"

enum { SIDE = 2 * GRID, PAIR = 2 * SIDE, SPREAD_LEVELS = 1 << 15 };

static inline int32_t clip(int32_t value, int32_t high) { return value < 0 ? 0 : value > high ? high : value; }

/* Converts two rows of pixels. */
static void to_luv(const uint8_t *pixels, const uint16_t *linear, const uint8_t *lightness, uint8_t luv[3][PAIR]) {
    for (int i = 0; i < PAIR; i++) {
        int32_t y = (pixels[i] << 14) + (1 << 13);
        int32_t cb = pixels[SIDE * SIDE + i] - 128, cr = pixels[2 * SIDE * SIDE + i] - 128;
        int32_t r = linear[clip(y + 22970 * cr, (1 << 22) - 1) >> 14];
        int32_t g = linear[clip(y - 5638 * cb - 11700 * cr, (1 << 22) - 1) >> 14];
        int32_t b = linear[clip(y + 29032 * cb, (1 << 22) - 1) >> 14];
        uint32_t l = lightness[(871 * r + 2929 * g + 296 * b) >> 14];
        int32_t gain = (int32_t)((l << 22) / (uint32_t)(59 * r + 183 * g + 66 * b + 1));
        int32_t u = gain * (192 * r - 173 * g - 19 * b), v = gain * (42 * r + 224 * g - 266 * b);
        luv[0][i] = (uint8_t)l;
        luv[1][i] = (uint8_t)(clip((u >> 1) + (84 << 21) + (1 << 20), (1 << 29) - 1) >> 21);
        luv[2][i] = (uint8_t)(clip((v >> 1) + (136 << 21) + (1 << 20), (1 << 29) - 1) >> 21);
    }
}

static inline int edge(int band, int side) { return (band * GRID + side / 2) / side; }

EVQ_API void evq_block_features(const uint8_t *thumbnail, const uint16_t *linear, const uint8_t *lightness,
                                const uint8_t *spread, int32_t side, uint8_t *features) {
    for (int band = 0; band < side; band++) {
        int top = edge(band, side), bottom = edge(band + 1, side);
        for (int row = top; row < bottom; row++) {
            uint8_t luv[3][PAIR];
            to_luv(thumbnail + row * PAIR, linear, lightness, luv);
            for (int part = 0; part < side; part++) {
                int left = edge(part, side), width = edge(part + 1, side) - left;
                uint8_t *out = features + top * GRID + left * (bottom - top) + (row - top) * width;
                for (int c = 0; c < 3; c++)
                    for (int i = 0; i < width; i++) {
                        const uint8_t *p = luv[c] + 2 * (left + i);
                        int32_t total = p[0] + p[1] + p[SIDE] + p[SIDE + 1];
                        int32_t squares = p[0] * p[0] + p[1] * p[1] + p[SIDE] * p[SIDE] + p[SIDE + 1] * p[SIDE + 1];
                        out[c * BLOCKS + i] = (uint8_t)((total + 2) >> 2);
                        out[(3 + c) * BLOCKS + i] = spread[clip(4 * squares - total * total, SPREAD_LEVELS - 1)];
                    }
            }
        }
    }
}
