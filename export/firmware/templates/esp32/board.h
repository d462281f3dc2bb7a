/* An AI-Thinker ESP32-CAM: its camera, memory, flash and a button. For another board, change the pins. */
#include <driver/gpio.h>
#include <esp_camera.h>
#include <esp_heap_caps.h>
#include <esp_partition.h>
#include <string.h>

#include "edge_vq_console.h"

#define BUTTON GPIO_NUM_13 /* to ground. The board's own IO0 button cannot serve: that pin is the camera's clock */

enum { LESSONS = 20, SECTOR = 4096 };

static evq_console console;
static evq_drift drift;
static const esp_partition_t *flash; /* partitions.csv names it. Each half is a slot */

static esp_err_t start_camera(int has_psram) {
    camera_config_t config;
    memset(&config, 0, sizeof config);
    config.pin_pwdn = 32, config.pin_reset = -1, config.pin_xclk = 0, config.pin_sccb_sda = 26, config.pin_sccb_scl = 27;
    config.pin_d0 = 5, config.pin_d1 = 18, config.pin_d2 = 19, config.pin_d3 = 21;
    config.pin_d4 = 36, config.pin_d5 = 39, config.pin_d6 = 34, config.pin_d7 = 35;
    config.pin_vsync = 25, config.pin_href = 23, config.pin_pclk = 22;
    config.xclk_freq_hz = 20000000, config.ledc_timer = LEDC_TIMER_0, config.ledc_channel = LEDC_CHANNEL_0;
    config.pixel_format = PIXFORMAT_RGB565;
    config.frame_size = has_psram ? FRAMESIZE_QVGA : FRAMESIZE_QQVGA;
    config.fb_location = has_psram ? CAMERA_FB_IN_PSRAM : CAMERA_FB_IN_DRAM;
    config.fb_count = 1, config.grab_mode = CAMERA_GRAB_WHEN_EMPTY;
    return esp_camera_init(&config);
}

/* Static data may take only 160 kB. The chip's own memory is faster than PSRAM, so it is tried first. */
static void *allocate(size_t bytes) {
    void *memory = heap_caps_calloc(1, bytes, MALLOC_CAP_INTERNAL | MALLOC_CAP_8BIT);
    return memory ? memory : heap_caps_calloc(1, bytes, MALLOC_CAP_SPIRAM);
}

static int load_slot(int slot, void *taught, size_t bytes) {
    return !flash || bytes > flash->size / 2 || esp_partition_read(flash, slot * flash->size / 2, taught, bytes);
}

static int save_slot(int slot, const void *taught, size_t bytes) {
    return !flash || bytes > flash->size / 2 ||
           esp_partition_erase_range(flash, slot * flash->size / 2, (bytes + SECTOR - 1) / SECTOR * SECTOR) ||
           esp_partition_write(flash, slot * flash->size / 2, taught, bytes);
}

/* Returns NULL, or what went wrong. The camera starts first, since it needs the chip's own memory. */
static const char *start_board(void (*print)(const char *text)) {
    const int has_psram = heap_caps_get_total_size(MALLOC_CAP_SPIRAM) > 0;
    if (start_camera(has_psram) != ESP_OK) return "The camera did not start. Check its cable, and the pins in board.h.\n";
    const size_t work_bytes = has_psram ? EVQ_WORK_BYTES(320, 240, 1) : EVQ_WORK_BYTES(160, 120, 1);
    evq_context *context = &console.context;
    *context = evq_open(&evq_exported, allocate(work_bytes), work_bytes);
    context->taught = allocate(context->taught_bytes = EVQ_TAUGHT_BYTES(LESSONS));
    if (!context->work || !context->taught) return "This gallery needs more memory than is free. Turn PSRAM on.\n";
    drift.planes = (int16_t *)heap_caps_calloc(EVQ_DRIFT_VALUES, sizeof(int16_t), MALLOC_CAP_SPIRAM);
    drift.rate = 16;                             /* as for four frames a second */
    if (drift.planes) context->drift = &drift; /* an empty scene then follows the light */

    gpio_reset_pin(BUTTON); /* this turns its pull-up on */
    gpio_set_direction(BUTTON, GPIO_MODE_INPUT);
    flash = esp_partition_find_first(ESP_PARTITION_TYPE_DATA, ESP_PARTITION_SUBTYPE_ANY, "taught");
    console.print = print, console.load = load_slot, console.save = save_slot;
    evq_console_start(&console);
    return NULL;
}

/* Reads the button, and answers for one frame. */
static void look(void) {
    static int was_down;
    const int is_down = !gpio_get_level(BUTTON);
    if (is_down && !was_down) evq_console_press(&console);
    was_down = is_down;

    camera_fb_t *picture = esp_camera_fb_get();
    if (!picture) {
        console.print("The camera gave no frame.\n");
        return;
    }
    evq_frame frame; /* if the buffer is too short for it, the step says so */
    evq_wrap(&frame, EVQ_RGB565_BE, picture->buf, picture->len, (int32_t)picture->width, (int32_t)picture->height, 0);
    evq_console_step(&console, &frame);
    esp_camera_fb_return(picture);
}
