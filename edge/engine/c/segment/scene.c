/* The jobs that have an empty scene: answering for each object in front of it, or for the whole picture. */
#include "scene.h"

enum { UNIT_GAIN = 1 << EVQ_GAIN_BITS, SLIVER = 5, USUAL_OBJECTS = 32 };
enum {
    LEAST_PART = 10,  /* Each part of a clump is at least one in this many of its cells. */
    CLUMP_RATIO = 160 /* In 256ths, as the rival ratio is. A part that is cut off matches worse than one that is whole. */
};
enum { STRIP = 16 }; /* An object is cut out this many rows at a time. */

/* The work area in its parts. Shrinking, segmenting, cutting out and encoding take turns in the last of it. */
typedef struct {
    evq_scene scene;
    void *cutting;
    uint8_t *strip;
    evq_object *objects;
    evq_match *matches;
    evq_region *spare; /* for a part of an object, or for a scene that has none */
    evq_arena scratch;
} parts;

static int finds_objects(const evq_call *call) { return call->context->gallery->job == evq_objects_job; }

static int32_t most_objects(const evq_context *context) {
    if (context->most_objects < 1) return USUAL_OBJECTS;
    return context->most_objects < EVQ_MOST_OBJECTS ? context->most_objects : EVQ_MOST_OBJECTS;
}

evq_arena evq_plan_scene(evq_call *call, evq_scene *scene, int keeps_pixels) {
    evq_arena *arena = &call->arena;
    scene->width = call->context->gallery->scene_width, scene->height = call->context->gallery->scene_height;
    const uint64_t area = (uint64_t)(scene->width * scene->height);
    const int32_t most = most_objects(call->context);
    scene->labels = (uint8_t *)evq_take(arena, area / (EVQ_CELL * EVQ_CELL));
    scene->found = (evq_objects *)evq_take(arena, offsetof(evq_objects, regions) + (size_t)most * sizeof(evq_region));
    const evq_arena before = *arena;
    scene->pixels = (uint8_t *)evq_take(arena, 3 * area);
    const evq_arena after = *arena;
    evq_arena shrinking = after;
    evq_shrinker_start(&scene->shrinker, &call->frame, scene->width, scene->height, call->context->simd, &shrinking);
    scene->foreground = evq_take(arena, evq_foreground_work_bytes(scene->width, scene->height, most));
    if (shrinking.used > arena->used) arena->used = shrinking.used;
    return keeps_pixels ? after : before;
}

static void lay_out(evq_call *call, parts *p) {
    const evq_gallery *gallery = call->context->gallery;
    const uint64_t most = finds_objects(call) ? (uint64_t)most_objects(call->context) : 1;
    p->objects = (evq_object *)evq_take(&call->arena, most * sizeof(evq_object));
    p->matches = (evq_match *)evq_take(&call->arena, (most + 1) * (uint64_t)call->k * sizeof(evq_match));
    p->spare = (evq_region *)evq_take(&call->arena, sizeof(evq_region));
    evq_arena encoding = evq_plan_scene(call, &p->scene, 1);
    evq_arena cutting = p->scratch = evq_take_state(call, &encoding);
    if (finds_objects(call)) {
        p->cutting = evq_take(&cutting, evq_cutting_bytes(p->scene.width, p->scene.height));
        p->strip = (uint8_t *)evq_take(&cutting, 3 * STRIP * (uint64_t)gallery->view_width);
    }
    if (encoding.used > call->arena.used) call->arena.used = encoding.used;
    if (cutting.used > call->arena.used) call->arena.used = cutting.used;
}

/* Teaching leaves the drift out, as `add` does. */
void evq_find_objects(const evq_call *call, const evq_scene *scene) {
    const evq_gallery *gallery = call->context->gallery;
    evq_drift *drift = call->rows || !call->context->drift || !call->context->drift->planes ? NULL : call->context->drift;
    const int32_t rate = !drift || drift->rate < 0 ? 0 : drift->rate < 256 ? drift->rate : 256;
    evq_shrink(&scene->shrinker, scene->pixels);
    evq_end_stage(call->context);
    for (int i = 0; i < 4; i++) scene->found->pose[i] = drift ? drift->pose[i] : 0;
    evq_segment(scene->pixels, scene->width, scene->height, gallery->looks, gallery->look_count,
                drift ? drift->planes : NULL, rate, scene->found, most_objects(call->context), scene->labels,
                scene->foreground, call->context->simd);
    for (int i = 0; drift && i < 4; i++) drift->pose[i] = scene->found->pose[i];
}

static void add_rows(const evq_call *call, const uint8_t *planes, int32_t top, int32_t count, int32_t width) {
    const evq_rows rows = {{planes, planes + count * width, planes + 2 * count * width}, top, count, width};
    call->context->gallery->method->add_rows(call->state, call->context, rows);
}

