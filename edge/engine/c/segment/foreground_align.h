/* Which look a frame shows, and how the camera has moved. */

enum {
    FARTHEST = 128, /* The bound on each part of a pose: 8 cells, 7 degrees and an eighth. */
    FLAT = 16,      /* A step of brightness counts by how far it exceeds this. */
    UNSEEN = 128    /* The moved camera shows this cell for the first time. The look's border stands in for it. */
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

static void sample_look(const foreground_work *work, const int16_t *plane, const int32_t *pose,
                        int16_t *__restrict samples) {
    if (at_rest(pose))
        FOR_SAMPLES(work, samples[s] = plane[i])
    else
        FOR_SAMPLES(work, (void)i; samples[s] = warped(plane, pose, x, y, work->rows, work->columns))
}

/* One plane of the frame, less its drift. */
static void sample_frame(const foreground_work *work, int32_t plane, const int16_t *drift,
                         int16_t *__restrict samples) {
    const int32_t start = plane * work->count;
    FOR_SAMPLES(work, samples[s] = (int16_t)(work->cells[start + i] - (drift ? drift[start + i] >> FINE : 0)))
}

static inline int16_t step_at(const int16_t *samples, int32_t apart) {
    return least16(most16((int16_t)(size16((int16_t)(samples[apart] - samples[0])) - FLAT), 0), STEEP);
}

/* The sum over neighbouring samples of the lesser of two grids' steps. */
static int32_t shared_steps(const int16_t *one, const int16_t *other) {
    int32_t total = 0;
    for (int32_t s = 0; s < SAMPLES - 1; s++) total += least16(step_at(one + s, 1), step_at(other + s, 1));
    for (int32_t s = GRID - 1; s < SAMPLES - 1; s += GRID) total -= least16(step_at(one + s, 1), step_at(other + s, 1));
    for (int32_t s = 0; s < SAMPLES - GRID; s++) total += least16(step_at(one + s, GRID), step_at(other + s, GRID));
    return total;
}

/* The steps of a difference of brightness ignore exposure and smooth shade. */
static inline int32_t steps(const int16_t *samples) { return shared_steps(samples, samples); }

/* The frame's samples, which are the first grid, less a look's, into the second grid. */
static const int16_t *misfit_of(foreground_work *work, const int16_t *plane, const int32_t *pose) {
    int16_t *misfit = work->samples[1];
    sample_look(work, plane, pose, misfit);
    for (int32_t s = 0; s < SAMPLES; s++) misfit[s] = (int16_t)(work->samples[0][s] - misfit[s]);
    return misfit;
}

/* The first of the looks that differ least from the frame, mostly in their edges. */
static const int16_t *best_look(foreground_work *work, const int16_t *looks, int32_t look_count, const int16_t *drift,
                                const int32_t *pose) {
    const int16_t *best = looks;
    for (int32_t n = 0, lowest = INT32_MAX; look_count > 1 && n < look_count; n++, looks += 3 * work->count) {
        int32_t cost = 0;
        for (int32_t plane = 0; plane < 3; plane++) {
            sample_frame(work, plane, drift, work->samples[0]);
            const int16_t *misfit = misfit_of(work, looks + plane * work->count, pose);
            for (int32_t s = 0; s < SAMPLES; s++) cost += size16(misfit[s]);
            if (!plane) cost += 4 * steps(misfit);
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
static void align(foreground_work *work, const int16_t *look, const int16_t *drift, int32_t *pose) {
    sample_frame(work, 0, drift, work->samples[0]);
    sample_look(work, look, pose, work->samples[2]);
    const int32_t edges = steps(work->samples[2]);
    const int32_t misplaced = shared_steps(work->samples[2], misfit_of(work, look, pose));
    if (8 * misplaced <= edges) return;
    const int32_t before = cost_of(work, look, pose, edges);
    int32_t best[4] = {pose[0], pose[1], pose[2], pose[3]}, lowest = before;
    for (int32_t stride = 32; stride >= 2; stride /= 2)
        for (int32_t moves = 0, moved = 1; moved && moves < 8; moves++) {
            const int32_t start[4] = {best[0], best[1], best[2], best[3]};
            moved = 0;
            for (int32_t way = 0; way < 8; way++) {
                int32_t trial[4] = {start[0], start[1], start[2], start[3]};
                trial[way / 2] += way % 2 ? -stride : stride;
                if (trial[way / 2] < -FARTHEST || trial[way / 2] > FARTHEST) continue;
                int32_t cost = cost_of(work, look, trial, edges);
                if (cost < lowest) lowest = cost, moved = 1, __builtin_memcpy(best, trial, sizeof best);
            }
        }
    if (2 * (before - lowest) > misplaced) __builtin_memcpy(pose, best, sizeof best);
}

static inline void add_drift(const int16_t *__restrict drift, int32_t columns, int16_t *__restrict line) {
    for (ptrdiff_t x = 0; x < columns; x++) line[x] = (int16_t)(line[x] + (drift[x] >> FINE));
}

static inline void subtract(const int16_t *__restrict line, int32_t columns, int16_t *__restrict cells) {
    for (ptrdiff_t x = 0; x < columns; x++) cells[x] = (int16_t)(cells[x] - line[x]);
}

static inline void coarse_colour(const int16_t *__restrict line, int32_t columns, uint8_t *__restrict bytes) {
    for (ptrdiff_t x = 0; x < columns; x++) bytes[x] = (uint8_t)byte16((int16_t)((line[x] >> 1) + 128));
}

/* Takes the empty scene, which is a look at a pose with its drift, from the frame's cells.
 * Leaves that scene's colours in low and high, for find_fringe. */
static void subtract_empty(foreground_work *work, const int16_t *look, const int16_t *drift, const int32_t *pose) {
    const int32_t rows = work->rows, columns = work->columns, count = work->count;
    for (int32_t y = 0, start = 0; y < rows; y++, start += columns) {
        int16_t *lines[3] = {work->empty + start, work->lines[1], work->lines[2]};
        uint8_t *__restrict saturation = work->saturation + start;
        for (int32_t plane = 0; plane < 3; plane++) {
            if (at_rest(pose))
                __builtin_memcpy(lines[plane], look + plane * count + start, (size_t)columns * sizeof *look);
            else
                for (int32_t x = 0; x < columns; x++)
                    lines[plane][x] = warped(look + plane * count, pose, x, y, rows, columns);
            if (drift) add_drift(drift + plane * count + start, columns, lines[plane]);
            subtract(lines[plane], columns, work->cells + plane * count + start);
        }
        const int16_t *blue = lines[1], *red = lines[2];
        coarse_colour(blue, columns, work->low + start), coarse_colour(red, columns, work->high + start);
        for (ptrdiff_t x = 0; x < columns; x++)
            saturation[x] = (uint8_t)(least16((int16_t)(size16(blue[x]) + size16(red[x])), 255) >> 1);
        if (at_rest(pose)) continue;
        for (int32_t x = 0; x < columns; x++) {
            int32_t across = x_in_look(pose, x, y, rows, columns), down = y_in_look(pose, x, y, rows, columns);
            if (across < 0 || across > 16 * (columns - 1) || down < 0 || down > 16 * (rows - 1))
                saturation[x] |= UNSEEN;
        }
    }
}
