/* Where a scene differs from its empty self. Its reference is foreground.py. */
#include "foreground.h"

static int32_t middle_of(const int32_t *three) {
    return clip(three[0], least(three[1], three[2]), most(three[1], three[2]));
}

static void cell_colours(const uint8_t *restrict scene, int32_t rows, int32_t columns, uint8_t *restrict colours) {
    int32_t width = columns * CELL, count = rows * columns;
    uint16_t sums[LONGEST];
    for (int32_t row = 0; row < 3 * rows; row++, scene += CELL * width) {
        for (int32_t x = 0; x < width; x++)
            sums[x] = (uint16_t)(scene[x] + scene[width + x] + scene[2 * width + x] + scene[3 * width + x]);
        for (int32_t x = 0; x < columns; x++)
            colours[row * columns + x] =
                (uint8_t)((sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]) >> 4);
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t y = 256 * colours[i], cb = colours[count + i] - 128, cr = colours[2 * count + i] - 128;
        colours[i] = (uint8_t)(clip(y + 359 * cr, 0, 65535) >> 8);
        colours[count + i] = (uint8_t)(clip(y - 88 * cb - 183 * cr, 0, 65535) >> 8);
        colours[2 * count + i] = (uint8_t)(clip(y + 454 * cb, 0, 65535) >> 8);
    }
}

static int32_t commonest_ratio(const uint8_t *colours, const uint8_t *empty, int32_t rows, int32_t columns) {
    int32_t votes[256] = {0}, gain = 0, best = -1;
    for (int32_t y = 0, i = 0; y < rows; y++)
        for (int32_t x = 0; x < columns; x++, i++) {
            uint32_t base = empty[i] + 4u, ratio = ((colours[i] + 4u) * UNIT_GAIN + base / 2) / base;
            votes[least((int32_t)ratio, 255)] += y < 2 || y >= rows - 2 || x < 2 || x >= columns - 2 ? 4 : 1;
        }
    for (int32_t at = 32; at <= 128; at++) {
        int32_t vote = votes[at - 2] + 2 * votes[at - 1] + 3 * votes[at] + 2 * votes[at + 1] + votes[at + 2];
        if (vote > best) best = vote, gain = at;
    }
    return gain;
}

enum { SURELY = 1, MAYBE = 2 };

static void compare_channel(const uint8_t *restrict colours, const uint8_t *restrict map, int32_t count, int32_t gain,
                            uint8_t *restrict flags) {
    for (int32_t i = 0; i < count; i++) {
        int32_t expected = least(map[i] * gain >> 6, 255), low = least(map[3 * count + i] * gain >> 6, 255);
        int32_t high = map[6 * count + i] >= 248 ? 255 : least(map[6 * count + i] * gain >> 6, 255);
        int32_t tolerance = 10 + expected / 12, colour = colours[i];
        flags[i] |= (uint8_t)(((colour < low - tolerance) | (colour > high + tolerance)) * SURELY |
                              ((colour < expected - tolerance) | (colour > expected + tolerance)) * MAYBE);
    }
}

static void count_around(const uint8_t *restrict mask, int32_t rows, int32_t columns, uint8_t *restrict counts) {
    uint8_t sums[LONGEST / CELL + 2] = {0};
    for (int32_t y = 0; y < rows; y++, mask += columns, counts += columns) {
        for (int32_t x = 0; x < columns; x++)
            sums[x + 1] = (uint8_t)((y ? mask[x - columns] : 0) + mask[x] + (y + 1 < rows ? mask[x + columns] : 0));
        for (int32_t x = 0; x < columns; x++) counts[x] = (uint8_t)(sums[x] + sums[x + 1] + sums[x + 2]);
    }
}

/* Sets the cells of one row or column, from the first that is set in `from` to the last. */
static void fill_between(const uint8_t *from, uint8_t *to, int32_t length, int32_t step) {
    int32_t first = 0, last = length - 1;
    while (first <= last && !from[first * step]) first++;
    while (first <= last && !from[last * step]) last--;
    for (; first <= last; first++) to[first * step] = 1;
}

/* room: six planes of cells, of which the first becomes the mask. Returns the exposure. */
EVQ_API int32_t evq_foreground(const uint8_t *scene, int32_t width, int32_t height, const uint8_t *maps,
                               int32_t map_count, uint8_t *room) {
    int32_t rows = height / CELL, columns = width / CELL, count = rows * columns;
    uint8_t *mask = room, *colours = room + count, *differs = room + 4 * count, *work = room + 5 * count;
    int32_t exposure = UNIT_GAIN, fewest = count + 1;
    cell_colours(scene, rows, columns, colours);
    for (int32_t i = 0; i < count; i++) differs[i] = SURELY | MAYBE;
    for (; map_count--; maps += 9 * count) {
        int32_t gains[3], unexplained = 0;
        for (int32_t c = 0; c < 3; c++)
            gains[c] = commonest_ratio(colours + c * count, maps + c * count, rows, columns);
        int32_t middle = middle_of(gains);
        for (int32_t i = 0; i < count; i++) work[i] = 0;
        for (int32_t c = 0; c < 3; c++)
            compare_channel(colours + c * count, maps + c * count, count,
                            clip(gains[c], middle - middle / 6, middle + middle / 6), work);
        for (int32_t i = 0; i < count; i++) unexplained += work[i] & SURELY, differs[i] &= work[i];
        if (unexplained < fewest) fewest = unexplained, exposure = middle;
    }

    int32_t kept = 0;
    uint8_t *grown = colours; /* the colours are done with */
    for (int32_t i = 0; i < count; i++) grown[i] = differs[i] & SURELY, mask[i] = 0;
    count_around(grown, rows, columns, work);
    for (int32_t i = 0; i < count; i++) kept += grown[i] &= work[i] >= 3;
    if (kept < FEWEST_CELLS) return exposure;
    for (int32_t step = 0; step < 2; step++) {
        count_around(grown, rows, columns, work);
        for (int32_t i = 0; i < count; i++) grown[i] |= (work[i] > 0) & (differs[i] / MAYBE);
    }
    for (int32_t y = 0; y < rows; y++) fill_between(grown + y * columns, mask + y * columns, columns, 1);
    for (int32_t x = 0; x < columns; x++) fill_between(grown + x, mask + x, rows, columns);
    return exposure;
}
