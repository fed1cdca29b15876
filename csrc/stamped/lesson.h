/* Takes in LESSON, a program of its own, so that the suite times the very code that a reader runs. */
#include <stdio.h>

#include "../harness/abi.h"

/* Every language prints through the same two routines. A line has four values, and a count one. */
#define FIFTH(a, b, c, d, chosen, ...) chosen
#undef printf
#define printf(format, ...) FIFTH(__VA_ARGS__, vb_print_line, , , vb_print_count, )(__VA_ARGS__)
static int lesson_main(void) UNUSED;
#define main lesson_main

#include LESSON

#undef main
#undef printf
