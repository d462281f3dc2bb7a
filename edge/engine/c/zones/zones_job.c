/* The job of saying which state each zone is in. Zones that are alike share one whole-picture gallery, their part. */
#include "zones.h"
#include "../thumbnail/thumbnail.h"

enum {
    LEVELS = 6,       /* by which a cell of the grid may differ through noise and compression */
    UNSETTLED = 8,    /* the camera may have moved once one cell in this many has changed */
    HAS_ANSWERED = 3  /* the value of a drift's pose that is 0 until it holds a frame, and then changes with each lesson */
};

/* What a stream keeps of each zone, in its drift's planes. After those come the grid as each zone was last answered,
 * and its luma as the camera was last followed. */
typedef struct {
    int32_t known, confidence, gap, entry, distance;
} kept_verdict;

/* A call of a part's own job. It lies in the work area, since the stack has no room for two calls. */
typedef struct {
    evq_context context;
    evq_frame frame;
    evq_call call;
    evq_answer answer;
} inner_call;

typedef struct {
    const evq_call *call;
    inner_call *inner;
    const evq_gallery *gallery;
    int32_t width, height;
    evq_zone *zones;
    evq_match *matches;
    uint8_t *grid, *square;
    evq_arena scratch; /* shrinking, following, warping and searching take turns in it */
} parts;

static evq_frame frame_of(const uint8_t *square) {
    evq_frame frame;
    evq_wrap(&frame, EVQ_YUV420, square, EVQ_SQUARE_BYTES, EVQ_SQUARE, EVQ_SQUARE, 0);
    return frame;
}

static evq_context context_of(const parts *p, const evq_gallery *part) {
    evq_arena rest = p->scratch;
    const size_t bytes = evq_fits(&rest) ? (size_t)(rest.size - rest.used) : 0;
    evq_context context = evq_open(part, (void *)(rest.start + (uintptr_t)rest.used), bytes);
    context.threshold = p->call->context->threshold, context.min_confidence = p->call->context->min_confidence;
    context.simd = p->call->context->simd;
    return context;
}

static EVQ_OUTLINED size_t part_bytes(const parts *p, const evq_gallery *part) {
    const evq_context context = context_of(p, part);
    const evq_frame frame = frame_of((const uint8_t *)p); /* no pixel of it is read */
    return evq_work_bytes(&context, &frame, 1);
}

static void need(evq_call *call, uint64_t used) {
    if (used > call->arena.used) call->arena.used = used;
}

static EVQ_OUTLINED void lay_out(evq_call *call, parts *p) {
    const evq_gallery *gallery = p->gallery = call->context->gallery;
    const uint64_t count = (uint64_t)gallery->parameters[EVQ_ZONE_COUNT];
    p->call = call, p->width = gallery->parameters[EVQ_GRID_WIDTH], p->height = gallery->parameters[EVQ_GRID_HEIGHT];
    p->zones = (evq_zone *)evq_take(&call->arena, count * sizeof(evq_zone));
    p->matches = (evq_match *)evq_take(&call->arena, count * sizeof(evq_match));
    p->inner = (inner_call *)evq_take(&call->arena, sizeof(inner_call));
    p->grid = (uint8_t *)evq_take(&call->arena, 3 * (uint64_t)(p->width * p->height));
    p->square = (uint8_t *)evq_take(&call->arena, EVQ_SQUARE_BYTES);
    evq_arena turn = p->scratch = call->arena;
    need(call, turn.used + 64 + evq_follow_bytes(p->width, p->height));
    const int32_t everything[8] = {0, 0, EVQ_WHOLE_SIDE, 0, EVQ_WHOLE_SIDE, EVQ_WHOLE_SIDE, 0, EVQ_WHOLE_SIDE};
    turn.size = 0;
    evq_warp(call->uncropped, everything, call->context->simd, &turn, NULL);
    need(call, turn.used + 4 * (uint64_t)call->uncropped->channels[0].width + 4096); /* other sizes take more weights */
}

