/* Includes a lesson in the file that exports it, so that the suite times the very code that a reader runs.

   A lesson, such as csrc/fat.c, is a standalone program that knows nothing of the harness. Its namesake in this folder
   defines LESSON as the lesson's path, and includes this header. Two things must change on the way in: the lesson's
   `printf` has to go to the harness's sink, and its `main` must not clash with the suite's. */
#include <stdio.h>

#include "../harness/abi.h"

/* Expands to its fifth argument. What comes fifth depends on how many arguments a caller puts in front. */
#define FIFTH_ARGUMENT(first, second, third, fourth, fifth, ...) fifth

/* Expands to a call of one of the two routines through which every language prints, chosen by the number of values.
   With four values it is vb_print_line, and with one it is vb_print_count. Those have the lessons' two formats built
   in, so `format` is dropped. */
#undef printf
#define printf(format, ...) FIFTH_ARGUMENT(__VA_ARGS__, vb_print_line, , , vb_print_count, )(__VA_ARGS__)

/* The lesson's `main` becomes this function. The declaration makes it static, so the compiler discards it. */
static int lesson_main(void) UNUSED;
#define main lesson_main

#include LESSON

#undef main
#undef printf
