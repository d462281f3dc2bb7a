/* Stand-ins for the parts of Arduino, ESP-IDF, esp32-camera and the Pico SDK that the examples use, written from
 * those projects' headers. test_examples.py puts this file in the place of each header. It is no chip and no camera.
 *
 * Flash is the file `flash`, in which a write can only clear bits. Power fails once POWER bytes have been written.
 * PSRAM gives its bytes. A Pico's serial port is the standard input. For an ESP32 that holds a script, which the
 * camera reads up to each frame: `type TEXT`, `press`, `release`, `fail`, or `see` and then the pixels. */
#pragma once
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) || (fprintf(stderr, "broken: %s\n", #condition), exit(1), 0))

static inline long setting(const char *name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

enum { FLASH_BYTES = 1 << 19 };

static inline uint8_t *flash_memory(void) {
    static void *memory;
    if (!memory) memory = mmap(NULL, FLASH_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, open("flash", O_RDWR), 0);
    return (uint8_t *)memory;
}

static inline void erase_flash(size_t offset, size_t bytes) {
    (void)REQUIRE(offset % 4096 == 0 && bytes % 4096 == 0 && offset + bytes <= FLASH_BYTES);
    memset(flash_memory() + offset, 0xff, bytes);
}

static inline void write_flash(size_t offset, const void *from, size_t bytes) {
    static long written;
    for (size_t i = 0; i < bytes; i++) {
        if (written++ == setting("POWER", -1)) exit(0);
        flash_memory()[offset + i] &= ((const uint8_t *)from)[i];
    }
}

/* ESP-IDF. */
typedef int esp_err_t;
typedef enum { GPIO_NUM_13 = 13 } gpio_num_t;
typedef enum { GPIO_MODE_INPUT } gpio_mode_t;
typedef enum { ESP_PARTITION_TYPE_DATA = 1 } esp_partition_type_t;
typedef enum { ESP_PARTITION_SUBTYPE_ANY = 255 } esp_partition_subtype_t;
typedef struct {
    uint32_t size;
} esp_partition_t;
enum { ESP_OK, ESP_FAIL = -1, UART_NUM_0 = 0 };
enum { MALLOC_CAP_8BIT = 1 << 2, MALLOC_CAP_SPIRAM = 1 << 10, MALLOC_CAP_INTERNAL = 1 << 11 };

static struct {
    char typed[256];
    int read, is_pressed, is_lent;
    uint64_t pins;
    long internal_used, psram_used;
} board;

static inline size_t heap_caps_get_total_size(uint32_t caps) {
    return caps & MALLOC_CAP_SPIRAM ? (size_t)setting("PSRAM", 0) : 200000;
}

/* The chip's own heap is in pieces, of which the largest is about 110 kB. */
static inline void *heap_caps_calloc(size_t count, size_t size, uint32_t caps) {
    long *used = caps & MALLOC_CAP_SPIRAM ? &board.psram_used : &board.internal_used, bytes = (long)(count * size);
    if (*used + bytes > (long)heap_caps_get_total_size(caps) || (!(caps & MALLOC_CAP_SPIRAM) && bytes > 110000))
        return NULL;
    return *used += bytes, calloc(count, size);
}

static inline void use_pin(int pin) {
    if (pin >= 0) (void)REQUIRE(!(board.pins >> pin & 1)), board.pins |= (uint64_t)1 << pin;
}

static inline esp_err_t gpio_reset_pin(gpio_num_t pin) { return use_pin(pin), ESP_OK; }
static inline esp_err_t gpio_set_direction(gpio_num_t pin, gpio_mode_t mode) { return (void)pin, (void)mode, ESP_OK; }
static inline int gpio_get_level(gpio_num_t pin) { return (void)pin, !board.is_pressed; }

static inline const esp_partition_t *esp_partition_find_first(esp_partition_type_t type,
                                                              esp_partition_subtype_t subtype, const char *label) {
    static const esp_partition_t partition = {FLASH_BYTES};
    return (void)type, (void)subtype, strcmp(label, "taught") || access("flash", F_OK) ? NULL : &partition;
}

static inline esp_err_t esp_partition_read(const esp_partition_t *partition, size_t offset, void *to, size_t bytes) {
    return offset + bytes > partition->size ? ESP_FAIL : (memcpy(to, flash_memory() + offset, bytes), ESP_OK);
}

static inline esp_err_t esp_partition_erase_range(const esp_partition_t *partition, size_t offset, size_t bytes) {
    return (void)partition, erase_flash(offset, bytes), ESP_OK;
}

static inline esp_err_t esp_partition_write(const esp_partition_t *partition, size_t offset, const void *from,
                                            size_t bytes) {
    return offset + bytes > partition->size ? ESP_FAIL : (write_flash(offset, from, bytes), ESP_OK);
}

static inline esp_err_t uart_driver_install(int port, int received, int sent, int events, void *queue, int flags) {
    return (void)port, (void)sent, (void)events, (void)queue, (void)flags, !REQUIRE(received > 128);
}

static inline int uart_read_bytes(int port, void *to, uint32_t length, uint32_t ticks) {
    (void)port, (void)REQUIRE(length == 1 && ticks == 0);
    return board.typed[board.read] ? (*(char *)to = board.typed[board.read++], 1) : 0;
}

static inline void vTaskDelay(uint32_t ticks) { (void)ticks; }

/* esp32-camera. */
typedef enum { PIXFORMAT_RGB565, PIXFORMAT_YUV422 } pixformat_t;
typedef enum { FRAMESIZE_96X96, FRAMESIZE_QQVGA, FRAMESIZE_QVGA = 6 } framesize_t;
typedef enum { LEDC_TIMER_0 } ledc_timer_t;
typedef enum { LEDC_CHANNEL_0 } ledc_channel_t;
typedef enum { CAMERA_GRAB_WHEN_EMPTY, CAMERA_GRAB_LATEST } camera_grab_mode_t;
typedef enum { CAMERA_FB_IN_PSRAM, CAMERA_FB_IN_DRAM } camera_fb_location_t;

typedef struct {
    int pin_pwdn, pin_reset, pin_xclk, pin_sccb_sda, pin_sccb_scl;
    int pin_d7, pin_d6, pin_d5, pin_d4, pin_d3, pin_d2, pin_d1, pin_d0, pin_vsync, pin_href, pin_pclk, xclk_freq_hz;
    ledc_timer_t ledc_timer;
    ledc_channel_t ledc_channel;
    pixformat_t pixel_format;
    framesize_t frame_size;
    int jpeg_quality;
    size_t fb_count;
    camera_fb_location_t fb_location;
    camera_grab_mode_t grab_mode;
} camera_config_t;

typedef struct {
    uint8_t *buf;
    size_t len, width, height;
    pixformat_t format;
} camera_fb_t;

static inline camera_fb_t *frame_buffer(void) {
    static camera_fb_t buffer;
    return &buffer;
}

static inline esp_err_t esp_camera_init(const camera_config_t *config) {
    int pins[16];
    memcpy(pins, config, sizeof pins);
    for (int i = 0; i < 16; i++) use_pin(pins[i]);
    (void)REQUIRE(config->pixel_format == PIXFORMAT_RGB565 && config->fb_count == 1);
    camera_fb_t *buffer = frame_buffer();
    buffer->width = config->frame_size == FRAMESIZE_QVGA ? 320 : 160, buffer->height = buffer->width * 3 / 4;
    buffer->len = 2 * buffer->width * buffer->height;
    const uint32_t caps = config->fb_location == CAMERA_FB_IN_PSRAM ? MALLOC_CAP_SPIRAM : MALLOC_CAP_INTERNAL;
    buffer->buf = (uint8_t *)heap_caps_calloc(1, buffer->len, caps);
    return buffer->buf && !setting("NO_CAMERA", 0) ? ESP_OK : ESP_FAIL;
}

/* With one buffer, the driver has no frame to give until that is returned. */
static inline camera_fb_t *esp_camera_fb_get(void) {
    camera_fb_t *buffer = frame_buffer();
    (void)REQUIRE(!board.is_lent);
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        if (!strncmp(line, "type ", 5)) strcpy(board.typed, line + 5), board.read = 0;
        else if (!strcmp(line, "fail\n")) return NULL;
        else if (strcmp(line, "see\n")) board.is_pressed = !strcmp(line, "press\n");
        else return board.is_lent = REQUIRE(fread(buffer->buf, buffer->len, 1, stdin)), buffer;
    }
    exit(0);
}

static inline void esp_camera_fb_return(camera_fb_t *buffer) { memset(buffer->buf, 0, buffer->len), board.is_lent = 0; }

/* The Pico SDK. */
#define XIP_BASE ((uintptr_t)flash_memory())
#define PICO_FLASH_SIZE_BYTES FLASH_BYTES
#define FLASH_SECTOR_SIZE 4096u

static inline uint32_t *interrupts_are_off(void) {
    static uint32_t state;
    return &state;
}

static inline uint32_t save_and_disable_interrupts(void) { return (*interrupts_are_off())++; }
static inline void restore_interrupts(uint32_t state) { *interrupts_are_off() = state; }
static inline void stdio_init_all(void) {}
static inline void gpio_init(unsigned pin) { use_pin((int)pin); }
static inline void gpio_pull_up(unsigned pin) { (void)pin; }
static inline int gpio_get(unsigned pin) { return (void)pin, 1; }

static inline void flash_range_erase(uint32_t offset, size_t bytes) {
    (void)REQUIRE(*interrupts_are_off()), erase_flash(offset, bytes);
}

static inline void flash_range_program(uint32_t offset, const uint8_t *from, size_t bytes) {
    (void)REQUIRE(*interrupts_are_off() && offset % 256 == 0 && bytes % 256 == 0), write_flash(offset, from, bytes);
}

static inline int getchar_timeout_us(uint32_t microseconds) {
    const int byte = ((void)microseconds, getchar());
    if (byte == EOF) exit(0);
    return byte;
}

/* Arduino. */
#ifdef __cplusplus
static struct {
    void begin(unsigned long) {}
    int available() { return (int)strlen(board.typed + board.read); }
    int read() { return available() ? board.typed[board.read++] : -1; }
    void print(const char *text) { fputs(text, stdout); }
} Serial;

static inline void delay(uint32_t milliseconds) {
    if (milliseconds >= 1000) exit(0); /* the sketch has given up */
}
#endif
