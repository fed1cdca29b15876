#include "shared.h"

#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

enum { SINK_BYTES = 4096, LONGEST_LINE = 256 };

static _Thread_local struct {
    uint32_t work_steps;
    uint64_t work_done;
    bool muted;
    size_t used, allocated;
    uint64_t line_bytes;
    char text[SINK_BYTES];
} state;

void vb_configure(uint32_t work_steps, bool muted) {
    state.work_steps = work_steps;
    state.muted = muted;
    state.used = 0;
    state.text[0] = '\0';
}

static char *next_line(void) {
    if (state.used > SINK_BYTES - LONGEST_LINE) state.used = 0;
    return state.text + state.used;
}

void vb_print_line(const char *prefix, const char *name, const char *level, const char *message) {
    if (state.muted) return;
    int length = snprintf(next_line(), LONGEST_LINE, "%s %s %s: %s\n", prefix, name, level, message);
    state.used += length;
    state.line_bytes += length;
}

void vb_print_count(uint32_t count) {
    if (state.muted) return;
    int length = snprintf(next_line(), LONGEST_LINE, "counts: %u\n", count);
    state.used += length;
}

const char *vb_printed(void) { return state.text; }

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

/* Each call continues the last one's chain, or the processor would run several side by side. The steps
   are unrolled, since a loop of single steps runs at the pace of its branch, which sharing a core halves. */
void vb_work(uint32_t *count) {
    uint64_t start = state.work_done, value = start, one = 1;
    uint32_t steps = state.work_steps;
    for (uint32_t laps = steps / 8; laps; laps--) CHAIN(ADD_STEP, 8, value, one);
    for (uint32_t left = steps % 8; left; left--) CHAIN(ADD_STEP, 1, value, one);
    state.work_done = value;
    *count += value - start;
}
