/* The cells of a frame that light and noise do not explain. */

/* Changes of brightness are in levels. A sharp step of one level has an edge energy of about 4. */
enum {
    FAINT = 3,     /* A cell must change by this many levels to count at all. */
    DEEP = 28,     /* No soft shadow takes more levels than this, which is 45% of the light. */
    TINT = 8,      /* The least change of colour that shows an object, */
    TINTS = 3,     /* to which this many times the scene's median change is added. */
    VIVID = 16,    /* A saturated cell may change colour as if it were shaded by this many more levels, as in CIE94. */
    QUIET = 3,     /* The least noise of a scene, as edge energy. */
    CRISP = 3,     /* An object's edge has this many times the energy of noise. */
    WEAVE = 3,     /* Edge energy of over this many times the Sobel gradient is a fine texture that has moved. */
    MASKING = 2,   /* A change masks the edges near it, such as its shadow's, up to this many eighths of its size. */
    TEXTURED = 12, /* With this much contrast, a cell of the empty scene shows if it is aligned, and if it is hidden. */
    VALLEY = 20,   /* The change on both sides of a gap is this many eighths of that in it. */
    SHADE = 6,     /* Gaps lie in shade, so only this many eighths of a darkening count in its size. */
    OWN_GAP = 4    /* At a gap, the frame has this many times the empty scene's contrast. */
};

enum { STRETCH = 32 }; /* Only the stretches of a row in which something stirs are classified. */

static inline uint8_t less(uint8_t a, uint8_t b) { return (uint8_t)(extreme(a, b, 1) - b); }

/* Colour bleeds and shakes across an edge, so the empty scene's steps of one colour across a cell come off its tint. */
ONCE static void discount_fringe(foreground_work *work, const uint8_t *colour) {
    const int32_t rows = work->rows, columns = work->columns;
    uint8_t *line = work->line, *tint = work->tint;
    for (int32_t y = 0; y < rows; y++, colour += columns, tint += columns) {
        const uint8_t *above = y ? colour - columns : colour, *below = y + 1 < rows ? colour + columns : colour;
        for (ptrdiff_t x = 0; x < columns; x++) line[x + 1] = colour[x];
        line[0] = colour[0], line[columns + 1] = colour[columns - 1];
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
            const uint8_t down = less(above[x], below[x]) | less(below[x], above[x]);
            tint[x] = less(less(tint[x], down), less(line[x], line[x + 2]) | less(line[x + 2], line[x]));
        }
    }
}

/* The mean size of the Laplacian of the change about each cell. Borrows the plane `low`. */
static void edge_energy(foreground_work *work) {
    const int32_t rows = work->rows, columns = work->columns;
    int16_t *__restrict sums = work->lines[0];
    for (int32_t y = 0; y < rows; y++) {
        const int16_t *row = work->change + y * columns, *above = y ? row - columns : row;
        const int16_t *below = y + 1 < rows ? row + columns : row;
        uint8_t *__restrict out = work->low + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (int16_t)(above[x] + row[x] + below[x]);
        sums[0] = sums[1], sums[columns + 1] = sums[columns];
        for (ptrdiff_t x = 0; x < columns; x++)
            out[x] = (uint8_t)least16(size16((int16_t)(9 * row[x] - sums[x] - sums[x + 1] - sums[x + 2])) >> 2, 255);
    }
    for (int32_t y = 0; y < rows; y++) {
        const uint8_t *row = work->low + y * columns, *above = y ? row - columns : row;
        const uint8_t *below = y + 1 < rows ? row + columns : row;
        uint8_t *__restrict out = work->energy + y * columns;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (int16_t)(above[x] + row[x] + below[x]);
        sums[0] = sums[1], sums[columns + 1] = sums[columns];
        for (ptrdiff_t x = 0; x < columns; x++)
            out[x] = (uint8_t)least16((int16_t)(sums[x] + sums[x + 1] + sums[x + 2]) >> 3, 255);
    }
}

/* The frame's own contrast about each cell. Where the frame is burnt out, it may have any. */
static void own_contrast(foreground_work *work, uint8_t *own) {
    const int32_t count = work->count;
    const int16_t *change = work->change;
    uint8_t *level = work->level, *frame = work->masking, *low = work->low, *high = work->high;
    INDEPENDENT for (int32_t i = 0; i < count; i++)
        frame[i] = (uint8_t)byte16((int16_t)(level[i] + ((int16_t)(change[i] + 4) >> LEVEL)));
    extremes_around(work, frame, 2, 1, 0, low), extremes_around(work, frame, 2, 1, 1, high);
    INDEPENDENT for (int32_t i = 0; i < count; i++)
        own[i] = (uint8_t)((high[i] - low[i]) | (high[i] < WHITE >> LEVEL ? 0 : 255));
}

/* Takes the light out of the change, and fills in masking and the flag GAP. A gap is a valley in the size of the
 * change, which a morphological closing fills (a black top-hat). */
