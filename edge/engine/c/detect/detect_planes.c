/* A frame's cells as the detector sees them: sixteen planes of colour, edges and texture, a byte each. */
#include "detect.h"
#include "../arch/vectorised.h"

/* A cell's surroundings reach this many cells, so that many rows of means and of luma are kept in rings. */
enum { AROUND = 7, KEPT = 16, KEPT_LUMA = KEPT * EVQ_CELL_SIDE };

EVQ_INLINE int16_t lesser(int16_t a, int16_t b) { return a < b ? a : b; }
EVQ_INLINE int16_t size_of(int16_t a) { return (int16_t)(a < 0 ? -a : a); }

/* Compands a size to at most 63, so that a faint thing still shows beside a stark one. */
EVQ_INLINE int16_t companded(int16_t a) {
    const int16_t half = (int16_t)(a >> 1);
    return lesser(lesser((int16_t)(a + half), (int16_t)(half + 14)), lesser((int16_t)((a >> 3) + 35), 63));
}

EVQ_INLINE uint8_t signed_byte(int16_t a) {
    const int16_t size = companded(size_of(a));
    return (uint8_t)(EVQ_ZERO + (a < 0 ? -size : size));
}

/* With vectors a run of cells is made at a time. Without, it is quicker to look each byte up. */
#ifdef EVQ_VECTOR_FUNCTION
enum { RUN = 32, TABLE = 0 };
#define SIGNED(a) signed_byte(a)
#define SIZE(a) (uint8_t)(EVQ_ZERO + companded(a))
#else
enum { RUN = 1, TABLE = 512 };
#define SIGNED(a) table[evq_clamped(a, -TABLE / 2, TABLE / 2 - 1)]
#define SIZE(a) SIGNED(a)
#endif

void evq_planes_start(evq_plane_stream *planes, const evq_frame *frame, int32_t columns, int32_t rows, int32_t simd,
                      evq_arena *arena) {
    const int32_t width = columns * EVQ_CELL_SIDE, pitch = ((columns + 31) & -32) + 2;
    evq_shrinker_start(&planes->shrinker, frame, width, rows * EVQ_CELL_SIDE, simd, arena);
    planes->columns = columns, planes->rows = rows, planes->pitch = pitch, planes->simd = simd, planes->loaded = 0;
    planes->strip = (uint8_t *)evq_take(arena, (uint64_t)(3 * planes->shrinker.strip * width));
    planes->luma = (uint8_t *)evq_take(arena, (uint64_t)(KEPT_LUMA * width));
    planes->means = (uint8_t *)evq_take(arena, (uint64_t)(KEPT * 3 * pitch));
    planes->surroundings = (uint8_t *)evq_take(arena, (uint64_t)(3 * pitch));
    planes->energies = (uint16_t *)evq_take(arena, sizeof(uint16_t) * EVQ_ENERGIES * (uint64_t)pitch);
    planes->scratch =
        (uint16_t *)evq_take(arena, sizeof(uint16_t) * (uint64_t)EVQ_CELL_SCRATCH(width) + RUN * EVQ_PLANES);
    planes->companded = (uint8_t *)evq_take(arena, TABLE);
    for (int i = 0; i < TABLE && evq_fits(arena); i++) planes->companded[i] = signed_byte((int16_t)(i - TABLE / 2));
}

/* A row of one channel's means. It has a cell more at either end. */
static uint8_t *means_of(const evq_plane_stream *planes, int32_t y, int channel) {
    return planes->means + ((evq_clamped(y, 0, planes->rows - 1) & (KEPT - 1)) * 3 + channel) * planes->pitch + 1;
}

static uint8_t *luma_of(const evq_plane_stream *planes, int32_t y) {
    return planes->luma + (evq_clamped(y, 0, planes->shrinker.height - 1) & (KEPT_LUMA - 1)) * planes->shrinker.width;
}

static void load_row(evq_plane_stream *planes) {
    const int32_t y = planes->loaded++, top = y * EVQ_CELL_SIDE, width = planes->shrinker.width;
    const int32_t strip = planes->shrinker.strip, inside = top % strip;
    uint8_t *const strips[3] = {planes->strip, planes->strip + strip * width, planes->strip + 2 * strip * width};
    if (!inside) evq_shrink_strip(&planes->shrinker, top, strips);
    __builtin_memcpy(luma_of(planes, top), strips[0] + inside * width, (size_t)(EVQ_CELL_SIDE * width));
    for (int c = 0; c < 3; c++) {
        const uint8_t *const in[EVQ_CELL_SIDE] = {strips[c] + inside * width, strips[c] + (inside + 1) * width};
        uint8_t *means = means_of(planes, y, c);
        evq_cell_mean_row(planes->simd, in, planes->columns, EVQ_CELL_SIDE, means);
        means[-1] = means[0], means[planes->columns] = means[planes->columns - 1];
    }
}

