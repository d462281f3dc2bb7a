/* Entries that are taught on the device. The caller's buffer holds a header, the labels, and then the columns. */
#include "library.h"

typedef struct {
    uint32_t checksum; /* of all that follows, but for the room that no entry has taken */
    uint32_t model;
    int32_t capacity, count, revision;
} header;

enum { MOST_ENTRIES = 1 << 20 };

static size_t entry_bytes(const evq_gallery *gallery) {
    size_t bytes = EVQ_LABEL_BYTES;
    for (int c = 0; c < EVQ_COLUMNS; c++) bytes += (size_t)gallery->row_bytes[c];
    return bytes;
}

size_t evq_taught_bytes(const evq_gallery *gallery, int32_t entries) {
    if (!gallery || entries < 0 || entries > MOST_ENTRIES) return 0;
    const uint64_t bytes = sizeof(header) + (uint64_t)entries * entry_bytes(gallery);
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

/* FNV-1a, which needs no table. */
static uint32_t hashed(uint32_t hash, const void *data, size_t bytes) {
    for (const uint8_t *at = (const uint8_t *)data; bytes--; at++) hash = (hash ^ *at) * 16777619u;
    return hash;
}

/* It is zero for a buffer of zeros. */
static uint32_t checksum_of(const evq_context *context, const evq_taught *taught, const header *head) {
    uint32_t hash = hashed(0, &head->model, sizeof *head - sizeof head->checksum);
    hash = hashed(hash, taught->labels, (size_t)head->count * EVQ_LABEL_BYTES);
    for (int c = 0; c < EVQ_COLUMNS; c++)
        hash = hashed(hash, taught->codes.columns[c], (size_t)head->count * (size_t)context->gallery->row_bytes[c]);
    return hash;
}

int evq_open_taught(const evq_context *context, evq_taught *taught) {
    __builtin_memset(taught, 0, sizeof *taught);
    if (!context || !context->gallery) return EVQ_BAD_ARGUMENT;
    if (!context->taught || context->taught_bytes < sizeof(header)) return EVQ_OK;
    const evq_gallery *gallery = context->gallery;
    const size_t room = (context->taught_bytes - sizeof(header)) / entry_bytes(gallery);
    header head;
    __builtin_memcpy(&head, context->taught, sizeof head);
    taught->capacity = (int32_t)(room < MOST_ENTRIES ? room : (size_t)MOST_ENTRIES);
    const int is_ours = head.model == gallery->checksum && head.capacity == taught->capacity;
    if (head.count && (!is_ours || head.count < 0 || head.count > head.capacity)) return EVQ_BAD_TAUGHT;
    taught->codes.count = head.count, taught->revision = head.revision;
    taught->labels = (char(*)[EVQ_LABEL_BYTES])((char *)context->taught + sizeof head);
    const uint8_t *column = (const uint8_t *)(taught->labels + taught->capacity);
    for (int c = 0; c < EVQ_COLUMNS; column += (size_t)taught->capacity * (size_t)gallery->row_bytes[c++])
        taught->codes.columns[c] = column;
    for (int32_t i = 0; i < head.count; i++)
        if (taught->labels[i][EVQ_LABEL_BYTES - 1]) return EVQ_BAD_TAUGHT;
    return head.revision >= 0 && head.checksum == checksum_of(context, taught, &head) ? EVQ_OK : EVQ_BAD_TAUGHT;
}

int32_t evq_taught_revision(const evq_context *context) {
    evq_taught taught;
    const int status = evq_open_taught(context, &taught);
    return status ? status : taught.revision;
}

int evq_has_label(const evq_taught *taught, int32_t entry, const char *label) {
    int at = 0;
    while (at < EVQ_LABEL_BYTES && taught->labels[entry][at] == label[at]) at++;
    return at == EVQ_LABEL_BYTES;
}

static uint8_t *row_of(const evq_context *context, const evq_taught *taught, int column, int32_t entry) {
    return (uint8_t *)taught->codes.columns[column] + (size_t)entry * (size_t)context->gallery->row_bytes[column];
}

/* Ends a change that leaves so many entries. */
static void seal(const evq_context *context, const evq_taught *taught, int32_t count) {
    header head = {0, context->gallery->checksum, taught->capacity, count, taught->revision};
    head.revision += head.revision < INT32_MAX;
    head.checksum = checksum_of(context, taught, &head);
    __builtin_memcpy(context->taught, &head, sizeof head);
}

/* The bytes of a label, or 0 if it is missing or too long. */
static size_t label_bytes(const char *label) {
    size_t length = 0;
    while (label && length < EVQ_LABEL_BYTES && label[length]) length++;
    return length % EVQ_LABEL_BYTES;
}

/* Copies a label, and pads it with zeros. */
static void pad(const char *label, char padded[EVQ_LABEL_BYTES]) {
    __builtin_memcpy(__builtin_memset(padded, 0, EVQ_LABEL_BYTES), label, label_bytes(label));
}

static int32_t part_of(const evq_taught *taught, int32_t entry) {
    uint16_t part;
    __builtin_memcpy(&part, taught->codes.columns[EVQ_PARTS] + (size_t)entry * sizeof part, sizeof part);
    return part;
}

evq_taught evq_taught_of_part(const evq_gallery *gallery, const evq_taught *taught, int32_t part) {
    evq_taught own = *taught;
    int32_t first = 0, end;
    while (first < taught->codes.count && part_of(taught, first) < part) first++;
    for (end = first; end < taught->codes.count && part_of(taught, end) == part;) end++;
    own.capacity = own.codes.count = end - first;
    if (!first) return own;
    own.labels += first;
    for (int c = 0; c < EVQ_COLUMNS; c++) own.codes.columns[c] += (size_t)first * (size_t)gallery->row_bytes[c];
    return own;
}

static void swap_bytes(uint8_t *a, uint8_t *b, int32_t count) {
    for (uint8_t held; count--; a++, b++) held = *a, *a = *b, *b = held;
}

static void swap_entries(const evq_context *context, const evq_taught *taught, int32_t a, int32_t b) {
    swap_bytes((uint8_t *)taught->labels[a], (uint8_t *)taught->labels[b], EVQ_LABEL_BYTES);
    for (int c = 0; c < EVQ_COLUMNS; c++)
        swap_bytes(row_of(context, taught, c, a), row_of(context, taught, c, b), context->gallery->row_bytes[c]);
}

/* The position of the zone with this name, or -1. */
static int32_t find_zone(const evq_gallery *gallery, const char *name) {
    for (int32_t i = 0; name && gallery->part_count && gallery->names[i]; i++)
        for (const char *a = name, *b = gallery->names[i]; *a == *b; a++, b++)
            if (!*a) return i;
    return -1;
}

int evq_teach_zone(const evq_context *context, const evq_frame *frame, const char *zone, const char *label) {
    evq_call call;
    evq_taught *taught = &call.taught;
    int status = evq_open_taught(context, taught);
    if (status) return status;
    const evq_gallery *gallery = context->gallery;
    if (entry_bytes(gallery) == EVQ_LABEL_BYTES) return EVQ_CANNOT_TEACH;
    if ((call.zone = find_zone(gallery, zone)) < 0 && (zone || gallery->part_count)) return EVQ_NO_ZONE;
    if (!label_bytes(label)) return EVQ_BAD_LABEL;
    const int32_t count = taught->codes.count;
    if (count == taught->capacity) return EVQ_FULL;
    uint8_t *rows[EVQ_COLUMNS];
    for (int c = 0; c < EVQ_COLUMNS; c++) rows[c] = row_of(context, taught, c, count);
    call.answer = NULL, call.rows = rows;
    if ((status = evq_run(&call, context, frame, 1)) != EVQ_OK) return status;
    pad(label, taught->labels[count]);
    taught->codes.count++;
    for (int32_t i = count; zone && i && part_of(taught, i - 1) > part_of(taught, i); i--)
        swap_entries(context, taught, i - 1, i);
    if (gallery->rotations > 1) evq_update_tolerances(taught, taught->labels[count], gallery->copy_gap);
    seal(context, taught, count + 1);
    return EVQ_OK;
}

int evq_teach(const evq_context *context, const evq_frame *frame, const char *label) {
    return evq_teach_zone(context, frame, NULL, label);
}

static void wipe_entry(const evq_context *context, const evq_taught *taught, int32_t entry) {
    __builtin_memset(taught->labels[entry], 0, EVQ_LABEL_BYTES);
    for (int c = 0; c < EVQ_COLUMNS; c++)
        __builtin_memset(row_of(context, taught, c, entry), 0, (size_t)context->gallery->row_bytes[c]);
}

int evq_forget(const evq_context *context, const char *label) {
    evq_taught taught;
    char padded[EVQ_LABEL_BYTES];
    const int status = evq_open_taught(context, &taught);
    const int32_t count = status ? 0 : taught.codes.count;
    if (!label && status != EVQ_BAD_ARGUMENT) {
        if (context->taught) __builtin_memset(context->taught, 0, context->taught_bytes);
        if (!status && taught.capacity) seal(context, &taught, 0); /* so that no older copy seems newer */
        return count;
    }
    if (status) return status;
    if (!label_bytes(label)) return EVQ_BAD_LABEL;
    pad(label, padded);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        if (!evq_has_label(&taught, i, padded) && kept++ != i) swap_entries(context, &taught, i, kept - 1);
    }
    for (int32_t i = kept; i < count; i++) wipe_entry(context, &taught, i);
    if (kept < count) seal(context, &taught, kept);
    return count - kept;
}