static void measure_valleys(foreground_work *work) {
    const int32_t columns = work->columns, count = work->count;
    uint8_t *size = work->masking, *near = work->low, *closed = work->high, *flags = work->flags;
    for (int32_t y = 0, start = 0; y < work->rows; y++, start += columns) {
        const int16_t light = (int16_t)(work->offsets[0] + work->row_light[y]), *bands = work->column_light;
        const uint8_t *tint = work->tint + start;
        int16_t *change = work->change + start;
        INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
            change[x] = (int16_t)(change[x] - light - bands[x]);
            const int16_t level = level_of(change[x]), lessened = (int16_t)(SHADE * level) >> 3;
            size[start + x] = (uint8_t)least16((int16_t)((change[x] < 0 ? lessened : level) + tint[x]), 255);
        }
    }
    extremes_around(work, size, 2, 1, 1, near), extremes_around(work, near, 2, 1, 0, closed);
    INDEPENDENT for (int32_t i = 0; i < count; i++)
        flags[i] |= (int16_t)(VALLEY * size[i]) < (int16_t)(8 * closed[i]) ? GAP : 0;
    extremes_around(work, near, 1, 5, 1, work->masking);
}

typedef struct {
    int16_t floor, slope, tint;
} scene_noise;

/* Noise is the scene's median edge energy, and more where the empty scene has contrast, is restless or is black. */
ONCE static scene_noise measure_noise(foreground_work *work, int16_t tint) {
    int16_t *energies = work->samples, *slopes = energies + SAMPLES;
    int32_t textured = 0;
    FOR_SAMPLES(work, {
        const int32_t contrast = work->high[i] - work->low[i];
        energies[s] = work->energy[i];
        if (contrast >= TEXTURED) slopes[textured++] = (int16_t)(32 * work->energy[i] / contrast);
    })
    const int16_t slope = least16(quartile(slopes, textured, 3), 127);
    const scene_noise noise = {most16(quartile(energies, SAMPLES, 2), QUIET), slope, tint};
    return noise;
}

/* Whether any of some cells can have changed. If none has, they keep only the flag GAP. own: the frame's contrast. */
static inline int stirs(foreground_work *work, int32_t start, ptrdiff_t count, scene_noise scene, const uint8_t *own) {
    const uint8_t *lows = work->low + start, *highs = work->high + start, *tints = work->tint + start;
    const int16_t *changes = work->change + start;
    const int16_t least_change = (int16_t)((FAINT + (scene.floor >> 3)) << LEVEL);
    const uint8_t least_tint = (uint8_t)least((TINT + TINTS * scene.tint) / 2, 255);
    uint8_t *flags = work->flags + start, any = 0;
    INDEPENDENT for (ptrdiff_t x = 0; x < count; x++) {
        any |= (uint8_t)((size16(changes[x]) >= least_change) | (tints[x] > least_tint));
        flags[x] &= (uint8_t)((uint8_t)(own[x] / OWN_GAP) >= (uint8_t)(highs[x] - lows[x]) ? 255 : ~GAP);
    }
    if (!any)
        for (ptrdiff_t x = 0; x < count; x++) flags[x] &= GAP;
    return any;
}