/* rotation: in sixteenths of a turn. */
static void encode(evq_call *call, const parts *p, const evq_region *region, int rotation) {
    static const int16_t cosines[16] = {256, 237, 181, 98, 0, -98, -181, -237, -256, -237, -181, -98, 0, 98, 181, 237};
    const evq_context *context = call->context;
    const evq_scene *scene = &p->scene;
    const int32_t width = context->gallery->view_width, height = context->gallery->view_height;
    if (finds_objects(call)) {
        evq_start_cut(scene->pixels, scene->width, scene->height, scene->labels, region, cosines[rotation],
                      cosines[(rotation + 12) % 16], width, height, p->cutting);
        for (int32_t top = 0; top < height; top += STRIP) {
            const int32_t count = height - top < STRIP ? height - top : STRIP;
            evq_cut_rows(p->cutting, top, count, p->strip, context->simd);
            add_rows(call, p->strip, top, count, width);
        }
    } else {
        add_rows(call, scene->pixels, 0, scene->height, scene->width);
    }
    call->self_distortion = context->gallery->method->encode(call->state, context, p->scratch);
}

/* The method's columns of one rotation of an entry. */
static void find_rows(const evq_gallery *gallery, const uint8_t *const *columns, size_t code, const uint8_t **rows) {
    for (int c = 0; c < EVQ_TOLERANCES; c++) {
        const size_t bytes = (size_t)(gallery->row_bytes[c] / gallery->rotations);
        rows[c] = bytes ? columns[c] + code * bytes : NULL;
    }
}

/* An entry's distance is its nearest rotation's, changed by how well the outline suits its label. */
static void scan_objects(const evq_call *call, const evq_codes *entries, uint32_t first, evq_topk *top) {
    const evq_gallery *gallery = call->context->gallery;
    const int32_t own = (int32_t)call->self_distortion;
    evq_codes rotations = {{NULL}, gallery->rotations};
    for (int32_t i = 0; i < entries->count; i++) {
        uint64_t key;
        evq_tolerance tolerance;
        __builtin_memcpy(&tolerance, entries->columns[EVQ_TOLERANCES] + (size_t)i * sizeof tolerance, sizeof tolerance);
        if (evq_outline_distance(call->measures, &tolerance, own, 0) >= top->bound) continue;
        evq_topk nearest = evq_topk_start(&key, 1, tolerance.discount ? EVQ_NO_BOUND : top->bound);
        find_rows(gallery, entries->columns, (size_t)i * (size_t)gallery->rotations, rotations.columns);
        gallery->method->scan(call->state, call->context, &rotations, 0, &nearest);
        if (!evq_topk_finish(&nearest)) continue;
        const uint32_t distance = evq_outline_distance(call->measures, &tolerance, own, (uint32_t)(key >> 32));
        evq_topk_offer(top, distance, first + (uint32_t)i);
    }
}

/* A region's central second moments, times the square of its cells: their sum, their difference and twice the mixed. */
typedef struct {
    double sum, difference, mixed;
} spread;

static spread spread_of(const evq_region *r) {
    const double cells = r->cells, xx = cells * r->xx - (double)r->x * r->x, yy = cells * r->yy - (double)r->y * r->y;
    const spread moments = {xx + yy, xx - yy, 2 * (cells * r->xy - (double)r->x * r->y)};
    return moments;
}

/* The whole degree along which it spreads most, found by turning its moments two degrees at a time. */
static int32_t angle_of(const evq_region *region) {
    const double cosine = 0.9993908270190958, sine = 0.03489949670250097;
    const spread moments = spread_of(region);
    double along = moments.difference, across = moments.mixed < 0 ? -moments.mixed : moments.mixed;
    int32_t degrees = 0;
    for (double turned; degrees < 90 && (turned = along * cosine + across * sine) > along; degrees++)
        across = across * cosine - along * sine, along = turned;
    return moments.mixed < 0 ? -degrees : degrees;
}

void evq_place_object(const evq_call *call, const evq_scene *scene, const evq_region *region, evq_object *object) {
    const evq_channel *whole = call->uncropped->channels, *part = call->frame.channels;
    const double left = call->context->crop[0] * whole->width + 0.5, across = (double)part->width * EVQ_CELL / scene->width;
    const double top = call->context->crop[1] * whole->height + 0.5, down = (double)part->height * EVQ_CELL / scene->height;
    const double area = region->cells * across * down + 0.5;
    object->left = (int32_t)(left + region->left * across), object->right = (int32_t)(left + region->right * across);
    object->top = (int32_t)(top + region->top * down), object->bottom = (int32_t)(top + region->bottom * down);
    object->x = (int32_t)(left + ((double)region->x / region->cells + 0.5) * across);
    object->y = (int32_t)(top + ((double)region->y / region->cells + 0.5) * down);
    object->area = area < INT32_MAX ? (int32_t)area : INT32_MAX;
    object->angle = angle_of(region), object->details = region;
}

