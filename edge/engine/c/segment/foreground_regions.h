/* From a mask to a bounded list of objects. */

enum {
    FEWEST = 8,      /* A piece with fewer novel cells is dirt or noise. */
    THIN = 38,       /* In a piece of fewer tenths of a cell across, such as a seam, only solid cells count. */
    SPECK = 300,     /* A piece that shade alone explains must be more than one part in this many of the scene. */
    GHOSTLY = 6,     /* A ghost's outline gives the empty scene this many times the frame's votes. */
    FRAGMENT = 3,    /* A piece may be a fragment of one that is over this many times as large, */
    NEAR = 3         /* and within this many cells. */
};

/* Adds runs to a region's box and sums. */
static void add_runs(evq_region *to, const run *runs, int32_t count) {
    evq_region r = *to;
    for (; count--; runs++) {
        const int32_t y = runs->y, first = runs->first, last = runs->end - 1, cells = last + 1 - first;
        const int32_t sum = cells * (first + last) / 2;
        r.cells += cells, r.x += sum, r.y += cells * y, r.xy += sum * y, r.yy += cells * y * y;
        r.xx += cells * first * last + cells * (cells - 1) * (2 * cells - 1) / 6;
        r.left = least(r.left, first), r.right = most(r.right, last + 1);
        r.top = least(r.top, y), r.bottom = most(r.bottom, y + 1);
    }
    *to = r;
}

/* Gives a vote to the frame or to the empty scene, whichever has the greater step across an outline. A step that both
 * have counts for little. The mask may be a cell out, so the step is between the second cells on each side. */
ONCE static void add_step(const foreground_work *work, int32_t x, int32_t y, int32_t right, int32_t down,
                          int32_t *totals) {
    const int32_t x0 = clip(x - right, 0, work->columns - 1), y0 = clip(y - down, 0, work->rows - 1);
    const int32_t x1 = clip(x + 2 * right, 0, work->columns - 1), y1 = clip(y + 2 * down, 0, work->rows - 1);
    int32_t frame = 0, empty = 0;
    UNROLLED for (int32_t plane = 0; plane < 3; plane++) {
        frame += size16((int16_t)(frame_at(work, plane, x0, y0) - frame_at(work, plane, x1, y1))) * (plane ? 2 : 1);
        const int16_t step = (int16_t)(empty_at(work, plane, x0, y0) - empty_at(work, plane, x1, y1));
        /* The drift follows a shadow around a thing at rest but not under it, so a step that it alone makes is none. */
        const int32_t inside = plane * work->count + y0 * work->columns + x0;
        const int32_t outside = plane * work->count + y1 * work->columns + x1;
        const int32_t drifted = work->drift ? (work->drift[inside] >> FINE) - (work->drift[outside] >> FINE) : 0;
        empty += least16(size16(step), size16((int16_t)(step - drifted))) * (plane ? 2 : 1);
    }
    totals[frame < empty] += 256 * most(frame - empty, empty - frame) / (frame + empty + 32);
}

/* A ghost is the place of a thing that was in the empty scene and has left. stride: at which its outline is sampled. */
static int is_ghost(const foreground_work *work, const uint8_t *mask, const run *runs, int32_t count, int32_t stride) {
    const int32_t rows = work->rows, columns = work->columns;
    int32_t totals[2] = {0, 0};
    for (; count--; runs++) {
        const int32_t y = runs->y, first = runs->first, end = runs->end;
        const uint8_t *row = mask + y * columns;
        if (y % stride == 0 && first) add_step(work, first, y, -1, 0, totals);
        if (y % stride == 0 && end < columns) add_step(work, end - 1, y, 1, 0, totals);
        for (int32_t x = first + (stride - first % stride) % stride; x < end; x += stride) {
            if (y && !row[x - columns]) add_step(work, x, y, 0, -1, totals);
            if (y + 1 < rows && !row[x + columns]) add_step(work, x, y, 0, 1, totals);
        }
    }
    return GHOSTLY * totals[0] < totals[1];
}

/* Whether so many of a piece's cells have a flag. */
static int has_flag(const foreground_work *work, const run *runs, int32_t count, uint8_t flag, int32_t wanted) {
    for (; count--; runs++) {
        const uint8_t *row = work->flags + runs->y * work->columns;
        for (ptrdiff_t x = runs->first; (x = skip(row, x, runs->end, flag, 0)) < runs->end; x++)
            if (!--wanted) return 1;
    }
    return 0;
}

/* Whether a piece is only darker than the ground, by no more than a shadow makes it. */
static int is_shade(const foreground_work *work, const run *runs, int32_t count) {
    FOR_CELLS(work->columns, runs, count, if (work->flags[i] & (work->change[i] > 0 ? NOVEL : SOLID)) return 0)
    return 1;
}

