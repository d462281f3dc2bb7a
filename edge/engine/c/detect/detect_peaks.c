/* The search of a frame for the peaks of its heat map. */
#include "detect.h"

/* A climb takes at most STEPS, and looks one cell further. So many rows of cells and of heats are kept in rings. */
enum { STEPS = 2, AHEAD = STEPS + 1 + EVQ_MARGIN, KEPT = 16, KEPT_HEATS = 8, UNTRIED = INT16_MIN };

/* The ground is sampled at so many cells each way. */
enum { PROBES = 4, NEARER_HALF = PROBES * PROBES / 2 };

/* One level of one frame. */
typedef struct {
    const evq_detector *model;
    const uint16_t *level;
    evq_peaks *found;
    evq_plane_stream planes;
    evq_window window;
    const uint8_t *rows[EVQ_WINDOW];
    uint8_t *cells;
    int16_t *heats;
    uint16_t *values;
    int32_t ground[NEARER_HALF]; /* the least distances of the probes so far, in order */
} evq_search_level;

static uint8_t *cells_of(const evq_search_level *s, int32_t y) {
    return s->cells + (evq_clamped(y, 0, s->planes.rows - 1) & (KEPT - 1)) * evq_row_bytes(s->planes.columns);
}

static int16_t *heats_of(const evq_search_level *s, int32_t y) {
    return s->heats + (y & (KEPT_HEATS - 1)) * s->planes.columns;
}

static void point_at_row(evq_search_level *s, int32_t y) {
    for (int32_t i = 0; i < EVQ_WINDOW; i++) s->rows[i] = cells_of(s, y - EVQ_MARGIN + i);
}

static int is_inside(const evq_search_level *s, int32_t x, int32_t y) {
    return x >= 0 && y >= 0 && x < s->planes.columns && y < s->planes.rows;
}

/* Fills s->values for a cell, and returns its distance to the nearest centre. */
static int32_t activate(evq_search_level *s, int32_t x, int32_t y) {
    const evq_detector *model = s->model;
    point_at_row(s, y);
    evq_describe_window(s->planes.simd, s->rows, x, &s->window);
    evq_scale_features(s->planes.simd, model->scaling, &s->window);
    return evq_activate(s->planes.simd, s->window.scaled, model->centres, model->centre_count, s->values);
}

/* Output 0 is the heat, and the rest are the labels. */
static int32_t output(const evq_search_level *s, int32_t number) {
    const int32_t count = s->model->centre_count;
    return evq_weigh(s->planes.simd, s->values, s->model->weights + number * count, count);
}

static int16_t narrowed(int64_t value) {
    return (int16_t)(value < -INT16_MAX ? -INT16_MAX : value > INT16_MAX ? INT16_MAX : value);
}

static int32_t heat_if_tried(const evq_search_level *s, int32_t x, int32_t y) {
    return is_inside(s, x, y) ? heats_of(s, y)[x] : (int16_t)UNTRIED;
}

/* It is worked out when it is first asked for. */
static int32_t heat_at(evq_search_level *s, int32_t x, int32_t y) {
    if (!is_inside(s, x, y)) return UNTRIED;
    int16_t *heat = heats_of(s, y) + x;
    if (*heat == UNTRIED) activate(s, x, y), *heat = narrowed((int64_t)output(s, 0) + s->model->limits[EVQ_HEAT_BIAS]);
    return *heat;
}

/* The top of the parabola through three heats along an axis of `cells`, in a peak's units. */
static uint16_t position(int32_t cell, int32_t before, int32_t own, int32_t after, int32_t cells, int32_t extent) {
    const int32_t bend = 2 * own - before - after;
    const int is_curved = before != UNTRIED && after != UNTRIED && bend > 0;
    const int32_t offset = is_curved ? evq_clamped(8 * (after - before) / bend, -7, 7) : 0;
    return (uint16_t)((uint32_t)(16 * cell + 8 + offset) * (uint32_t)extent / (uint32_t)(16 * cells));
}

