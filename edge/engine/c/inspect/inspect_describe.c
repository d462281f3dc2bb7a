/* The features of each cell of an aligned picture: its colour, its colour less that of its surroundings, and at three
 * scales the logs of its six energies. All are first brought to one brightness. */
#include "inspect_planes.h"

enum { SURROUNDINGS = 2 /* cells each way */, COLOURS = 6, MASKING = 16, RINGS = 8 };

/* 32 log2(1 + sixteenths / 32), by Mitchell's approximation: the lowest of the chords of the octaves. */
EVQ_INLINE uint8_t logarithm(uint16_t sixteenths) {
    const uint16_t value = (uint16_t)(sixteenths + 32);
#if defined(__ARM_FEATURE_CLZ) && !defined(EVQ_VECTOR_FUNCTION)
    const int own = value < 2048 ? 26 - __builtin_clz(value) : 6;
    return (uint8_t)least16((uint16_t)((value >> own) + 32 * own - 32), 255);
#else
    uint16_t lowest = 255;
    UNROLLED for (int octave = 0; octave < 7; octave++)
        lowest = least16(lowest, (uint16_t)((value >> octave) + 32 * octave - 32));
    return (uint8_t)lowest;
#endif
}

/* sums: of `samples` samples each. Each first gains a share of the cell's edge energy (cross-orientation masking), so
 * that the faint steps along a sharp edge that is a little turned do not stand out. The logs are nearly linear
 * below 8 levels, since a camera's noise and clipping make and hide steps of that size. */
EVQ_INLINE void take_logs(const uint16_t *restrict sums, const int32_t samples, int16_t gain, uint8_t *restrict out) {
    INDEPENDENT for (int32_t i = 0; i < CELLS; i++) {
        const uint16_t edges = (uint16_t)(sums[i] + sums[CELLS + i] + sums[2 * CELLS + i] + sums[3 * CELLS + i]);
        const uint16_t mask = (uint16_t)(edges * (16 / samples)) / MASKING;
        UNROLLED for (int32_t at = 0; at < EVQ_ENERGIES * CELLS; at += CELLS) {
            const uint16_t sixteenths = least16((uint16_t)(sums[at + i] * (16 / samples) + mask), 4095);
            out[at + i] = logarithm((uint16_t)(((uint32_t)(uint16_t)(sixteenths * 4) * (uint16_t)gain) >> 16));
        }
    }
}

EVQ_INLINE int32_t deviation_of(const uint8_t *cells, uint8_t from) {
    int32_t sum = 0;
    for (int32_t i = 0; i < CELLS; i++) sum += size_of(cells[i] - from);
    return sum;
}

/* Where a part's edges lie, whatever its angle: their mean in each ring about the centre, at the finest and at the
 * coarsest scale, and then the radius of gyration and the elongation of the finest. */
EVQ_INLINE void take_layout(const uint8_t *fine, const uint8_t *coarse, uint8_t *out) {
    int32_t counts[RINGS + 1] = {0}, sums[2][RINGS + 1] = {{0}}, total = 1, xx = 0, yy = 0, xy = 0;
    for (int32_t i = 0, y = 1 - GRID; y < GRID; y += 2) /* in half cells */
        for (int32_t x = 1 - GRID, ring = RINGS; x < GRID; x += 2, i++) {
            while (ring && x * x + y * y < 16 * ring * ring) ring--;
            while (ring < RINGS && x * x + y * y >= 16 * (ring + 1) * (ring + 1)) ring++;
            const int32_t edges = (fine[i] + fine[CELLS + i] + fine[2 * CELLS + i] + fine[3 * CELLS + i]) / 4;
            counts[ring]++, sums[0][ring] += edges;
            sums[1][ring] += (coarse[i] + coarse[CELLS + i] + coarse[2 * CELLS + i] + coarse[3 * CELLS + i]) / 4;
            total += edges, xx += edges * x * x, yy += edges * y * y, xy += edges * x * y;
        }
    for (int32_t n = 0; n < 2 * RINGS; n++) *out++ = (uint8_t)(sums[n / RINGS][n % RINGS] / counts[n % RINGS]);
    const int32_t unit = (xx + yy) / 128 + 1, along = (xx - yy) / unit, across = 2 * xy / unit;
    out[0] = (uint8_t)least16((uint16_t)evq_root((xx + yy) / total * 64), 255);
    out[1] = (uint8_t)evq_root(along * along + across * across);
}

