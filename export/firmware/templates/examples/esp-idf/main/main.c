/* Names what an ESP32-CAM sees. In the folder above this one, run: idf.py flash monitor
 *
 * Type `teach nut` to teach it, or hold a button between pin 13 and ground. It keeps what it learns in flash. */
#include <driver/uart.h>
#include <freertos/FreeRTOS.h>
#include <freertos/task.h>
#include <stdio.h>

#include "board.h"

static void print_text(const char *text) { fputs(text, stdout); }

void app_main(void) {
    const char *failure = start_board(print_text);
    if (failure) {
        print_text(failure);
        return;
    }
    uart_driver_install(UART_NUM_0, 256, 0, 0, NULL, 0);
    for (char typed;;) {
        while (uart_read_bytes(UART_NUM_0, &typed, 1, 0) == 1 && !evq_console_type(&console, typed)) {}
        look();
        vTaskDelay(1); /* the idle task must run, or the watchdog complains */
    }
}
