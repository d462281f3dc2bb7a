/* Cutting an object out of a scene, so that it fills a thumbnail. */
#include "../arch/pairs.h"
#include "foreground_work.h"

enum { REACH = 20 }; /* The view reaches this many sixteenths of the object's radius of gyration from its centre. */

/* Two neighbouring rows of a plane, sampled at every column of the view. A row is kept at the index of its parity. */
typedef struct {
    uint16_t lines[2][EVQ_LONGEST];
    int32_t rows[2];
} row_pair;

/* For each column of the view, the first of two neighbouring samples of a row, and the second's share in sixteenths. */
typedef struct {
    uint16_t firsts[EVQ_LONGEST];
    uint8_t shares[EVQ_LONGEST];
#ifdef EVQ_VECTOR_FUNCTION
    evq_pairs pairs[EVQ_LONGEST / 16]; /* the same, if each eight columns lie within 16 samples */
    int32_t has_pairs;
#endif
} sampling;

/* The start of the work area. The mask follows it: the region's box, with a border of zeros, and 16 bytes
 * that a vector may read. */
typedef struct {
    const uint8_t *scene;
    uint8_t *mask;
    evq_region region;
    int32_t scene_width, scene_height, mask_width, mask_height, width, height;
    int32_t first[2], along[2], down[2]; /* x and y of the first pixel and of a step each way, in 2^-16 pixels */
    int32_t straight, first_column, end_column; /* whether it is cut as it lies, and then the columns within the box */
    sampling pixels, cells;
    uint8_t gathered[2 * EVQ_LONGEST];
    row_pair pairs[4];
    uint8_t cover[EVQ_LONGEST];
} cutting;

EVQ_API size_t evq_cutting_bytes(int32_t width, int32_t height) {
    return sizeof(cutting) + 16 + (size_t)((width / EVQ_CELL + 2) * (height / EVQ_CELL + 2));
}

/* Sets all that lies between the region's cells in a row or in a column. */
static void fill_mask(cutting *job, const uint8_t *labels, uint8_t *__restrict mask) {
    const int32_t pitch = job->mask_width, columns = pitch - 2, rows = job->mask_height - 2;
    const int32_t label_pitch = job->scene_width / EVQ_CELL;
    const uint8_t number = (uint8_t)job->region.number;
    uint8_t *__restrict met = job->cover;
    labels += job->region.top * label_pitch + job->region.left;
    __builtin_memset(mask, 0, (size_t)(pitch * job->mask_height));
    mask += pitch + 1;
    for (int32_t y = 0; y < rows; y++)
        for (int32_t x = 0; x < columns; x++)
            mask[y * pitch + x] = mask[(y - 1) * pitch + x] | (labels[y * label_pitch + x] == number);
    __builtin_memset(met, 0, (uint16_t)columns);
    for (int32_t y = rows - 1; y >= 0; y--) {
        const uint8_t *row = labels + y * label_pitch;
        int32_t first = 0, end = columns;
        for (int32_t x = 0; x < columns; x++) met[x] |= row[x] == number, mask[y * pitch + x] &= met[x];
        while (first < end && row[first] != number) first++;
        while (first < end && row[end - 1] != number) end--;
        __builtin_memset(mask + y * pitch + first, 1, (size_t)(end - first));
    }
}

static void place_grid(cutting *job, int32_t cosine, int32_t sine) {
    int32_t count = 0, sum_x = 0, sum_y = 0, squares = 0;
    for (int32_t y = 1; y < job->mask_height - 1; y++) {
        const uint8_t *row = job->mask + y * job->mask_width;
        int32_t cells = 0;
        for (int32_t x = 1; x < job->mask_width - 1; x++)
            cells += row[x], sum_x += row[x] * x, squares += row[x] * x * x;
        count += cells, sum_y += cells * y, squares += cells * y * y;
    }
    const int64_t spread = (int64_t)count * squares - (int64_t)sum_x * sum_x - (int64_t)sum_y * sum_y;
    const int32_t reach = evq_root((int32_t)(256 * spread / ((int64_t)count * count))) * REACH * EVQ_CELL * 256;
    const int64_t across = reach / job->width, down = reach / job->height;
    const int32_t half[4] = {(int32_t)(across * cosine >> 8), (int32_t)(across * sine >> 8),
                             (int32_t)-(down * sine >> 8), (int32_t)(down * cosine >> 8)};
    const int32_t sums[2] = {sum_x + count * (job->region.left - 1), sum_y + count * (job->region.top - 1)};
    for (int32_t i = 0; i < 2; i++) {
        const int32_t centre = (int32_t)(((int64_t)sums[i] * EVQ_CELL << 16) / count) + (1 << 15);
        job->first[i] = centre - (job->width - 1) * half[i] - (job->height - 1) * half[2 + i];
        job->along[i] = 2 * half[i], job->down[i] = 2 * half[2 + i];
    }
}