EVQ_INLINE int32_t evq_describe_part_body(const evq_part *part, const evq_pose *pose, int32_t is_aligned,
                                          evq_part_work *work, evq_description *out) {
    const int32_t simd = work->simd;
    uint8_t *view = work->step.describing.view, *half = work->step.describing.half, *around = (uint8_t *)work->sums;
    uint16_t *energies = (uint16_t *)work->step.describing.energies;
    uint8_t *features = (uint8_t *)out->cells;
    const int is_moved = pose->xx != ONE || pose->yy != ONE || pose->xy || pose->yx || pose->x || pose->y;
    if (is_moved) sample(part->luma, SIDE, pose, SIDE, work, view);
    else __builtin_memcpy(view, part->luma, sizeof part->luma);
    for (int c = 0; c < 2; c++) sample(part->chroma[c], SIDE / 2, pose, GRID, work, work->planes[1 + c]);
    evq_cell_means(simd, view, SIDE / 2, SIDE / 2, 2, half);
    evq_cell_means(simd, half, GRID, GRID, 2, work->planes[0]);

    const int32_t brightness = brightness_of(work->planes[0]);
    const int16_t gain = gain_for(brightness), luma_offset = (int16_t)((brightness + 8) / 16);
    for (int c = 0; c < 3; c++) {
        const uint8_t *plane = work->planes[c];
        const int16_t offset = c ? (int16_t)128 : luma_offset;
        evq_cell_boxes(simd, plane, GRID, GRID, SURROUNDINGS, work->rows, around);
        INDEPENDENT for (int32_t i = 0; i < CELLS; i++) {
            out->cells[c][i] = levelled(plane[i] - offset, gain);
            out->cells[3 + c][i] = levelled(plane[i] - around[i], gain);
        }
    }

    evq_cell_energies(simd, view, GRID, GRID, 4, work->rows, energies);
    take_logs(energies, 16, gain, features + COLOURS * CELLS);
    evq_cell_energies(simd, half, GRID, GRID, 2, work->rows, energies);
    take_logs(energies, 4, gain, features + (COLOURS + EVQ_ENERGIES) * CELLS);
    evq_cell_energies(simd, work->planes[0], GRID, GRID, 1, work->rows, energies);
    for (int e = 0; e < EVQ_ENERGIES; e++) smooth(energies + e * CELLS, work->sums[0]);
    take_logs(energies, 16, gain, features + (COLOURS + 2 * EVQ_ENERGIES) * CELLS);

    if (is_aligned)
        take_layout(features + COLOURS * CELLS, features + (COLOURS + 2 * EVQ_ENERGIES) * CELLS, out->averages + COLOURS);
    for (int32_t f = 0; f < (is_aligned ? COLOURS : EVQ_PART_FEATURES); f++)
        out->averages[f] = (uint8_t)((deviation_of(out->cells[f], 0) + CELLS / 2) / CELLS);
    for (int c = 0; c < 3; c++) /* these planes always average to the middle, so their places hold the contrasts */
        out->averages[3 + c] = logarithm((uint16_t)(deviation_of(out->cells[c], out->averages[c]) / (CELLS / 16)));
    out->averages[0] = logarithm((uint16_t)brightness) / 2; /* light varies more than texture does */
    return 0;
}
VECTORISED(evq_describe_part,
           (const evq_part *part, const evq_pose *pose, int32_t is_aligned, evq_part_work *work, evq_description *out),
           (part, pose, is_aligned, work, out))
