/* What an export's work area must hold, for export/firmware/memory.py. */
#include "../arch/kernels.h"
#include "../include/edge_vq.h"

/* evq_work_bytes for a frame that need not exist, since no pixel is read. */
EVQ_API size_t evq_work_bytes_for(const evq_context *context, int32_t format, int32_t width, int32_t height, int32_t k) {
    evq_frame frame;
    evq_wrap(&frame, (evq_format)format, context, SIZE_MAX, width, height, 0);
    return evq_work_bytes(context, &frame, k);
}
