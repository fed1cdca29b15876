/* c-table-driven: an object is two pointers, to a table of its data and to a table of its methods. */
#include "interface.h"

typedef struct {
    const char *prefix;
    uint32_t count;
} Fields;

struct Logger {
    Fields *fields;
    const Vtable *vtable;
};

#define VTABLE_OF(logger) (logger)->vtable
#define FIELDS_OF(logger) (logger)->fields

/* The harness gives each object this much room outside itself. */
#define SIDE_BYTES sizeof(Fields)
#define ATTACH_SIDE(logger, side) (((Logger *)(logger))->fields = (void *)(side))

static void set_class(Logger *self, int class_id UNUSED, const Vtable *vtable) { self->vtable = vtable; }
static void label_class(struct survey *survey, Logger *self) {
    pointer(survey, "fields", &self->fields);
    pointer(survey, "vptr", &self->vtable);
}

#include "loggers.h"
#define MECHANISM vb_c_table_driven
#include "../harness/export.h"

/* For the harness: a logger with many more fields, which remembers its last messages. */
enum { HISTORY = 32 };
typedef struct {
    Fields base;
    const char *history[HISTORY];
} HistoryFields;

static const char *HistoryLogger_name(Logger *self UNUSED) { return "history logger"; }
static void HistoryLogger_log(Logger *self, const char *level UNUSED, const char *message) {
    HistoryFields *fields = (HistoryFields *)self->fields;
    fields->history[fields->base.count++ % HISTORY] = message;
}
IMPLEMENT_LOGGER(HistoryLogger, CLASS_COUNT, default_error)

void vb_survey_c_table_driven(struct survey *survey) {
    HistoryFields fields = {0};
    HistoryLogger logger = {.fields = &fields.base};
    HistoryLogger_init(&logger, FIXTURE_PREFIX);
    for (int i = 0; i < HISTORY; i++) logger_info(HistoryLogger_erase(&logger), "starts");
    if (!fields.history[HISTORY - 1]) return;
    fact(survey, "c-table-driven.bytes-with-more-fields", sizeof logger);
    fact(survey, "c-table-driven.data-bytes", sizeof(Fields));
    fact(survey, "c-table-driven.data-bytes-with-more-fields", sizeof fields);
}
