/* Flooding a piece of the mask, and parting the things in it by a marker-controlled watershed. */

enum { LEAST_MARKER = 8 };                                              /* cells */
enum { WAITING = 1, QUEUED = 2, CORE = 3, LINE = 4, FIRST_MARKER = 5 }; /* cells of the mask */

/* A cell in a queue is its row, then its column, a byte each. */
static inline uint16_t queued(int32_t x, int32_t y) { return (uint16_t)(y << 8 | x); }

static inline int32_t cell_of(const foreground_work *work, uint16_t at) {
    return (at >> 8) * work->columns + (at & 255);
}

/* Queues the whole run of cells about one that are `from`, and makes them `to`. */
static inline int32_t queue_run(uint8_t *row, int32_t columns, int32_t x, int32_t y, uint8_t from, uint8_t to,
                                uint16_t *queue, int32_t end) {
    while (x && row[x - 1] == from) x--;
    for (; x < columns && row[x] == from; x++) row[x] = to, queue[end++] = queued(x, y);
    return end;
}

/* Queues the cells that are 4-connected to one and have its value, and gives them another. Returns how many. */
ONCE static int32_t flood(const foreground_work *work, uint8_t *mask, uint16_t first, uint8_t to, uint16_t *queue) {
    const int32_t rows = work->rows, columns = work->columns;
    const uint8_t from = mask[cell_of(work, first)];
    int32_t end = queue_run(mask + (first >> 8) * columns, columns, first & 255, first >> 8, from, to, queue, 0);
    for (int32_t next = 0; next < end; next++) {
        const int32_t x = queue[next] & 255, y = queue[next] >> 8;
        uint8_t *row = mask + y * columns;
        if (y && row[x - columns] == from) end = queue_run(row - columns, columns, x, y - 1, from, to, queue, end);
        if (y + 1 < rows && row[x + columns] == from)
            end = queue_run(row + columns, columns, x, y + 1, from, to, queue, end);
    }
    return end;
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

/* Numbers a piece's markers, its large cores between bridges, and queues their cells.
 * Returns how many, or 0 unless it has two. */
static int32_t mark(const foreground_work *work, uint8_t *mask, const uint16_t *cells, int32_t count, uint16_t *queue) {
    int32_t marker = FIRST_MARKER, end = 0;
    for (int32_t n = 0; n < count; n++)
        if (!(work->flags[cell_of(work, cells[n])] & BRIDGE)) mask[cell_of(work, cells[n])] = CORE;
    for (int32_t n = 0; n < count; n++) {
        if (mask[cell_of(work, cells[n])] != CORE) continue;
        const int32_t size = flood(work, mask, cells[n], (uint8_t)marker, queue + end);
        if (size >= LEAST_MARKER && marker < 255)
            end += size, marker++;
        else
            for (int32_t k = end; k < end + size; k++) mask[cell_of(work, queue[k])] = QUEUED;
    }
    return marker > FIRST_MARKER + 1 ? end : 0;
}

/* Clears the lines at which the markers meet as they grow, and the gaps that those lines run through. Returns whether
 * it parted the piece, whose other cells are then waiting again. */
static int split(const foreground_work *work, uint8_t *mask, const uint16_t *cells, int32_t count) {
    uint16_t *queue = (uint16_t *)(void *)work->change, near[4];
    int32_t end = mark(work, mask, cells, count, queue);
    if (!end) {
        for (int32_t n = 0; n < count; n++) mask[cell_of(work, cells[n])] = QUEUED;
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
    for (int32_t n = 0; n < count; n++) {
        uint8_t *cell = mask + cell_of(work, cells[n]);
        if (*cell == LINE) queue[end++] = cells[n];
        *cell = *cell == LINE ? 0 : WAITING;
    }
    for (int32_t next = 0; next < end; next++) {
        neighbours(work, queue[next], near);
        for (int32_t k = 0; k < 4; k++) {
            const int32_t i = cell_of(work, near[k]);
            if (mask[i] && work->flags[i] & GAP) mask[i] = 0, queue[end++] = near[k];
        }
    }
    for (int32_t n = 0; n < count; n++) work->flags[cell_of(work, cells[n])] &= (uint8_t)~GAP;
    return 1;
}
