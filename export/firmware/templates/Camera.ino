// Names what the camera shows. Send a label over the serial port to teach it, or the label after a minus to forget it.
#include <edge_vq_gallery.h>

enum { WIDTH = 160, HEIGHT = 120 };

static uint8_t pixels[2 * WIDTH * HEIGHT], work[EVQ_WORK_BYTES(WIDTH, HEIGHT, 1)], taught[EVQ_TAUGHT_BYTES(20)];
static evq_context context;
static evq_frame frame;

// Fill `pixels` from your camera here.
static void capture() {}

void setup() {
    Serial.begin(115200);
    context = evq_open(&evq_exported, work, sizeof work);
    context.taught = taught;
    context.taught_bytes = sizeof taught;
    evq_wrap(&frame, EVQ_RGB565_BE, pixels, sizeof pixels, WIDTH, HEIGHT, 0);
}

void loop() {
    capture();
    if (Serial.available()) {
        char line[EVQ_LABEL_BYTES + 2] = "";
        size_t length = Serial.readBytesUntil('\n', line, sizeof line - 1);
        if (length && line[length - 1] == '\r') line[length - 1] = 0;
        Serial.println(
            evq_explain(line[0] == '-' ? evq_forget(&context, line + 1) : evq_teach(&context, &frame, line)));
    }
    evq_answer answer;
    int status = evq_search(&context, &frame, 1, &answer);
    Serial.println(status != EVQ_OK ? evq_explain(status) : answer.verdict.known ? answer.verdict.label : "(unknown)");
}
