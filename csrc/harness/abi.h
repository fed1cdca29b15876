/* What native code shows to the suite. timer/src/logger/abi.rs declares the same in Rust. */
#pragma once
#include "machine.h"
#include "shared.h"

enum { PLACEMENTS = 8, METHODS = 3, PROBE_ITEMS = 256, PROBE_OBJECT_BYTES = 64 };

/* Visits `count` items `laps` times over, and returns a checksum. Neither number is 0. */
typedef uint64_t (*kernel_fn)(const void *items, size_t count, size_t laps);

/* BODY_EARLY has the quiet types, in loops that advance to the next handle before the call. */
enum body { BODY_QUIET, BODY_BUSY, BODY_PRINTING, BODY_EARLY };
enum storage { STORAGE_HANDLES, STORAGE_IN_PLACE, STORAGE_PER_TYPE };

struct logger_type {
    void (*make)(void *object, void *side);
    void (*erase)(void *handle, void *object);
    uint32_t (*count)(const void *object);
    const char *name;
};

/* Logger types that one set of kernels can call. */
struct family {
    enum body body;
    enum storage storage;
    size_t object_size, side_size, handle_size;
    size_t type_count;
    const struct logger_type *types;
    const kernel_fn (*kernels)[PLACEMENTS]; /* name, log, info */
};

/* Takes down what the compiler laid out: numbers for the claims, and blocks of memory to draw. */
enum note {
    NOTE_FACT,
    NOTE_DEFAULT,
    NOTE_DIAGRAM,
    NOTE_BLOCK,
    NOTE_FIELD,
    NOTE_POINTER,
    NOTE_NUMBER,
    NOTE_TEXT
};
struct survey {
    void *context;
    void (*note)(void *context, enum note, const char *name, const void *at, int64_t number);
};

static inline void fact(struct survey *survey, const char *name, int64_t value) {
    survey->note(survey->context, NOTE_FACT, name, NULL, value);
}

/* Where the next type's vtable leads for a method that the type leaves to its default. */
static inline void default_slot(struct survey *survey, const void *function) {
    survey->note(survey->context, NOTE_DEFAULT, "", function, 0);
}

/* Starts a diagram of the blocks and fields that follow. A mechanism's own needs no name or title. */
static inline void diagram(struct survey *survey, const char *name, const char *title) {
    survey->note(survey->context, NOTE_DIAGRAM, name, title, 0);
}

static inline void block(struct survey *survey, const char *name, const void *at, size_t size) {
    survey->note(survey->context, NOTE_BLOCK, name, at, size);
}

static inline void field(struct survey *survey, const char *name, const void *at, size_t size) {
    survey->note(survey->context, NOTE_FIELD, name, at, size);
}
#define FIELD(survey, name, member) field(survey, name, &(member), sizeof(member))

static inline void text(struct survey *survey, const char *name, const char *const *at) {
    survey->note(survey->context, NOTE_TEXT, name, at, sizeof *at);
}

static inline void pointer(struct survey *survey, const char *name, const void *at) {
    survey->note(survey->context, NOTE_POINTER, name, at, sizeof(void *));
}

/* Draws a hand-written table of the Logger's four methods. */
#define LABEL_VTABLE(survey, vtable)                                                              \
    (block(survey, "vtable", vtable, sizeof *(vtable)), pointer(survey, "name", &(vtable)->name), \
     pointer(survey, "log", &(vtable)->log), pointer(survey, "info", &(vtable)->info),            \
     pointer(survey, "error", &(vtable)->error))

/* What a call must execute for its timing to mean what it says. */
enum dispatch { DISPATCH_INDIRECT, DISPATCH_DIRECT, DISPATCH_INLINED };

/* A kernel for one operation. A list of probes ends with one that has no name. */
struct probe {
    const char *name;
    /* Makes PROBE_ITEMS items, and returns the checksum of one lap, worked out with no dispatch. */
    uint64_t (*prepare)(void *items, void *objects);
    kernel_fn kernels[PLACEMENTS]; /* Only the first, if it is traced and never timed. */
    enum dispatch dispatch;
};
#define TRACED(name, prepare, kernel) \
    { name, prepare, {kernel}, DISPATCH_INLINED }

/* What a checked cast adds to the checksum. */
enum { CAST_MISS = 1, CAST_HIT = 2 };

struct mechanism {
    size_t family_count;
    const struct family *families;
    void (*demo)(void);
    void (*describe)(struct survey *);
    const struct probe *operations;
};

#define LENGTH(array) (sizeof(array) / sizeof *(array))
