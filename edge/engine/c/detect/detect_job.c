/* The detector's job: from a frame's peaks to the objects of an answer. */
#include "detect.h"
#include "../search/library.h"

/* The logistic function in thousandths, for log odds that are not negative and count EVQ_HOT as 1. */
static int32_t logistic(int64_t log_odds) {
    static const int16_t halves[] = {500, 622, 731, 818, 881, 924, 953, 971, 982,
                                     989, 993, 996, 998, 998, 999, 999, 1000};
    enum { STEP = EVQ_HOT / 2, END = STEP * (sizeof halves / sizeof *halves - 1) };
    if (log_odds >= END) return 1000;
    const int32_t at = log_odds < 0 ? 0 : (int32_t)log_odds, below = halves[at / STEP];
    return below + (halves[at / STEP + 1] - below) * (at % STEP) / STEP;
}

/* How likely it is a thing, times how likely its label is then right. */
static int32_t confidence_of(const evq_detector *model, const evq_peak *peak) {
    const int32_t *limits = model->limits;
    const int32_t thing = logistic((int64_t)limits[EVQ_HEAT_SLOPE] * ((int64_t)peak->heat - limits[EVQ_HEAT_LEAST]));
    return thing * logistic((int64_t)limits[EVQ_LABEL_SLOPE] * peak->lead) / 1000;
}

static int shows_something_else(const evq_detector *model, const evq_peaks *found) {
    int64_t excess = 0;
    for (int32_t i = 0; i < found->count; i++)
        excess += (int64_t)found->peaks[i].heat - model->limits[EVQ_STRANGE_HEAT];
    return model->level_count && excess <= 0 && found->ground > model->limits[EVQ_STRANGE_GROUND];
}

/* From a peak's units to EVQ_WHOLE_SIDE-ths of a side, inside the frame. */
static int32_t fraction(int32_t at, int32_t extent) { return evq_clamped(at, 0, extent) * EVQ_WHOLE_SIDE / extent; }

/* From that to pixels of the uncropped frame, given where the crop starts and its length. */
static int32_t pixel(int32_t at, int32_t start, int32_t length) {
    return start + (int32_t)(((int64_t)at * length + EVQ_WHOLE_SIDE / 2) / EVQ_WHOLE_SIDE);
}

/* The region is for numbers.h: its number is the label's, and its box and centre are in EVQ_WHOLE_SIDE-ths. */
static void place(const evq_call *call, const evq_peaks *found, const evq_peak *peak, evq_region *r,
                  evq_object *object) {
    const evq_channel *whole = call->uncropped->channels, *part = call->frame.channels;
    const int32_t left = (int32_t)(call->context->crop[0] * whole->width + 0.5), across = found->extent[0];
    const int32_t top = (int32_t)(call->context->crop[1] * whole->height + 0.5), down = found->extent[1];
    r->number = peak->label, r->x = fraction(peak->x, across), r->y = fraction(peak->y, down);
    r->left = fraction(peak->x - peak->width / 2, across), r->right = fraction(peak->x + peak->width / 2, across);
    r->top = fraction(peak->y - peak->height / 2, down), r->bottom = fraction(peak->y + peak->height / 2, down);
    object->left = pixel(r->left, left, part->width), object->right = pixel(r->right, left, part->width);
    object->top = pixel(r->top, top, part->height), object->bottom = pixel(r->bottom, top, part->height);
    object->x = pixel(r->x, left, part->width), object->y = pixel(r->y, top, part->height);
    const int64_t area = (int64_t)(object->right - object->left) * (object->bottom - object->top);
    object->area = area < INT32_MAX ? (int32_t)area : INT32_MAX, object->details = r;
}

static void judge(const evq_context *context, const evq_detector *model, const evq_peak *peak, evq_verdict *verdict) {
    const char *const *labels = context->gallery->labels;
    verdict->confidence = confidence_of(model, peak);
    verdict->known = evq_is_known(context->threshold, context->min_confidence, 0, verdict->confidence);
    verdict->label = verdict->known && labels ? labels[peak->label] : "";
}

int evq_detector_job(evq_call *call) {
    const evq_context *context = call->context;
    const evq_detector model = evq_detector_of(context->gallery->tables, context->gallery->parameters);
    evq_answer *answer = call->answer;
    evq_peaks found;
    if (call->rows) return EVQ_BAD_ARGUMENT;
    found.peaks = (evq_peak *)evq_take(&call->arena, (uint64_t)model.most_peaks * sizeof(evq_peak));
    evq_arena after = call->arena; /* the objects take the place of the search's rows */
    evq_object *objects = (evq_object *)evq_take(&after, (uint64_t)model.most_peaks * sizeof *objects);
    evq_region *regions = (evq_region *)evq_take(&after, (uint64_t)model.most_peaks * sizeof *regions);
    if (!evq_fits(&after)) call->arena.size = 0;
    const int fits = evq_find_peaks(&model, &call->frame, context->simd, &call->arena, &found);
    if (after.used > call->arena.used) call->arena.used = after.used;
    if (!fits) return EVQ_SMALL_WORK;
    evq_end_stage(context); /* shrinking and the search run together, so they count as the first stage */
    evq_end_stage(context);

    const int is_unlike = shows_something_else(&model, &found);
    const int32_t count = is_unlike ? 0 : found.count;
    __builtin_memset(objects, 0, (size_t)count * sizeof *objects);
    __builtin_memset(regions, 0, (size_t)count * sizeof *regions);
    for (int32_t i = 0; i < count; i++) {
        place(call, &found, found.peaks + i, regions + i, objects + i);
        judge(context, &model, found.peaks + i, &objects[i].verdict);
    }
    if (count) answer->verdict = objects->verdict;
    answer->objects = objects, answer->object_count = count, answer->empty = model.level_count && !count && !is_unlike;
    answer->scene = is_unlike ? EVQ_SCENE_UNLIKE : found.is_full ? EVQ_SCENE_FULL : EVQ_SCENE_USUAL;
    return EVQ_OK;
}