/* A region with a neck may be two things that touch, so its parts are a rival to it, at the geometric mean of their
 * gaps. A thing with a waist of its own matches better whole. This is segmentation by recognition, as for letters. */
static void try_as_clump(evq_call *call, const parts *p, const evq_region *whole, evq_verdict *verdict) {
    const int32_t columns = p->scene.width / EVQ_CELL, count = p->scene.found->count;
    int32_t ends[2], sign = -1, mean = 1;
    if (verdict->gap < 1 || count == EVQ_MOST_OBJECTS || !evq_find_neck(p->scene.labels, columns, whole, ends)) return;
    for (; sign <= 1; sign += 2) {
        evq_beside_neck(p->scene.labels, columns, whole, ends, sign, p->spare);
        const int32_t cells = p->spare->cells;
        if (LEAST_PART * cells < whole->cells || LEAST_PART * (whole->cells - cells) < whole->cells) break;
        encode(call, p, p->spare, 0);
        evq_outline(p->scene.labels, columns, p->spare, call->measures, call->context->simd);
        mean *= evq_root(evq_judge(call, p->matches + count * call->k).gap);
    }
    evq_beside_neck(p->scene.labels, columns, whole, ends, 0, p->spare);
    if (sign > 1) evq_add_rival(call, verdict, (uint64_t)mean * CLUMP_RATIO / EVQ_UNIT);
}

static void search(evq_call *call, const parts *p) {
    const int32_t columns = p->scene.width / EVQ_CELL, rows = p->scene.height / EVQ_CELL,
                  count = finds_objects(call) ? p->scene.found->count : 0;
    *p->spare = (evq_region){0, rows * columns, 0, 0, columns, rows, UNIT_GAIN, 0, 0, 0, 0, 0};
    evq_answer *answer = call->answer;
    if (finds_objects(call)) call->scan = scan_objects, answer->scene = p->scene.found->state;
    for (int32_t i = 0; i == 0 || i < count; i++) {
        const evq_region *region = count ? p->scene.found->regions + i : p->spare;
        encode(call, p, region, 0);
        if (finds_objects(call)) evq_outline(p->scene.labels, columns, region, call->measures, call->context->simd);
        if (i + 1 >= count) evq_end_stage(call->context);
        evq_verdict *verdict = &p->objects[i].verdict;
        *verdict = evq_judge(call, p->matches + i * call->k);
        if (count && verdict->known) try_as_clump(call, p, region, verdict);
        if (count) evq_place_object(call, &p->scene, region, p->objects + i);
    }
    answer->verdict = p->objects[0].verdict, answer->object_count = count, answer->objects = p->objects;
    answer->empty = !p->scene.found->count && p->scene.found->state == EVQ_SCENE_OK;
    if (answer->empty) answer->verdict.known = answer->verdict.confidence = 0, answer->verdict.label = "";
}

static int is_whole(const evq_region *r, int32_t columns, int32_t rows) {
    return r->left && r->top && r->right < columns && r->bottom < rows;
}

EVQ_API int32_t evq_taught_object(const evq_region *first, int32_t count, int32_t columns, int32_t rows) {
    for (const evq_region *r = first + 1; r < first + count && !is_whole(first, columns, rows); r++) {
        const int apart =
            r->left > first->right || first->left > r->right || r->top > first->bottom || first->top > r->bottom;
        if (is_whole(r, columns, rows) && apart && (2 * r->cells > first->cells || is_broad(r, 10 * SLIVER)))
            return (int32_t)(r - first);
    }
    return 0;
}

static int store(evq_call *call, const parts *p) {
    const evq_gallery *gallery = call->context->gallery;
    if (!p->scene.found->count && (finds_objects(call) || p->scene.found->state == EVQ_SCENE_OK)) return EVQ_NO_OBJECT;
    const evq_region *region = p->scene.found->regions;
    region += evq_taught_object(region, p->scene.found->count, p->scene.width / EVQ_CELL, p->scene.height / EVQ_CELL);
    if (finds_objects(call)) evq_store_outline(p->scene.pixels, p->scene.width, p->scene.height, p->scene.labels, region, call->rows[EVQ_OUTLINES]);
    for (int rotation = 0; rotation < gallery->rotations; rotation++) {
        const uint8_t *rows[EVQ_COLUMNS];
        find_rows(gallery, (const uint8_t *const *)call->rows, (size_t)rotation, rows);
        encode(call, p, region, rotation);
        gallery->method->store(call->state, call->context, (uint8_t *const *)rows);
    }
    return EVQ_OK;
}

int evq_objects_job(evq_call *call) {
    parts p;
    lay_out(call, &p);
    if (!evq_fits(&call->arena)) return EVQ_SMALL_WORK;
    evq_find_objects(call, &p.scene);
    if (call->rows) return store(call, &p);
    search(call, &p);
    return EVQ_OK;
}

int evq_scene_job(evq_call *call) { return evq_objects_job(call); }