/* Returns whether all fits, and does nothing otherwise. */
static EVQ_OUTLINED int fill_grid(evq_call *call, const parts *p) {
    evq_arena turn = p->scratch;
    evq_shrinker shrinker;
    evq_shrinker_start(&shrinker, call->uncropped, p->width, p->height, call->context->simd, &turn);
    need(call, turn.used);
    if (evq_fits(&call->arena)) evq_shrink(&shrinker, p->grid);
    return evq_fits(&call->arena);
}

static int32_t count_changes(const uint8_t *now, const uint8_t *before, int32_t count) {
    int32_t changes = 0;
    for (int32_t i = 0; i < count; i++) changes += now[i] > before[i] + LEVELS || before[i] > now[i] + LEVELS;
    return changes;
}

static int32_t cell_at(int32_t place, int32_t cells) {
    return place <= 0 ? 0 : place >= EVQ_WHOLE_SIDE ? cells - 1 : place * cells / EVQ_WHOLE_SIDE;
}

/* Counts the changed cells of a zone's box, or else takes them as they are now. */
static int32_t compare_box(const parts *p, const int32_t *corners, uint8_t *before, int take) {
    int32_t left = p->width, top = p->height, right = 0, bottom = 0, changes = 0;
    for (int i = 0; i < 8; i += 2) {
        const int32_t x = cell_at(corners[i], p->width), y = cell_at(corners[i + 1], p->height);
        left = x < left ? x : left, right = x > right ? x : right, top = y < top ? y : top, bottom = y > bottom ? y : bottom;
    }
    for (int32_t c = 0; c < 3; c++)
        for (int32_t y = top; y <= bottom && !changes; y++) {
            const int32_t at = (c * p->height + y) * p->width + left;
            if (take) __builtin_memcpy(before + at, p->grid + at, (size_t)(right + 1 - left));
            else changes += count_changes(p->grid + at, before + at, right + 1 - left);
        }
    return changes;
}

static EVQ_OUTLINED void prepare_part(const parts *p, int32_t part) {
    p->inner->context = context_of(p, p->gallery->parts + part), p->inner->frame = frame_of(p->square);
    p->inner->call.taught = evq_taught_of_part(p->gallery, &p->call->taught, part);
}

/* Runs a part's job on the square, for an answer or else to store its code in the call's rows. */
static int run_part(const parts *p, int32_t part) {
    evq_call *call = &p->inner->call;
    call->answer = &p->inner->answer, call->rows = p->call->rows;
    prepare_part(p, part);
    return evq_run(call, &p->inner->context, &p->inner->frame, 1);
}

/* Fills the square, unless the zone has no part or is out of the frame. */
static int warp(const parts *p, const int32_t *corners, int32_t part) {
    evq_arena turn = p->scratch;
    return part >= 0 && evq_warp(p->call->uncropped, corners, p->call->context->simd, &turn, p->square);
}

/* A zone that is untaught or out of the frame is unknown, and has no match. */
static kept_verdict ask(const parts *p, const evq_zone *zone, int32_t part) {
    kept_verdict kept = {0, 0, 0, -1, 0};
    const evq_verdict *found = &p->inner->answer.verdict;
    if (!warp(p, zone->corners, part) || run_part(p, part) || !found->match_count) return kept;
    kept.known = found->known, kept.confidence = found->confidence, kept.gap = found->gap;
    kept.entry = found->matches[0].entry, kept.distance = found->matches[0].distance;
    return kept;
}

/* Gives a match the name and label of a part's entry, if there is such an entry. */
static int name_match(const parts *p, int32_t part, evq_match *match) {
    const evq_gallery *gallery = p->gallery->parts + part;
    const evq_taught taught = evq_taught_of_part(p->gallery, &p->call->taught, part);
    const int32_t lesson = match->entry - gallery->entries.count;
    if (lesson >= taught.codes.count) return 0;
    if (lesson >= 0) match->name = match->label = taught.labels[lesson];
    else if (gallery->names) match->name = gallery->names[match->entry], match->label = gallery->labels[match->entry];
    return 1;
}

