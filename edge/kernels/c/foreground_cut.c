/* Cutting an object out of a scene. Its reference is cut_out in foreground.py. */
#include "foreground.h"

/* A place along one axis: the samples either side of it, and the second one's share in sixteenths. */
typedef struct {
    int16_t first, second, share;
} place;

static inline place place_at(int32_t sixteenths, int32_t length) {
    int32_t at = clip(sixteenths, 0, 16 * (length - 1));
    place p = {(int16_t)(at >> 4), (int16_t)((at + 15) >> 4), (int16_t)(at & 15)};
    return p;
}

/* A coordinate of the grid, in 2^-16 pixels, as a place among the scene's pixels or the bordered mask's cells. */
static inline place in_scene(int32_t at, int32_t pixels) {
    return place_at((most(at + (16 << 16), 0) >> 12) - 256, pixels);
}

static inline place in_mask(int32_t at, int32_t pixels) {
    return place_at(most((most(at + (16 << 16), 0) >> 12) - 216, 0) >> 2, pixels / CELL + 2);
}

static inline int32_t along(const uint8_t *row, place x) {
    return row[x.first] * (16 - x.share) + row[x.second] * x.share;
}

static inline int32_t sample(const uint8_t *plane, int32_t pitch, place x, place y) {
    return along(plane + y.first * pitch, x) * (16 - y.share) + along(plane + y.second * pitch, x) * y.share;
}

static inline uint8_t on_grey(uint8_t value, uint8_t cover) {
    return (uint8_t)((uint16_t)(value * cover + 128 * (128 - cover) + 64) >> 7);
}

typedef struct {
    const uint8_t *scene, *mask;
    int32_t scene_width, scene_height, width, height;
    const int32_t *grid;
    uint8_t exposed[2][256]; /* luma, chroma */
} cutting;

static void cut_turned(const cutting *job, uint8_t *restrict result) {
    int32_t across = job->scene_width, down = job->scene_height, count = job->width * job->height;
    for (int32_t row = 0; row < job->height; row++)
        for (int32_t column = 0; column < job->width; column++, result++) {
            int32_t x = job->grid[0] + column * job->grid[2] + row * job->grid[4];
            int32_t y = job->grid[1] + column * job->grid[3] + row * job->grid[5];
            int32_t cover = sample(job->mask, across / CELL + 2, in_mask(x, across), in_mask(y, down)) - 128;
            place left = in_scene(x, across), top = in_scene(y, down);
            for (int32_t c = 0; c < 3; c++) {
                int32_t value = cover > 0 ? sample(job->scene + c * across * down, across, left, top) : 0;
                result[c * count] = on_grey(job->exposed[c > 0][(value + 128) >> 8], (uint8_t)most(cover, 0));
            }
        }
}

/* Two neighbouring rows of a plane, sampled at every column. A row is kept at the index of its parity. */
typedef struct {
    uint16_t lines[2][LONGEST];
    int32_t rows[2];
} row_pair;

static const uint16_t *sampled_row(row_pair *pair, const uint8_t *restrict source, int32_t row, const place *columns,
                                   int32_t width) {
    uint16_t *restrict line = pair->lines[row & 1];
    if (pair->rows[row & 1] != row)
        for (int32_t x = 0; x < width; x++) line[x] = (uint16_t)along(source, columns[x]);
    pair->rows[row & 1] = row;
    return line;
}

/* One row of samples, times 256. */
static void sample_row(row_pair *pair, const uint8_t *plane, int32_t pitch, const place *columns, int32_t width,
                       place y, uint16_t *restrict samples) {
    const uint16_t *upper = sampled_row(pair, plane + y.first * pitch, y.first, columns, width);
    const uint16_t *lower = sampled_row(pair, plane + y.second * pitch, y.second, columns, width);
    for (int32_t x = 0; x < width; x++) samples[x] = (uint16_t)(upper[x] * (16 - y.share) + lower[x] * y.share);
}

/* A query is cut as it lies. Rows and columns are then sampled apart, each row once, in loops that vectorise. */
static void cut_straight(const cutting *job, uint8_t *restrict result) {
    int32_t across = job->scene_width, down = job->scene_height, width = job->width;
    place pixels[LONGEST], cells[LONGEST];
    row_pair pairs[4];
    uint16_t samples[LONGEST];
    uint8_t cover[LONGEST], values[LONGEST];
    for (int32_t i = 0; i < 4; i++) pairs[i].rows[0] = pairs[i].rows[1] = -1;
    for (int32_t x = 0, at = job->grid[0]; x < width; x++, at += job->grid[2])
        pixels[x] = in_scene(at, across), cells[x] = in_mask(at, across);
    for (int32_t row = 0, y = job->grid[1]; row < job->height; row++, y += job->grid[5]) {
        sample_row(pairs + 3, job->mask, across / CELL + 2, cells, width, in_mask(y, down), samples);
        for (int32_t x = 0; x < width; x++) cover[x] = (uint8_t)(samples[x] > 128 ? samples[x] - 128 : 0);
        for (int32_t c = 0; c < 3; c++) {
            const uint8_t *exposed = job->exposed[c > 0];
            uint8_t *out = result + (c * job->height + row) * width;
            sample_row(pairs + c, job->scene + c * across * down, across, pixels, width, in_scene(y, down), samples);
            for (int32_t x = 0; x < width; x++) values[x] = (uint8_t)((uint16_t)(samples[x] + 128) >> 8);
            for (int32_t x = 0; x < width; x++) out[x] = exposed[values[x]];
            for (int32_t x = 0; x < width; x++) out[x] = on_grey(out[x], cover[x]);
        }
    }
}

/* mask: of zeros and ones, with a border of zeros. settings: the six numbers of the grid, then the exposure. */
EVQ_API void evq_cut_out(const uint8_t *scene, int32_t scene_width, int32_t scene_height, const uint8_t *mask,
                         const int32_t *settings, uint8_t *result, int32_t width, int32_t height) {
    cutting job = {scene, mask, scene_width, scene_height, width, height, settings, {{0}}};
    int32_t exposure = settings[6];
    for (int32_t chroma = 0; chroma < 2; chroma++)
        for (int32_t value = 0, zero = 128 * chroma; value < 256; value++)
            job.exposed[chroma][value] =
                (uint8_t)least(most((value - zero) * UNIT_GAIN + zero * exposure + exposure / 2, 0) / exposure, 255);
    if (!settings[3] && !settings[4] && width <= LONGEST)
        cut_straight(&job, result);
    else
        cut_turned(&job, result);
}