/* detect_network.c relies on this order. The factors bring each plane's usual values to the bend of the companding. */
EVQ_INLINE void fill_run(const evq_plane_stream *planes, const uint8_t *const means[3], ptrdiff_t first,
                         uint8_t *restrict out) {
    const ptrdiff_t pitch = planes->pitch;
    const uint8_t *upper = means[0], *own = means[1], *lower = means[2], *around = planes->surroundings;
    const int16_t *energies = (const int16_t *)planes->energies;
    const uint8_t *table __attribute__((unused)) = planes->companded + TABLE / 2;
    INDEPENDENT for (ptrdiff_t i = 0; i < RUN; i++) {
        const ptrdiff_t x = first + i;
        const int16_t luma = (int16_t)(own[x] - around[x]);
        const int16_t blue = (int16_t)(3 * (own[pitch + x] - around[pitch + x]));
        const int16_t red = (int16_t)(3 * (own[2 * pitch + x] - around[2 * pitch + x]));
        const int16_t across = energies[EVQ_ACROSS * pitch + x], down = energies[EVQ_DOWN * pitch + x];
        const int16_t falling = energies[EVQ_FALLING * pitch + x], rising = energies[EVQ_RISING * pitch + x];
        out[0 * RUN + i] = SIGNED(luma);
        out[1 * RUN + i] = SIZE(size_of(luma));
        out[2 * RUN + i] = SIZE((int16_t)((int16_t)(3 * (across + down + falling + rising)) >> 4));
        out[3 * RUN + i] = SIGNED(blue);
        out[4 * RUN + i] = SIGNED(red);
        out[5 * RUN + i] = SIZE((int16_t)(2 * energies[EVQ_LIGHT_SPOT * pitch + x]));
        out[6 * RUN + i] = SIZE((int16_t)(2 * energies[EVQ_DARK_SPOT * pitch + x]));
        out[7 * RUN + i] = SIZE(size_of(blue));
        out[8 * RUN + i] = SIZE(size_of(red));
        out[9 * RUN + i] = (uint8_t)(own[x] >> 1 | 1);
        out[10 * RUN + i] = SIGNED((int16_t)(own[pitch + x] - 128));
        out[11 * RUN + i] = SIGNED((int16_t)(own[2 * pitch + x] - 128));
        out[12 * RUN + i] = SIGNED((int16_t)((int16_t)(across - down) >> 1)); /* the edges' angle, doubled */
        out[13 * RUN + i] = SIGNED((int16_t)((int16_t)(3 * (falling - rising)) >> 3));
        out[14 * RUN + i] = SIGNED((int16_t)(own[x + 1] - own[x - 1])); /* the luma's gradient */
        out[15 * RUN + i] = SIGNED((int16_t)(lower[x] - upper[x]));
    }
}

/* A perfect shuffle. Four of them turn sixteen planes into cells of sixteen bytes. */
EVQ_INLINE void shuffle(const uint8_t *restrict in, uint8_t *restrict out) {
    enum { HALF = RUN * EVQ_PLANES / 2 };
    for (int i = 0; i < HALF; i++) out[2 * i] = in[i], out[2 * i + 1] = in[HALF + i];
}

EVQ_INLINE int32_t evq_join_planes_body(const evq_plane_stream *planes, int32_t y, uint8_t *out) {
    const uint8_t *const means[3] = {means_of(planes, y - 1, 0), means_of(planes, y, 0), means_of(planes, y + 1, 0)};
    uint8_t *spare = (uint8_t *)planes->scratch;
    for (ptrdiff_t x = 0, columns = planes->columns; x < columns; x += RUN, out += RUN * EVQ_PLANES) {
        fill_run(planes, means, x, out);
        for (int twice = 0; RUN > 1 && twice < 2; twice++) shuffle(out, spare), shuffle(spare, out);
    }
    return 0;
}
VECTORISED(evq_join_planes, (const evq_plane_stream *planes, int32_t y, uint8_t *out), (planes, y, out))

void evq_planes_row(evq_plane_stream *planes, int32_t y, uint8_t *out) {
    const int32_t columns = planes->columns, simd = planes->simd;
    const uint8_t *in[2 * AROUND + 1];
    while (planes->loaded < planes->rows && planes->loaded <= y + 1 + AROUND) load_row(planes);
    for (int c = 0; c < 3 && y % 3 == 0; c++) { /* they change slowly, so three rows share the middle one's */
        for (int32_t i = 0; i <= 2 * AROUND; i++) in[i] = means_of(planes, y + 1 - AROUND + i, c);
        evq_cell_box_row(simd, in, columns, AROUND, planes->scratch, planes->surroundings + c * planes->pitch);
    }
    for (int32_t i = 0; i < EVQ_CELL_SIDE + 2; i++) in[i] = luma_of(planes, y * EVQ_CELL_SIDE - 1 + i);
    evq_cell_energy_row(simd, in, columns, EVQ_CELL_SIDE, planes->scratch, planes->energies, planes->pitch);
    uint8_t *first = out + EVQ_MARGIN * EVQ_PLANES, *last = first + (columns - 1) * EVQ_PLANES;
    evq_join_planes(simd, planes, y, first);
    for (int i = 1; i <= EVQ_MARGIN; i++) {
        __builtin_memcpy(first - i * EVQ_PLANES, first, EVQ_PLANES);
        __builtin_memcpy(last + i * EVQ_PLANES, last, EVQ_PLANES);
    }
}
