/* The demo, for any C mechanism: two loggers of different types each log two lines through a handle.

   export.h includes this file, and lists what the mechanism must define first. */
#pragma once

/* A mechanism whose objects keep data outside themselves defines both of these macros. SIDE_BYTES is the size of that
   data, and ATTACH_SIDE(logger, side) points a new object to it. Most mechanisms keep nothing outside, so by default
   ATTACH_SIDE expands to an expression that only marks `side` as used. */
#ifndef SIDE_BYTES
#define SIDE_BYTES 0
#define ATTACH_SIDE(logger, side) (void)(side)
#endif

/* The length of an array of pointers that can hold the side data. It is at least 1, since C has no empty arrays. */
enum { SIDE_WORDS = SIDE_BYTES / sizeof(void *) + 1 };

static void greet(Handle *logger) {
    /* The compiler must assume that this changes the handle, so it can't devirtualise the calls. */
    __asm__ volatile("" : : "r"(logger) : "memory");
    logger_info(*logger, "starts");
    logger_error(*logger, "error happens");
}

static void demo(void) {
    SimpleLogger simple;
    ColorLogger color;
    void *sides[2][SIDE_WORDS];
    ATTACH_SIDE(&simple, sides[0]);
    ATTACH_SIDE(&color, sides[1]);
    SimpleLogger_init(&simple, "Nya~");
    ColorLogger_init(&color, "Meow~");

    Handle loggers[] = {SimpleLogger_erase(&simple), ColorLogger_erase(&color)};
    greet(&loggers[0]);
    greet(&loggers[1]);
}
