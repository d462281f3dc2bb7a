/* Names each raw 320x240 YUYV frame that arrives on its standard input.
 *
 *     ffmpeg -v error -i photo.jpg -s 320x240 -pix_fmt yuyv422 -color_range tv -f rawvideo - | build/example
 */
#include <stdio.h>

#include "edge_vq_gallery.h"

enum { WIDTH = 320, HEIGHT = 240, MATCHES = 3 };

static uint8_t pixels[2 * WIDTH * HEIGHT], work[EVQ_WORK_BYTES(WIDTH, HEIGHT, MATCHES)];

static void print_verdict(const evq_verdict *verdict) {
    printf("%s, confidence %.3f\n", verdict->known ? verdict->label : "(unknown)", verdict->confidence / 1000.0);
    for (int i = 0; i < verdict->match_count; i++)
        printf("%11ld  %s\n", (long)verdict->matches[i].distance, verdict->matches[i].name);
}

int main(void) {
    evq_context context = evq_open(&evq_exported, work, sizeof work);
    evq_frame frame;
    evq_answer answer;
    evq_wrap(&frame, EVQ_YUYV, pixels, sizeof pixels, WIDTH, HEIGHT, 0);
    frame.space = EVQ_BT601_LIMITED; /* as ffmpeg and USB cameras give it */
    while (fread(pixels, sizeof pixels, 1, stdin)) {
        int status = evq_search(&context, &frame, MATCHES, &answer);
        if (status != EVQ_OK) {
            fprintf(stderr, "%s\n", evq_explain(status));
            return 1;
        }
        if (!answer.zone_count && !answer.object_count) print_verdict(&answer.verdict);
        for (int i = 0; i < answer.object_count; i++) print_verdict(&answer.objects[i].verdict);
        for (int i = 0; i < answer.zone_count; i++)
            printf("%s: ", answer.zones[i].name), print_verdict(&answer.zones[i].verdict);
    }
    return 0;
}
