/* From a mask to a bounded list of objects. */

enum {
    FEWEST = 8,      /* A piece with fewer novel cells is dirt or noise. */
    THIN = 38,       /* In a piece of fewer tenths of a cell across, such as a seam, only solid cells count. */
    GHOSTLY = 6,     /* A ghost's outline gives the empty scene this many times the frame's votes. */
    FRAGMENT = 3,    /* A piece may be a fragment of one that is over this many times as large, */
    NEAR = 3         /* and within this many cells. */
};

static inline void add_cell(evq_region *region, uint16_t at) {
    const int32_t x = at & 255, y = at >> 8;
    region->x += x, region->y += y, region->xx += x * x, region->xy += x * y, region->yy += y * y;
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

/* A ghost is the place of a thing that was in the empty scene and has left. */
static int is_ghost(const foreground_work *work, const uint8_t *mask, const uint16_t *cells, int32_t count) {
    int32_t totals[2] = {0, 0};
    for (int32_t n = 0, stride = count > 256 ? 3 : 1; n < count; n += stride) { /* A long outline is sampled. */
        const int32_t x = cells[n] & 255, y = cells[n] >> 8, i = y * work->columns + x;
        if (x && !mask[i - 1]) add_step(work, x, y, -1, 0, totals);
        if (x + 1 < work->columns && !mask[i + 1]) add_step(work, x, y, 1, 0, totals);
        if (y && !mask[i - work->columns]) add_step(work, x, y, 0, -1, totals);
        if (y + 1 < work->rows && !mask[i + work->columns]) add_step(work, x, y, 0, 1, totals);
    }
    return GHOSTLY * totals[0] < totals[1];
}

/* Whether the rectangle that has the same moments as these cells is thin. */
static int is_thin(const uint16_t *cells, int32_t count) {
    evq_region sums = {0, count, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    for (int32_t n = 0; n < count; n++) add_cell(&sums, cells[n]);
    return !is_broad(&sums, THIN);
}

/* Floods the piece that holds a cell, into the queue from part->start. Returns whether it counts. */
static int take_piece(const foreground_work *work, uint8_t *mask, uint16_t first, uint16_t *queue, piece *part) {
    uint16_t *cells = queue + part->start;
    const int32_t count = flood(work, mask, first, QUEUED, cells);
    int32_t novel = 0, solid = 0, gaps = 0, left = WIDEST, right = 0, bottom = 0;
    for (int32_t n = 0; n < count; n++) {
        const int32_t x = cells[n] & 255, y = cells[n] >> 8, flags = work->flags[y * work->columns + x];
        novel += (flags & NOVEL) != 0, solid += (flags & SOLID) != 0, gaps |= flags & GAP;
        left = least(left, x), right = most(right, x), bottom = most(bottom, y);
    }
    if (is_ghost(work, mask, cells, count)) {
        if (is_thin(cells, count)) return 0; /* A passing shadow that hides an edge looks like this. */
        for (int32_t n = 0; n < count; n++) work->flags[cell_of(work, cells[n])] |= GHOST;
        return 0;
    }
    if (novel < FEWEST || (solid < FEWEST && is_thin(cells, count))) return 0;
    if (gaps && split(work, mask, cells, count)) return 0;
    part->cells = (uint16_t)count, part->left = (uint8_t)left, part->top = (uint8_t)(first >> 8);
    part->right = (uint8_t)(right + 1), part->bottom = (uint8_t)(bottom + 1);
    return 1;
}

/* Keeps the largest, in order. Returns how many there were in all. */
static int32_t find_pieces(foreground_work *work, uint8_t *mask, uint16_t *queue) {
    int32_t found = 0;
    piece part = {0, 0, 0, 0, 0, 0, 0, 0};
    for (int32_t first = 0; first < work->count; first += 4) {
        uint32_t four;
        __builtin_memcpy(&four, mask + first, 4);
        for (int32_t i = first; four & WAITING * 0x01010101u && i < first + 4; i++)
            while (mask[i] == WAITING) { /* It waits again if its piece was split. */
                if (!take_piece(work, mask, queued(i % work->columns, i / work->columns), queue, &part)) continue;
                int32_t at = least(found++, work->most_pieces);
                for (; at && work->pieces[at - 1].cells < part.cells; at--)
                    if (at < work->most_pieces) work->pieces[at] = work->pieces[at - 1];
                if (at < work->most_pieces) work->pieces[at] = part;
                part.start = (uint16_t)(part.start + part.cells);
            }
    }
    return found;
}

/* Whether a small piece's box overlaps a larger one's, and has some of that one's cells near it. */
static int is_fragment(const piece *part, const piece *larger, const uint16_t *queue) {
    if (part->left >= larger->right || larger->left >= part->right) return 0;
    if (part->top >= larger->bottom || larger->top >= part->bottom) return 0;
    for (int32_t n = larger->start; n < larger->start + larger->cells; n++) {
        const int32_t x = queue[n] & 255, y = queue[n] >> 8;
        if (most(most(part->left - x, x + 1 - part->right), most(part->top - y, y + 1 - part->bottom)) <= NEAR)
            return 1;
    }
    return 0;
}

static void join_fragments(piece *pieces, int32_t count, const uint16_t *queue) {
    for (int32_t n = 0; n < count; n++) {
        piece *part = pieces + n;
        part->owner = (uint16_t)n;
        for (const piece *larger = pieces; part->owner == n && larger->cells > FRAGMENT * part->cells; larger++)
            if (is_fragment(part, larger, queue)) part->owner = larger->owner;
        pieces[part->owner].total = (uint16_t)(pieces[part->owner].total + part->cells);
    }
}

static void add_piece(const piece *part, const uint16_t *queue, int32_t columns, uint8_t *labels, evq_region *to) {
    evq_region region = *to;
    region.left = least(region.left, part->left), region.right = most(region.right, part->right);
    region.top = least(region.top, part->top), region.bottom = most(region.bottom, part->bottom);
    for (int32_t n = part->start; n < part->start + part->cells; n++) {
        labels[(queue[n] >> 8) * columns + (queue[n] & 255)] = (uint8_t)region.number;
        add_cell(&region, queue[n]);
    }
    *to = region;
}

/* Turns a mask of zeros and ones into the label map, and fills in all of `found` but the pose and the gains. */
ONCE static void label(foreground_work *work, uint8_t *labels, evq_objects *found, int32_t most_objects) {
    uint16_t *queue = (uint16_t *)(void *)work->low;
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
        evq_region region = {found->count + 1, pieces[largest].total, WIDEST, WIDEST, 0, 0, 0, 0, 0, 0, 0, 0};
        for (int32_t n = largest; n < count; n++)
            if (pieces[n].owner == largest) add_piece(pieces + n, queue, work->columns, labels, &region);
        found->regions[found->count] = region, pieces[largest].total = 0;
    }
}
