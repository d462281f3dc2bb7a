/* An answer as plain numbers, for Python and the simulator. edge/recognition/library.py reads them:
 * empty, scene and the count of objects; the verdict; and then each object's evq_region and verdict.
 * A verdict is known, confidence, gap and the count of matches, and then each match's entry and distance, and then
 * its evq_inspection if it has one. Last come the zones: each one's corners, and its verdict with room for one match. */
#ifndef EVQ_NUMBERS_H
#define EVQ_NUMBERS_H

#include "../include/edge_vq.h"
#include "../segment/foreground.h"

enum { EVQ_ZONE_NUMBERS = 14 };

/* Room for the numbers of any answer, but for its zones. */
static inline size_t evq_numbers_bytes(int32_t k, int has_objects) {
    const size_t verdict = 4 * (4 + 2 * (size_t)k);
    const size_t objects = has_objects ? EVQ_MOST_OBJECTS * (sizeof(evq_region) + verdict) : 0;
    return 4 * 3 + verdict + (EVQ_MOST_PARTS + 1) * sizeof(evq_inspection) + objects;
}

static inline int32_t *evq_write_verdict(const evq_verdict *verdict, int32_t *out) {
    *out++ = verdict->known, *out++ = verdict->confidence, *out++ = verdict->gap, *out++ = verdict->match_count;
    for (int32_t i = 0; i < verdict->match_count; i++)
        *out++ = verdict->matches[i].entry, *out++ = verdict->matches[i].distance;
    if (!verdict->inspection) return out;
    __builtin_memcpy(out, verdict->inspection, sizeof(evq_inspection));
    return out + sizeof(evq_inspection) / sizeof *out;
}

/* Returns their end. */
static inline int32_t *evq_write_numbers(const evq_answer *answer, int32_t *out) {
    *out++ = answer->empty, *out++ = answer->scene, *out++ = answer->object_count;
    out = evq_write_verdict(&answer->verdict, out);
    for (int32_t i = 0; i < answer->object_count; i++) {
        __builtin_memcpy(out, answer->objects[i].details, sizeof(evq_region));
        out = evq_write_verdict(&answer->objects[i].verdict, out + sizeof(evq_region) / sizeof *out);
    }
    for (int32_t i = 0; i < answer->zone_count; i++, out += EVQ_ZONE_NUMBERS) {
        __builtin_memcpy(out, answer->zones[i].corners, sizeof answer->zones->corners);
        out[12] = out[13] = 0;
        evq_write_verdict(&answer->zones[i].verdict, out + 8);
    }
    return out;
}

#endif
