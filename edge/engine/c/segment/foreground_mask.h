/* The cells of a frame that light and noise do not explain. */

enum {
    LEVEL = 3,     /* Brightness shifted down by this many bits fits a byte. Such a level is 2.2% of light. */
    FAINT = 3,     /* A cell must change by this many levels to count at all. */
    DEEP = 28,     /* No soft shadow takes more levels than this, which is 45% of the light. */
    TINT = 8,      /* The least change of colour that shows an object. */
    VIVID = 16,    /* TINT gains this many 64ths of a cell's saturation, as in CIE94. */
    QUIET = 3,     /* The least noise of a scene, as edge energy. A sharp step of one level has about 4. */
    BOLD = 12,     /* A greater change of level and colour masks faint edges near it, such as its shadow's. */
    DIM = 112,     /* Below this level, a sensor's noise is a growing share of the light. */
    TEXTURED = 12, /* With this much contrast, a cell of the empty scene shows if it is aligned, and if it is hidden. */
    BLACK = 338,   /* The brightness of a luma of 12. */
    WHITE = 1280,  /* The brightness of a luma of 250. */
    MOST_TINT = 48 /* White balance changes a whole scene's colour by no more than this. */
};

static inline void order(int16_t *__restrict lower, int16_t *__restrict upper, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        int16_t a = lower[i], b = upper[i];
        lower[i] = least16(a, b), upper[i] = most16(a, b);
    }
}

/* The light of each row or column, such as flicker: the change that three quarters of its 16 samples in `sorted` share.
 * A change of over half a stop is an object. Batcher's network sorts them all at once. */
static void shared_light(foreground_work *work, int32_t count, int16_t *light) {
    for (int32_t k = 0; k < 16; k++) {
        int16_t *samples = work->sorted[k];
        for (int32_t i = 0; i < count; i++) samples[i] = size16(samples[i]) <= STOP / 2 ? samples[i] : 0;
    }
    for (int32_t run = 1; run < 16; run *= 2)
        for (int32_t apart = run; apart; apart /= 2)
            for (int32_t first = apart % run; first + apart < 16; first += 2 * apart)
                for (int32_t k = first; k < first + apart && k + apart < 16; k++)
                    if ((k ^ (k + apart)) < 2 * run) order(work->sorted[k], work->sorted[k + apart], count);
    for (int32_t i = 0; i < count; i++)
        light[i] = (int16_t)(most16(work->sorted[4][i], 0) + least16(work->sorted[11][i], 0));
}

static void measure_light(foreground_work *work) {
    const int32_t rows = work->rows, columns = work->columns;
    for (int32_t plane = 0; plane < 3; plane++) {
        sample_frame(work, plane, NULL, work->samples[0]);
        work->offsets[plane] = quartile(work->samples[0], SAMPLES, 2);
    }
    const int16_t gain = work->offsets[0];
    for (int32_t k = 0; k < 16; k++) {
        const int16_t *column = work->cells + sample_place(columns, k, 16);
        for (int32_t y = 0; y < rows; y++) work->sorted[k][y] = (int16_t)(column[y * columns] - gain);
    }
    shared_light(work, rows, work->row_light);
    for (int32_t k = 0; k < 16; k++) {
        const int32_t y = sample_place(rows, k, 16), light = gain + work->row_light[y];
        for (ptrdiff_t x = 0; x < columns; x++) work->sorted[k][x] = (int16_t)(work->cells[y * columns + x] - light);
    }
    shared_light(work, columns, work->column_light);
}

