/* The distortion of each cell of a description, and of the picture as a whole. */
#include "../arch/dsp/packed.h"
#include "inspect_planes.h"

enum { FEATURES = EVQ_PART_FEATURES, REGIONS = EVQ_PART_REGIONS, MOST_SQUARE = 4095, INSET = 3 * ONE / 4 };

/* The regions that are measured at once. Their sums wrap at 16 bits, whatever holds them. */
#ifdef EVQ_VECTOR_FUNCTION
enum { LANES = REGIONS };
typedef uint16_t lane;
#else
enum { LANES = 1 };
typedef uint32_t lane;
#endif

#if defined(EVQ_PACKED) && !defined(EVQ_NEON)
EVQ_OF_THREE(smlawb, "smlawb %0, %1, %2, %3")
EVQ_OF_THREE(smlawt, "smlawt %0, %1, %2, %3")

EVQ_INLINE void add_products(lane sums[4][1], int16_t residuals[4][1], const int16_t *weights) {
    const uint32_t weight = (uint32_t)*weights, upper = load_word(residuals), lower = load_word(residuals + 2);
    *sums[0] = smlawb(weight, upper, *sums[0]), *sums[1] = smlawt(weight, upper, *sums[1]);
    *sums[2] = smlawb(weight, lower, *sums[2]), *sums[3] = smlawt(weight, lower, *sums[3]);
}
#else
EVQ_INLINE void add_products(lane sums[4][LANES], int16_t residuals[4][LANES], const int16_t *weights) {
    ROLLED for (int32_t x = 0; x < LANES; x++)
        UNROLLED for (int cell = 0; cell < 4; cell++)
            sums[cell][x] = (lane)(sums[cell][x] + (lane)((residuals[cell][x] * weights[x]) >> 16));
}
#endif

/* The squared Mahalanobis distances of the cells of LANES regions, of which the first cell is `first`. A region's four
 * cells share each weight that is loaded. A product is in 1/32 of a standard deviation. */
EVQ_INLINE void measure_regions(const evq_description *description, const uint8_t *means, const int16_t *weights,
                                int32_t first, int16_t (*restrict residuals)[4][LANES], uint16_t *restrict squares) {
    for (int32_t f = 0; f < FEATURES; f++)
        UNROLLED for (int32_t y = 0; y < 2; y++) {
            const uint8_t *cells = description->cells[f] + first + y * GRID;
            const uint8_t *usual = means + f * CELLS + first + y * GRID;
            ROLLED for (int32_t x = 0; x < LANES; x++) {
                residuals[f][2 * y][x] = (int16_t)((cells[2 * x] - usual[2 * x]) * 128);
                residuals[f][2 * y + 1][x] = (int16_t)((cells[2 * x + 1] - usual[2 * x + 1]) * 128);
            }
        }
    uint16_t totals[4][LANES] = {{0}}; /* in quarters */
    for (int32_t i = 0; i < FEATURES; i++) {
        lane sums[4][LANES];
        UNROLLED for (int cell = 0; cell < 4; cell++)
            ROLLED for (int32_t x = 0; x < LANES; x++) sums[cell][x] = (lane)((i + 1) / 2); /* products round down */
        for (int32_t f = 0; f <= i; f++, weights += REGIONS) add_products(sums, residuals[f], weights);
        UNROLLED for (int cell = 0; cell < 4; cell++)
            ROLLED for (int32_t x = 0; x < LANES; x++) {
                const uint16_t sum = (uint16_t)sums[cell][x];
                const uint16_t size = (uint16_t)(16 * least16(least16(sum, (uint16_t)-sum), 2047));
                const uint16_t square = (uint16_t)(((uint32_t)size * size) >> 16);
                totals[cell][x] = least16((uint16_t)(totals[cell][x] + square), 4 * MOST_SQUARE);
            }
    }
    for (int32_t y = 0; y < 2; y++, squares += GRID)
        ROLLED for (int32_t x = 0; x < LANES; x++)
            squares[first + 2 * x] = totals[2 * y][x] / 4, squares[first + 2 * x + 1] = totals[2 * y + 1][x] / 4;
}

/* Gives each cell the value of the one in which its centre lies at a pose, or 0 if that is outside the grid. A cell at
 * the edge gets 0 too if it lies further in there, since its features lack surroundings that the model had. */
