/* Exports c-embedded: how to draw its logger, and how to make the many that are timed. */
#define LESSON "../embedded.c"
#include "lesson.h"

static inline void label(struct survey *survey, Handle *handle, SimpleLogger *logger) {
    pointer(survey, "object", handle);
    pointer(survey, "vptr", &logger->base.vtable);
    text(survey, "prefix", &logger->base.prefix);
    FIELD(survey, "count", logger->count);
}

#define QUIET_LOGGER(T, k, busy)                                                                      \
    typedef SimpleLogger T;                                                                           \
    QUIET_METHOD const char *T##_name(Logger *self UNUSED) { return QUIET_NAME(k); }                  \
    QUIET_METHOD void T##_log(Logger *self, const char *level UNUSED, const char *message UNUSED) {   \
        QUIET_LOG(k, busy, ((T *)self)->count);                                                       \
    }                                                                                                 \
    static const Vtable T##_vtable = {T##_name, T##_log, default_info, default_error};                \
    static void T##_init(T *self, const char *prefix) { *self = (T){.base = {&T##_vtable, prefix}}; } \
    static Handle T##_erase(T *self) { return &self->base; }
#define VTABLE_OF(logger) (logger)->vtable
#define PREFIX_OF(logger) (logger)->prefix
#define MECHANISM vb_c_embedded
#include "../harness/export.h"
