/* The way from a frame to an answer, and the work area that it takes. */
#include "library.h"
#include "../thumbnail/thumbnail.h"

void evq_end_stage(const evq_context *context) {
    if (context->on_stage) context->on_stage();
}

evq_arena evq_take_state(evq_job *job, evq_arena *arena) {
    const evq_method *method = job->context->gallery->method;
    job->state = evq_take(arena, method->state_bytes);
    const evq_arena scratch = *arena;
    evq_take(arena, method->scratch_bytes[job->context->simd != 0]);
    return scratch;
}

int evq_look_at_whole(evq_job *job) {
    const evq_context *context = job->context;
    const evq_method *method = context->gallery->method;
    evq_match *matches = (evq_match *)evq_take(&job->arena, (uint64_t)job->k * sizeof(evq_match));
    const evq_arena scratch = evq_take_state(job, &job->arena);
    evq_arena shrinking = scratch; /* it is over before encoding starts */
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, &job->frame, EVQ_VIEW, EVQ_VIEW, context->simd, &shrinking);
    const int32_t plane = shrinker.strip * EVQ_VIEW;
    uint8_t *strip = (uint8_t *)evq_take(&shrinking, 3 * (uint64_t)plane);
    if (shrinking.used > job->arena.used) job->arena.used = shrinking.used;
    if (!evq_fits(&job->arena)) return EVQ_SMALL_WORK;

    uint8_t *const rows[3] = {strip, strip + plane, strip + 2 * plane};
    for (int32_t top = 0; top < EVQ_VIEW; top += shrinker.strip) {
        evq_shrink_strip(&shrinker, top, rows);
        method->add_rows(job->state, context, top, shrinker.strip, rows);
    }
    evq_end_stage(context);
    job->self_distortion = method->encode(job->state, context, scratch);
    evq_end_stage(context);
    if (job->rows) method->store(job->state, context, job->rows);
    else job->answer->verdict = evq_judge(job, matches);
    return EVQ_OK;
}

static void scan_codes(const evq_job *job, const evq_codes *entries, uint32_t first, evq_topk *top) {
    job->context->gallery->method->scan(job->state, job->context, entries, first, top);
}

/* With neither an answer nor rows, it only counts the work area. */
static int run(evq_job *job, const evq_context *context, const evq_frame *frame, int32_t k, evq_answer *answer,
               uint8_t *const *rows) {
    if (!context || !context->gallery || !frame || k < 1) return EVQ_BAD_ARGUMENT;
    int status = evq_cropped(frame, context->crop, &job->frame);
    if (!status) status = evq_open_taught(context, &job->taught);
    if (status) return status;
    const int32_t most = context->gallery->entries.count + job->taught.capacity;
    job->context = context, job->uncropped = frame, job->answer = answer, job->rows = rows, job->scan = scan_codes;
    job->arena = evq_arena_of(context->work, context->work && (answer || rows) ? context->work_bytes : 0);
    job->k = k < most ? k : most ? most : 1;
    job->keys = (uint64_t *)evq_take(&job->arena, (uint64_t)job->k * sizeof(uint64_t));
    return context->gallery->look(job);
}

evq_context evq_open(const evq_gallery *gallery, void *work, size_t work_bytes) {
    evq_context context = {gallery, work, work_bytes, NULL, 0, NULL, {0, 0, 1, 1}, -1, 0, EVQ_SIMD, NULL};
    if (!gallery) return context;
    __builtin_memcpy(context.crop, gallery->crop, sizeof context.crop);
    context.threshold = gallery->threshold, context.min_confidence = gallery->min_confidence;
    return context;
}

size_t evq_work_bytes(const evq_context *context, const evq_frame *frame, int32_t k) {
    evq_job job;
    if (run(&job, context, frame, k, NULL, NULL) != EVQ_SMALL_WORK) return 0;
    return job.arena.used == (size_t)job.arena.used ? (size_t)job.arena.used : 0;
}

int evq_search(const evq_context *context, const evq_frame *frame, int32_t k, evq_answer *answer) {
    evq_job job;
    if (!answer) return EVQ_BAD_ARGUMENT;
    __builtin_memset(answer, 0, sizeof *answer);
    answer->verdict.label = "", answer->scene = EVQ_NO_SCENE;
    return run(&job, context, frame, k, answer, NULL);
}

int evq_store(const evq_context *context, const evq_frame *frame, uint8_t *const rows[EVQ_COLUMNS]) {
    evq_job job;
    return run(&job, context, frame, 1, NULL, rows);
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
    default: return status < 0 ? "This is no status of edge-vq." : "Done.";
    }
}
