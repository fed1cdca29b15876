/* c-fat: the vtable pointer lives in the handle, as in Rust. Read this beside embedded.c.
   It stands alone: cc fat.c && ./a.out */
#include <stdint.h>
#include <stdio.h>

typedef struct {
    const char *(*name)(void *self);
    void (*log)(void *self, const char *level, const char *message);
    void (*info)(void *self, const char *message);
    void (*error)(void *self, const char *message);
} Vtable;

/* Loggers are plain data, so the handle has to carry the vtable. */
typedef struct {
    void *data;
    const Vtable *vtable;
} Handle;

static inline const char *logger_name(Handle logger) { return logger.vtable->name(logger.data); }
static inline void logger_log(Handle logger, const char *level, const char *message) {
    logger.vtable->log(logger.data, level, message);
}
static inline void logger_info(Handle logger, const char *message) {
    logger.vtable->info(logger.data, message);
}
static inline void logger_error(Handle logger, const char *message) {
    logger.vtable->error(logger.data, message);
}

typedef struct {
    const char *prefix;
    uint32_t count;
} SimpleLogger;

static const char *SimpleLogger_name(void *self) { return (void)self, "simple logger"; }
static void SimpleLogger_log(void *self, const char *level, const char *message) {
    SimpleLogger *logger = self;
    printf("%s %s %s: %s\n", logger->prefix, SimpleLogger_name(self), level, message);
    printf("counts: %u\n", ++logger->count);
}
/* A method gets the data alone, so each type needs its own defaults, whose calls are static. */
static void SimpleLogger_default_info(void *self, const char *message) {
    SimpleLogger_log(self, "INFO", message);
}
static void SimpleLogger_default_error(void *self, const char *message) {
    SimpleLogger_log(self, "ERROR", message);
}
static const Vtable SimpleLogger_vtable = {SimpleLogger_name, SimpleLogger_log, SimpleLogger_default_info,
                                           SimpleLogger_default_error};

/* The object is made without a vtable pointer. Erasing the type pairs it with one. */
static void SimpleLogger_init(SimpleLogger *self, const char *prefix) {
    *self = (SimpleLogger){.prefix = prefix};
}
static Handle SimpleLogger_erase(SimpleLogger *self) { return (Handle){self, &SimpleLogger_vtable}; }

typedef struct {
    const char *prefix;
} ColorLogger;

static const char *ColorLogger_name(void *self) { return (void)self, "color logger"; }
static void ColorLogger_log(void *self, const char *level, const char *message) {
    ColorLogger *logger = self;
    printf("%s %s %s: %s\n", logger->prefix, ColorLogger_name(self), level, message);
}
static void ColorLogger_error(void *self, const char *message) {
    ColorLogger_log(self, "\033[0;31mERROR\033[0m", message);
}
static void ColorLogger_default_info(void *self, const char *message) {
    ColorLogger_log(self, "INFO", message);
}
static const Vtable ColorLogger_vtable = {ColorLogger_name, ColorLogger_log, ColorLogger_default_info,
                                          ColorLogger_error};

static void ColorLogger_init(ColorLogger *self, const char *prefix) {
    *self = (ColorLogger){.prefix = prefix};
}
static Handle ColorLogger_erase(ColorLogger *self) { return (Handle){self, &ColorLogger_vtable}; }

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
