/* Generates a C mechanism's 128 quiet types, Quiet0 to Quiet63 and Busy0 to Busy63, from its QUIET_LOGGER macro. It
   then lists those and the two printing types in tables of `struct logger_type`.

   export.h includes this file, and lists what the mechanism must define first. */
#pragma once
#include "quiet.h"

/* Expands to an object's count, given a pointer to its concrete type. A mechanism that keeps the count elsewhere
   defines its own. */
#ifndef COUNT_OF
#define COUNT_OF(logger) (logger)->count
#endif

/* Each of these expands to the definition of the type `<stem><k>`. They fit QUIET_LOGGER to the two arguments that
   EACH_OF_64 passes. */
#define DEFINE_QUIET_TYPE(stem, k) QUIET_LOGGER(stem##k, k, false)
#define DEFINE_BUSY_TYPE(stem, k) QUIET_LOGGER(stem##k, k, true)

EACH_OF_64(DEFINE_QUIET_TYPE, Quiet)
EACH_OF_64(DEFINE_BUSY_TYPE, Busy)

/* Expands to T_make, T_make_handle and T_count, which give the type T the untyped signatures of `struct logger_type`.
   COUNT is the expression that T_count returns, and may use `object`. */
#define ADAPTERS(T, COUNT)                                    \
    static void T##_make(void *object, void *side UNUSED) {   \
        ATTACH_SIDE(object, side);                            \
        T##_init(object, FIXTURE_PREFIX);                     \
    }                                                         \
    static void T##_make_handle(void *handle, void *object) { \
        *(Handle *)handle = T##_erase(object);                \
    }                                                         \
    static uint32_t T##_count(const void *object UNUSED) { return COUNT; }

/* Expands to the adapters of the quiet type `<stem><k>`, for EACH_OF_64. */
#define QUIET_ADAPTERS(stem, k) ADAPTERS(stem##k, COUNT_OF((const stem##k *)object))

EACH_OF_64(QUIET_ADAPTERS, Quiet)
EACH_OF_64(QUIET_ADAPTERS, Busy)
ADAPTERS(SimpleLogger, COUNT_OF((const SimpleLogger *)object))
ADAPTERS(ColorLogger, 0) /* A ColorLogger counts nothing. */

/* Expands to the initialiser of T's `struct logger_type`, and a comma. */
#define TYPE_ROW(T, name) {T##_make, T##_make_handle, T##_count, name},
/* Expands to the row of the quiet type `<stem><k>`, for EACH_OF_64. */
#define QUIET_ROW(stem, k) TYPE_ROW(stem##k, quiet_names[k])

static const struct logger_type quiet_types[] = {EACH_OF_64(QUIET_ROW, Quiet)};
static const struct logger_type busy_types[] = {EACH_OF_64(QUIET_ROW, Busy)};
static const struct logger_type printing_types[] = {
    TYPE_ROW(SimpleLogger, "simple logger")
    TYPE_ROW(ColorLogger, "color logger")
};
