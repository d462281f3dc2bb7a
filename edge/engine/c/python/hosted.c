/* The methods whose views Python encodes: the index histograms, and a signature with a backbone. The rest of their
 * search is the library's, as for any other method. */
#include "../histogram/histogram.h"
#include "../search/library.h"
#include "buffers.h"

enum { MOST_CODE = 4096, MOST_AREA = 384 * 256 };

typedef struct {
    uint8_t code[MOST_CODE]; /* first, where a scan reads it */
    uint8_t planes[3][MOST_AREA];
    int32_t width, height;
} hosted;

static void add_rows(void *state, const evq_context *context, evq_rows rows) {
    hosted *s = (hosted *)state;
    (void)context;
    s->width = rows.width, s->height = rows.top + rows.count;
    for (int c = 0; c < 3; c++)
        __builtin_memcpy(s->planes[c] + rows.top * rows.width, rows.planes[c], (size_t)(rows.count * rows.width));
}

/* If the encoder raises an exception, the search ends on a code of zeros, and ctypes then raises that exception. */
static uint32_t encode(void *state, const evq_context *context, evq_arena scratch) {
    hosted *s = (hosted *)state;
    (void)scratch;
    __builtin_memset(s->code, 0, sizeof s->code);
    const int gil = PyGILState_Ensure();
    if (!PyErr_Occurred()) {
        PyObject *planes = PyMemoryView_FromMemory((char *)s->planes, sizeof s->planes, PyBUF_READ);
        PyObject *code = PyObject_CallFunction(context->gallery->encoder, "Nii", planes, s->width, s->height);
        Py_buffer view;
        if (code && !PyObject_GetBuffer(code, &view, PyBUF_SIMPLE)) {
            __builtin_memcpy(s->code, view.buf, (size_t)(view.len < MOST_CODE ? view.len : MOST_CODE));
            PyBuffer_Release(&view);
        }
        Py_DecRef(code);
    }
    PyGILState_Release(gil);
    return 0;
}

static void scan_signatures(void *state, const evq_context *context, const evq_codes *codes, uint32_t first,
                            evq_topk *top) {
    evq_signature_method.scan(state, context, codes, first, top);
}

/* The only parameter is the number of bins, and the only column holds the histograms. */
static void scan_histograms(void *state, const evq_context *context, const evq_codes *codes, uint32_t first,
                            evq_topk *top) {
    evq_histogram_offer(top, (const uint16_t *)state, (const uint16_t *)codes->columns[0],
                        context->gallery->parameters[0], codes->count, first, context->simd);
}

EVQ_API const evq_method evq_backbone_method = {sizeof(hosted), {0, 0}, add_rows, encode, scan_signatures, NULL};
EVQ_API const evq_method evq_histogram_method = {sizeof(hosted), {0, 0}, add_rows, encode, scan_histograms, NULL};
