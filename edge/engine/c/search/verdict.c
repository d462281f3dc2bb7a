/* Ranking a query, and deciding how likely its first match is right and whether that makes it known. */
#include "library.h"

typedef struct {
    const char *start;
    size_t length;
} text;

/* NULL in Python's gallery. */
static const char *string_of(const evq_call *call, const char *const *strings, uint32_t entry) {
    const uint32_t built_in = (uint32_t)call->context->gallery->entries.count;
    return entry >= built_in ? call->taught.labels[entry - built_in] : strings ? strings[entry] : NULL;
}

static text label_of(const evq_call *call, uint32_t entry) {
    const evq_gallery *gallery = call->context->gallery;
    text label = {string_of(call, gallery->labels, entry), 0};
    if (label.start) {
        for (const volatile char *at = label.start; *at; at++) label.length++; /* volatile, or it becomes strlen */
        return label;
    }
    label.start = gallery->joined + gallery->offsets[entry]; /* the folder part of the name */
    label.length = gallery->offsets[entry + 1] - gallery->offsets[entry];
    while (label.length && label.start[--label.length] != '/') {}
    return label;
}

typedef struct {
    const evq_call *call;
    text label;
} own_class;

static int is_of(const own_class *own, uint32_t entry) {
    const text label = label_of(own->call, entry);
    size_t same = 0;
    while (label.length == own->label.length && same < label.length && label.start[same] == own->label.start[same])
        same++;
    return same == own->label.length && same == label.length;
}

static uint32_t unless_left_out(const void *context, uint32_t distance, uint32_t entry) {
    return entry + 1 == (uint32_t)((const evq_context *)context)->left_out ? EVQ_NO_BOUND : distance;
}

static uint32_t unless_own(const void *data, uint32_t distance, uint32_t entry) {
    const own_class *own = (const own_class *)data;
    return is_of(own, entry) ? EVQ_NO_BOUND : unless_left_out(own->call->context, distance, entry);
}

static int32_t rank(const evq_call *call, evq_topk top) {
    const evq_gallery *gallery = call->context->gallery;
    call->scan(call, &gallery->entries, 0, &top);
    call->scan(call, &call->taught.codes, (uint32_t)gallery->entries.count, &top);
    return evq_topk_finish(&top);
}

/* The distance of the nearest other class, or INT32_MAX. An entry with no label has no other class, because its
 * neighbours may show the same thing, as the frames of a walk do. */
static int32_t other_class_distance(const evq_call *call, const evq_verdict *verdict) {
    const own_class own = {call, label_of(call, (uint32_t)verdict->matches[0].entry)};
    if (!own.label.length) return INT32_MAX;
    for (int32_t i = 1; i < verdict->match_count; i++)
        if (!is_of(&own, (uint32_t)verdict->matches[i].entry)) return verdict->matches[i].distance;
    uint32_t others = (uint32_t)(call->context->gallery->entries.count + call->taught.codes.count);
    while (others && is_of(&own, others - 1)) others--;
    if (!others) return INT32_MAX; /* nothing would bound the scan */
    uint64_t key;
    evq_topk top = evq_topk_start(&key, 1, EVQ_NO_BOUND);
    top.adjustment.apply = unless_own, top.adjustment.data = &own;
    return rank(call, top) ? (int32_t)(key >> 32) : INT32_MAX;
}

static uint64_t positive(int64_t value) { return value > 0 ? (uint64_t)value : 0; }

/* The gap at which a match is as likely an impostor as not (cohort normalisation). A blank or plain picture is
 * near much of the cohort, so it must match closely. */
