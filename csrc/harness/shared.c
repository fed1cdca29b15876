/* The routines that the code under test calls in every language. shared.h says what each one does. */
#include "shared.h"

#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

enum { SINK_BYTES = 4096, LONGEST_LINE = 256 };

/* The state is thread-local, so that tests on different threads don't disturb each other. */
static _Thread_local struct {
    uint32_t work_steps; /* The number of additions in each call of vb_work. */
    uint64_t work_done;  /* The running value of vb_work's dependency chain. */
    bool muted;          /* Whether printing is skipped. */
    size_t sink_used;    /* The offset in `sink` at which the next line goes. */
    size_t allocated;    /* The total of the bytes that vb_allocate has been asked for. */
    uint64_t line_bytes; /* The bytes that vb_print_line has formatted since vb_take_line_bytes was last called. */
    char sink[SINK_BYTES];
} state;

void vb_configure(uint32_t work_steps, bool muted) {
    state.work_steps = work_steps;
    state.muted = muted;
    state.sink_used = 0;
    state.sink[0] = '\0';
}

/* Returns room for LONGEST_LINE bytes. A sink that is nearly full starts again from its beginning. */
static char *next_line(void) {
    if (state.sink_used > SINK_BYTES - LONGEST_LINE) state.sink_used = 0;
    return state.sink + state.sink_used;
}

void vb_print_line(const char *prefix, const char *name, const char *level, const char *message) {
    if (state.muted) return;
    int length = snprintf(next_line(), LONGEST_LINE, "%s %s %s: %s\n", prefix, name, level, message);
    state.sink_used += length;
    state.line_bytes += length;
}

void vb_print_count(uint32_t count) {
    if (state.muted) return;
    int length = snprintf(next_line(), LONGEST_LINE, "counts: %u\n", count);
    state.sink_used += length;
}

const char *vb_printed(void) { return state.sink; }

uint64_t vb_take_line_bytes(void) {
    uint64_t bytes = state.line_bytes;
    state.line_bytes = 0;
    return bytes;
}

void *vb_allocate(size_t bytes) {
    state.allocated += bytes;
    return malloc(bytes);
}

size_t vb_allocated(void) { return state.allocated; }

/* Each call continues the dependency chain of the last one. Otherwise the processor would overlap several calls' work.

   The steps are unrolled by 8. A loop of single steps would run at the pace of its branch, which a busy SMT sibling
   halves. */
void vb_work(uint32_t *count) {
    uint64_t start = state.work_done;
    uint64_t value = start;
    uint64_t one = 1;
    uint32_t steps = state.work_steps;

    for (uint32_t laps = steps / 8; laps; laps--) CHAIN(ADD_STEP, 8, value, one);
    for (uint32_t left = steps % 8; left; left--) CHAIN(ADD_STEP, 1, value, one);

    state.work_done = value;
    *count += value - start;
}