/* Floods the piece that holds a cell, into the queue from part->start. Returns whether it counts. */
static int take_piece(const foreground_work *work, uint8_t *mask, int32_t first, run *queue, piece *part) {
    run *runs = queue + part->start;
    const int32_t count = flood(work, mask, first % work->columns, first / work->columns, QUEUED, runs);
    evq_region r = {0, 0, WIDEST, WIDEST, 0, 0, 0, 0, 0, 0, 0, 0};
    add_runs(&r, runs, count);
    if (is_ghost(work, mask, runs, count, r.cells > 256 ? 3 : 1)) {
        if (!is_broad(&r, THIN)) return 0; /* A passing shadow that hides an edge looks like this. */
        FOR_CELLS(work->columns, runs, count, work->flags[i] |= GHOST)
        return 0;
    }
    if (!has_flag(work, runs, count, NOVEL, FEWEST)) return 0;
    if (!has_flag(work, runs, count, SOLID, FEWEST) && !is_broad(&r, THIN)) return 0;
    if (has_flag(work, runs, count, GAP, 1) ? split(work, mask, runs, count)
                                            : SPECK * r.cells < work->count && is_shade(work, runs, count))
        return 0;
    part->runs = (uint16_t)count, part->cells = (uint16_t)r.cells, part->left = (uint8_t)r.left;
    part->top = (uint8_t)r.top, part->right = (uint8_t)r.right, part->bottom = (uint8_t)r.bottom;
    return 1;
}

/* Keeps the largest, in order. Returns how many there were in all. */
static int32_t find_pieces(foreground_work *work, uint8_t *mask, run *queue) {
    int32_t found = 0;
    piece part = {0, 0, 0, 0, 0, 0, 0, 0, 0};
    /* A cell waits again if its piece was split. */
    for (ptrdiff_t i = 0; (i = skip(mask, i, work->count, WAITING, 0)) < work->count;) {
        if (!take_piece(work, mask, (int32_t)i, queue, &part)) continue;
        int32_t at = least(found++, work->most_pieces);
        for (; at && work->pieces[at - 1].cells < part.cells; at--)
            if (at < work->most_pieces) work->pieces[at] = work->pieces[at - 1];
        if (at < work->most_pieces) work->pieces[at] = part;
        part.start = (uint16_t)(part.start + part.runs);
    }
    return found;
}

/* Whether a small piece's box overlaps a larger one's, and has some of that one's cells near it. */
static int is_fragment(const piece *part, const piece *larger, const run *queue) {
    if (part->left >= larger->right || larger->left >= part->right) return 0;
    if (part->top >= larger->bottom || larger->top >= part->bottom) return 0;
    for (const run *r = queue + larger->start; r < queue + larger->start + larger->runs; r++) {
        const int32_t across = most(part->left - r->end + 1, r->first + 1 - part->right);
        if (most(across, most(part->top - r->y, r->y + 1 - part->bottom)) <= NEAR) return 1;
    }
    return 0;
}

static void join_fragments(piece *pieces, int32_t count, const run *queue) {
    for (int32_t n = 0; n < count; n++) {
        piece *part = pieces + n;
        part->owner = (uint16_t)n;
        for (const piece *larger = pieces; part->owner == n && larger->cells > FRAGMENT * part->cells; larger++)
            if (is_fragment(part, larger, queue)) part->owner = larger->owner;
        pieces[part->owner].total = (uint16_t)(pieces[part->owner].total + part->cells);
    }
}

static void add_piece(const run *runs, int32_t count, int32_t columns, uint8_t *labels, evq_region *region) {
    add_runs(region, runs, count);
    for (; count--; runs++)
        __builtin_memset(labels + runs->y * columns + runs->first, region->number, (size_t)(runs->end - runs->first));
}

/* Turns a mask of zeros and ones into the label map, and fills in all of `found` but the pose and the gains. */
ONCE static void label(foreground_work *work, uint8_t *labels, evq_objects *found, int32_t most_objects) {
    run *queue = (run *)work->masking; /* and the two planes after it */
    piece *pieces = work->pieces;
    find_bridges(work, labels);
    const int32_t all = find_pieces(work, labels, queue), count = least(all, work->most_pieces);
    join_fragments(pieces, count, queue);
    __builtin_memset(labels, 0, (uint16_t)work->count);
    found->state = all > count ? EVQ_SCENE_CROWDED : EVQ_SCENE_OK;
    for (found->count = 0; count; found->count++) {
        int32_t largest = 0;
        for (int32_t n = 1; n < count; n++)
            if (pieces[n].total > pieces[largest].total) largest = n;
        if (!pieces[largest].total) break;
        if (found->count == most_objects) {
            found->state = EVQ_SCENE_CROWDED;
            break;
        }
        evq_region region = {found->count + 1, 0, WIDEST, WIDEST, 0, 0, 0, 0, 0, 0, 0, 0};
        for (int32_t n = largest; n < count; n++)
            if (pieces[n].owner == largest)
                add_piece(queue + pieces[n].start, pieces[n].runs, work->columns, labels, &region);
        found->regions[found->count] = region, pieces[largest].total = 0;
    }
}
