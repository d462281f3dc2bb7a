/* A qemu plugin that counts a guest's instructions and passes its memory accesses through model caches.
 *
 * At each mark it appends a line of running totals to the output file:
 * instructions, bytes streamed from memory, random reads that the L2 served, random reads that memory served.
 * Arguments, in this order: out=FILE call=SYSCALL line=BYTES l1=BYTES l2=BYTES. With l1=0 it only counts.
 * On bare metal, at=ADDRESS takes the place of call=SYSCALL, and the function there is the mark.
 * The totals are not atomic: they are exact for a guest that computes on one thread. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The part of qemu's plugin interface, version 1, that is used here. Distributions ship no header for it. */
typedef uint64_t plugin_id;
struct block;
struct instruction;
typedef void on_syscall(plugin_id, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, on_syscall *);
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_mem_cb(struct instruction *, void (*)(unsigned, uint32_t, uint64_t, void *), int, int,
                                      void *);
size_t qemu_plugin_tb_n_insns(const struct block *);
struct instruction *qemu_plugin_tb_get_insn(const struct block *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct instruction *);
enum { NO_REGISTERS = 0, READS_AND_WRITES = 3 };
int qemu_plugin_version = 1;

enum { WAYS = 4, STREAMS = 16, STREAM_REACH = 4 };

/* Set-associative, each set holding its lines in order of last use. */
typedef struct {
    uint64_t *lines, sets;
} cache;

typedef struct {
    uint64_t instructions, first_line, last_line;
} extent;

static cache code, data, shared;
static uint64_t streams[STREAMS], oldest_stream;
static uint64_t instructions, streamed, near_misses, far_misses;
static int64_t marking_call = -1, marking_address = -1;
static int line_bits;
static FILE *out;

static cache new_cache(uint64_t bytes) {
    uint64_t sets = (bytes >> line_bits) / WAYS;
    return (cache){calloc(sets, WAYS * sizeof(uint64_t)), sets};
}

/* Whether the line was there. It is now. */
static inline int holds(cache *c, uint64_t line) {
    uint64_t *set = c->lines + (line & (c->sets - 1)) * WAYS, carried = line;
    for (int way = 0; way < WAYS; way++) {
        uint64_t was = set[way];
        set[way] = carried;
        if (was == line) return 1;
        carried = was;
    }
    return 0;
}

/* Whether a miss lies just past a recent one, so that a prefetcher would have seen it coming. */
static int continues_stream(uint64_t line) {
    for (int i = 0; i < STREAMS; i++)
        if (line - streams[i] - 1 < STREAM_REACH) {
            streams[i] = line;
            return 1;
        }
    streams[oldest_stream++ % STREAMS] = line;
    return 0;
}

static void miss(uint64_t line) {
    int near = shared.sets && holds(&shared, line);
    if (continues_stream(line))
        streamed += near ? 0 : 1u << line_bits;
    else if (near)
        near_misses++;
    else
        far_misses++;
}

static void accessed(unsigned cpu, uint32_t kind, uint64_t address, void *unused) {
    if (!holds(&data, address >> line_bits)) miss(address >> line_bits);
}

static void executed(unsigned cpu, void *block) {
    const extent *e = block;
    instructions += e->instructions;
    for (uint64_t line = e->first_line; code.sets && line <= e->last_line; line++)
        if (!holds(&code, line)) miss(line);
}

static void marked(unsigned cpu, void *unused) {
    fprintf(out, "%llu %llu %llu %llu\n", (unsigned long long)instructions, (unsigned long long)streamed,
            (unsigned long long)near_misses, (unsigned long long)far_misses);
    fflush(out);
}

static void translated(plugin_id id, struct block *block) {
    size_t count = qemu_plugin_tb_n_insns(block);
    extent *e = malloc(sizeof *e); /* lives as long as the translation, which is to the end */
    *e = (extent){count, qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0)) >> line_bits,
                  qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, count - 1)) >> line_bits};
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, NO_REGISTERS, e);
    if ((int64_t)qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0)) == marking_address)
        qemu_plugin_register_vcpu_tb_exec_cb(block, marked, NO_REGISTERS, NULL);
    for (size_t i = 0; data.sets && i < count; i++)
        qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), accessed, NO_REGISTERS, READS_AND_WRITES, NULL);
}

static void called(plugin_id id, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                   uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    if (number == marking_call) marked(cpu, NULL);
}

static const char *value(const char *argument) { return strchr(argument, '=') + 1; }

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv) {
    if (argc != 5 || !(out = fopen(value(argv[0]), "w"))) return 1;
    *(strncmp(argv[1], "at=", 3) ? &marking_call : &marking_address) = atoll(value(argv[1]));
    line_bits = __builtin_ctzll(atoll(value(argv[2])));
    code = new_cache(atoll(value(argv[3])));
    data = new_cache(atoll(value(argv[3])));
    shared = new_cache(atoll(value(argv[4])));
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    return 0;
}
