/* The frame less its empty scene, and how much of that is a change of light. */

enum {
    LEVEL = 3,     /* Brightness shifted down by this many bits fits a byte. Such a level is 2.2% of light. */
    BAND = 128,    /* A band of light changes brightness by no more than this, which is half a stop. */
    UNLIKE = 12,   /* If half of a frame's cells have changed by more levels than this, it shows another scene. */
    BLACK = 338,   /* The brightness of a luma of 12. */
    WHITE = 1280,  /* The brightness of a luma of 250. */
    MOST_TINT = 48 /* White balance changes a whole scene's colour by no more than this. */
};

/* The median change of each plane is exposure or white balance. The first grid holds the frame's brightness. */
ONCE static void measure_offsets(foreground_work *work) {
    for (int32_t plane = 0; plane < 3; plane++) {
        if (plane) sample_frame(work, plane);
        work->offsets[plane] = quartile(misfit_of(work, work->look + plane * work->count, work->pose), SAMPLES, 2);
    }
}

static inline void frame_row(foreground_work *work, int32_t y, int16_t *brightness, int16_t *blue, int16_t *red) {
    const uint8_t *pixels = work->scene + 4 * y * work->columns;
    cell_row(pixels, 4 * work->count, work->columns, brightness, blue, red, work->lines[2]);
}

/* Fills in change, tint, level and the flags' saturation, which counts the more as a cell is dim, since shade and
 * clipping then change its colour more. It leaves half of the empty scene's colours in low and high. */
static void subtract_empty(foreground_work *work) {
    const int32_t columns = work->columns;
    const int16_t blue_offset = work->offsets[1], red_offset = work->offsets[2];
    int16_t *blue = work->lines[0], *red = work->lines[1], *empty = work->lines[2], *empty_red = work->lines[3];
    for (int32_t y = 0, start = 0; y < work->rows; y++, start += columns) {
        int16_t *change = work->change + start;
        uint8_t *level = work->level + start, *tint = work->tint + start, *flags = work->flags + start;
        uint8_t *low = work->low + start, *high = work->high + start;
        frame_row(work, y, change, blue, red);
        empty_row(work, 0, y, empty);
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++)
            change[x] = (int16_t)(change[x] - empty[x]), level[x] = (uint8_t)byte16(empty[x] >> LEVEL);
        empty_row(work, 1, y, empty), empty_row(work, 2, y, empty_red);
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
            const int16_t bluer = (int16_t)(blue[x] - empty[x] - blue_offset);
            const int16_t redder = (int16_t)(red[x] - empty_red[x] - red_offset);
            tint[x] = (uint8_t)least16((int16_t)(size16(bluer) + size16(redder)), 255);
            const int16_t saturation = least16((int16_t)(size16(empty[x]) + size16(empty_red[x])), 255) >> 1;
            const int16_t dimness = most16((int16_t)((WHITE >> LEVEL) - level[x]), 0);
            flags[x] = (uint8_t)least16((int16_t)(saturation * dimness) >> 6, GAP - 1);
            low[x] = (uint8_t)byte16((int16_t)((empty[x] >> 1) + 128));
            high[x] = (uint8_t)byte16((int16_t)((empty_red[x] >> 1) + 128));
        }
        if (at_rest(work->pose)) continue;
        int32_t first = 0;
        for (; first < columns && is_unseen(work, first, y); first++) flags[first] |= UNSEEN;
        for (int32_t x = columns - 1; x > first && is_unseen(work, x, y); x--) flags[x] |= UNSEEN;
    }
}

static inline void order(int16_t *__restrict lower, int16_t *__restrict upper, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        int16_t a = lower[i], b = upper[i];
        lower[i] = least16(a, b), upper[i] = most16(a, b);
    }
}

/* The light of each row or column, such as flicker: the change that three quarters of its 16 samples share.
 * Batcher's network sorts the samples of all rows at once. */
ONCE static void shared_light(int16_t *samples, int32_t count, int16_t *light) {
    for (int32_t i = 0; i < 16 * count; i++) samples[i] = size16(samples[i]) <= BAND ? samples[i] : 0;
    for (int32_t span = 1; span < 16; span *= 2)
        for (int32_t apart = span; apart; apart /= 2)
            for (int32_t first = apart % span; first + apart < 16; first += 2 * apart)
                for (int32_t k = first; k < first + apart && k + apart < 16; k++)
                    if ((k ^ (k + apart)) < 2 * span) order(samples + k * count, samples + (k + apart) * count, count);
    for (int32_t i = 0; i < count; i++)
        light[i] = (int16_t)(most16(samples[4 * count + i], 0) + least16(samples[11 * count + i], 0));
}

ONCE static void measure_bands(foreground_work *work) {
    const int32_t rows = work->rows, columns = work->columns;
    const int16_t gain = work->offsets[0];
    int16_t *__restrict samples = work->samples;
    for (int32_t k = 0; k < 16; k++) {
        const int16_t *column = work->change + sample_place(columns, k, 16);
        for (int32_t y = 0; y < rows; y++) samples[k * rows + y] = (int16_t)(column[y * columns] - gain);
    }
    shared_light(samples, rows, work->row_light);
    for (int32_t k = 0; k < 16; k++) {
        const int32_t y = sample_place(rows, k, 16), light = gain + work->row_light[y];
        const int16_t *row = work->change + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++) samples[k * columns + x] = (int16_t)(row[x] - light);
    }
    shared_light(samples, columns, work->column_light);
}

/* The change of a cell's brightness that is put down to light. */
static inline int16_t light_at(const foreground_work *work, int32_t x, int32_t y) {
    return (int16_t)(work->offsets[0] + work->row_light[y] + work->column_light[x]);
}

static inline int16_t level_of(int16_t change) { return least16(size16(change) >> LEVEL, 255); }

/* Whether most of the frame shows the empty scene, in a light by which objects can be seen. */
ONCE static int scene_matches(foreground_work *work) {
    const int32_t gain = size16(work->offsets[0]);
    int32_t darkest = WHITE, brightest = BLACK, unlike = 0;
    FOR_SAMPLES(work, {
        const int32_t brightness = work->change[i] + (work->level[i] << LEVEL);
        darkest = least(darkest, brightness + (1 << LEVEL)), brightest = most(brightest, brightness);
        unlike += level_of((int16_t)(work->change[i] - light_at(work, x, y))) + (work->tint[i] >> 1) > UNLIKE;
    })
    const int blank = gain > STOP / 4 && (brightest <= BLACK || darkest >= WHITE);
    const int lit = gain <= 2 * STOP && size16(work->offsets[1]) + size16(work->offsets[2]) <= MOST_TINT && !blank;
    return lit && 2 * unlike < SAMPLES;
}
