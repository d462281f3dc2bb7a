/* $written */
#include "edge_vq_console.h"

#include <string.h>

enum { TYPED = 1, PRESSED }; /* how the waiting line came */

static void say(const evq_console *console, const char *sentence) { console->print(sentence), console->print("\n"); }

/* Writes a number's digits so that they end at `end`, and returns where they start. */
static char *digits_of(uint32_t number, int least, char *end) {
    for (*end = 0; number || least > 0; number /= 10, least--) *--end = (char)('0' + number % 10);
    return end;
}

static void print_number(const evq_console *console, const char *before, int32_t number, int least_digits) {
    char text[11];
    console->print(before), console->print(digits_of((uint32_t)number, least_digits, text + 10));
}

static void print_thousandths(const evq_console *console, int32_t value) {
    print_number(console, " ", value / 1000, 1), print_number(console, ".", value % 1000, 3);
}

static void print_verdict(const evq_console *console, const evq_verdict *verdict) {
    console->print(!verdict->known ? "(unknown)" : *verdict->label ? verdict->label : verdict->matches[0].name);
    if (verdict->inspection) console->print(", anomaly");
    print_thousandths(console, verdict->inspection ? verdict->inspection->anomaly : verdict->confidence);
}

static void print_answer(const evq_console *console, const evq_answer *answer) {
    if (answer->scene == EVQ_SCENE_UNLIKE) console->print("(the scene has changed)");
    else if (answer->empty) console->print("(nothing there)");
    else if (!answer->object_count && !answer->zone_count) print_verdict(console, &answer->verdict);
    for (int32_t i = 0; i < answer->object_count; i++) {
        const evq_object *object = answer->objects + i;
        console->print(i ? "; " : "");
        print_verdict(console, &object->verdict);
        print_number(console, " at ", object->x, 1), print_number(console, ",", object->y, 1);
    }
    for (int32_t i = 0; i < answer->zone_count; i++) {
        console->print(i ? "; " : ""), console->print(answer->zones[i].name), console->print(": ");
        print_verdict(console, &answer->zones[i].verdict);
    }
    console->print("\n");
}

/* The revision of a slot's copy, which is then in the taught buffer, or a negative status. */
static int32_t load(const evq_console *console, int slot) {
    const evq_context *context = &console->context;
    return console->load(slot, context->taught, context->taught_bytes) ? EVQ_BAD_TAUGHT : evq_taught_revision(context);
}

void evq_console_start(evq_console *console) {
    const int32_t first = load(console, 0), second = load(console, 1);
    const int newer = second > first;
    console->next_slot = !newer;
    if (load(console, newer) < 0) evq_forget(&console->context, NULL);
    say(console, evq_taught_revision(&console->context) ? "Loaded what was taught." : "Nothing was taught here yet.");
}

int evq_console_type(evq_console *console, char character) {
    if (console->is_waiting) return 1;
    if (character == '\n' || character == '\r') {
        while (console->length && console->line[console->length - 1] == ' ') console->length--;
        console->line[console->length] = 0;
        console->is_waiting = console->length ? TYPED : 0, console->length = 0;
    } else if (character == '\b' || character == 127) {
        console->length -= console->length > 0;
    } else if (console->length < (int)sizeof console->line - 1 && (console->length || character != ' ')) {
        console->line[console->length++] = character; /* a line that is cut here has a label that is too long */
    }
    return console->is_waiting;
}

void evq_console_press(evq_console *console) {
    if (console->is_waiting || console->length) return;
    char text[11];
    strcpy(console->line, *console->lesson ? console->lesson : "teach thing ");
    if (!*console->lesson)
        strcat(console->line, digits_of((uint32_t)evq_taught_revision(&console->context) + 1, 1, text + 10));
    console->is_waiting = PRESSED;
}

/* What follows a line's first word, or NULL if that is another word. */
static char *after(char *line, const char *word) {
    const size_t length = strlen(word);
    if (strncmp(line, word, length) || (line[length] && line[length] != ' ')) return NULL;
    return line + length + strspn(line + length, " ");
}

/* A zone's name may hold spaces, so each space in turn is tried as its end. */
static int teach_zone(const evq_context *context, const evq_frame *frame, char *words) {
    int status = EVQ_NO_ZONE;
    for (char *end = words; status == EVQ_NO_ZONE && (end = strchr(end, ' ')) != NULL; *end++ = ' ') {
        *end = 0;
        status = evq_teach_zone(context, frame, words, end + 1 + strspn(end + 1, " "));
    }
    return status;
}

static void carry_out(evq_console *console, const evq_frame *frame) {
    const evq_context *context = &console->context;
    char *line = console->line, *rest;
    const int is_lesson = after(line, "teach") || after(line, "zone");
    int status;
    if ((rest = after(line, "teach")) != NULL) {
        status = evq_teach(context, frame, rest);
    } else if ((rest = after(line, "zone")) != NULL) {
        status = teach_zone(context, frame, rest);
    } else if ((rest = after(line, "forget")) != NULL) {
        if ((status = evq_forget(context, rest)) == 0) {
            say(console, "Nothing was taught here under that label.");
            return;
        }
    } else if (!strcmp(line, "clear")) {
        status = evq_forget(context, NULL);
    } else {
        say(console, "Type one of: teach LABEL, zone NAME STATE, forget LABEL, clear");
        return;
    }
    if (!status && is_lesson && console->is_waiting == TYPED) strcpy(console->lesson, line);
    if (status < 0) {
        say(console, evq_explain(status));
    } else if (console->save(console->next_slot, context->taught, context->taught_bytes)) {
        say(console, "Flash could not be written, so this change lasts only until the power goes.");
    } else {
        console->next_slot = !console->next_slot;
        console->print("Saved: "), say(console, line);
    }
}

void evq_console_step(evq_console *console, const evq_frame *frame) {
    evq_answer answer;
    if (console->is_waiting) carry_out(console, frame);
    console->is_waiting = 0;
    const int status = evq_search(&console->context, frame, 1, &answer);
    if (status) say(console, evq_explain(status));
    else print_answer(console, &answer);
}
