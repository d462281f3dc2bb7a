/* Grows one match into a homography and its inliers.
 *
 * Each stored point is paired with the query's most alike among those that the seed allows (guided matching). The
 * homography is then fitted again and again to the pairs that it suits, each time more strictly. Sums are of integers,
 * and the floating-point steps are taken in one order, so that every processor gives the same bits. */
#include "keypoints.h"

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF /* a fused multiply-add would round differently; GCC's C99 mode makes none */
#endif

/* A pair may differ from the seed by MOST_TURN and MOST_ZOOM, and lie SLACK pixels from where the seed puts it. A point
 * whose distance is within ALIKE of the best is a look-alike, and lowers the pair's worth. One that lies more than
 * REACH of the entry's pixels away may be on another copy of the thing, and is ignored. */
enum { MOST_TURN = 24, MOST_ZOOM = 9, FARTHEST = 28, ALIKE = 6, SLACK = 6, REACH = 200, FITS = 6 };

/* A stored point and the query's point most like it. (x, y) and (u, v) are their places from the seed's. */
typedef struct {
    int32_t stored, query, worth, x, y, u, v, tolerance;
} pair;

/* The query's points are in order of angle. Those from firsts[a] on have an angle of a or more. */
EVQ_INLINE int pairs_of(const evq_point *points, const evq_bits *bits, int32_t count, const evq_stored *stored,
                    int32_t stored_count, const evq_point *to, const evq_stored *from, const int32_t *tables,
                    pair *pairs) {
    const int turn = to->angle - from->angle, zoom = to->scale - from->scale;
    int32_t cosine, sine, firsts[257], made = 0;
    similarity(tables, turn, zoom + SCALE_OFFSET, &cosine, &sine);
    const int32_t reach = REACH * tables[512 + ((zoom + SCALE_OFFSET) & 255)] >> 8;
    for (int angle = 0, q = 0; angle <= 256; firsts[angle++] = q)
        while (q < count && points[q].angle < angle) q++;
    for (int32_t s = 0; s < stored_count; s++) {
        const uint64_t signs = signs_of(stored + s);
        const int low = (stored[s].angle + turn - MOST_TURN) & 255, high = low + 2 * MOST_TURN + 1;
        const int32_t spans[2][2] = {{0, firsts[most(high - 256, 0)]}, {firsts[low], firsts[least(high, 256)]}};
        int32_t alike[MOST_POINTS + 1], n = 0, best = FARTHEST;
        for (int span = 0; span < 2; span++)
            for (int32_t q = spans[span][0]; q < spans[span][1]; q++) {
                const uint64_t differ = bits[q].signs ^ signs;
                const int32_t distance = __builtin_popcountll(differ) + 2 * __builtin_popcountll(differ & bits[q].sure);
                alike[n] = distance * MOST_POINTS + q, n += distance < FARTHEST + ALIKE;
            }
        pair *p = pairs + made;
        p->stored = s, p->x = stored[s].x - from->x, p->y = stored[s].y - from->y;
        int near = 0, similar = 0;
        for (int i = 0; i < n; i++) {
            const evq_point *point = points + alike[i] % MOST_POINTS;
            const int32_t u = point->x - to->x, v = point->y - to->y, missed = miss(cosine, sine, p->x, p->y, u, v);
            if (missed > reach) continue;
            alike[near++] = alike[i];
            if (alike[i] / MOST_POINTS >= best) continue;
            if (magnitude(point->scale - stored[s].scale - zoom) > MOST_ZOOM) continue;
            if (missed > (magnitude(u) + magnitude(v)) / 32 + SLACK) continue;
            best = alike[i] / MOST_POINTS, p->query = alike[i] % MOST_POINTS, p->u = u, p->v = v;
            p->tolerance = 32 + tables[512 + (point->scale & 255)] / 20;
        }
        for (int i = 0; i < near; i++) similar += alike[i] / MOST_POINTS <= best + ALIKE;
        p->worth = ((similar <= 1) + (similar <= 2) + (similar <= 4) + (similar <= 8)) * least(FARTHEST - best, 16);
        made += best < FARTHEST;
    }
    return made;
}

/* Whether `h` takes a pair's stored point near enough to its query point. `slope` widens that far from the seed. */
EVQ_INLINE int fits(const double *h, const pair *p, double slope) {
    const double w = h[6] * p->x + h[7] * p->y + 1;
    const double across = h[0] * p->x + h[1] * p->y + h[2] - p->u * w;
    const double down = h[3] * p->x + h[4] * p->y + h[5] - p->v * w;
    const double allowed = p->tolerance * p->tolerance + slope * (p->u * p->u + p->v * p->v);
    return (w > 0) & (across * across + down * down < allowed * (w * w));
}

/* Whether a pair's two points differ in angle and in scale as `h` says that they should at their place. */
EVQ_INLINE int turns_and_grows(const double *h, const pair *p, const evq_stored *from, const evq_point *to,
                               const int32_t *tables) {
    const double a = h[0] - p->u * h[6], b = h[1] - p->u * h[7], c = h[3] - p->v * h[6], d = h[4] - p->v * h[7];
    /* A gradient goes back from the query to the entry by the Jacobian's transpose. */
    const double x = a * tables[to->angle & 255] + c * tables[256 + (to->angle & 255)];
    const double y = b * tables[to->angle & 255] + d * tables[256 + (to->angle & 255)];
    const double cosine = tables[from->angle], sine = tables[256 + from->angle];
    const double along = x * cosine + y * sine, across = 3 * (x * sine - y * cosine);
    const int32_t factor = tables[512 + ((to->scale + SCALE_OFFSET - from->scale) & 255)];
    const double zoom = (h[6] * p->x + h[7] * p->y + 1) * factor / 8;
    const double area = a * d - b * c;
    return (across < along) & (-across < along) & (area < 1.6 * (zoom * zoom)) & (zoom * zoom < 1.6 * area);
}