static void name_peak(evq_search_level *s, int32_t x, int32_t y, evq_peak *peak) {
    int32_t best = INT32_MIN / 2, next = best;
    activate(s, x, y);
    for (int32_t label = 0; label < s->model->label_count; label++) {
        const int32_t score = output(s, 1 + label);
        if (score > best) next = best, best = score, peak->label = (uint16_t)label;
        else if (score > next) next = score;
    }
    peak->lead = narrowed(best - next);
    peak->width = s->level[1 + 2 * peak->label], peak->height = s->level[2 + 2 * peak->label];
}

static const int8_t ways[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};

/* Goes uphill from a cell, and keeps the peak if it is hot enough. */
static void climb(evq_search_level *s, int32_t x, int32_t y) {
    int32_t own = heat_at(s, x, y), around[4];
    for (int step = 0;; step++) {
        int best = 0;
        for (int i = 0; i < 4; i++)
            if ((around[i] = heat_at(s, x + ways[i][0], y + ways[i][1])) > around[best]) best = i;
        if (around[best] <= own || step == STEPS) break;
        x += ways[best][0], y += ways[best][1], own = around[best];
    }
    if (own < s->model->limits[EVQ_HEAT_LEAST]) return;
    if (s->found->count == s->model->most_peaks) {
        s->found->is_full = 1;
        return;
    }
    evq_peak *peak = s->found->peaks + s->found->count++;
    peak->x = position(x, around[0], own, around[1], s->planes.columns, s->found->extent[0]);
    peak->y = position(y, around[2], own, around[3], s->planes.rows, s->found->extent[1]);
    peak->heat = (int16_t)own;
    name_peak(s, x, y, peak);
}

static void screen_row(evq_search_level *s, int32_t y) {
    const evq_detector *model = s->model;
    point_at_row(s, y);
    for (int32_t x = 0; x < s->planes.columns; x += 2)
        if (evq_screen(s->planes.simd, s->rows, x, model->screen) > model->limits[EVQ_SCREEN_LEAST]) heat_at(s, x, y);
}

/* A screened cell may lie a diagonal step from its peak, where the heat is about a quarter. */
static void climb_row(evq_search_level *s, int32_t y) {
    const int16_t *heats = heats_of(s, y);
    const int32_t least = s->model->limits[EVQ_HEAT_LEAST] / 4;
    for (int32_t x = 0; x < s->planes.columns; x += 2) {
        int is_top = heats[x] != UNTRIED && heats[x] > least;
        for (int i = 0; i < 4 && is_top; i++)
            is_top = heats[x] >= heat_if_tried(s, x + 2 * ways[i][0], y + 2 * ways[i][1]);
        if (is_top) climb(s, x, y);
    }
}

static void probe_row(evq_search_level *s, int32_t y) {
    for (int32_t column = 0; column < PROBES; column++) {
        int32_t distance = activate(s, (2 * column + 1) * s->planes.columns / (2 * PROBES), y);
        for (int32_t i = 0, other; i < NEARER_HALF; i++)
            if (distance < (other = s->ground[i])) s->ground[i] = distance, distance = other;
    }
}

static void search_level(evq_search_level *s) {
    const int32_t rows = s->planes.rows;
    int32_t probed = s->level == s->model->levels ? 0 : (int32_t)PROBES;
    for (int i = 0; !probed && i < NEARER_HALF; i++) s->ground[i] = EVQ_REACH;
    for (int32_t y = -2, made = 0, cleared = 0; y < rows; y += 2) {
        for (; made < rows && made <= y + AHEAD; made++) evq_planes_row(&s->planes, made, cells_of(s, made));
        for (; cleared <= y + STEPS + 1; cleared++) {
            int16_t *heats = heats_of(s, cleared);
            for (int32_t x = 0, columns = s->planes.columns; x < columns; x++) heats[x] = UNTRIED;
        }
        if (y + 2 < rows) screen_row(s, y + 2);
        if (y >= 0) climb_row(s, y);
        for (int32_t at; probed < PROBES && (at = (2 * probed + 1) * rows / (2 * PROBES)) < y + 2; probed++)
            probe_row(s, at);
    }
    s->found->ground = s->ground[NEARER_HALF - 1];
}

