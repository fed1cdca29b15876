/* Exports c-fat: how to draw its logger, and how to make the many that are timed. */
#define LESSON "../fat.c"
#include "lesson.h"

static inline void label(struct survey *survey, Handle *handle, SimpleLogger *logger) {
    pointer(survey, "object", &handle->data);
    pointer(survey, "vtable", &handle->vtable);
    text(survey, "prefix", &logger->prefix);
    FIELD(survey, "count", logger->count);
}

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
#define VTABLE_OF(logger) (logger).vtable
#define MECHANISM vb_c_fat
#include "../harness/export.h"
