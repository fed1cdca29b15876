/* c-embedded: the vtable pointer lives in the object, as in C++. Read this beside fat.c.
   It stands alone: cc embedded.c && ./a.out */
#include <stdint.h>
#include <stdio.h>

typedef struct Logger Logger;

typedef struct {
    const char *(*name)(Logger *self);
    void (*log)(Logger *self, const char *level, const char *message);
    void (*info)(Logger *self, const char *message);
    void (*error)(Logger *self, const char *message);
} Vtable;

/* Every logger starts with this base, so a pointer to it is all the handle needs. */
struct Logger {
    const Vtable *vtable;
    const char *prefix;
};
typedef Logger *Handle;

static inline const char *logger_name(Handle logger) { return logger->vtable->name(logger); }
static inline void logger_log(Handle logger, const char *level, const char *message) {
    logger->vtable->log(logger, level, message);
}
static inline void logger_info(Handle logger, const char *message) { logger->vtable->info(logger, message); }
static inline void logger_error(Handle logger, const char *message) {
    logger->vtable->error(logger, message);
}

/* The object knows its own vtable, so one default serves all types, and dispatches again. */
static void default_info(Logger *self, const char *message) { logger_log(self, "INFO", message); }
static void default_error(Logger *self, const char *message) { logger_log(self, "ERROR", message); }

typedef struct {
    Logger base;
    uint32_t count;
} SimpleLogger;

static const char *SimpleLogger_name(Logger *self) { return (void)self, "simple logger"; }
static void SimpleLogger_log(Logger *self, const char *level, const char *message) {
    printf("%s %s %s: %s\n", self->prefix, logger_name(self), level, message);
    printf("counts: %u\n", ++((SimpleLogger *)self)->count);
}
static const Vtable SimpleLogger_vtable = {SimpleLogger_name, SimpleLogger_log, default_info, default_error};

/* The vtable pointer is written once, when the object is made. Erasing the type is then free. */
static void SimpleLogger_init(SimpleLogger *self, const char *prefix) {
    *self = (SimpleLogger){.base = {&SimpleLogger_vtable, prefix}};
}
static Handle SimpleLogger_erase(SimpleLogger *self) { return &self->base; }

typedef struct {
    Logger base;
} ColorLogger;

static const char *ColorLogger_name(Logger *self) { return (void)self, "color logger"; }
static void ColorLogger_log(Logger *self, const char *level, const char *message) {
    printf("%s %s %s: %s\n", self->prefix, logger_name(self), level, message);
}
static void ColorLogger_error(Logger *self, const char *message) {
    logger_log(self, "\033[0;31mERROR\033[0m", message);
}
static const Vtable ColorLogger_vtable = {ColorLogger_name, ColorLogger_log, default_info, ColorLogger_error};

static void ColorLogger_init(ColorLogger *self, const char *prefix) {
    *self = (ColorLogger){.base = {&ColorLogger_vtable, prefix}};
}
static Handle ColorLogger_erase(ColorLogger *self) { return &self->base; }

int main(void) {
    SimpleLogger simple;
    ColorLogger color;
    SimpleLogger_init(&simple, "Nya~");
    ColorLogger_init(&color, "Meow~");
    Handle loggers[] = {SimpleLogger_erase(&simple), ColorLogger_erase(&color)};
    for (int i = 0; i < 2; i++) {
        logger_info(loggers[i], "starts");
        logger_error(loggers[i], "error happens");
    }
    return 0;
}
