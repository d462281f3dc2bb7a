/* How much a picture shows: the mean squared Laplacian of its luma, pooled to 16×16.
 * Flat light, soft shading and noise all give little. */
#include "signature.h"

enum { GRID = 16 };

/* Each side is a multiple of 16, and at most 1,024. */
EVQ_API uint32_t evq_laplacian_energy(const uint8_t *luma, int32_t width, int32_t height) {
    enum { RUN = 64 }; /* columns that are summed at a time, which is at least one cell's */
    const int32_t across = width / GRID, down = height / GRID, run = RUN / across;
    uint8_t cells[GRID][GRID];
    for (int32_t row = 0; row < GRID; row++, luma += down * width)
        for (int32_t first = 0; first < GRID; first += run) {
            const int32_t count = first + run < GRID ? run : GRID - first;
            uint16_t columns[RUN] = {0}; /* at most 64 rows of 255 */
            for (int32_t y = 0; y < down; y++)
                for (int32_t x = 0; x < count * across; x++) columns[x] += luma[y * width + first * across + x];
            for (int32_t column = 0; column < count; column++) {
                uint32_t sum = 0;
                for (int32_t x = 0; x < across; x++) sum += columns[column * across + x];
                cells[row][first + column] = (uint8_t)(sum / (uint32_t)(across * down));
            }
        }
    uint32_t total = 0; /* at most 196 × 1,020² */
    for (int32_t y = 1; y < GRID - 1; y++)
        for (int32_t x = 1; x < GRID - 1; x++) {
            int32_t bend = 4 * cells[y][x] - cells[y - 1][x] - cells[y + 1][x] - cells[y][x - 1] - cells[y][x + 1];
            total += (uint32_t)(bend * bend);
        }
    return total / ((GRID - 2) * (GRID - 2));
}
