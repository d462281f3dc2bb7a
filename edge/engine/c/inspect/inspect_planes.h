/* Steps on square planes that the parts of inspection share. Each is inlined, to vectorise with its caller. */
#ifndef EVQ_INSPECT_PLANES_H
#define EVQ_INSPECT_PLANES_H

#include "inspect.h"
#include "../arch/vectorised.h"

enum { SIDE = EVQ_PART_SIDE, GRID = EVQ_PART_GRID, CELLS = EVQ_PART_CELLS, ONE = 1 << 16, UNIT_GAIN = 1 << 12 };

EVQ_INLINE int32_t size_of(int32_t value) { return value < 0 ? -value : value; }
EVQ_INLINE uint16_t least16(uint16_t a, uint16_t b) { return a < b ? a : b; }

/* The pixel at a place and the one to its right, in the low and the high byte. */
EVQ_INLINE uint16_t pair_at(const uint8_t *at) { return (uint16_t)(at[0] | at[1] << 8); }

/* x, y: in sixteenths of the way from the first pixel of the upper pair. */
EVQ_INLINE uint8_t blended(uint16_t uppers, uint16_t lowers, uint16_t x, uint16_t y) {
    const uint16_t upper = (uint16_t)((uppers & 255) * (16 - x) + (uppers >> 8) * x);
    const uint16_t lower = (uint16_t)((lowers & 255) * (16 - x) + (lowers >> 8) * x);
    return (uint8_t)((uint16_t)(upper * (16 - y) + lower * y + 128) >> 8);
}

/* `count` samples along a line that starts at (left, top) and steps by (across, down), all in 2^-16 pixels.
 * With vectors it takes three passes, so that only the loads are made one at a time. */
EVQ_INLINE void sample_line(const uint8_t *plane, const int32_t side, int32_t left, int32_t top, int32_t across,
                            int32_t down, const int32_t count, evq_part_work *work, uint8_t *restrict out) {
    const int32_t last = 16 * (side - 1) - 1;
#ifdef EVQ_VECTOR_FUNCTION
    uint16_t *places = work->sampling[0], *rightward = work->sampling[1], *downward = work->sampling[2];
    uint16_t *uppers = work->sampling[3], *lowers = work->sampling[4];
    INDEPENDENT for (int32_t i = 0; i < count; i++, left += across, top += down) {
        const int16_t u = (int16_t)(left >> 12), v = (int16_t)(top >> 12);
        const uint16_t x = least16((uint16_t)(u < 0 ? 0 : u), (uint16_t)last);
        const uint16_t y = least16((uint16_t)(v < 0 ? 0 : v), (uint16_t)last);
        places[i] = (uint16_t)((y >> 4) * side + (x >> 4)), rightward[i] = x & 15, downward[i] = y & 15;
    }
    typedef uint16_t pairs __attribute__((vector_size(16), aligned(2), may_alias));
    for (int32_t first = 0; first < count; first += 8) { /* one store of a vector is faster than eight of a pair */
        pairs upper = {0}, lower = {0};
        UNROLLED for (int i = 0; i < 8; i++)
            upper[i] = pair_at(plane + places[first + i]), lower[i] = pair_at(plane + places[first + i] + side);
        *(pairs *)(uppers + first) = upper, *(pairs *)(lowers + first) = lower;
    }
    INDEPENDENT for (int32_t i = 0; i < count; i++) out[i] = blended(uppers[i], lowers[i], rightward[i], downward[i]);
#else
    (void)work;
    for (const uint8_t *end = out + count; out < end; left += across, top += down) {
        int32_t x = left >> 12, y = top >> 12;
        if (__builtin_expect((uint32_t)x > (uint32_t)last || (uint32_t)y > (uint32_t)last, 0))
            x = evq_clamped(x, 0, last), y = evq_clamped(y, 0, last);
        const uint8_t *at = plane + (y >> 4) * side + (x >> 4);
        const int32_t upper = 16 * at[0] + (at[1] - at[0]) * (x & 15);
        const int32_t lower = 16 * at[side] + (at[side + 1] - at[side]) * (x & 15);
        *out++ = (uint8_t)((16 * upper + (lower - upper) * (y & 15) + 128) >> 8);
    }
#endif
}

/* Samples a plane of `side` pixels bilinearly at a pose, as `count` x `count` pixels. Its edges repeat. */
EVQ_INLINE void sample(const uint8_t *plane, const int32_t side, const evq_pose *pose, const int32_t count,
                       evq_part_work *work, uint8_t *restrict out) {
    const int32_t step = side / count, centre = (side - 1) * (ONE / 2) + ONE / 32, half = (count - 1) * step;
    int32_t left = centre + pose->x * (side / GRID) - (pose->xx + pose->xy) * half / 2;
    int32_t top = centre + pose->y * (side / GRID) - (pose->yx + pose->yy) * half / 2;
    for (int32_t row = 0; row < count; row++, out += count, left += pose->xy * step, top += pose->yy * step)
        sample_line(plane, side, left, top, pose->xx * step, pose->yx * step, count, work, out);
}

/* Sums each cell and its neighbours with binomial weights, which add up to 16 away from the edges. In place. */
EVQ_INLINE void smooth(uint16_t *restrict cells, uint16_t *restrict across) {
    for (int32_t i = 1; i < CELLS - 1; i++) across[i] = (uint16_t)(cells[i - 1] + 2 * cells[i] + cells[i + 1]);
    for (int32_t i = 0, end = GRID - 1; i < CELLS; i += GRID, end += GRID)
        across[i] = (uint16_t)(2 * cells[i] + cells[i + 1]), across[end] = (uint16_t)(cells[end - 1] + 2 * cells[end]);
    for (int32_t i = GRID; i < CELLS - GRID; i++)
        cells[i] = (uint16_t)(across[i - GRID] + 2 * across[i] + across[i + GRID]);
    for (int32_t i = 0, end = CELLS - GRID; i < GRID; i++, end++) {
        cells[i] = (uint16_t)(2 * across[i] + across[i + GRID]);
        cells[end] = (uint16_t)(across[end - GRID] + 2 * across[end]);
    }
}

/* The mean luma, weighted by itself so that a dark ground counts for little. It is in sixteenths, from 16 levels up. */
EVQ_INLINE int32_t brightness_of(const uint8_t *cells) {
    uint32_t sum = 1, squares = 0;
    for (int32_t i = 0; i < CELLS; i++) sum += cells[i], squares += (uint32_t)(cells[i] * cells[i]);
    return evq_clamped((int32_t)(squares * 16 / sum), 16 * 16 + 1, 255 * 16);
}

/* What brings that brightness to 128, times UNIT_GAIN. */
EVQ_INLINE int16_t gain_for(int32_t brightness) { return (int16_t)(128 * 16 * UNIT_GAIN / brightness); }

/* A difference of two samples times a gain, about 128. */
EVQ_INLINE uint8_t levelled(int32_t difference, int16_t gain) {
    const int16_t doubled = (int16_t)(((int16_t)(difference * 32) * gain) >> 16);
    const int16_t level = (int16_t)((doubled + 257) >> 1);
    return (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
}

#endif