/* The mean size of the Laplacian of the change about each cell. Borrows the plane of flags. */
static void edge_energy(foreground_work *work) {
    const int32_t rows = work->rows, columns = work->columns;
    int16_t *__restrict sums = work->lines[0];
    for (int32_t y = 0; y < rows; y++) {
        const int16_t *row = work->cells + y * columns, *above = y ? row - columns : row;
        const int16_t *below = y + 1 < rows ? row + columns : row;
        uint8_t *__restrict out = work->flags + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (int16_t)(above[x] + row[x] + below[x]);
        sums[0] = sums[1], sums[columns + 1] = sums[columns];
        for (ptrdiff_t x = 0; x < columns; x++)
            out[x] = (uint8_t)least16(size16((int16_t)(9 * row[x] - sums[x] - sums[x + 1] - sums[x + 2])) >> 2, 255);
    }
    for (int32_t y = 0; y < rows; y++) {
        const uint8_t *row = work->flags + y * columns, *above = y ? row - columns : row;
        const uint8_t *below = y + 1 < rows ? row + columns : row;
        uint8_t *__restrict out = work->energy + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (int16_t)(above[x] + row[x] + below[x]);
        sums[0] = sums[1], sums[columns + 1] = sums[columns];
        for (ptrdiff_t x = 0; x < columns; x++)
            out[x] = (uint8_t)least16((int16_t)(sums[x] + sums[x + 1] + sums[x + 2]) >> 3, 255);
    }
}

/* One row of the frame less the empty scene. It is a copy, so that the compiler sees that no store changes it. */
typedef struct {
    const int16_t *brightness, *blue, *red, *column_light;
    int16_t light, blue_offset, red_offset;
} change_row;

static inline change_row row_at(const foreground_work *work, int32_t y) {
    const int16_t *cells = work->cells + y * work->columns;
    change_row row = {cells,
                      cells + work->count,
                      cells + 2 * work->count,
                      work->column_light,
                      (int16_t)(work->offsets[0] + work->row_light[y]),
                      work->offsets[1],
                      work->offsets[2]};
    return row;
}

static inline int16_t change_at(change_row row, ptrdiff_t x) {
    return (int16_t)(row.brightness[x] - row.light - row.column_light[x]);
}

static inline int16_t level_of(int16_t change) { return least16(size16(change) >> LEVEL, 255); }

static inline int16_t tint_at(change_row row, ptrdiff_t x) {
    int16_t blue = (int16_t)(row.blue[x] - row.blue_offset), red = (int16_t)(row.red[x] - row.red_offset);
    return least16((int16_t)(size16(blue) + size16(red)), 255);
}

/* Whether most of the frame shows the empty scene, in a light by which objects can be seen. */
static int scene_matches(foreground_work *work) {
    const int32_t gain = size16(work->offsets[0]);
    int32_t darkest = WHITE, brightest = BLACK;
    FOR_SAMPLES(work, {
        int32_t brightness = work->cells[i] + work->empty[i];
        darkest = least(darkest, brightness), brightest = most(brightest, brightness);
        work->samples[0][s] = (int16_t)(level_of(change_at(row_at(work, y), x)) + (tint_at(row_at(work, y), x) >> 1));
    })
    const int blank = gain > STOP / 4 && (brightest <= BLACK || darkest >= WHITE);
    const int lit = gain <= 2 * STOP && size16(work->offsets[1]) + size16(work->offsets[2]) <= MOST_TINT && !blank;
    return lit && quartile(work->samples[0], SAMPLES, 2) <= BOLD;
}

static inline uint8_t apart(uint8_t a, uint8_t b) { return (uint8_t)(extreme(a, b, 1) - extreme(a, b, 0)); }

/* Adds the steps of one colour across each cell. Colour may bleed or shake into a cell by that much. */
static void find_fringe(foreground_work *work, const uint8_t *colour, uint8_t *__restrict fringe) {
    const int32_t rows = work->rows, columns = work->columns;
    uint8_t *line = work->line;
    for (int32_t y = 0; y < rows; y++, colour += columns, fringe += columns) {
        const uint8_t *above = y ? colour - columns : colour, *below = y + 1 < rows ? colour + columns : colour;
        __builtin_memcpy(line + 1, colour, (size_t)columns);
        line[0] = line[1], line[columns + 1] = line[columns];
        for (ptrdiff_t x = 0; x < columns; x++)
            fringe[x] =
                (uint8_t)least16((int16_t)(fringe[x] + apart(above[x], below[x]) + apart(line[x], line[x + 2])), 255);
    }
}

