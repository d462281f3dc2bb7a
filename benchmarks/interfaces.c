/* For interfaces.py. Given WIDTH HEIGHT [ZONE] and an RGB frame on the standard input, it prints the seconds that an
 * export takes to be taught the frame, or null if it cannot be, and to answer for it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "edge_vq_gallery.h"

static double now(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int count, char **words) {
    static uint8_t taught[EVQ_TAUGHT_BYTES(1)];
    const int width = atoi(words[1]), height = atoi(words[2]);
    const size_t bytes = 3 * (size_t)width * height, work_bytes = EVQ_WORK_BYTES(width, height, 10);
    uint8_t *pixels = malloc(bytes);
    evq_context context = evq_open(&evq_exported, malloc(work_bytes), work_bytes);
    evq_frame frame;
    evq_answer answer;
    if (!fread(pixels, bytes, 1, stdin) || evq_wrap(&frame, EVQ_RGB, pixels, bytes, width, height, 0)) return 1;

    int searches = 0;
    double start = now();
    for (; now() - start < 0.05; searches++)
        if (evq_search(&context, &frame, 10, &answer)) return 1;
    const double searching = (now() - start) / searches;

    context.taught = taught, context.taught_bytes = sizeof taught, start = now();
    const int status = count > 3 ? evq_teach_zone(&context, &frame, words[3], "new") : evq_teach(&context, &frame, "new");
    if (status) printf("[null, %g]\n", searching);
    else printf("[%g, %g]\n", now() - start, searching);
}
