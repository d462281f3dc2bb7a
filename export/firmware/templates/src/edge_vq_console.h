/* $written */
/* What the examples share: a text console that prints each frame's answer, takes lessons, and keeps them in flash.
 *
 *     teach LABEL           learns the next frame
 *     zone NAME STATE       learns one zone of it
 *     forget LABEL          forgets what was taught here under that label
 *     clear                 forgets all that was taught here
 */
#ifndef EDGE_VQ_CONSOLE_H
#define EDGE_VQ_CONSOLE_H

#include "edge_vq_gallery.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It starts as zeros. The board fills in the context and the three functions. */
typedef struct {
    evq_context context;
    void (*print)(const char *text);
    /* Flash holds two copies of the taught buffer, in slots 0 and 1. Both functions return 0 on success. */
    int (*load)(int slot, void *taught, size_t bytes);
    int (*save)(int slot, const void *taught, size_t bytes);

    /* The rest is the console's own. */
    int next_slot, length, is_waiting;
    char line[128], lesson[128];
} evq_console;

/* Loads the newer of the copies that are whole. Each save then replaces the other, so a power cut loses only itself. */
void evq_console_start(evq_console *console);

/* Takes a typed character. Once a line has ended it returns 1, and takes no more until evq_console_step. */
int evq_console_type(evq_console *console, char character);

/* Asks for the last lesson again. If none has been typed, each press teaches a new "thing N". */
void evq_console_press(evq_console *console);

/* Carries out a waiting line, and prints what the frame shows. */
void evq_console_step(evq_console *console, const evq_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
