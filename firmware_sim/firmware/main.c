/* The program that edge-sim runs on a bare core: one search of the frame that qemu has loaded, and a line of numbers.
 * firmware_sim/bare_metal.py writes the request and reads the line. */
#include "edge_vq_gallery.h"
#include "evq/search/numbers.h"

typedef struct {
    double crop[4];
    int32_t k, threshold, min_confidence;
    int32_t format, bytes; /* an evq_format, or -1 if the frame is described already */
    evq_frame frame;
} request;

enum { PAINT = 0x5aa5c33c, PAINTED_WORDS = 16384, GUARD_WORDS = 256, WRITE_TEXT = 4, EXIT = 0x18, EXITED = 0x20026 };

/* From link.ld. */
extern const request given;
extern const char flash_start[], flash_end[];
extern uint32_t work[], stack_top[];

/* A call to the emulator, by semihosting. */
static void host(uintptr_t operation, uintptr_t argument) {
#ifdef __riscv
    register uintptr_t a0 __asm__("a0") = operation, a1 __asm__("a1") = argument;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\nslli x0, x0, 31\nebreak\nsrai x0, x0, 7\n.option pop"
                     : "+r"(a0) : "r"(a1) : "memory");
#else
    register uintptr_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
#endif
}

static void print(int32_t number) {
    char text[10] = "";
    for (int i = 0; i < 8; i++) text[i] = "0123456789abcdef"[(uint32_t)number >> (28 - 4 * i) & 15];
    text[8] = ' ';
    host(WRITE_TEXT, (uintptr_t)text);
}

__attribute__((aligned(4))) static void fault(void) {
    host(WRITE_TEXT, (uintptr_t) "The core faulted, or the search wrote past its work area.\n");
    host(EXIT, 0);
}

/* The counting plugin knows its address. */
__attribute__((section(".mark"), noinline)) static void mark(void) { __asm__ volatile(""); }

__attribute__((used)) static void run(void) {
    evq_context context = evq_open(&evq_exported, work, 0);
    evq_frame frame = given.frame;
    evq_answer answer;
    for (int i = 0; i < 4; i++) context.crop[i] = given.crop[i];
    context.threshold = given.threshold, context.min_confidence = given.min_confidence, context.on_stage = mark;
    if (given.format >= 0)
        evq_wrap(&frame, (evq_format)given.format, frame.channels[0].data, (size_t)given.bytes, frame.channels[0].width,
                 frame.channels[0].height, 0);
    context.work_bytes = evq_work_bytes(&context, &frame, given.k);

    volatile uint32_t *guard = work + (context.work_bytes + 3) / 4, *deepest = stack_top - PAINTED_WORDS;
    for (int i = 0; i < GUARD_WORDS; i++) guard[i] = PAINT;
    for (int i = 0; i < PAINTED_WORDS - 256; i++) deepest[i] = PAINT; /* all but this function's own part */
    mark();
    const int status = evq_search(&context, &frame, given.k, &answer);
    mark();
    while (*deepest == PAINT) deepest++;
    for (int i = 0; i < GUARD_WORDS; i++)
        if (guard[i] != PAINT) fault();
    if (status) {
        host(WRITE_TEXT, (uintptr_t)evq_explain(status));
        host(EXIT, 0);
    }
    print((int32_t)(flash_end - flash_start)), print((int32_t)context.work_bytes),
        print(4 * (int32_t)(stack_top - deepest));
    int32_t *numbers = (int32_t *)guard, *end = evq_write_numbers(&answer, numbers);
    while (numbers != end) print(*numbers++);
    host(EXIT, EXITED);
}

#ifdef __riscv
__attribute__((section(".start"), naked)) void start(void) {
    __asm__(".option arch, +zicsr\nla t0, %0\ncsrw mtvec, t0\nla sp, stack_top\nj %1" : : "i"(fault), "i"(run));
}
#else
/* The stack, and then the handlers of reset, the non-maskable interrupt and a hard fault. */
__attribute__((section(".start"))) const void *const start[] = {stack_top, (void *)run, (void *)fault, (void *)fault};
#endif
