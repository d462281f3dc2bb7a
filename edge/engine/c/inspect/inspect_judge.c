/* The distortion of each cell of a description, and of the picture as a whole. */
#include "inspect_planes.h"

enum { FEATURES = EVQ_PART_FEATURES, REGIONS = EVQ_PART_REGIONS, MOST_SQUARE = 4095 };

/* The squared Mahalanobis distances of two rows of cells, which are one row of regions. A lane is a region, and its
 * four cells share each weight that is loaded. A product is in 1/32 of a standard deviation. */
EVQ_INLINE void measure_regions(const evq_description *description, const evq_normal *model, int32_t row,
                                int16_t (*restrict residuals)[4][REGIONS], uint16_t *restrict squares) {
    for (int32_t f = 0; f < FEATURES; f++)
        for (int32_t y = 0; y < 2; y++) {
            const int32_t first = (2 * row + y) * GRID;
            const uint8_t *cells = description->cells[f] + first, *means = model->means + f * CELLS + first;
            ROLLED for (int32_t x = 0; x < REGIONS; x++) {
                residuals[f][2 * y][x] = (int16_t)((cells[2 * x] - means[2 * x]) * 128);
                residuals[f][2 * y + 1][x] = (int16_t)((cells[2 * x + 1] - means[2 * x + 1]) * 128);
            }
        }
    const int16_t *weights = model->whiteners + row * EVQ_PART_WEIGHTS * REGIONS;
    uint16_t totals[4][REGIONS] = {{0}}; /* in quarters */
    for (int32_t i = 0; i < FEATURES; i++) {
        uint16_t sums[4][REGIONS];
        UNROLLED for (int cell = 0; cell < 4; cell++)
            ROLLED for (int32_t x = 0; x < REGIONS; x++) sums[cell][x] = (uint16_t)((i + 1) / 2); /* each rounds down */
        for (int32_t f = 0; f <= i; f++, weights += REGIONS)
            ROLLED for (int32_t x = 0; x < REGIONS; x++)
                UNROLLED for (int cell = 0; cell < 4; cell++)
                    sums[cell][x] = (uint16_t)(sums[cell][x] + (uint16_t)((residuals[f][cell][x] * weights[x]) >> 16));
        UNROLLED for (int cell = 0; cell < 4; cell++)
            ROLLED for (int32_t x = 0; x < REGIONS; x++) {
                const uint16_t size = (uint16_t)(16 * least16(least16(sums[cell][x], (uint16_t)-sums[cell][x]), 2047));
                const uint16_t square = (uint16_t)(((uint32_t)size * size) >> 16);
                totals[cell][x] = least16((uint16_t)(totals[cell][x] + square), 4 * MOST_SQUARE);
            }
    }
    for (int32_t y = 0; y < 2; y++, squares += GRID)
        ROLLED for (int32_t x = 0; x < REGIONS; x++)
            squares[2 * x] = totals[2 * y][x] / 4, squares[2 * x + 1] = totals[2 * y + 1][x] / 4;
}

/* Gives each cell the value of the one in which its centre lies at a pose, or 0 if that is outside the grid. */
EVQ_INLINE void gather(const uint16_t *restrict cells, const evq_pose *pose, uint16_t *restrict out) {
    int32_t left = GRID / 2 * ONE + pose->x - (pose->xx + pose->xy) * (GRID - 1) / 2;
    int32_t top = GRID / 2 * ONE + pose->y - (pose->yx + pose->yy) * (GRID - 1) / 2;
    for (int32_t row = 0; row < GRID; row++, left += pose->xy, top += pose->yy)
        for (int32_t i = 0, x = left, y = top; i < GRID; i++, x += pose->xx, y += pose->yx)
            *out++ = (uint32_t)(x | y) < GRID * ONE ? cells[(y >> 16) * GRID + (x >> 16)] : 0;
}

/* A pose keeps areas, so its inverse is its adjugate. */
static evq_pose inverse(const evq_pose *p) {
    const evq_pose back = {p->yy,  -p->xy, (int32_t)(((int64_t)p->xy * p->y - (int64_t)p->yy * p->x) >> 16),
                           -p->yx, p->xx,  (int32_t)(((int64_t)p->yx * p->x - (int64_t)p->xx * p->y) >> 16)};
    return back;
}

static int32_t square_root(uint32_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1 << 14; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= value) root += bit;
    return (int32_t)root;
}

/* The distortion of the average that strays furthest, if that is out of its range. No cell of a plain surface need be
 * unusual when the lens is covered, but its brightness or the strength of its texture is. */
static int32_t whole_distortion(const uint8_t *averages, const uint8_t *ranges, int32_t limit) {
    int32_t most = 0;
    for (int32_t f = 0; f < FEATURES; f++) {
        const int32_t size = size_of(averages[f] - ranges[f]), range = ranges[FEATURES + f] + 1;
        if (size > range && limit * size / range > most) most = limit * size / range;
    }
    return most;
}

EVQ_INLINE int32_t evq_judge_part_body(const evq_description *description, const evq_pose *pose,
                                       const evq_normal *model, evq_part_work *work, uint8_t *restrict heat) {
    uint16_t *in_model = work->sums[0], *in_picture = work->sums[1], most = 0;
    for (int32_t row = 0; row < REGIONS; row++)
        measure_regions(description, model, row, work->step.residuals, in_model + 2 * row * GRID);
    const evq_pose back = inverse(pose);
    gather(in_model, &back, in_picture);
    smooth(in_picture, in_model);
    for (int32_t i = 0; i < CELLS; i++) most = in_picture[i] > most ? in_picture[i] : most;

    const int32_t limit = evq_clamped(model->limit, EVQ_LEAST_LIMIT, EVQ_MOST_LIMIT);
    const uint16_t scale = (uint16_t)(((uint32_t)EVQ_HEAT_LIMIT << 24) / (uint32_t)(limit * limit));
    for (int32_t i = 0; i < CELLS; i++) heat[i] = (uint8_t)least16((uint16_t)((uint32_t)in_picture[i] * scale >> 16), 255);
    const int32_t local = square_root(most * 256u), whole = whole_distortion(description->averages, model->ranges, limit);
    if (whole && local <= limit) __builtin_memset(heat, 2 * EVQ_HEAT_LIMIT, CELLS);
    return local > whole ? local : whole;
}
VECTORISED(evq_judge_part,
           (const evq_description *description, const evq_pose *pose, const evq_normal *model, evq_part_work *work,
            uint8_t *heat),
           (description, pose, model, work, heat))
