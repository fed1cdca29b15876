/* Exports the mechanism c-embedded. The lesson in csrc/embedded.c has its handle, its vtable and its two printing
   loggers. This file adds what csrc/harness/export.h needs in order to draw it, and to stamp out the quiet types that
   are timed. */

/* The file that lesson.h includes. */
#define LESSON "../embedded.c"
#include "lesson.h"

/* Labels the fields of a handle and of a SimpleLogger, for the diagram. */
static inline void label(struct survey *survey, Handle *handle, SimpleLogger *logger) {
    pointer(survey, "object", handle);
    pointer(survey, "vptr", &logger->base.vtable);
    text(survey, "prefix", &logger->base.prefix);
    FIELD(survey, "count", logger->count);
}

/* Expands to quiet type number k, called T, built as the lesson builds SimpleLogger. Every type shares the lesson's two
   default methods. The harness expands this 128 times, and `busy` says whether `log` does extra work. */
#define QUIET_LOGGER(T, k, busy)                                                                      \
    typedef SimpleLogger T;                                                                           \
    QUIET_METHOD const char *T##_name(Logger *self UNUSED) { return QUIET_NAME(k); }                  \
    QUIET_METHOD void T##_log(Logger *self, const char *level UNUSED, const char *message UNUSED) {   \
        QUIET_LOG(k, busy, ((T *)self)->count);                                                       \
    }                                                                                                 \
    static const Vtable T##_vtable = {T##_name, T##_log, default_info, default_error};                \
    static void T##_init(T *self, const char *prefix) { *self = (T){.base = {&T##_vtable, prefix}}; } \
    static Handle T##_erase(T *self) { return &self->base; }

/* Expands to a handle's vtable pointer, which is in the object. */
#define VTABLE_OF(logger) (logger)->vtable
/* Expands to a handle's prefix. The field is in the base that all types share, so reading it takes no method. */
#define PREFIX_OF(logger) (logger)->prefix
/* The symbol under which the mechanism is exported. */
#define MECHANISM vb_c_embedded

#include "../harness/export.h"
