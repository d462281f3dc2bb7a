/* Aligning a picture to the template: a search over turns and whole cells, refined by inverse compositional
 * Lucas-Kanade steps. Both compare reliefs, which are band-passed so that shading does not steer them. */
#include "../arch/dsp/packed.h"
#include "inspect_planes.h"

enum { STEP = 8579 /* a half turn over EVQ_PART_TURNS, in radians times 2^16 */, ROUNDS = 6, MOST_RESIDUAL = 24 };

static int32_t times(int32_t a, int32_t b) { return (int32_t)(((int64_t)a * b + ONE / 2) >> 16); }

/* The pose after the model is shifted, and then turned by a small angle about its centre. */
static evq_pose moved(evq_pose pose, int32_t across, int32_t down, int32_t angle, int32_t aspect) {
    const int32_t square = times(angle, angle), cosine = ONE - square / 2, sine = angle - times(angle, square) / 6;
    const int32_t xy = -sine * 256 / aspect, yx = sine * aspect / 256, most = (EVQ_PART_REACH + 2) * ONE;
    const evq_pose next = {
        times(pose.xx, cosine) + times(pose.xy, yx), times(pose.xx, xy) + times(pose.xy, cosine),
        evq_clamped(pose.x + times(pose.xx, across) + times(pose.xy, down), -most, most),
        times(pose.yx, cosine) + times(pose.yy, yx), times(pose.yx, xy) + times(pose.yy, cosine),
        evq_clamped(pose.y + times(pose.yx, across) + times(pose.yy, down), -most, most)};
    return next;
}

/* The sum of absolute differences over the middle rows. They are taken as one run, so a shift wraps at the sides. */
EVQ_INLINE int32_t mismatch(const uint8_t *relief, const uint8_t *model, int32_t shift) {
    enum { MARGIN = (EVQ_PART_REACH + 1) * GRID };
    int32_t sum = 0;
#if defined(EVQ_PACKED) && !defined(EVQ_NEON)
    UNROLLED for (int32_t i = MARGIN; i < CELLS - MARGIN; i += 4)
        sum = (int32_t)usada8(load_word(relief + i + shift), load_word(model + i), (uint32_t)sum);
#else
    for (int32_t i = MARGIN; i < CELLS - MARGIN; i++) sum += size_of(relief[i + shift] - model[i]);
#endif
    return sum;
}

/* A longer shift must match a little better, so that a repeating pattern stays where it is. */
EVQ_INLINE evq_pose search(const uint8_t *plane, const evq_template *model, int32_t aspect) {
    const int32_t reach = evq_clamped(model->reach, 0, EVQ_PART_REACH), turns = model->turns;
    int32_t least = INT32_MAX, best = 0;
    evq_pose pose = {ONE, 0, 0, 0, ONE, 0};
    for (int32_t turn = -turns; turn <= turns; turn++)
        for (int32_t y = -reach; y <= reach; y++)
            for (int32_t x = -reach; x <= reach; x++) {
                const uint8_t *turned = model->reliefs + (turns + turn) * CELLS;
                const int32_t cost = mismatch(plane, turned, y * GRID + x) * (16 + size_of(x) + size_of(y));
                if (cost < least) least = cost, best = turn, pose.x = x * ONE, pose.y = y * ONE;
            }
    for (int32_t step = 0; step < size_of(best); step++) pose = moved(pose, 0, 0, best < 0 ? -STEP : STEP, aspect);
    return pose;
}

/* Residuals are clipped, as Huber's loss does, so that a flaw pulls little. */
EVQ_INLINE int32_t correction(const uint8_t *relief, const uint8_t *model, const int16_t *filter, int32_t most) {
    int32_t sum = 0;
    for (int32_t i = 0; i < CELLS; i++) {
        const int16_t residual = (int16_t)(model[i] - relief[i]);
        const int16_t raised = residual < -MOST_RESIDUAL ? (int16_t)-MOST_RESIDUAL : residual;
        sum += (raised > MOST_RESIDUAL ? (int16_t)MOST_RESIDUAL : raised) * filter[i];
    }
    return evq_clamped(sum / 16, -most, most);
}

EVQ_INLINE int32_t evq_align_part_body(const evq_part *part, const evq_template *model, evq_part_work *work,
                                       evq_pose *found, uint8_t *relief) {
    const int32_t simd = work->simd;
    uint8_t *plane = work->planes[0], *near = work->planes[1], *far = work->planes[2];
    evq_cell_means(simd, part->luma, GRID, GRID, SIDE / GRID, plane);
    evq_cell_boxes(simd, plane, GRID, GRID, 1, work->rows, near);
    evq_cell_boxes(simd, plane, GRID, GRID, 4, work->rows, far);
    const int16_t gain = gain_for(brightness_of(plane));
    for (int32_t i = 0; i < CELLS; i++) plane[i] = levelled(near[i] - far[i], gain);

    const int32_t aspect = evq_clamped(model->aspect, 256 / 8, 256 * 8), rounds = model->reach > 0 ? ROUNDS : 0;
    evq_pose pose = {ONE, 0, 0, 0, ONE, 0};
    if (rounds) pose = search(plane, model, aspect);
    const uint8_t *upright = model->reliefs + model->turns * CELLS;
    for (int32_t round = 0;; round++) {
        sample(plane, GRID, &pose, GRID, work, relief);
        if (round == rounds) break;
        const int32_t across = correction(relief, upright, model->filters, ONE);
        const int32_t down = correction(relief, upright, model->filters + CELLS, ONE);
        const int32_t angle = correction(relief, upright, model->filters + 2 * CELLS, STEP);
        if (size_of(across) + size_of(down) + size_of(angle) * (GRID / 2) < ONE / 16) break;
        pose = moved(pose, across, down, angle, aspect);
    }
    *found = pose;
    return 0;
}
VECTORISED(evq_align_part,
           (const evq_part *part, const evq_template *model, evq_part_work *work, evq_pose *pose, uint8_t *relief),
           (part, model, work, pose, relief))