EVQ_INLINE void gather(const uint16_t *restrict cells, const evq_pose *pose, uint16_t *restrict out) {
    int32_t left = GRID / 2 * ONE + pose->x - (pose->xx + pose->xy) * (GRID - 1) / 2;
    int32_t top = GRID / 2 * ONE + pose->y - (pose->yx + pose->yy) * (GRID - 1) / 2;
    for (int32_t row = 0; row < GRID; row++, out += GRID, left += pose->xy, top += pose->yy) {
        for (int32_t i = 0, x = left, y = top; i < GRID; i++, x += pose->xx, y += pose->yx)
            out[i] = (uint32_t)(x | y) < GRID * ONE ? cells[(y >> 16) * GRID + (x >> 16)] : 0;
        for (int32_t i = 0; i < GRID; i += row % (GRID - 1) ? GRID - 1 : 1) {
            const uint32_t x = (uint32_t)(left + i * pose->xx - INSET), y = (uint32_t)(top + i * pose->yx - INSET);
            if (x < GRID * ONE - 2 * INSET && y < GRID * ONE - 2 * INSET) out[i] = 0;
        }
    }
}

/* A pose keeps areas, so its inverse is its adjugate. */
static evq_pose inverse(const evq_pose *p) {
    const evq_pose back = {p->yy,  -p->xy, (int32_t)(((int64_t)p->xy * p->y - (int64_t)p->yy * p->x) >> 16),
                           -p->yx, p->xx,  (int32_t)(((int64_t)p->yx * p->x - (int64_t)p->xx * p->y) >> 16)};
    return back;
}

/* The Mahalanobis distance of the averages as a distortion, if it is over their own limit. No one cell need be unusual
 * when the lens is covered, or the material or the kind of part is another, but all of them together are. */
static int32_t whole_distortion(const uint8_t *averages, const int16_t *means, int32_t limit) {
    const int16_t *weights = means + FEATURES;
    uint32_t squares = 0;
    for (int32_t i = 0; i < FEATURES; i++) {
        int32_t sum = 0;
        for (int32_t f = 0; f <= i; f++) sum += *weights++ * (averages[f] - (uint8_t)means[f]);
        const int32_t size = evq_clamped(sum / 64, -MOST_SQUARE, MOST_SQUARE);
        squares += (uint32_t)(size * size);
    }
    return squares > 256 * 256 ? limit * evq_root((int32_t)squares) / 256 + 1 : 0;
}

EVQ_INLINE int32_t evq_judge_part_body(const evq_description *description, const evq_pose *pose,
                                       const evq_normal *model, evq_part_work *work, uint8_t *restrict heat) {
    uint16_t *in_model = work->sums[0], *in_picture = work->sums[1], most = 0;
    for (int32_t row = 0; row < REGIONS; row++)
        for (int32_t x = 0; x < REGIONS; x += LANES)
            measure_regions(description, model->means, model->whiteners + row * EVQ_PART_WEIGHTS * REGIONS + x,
                            2 * (row * GRID + x), (int16_t (*)[4][LANES])work->step.residuals, in_model);
    const evq_pose back = inverse(pose);
    gather(in_model, &back, in_picture);
    smooth(in_picture, in_model);
    for (int32_t i = 0; i < CELLS; i++) most = in_picture[i] > most ? in_picture[i] : most;

    const int32_t limit = evq_clamped(model->limit, EVQ_LEAST_LIMIT, EVQ_MOST_LIMIT);
    const uint16_t scale = (uint16_t)(((uint32_t)EVQ_HEAT_LIMIT << 24) / (uint32_t)(limit * limit));
    for (int32_t i = 0; i < CELLS; i++)
        heat[i] = (uint8_t)least16((uint16_t)((uint32_t)in_picture[i] * scale >> 16), 255);
    const int32_t local = evq_root(most * 256);
    const int32_t whole = whole_distortion(description->averages, model->whole, limit);
    if (whole && local <= limit) __builtin_memset(heat, 2 * EVQ_HEAT_LIMIT, CELLS);
    return local > whole ? local : whole;
}
VECTORISED(evq_judge_part,
           (const evq_description *description, const evq_pose *pose, const evq_normal *model, evq_part_work *work,
            uint8_t *heat),
           (description, pose, model, work, heat))
