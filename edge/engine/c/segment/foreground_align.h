/* Which look a frame shows, and how the camera has moved. */

enum {
    BLOCK = 4,  /* The samples each way of a block. */
    FLAT = 16,  /* A step of brightness counts by how far it exceeds this, */
    STEEP = 128 /* and up to this much. */
};

static inline int at_rest(const int32_t *pose) { return !(pose[0] | pose[1] | pose[2] | pose[3]); }

/* Where a cell of the frame lies in a look, in sixteenths. */
static inline int32_t x_in_look(const int32_t *pose, int32_t x, int32_t y, int32_t rows, int32_t columns) {
    return 16 * x + pose[0] + ((pose[3] * (x - columns / 2) - pose[2] * (y - rows / 2)) >> 6);
}

static inline int32_t y_in_look(const int32_t *pose, int32_t x, int32_t y, int32_t rows, int32_t columns) {
    return 16 * y + pose[1] + ((pose[2] * (x - columns / 2) + pose[3] * (y - rows / 2)) >> 6);
}

static inline int16_t warped(const int16_t *plane, const int32_t *pose, int32_t x, int32_t y, int32_t rows,
                             int32_t columns) {
    return bilinear(plane, columns, place_at(x_in_look(pose, x, y, rows, columns), columns),
                    place_at(y_in_look(pose, x, y, rows, columns), rows));
}

ONCE static void sample_look(const foreground_work *work, const int16_t *plane, const int32_t *pose,
                             int16_t *__restrict samples) {
    if (at_rest(pose))
        FOR_SAMPLES(work, samples[s] = plane[i])
    else
        FOR_SAMPLES(work, (void)i; samples[s] = warped(plane, pose, x, y, work->rows, work->columns))
}

/* One plane of the frame, less its drift, into the first grid. */
ONCE static void sample_frame(const foreground_work *work, int32_t plane) {
    const int16_t *drift = work->drift ? work->drift + plane * work->count : NULL;
    int16_t *__restrict samples = work->samples;
    FOR_SAMPLES(work, samples[s] = (int16_t)(frame_at(work, plane, x, y) - (drift ? drift[i] >> FINE : 0)))
}

static inline int16_t step_at(const int16_t *samples, int32_t apart) {
    return least16(most16((int16_t)(size16((int16_t)(samples[apart] - samples[0])) - FLAT), 0), STEEP);
}

/* The sum of the steps between neighbouring samples. In a change of brightness, it ignores exposure and soft shade. */
ONCE static int32_t steps(const int16_t *samples) {
    int32_t total = 0;
    for (int32_t s = 0; s < SAMPLES - 1; s++) total += step_at(samples + s, 1);
    for (int32_t s = GRID - 1; s < SAMPLES - 1; s += GRID) total -= step_at(samples + s, 1);
    for (int32_t s = 0; s < SAMPLES - GRID; s++) total += step_at(samples + s, GRID);
    return total;
}

/* How much of a look's edges the frame lacks, or 0 if most lie in blocks that are in place. Objects hide the edges of a
 * few blocks, but a camera that has moved misplaces them everywhere. */
ONCE static int32_t misplaced_edges(const int16_t *expected, const int16_t *misfit) {
    int32_t misplaced = 0, balance = 0;
    for (int32_t top = 0; top < GRID - 1; top += BLOCK) {
        int16_t edges[GRID] = {0}, lacking[GRID] = {0};
        for (int32_t start = top * GRID; start < least(top + BLOCK, GRID - 1) * GRID; start += GRID)
            for (int32_t x = 0; x < GRID; x++) {
                const int16_t across = x < GRID - 1 ? step_at(expected + start + x, 1) : 0;
                const int16_t down = step_at(expected + start + x, GRID);
                edges[x] = (int16_t)(edges[x] + across + down);
                lacking[x] = (int16_t)(lacking[x] + least16(across, step_at(misfit + start + x, 1)) +
                                       least16(down, step_at(misfit + start + x, GRID)));
            }
        for (int32_t left = 0; left < GRID; left += BLOCK) {
            int32_t all = 0, lost = 0;
            for (int32_t x = left; x < left + BLOCK; x++) all += edges[x], lost += lacking[x];
            misplaced += lost, balance += 8 * lost > all ? all : -all;
        }
    }
    return balance > 0 ? misplaced : 0;
}

/* The frame's samples, which are the first grid, less a look's, into the second grid. */
ONCE static const int16_t *misfit_of(foreground_work *work, const int16_t *plane, const int32_t *pose) {
    int16_t *misfit = work->samples + SAMPLES;
    sample_look(work, plane, pose, misfit);
    for (int32_t s = 0; s < SAMPLES; s++) misfit[s] = (int16_t)(work->samples[s] - misfit[s]);
    return misfit;
}

