/* Following a bumped camera by shape-based matching (Steger, 2002): the pose at which the directions of the grid's
 * edges agree best with the landmarks'. Directions hardly change with the light, and things that come and go only add
 * noise. Every pose is tried on a grid of half the size, and the best one is refined by hill climbing. */
#include "zones.h"
#include "../arch/vectorised.h"

enum {
    FAINT = 16,     /* the squared gradient at which a direction has half its length */
    LENGTH = 64,    /* of a strong edge's direction */
    REACH = 8,      /* the farthest shift, in coarse cells: a tenth of a landscape view's width */
    SPAN = 2 * REACH, /* the shifts that are tried along each axis */
    TURN_STEP = 26, /* a degree and a half */
    TURNS = 4,      /* steps each way */
    DEVIATIONS = 6  /* of the score by chance, from which the landmarks fit. The best of all poses reaches about 4 */
};

void evq_edge_directions(const uint8_t *luma, int32_t width, int32_t height, int8_t *planes) {
    const int32_t area = width * height;
    __builtin_memset(planes, 0, 2 * (size_t)area);
    for (int32_t y = 1; y < height - 1; y++)
        for (int32_t at = y * width + 1; at < (y + 1) * width - 1; at++) {
            const int32_t across = luma[at + 1] - luma[at - 1], down = luma[at + width] - luma[at - width];
            const int32_t scale = (LENGTH << 20) / (across * across + down * down + FAINT);
            planes[at] = (int8_t)((across * across - down * down) * scale >> 20);
            planes[area + at] = (int8_t)(2 * across * down * scale >> 20);
        }
}

typedef struct {
    const evq_landmark *landmarks;
    int32_t count, width, height;
    int8_t *fine;   /* the planes of evq_edge_directions */
    int8_t *coarse; /* their means over 2x2 cells, within a margin of zeros that is REACH wide */
    int16_t *sums;  /* SPAN x SPAN */
} field;

static int32_t coarse_side(int32_t side) { return side / 2 + SPAN; }

uint64_t evq_follow_bytes(int32_t width, int32_t height) {
    return SPAN * SPAN * sizeof(int16_t) + 2 * (uint64_t)(width * height + coarse_side(width) * coarse_side(height));
}

static void halve(const field *f) {
    const int32_t pitch = coarse_side(f->width), area = pitch * coarse_side(f->height);
    __builtin_memset(f->coarse, 0, 2 * (size_t)area);
    for (int32_t plane = 0; plane < 2; plane++)
        for (int32_t y = 0; y < f->height / 2; y++) {
            const int8_t *upper = f->fine + (plane * f->height + 2 * y) * f->width, *lower = upper + f->width;
            int8_t *out = f->coarse + plane * area + (y + REACH) * pitch + REACH;
            for (int32_t x = 0; x < f->width / 2; x++)
                out[x] = (int8_t)((upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) >> 2);
        }
}

/* x, y: in sixteenths of a cell from the grid's corner. */
static void move(int32_t width, int32_t height, const int32_t *pose, int32_t *x, int32_t *y) {
    const int32_t across = *x - 8 * width, down = *y - 8 * height, turn = pose[EVQ_TURN], sag = turn * turn >> 11;
    *x += pose[EVQ_SHIFT_X] + ((512 - across * sag - down * turn) >> 10);
    *y += pose[EVQ_SHIFT_Y] + ((512 + across * turn - down * sag) >> 10);
}

/* The cell to which a pose takes a landmark. Returns whether that is within the grid. */
static int cell_of(const field *f, const evq_landmark *landmark, const int32_t *pose, int32_t *x, int32_t *y) {
    *x = 16 * landmark->x + 8, *y = 16 * landmark->y + 8;
    move(f->width, f->height, pose, x, y);
    *x >>= 4, *y >>= 4;
    return *x >= 0 && *x < f->width && *y >= 0 && *y < f->height;
}

static int32_t score_at(const field *f, const int32_t *pose) {
    int32_t score = 0, x, y;
    for (const evq_landmark *one = f->landmarks; one < f->landmarks + f->count; one++)
        if (cell_of(f, one, pose, &x, &y))
            score += (int8_t)one->cosine * f->fine[y * f->width + x] +
                     (int8_t)one->sine * f->fine[(f->height + y) * f->width + x];
    return score;
}