/* Classifies a row's cells from `first` to `end`. restless, own: its drift's last plane, and the frame's contrast. */
static void classify(foreground_work *work, int32_t start, ptrdiff_t first, ptrdiff_t end, scene_noise scene,
                     const int16_t *restless, const uint8_t *own) {
    const int32_t columns = work->columns;
    const uint8_t *lows = work->low + start, *highs = work->high + start, *levels = work->level + start;
    const uint8_t *energy = work->energy + start, *masking = work->masking + start, *tints = work->tint + start;
    const int16_t *changes = work->change + start, least_tint = (int16_t)(TINT + TINTS * scene.tint);
    const int16_t *above = start ? changes - columns : changes;
    const int16_t *below = start + columns < work->count ? changes + columns : changes;
    int16_t *sums = work->lines[1], *rises = work->lines[2];
    uint8_t *flags = work->flags + start;
    INDEPENDENT for (ptrdiff_t x = 0; x < columns; x++) {
        sums[x + 1] = (int16_t)(above[x] + 2 * changes[x] + below[x]) >> 2;
        rises[x + 1] = (int16_t)(above[x] - below[x]);
    }
    sums[0] = sums[1], sums[columns + 1] = sums[columns], rises[0] = rises[1], rises[columns + 1] = rises[columns];
    INDEPENDENT for (ptrdiff_t x = first; x < end; x++) {
        int16_t change = changes[x], level = level_of(change), tint = tints[x], before = flags[x];
        int16_t low = lows[x], high = highs[x], contrast = (int16_t)(high - low);
        int16_t noise = most16(most16((int16_t)(contrast * scene.slope) >> 5, scene.floor), restless[x] >> FINE);
        noise = (int16_t)(noise + (most16((int16_t)((BLACK >> LEVEL) - levels[x]), 0) >> 2));
        int16_t shading = (int16_t)((level + VIVID) * (before & (GAP - 1))) >> 5;
        int16_t level_limit = (int16_t)(FAINT + (noise >> 3));
        int16_t tint_limit = (int16_t)(least_tint + shading + (noise >> 4));
        int16_t relit = (int16_t)(levels[x] + ((int16_t)(change + 4) >> LEVEL));
        int16_t margin = (int16_t)(level_limit + (contrast >> 1));
        int16_t masked = (int16_t)(MASKING * masking[x]) >> 3;
        int16_t crisp = (int16_t)energy[x] > (int16_t)(CRISP * noise + masked);
        int16_t down = size16((int16_t)(rises[x] + 2 * rises[x + 1] + rises[x + 2])) >> 2;
        int16_t gradient = (int16_t)(size16((int16_t)(sums[x] - sums[x + 2])) + down);
        crisp &= (int16_t)(WEAVE * gradient) >= energy[x];
        int16_t coloured = tint > tint_limit, deep = level > DEEP;
        int16_t hidden = (contrast >= TEXTURED) & ((int16_t)(2 * own[x]) < contrast); /* Shade keeps texture. */
        int16_t seen = before < UNSEEN, known = seen | (contrast < TEXTURED);
        int16_t changed = known & ((level >= level_limit) | ((int16_t)(2 * tint) > tint_limit));
        int16_t lighter = relit > (int16_t)(high + margin), darker = relit < (int16_t)(low - margin);
        int16_t novel = seen & (coloured | hidden | lighter | darker), solid = novel & (coloured | deep);
        int16_t sure = changed & (crisp | coloured | deep | hidden);
        flags[x] = (uint8_t)(sure * SURE + changed * CHANGED + novel * NOVEL + solid * SOLID + (before & GAP));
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
ONCE static void vote_across(const uint8_t *__restrict flags, int32_t columns, uint8_t *__restrict votes) {
    for (ptrdiff_t x = 0, end; (x = skip(flags, x, columns, SURE, 0)) < columns; x = end) {
        ptrdiff_t first = x, last = (end = skip(flags, x, columns, CHANGED, CHANGED)) - 1;
        while (first && flags[first - 1] & CHANGED) first--;
        while (!(flags[last] & SURE)) last--;
        for (; first < x; first++) votes[first]++;
        for (; x <= last; x++) votes[x] += 2;
        for (; x < end; x++) votes[x]++;
    }
}

/* Keeps the cells from which at least three of four rays reach a sure cell through changed ones. */
ONCE static void enclose(foreground_work *work, uint8_t *__restrict mask) {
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
ONCE static void tidy(foreground_work *work, uint8_t *__restrict mask) {
    const int32_t rows = work->rows, columns = work->columns;
    uint8_t *__restrict sums = work->line;
    extremes_around(work, mask, 1, 1, 1, work->low);
    extremes_around(work, work->low, 1, 1, 0, work->high);
    const uint8_t *none = (const uint8_t *)__builtin_memset(work->low, 0, (size_t)columns);
    sums[0] = sums[columns + 1] = 0;
    for (int32_t y = 0; y < rows; y++, mask += columns) {
        const uint8_t *row = work->high + y * columns, *above = y ? row - columns : none;
        const uint8_t *below = y + 1 < rows ? row + columns : none;
        for (ptrdiff_t x = 0; x < columns; x++) sums[x + 1] = (uint8_t)(above[x] + row[x] + below[x]);
        for (ptrdiff_t x = 0; x < columns; x++) mask[x] = (uint8_t)(sums[x] + sums[x + 1] + sums[x + 2]) >= 5;
    }
}

static void find_mask(foreground_work *work, uint8_t *mask) {
    FOR_SAMPLES(work, work->samples[s] = work->tint[i])
    const int16_t tint = quartile(work->samples, SAMPLES, 2);
    discount_fringe(work, work->low), discount_fringe(work, work->high);
    edge_energy(work);
    own_contrast(work, mask);
    measure_valleys(work);
    extremes_around(work, work->level, 2, 1, 0, work->low), extremes_around(work, work->level, 2, 1, 1, work->high);
    const scene_noise noise = measure_noise(work, tint);
    const int16_t *calm = (const int16_t *)__builtin_memset(work->lines[0], 0, sizeof work->lines[0]);
    for (int32_t start = 0; start < work->count; start += work->columns) {
        const int16_t *restless = work->drift ? work->drift + 3 * work->count + start : calm;
        for (int32_t x = 0, first = 0; first < work->columns; x += STRETCH) {
            const int32_t count = work->columns - x;
            if (count >= STRETCH ? stirs(work, start + x, STRETCH, noise, mask + start + x)
                                 : count > 0 && stirs(work, start + x, count, noise, mask + start + x))
                continue;
            if (first < x) classify(work, start, first, least(x, work->columns), noise, restless, mask + start);
            first = x + STRETCH;
        }
    }
    enclose(work, mask);
    tidy(work, mask);
}