/* The first of the looks that differ least from the frame. */
ONCE static const int16_t *best_look(foreground_work *work, const int16_t *looks, int32_t look_count) {
    const int16_t *best = looks;
    for (int32_t n = 0, lowest = INT32_MAX; look_count > 1 && n < look_count; n++, looks += 3 * work->count) {
        int32_t cost = 0;
        for (int32_t plane = 0; plane < 3; plane++) {
            sample_frame(work, plane);
            const int16_t *misfit = misfit_of(work, looks + plane * work->count, work->pose);
            for (int32_t s = 0; s < SAMPLES; s++) cost += size16(misfit[s]);
        }
        if (cost < lowest) lowest = cost, best = looks;
    }
    return best;
}

/* The cost pulls the pose towards rest, since it could otherwise slide along a belt's rails. */
static int32_t cost_of(foreground_work *work, const int16_t *look, const int32_t *pose, int32_t edges) {
    int32_t distance = 0;
    for (int32_t i = 0; i < 4; i++) distance += most(pose[i], -pose[i]);
    return steps(misfit_of(work, look, pose)) + (edges * distance >> 9);
}

/* Fits the pose by a compass search from the last one. The pose is kept if the look's edges are in place already, or
 * if no other pose brings half of the misplaced ones into place. */
ONCE static void align(foreground_work *work) {
    const int16_t *look = work->look;
    int16_t *expected = work->samples + 2 * SAMPLES;
    int32_t *pose = work->pose;
    sample_frame(work, 0);
    sample_look(work, look, pose, expected);
    int16_t *misfit = work->samples + SAMPLES;
    for (int32_t s = 0; s < SAMPLES; s++) misfit[s] = (int16_t)(work->samples[s] - expected[s]);
    const int32_t misplaced = misplaced_edges(expected, misfit);
    if (!misplaced) return;
    const int32_t edges = steps(expected), before = cost_of(work, look, pose, edges);
    int32_t best[4] = {pose[0], pose[1], pose[2], pose[3]}, lowest = before;
    for (int32_t stride = 32; stride >= 2; stride /= 2)
        for (int32_t moves = 0, moved = 1; moved && moves < 8; moves++) {
            const int32_t start[4] = {best[0], best[1], best[2], best[3]};
            moved = 0;
            for (int32_t way = 0; way < 8; way++) {
                int32_t trial[4] = {start[0], start[1], start[2], start[3]};
                trial[way / 2] += way % 2 ? -stride : stride;
                int32_t cost = cost_of(work, look, trial, edges);
                if (cost < lowest) lowest = cost, moved = 1, __builtin_memcpy(best, trial, sizeof best);
            }
        }
    if (2 * (before - lowest) > misplaced) __builtin_memcpy(pose, best, sizeof best);
}

/* One plane of one cell of the empty scene, which is the look at its pose, with its drift. */
ONCE static int16_t empty_at(const foreground_work *work, int32_t plane, int32_t x, int32_t y) {
    const int32_t start = plane * work->count, i = start + y * work->columns + x;
    const int16_t value =
        at_rest(work->pose) ? work->look[i] : warped(work->look + start, work->pose, x, y, work->rows, work->columns);
    return (int16_t)(value + (work->drift ? work->drift[i] >> FINE : 0));
}

ONCE static void warped_row(const foreground_work *work, int32_t plane, int32_t y, int16_t *__restrict line) {
    for (int32_t x = 0; x < work->columns; x++)
        line[x] = warped(work->look + plane * work->count, work->pose, x, y, work->rows, work->columns);
}

/* A row of the empty scene. */
static inline void empty_row(const foreground_work *work, int32_t plane, int32_t y, int16_t *__restrict line) {
    const int32_t columns = work->columns, start = plane * work->count + y * columns;
    if (!at_rest(work->pose))
        warped_row(work, plane, y, line);
    else
        for (ptrdiff_t x = 0; x < columns; x++) line[x] = work->look[start + x];
    const int16_t *drift = work->drift ? work->drift + start : NULL;
    if (drift)
        for (ptrdiff_t x = 0; x < columns; x++) line[x] = (int16_t)(line[x] + (drift[x] >> FINE));
}

static inline int is_unseen(const foreground_work *work, int32_t x, int32_t y) {
    const int32_t rows = work->rows, columns = work->columns;
    const int32_t across = x_in_look(work->pose, x, y, rows, columns);
    const int32_t down = y_in_look(work->pose, x, y, rows, columns);
    return across < 0 || across > 16 * (columns - 1) || down < 0 || down > 16 * (rows - 1);
}
