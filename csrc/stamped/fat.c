/* Exports the mechanism c-fat. The lesson in csrc/fat.c has its handle, its vtable and its two printing loggers.
   This file adds what csrc/harness/export.h needs in order to draw it, and to stamp out the quiet types that are
   timed. */

/* The file that lesson.h includes. */
#define LESSON "../fat.c"
#include "lesson.h"

/* Labels the fields of a handle and of a SimpleLogger, for the diagram. */
static inline void label(struct survey *survey, Handle *handle, SimpleLogger *logger) {
    pointer(survey, "object", &handle->data);
    pointer(survey, "vtable", &handle->vtable);
    text(survey, "prefix", &logger->prefix);
    FIELD(survey, "count", logger->count);
}

/* Expands to quiet type number k, called T, built as the lesson builds SimpleLogger. Each type needs its own copies of
   the default methods. The harness expands this 128 times, and `busy` says whether `log` does extra work. */
#define QUIET_LOGGER(T, k, busy)                                                                      \
    typedef SimpleLogger T;                                                                           \
    QUIET_METHOD const char *T##_name(void *self UNUSED) { return QUIET_NAME(k); }                    \
    QUIET_METHOD void T##_log(void *self, const char *level UNUSED, const char *message UNUSED) {     \
        QUIET_LOG(k, busy, ((T *)self)->count);                                                       \
    }                                                                                                 \
    static void T##_default_info(void *self, const char *message) { T##_log(self, INFO, message); }   \
    static void T##_default_error(void *self, const char *message) { T##_log(self, ERROR, message); } \
    static const Vtable T##_vtable = {T##_name, T##_log, T##_default_info, T##_default_error};        \
    static void T##_init(T *self, const char *prefix) { *self = (T){.prefix = prefix}; }              \
    static Handle T##_erase(T *self) { return (Handle){self, &T##_vtable}; }

/* Expands to a handle's vtable pointer, which is in the handle itself. */
#define VTABLE_OF(logger) (logger).vtable
/* The symbol under which the mechanism is exported. */
#define MECHANISM vb_c_fat

#include "../harness/export.h"