static uint64_t even_gap(const evq_call *call, int64_t self_distortion) {
    const evq_gallery *gallery = call->context->gallery;
    uint64_t keys[EVQ_COHORT_NEAREST];
    evq_topk top = evq_topk_start(keys, EVQ_COHORT_NEAREST, EVQ_NO_BOUND);
    gallery->method->scan(call->state, call->context, &gallery->cohort, 0, &top);
    int64_t total = 0;
    for (int32_t i = evq_topk_finish(&top); i-- > 0;) total += (int64_t)(keys[i] >> 32) - self_distortion;
    return positive(total) * (uint32_t)gallery->even_ratio / (EVQ_COHORT_NEAREST * EVQ_UNIT);
}

#define OWN_WEIGHT ((uint64_t)EVQ_UNIT * EVQ_UNIT * EVQ_UNIT * EVQ_UNIT)

static uint64_t weight_of(uint64_t gap, uint64_t other) {
    const uint64_t ratio = EVQ_UNIT * (gap + 1) / (other + 1),
                   square = ratio < EVQ_MOST_RATIO ? ratio * ratio : EVQ_MOST_RATIO * EVQ_MOST_RATIO;
    return square * square;
}

/* The first match's share of the weight, in thousandths. It, the nearest other class and an impostor each weigh their
 * gap to the power -4 (inverse distance weighting). The other class's gap is first scaled, as in Lowe's ratio test. */
static int32_t confidence(int64_t gap, int64_t other_class, uint64_t even, int32_t rival_ratio) {
    const uint64_t others = weight_of(positive(gap), positive(other_class) * (uint32_t)rival_ratio / EVQ_UNIT) +
                            weight_of(positive(gap), even);
    return (int32_t)(1000 * OWN_WEIGHT / (OWN_WEIGHT + others));
}

EVQ_API int32_t evq_confidence(int32_t gap, int32_t other_class, uint32_t even, int32_t rival_ratio) {
    return confidence(gap, other_class, even, rival_ratio);
}

EVQ_API int32_t evq_is_known(int32_t threshold, int32_t min_confidence, int32_t gap, int32_t confidence) {
    return threshold >= 0 ? gap <= threshold : confidence >= min_confidence;
}

static void decide(const evq_context *context, evq_verdict *verdict) {
    verdict->known = evq_is_known(context->threshold, context->min_confidence, verdict->gap, verdict->confidence);
    verdict->label = verdict->known ? verdict->matches[0].label : "";
}

void evq_add_rival(const evq_call *call, evq_verdict *verdict, uint64_t rival) {
    const uint64_t before = (uint64_t)verdict->confidence, weight = weight_of(positive(verdict->gap), rival);
    verdict->confidence = (int32_t)(1000 * OWN_WEIGHT * before / (1000 * OWN_WEIGHT + before * weight));
    decide(call->context, verdict);
}

evq_verdict evq_judge(const evq_call *call, evq_match *matches) {
    const evq_context *context = call->context;
    evq_topk top = evq_topk_start(call->keys, call->k, EVQ_NO_BOUND);
    if (context->left_out) top.adjustment.apply = unless_left_out, top.adjustment.data = context;
    evq_verdict verdict = {0, 0, 0, rank(call, top), matches, "", NULL};
    for (int32_t i = 0; i < verdict.match_count; i++) {
        const uint32_t entry = (uint32_t)call->keys[i];
        const evq_match match = {(int32_t)entry, (int32_t)(call->keys[i] >> 32),
                                 string_of(call, context->gallery->names, entry),
                                 string_of(call, context->gallery->labels, entry)};
        matches[i] = match;
    }
    if (!verdict.match_count) return verdict;
    const int64_t own = call->self_distortion;
    verdict.gap = (int32_t)(matches[0].distance - own);
    const own_class other = {call, {EVQ_OTHER, sizeof EVQ_OTHER - 1}};
    if (is_of(&other, (uint32_t)matches[0].entry)) return verdict;
    verdict.confidence = confidence(verdict.gap, other_class_distance(call, &verdict) - own, even_gap(call, own),
                                    context->gallery->rival_ratio);
    decide(context, &verdict);
    return verdict;
}