static inline place in_scene(int32_t at, int32_t pixels) { return place_at(at >> 12, pixels); }

/* edge: the first cell of the region's box. Cell i is centred on pixel 2i + 0.5. */
static inline place in_mask(int32_t at, int32_t edge, int32_t cells) {
    return place_at((((at >> 12) + 24) >> 1) - 16 * edge, cells);
}

static inline uint16_t between(uint16_t first, uint16_t second, int16_t share) {
    return (uint16_t)(first * (16 - share) + second * share);
}

static inline uint16_t along(const uint8_t *row, place x) { return between(row[x.first], row[x.second], x.share); }

static inline uint16_t sample(const uint8_t *plane, int32_t pitch, place x, place y) {
    return between(along(plane + y.first * pitch, x), along(plane + y.second * pitch, x), y.share);
}

/* The outer half of each cell at the outline is mostly background, so it is left out. */
static inline uint8_t cover_of(uint16_t inside) { return (uint8_t)most16((int16_t)(inside - 128), 0); }

/* A sample, times 256, in the taught light and on grey. Luma and chroma each just fit 16 bits, so that it vectorises.
 */
static inline uint8_t finished(uint16_t sampled, int chroma, int16_t gain, uint8_t cover) {
    const int16_t value = (int16_t)((uint16_t)(sampled + 128) >> 8);
    const int16_t lit = chroma ? (int16_t)(((int16_t)((value - 128) * gain + 32) >> 6) + 128)
                               : (int16_t)((uint16_t)(value * gain + 32) >> 6);
    return (uint8_t)(((int16_t)((byte16(lit) - 128) * cover + 64) >> 7) + 128);
}

static void cut_turned(const cutting *job, int32_t top, int32_t rows, uint8_t *__restrict view) {
    const int32_t across = job->scene_width, down = job->scene_height, count = job->width * rows;
    for (int32_t row = top; row < top + rows; row++)
        for (int32_t column = 0; column < job->width; column++, view++) {
            const int32_t x = job->first[0] + column * job->along[0] + row * job->down[0];
            const int32_t y = job->first[1] + column * job->along[1] + row * job->down[1];
            const uint8_t cover =
                cover_of(sample(job->mask, job->mask_width, in_mask(x, job->region.left, job->mask_width),
                                in_mask(y, job->region.top, job->mask_height)));
            for (int32_t c = 0; cover && c < 3; c++) {
                uint16_t value = sample(job->scene + c * across * down, across, in_scene(x, across), in_scene(y, down));
                view[c * count] = finished(value, c > 0, (int16_t)job->region.gain, cover);
            }
        }
}

static inline const uint16_t *sampled_row(cutting *job, row_pair *pair, const uint8_t *plane, int32_t pitch,
                                          int32_t row, const sampling *columns, const int simd) {
    const ptrdiff_t first = job->first_column, end = job->end_column;
    uint16_t *line = pair->lines[row & 1];
    uint8_t *both = job->gathered;
    if (pair->rows[row & 1] == row) return line;
    pair->rows[row & 1] = row, plane += row * pitch;
#ifdef EVQ_VECTOR_FUNCTION
    if (simd && columns->has_pairs) {
        for (ptrdiff_t x = first; x < end; x += 16) evq_weigh_pairs(plane, columns->pairs + (x >> 4), line + x);
        return line;
    }
#endif
    (void)simd;
    UNROLLED for (ptrdiff_t x = first; x < end; x++) __builtin_memcpy(both + 2 * x, plane + columns->firsts[x], 2);
    INDEPENDENT for (ptrdiff_t x = first; x < end; x++)
        line[x] = between(both[2 * x], both[2 * x + 1], columns->shares[x]);
    return line;
}

static inline void set_column(sampling *columns, int32_t x, place at, int32_t length) {
    const int32_t is_last = at.first == length - 1;
    columns->firsts[x] = (uint16_t)(at.first - is_last), columns->shares[x] = (uint8_t)(is_last ? 16 : at.share);
}

static void set_pairs(sampling *columns, int32_t width, int32_t length) {
#ifdef EVQ_VECTOR_FUNCTION
    int32_t misfits = width % 16;
    for (int32_t x = 0; x + 8 <= width; x += 8) {
        evq_pairs *pairs = columns->pairs + x / 16;
        const int32_t start = pairs->starts[x / 8 % 2] = least(columns->firsts[x], most(length - 16, 0));
        for (int32_t k = 0, at = 2 * (x % 16); k < 8; k++, at += 2) {
            const int32_t pick = columns->firsts[x + k] - start, share = columns->shares[x + k];
            pairs->picks[at] = (uint8_t)pick, pairs->picks[at + 1] = (uint8_t)(pick + 1);
            pairs->weights[at] = (uint8_t)(16 - share), pairs->weights[at + 1] = (uint8_t)share;
        }
        misfits |= columns->firsts[x + 7] - start > 14;
    }
    columns->has_pairs = !misfits;
#endif
    (void)columns, (void)width, (void)length;
}

