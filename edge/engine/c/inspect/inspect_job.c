/* The job of inspection: from a frame to a verdict on the whole picture, or on each object before an empty scene. */
#include "../segment/scene.h"
#include "inspect_cut.h"

/* The gallery's tables and parameters, as edge/recognition/inspection.py orders them. */
enum { RELIEFS, FILTERS, MEANS, WHITENERS, WHOLE };
enum { LIMIT, REACH, ASPECT, WINDOW };

enum { GRID = EVQ_PART_GRID, CELLS = EVQ_PART_CELLS, EVEN_MARGIN = 100 };

/* The picture is not needed once it is described. */
typedef union {
    evq_part part;
    evq_description description;
} subject;

/* The work area in its parts. Cutting and the other steps take turns in the last of it. */
typedef struct {
    subject *subject;
    evq_part_work *work;
    evq_arena cutting;
} bench;

static bench take_bench(const evq_call *call, evq_arena *arena) {
    bench taken;
    taken.subject = (subject *)evq_take(arena, sizeof(subject));
    evq_arena counted = taken.cutting = *arena;
    evq_plan_cut(&call->frame, call->context->simd, &counted);
    taken.work = (evq_part_work *)evq_take(arena, sizeof(evq_part_work));
    if (counted.used > arena->used) arena->used = counted.used;
    return taken;
}

/* A line of a window's grid, in EVQ_WHOLE_SIDE-ths of the frame. */
static int32_t position(int32_t line, int32_t start, int32_t length, int32_t size) {
    return (int32_t)(((int64_t)start * GRID + (int64_t)line * length) * EVQ_WHOLE_SIDE / ((int64_t)size * GRID));
}

static evq_box box_of(const evq_frame *frame, evq_window window, evq_box cells) {
    const int32_t width = frame->channels->width, height = frame->channels->height;
    const evq_box box = {position(cells.left, window.left, window.width, width),
                         position(cells.top, window.top, window.height, height),
                         position(cells.right, window.left, window.width, width),
                         position(cells.bottom, window.top, window.height, height)};
    return box;
}

/* Clears the cells that are joined to one, and returns their box with the cell's width that smoothing reaches. */
static evq_box take_patch(uint8_t *hot, int32_t seed, uint16_t *pending) {
    evq_box box = {GRID, GRID, 0, 0};
    int32_t count = 1;
    for (pending[0] = (uint16_t)seed, hot[seed] = 0; count;) {
        const int32_t cell = pending[--count], column = cell % GRID, row = cell / GRID;
        const evq_box near = {column - (column > 0), row - (row > 0), column + 1 + (column + 1 < GRID),
                              row + 1 + (row + 1 < GRID)};
        if (near.left < box.left) box.left = near.left;
        if (near.top < box.top) box.top = near.top;
        if (near.right > box.right) box.right = near.right;
        if (near.bottom > box.bottom) box.bottom = near.bottom;
        for (int32_t y = near.top; y < near.bottom; y++)
            for (int32_t i = y * GRID + near.left; i < y * GRID + near.right; i++)
                if (hot[i]) hot[i] = 0, pending[count++] = (uint16_t)i;
    }
    return box;
}

/* The boxes of the patches over the limit, the hottest first. Rounding may leave the one such cell just under it. */
static void find_defects(const evq_frame *frame, evq_window window, evq_part_work *work, evq_inspection *found) {
    uint8_t *hot = work->planes[0];
    for (int32_t i = 0; i < CELLS; i++) hot[i] = found->heat[i] >= EVQ_HEAT_LIMIT - 1 ? found->heat[i] : 0;
    while (found->defect_count < EVQ_MOST_DEFECTS) {
        uint8_t most = 0;
        int32_t seed = 0;
        for (int32_t i = 0; i < CELLS; i++) most = hot[i] > most ? hot[i] : most;
        if (!most) return;
        while (hot[seed] != most) seed++;
        const evq_box box = box_of(frame, window, take_patch(hot, seed, work->sums[0]));
        const evq_box inside = {evq_clamped(box.left, 0, EVQ_WHOLE_SIDE), evq_clamped(box.top, 0, EVQ_WHOLE_SIDE),
                                evq_clamped(box.right, 0, EVQ_WHOLE_SIDE), evq_clamped(box.bottom, 0, EVQ_WHOLE_SIDE)};
        found->defects[found->defect_count++] = inside;
    }
}

static evq_verdict no_verdict(evq_inspection *found) {
    evq_verdict verdict;
    __builtin_memset(found, 0, sizeof *found), __builtin_memset(&verdict, 0, sizeof verdict);
    verdict.label = "", verdict.inspection = found;
    return verdict;
}

