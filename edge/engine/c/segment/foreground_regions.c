/* From a mask to a bounded list of objects. */
#include "foreground_work.h"

enum { FEWEST_CELLS = 8 };       /* A piece with fewer novel cells is dirt or noise. */
enum { FRAGMENT = 8, NEAR = 4 }; /* A piece joins one over FRAGMENT times as large, if their boxes are within NEAR. */
enum { WAITING = 1, QUEUED = 2 }; /* cells of the mask */

/* A cell in the queue is its row, then its column, a byte each. */
static inline uint16_t queued(int32_t x, int32_t y) { return (uint16_t)(y << 8 | x); }

/* Four times the frame's step from a cell of the mask to a neighbour outside it, less the empty scene's. */
static inline int32_t outline_at(const foreground_work *work, const uint8_t *mask, int32_t cell, int32_t beside) {
    if (mask[beside]) return 0;
    int16_t empty = (int16_t)(work->empty[cell] - work->empty[beside]);
    int16_t frame = (int16_t)(empty + work->cells[cell] - work->cells[beside]);
    return 4 * least(size16(frame), STEEP) - least(size16(empty), STEEP);
}

/* Queues the whole run of waiting cells about one. */
static inline int32_t queue_run(uint8_t *row, int32_t columns, int32_t x, int32_t y, uint16_t *queue, int32_t end) {
    while (x && row[x - 1] == WAITING) x--;
    for (; x < columns && row[x] == WAITING; x++) row[x] = QUEUED, queue[end++] = queued(x, y);
    return end;
}

/* Floods the piece that holds a cell, into the queue from part->start. Returns whether the piece counts:
 * a fifth of it must be novel, and it must not be a ghost. That is the place of a thing that has left, whose outline
 * is four times as strong in the empty scene as in the frame. */
static int flood(const foreground_work *work, uint8_t *mask, int32_t x, int32_t y, uint16_t *queue, piece *part) {
    const int32_t rows = work->rows, columns = work->columns;
    int32_t novel = 0, presence = 0, end = queue_run(mask + y * columns, columns, x, y, queue, part->start);
    int32_t left = x, right = x, bottom = y;
    part->top = y;
    for (int32_t next = part->start; next < end; next++) {
        x = queue[next] & 255, y = queue[next] >> 8;
        const int32_t i = y * columns + x;
        novel += work->flags[i] / NOVEL;
        if (x && !mask[i - 1]) presence += outline_at(work, mask, i, i - 1);
        if (x + 1 < columns && !mask[i + 1]) presence += outline_at(work, mask, i, i + 1);
        left = least(left, x), right = most(right, x), bottom = most(bottom, y);
        for (int32_t other = y - 1; other <= y + 1; other += 2) {
            if (other < 0 || other >= rows) continue;
            uint8_t *row = mask + other * columns;
            if (row[x] == QUEUED) continue; /* and so are the cells beside it, which are of its run */
            presence += outline_at(work, mask, i, other * columns + x);
            for (int32_t near = most(x - 1, 0); near <= least(x + 1, columns - 1); near++)
                if (row[near] == WAITING) end = queue_run(row, columns, near, other, queue, end);
        }
    }
    part->cells = end - part->start, part->left = left, part->right = right + 1, part->bottom = bottom + 1;
    return novel >= FEWEST_CELLS && 5 * novel >= part->cells && presence >= 0;
}

/* Keeps the largest, in order. Returns how many there were in all. */
static int32_t find_pieces(foreground_work *work, uint8_t *mask, uint16_t *queue) {
    int32_t found = 0;
    piece part = {0, 0, 0, 0, 0, 0, 0, 0};
    for (int32_t first = 0; first < work->count; first += 4) {
        uint32_t four;
        __builtin_memcpy(&four, mask + first, 4);
        for (int32_t i = first; four & WAITING * 0x01010101u && i < first + 4; i++) {
            if (mask[i] != WAITING || !flood(work, mask, i % work->columns, i / work->columns, queue, &part)) continue;
            int32_t at = least(found++, MOST_PIECES);
            for (; at && work->pieces[at - 1].cells < part.cells; at--)
                if (at < MOST_PIECES) work->pieces[at] = work->pieces[at - 1];
            if (at < MOST_PIECES) work->pieces[at] = part;
            part.start += part.cells;
        }
    }
    return found;
}

static void join_fragments(piece *pieces, int32_t count) {
    for (int32_t n = 0; n < count; n++) {
        piece *part = pieces + n;
        part->owner = n;
        for (const piece *larger = pieces; part->owner == n && larger->cells > FRAGMENT * part->cells; larger++) {
            int32_t across = most(part->left - larger->right, larger->left - part->right);
            int32_t down = most(part->top - larger->bottom, larger->top - part->bottom);
            if (most(across, down) <= NEAR) part->owner = larger->owner;
        }
        pieces[part->owner].total += part->cells;
    }
}

static void add_piece(const piece *part, const uint16_t *queue, int32_t columns, uint8_t *labels, evq_region *to) {
    evq_region region = *to;
    region.left = least(region.left, part->left), region.right = most(region.right, part->right);
    region.top = least(region.top, part->top), region.bottom = most(region.bottom, part->bottom);
    for (int32_t n = part->start; n < part->start + part->cells; n++) {
        const int32_t x = queue[n] & 255, y = queue[n] >> 8;
        labels[y * columns + x] = (uint8_t)region.number;
        region.x += x, region.y += y, region.xx += x * x, region.xy += x * y, region.yy += y * y;
    }
    *to = region;
}

void evq_label(foreground_work *work, uint8_t *labels, evq_objects *found) {
    uint16_t *queue = (uint16_t *)(void *)work->low;
    piece *pieces = work->pieces;
    const int32_t all = find_pieces(work, labels, queue), count = least(all, MOST_PIECES);
    join_fragments(pieces, count);
    __builtin_memset(labels, 0, (uint16_t)work->count);
    found->state = all > count ? EVQ_SCENE_CROWDED : EVQ_SCENE_OK;
    for (found->count = 0; count; found->count++) {
        int32_t largest = 0;
        for (int32_t n = 1; n < count; n++)
            if (pieces[n].total > pieces[largest].total) largest = n;
        if (!pieces[largest].total) break;
        if (found->count == EVQ_MOST_OBJECTS) {
            found->state = EVQ_SCENE_CROWDED;
            break;
        }
        evq_region region = {found->count + 1, pieces[largest].total, WIDEST, WIDEST, 0, 0, 0, 0, 0, 0, 0, 0};
        for (int32_t n = 0; n < count; n++)
            if (pieces[n].owner == largest) add_piece(pieces + n, queue, work->columns, labels, &region);
        found->regions[found->count] = region, pieces[largest].total = 0;
    }
}
