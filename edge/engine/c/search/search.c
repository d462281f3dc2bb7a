/* The way from a frame to an answer, and the work area that it takes. */
#include "library.h"
#include "../thumbnail/thumbnail.h"

void evq_end_stage(const evq_context *context) {
    if (context->on_stage) context->on_stage();
}

evq_arena evq_take_state(evq_call *call, evq_arena *arena) {
    const evq_method *method = call->context->gallery->method;
    call->state = evq_take(arena, method->state_bytes);
    const evq_arena scratch = *arena;
    evq_take(arena, method->scratch_bytes[call->context->simd != 0]);
    return scratch;
}

/* Hands the method its view, a strip at a time. Not inlined, so that its stack is free again for the steps after it. */
static EVQ_OUTLINED int add_view(evq_call *call, evq_arena scratch) {
    const evq_context *context = call->context;
    const int is_portrait = call->frame.channels[0].height > call->frame.channels[0].width;
    const int32_t width = is_portrait ? context->gallery->view_height : context->gallery->view_width;
    const int32_t height = is_portrait ? context->gallery->view_width : context->gallery->view_height;
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, &call->frame, width, height, context->simd, &scratch);
    const int32_t plane = shrinker.strip * width;
    uint8_t *strip = (uint8_t *)evq_take(&scratch, 3 * (uint64_t)plane);
    if (scratch.used > call->arena.used) call->arena.used = scratch.used;
    if (!evq_fits(&call->arena)) return 0;

    uint8_t *const rows[3] = {strip, strip + plane, strip + 2 * plane};
    for (int32_t top = 0; top < height; top += shrinker.strip) {
        const evq_rows part = {{rows[0], rows[1], rows[2]}, top, shrinker.strip, width};
        evq_shrink_strip(&shrinker, top, rows);
        context->gallery->method->add_rows(call->state, context, part);
    }
    return 1;
}

int evq_whole_job(evq_call *call) {
    const evq_context *context = call->context;
    const evq_method *method = context->gallery->method;
    evq_match *matches = (evq_match *)evq_take(&call->arena, (uint64_t)call->k * sizeof(evq_match));
    const evq_arena scratch = evq_take_state(call, &call->arena);
    if (!add_view(call, scratch)) return EVQ_SMALL_WORK;
    evq_end_stage(context);
    call->self_distortion = method->encode(call->state, context, scratch);
    evq_end_stage(context);
    if (call->rows) method->store(call->state, context, call->rows);
    else call->answer->verdict = evq_judge(call, matches);
    return EVQ_OK;
}

static void scan_codes(const evq_call *call, const evq_codes *entries, uint32_t first, evq_topk *top) {
    call->context->gallery->method->scan(call->state, call->context, entries, first, top);
}

int evq_run(evq_call *call, const evq_context *context, const evq_frame *frame, int32_t k) {
    const int status = frame && k >= 1 ? evq_cropped(frame, context->crop, &call->frame) : EVQ_BAD_ARGUMENT;
    if (status) return status;
    const int32_t most = context->gallery->entries.count + call->taught.capacity;
    call->context = context, call->uncropped = frame, call->scan = scan_codes;
    call->arena = evq_arena_of(context->work, context->work && (call->answer || call->rows) ? context->work_bytes : 0);
    call->k = k < most ? k : most ? most : 1;
    call->keys = (uint64_t *)evq_take(&call->arena, (uint64_t)call->k * sizeof(uint64_t));
    return context->gallery->job(call);
}

evq_context evq_open(const evq_gallery *gallery, void *work, size_t work_bytes) {
    evq_context context = {gallery, work, work_bytes, NULL, 0, NULL, {0, 0, 1, 1}, -1, 0, EVQ_SIMD, NULL, 0, 0};
    if (!gallery) return context;
    __builtin_memcpy(context.crop, gallery->crop, sizeof context.crop);
    context.threshold = gallery->threshold, context.min_confidence = gallery->min_confidence;
    return context;
}

size_t evq_work_bytes(const evq_context *context, const evq_frame *frame, int32_t k) {
    evq_call call;
    call.answer = NULL, call.rows = NULL;
    if (evq_open_taught(context, &call.taught) || evq_run(&call, context, frame, k) != EVQ_SMALL_WORK) return 0;
    return call.arena.used == (size_t)call.arena.used ? (size_t)call.arena.used : 0;
}

int evq_search(const evq_context *context, const evq_frame *frame, int32_t k, evq_answer *answer) {
    evq_call call;
    if (!answer) return EVQ_BAD_ARGUMENT;
    __builtin_memset(answer, 0, sizeof *answer);
    answer->verdict.label = "", answer->scene = EVQ_NO_SCENE;
    call.answer = answer, call.rows = NULL;
    const int status = evq_open_taught(context, &call.taught);
    return status ? status : evq_run(&call, context, frame, k);
}

const char *evq_explain(int status) {
    switch (status) {
    case EVQ_BAD_ARGUMENT: return "A pointer is NULL, k is under 1, or the crop is not four fractions in order.";
    case EVQ_BAD_FRAME: return "The frame's format, size or stride is wrong, or its buffer is too short.";
    case EVQ_SMALL_WORK: return "The work area is too small. evq_work_bytes gives the size.";
    case EVQ_BAD_TAUGHT:
        return "The taught buffer is damaged, or from another model or size. evq_forget(NULL) clears it.";
    case EVQ_FULL: return "The taught buffer has no room for another entry.";
    case EVQ_BAD_LABEL: return "A label has 1 to 31 bytes.";
    case EVQ_NO_OBJECT: return "No object stands out from the empty scene.";
    case EVQ_NO_ZONE: return "A lesson must name one of the gallery's zones, and that must be in view.";
    case EVQ_CANNOT_TEACH: return "This gallery learns only on a computer. Teach it there, and export it again.";
    default: return status < 0 ? "This is no status of edge-vq." : "Done.";
    }
}