/* Fills in fringe, low, high, masking and the frame's own contrast, by way of the plane of flags. */
static void measure_surroundings(foreground_work *work, uint8_t *own) {
    const int32_t rows = work->rows, columns = work->columns, count = work->count;
    const int16_t *empty = work->empty, *change = work->cells;
    uint8_t *plane = work->flags, *low = work->low, *high = work->high;
    __builtin_memset(work->fringe, 0, (size_t)count);
    find_fringe(work, work->low, work->fringe), find_fringe(work, work->high, work->fringe);
    for (int32_t i = 0; i < count; i++) plane[i] = (uint8_t)((int16_t)(empty[i] + change[i]) >> LEVEL);
    extremes_around(work, plane, 2, 0, low), extremes_around(work, plane, 2, 1, high);
    for (int32_t i = 0; i < count; i++) own[i] = (uint8_t)((high[i] - low[i]) | (high[i] < WHITE >> LEVEL ? 0 : 255));
    for (int32_t i = 0; i < count; i++) plane[i] = (uint8_t)byte16(empty[i] >> LEVEL);
    extremes_around(work, plane, 2, 0, low), extremes_around(work, plane, 2, 1, high);
    for (int32_t y = 0; y < rows; y++) {
        const change_row row = row_at(work, y);
        uint8_t *out = work->masking + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++)
            out[x] = (uint8_t)byte16((int16_t)(level_of(change_at(row, x)) + tint_at(row, x) - BOLD));
    }
    extremes_around(work, work->masking, 4, 1, plane), extremes_around(work, plane, 4, 1, work->masking);
}

typedef struct {
    int16_t floor, slope, tint;
} scene_noise;

/* Noise is the scene's median edge energy, and more where the empty scene is dim, has contrast or is restless. */
static scene_noise measure_noise(foreground_work *work) {
    int32_t textured = 0;
    FOR_SAMPLES(work, {
        int32_t contrast = work->high[i] - work->low[i];
        work->samples[0][s] = work->energy[i], work->samples[1][s] = tint_at(row_at(work, y), x);
        if (contrast >= TEXTURED) work->samples[2][textured++] = (int16_t)(32 * work->energy[i] / contrast);
    })
    scene_noise noise = {(int16_t)clip(quartile(work->samples[0], SAMPLES, 2), QUIET, 127),
                         least16(quartile(work->samples[2], textured, 3), 127), quartile(work->samples[1], SAMPLES, 2)};
    return noise;
}

/* restless, own: a row of the drift's last plane, and of the frame's own contrast. */
static void classify_row(const foreground_work *work, int32_t y, scene_noise scene, const int16_t *restless,
                         const uint8_t *own, uint8_t *__restrict flags) {
    const int32_t columns = work->columns, start = y * columns;
    const change_row row = row_at(work, y);
    const uint8_t *lows = work->low + start, *highs = work->high + start, *saturation = work->saturation + start;
    const uint8_t *energy = work->energy + start, *masking = work->masking + start, *fringe = work->fringe + start;
    const int16_t *empty = work->empty + start, least_tint = (int16_t)(TINT + 3 * scene.tint);
    INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
        int16_t change = change_at(row, x), level = level_of(change), tint = tint_at(row, x);
        int16_t low = lows[x], high = highs[x], contrast = (int16_t)(high - low);
        int16_t floor = (int16_t)(scene.floor * most16((int16_t)(32 + DIM - high), 32));
        int16_t noise =
            least16(most16(most16((int16_t)(contrast * scene.slope), floor) >> 5, restless[x] >> FINE), 255);
        int16_t shading = (int16_t)(least16((int16_t)(level + VIVID), 255) * (saturation[x] & ~UNSEEN)) >> 5;
        int16_t level_limit = (int16_t)(FAINT + (noise >> 3));
        int16_t tint_limit = (int16_t)(least_tint + (noise >> 3) + fringe[x] + shading);
        int16_t relit = (int16_t)(empty[x] + change) >> LEVEL, margin = (int16_t)(level_limit + (contrast >> 1));
        int16_t crisp = (int16_t)energy[x] > (int16_t)(3 * noise + contrast + ((int16_t)(3 * masking[x]) >> 3));
        int16_t coloured = tint > tint_limit, deep = level > (int16_t)(DEEP + (noise >> 2) + (contrast >> 1));
        int16_t hidden = (contrast >= TEXTURED) & ((int16_t)(2 * own[x]) < contrast); /* Shade keeps texture. */
        int16_t seen = saturation[x] < UNSEEN, known = seen | (contrast < TEXTURED);
        int16_t changed = known & ((level >= level_limit) | ((int16_t)(2 * tint) > tint_limit));
        int16_t beyond = (relit > (int16_t)(high + margin)) | (relit < (int16_t)(low - margin));
        int16_t novel = seen & (coloured | hidden | beyond);
        flags[x] = (uint8_t)((changed & (crisp | coloured | deep | hidden)) * SURE + changed * CHANGED + novel * NOVEL);
    }
}

