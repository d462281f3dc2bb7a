/* Reading Python's arrays through the buffer protocol. ctypes calls these functions with the GIL held. */
#include "buffers.h"
#include "../search/library.h"
#include "../search/numbers.h"
#include "../thumbnail/thumbnail.h"

/* Where a contiguous array's first element lies. Any other array raises an exception. */
EVQ_API void *evq_address(PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)) return NULL;
    PyBuffer_Release(&view);
    return view.buf;
}

static void release_views(evq_loan *loan) {
    while (loan->view_count) PyBuffer_Release(loan->views + --loan->view_count);
}

int evq_borrow(evq_loan *loan, PyObject *planes, int32_t space) {
    const int count = PyTuple_Size(planes) == 3 ? 3 : 1;
    for (loan->view_count = 0; loan->view_count < count; loan->view_count++)
        if (PyObject_GetBuffer(PyTuple_GetItem(planes, loan->view_count), loan->views + loan->view_count, PyBUF_STRIDES))
            return release_views(loan), 0;
    for (int c = 0; c < 3; c++) {
        const Py_buffer *view = loan->views + c % count;
        const uint8_t *data = (const uint8_t *)view->buf + (view->ndim == 3 ? c * view->strides[2] : 0);
        loan->frame.channels[c] =
            (evq_channel){data, (int32_t)view->shape[1], (int32_t)view->shape[0], view->strides[0], view->strides[1]};
    }
    loan->frame.space = space, loan->thread = PyEval_SaveThread();
    return 1;
}

void evq_give_back(evq_loan *loan) {
    PyEval_RestoreThread(loan->thread);
    release_views(loan);
}

/* Each function below returns 0, a status, or the kibibytes of memory that it needs if it was given too few. */

static int32_t shrink(const evq_frame *frame, uint8_t *thumbnail, int32_t width, int32_t height, int32_t simd,
                      evq_arena arena) {
    for (int c = 0; c < 3; c++)
        if ((frame->channels[c].width | frame->channels[c].height) >= EVQ_MOST_SIDE) return EVQ_BAD_FRAME;
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, frame, width, height, simd, &arena);
    if (!evq_fits(&arena)) return (int32_t)(arena.used >> 10) + 1;
    evq_shrink(&shrinker, thumbnail);
    return 0;
}

/* Fills a (3, height, width) thumbnail. */
EVQ_API int32_t evq_thumbnail(PyObject *planes, int32_t space, uint8_t *thumbnail, int32_t width, int32_t height,
                              int32_t simd, void *memory, int32_t kibibytes) {
    evq_loan loan;
    if (!evq_borrow(&loan, planes, space)) return EVQ_BAD_FRAME;
    const evq_arena arena = evq_arena_of(memory, (size_t)kibibytes << 10);
    const int32_t status = shrink(&loan.frame, thumbnail, width, height, simd, arena);
    evq_give_back(&loan);
    return status;
}

static int32_t search(evq_context context, const evq_frame *frame, int32_t k, int32_t *memory, size_t bytes) {
    const size_t zones = context.gallery->job == evq_zones_job ? (size_t)context.gallery->parameters[0] : 0;
    const size_t peaks = context.gallery->job == evq_detector_job ? (size_t)context.gallery->parameters[3] : 0;
    const size_t kept = evq_numbers_bytes(k, context.gallery->look_count > 0) + 4 * EVQ_ZONE_NUMBERS * zones +
                        (sizeof(evq_region) + 4 * 4) * peaks;
    evq_answer answer;
    if (kept < bytes) context.work = (uint8_t *)memory + kept, context.work_bytes = bytes - kept;
    const int status = evq_search(&context, frame, k, &answer);
    if (status == EVQ_SMALL_WORK) return (int32_t)((kept + evq_work_bytes(&context, frame, k)) >> 10) + 1;
    if (!status) evq_write_numbers(&answer, memory);
    return status;
}

/* evq_search, on a frame that is cropped already. The answer goes to the start of `memory`, as numbers.h has it. */
EVQ_API int32_t evq_search_planes(PyObject *planes, int32_t space, const evq_context *context, int32_t k,
                                  int32_t *memory, int32_t kibibytes) {
    evq_loan loan;
    if (!evq_borrow(&loan, planes, space)) return EVQ_BAD_FRAME;
    const int32_t status = search(*context, &loan.frame, k, memory, (size_t)kibibytes << 10);
    evq_give_back(&loan);
    return status;
}