/* A query is cut as it lies. Rows and columns are then sampled apart, each row once, and only within the box. */
static void place_columns(cutting *job) {
    job->first_column = job->end_column = 0;
    __builtin_memset(job->pairs, 0, sizeof job->pairs);
    for (int32_t i = 0; i < 4; i++) job->pairs[i].rows[0] = job->pairs[i].rows[1] = -1;
    for (int32_t x = 0, at = job->first[0]; x < job->width; x++, at += job->along[0]) {
        const place cell = in_mask(at, job->region.left, job->mask_width);
        set_column(&job->pixels, x, in_scene(at, job->scene_width), job->scene_width);
        set_column(&job->cells, x, cell, job->mask_width);
        if (!cell.second) job->first_column = x + 1;
        if (cell.first < job->mask_width - 1) job->end_column = x + 1;
    }
    set_pairs(&job->pixels, job->width, job->scene_width), set_pairs(&job->cells, job->width, job->mask_width);
    job->first_column &= ~31, job->end_column = least((job->end_column + 31) & ~31, job->width); /* whole vectors */
}

static inline void cut_straight(cutting *job, int32_t top, int32_t rows, uint8_t *__restrict view, const int simd) {
    const int32_t across = job->scene_width, down = job->scene_height, width = job->width, pitch = job->mask_width;
    const int16_t gain = (int16_t)job->region.gain;
    uint8_t *__restrict cover = job->cover;
    for (int32_t row = 0, at = job->first[1] + top * job->down[1]; row < rows; row++, at += job->down[1]) {
        const place y = in_scene(at, down), cell = in_mask(at, job->region.top, job->mask_height);
        if (!cell.second || cell.first == job->mask_height - 1) continue;
        const uint16_t *upper = sampled_row(job, job->pairs + 3, job->mask, pitch, cell.first, &job->cells, simd);
        const uint16_t *lower = sampled_row(job, job->pairs + 3, job->mask, pitch, cell.second, &job->cells, simd);
        for (int32_t x = 0; x < width; x++) cover[x] = cover_of(between(upper[x], lower[x], cell.share));
        UNROLLED for (int32_t c = 0; c < 3; c++) {
            const uint8_t *plane = job->scene + c * across * down;
            uint8_t *__restrict out = view + (c * rows + row) * width;
            upper = sampled_row(job, job->pairs + c, plane, across, y.first, &job->pixels, simd);
            lower = sampled_row(job, job->pairs + c, plane, across, y.second, &job->pixels, simd);
            for (int32_t x = 0; x < width; x++)
                out[x] = finished(between(upper[x], lower[x], y.share), c > 0, gain, cover[x]);
        }
    }
}

static void cut(cutting *job, int32_t top, int32_t rows, uint8_t *view, const int simd) {
    __builtin_memset(view, 128, (size_t)(3 * job->width * rows));
    if (job->straight)
        cut_straight(job, top, rows, view, simd);
    else
        cut_turned(job, top, rows, view);
}

#ifdef AVX2_COPY
AVX2_COPY static void cut_avx2(cutting *job, int32_t top, int32_t rows, uint8_t *view) { cut(job, top, rows, view, 1); }
#endif

EVQ_API void evq_start_cut(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *labels,
                           const evq_region *region, int32_t cosine, int32_t sine, int32_t view_width,
                           int32_t view_height, void *work) {
    cutting *job = (cutting *)work;
    job->scene = scene, job->scene_width = width, job->scene_height = height, job->region = *region;
    job->mask = (uint8_t *)(job + 1), job->width = view_width, job->height = view_height;
    job->mask_width = region->right - region->left + 2, job->mask_height = region->bottom - region->top + 2;
    fill_mask(job, labels, job->mask);
    place_grid(job, cosine, sine);
    if ((job->straight = cosine > 0 && !sine)) place_columns(job);
}

EVQ_API void evq_cut_rows(void *work, int32_t top, int32_t count, uint8_t *rows, int32_t simd) {
#ifdef AVX2_COPY
    simd ? cut_avx2((cutting *)work, top, count, rows) : cut((cutting *)work, top, count, rows, 0);
#else
    cut((cutting *)work, top, count, rows, simd);
#endif
}