/* Replaces `h` by the least-squares homography of the pairs that it fits, drawn towards `prior` (ridge regression,
 * solved by Gauss-Jordan elimination). The prior holds a fit to only a few pairs near the seed's similarity. */
EVQ_INLINE void refit(double *h, const double *prior, const pair *pairs, int count, double slope) {
    static const double stiffness[8] = {50, 50, 0.01, 50, 50, 0.01, 2e9, 2e9};
    static const uint8_t product[3][3] = {{0, 1, 3}, {1, 2, 4}, {3, 4, 5}};
    int64_t sums[4][6] = {{0}}; /* of 1, u, v and u² + v², each times x², xy, y², x, y and 1 */
    for (const pair *p = pairs; p < pairs + count; p++) {
        if (!fits(h, p, slope)) continue;
        const int32_t left[4] = {1, p->u, p->v, p->u * p->u + p->v * p->v};
        const int32_t right[6] = {p->x * p->x, p->x * p->y, p->y * p->y, p->x, p->y, 1};
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 6; j++) sums[i][j] += (int64_t)left[i] * right[j];
    }
    double m[8][9] = {{0}}; /* the normal equations */
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            const int k = product[i][j], sign = j < 2 ? -1 : 1;
            m[i][j] = m[3 + i][3 + j] = (double)sums[0][k];
            m[i][6 + j] = (double)(sign * sums[1][k]), m[3 + i][6 + j] = (double)(sign * sums[2][k]);
            if (i == 2) continue;
            m[6 + i][j] = (double)-sums[1][k], m[6 + i][3 + j] = (double)-sums[2][k];
            m[6 + i][6 + j] = (double)(-sign * sums[3][k]);
        }
    for (int i = 0; i < 8; i++) m[i][i] += stiffness[i], m[i][8] += stiffness[i] * prior[i];
    for (int i = 0; i < 8; i++)
        for (int row = 0; row < 8; row++) {
            if (row == i) continue;
            const double factor = m[row][i] / m[i][i];
            for (int j = 0; j < 9; j++) m[row][j] -= factor * m[i][j];
        }
    for (int i = 0; i < 8; i++) h[i] = m[i][8] / m[i][i];
}

EVQ_INLINE void add_moments(int64_t *moments, const evq_stored *point, int32_t weight) {
    const int32_t x = point->x, y = point->y, terms[6] = {1, x, y, x * x, x * y, y * y};
    for (int i = 0; i < 6; i++) moments[i] += weight * terms[i];
}

/* Fills the eight terms of `h` and (ENTRY_POINTS, 2) `inliers`, and returns how many those are. `moments` is (2, 6)
 * zeros. */
EVQ_INLINE int32_t evq_keypoints_verify_body(const evq_point *points, const evq_bits *bits, int32_t count,
                                         const evq_stored *stored, int32_t stored_count, int32_t query_seed,
                                         int32_t stored_seed, const int32_t *tables, double *h, int32_t *inliers,
                                         int64_t *moments) {
    /* For each fit: the square of the miss that is allowed for each pixel from the seed. */
    static const double slopes[FITS] = {0.09, 0.027, 0.008, 0.0025, 0.0007, 0};
    const evq_point *to = points + query_seed;
    const evq_stored *from = stored + stored_seed;
    pair pairs[ENTRY_POINTS];
    const int made = pairs_of(points, bits, count, stored, stored_count, to, from, tables, pairs);
    int32_t cosine, sine, kept = 0;
    similarity(tables, to->angle - from->angle, to->scale + SCALE_OFFSET - from->scale, &cosine, &sine);
    const double prior[8] = {cosine / 8., -sine / 8., 0, sine / 8., cosine / 8., 0, 0, 0};
    for (int i = 0; i < 8; i++) h[i] = prior[i];
    for (int fit = 0; fit < FITS; fit++) refit(h, prior, pairs, made, slopes[fit]);
    for (const pair *p = pairs; p < pairs + made; p++) {
        if (!fits(h, p, 0) || !turns_and_grows(h, p, stored + p->stored, points + p->query, tables)) continue;
        inliers[2 * kept] = p->stored, inliers[2 * kept + 1] = p->query, kept++;
        add_moments(moments, stored + p->stored, p->worth);
    }
    for (int32_t s = 0; s < stored_count; s++) add_moments(moments + 6, stored + s, 1);
    return kept;
}

VECTORISED(evq_keypoints_verify,
           (const evq_point *points, const evq_bits *bits, int32_t count, const evq_stored *stored,
            int32_t stored_count, int32_t query_seed, int32_t stored_seed, const int32_t *tables, double *h,
            int32_t *inliers, int64_t *moments),
           (points, bits, count, stored, stored_count, query_seed, stored_seed, tables, h, inliers, moments))

/* Marks the points that lie on the positive side of four lines, each given as a, b and c of ax + by + c. */
EVQ_API void evq_keypoints_inside(const evq_point *points, int32_t count, const double *lines, uint8_t *inside) {
    for (int32_t i = 0; i < count; i++) {
        int all = 1;
        for (int j = 0; j < 12; j += 3) all &= lines[j] * points[i].x + lines[j + 1] * points[i].y + lines[j + 2] >= 0;
        inside[i] = (uint8_t)all;
    }
}