/* Judges the picture on the bench. Its confidence is a half at the limit, and three quarters EVEN_MARGIN from it. */
static evq_verdict inspect(const evq_call *call, const bench *at, evq_window window, evq_inspection *found) {
    const evq_gallery *gallery = call->context->gallery;
    const void *const *tables = gallery->tables;
    const int32_t simd = call->context->simd, *parameters = gallery->parameters;
    const int32_t limit = evq_clamped(parameters[LIMIT], EVQ_LEAST_LIMIT, EVQ_MOST_LIMIT);
    const evq_template model = {(const uint8_t *)tables[RELIEFS], (const int16_t *)tables[FILTERS], parameters[REACH],
                                gallery->rotations, parameters[ASPECT]};
    const evq_normal normal = {(const uint8_t *)tables[MEANS], (const int16_t *)tables[WHITENERS],
                               (const int16_t *)tables[WHOLE], limit};
    const evq_box everything = {0, 0, GRID, GRID};
    evq_verdict verdict = no_verdict(found);
    evq_pose pose = {1 << 16, 0, 0, 0, 1 << 16, 0};
    if (model.reach) evq_align_part(simd, &at->subject->part, &model, at->work, &pose, found->heat);
    evq_describe_part(simd, &at->subject->part, &pose, model.reach, at->work, &at->subject->description);
    verdict.gap = evq_judge_part(simd, &at->subject->description, &pose, &normal, at->work, found->heat);
    found->anomaly = (verdict.gap * 1000 + limit - 1) / limit;
    found->window = box_of(&call->frame, window, everything);
    const int is_defect = found->anomaly > 1000;
    const int32_t margin = is_defect ? found->anomaly - 1000 : 1000 - found->anomaly;
    verdict.known = 1, verdict.label = is_defect ? "defect" : "good";
    verdict.confidence = 1000 - 500 * EVEN_MARGIN / (EVEN_MARGIN + margin);
    if (is_defect) find_defects(&call->frame, window, at->work, found);
    return verdict;
}

static int has_learned(const evq_call *call) { return call->context->gallery->tables[MEANS] != NULL; }

int evq_inspection_job(evq_call *call) {
    evq_inspection *found = (evq_inspection *)evq_take(&call->arena, sizeof *found);
    const bench at = take_bench(call, &call->arena);
    if (call->rows) return EVQ_BAD_ARGUMENT;
    if (!evq_fits(&call->arena)) return EVQ_SMALL_WORK;
    const evq_window window = {0, 0, call->frame.channels->width, call->frame.channels->height};
    evq_cut_part(&call->frame, window, call->context->simd, at.cutting, &at.subject->part);
    evq_end_stage(call->context);
    at.work->simd = call->context->simd;
    call->answer->verdict = has_learned(call) ? inspect(call, &at, window, found) : no_verdict(found);
    evq_end_stage(call->context);
    return EVQ_OK;
}

/* An object that the frame's edge cuts has no verdict, and nor has a crumb, which is under a quarter of the window. */
static evq_verdict inspect_object(const evq_call *call, const bench *at, const evq_outlined *object,
                                  evq_inspection *found) {
    const evq_region *region = object->region;
    const evq_channel *luma = call->frame.channels;
    const evq_window window = evq_window_around(&call->frame, object, call->context->gallery->parameters[WINDOW]);
    const int32_t columns = object->columns, rows = object->rows;
    const int is_whole = region->left && region->top && region->right < columns && region->bottom < rows;
    const int64_t across = region->right - region->left, down = region->bottom - region->top, side = window.width;
    const int is_crumb = 4 * across * luma->width < side * columns && 4 * down * luma->height < side * rows;
    if (!is_whole || is_crumb || !has_learned(call)) return no_verdict(found);
    evq_cut_part(&call->frame, window, call->context->simd, at->cutting, &at->subject->part);
    at->work->simd = call->context->simd;
    evq_isolate_part(&call->frame, window, object, at->work, &at->subject->part);
    return inspect(call, at, window, found);
}

/* The frame's verdict is its worst part's. It is not good while there are more parts than were inspected. */
int evq_belt_inspection_job(evq_call *call) {
    evq_answer *answer = call->answer;
    evq_inspection *found = (evq_inspection *)evq_take(&call->arena, (EVQ_MOST_PARTS + 1) * sizeof *found);
    evq_object *objects = (evq_object *)evq_take(&call->arena, EVQ_MOST_PARTS * sizeof *objects);
    evq_scene scene;
    evq_arena inspecting = evq_plan_scene(call, &scene, 0);
    const bench at = take_bench(call, &inspecting);
    if (inspecting.used > call->arena.used) call->arena.used = inspecting.used;
    if (call->rows) return EVQ_BAD_ARGUMENT;
    if (!evq_fits(&call->arena)) return EVQ_SMALL_WORK;

    evq_find_objects(call, &scene);
    const int32_t count = scene.found->count < EVQ_MOST_PARTS ? scene.found->count : (int32_t)EVQ_MOST_PARTS;
    const evq_verdict none = answer->verdict = no_verdict(found + EVQ_MOST_PARTS);
    for (int32_t i = 0; i < count; i++) {
        const evq_outlined object = {scene.found->regions + i, scene.labels, scene.width / EVQ_CELL,
                                     scene.height / EVQ_CELL};
        objects[i].verdict = inspect_object(call, &at, &object, found + i);
        evq_place_object(call, &scene, object.region, objects + i);
        if (found[i].anomaly > answer->verdict.inspection->anomaly) answer->verdict = objects[i].verdict;
    }
    answer->objects = objects, answer->object_count = count;
    answer->scene = count < scene.found->count ? (int32_t)EVQ_SCENE_FULL : scene.found->state;
    answer->empty = !count && answer->scene == EVQ_SCENE_USUAL;
    if (answer->scene != EVQ_SCENE_USUAL && !answer->verdict.inspection->defect_count) answer->verdict = none;
    evq_end_stage(call->context);
    return EVQ_OK;
}
