/* The detector's two loops for cores without vectors. detect.h describes them. */
#include "../dsp/packed.h"
#include "../../detect/detect.h"

enum { ROW = EVQ_WINDOW * EVQ_PLANES };

int32_t evq_plain_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter) {
    int32_t sum = 0;
    for (int y = 0; y < EVQ_WINDOW; y++, filter += ROW) {
        const uint8_t *cells = rows[y] + x * EVQ_PLANES;
#ifdef EVQ_PACKED
        IN_FOURS for (int i = 0; i < ROW; i += 4) {
            const uint32_t a = load_word(cells + i), b = load_word(filter + i);
            sum = (int32_t)smlad(odd_bytes(a), odd_signed(b), smlad(even_bytes(a), even_signed(b), (uint32_t)sum));
        }
#else
        for (int i = 0; i < ROW; i++) sum += cells[i] * filter[i];
#endif
    }
    return sum;
}

/* Four centres at a time share each load of the features. */
void evq_plain_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *distances) {
    for (; count > 0; count -= 4, centres += 4 * EVQ_WINDOW_FEATURES, distances += 4) {
        uint32_t sums[4] = {0, 0, 0, 0};
#ifdef EVQ_PACKED
        IN_FOURS for (int i = 0; i < EVQ_WINDOW_FEATURES; i += 4) {
            const uint32_t word = load_word(scaled + i);
            UNROLLED for (int c = 0; c < 4; c++) sums[c] = usada8(word, load_word(centres + c * EVQ_WINDOW_FEATURES + i), sums[c]);
        }
#else
        for (int i = 0; i < EVQ_WINDOW_FEATURES; i++)
            UNROLLED for (int c = 0; c < 4; c++) sums[c] += (uint32_t)__builtin_abs(scaled[i] - centres[c * EVQ_WINDOW_FEATURES + i]);
#endif
        UNROLLED for (int c = 0; c < 4; c++) distances[c] = (uint16_t)sums[c];
    }
}