/* Whether a ray that has or has not met a sure cell still has, after one more. */
static inline uint8_t ray_through(uint8_t flags, uint8_t met) { return (flags | (met & flags >> 1)) & 1; }

static inline void vote_down(const uint8_t *__restrict flags, int32_t columns, uint8_t *__restrict met,
                             uint8_t *__restrict votes) {
    for (ptrdiff_t x = 0; x < columns; x++)
        met[x] = ray_through(flags[x], met[x]), votes[x] = (uint8_t)(votes[x] + met[x]);
}

/* Only the runs of changed cells that hold a sure one get votes: one either side of the sure cells, two between. */
static void vote_across(const uint8_t *__restrict flags, int32_t columns, uint8_t *__restrict votes) {
    for (ptrdiff_t x = 0; x < columns; x++) {
        uint32_t four;
        if (!(x & 3) && (__builtin_memcpy(&four, flags + x, 4), !(four & SURE * 0x01010101u))) {
            x += 3;
            continue;
        }
        if (!(flags[x] & SURE)) continue;
        int32_t first = x, last = x;
        while (first && flags[first - 1] & CHANGED) first--;
        for (; x < columns && flags[x] & CHANGED; x++) votes[x]++, last = flags[x] & SURE ? x : last;
        for (; first <= last; first++) votes[first]++;
    }
}

/* Keeps the cells from which at least three of four rays reach a sure cell through changed ones. */
static void enclose(foreground_work *work, uint8_t *__restrict mask) {
    const int32_t rows = work->rows, columns = work->columns, count = work->count;
    __builtin_memset(mask, 0, (size_t)count);
    for (int32_t upwards = 0; upwards < 2; upwards++) {
        __builtin_memset(work->line, 0, (size_t)columns);
        for (int32_t y = 0; y < rows; y++) {
            const int32_t start = (upwards ? rows - 1 - y : y) * columns;
            vote_down(work->flags + start, columns, work->line, mask + start);
        }
    }
    for (int32_t start = 0; start < count; start += columns) vote_across(work->flags + start, columns, mask + start);
    for (int32_t i = 0; i < count; i++) mask[i] = mask[i] >= 3;
}

/* A morphological closing, then the majority of each 3x3. */
static void tidy(foreground_work *work, uint8_t *__restrict mask) {
    const int32_t rows = work->rows, columns = work->columns;
    uint8_t *__restrict sums = work->line;
    extremes_around(work, mask, 1, 1, work->low);
    extremes_around(work, work->low, 1, 0, work->high);
    const uint8_t *none = (const uint8_t *)__builtin_memset(work->low, 0, (size_t)columns);
    sums[0] = sums[columns + 1] = 0;
    for (int32_t y = 0; y < rows; y++, mask += columns) {
        const uint8_t *row = work->high + y * columns, *above = y ? row - columns : none;
        const uint8_t *below = y + 1 < rows ? row + columns : none;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (uint8_t)(above[x] + row[x] + below[x]);
        for (ptrdiff_t x = 0; x < columns; x++) mask[x] = (uint8_t)(sums[x] + sums[x + 1] + sums[x + 2]) >= 5;
    }
}

/* restless: the drift's last plane, or NULL. */
static void find_mask(foreground_work *work, const int16_t *restless, uint8_t *mask) {
    edge_energy(work);
    measure_surroundings(work, mask);
    const scene_noise noise = measure_noise(work);
    const int16_t *calm = (const int16_t *)__builtin_memset(work->lines[0], 0, sizeof work->lines[0]);
    for (int32_t y = 0, start = 0; y < work->rows; y++, start += work->columns)
        classify_row(work, y, noise, restless ? restless + start : calm, mask + start, work->flags + start);
    enclose(work, mask);
    tidy(work, mask);
}