/* Shell's sort, by y. */
static void sort_down(evq_peak *peaks, int32_t count) {
    for (int32_t gap = count / 3 + 1;; gap = gap / 3 + 1) {
        for (int32_t i = gap, j; i < count; i++) {
            const evq_peak moved = peaks[i];
            for (j = i; j >= gap && peaks[j - gap].y > moved.y; j -= gap) peaks[j] = peaks[j - gap];
            peaks[j] = moved;
        }
        if (gap == 1) return;
    }
}

/* Two peaks are one thing if each lies in the ellipse around the other that has their mean size. With one
 * label it has the larger's size, since a part of a large thing may pass for a small one. */
static int is_same_thing(const evq_peak *a, const evq_peak *b) {
    const evq_peak *larger = a->width + a->height > b->width + b->height ? a : b;
    const evq_peak *first = a->label == b->label ? larger : a, *second = a->label == b->label ? larger : b;
    const int64_t width = (first->width + second->width) / 4, height = (first->height + second->height) / 4;
    const int64_t across = (a->x - b->x) * height, down = (a->y - b->y) * width, both = width * height;
    return across < both && -across < both && down < both && -down < both &&
           across * across + down * down < both * both;
}

/* Non-maximum suppression: a peak goes if a hotter one is the same thing. */
static void suppress(evq_peaks *found) {
    enum { GONE = -1 };
    evq_peak *const peaks = found->peaks, *const end = peaks + found->count;
    int32_t tallest = 0;
    sort_down(peaks, found->count);
    for (evq_peak *a = peaks; a < end; a++) tallest = a->height > tallest ? a->height : tallest;
    for (evq_peak *a = peaks; a < end; a++)
        for (evq_peak *b = a + 1; b < end && b->y - a->y <= tallest / 2; b++)
            if (is_same_thing(a, b)) (b->heat > a->heat ? a : b)->lead = GONE;
    found->count = 0;
    for (evq_peak *a = peaks; a < end; a++)
        if (a->lead != GONE) peaks[found->count++] = *a;
}

/* So many of the longer side's units make up a side. */
static int32_t share(int32_t units, int32_t side, int32_t longer) {
    return evq_clamped((int32_t)(((int64_t)units * side + longer / 2) / longer), 1, units);
}

int evq_find_peaks(const evq_detector *model, const evq_frame *frame, int32_t simd, evq_arena *arena,
                   evq_peaks *found) {
    const int32_t width = frame->channels[0].width, height = frame->channels[0].height;
    const int32_t longer = width > height ? width : height;
    found->extent[0] = share(UINT16_MAX, width, longer), found->extent[1] = share(UINT16_MAX, height, longer);
    found->count = found->is_full = found->ground = 0;
    evq_search_level *s = (evq_search_level *)evq_take(arena, sizeof *s);
    uint16_t *values = (uint16_t *)evq_take(arena, (uint64_t)model->centre_count * sizeof *values);
    const evq_arena shared = *arena;
    /* The first pass only counts, since each level takes the same memory again. */
    for (int pass = 0; pass < 2 && (!pass || evq_fits(arena)); pass++)
        for (int32_t i = 0; i < model->level_count; i++) {
            const uint16_t *level = model->levels + i * (1 + 2 * model->label_count);
            const int32_t cells = evq_clamped(level[0], 1, EVQ_MOST_CELLS), columns = share(cells, width, longer);
            evq_arena own = shared;
            evq_plane_stream planes;
            if (!pass) own.size = 0;
            evq_planes_start(&planes, frame, columns, share(cells, height, longer), simd, &own);
            uint8_t *ring = (uint8_t *)evq_take(&own, (uint64_t)(KEPT * evq_row_bytes(columns)));
            int16_t *heats = (int16_t *)evq_take(&own, (uint64_t)(KEPT_HEATS * columns) * sizeof *heats);
            if (own.used > arena->used) arena->used = own.used;
            if (!pass) continue;
            s->model = model, s->level = level, s->found = found, s->planes = planes;
            s->cells = ring, s->heats = heats, s->values = values;
            search_level(s);
        }
    if (!evq_fits(arena)) return 0;
    suppress(found);
    return 1;
}
