/* The detector's two loops for NEON. detect.h describes them. */
#include "../lanes.h"
#include "../../detect/detect.h"

#ifdef EVQ_NEON
enum { VECTORS = EVQ_WINDOW_FEATURES / 16 };

/* A cell's bytes stay under 128, so they read as signed, and two products fit 16 bits. */
int32_t evq_vector_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter) {
    int32x4_t sums = vdupq_n_s32(0);
    UNROLLED for (int y = 0; y < EVQ_SCREEN_SIDE; y++, filter += EVQ_SCREEN_SIDE * EVQ_PLANES) {
        const int8_t *cells = (const int8_t *)rows[1 + y] + (1 + x) * EVQ_PLANES;
        UNROLLED for (int i = evq_corner(y); i < EVQ_SCREEN_SIDE - evq_corner(y); i++) {
            const int8x16_t a = vld1q_s8(cells + i * EVQ_PLANES), b = vld1q_s8(filter + i * EVQ_PLANES);
            const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
            sums = vpadalq_s16(sums, vmlal_s8(low, vget_high_s8(a), vget_high_s8(b)));
        }
    }
    return (int32_t)total_of(vreinterpretq_u32_s32(sums));
}

void evq_vector_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *distances) {
    for (; count > 0; count -= 4, centres += 4 * EVQ_WINDOW_FEATURES, distances += 4) {
        uint16x8_t sums[4];
        uint16x4_t halves[4];
        UNROLLED for (int c = 0; c < 4; c++) sums[c] = vdupq_n_u16(0);
        for (int i = 0; i < VECTORS; i++) {
            const uint8x16_t own = vld1q_u8(scaled + 16 * i);
            UNROLLED for (int c = 0; c < 4; c++)
                sums[c] = vpadalq_u8(sums[c], vabdq_u8(own, vld1q_u8(centres + c * EVQ_WINDOW_FEATURES + 16 * i)));
        }
        UNROLLED for (int c = 0; c < 4; c++) halves[c] = vadd_u16(vget_low_u16(sums[c]), vget_high_u16(sums[c]));
        vst1_u16(distances, vpadd_u16(vpadd_u16(halves[0], halves[1]), vpadd_u16(halves[2], halves[3])));
    }
}
#endif
