/* Where a region may be two things that touch: between the deepest convexity defects of two opposite sides. */
#include "scene.h"

enum {
    LONGEST = EVQ_LONGEST / EVQ_CELL,
    SHALLOW = 40 /* A neck is deeper than one cell plus the root of the region's area over this. */
};

/* A side of the region's box: the cell at its first corner, a step along it and a step inwards, and their counts. */
typedef struct {
    int32_t corner, along, inwards, length, breadth;
} side;

/* How far a side's outline lies within its convex hull, in sixteenths of a cell, amid the cells where that is most. */
static int32_t deepest_defect(const uint8_t *labels, int32_t number, side s, int32_t *cell) {
    uint8_t insets[LONGEST], hull[LONGEST];
    int32_t corners = 0, deepest = 0;
    for (int32_t k = 0; k < s.length; k++) { /* Andrew's monotone chain */
        int32_t inset = 0;
        while (inset < s.breadth && labels[s.corner + k * s.along + inset * s.inwards] != number) inset++;
        if ((insets[k] = (uint8_t)inset) == s.breadth) continue;
        for (; corners > 1; corners--) {
            const int32_t a = hull[corners - 2], b = hull[corners - 1];
            if ((insets[b] - insets[a]) * (k - a) < (inset - insets[a]) * (b - a)) break;
        }
        hull[corners++] = (uint8_t)k;
    }
    for (int32_t n = 1; n < corners; n++) {
        const int32_t a = hull[n - 1], run = hull[n] - a, rise = insets[hull[n]] - insets[a];
        const int32_t length = run > 2 ? evq_root(256 * (run * run + rise * rise)) : 0;
        for (int32_t k = a + 1, first = 0; length && k < a + run; k++) {
            const int32_t depth = 256 * ((insets[k] - insets[a]) * run - rise * (k - a)) / length;
            if (insets[k] == s.breadth || depth < deepest) continue;
            if (depth > deepest || !first) deepest = depth, first = k;
            *cell = s.corner + (first + k) / 2 * s.along + (insets[first] + insets[k]) / 2 * s.inwards;
        }
    }
    return deepest;
}

int evq_find_neck(const uint8_t *labels, int32_t columns, const evq_region *r, int32_t ends[2]) {
    const int32_t width = r->right - r->left, height = r->bottom - r->top, first = r->top * columns + r->left;
    const side sides[2][2] = {
        {{first, 1, columns, width, height}, {first + (height - 1) * columns, 1, -columns, width, height}},
        {{first, columns, 1, height, width}, {first + width - 1, columns, -1, height, width}}};
    int32_t least = 16 + evq_root(256 * r->cells) / SHALLOW, found = 0;
    for (int way = 0; way < 2; way++) {
        int32_t one = 0, other = 0;
        const int32_t near = deepest_defect(labels, r->number, sides[way][0], &one);
        const int32_t far = near > least ? deepest_defect(labels, r->number, sides[way][1], &other) : 0;
        if (far > least) least = near < far ? near : far, ends[0] = one, ends[1] = other, found = 1;
    }
    return found;
}

void evq_beside_neck(uint8_t *labels, int32_t columns, const evq_region *whole, const int32_t ends[2], int sign,
                     evq_region *part) {
    const int32_t x0 = ends[0] % columns, y0 = ends[0] / columns;
    const int32_t across = sign * (ends[1] % columns - x0), down = sign * (ends[1] / columns - y0);
    evq_region r = {EVQ_MOST_OBJECTS, 0, whole->right, whole->bottom, 0, 0, whole->gain, 0, 0, 0, 0, 0};
    for (int32_t y = whole->top; y < whole->bottom; y++)
        for (int32_t x = whole->left; x < whole->right; x++) {
            uint8_t *cell = labels + y * columns + x;
            if (*cell == r.number) *cell = (uint8_t)whole->number;
            if (*cell != whole->number || (x - x0) * down <= (y - y0) * across) continue;
            *cell = (uint8_t)r.number, r.cells++, r.x += x, r.y += y, r.xx += x * x, r.xy += x * y, r.yy += y * y;
            r.left = x < r.left ? x : r.left, r.right = x < r.right ? r.right : x + 1;
            r.top = y < r.top ? y : r.top, r.bottom = y + 1;
        }
    *part = r;
}