/* The score of each shift of a pose, on the coarse grid. */
EVQ_INLINE int32_t evq_score_shifts_body(const field *f, const int32_t *pose) {
    const int32_t pitch = coarse_side(f->width), area = pitch * coarse_side(f->height);
    int16_t *restrict sums = f->sums;
    int32_t x, y;
    __builtin_memset(sums, 0, SPAN * SPAN * sizeof *sums);
    for (const evq_landmark *one = f->landmarks; one < f->landmarks + f->count; one++) {
        if (!cell_of(f, one, pose, &x, &y)) continue;
        const int8_t *restrict cosines = f->coarse + y / 2 * pitch + x / 2, *restrict sines = cosines + area;
        const int16_t cosine = (int8_t)one->cosine, sine = (int8_t)one->sine;
        for (int32_t row = 0; row < SPAN; row++) {
#pragma GCC unroll 1 /* or it is unrolled before it is vectorised */
            for (int32_t i = 0; i < SPAN; i++) {
                const int16_t agreement = (int16_t)(cosine * cosines[row * pitch + i] + sine * sines[row * pitch + i]);
                sums[row * SPAN + i] = (int16_t)(sums[row * SPAN + i] + (agreement >> 7));
            }
        }
    }
    return 0;
}

VECTORISED(evq_score_shifts, (const field *f, const int32_t *pose), (f, pose))

static void search_coarsely(const field *f, int32_t *best, int32_t simd) {
    const int16_t *sums = f->sums;
    int32_t most = INT32_MIN;
    for (int32_t turn = -TURNS * TURN_STEP; turn <= TURNS * TURN_STEP; turn += TURN_STEP) {
        const int32_t pose[3] = {0, 0, turn};
        evq_score_shifts(simd, f, pose);
        for (int32_t at = 0; at < SPAN * SPAN; at++) {
            if (sums[at] <= most) continue;
            most = sums[at], best[EVQ_TURN] = turn;
            best[EVQ_SHIFT_X] = 32 * (at % SPAN - REACH), best[EVQ_SHIFT_Y] = 32 * (at / SPAN - REACH);
        }
    }
}

/* Steps along each axis in turn while that helps, first by about a cell and then by half of one. Returns the score. */
static int32_t climb(const field *f, int32_t *pose) {
    int32_t best = score_at(f, pose);
    for (int32_t step = 16, moves = 0; step >= 8 && moves < 8;) {
        const int32_t before = best;
        for (int way = 0; way < 6; way++) {
            const int32_t change = (way % 2 ? step : -step) * (way / 2 == EVQ_TURN ? 3 : 4) / 4;
            pose[way / 2] += change;
            const int32_t score = score_at(f, pose);
            if (score > best) best = score;
            else pose[way / 2] -= change;
        }
        if (best == before) step /= 2;
        else moves++;
    }
    return best;
}

int evq_follow(const evq_gallery *gallery, const uint8_t *luma, int32_t *pose, void *work, int32_t simd) {
    const int32_t width = gallery->parameters[EVQ_GRID_WIDTH], height = gallery->parameters[EVQ_GRID_HEIGHT];
    int8_t *fine = (int8_t *)((int16_t *)work + SPAN * SPAN);
    const field f = {(const evq_landmark *)gallery->tables[EVQ_LANDMARK_TABLE], gallery->parameters[EVQ_LANDMARK_COUNT],
                     width, height, fine, fine + 2 * width * height, (int16_t *)work};
    if (!f.count) return 0;
    evq_edge_directions(luma, width, height, f.fine);
    halve(&f);
    int32_t found[3] = {0, 0, 0};
    search_coarsely(&f, found, simd);
    const int64_t score = climb(&f, found), staying = score_at(&f, pose);
    /* By chance, each landmark adds a variance of half the product of the two squared lengths. */
    int64_t energy = 0;
    for (int32_t at = 0; at < 2 * width * height; at++) energy += fine[at] * fine[at];
    const int64_t variance = f.count * (energy / (width * height)) * LENGTH * LENGTH / 2;
    const int64_t best = score > staying ? score : staying;
    if (best <= 0 || best * best < DEVIATIONS * DEVIATIONS * variance) return 0;
    if (4 * score > 5 * staying) __builtin_memcpy(pose, found, sizeof found); /* so that zones do not tremble */
    return 1;
}

void evq_move_corners(const evq_gallery *gallery, const int32_t *pose, const int16_t *taught, int32_t *corners) {
    const int32_t width = gallery->parameters[EVQ_GRID_WIDTH], height = gallery->parameters[EVQ_GRID_HEIGHT];
    for (int i = 0; i < 8; i += 2) {
        const int32_t from_x = taught[i] * 16 * width / EVQ_WHOLE_SIDE, from_y = taught[i + 1] * 16 * height / EVQ_WHOLE_SIDE;
        int32_t x = from_x, y = from_y;
        move(width, height, pose, &x, &y);
        corners[i] = taught[i] + (x - from_x) * EVQ_WHOLE_SIDE / (16 * width);
        corners[i + 1] = taught[i + 1] + (y - from_y) * EVQ_WHOLE_SIDE / (16 * height);
    }
}
