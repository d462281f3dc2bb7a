/* Ranking a query and judging its first match. The reference is edge/recognition/confidence.py. */
#include "library.h"

enum { COHORT_NEAREST = 4, UNIT = 256, OTHER_CLASS_RATIO = 192, MOST_RATIO = 8 * UNIT };

typedef struct {
    const char *start;
    size_t length;
} text;

/* NULL in Python's gallery. */
static const char *string_of(const evq_job *job, const char *const *strings, uint32_t entry) {
    const uint32_t built_in = (uint32_t)job->context->gallery->entries.count;
    return entry >= built_in ? job->taught.labels[entry - built_in] : strings ? strings[entry] : NULL;
}

static text label_of(const evq_job *job, uint32_t entry) {
    const evq_gallery *gallery = job->context->gallery;
    text label = {string_of(job, gallery->labels, entry), 0};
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
    const evq_job *job;
    text label;
} own_class;

static int is_of(const own_class *own, uint32_t entry) {
    const text label = label_of(own->job, entry);
    size_t same = 0;
    while (label.length == own->label.length && same < label.length && label.start[same] == own->label.start[same])
        same++;
    return same == own->label.length && same == label.length;
}

static uint32_t unless_own(const void *data, uint32_t distance, uint32_t entry) {
    return is_of((const own_class *)data, entry) ? EVQ_NO_BOUND : distance;
}

static int32_t rank(const evq_job *job, evq_topk top) {
    const evq_gallery *gallery = job->context->gallery;
    job->scan(job, &gallery->entries, 0, &top);
    job->scan(job, &job->taught.codes, (uint32_t)gallery->entries.count, &top);
    return evq_topk_finish(&top);
}

/* The distance of the nearest other class, or INT32_MAX. An entry with no label has none. */
static int32_t other_class_distance(const evq_job *job, const evq_verdict *verdict) {
    const own_class own = {job, label_of(job, (uint32_t)verdict->matches[0].entry)};
    if (!own.label.length) return INT32_MAX;
    for (int32_t i = 1; i < verdict->match_count; i++)
        if (!is_of(&own, (uint32_t)verdict->matches[i].entry)) return verdict->matches[i].distance;
    uint32_t others = (uint32_t)(job->context->gallery->entries.count + job->taught.codes.count);
    while (others && is_of(&own, others - 1)) others--;
    if (!others) return INT32_MAX; /* nothing would bound the scan */
    uint64_t key;
    evq_topk top = evq_topk_start(&key, 1, EVQ_NO_BOUND);
    top.adjustment.apply = unless_own, top.adjustment.data = &own;
    return rank(job, top) ? (int32_t)(key >> 32) : INT32_MAX;
}

static uint64_t positive(int64_t value) { return value > 0 ? (uint64_t)value : 0; }

/* The gap at which a match is as likely an impostor as not (cohort normalisation). */
static uint64_t even_gap(const evq_job *job, int64_t self_distortion) {
    const evq_gallery *gallery = job->context->gallery;
    uint64_t keys[COHORT_NEAREST];
    evq_topk top = evq_topk_start(keys, COHORT_NEAREST, EVQ_NO_BOUND);
    gallery->method->scan(job->state, job->context, &gallery->cohort, 0, &top);
    int64_t total = 0;
    for (int32_t i = evq_topk_finish(&top); i-- > 0;) total += (int64_t)(keys[i] >> 32) - self_distortion;
    return positive(total) * (uint32_t)gallery->even_ratio / (COHORT_NEAREST * UNIT);
}

static uint64_t weight_of(uint64_t gap, uint64_t other) {
    const uint64_t ratio = UNIT * (gap + 1) / (other + 1),
                   square = ratio < MOST_RATIO ? ratio * ratio : MOST_RATIO * MOST_RATIO;
    return square * square;
}

static int32_t confidence(int64_t gap, int64_t other_class, uint64_t even) {
    const uint64_t own = (uint64_t)UNIT * UNIT * UNIT * UNIT;
    const uint64_t others =
        weight_of(positive(gap), positive(other_class) * OTHER_CLASS_RATIO / UNIT) + weight_of(positive(gap), even);
    return (int32_t)(1000 * own / (own + others));
}

evq_verdict evq_judge(const evq_job *job, evq_match *matches) {
    const evq_context *context = job->context;
    evq_verdict verdict = {0, 0, 0, rank(job, evq_topk_start(job->keys, job->k, EVQ_NO_BOUND)), matches, ""};
    for (int32_t i = 0; i < verdict.match_count; i++) {
        const uint32_t entry = (uint32_t)job->keys[i];
        const evq_match match = {(int32_t)entry, (int32_t)(job->keys[i] >> 32),
                                 string_of(job, context->gallery->names, entry),
                                 string_of(job, context->gallery->labels, entry)};
        matches[i] = match;
    }
    if (!verdict.match_count) return verdict;
    const int64_t own = job->self_distortion;
    verdict.gap = (int32_t)(matches[0].distance - own);
    verdict.confidence = confidence(verdict.gap, other_class_distance(job, &verdict) - own, even_gap(job, own));
    verdict.known =
        context->threshold >= 0 ? verdict.gap <= context->threshold : verdict.confidence >= context->min_confidence;
    if (verdict.known) verdict.label = matches[0].label;
    return verdict;
}