static EVQ_OUTLINED void set_verdict(const parts *p, const kept_verdict *kept, int32_t part, evq_match *match,
                                     evq_verdict *verdict) {
    match->entry = kept->entry, match->distance = kept->distance, match->name = match->label = "";
    const int has_match = part >= 0 && kept->entry >= 0 && name_match(p, part, match);
    __builtin_memset(verdict, 0, sizeof *verdict);
    verdict->known = kept->known && has_match, verdict->confidence = kept->confidence, verdict->gap = kept->gap;
    verdict->match_count = has_match, verdict->matches = match, verdict->label = verdict->known ? match->label : "";
}

/* Brings the pose up to date, and returns whether it changed. */
static int follow(const parts *p, int32_t *pose, uint8_t *followed) {
    const int32_t area = p->width * p->height, before[3] = {pose[0], pose[1], pose[2]};
    if (pose[HAS_ANSWERED] && UNSETTLED * count_changes(p->grid, followed, area) < area) return 0;
    evq_arena turn = p->scratch;
    evq_follow(p->gallery, p->grid, pose, evq_take(&turn, evq_follow_bytes(p->width, p->height)), p->call->context->simd);
    if (followed) __builtin_memcpy(followed, p->grid, (size_t)area);
    return pose[0] != before[0] || pose[1] != before[1] || pose[2] != before[2];
}

/* It follows the camera from the taught view, as `add` does. */
static int store(const parts *p, const evq_zone_row *row) {
    const uint16_t part = (uint16_t)row->part;
    int32_t pose[4] = {0, 0, 0, 0};
    follow(p, pose, NULL);
    evq_move_corners(p->gallery, pose, row->corners, p->zones->corners);
    if (!warp(p, p->zones->corners, row->part)) return EVQ_NO_ZONE;
    __builtin_memcpy(p->call->rows[EVQ_PARTS], &part, sizeof part);
    return run_part(p, row->part);
}

int evq_zones_job(evq_call *call) {
    parts p;
    lay_out(call, &p);
    /* Sizing a part goes deepest into the stack, so it is not a step of lay_out. */
    for (int32_t i = 0; i < p.gallery->part_count; i++) need(call, p.scratch.used + part_bytes(&p, p.gallery->parts + i));
    if (!fill_grid(call, &p)) return EVQ_SMALL_WORK;
    evq_end_stage(call->context);

    const int32_t count = p.gallery->parameters[EVQ_ZONE_COUNT];
    const evq_zone_row *rows = (const evq_zone_row *)p.gallery->tables[EVQ_ZONE_TABLE];
    if (call->rows) return store(&p, rows + call->zone);
    evq_drift *drift = call->context->drift && call->context->drift->planes ? call->context->drift : NULL;
    uint8_t *kept = drift ? (uint8_t *)drift->planes : NULL;
    uint8_t *answered = drift ? kept + (size_t)count * sizeof(kept_verdict) : NULL;
    int32_t at_rest[4] = {0, 0, 0, 0}, *pose = drift ? drift->pose : at_rest;
    const int32_t lessons = call->taught.revision % INT32_MAX + 1;
    const int asks_all =
        follow(&p, pose, drift ? answered + 3 * p.width * p.height : NULL) || pose[HAS_ANSWERED] != lessons;
    evq_end_stage(call->context);

    for (int32_t i = 0; i < count; i++) { /* boxes overlap, so all are compared before any is taken */
        evq_move_corners(p.gallery, pose, rows[i].corners, p.zones[i].corners);
        p.zones[i].has_changed = asks_all || compare_box(&p, p.zones[i].corners, answered, 0);
    }
    for (int32_t i = 0; i < count; i++) {
        evq_zone *zone = p.zones + i;
        kept_verdict verdict;
        if (zone->has_changed) verdict = ask(&p, zone, rows[i].part);
        else __builtin_memcpy(&verdict, kept + (size_t)i * sizeof verdict, sizeof verdict);
        if (zone->has_changed && drift) {
            __builtin_memcpy(kept + (size_t)i * sizeof verdict, &verdict, sizeof verdict);
            compare_box(&p, zone->corners, answered, 1);
        }
        zone->name = p.gallery->names ? p.gallery->names[i] : "";
        set_verdict(&p, &verdict, rows[i].part, p.matches + i, &zone->verdict);
    }
    pose[HAS_ANSWERED] = lessons;
    call->answer->zone_count = count, call->answer->zones = p.zones;
    return EVQ_OK;
}
