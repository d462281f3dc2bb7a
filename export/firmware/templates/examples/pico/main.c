/* Names frames on a Pico or Pico 2. Those have no camera of their own, so frames come over USB until you put your
 * camera's driver in capture(). Read the answers with `cat /dev/ttyACM0`, and in another terminal:
 *
 *     stty -F /dev/ttyACM0 raw -echo
 *     echo teach nut > /dev/ttyACM0
 *     (printf '\002'; ffmpeg -v error -i photo.jpg -s 160x120 -pix_fmt rgb565be -f rawvideo -) > /dev/ttyACM0
 *
 * A button between pin 15 and ground teaches too. What it learns is kept at the end of flash. */
#include <hardware/flash.h>
#include <hardware/sync.h>
#include <pico/stdlib.h>
#include <stdio.h>
#include <string.h>

#include "edge_vq_console.h"

enum { WIDTH = 160, HEIGHT = 120, LESSONS = 20, BUTTON = 15, START_OF_FRAME = 2 };
enum { SLOT_BYTES = (EVQ_TAUGHT_BYTES(LESSONS) + FLASH_SECTOR_SIZE - 1) / FLASH_SECTOR_SIZE * FLASH_SECTOR_SIZE };

static uint8_t pixels[2 * WIDTH * HEIGHT], work[EVQ_WORK_BYTES(WIDTH, HEIGHT, 1)], taught[SLOT_BYTES];
static evq_console console;

/* Fills `pixels`, and returns whether the frame came whole. */
static int capture(void) {
    for (size_t i = 0; i < sizeof pixels; i++) {
        const int byte = getchar_timeout_us(1000000);
        if (byte < 0) return 0;
        pixels[i] = (uint8_t)byte;
    }
    return 1;
}

static void print_text(const char *text) { printf("%s", text); }

/* The last sector is left out, since a Pico 2's boot loader may write to it. */
static uint32_t offset_of(int slot) { return PICO_FLASH_SIZE_BYTES - FLASH_SECTOR_SIZE - (slot + 1) * SLOT_BYTES; }

static int load_slot(int slot, void *to, size_t bytes) {
    memcpy(to, (const void *)(XIP_BASE + offset_of(slot)), bytes);
    return 0;
}

/* Flash is written in whole pages, so `taught` is as long as a slot. No code may run from flash meanwhile. */
static int save_slot(int slot, const void *from, size_t bytes) {
    const uint32_t interrupts = save_and_disable_interrupts();
    flash_range_erase(offset_of(slot), SLOT_BYTES);
    flash_range_program(offset_of(slot), (const uint8_t *)from, SLOT_BYTES);
    restore_interrupts(interrupts);
    return memcmp(from, (const void *)(XIP_BASE + offset_of(slot)), bytes);
}

int main(void) {
    evq_frame frame;
    stdio_init_all();
    gpio_init(BUTTON), gpio_pull_up(BUTTON);
    evq_wrap(&frame, EVQ_RGB565_BE, pixels, sizeof pixels, WIDTH, HEIGHT, 0);
    console.context = evq_open(&evq_exported, work, sizeof work);
    console.context.taught = taught, console.context.taught_bytes = EVQ_TAUGHT_BYTES(LESSONS);
    console.print = print_text, console.load = load_slot, console.save = save_slot;
    evq_console_start(&console);
    for (int was_down = 0, is_down;; was_down = is_down) {
        if ((is_down = !gpio_get(BUTTON)) && !was_down) evq_console_press(&console);
        const int typed = getchar_timeout_us(20000);
        if (typed == START_OF_FRAME && capture()) evq_console_step(&console, &frame);
        else if (typed == START_OF_FRAME) print_text("The frame was cut short.\n");
        else if (typed >= 0) evq_console_type(&console, (char)typed);
    }
}
