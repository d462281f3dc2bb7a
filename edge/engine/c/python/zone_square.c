/* A zone's square, for teaching. */
#include "../zones/zones.h"
#include "buffers.h"

/* Returns as the functions of buffers.c do. A zone that is out of the frame leaves the square as it was. */
EVQ_API int32_t evq_zone_square(PyObject *planes, int32_t space, const int32_t *corners, uint8_t *square, int32_t simd,
                                void *memory, int32_t kibibytes) {
    evq_loan loan;
    if (!evq_borrow(&loan, planes, space)) return EVQ_BAD_FRAME;
    evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    evq_warp(&loan.frame, corners, simd, &arena, square);
    evq_give_back(&loan);
    return evq_fits(&arena) ? 0 : (int32_t)(arena.used >> 10) + 1;
}
