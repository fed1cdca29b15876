/* Probes for single operations on a C mechanism's handle. They are traced and never timed, so the report can list the
   instructions that each operation takes. virtual.cpp and rsrc/probes/operations.rs have the same operations.

   export.h includes this file, and lists what the mechanism must define first. */
#pragma once
#include "kernel.h"
#include "types.h"

/* PREFIXED(MECHANISM, name) expands to an identifier such as `vb_c_fat_name`. The operations are external functions, so
   each mechanism needs its own names for them. `##` doesn't expand its operands, so this takes a second macro. */
#define PREFIXED(mechanism, name) PASTE_WITH_UNDERSCORE(mechanism, name)
#define PASTE_WITH_UNDERSCORE(a, b) a##_##b

/* The item of every probe here: one object, both as a type-erased handle and as a pointer to its concrete type. */
typedef struct {
    Handle handle;
    Quiet0 *object;
} Operand;

static uint64_t prepare_operands(void *items, void *objects) {
    for (size_t i = 0; i < PROBE_ITEMS; i++) {
        Quiet0 *object = (Quiet0 *)((char *)objects + i * PROBE_OBJECT_BYTES);
        /* Any side data goes directly after the object. */
        Quiet0_make(object, (char *)object + sizeof *object);
        ((Operand *)items)[i] = (Operand){Quiet0_erase(object), object};
    }
    return 0;
}

/* "by-value": passes a handle to a function, which calls a method through it. */
OUT_OF_LINE void PREFIXED(MECHANISM, by_value)(Handle logger) { logger_log(logger, INFO, "starts"); }
KERNEL_AT(0, by_value, Operand, PREFIXED(MECHANISM, by_value)(item->handle))

/* "upcast": turns a pointer to a concrete type into a handle. */
OUT_OF_LINE Handle PREFIXED(MECHANISM, upcast)(Quiet0 *logger) { return Quiet0_erase(logger); }
KERNEL_AT(0, upcast, Operand, PREFIXED(MECHANISM, upcast)(item->object))

/* "repeated": makes `count` calls through one handle, which shows what the compiler can hoist out of the loop. */
static uint64_t repeated(const void *items, size_t count, size_t laps UNUSED) {
    Handle logger = ((const Operand *)items)->handle;
    do {
        logger_log(logger, INFO, "starts");
    } while (--count);
    return 0;
}

#ifdef PREFIX_OF
/* "prefix": reads a field that every type has, through a handle. */
OUT_OF_LINE const char *PREFIXED(MECHANISM, prefix)(Handle logger) { return PREFIX_OF(logger); }
KERNEL_AT(0, prefix, Operand, PREFIXED(MECHANISM, prefix)(item->handle))
#endif

static const struct probe operations[] = {
    TRACED("by-value", prepare_operands, by_value_0),
    TRACED("upcast", prepare_operands, upcast_0),
    TRACED("repeated", prepare_operands, repeated),
#ifdef PREFIX_OF
    TRACED("prefix", prepare_operands, prefix_0),
#endif
    {0},
};
