/* Flooding a piece of the mask, and parting the things in it by a marker-controlled watershed. */

enum { WAITING = 1, QUEUED = 2, CORE = 4, LINE = 6, FIRST_MARKER = 7 }; /* cells of the mask */

/* Runs a statement for each cell `i` of some runs, which is at `x` and `y`. */
#define FOR_CELLS(columns, runs, count, ...)                                                                           \
    for (const run *run_ = (runs), *last_ = run_ + (count); run_ < last_; run_++)                                      \
        for (int32_t y = run_->y, x = run_->first, end_ = run_->end, i = y * (columns) + x; x < end_; x++, i++) {      \
            __VA_ARGS__;                                                                                               \
        }

/* A cell in a queue is its row, then its column, a byte each. */
static inline uint16_t queued(int32_t x, int32_t y) { return (uint16_t)(y << 8 | x); }

static inline int32_t cell_of(const foreground_work *work, uint16_t at) {
    return (at >> 8) * work->columns + (at & 255);
}

/* The whole run of cells about one that have its value, which then have another. */
static inline run take_run(uint8_t *row, int32_t columns, ptrdiff_t x, int32_t y, uint8_t to) {
    const ptrdiff_t end = skip(row, x, columns, 255, row[x]);
    while (x && row[x - 1] == row[x]) x--;
    __builtin_memset(row + x, to, (size_t)(end - x));
    return (run){(uint8_t)y, (uint8_t)x, (uint8_t)end};
}

/* Queues the runs that are 4-connected to a cell and have its value, and gives them another. Returns how many. */
ONCE static int32_t flood(const foreground_work *work, uint8_t *mask, int32_t x, int32_t y, uint8_t to, run *queue) {
    const int32_t rows = work->rows, columns = work->columns;
    const uint8_t from = mask[y * columns + x];
    int32_t count = 1;
    queue[0] = take_run(mask + y * columns, columns, x, y, to);
    for (int32_t next = 0; next < count; next++) {
        const run own = queue[next];
        for (y = own.y ? own.y - 1 : 1; y <= own.y + 1 && y < rows; y += 2) {
            uint8_t *row = mask + y * columns;
            for (ptrdiff_t at = own.first; (at = skip(row, at, own.end, 255, to)) < own.end; at++)
                if (row[at] == from) queue[count++] = take_run(row, columns, at, y, to);
        }
    }
    return count;
}

/* A cell's four neighbours. At the scene's edge it stands in for the missing one. */
static inline void neighbours(const foreground_work *work, uint16_t at, uint16_t *near) {
    const int32_t x = at & 255, y = at >> 8;
    near[0] = (uint16_t)(at - (x > 0)), near[1] = (uint16_t)(at + (x + 1 < work->columns));
    near[2] = (uint16_t)(at - 256 * (y > 0)), near[3] = (uint16_t)(at + 256 * (y + 1 < work->rows));
}

/* Flags the gaps as BRIDGE, and the cells of the outline beside them, which could also join two things. */
static void find_bridges(foreground_work *work, const uint8_t *mask) {
    const int32_t columns = work->columns, count = work->count;
    uint8_t *sides = work->low, *flags = work->flags, *line = work->line;
    for (int32_t i = 0; i < count; i++) sides[i] = (uint8_t)((flags[i] & GAP) | (mask[i] ^ WAITING));
    for (int32_t start = 0; start < count; start += columns, sides += columns, flags += columns) {
        const uint8_t *above = start ? sides - columns : sides;
        const uint8_t *below = start + columns < count ? sides + columns : sides;
        for (ptrdiff_t x = 0; x < columns; x++) line[x + 1] = sides[x];
        line[0] = line[columns + 1] = 0;
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
            const uint8_t near = above[x] | below[x] | line[x] | line[x + 2];
            flags[x] |= (((sides[x] & GAP) != 0) | (near == (GAP | 1))) ? BRIDGE : 0;
        }
    }
}

/* Numbers a piece's markers, its cores between bridges, and queues their cells. Returns how many, or 0 unless it has
 * two. Each core is flooded into the runs after the piece's own. */
static int32_t mark(const foreground_work *work, uint8_t *mask, run *runs, int32_t count, uint16_t *queue) {
    const int32_t columns = work->columns;
    const uint8_t *flags = work->flags;
    int32_t marker = FIRST_MARKER, end = 0;
    FOR_CELLS(columns, runs, count, mask[i] = flags[i] & BRIDGE ? QUEUED : CORE)
    FOR_CELLS(columns, runs, count, {
        if (mask[i] == CORE) flood(work, mask, x, y, (uint8_t)least(marker++, 255), runs + count);
        if (mask[i] != QUEUED) queue[end++] = queued(x, y);
    })
    return marker > FIRST_MARKER + 1 ? end : 0;
}

/* Clears the lines at which the markers meet as they grow, and the gaps that those lines run through. Returns whether
 * it parted the piece, whose other cells are then waiting again. */
static int split(const foreground_work *work, uint8_t *mask, run *runs, int32_t count) {
    const int32_t columns = work->columns;
    uint16_t *queue = (uint16_t *)(void *)work->tint, near[4]; /* and the plane after it */
    int32_t end = mark(work, mask, runs, count, queue);
    if (!end) {
        FOR_CELLS(columns, runs, count, mask[i] = QUEUED)
        return 0;
    }
    for (int32_t next = 0; next < end; next++) {
        const uint8_t marker = mask[cell_of(work, queue[next])];
        neighbours(work, queue[next], near);
        for (int32_t k = 0; k < 4 && marker != LINE; k++) {
            uint8_t *other = mask + cell_of(work, near[k]);
            if (*other == QUEUED)
                *other = marker, queue[end++] = near[k];
            else if (*other >= FIRST_MARKER && *other != marker)
                *other = LINE;
        }
    }
    end = 0;
    FOR_CELLS(columns, runs, count, {
        if (mask[i] == LINE) queue[end++] = queued(x, y);
        mask[i] = mask[i] == LINE ? 0 : WAITING;
    })
    for (int32_t next = 0; next < end; next++) {
        neighbours(work, queue[next], near);
        for (int32_t k = 0; k < 4; k++) {
            const int32_t i = cell_of(work, near[k]);
            if (mask[i] && work->flags[i] & GAP) mask[i] = 0, queue[end++] = near[k];
        }
    }
    FOR_CELLS(columns, runs, count, work->flags[i] &= (uint8_t)~GAP)
    return 1;
}
