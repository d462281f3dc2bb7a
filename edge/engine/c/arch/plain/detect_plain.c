/* The detector's two loops for cores without vectors. detect.h describes them. */
#include "../dsp/packed.h"
#include "../../detect/detect.h"

int32_t evq_plain_screen(const uint8_t *const *rows, int32_t x, const int8_t *filter) {
    int32_t sum = 0;
    UNROLLED for (int y = 0; y < EVQ_SCREEN_SIDE; y++) {
        const int corner = evq_corner(y);
        const uint8_t *cell = rows[1 + y] + (1 + x + corner) * EVQ_PLANES;
        const int8_t *taps = filter + (y * EVQ_SCREEN_SIDE + corner) * EVQ_PLANES;
#ifdef EVQ_PACKED
        STEPPED(cell);
        STEPPED(taps);
        UNROLLED for (int at = corner; at < EVQ_SCREEN_SIDE - corner; at++, cell += EVQ_PLANES, taps += EVQ_PLANES)
            UNROLLED for (int i = 0; i < EVQ_PLANES; i += 4) {
                const uint32_t a = load_word(cell + i), b = load_word(taps + i);
                sum = (int32_t)smlad(odd_bytes(a), odd_signed(b), smlad(even_bytes(a), even_signed(b), (uint32_t)sum));
            }
#else
        UNROLLED for (int i = 0; i < (EVQ_SCREEN_SIDE - 2 * corner) * EVQ_PLANES; i++) sum += cell[i] * taps[i];
#endif
    }
    return sum;
}

/* Four centres at a time share each load of the features. */
void evq_plain_distances(const uint8_t *scaled, const uint8_t *centres, int32_t count, uint16_t *distances) {
    for (; count > 0; count -= 4, centres += 4 * EVQ_WINDOW_FEATURES, distances += 4) {
        uint32_t sums[4] = {0, 0, 0, 0};
#ifdef EVQ_PACKED
        UNROLLED for (int i = 0; i < EVQ_WINDOW_FEATURES; i += 4) {
            const uint32_t word = load_word(scaled + i);
            UNROLLED for (int c = 0; c < 4; c++)
                sums[c] = usada8(word, load_word(centres + c * EVQ_WINDOW_FEATURES + i), sums[c]);
        }
#else
        for (int i = 0; i < EVQ_WINDOW_FEATURES; i++)
            UNROLLED for (int c = 0; c < 4; c++)
                sums[c] += (uint32_t)__builtin_abs(scaled[i] - centres[c * EVQ_WINDOW_FEATURES + i]);
#endif
        UNROLLED for (int c = 0; c < 4; c++) distances[c] = (uint16_t)sums[c];
    }
}
