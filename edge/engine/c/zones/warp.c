/* A zone's square. Its box is first area-averaged to a small patch, which takes any frame and prevents aliasing, and
 * the square is sampled from that. The samples are spaced by bilinear interpolation between the corners. */
#include "zones.h"
#include "../arch/vectorised.h"
#include "../cells/cells.h"
#include "../thumbnail/thumbnail.h"

enum { PATCH = 96 }; /* the most pixels each way */

/* One axis of a zone: the part of the frame that its box covers, and each corner's place in the patch. */
typedef struct {
    double from, to;
    int32_t length, places[4]; /* places have 16 fractional bits */
} extent;

/* corners: every other one counts. The box ends on even pixels, where the samples of halved chroma do too. */
static int measure(const int32_t *corners, int32_t pixels, extent *out) {
    int32_t low = corners[0], high = low;
    for (int i = 2; i < 8; i += 2)
        low = corners[i] < low ? corners[i] : low, high = corners[i] > high ? corners[i] : high;
    const int32_t seen_low = evq_clamped(low, 0, EVQ_WHOLE_SIDE - 1);
    const int32_t seen_high = evq_clamped(high, seen_low + 1, EVQ_WHOLE_SIDE);
    const int32_t first = (int32_t)((int64_t)seen_low * pixels / EVQ_WHOLE_SIDE) & ~1;
    const int32_t last = evq_clamped((int32_t)((int64_t)seen_high * pixels / EVQ_WHOLE_SIDE + 2) & ~1, 1, pixels);
    out->from = (double)first / pixels, out->to = (double)last / pixels;
    out->length = evq_clamped(last - first, 2, PATCH);
    for (int i = 0; i < 4; i++) {
        const int64_t at = (int64_t)corners[2 * i] * pixels * 256 / EVQ_WHOLE_SIDE - (int64_t)first * 256;
        const int64_t place = at * out->length * 256 / (last - first) - 32768;
        out->places[i] = (int32_t)(place < -(1 << 23) ? -(1 << 23) : place > 1 << 24 ? 1 << 24 : place);
    }
    return 4 * (seen_high - seen_low) >= 3 * (high - low) && high > 0 && low < EVQ_WHOLE_SIDE;
}

/* Where a row of `side` samples starts along one axis, and its step. */
static void start_row(const int32_t *places, int32_t row, int32_t side, int32_t *start, int32_t *step) {
    const int32_t left = places[0] + (places[3] - places[0]) / (2 * side) * (2 * row + 1);
    const int32_t right = places[1] + (places[2] - places[1]) / (2 * side) * (2 * row + 1);
    *step = (right - left) / side, *start = left + *step / 2;
}

/* With vectors, a run of samples takes each step together, so that only their loads are made one by one. */
#ifdef EVQ_VECTOR_FUNCTION
enum { RUN = EVQ_SQUARE / 2 };
#else
enum { RUN = 1 };
#endif

EVQ_INLINE int32_t evq_sample_patch_body(const uint8_t *restrict patch, const extent *across, const extent *down,
                                         int32_t side, uint8_t *restrict out) {
    const int32_t pitch = across->length, most_x = ((pitch - 1) << 16) - 1, most_y = ((down->length - 1) << 16) - 1;
    for (int32_t row = 0; row < side; row++) {
        int32_t x, y, step_x, step_y;
        start_row(across->places, row, side, &x, &step_x);
        start_row(down->places, row, side, &y, &step_y);
        for (const uint8_t *end = out + side; out != end; out += RUN) {
            uint16_t us[RUN], vs[RUN], offsets[RUN], upper[RUN], lower[RUN]; /* places have 8 fractional bits here */
            ROLLED for (int i = 0; i < RUN; i++, x += step_x, y += step_y) {
                us[i] = (uint16_t)(evq_clamped(x, 0, most_x) >> 8), vs[i] = (uint16_t)(evq_clamped(y, 0, most_y) >> 8);
                offsets[i] = (uint16_t)((vs[i] >> 8) * pitch + (us[i] >> 8));
            }
            UNROLLED for (int i = 0; i < RUN; i++) {
                __builtin_memcpy(upper + i, patch + offsets[i], 2);
                __builtin_memcpy(lower + i, patch + pitch + offsets[i], 2);
            }
            ROLLED for (int i = 0; i < RUN; i++) {
                const uint16_t u = us[i] & 255, v = vs[i] & 255;
                const uint16_t left = (uint16_t)((upper[i] & 255) * (256 - v) + (lower[i] & 255) * v);
                const uint16_t right = (uint16_t)((upper[i] >> 8) * (256 - v) + (lower[i] >> 8) * v);
                out[i] = (uint8_t)((left * (uint16_t)(256 - u) + right * u + 32768) >> 16);
            }
        }
    }
    return 0;
}
VECTORISED(evq_sample_patch,
           (const uint8_t *patch, const extent *across, const extent *down, int32_t side, uint8_t *out),
           (patch, across, down, side, out))

int evq_warp(const evq_frame *frame, const int32_t *corners, int32_t simd, evq_arena *arena, uint8_t *square) {
    extent across, down;
    const int is_seen =
        measure(corners, frame->channels[0].width, &across) & measure(corners + 1, frame->channels[0].height, &down);
    const double box[4] = {across.from, down.from, across.to, down.to};
    const int32_t area = across.length * down.length;
    evq_frame part;
    evq_shrinker shrinker;
    uint8_t *patch = (uint8_t *)evq_take(arena, 3 * PATCH * PATCH);
    if (evq_cropped(frame, box, &part)) return 0;
    evq_shrinker_start(&shrinker, &part, across.length, down.length, simd, arena);
    if (!evq_fits(arena) || !is_seen) return 0;
    evq_shrink(&shrinker, patch);
    evq_sample_patch(simd, patch, &across, &down, EVQ_SQUARE, square);
    for (int c = 1; c < 3; c++)
        evq_sample_patch(simd, patch + c * area, &across, &down, EVQ_SQUARE / 2,
                         square + (c + 3) * EVQ_SQUARE * EVQ_SQUARE / 4);
    return 1;
}
