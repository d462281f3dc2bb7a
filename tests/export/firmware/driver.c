/* Drives the public interface for test_interface.py. Every buffer has just the size that it claims, so that the
 * sanitizers see any step outside. Each line of input is a command, and each gets a line of output:
 *
 *     frame FORMAT WIDTH HEIGHT STRIDE BYTES, and then the bytes      search K      teach LABEL      forget LABEL
 *     room ENTRIES      work SHORTFALL      spoil OFFSET      clear      nulls      bound K      objects RATE
 *     zone NAME STATE      zones
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edge_vq_gallery.h"

static evq_context context;
static evq_frame frame;
static char *memory, *pixels;
static size_t shortfall;

/* It is misaligned, and full of rubbish. */
static void fit_work(int k) {
    size_t bytes = evq_work_bytes(&context, &frame, k);
    context.work_bytes = bytes > shortfall ? bytes - shortfall : 0;
    memory = (char *)memset(realloc(memory, context.work_bytes + 1), 0xa5, context.work_bytes + 1);
    context.work = memory + 1;
}

static void print_text(const char *text) {
    printf(" x");
    while (*text) printf("%02x", (unsigned char)*text++);
}

static void print_verdict(const evq_verdict *verdict) {
    printf(" %d %d %d %d", verdict->known, verdict->confidence, verdict->gap, verdict->match_count);
    print_text(verdict->label);
    for (int i = 0; i < verdict->match_count; i++) {
        printf(" %d", verdict->matches[i].distance);
        print_text(verdict->matches[i].name), print_text(verdict->matches[i].label);
    }
}

static void pass_nulls(void) {
    evq_answer answer;
    evq_context none = evq_open(NULL, NULL, 0), uncropped = context, workless = context;
    uncropped.crop[2] = 0, workless.work = NULL;
    printf("%d %d %d", evq_search(NULL, &frame, 1, &answer), evq_search(&none, &frame, 1, &answer),
           evq_search(&context, NULL, 1, &answer));
    printf(" %d %d", evq_search(&context, &frame, 1, NULL), evq_search(&uncropped, &frame, 1, &answer));
    printf(" %d %d %d", evq_teach(NULL, &frame, "a"), evq_forget(NULL, NULL), evq_wrap(NULL, EVQ_GREY, "", 1, 1, 1, 0));
    printf(" %d %d", evq_search(&workless, &frame, 1, &answer), evq_teach(&context, &frame, NULL));
}

int main(void) {
    context = evq_open(&evq_exported, NULL, 0);
    context.simd = EVQ_SIMD; /* as this file was compiled */
    for (char line[200], word[100] = ""; fgets(line, sizeof line, stdin); puts(""), *word = 0) {
        int a, width, height, stride;
        size_t bytes;
        evq_answer answer;
        if (sscanf(line, "frame %d %d %d %d %zu", &a, &width, &height, &stride, &bytes) == 5) {
            pixels = (char *)realloc(pixels, bytes ? bytes : 1);
            if (fread(pixels, 1, bytes, stdin) != bytes) return 1;
            printf("%d", evq_wrap(&frame, (evq_format)a, pixels, bytes, width, height, stride));
        } else if (sscanf(line, "search %d", &a) == 1) {
            fit_work(a);
            printf("%d", evq_search(&context, &frame, a, &answer));
            print_verdict(&answer.verdict);
        } else if (sscanf(line, "objects %d", &a) == 1) {
            static int16_t planes[EVQ_DRIFT_VALUES];
            static evq_drift drift;
            drift.planes = planes, drift.rate = a, context.drift = &drift;
            fit_work(2);
            printf("%d", evq_search(&context, &frame, 2, &answer));
            printf(" %d %d", answer.empty, answer.scene);
            for (const evq_object *one = answer.objects; one < answer.objects + answer.object_count; one++)
                printf(" %d %d %d %d %d %d %d %d %d", one->left, one->top, one->right, one->bottom, one->x, one->y,
                       one->area, one->angle, one->verdict.gap);
        } else if (!strncmp(line, "zones", 5)) {
            static int16_t planes[EVQ_DRIFT_VALUES];
            static evq_drift drift;
            drift.planes = planes, context.drift = &drift;
            fit_work(1);
            printf("%d", evq_search(&context, &frame, 1, &answer));
            for (int i = 0; i < answer.zone_count; i++) print_text(answer.zones[i].name), print_text(answer.zones[i].verdict.label);
        } else if (sscanf(line, "zone %49s %49s", word, word + 50) == 2) {
            fit_work(1);
            printf("%d", evq_teach_zone(&context, &frame, word, word + 50));
        } else if (!strncmp(line, "teach", 5)) {
            sscanf(line, "teach %99s", word);
            fit_work(1);
            printf("%d", evq_teach(&context, &frame, word));
        } else if (sscanf(line, "forget %99s", word) == 1) {
            printf("%d", evq_forget(&context, word));
        } else if (sscanf(line, "room %d", &a) == 1) {
            context.taught = (char *)calloc(1, (context.taught_bytes = EVQ_TAUGHT_BYTES((size_t)a)) + 1) + 1;
            printf("%d", context.taught_bytes == evq_taught_bytes(&evq_exported, a));
        } else if (sscanf(line, "bound %d", &a) == 1) {
            const evq_channel *first = frame.channels;
            printf("%zu %d", evq_work_bytes(&context, &frame, a), EVQ_WORK_BYTES(first->width, first->height, a));
        } else if (sscanf(line, "spoil %d", &a) == 1) {
            ((char *)context.taught)[a] ^= 0x40;
        } else if (!strncmp(line, "clear", 5)) {
            printf("%d", evq_forget(&context, NULL));
        } else if (!strncmp(line, "nulls", 5)) {
            pass_nulls();
        } else if (sscanf(line, "work %zu", &shortfall) != 1) {
            return 1;
        }
    }
    return 0;
}
