// Names what an ESP32-CAM sees. Choose the board "AI Thinker ESP32-CAM", and open the serial monitor at 115200 baud.
// Type `teach nut` to teach it, or hold a button between pin 13 and ground. It keeps what it learns in flash.
#include <edge_vq_gallery.h>

#include "board.h"

static const char *failure;

static void print_text(const char *text) { Serial.print(text); }

void setup() {
    Serial.begin(115200);
    failure = start_board(print_text);
}

void loop() {
    if (failure) {
        print_text(failure);
        delay(2000);
        return;
    }
    while (Serial.available() && !evq_console_type(&console, (char)Serial.read())) {}
    look();
    delay(1);  // the idle task must run, or the watchdog resets the chip
}
