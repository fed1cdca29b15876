/* The probes of the core and the marks for callgrind, which this program has, and so does each rival of a race. */
#pragma once
#include "machine.h"
#include "shared.h"

/* The yardstick for cycles. Takes 100 for each of `hundreds`, and returns the number of steps taken. */
uint64_t vb_cycle_chain(uint64_t hundreds) {
    uint64_t steps = 0, one = 1;
    for (; hundreds; hundreds--) CHAIN(ADD_STEP, 100, steps, one);
    return steps;
}

/* Nothing but the core's width holds these back. Returns the number of no-ops. */
uint64_t vb_no_ops(uint64_t laps) {
    uint64_t no_ops = 120 * laps, unused = 0;
    LAPS(".rept 120\n" NOP_OF_4_BYTES "\n.endr", laps, no_ops, unused);
    return no_ops;
}

/* Two threads take turns at jumps, even while one is stalled and leaves the other the whole width.
   Returns the number of jumps. */
uint64_t vb_jumps(uint64_t laps) {
    uint64_t jumps = 16 * laps, unused = 0;
    LAPS(".rept 15\n" JUMP " 2f\n.p2align 5\n2:\n.endr", laps, jumps, unused);
    return jumps;
}

/* Callgrind counts from the entry of the first of these to the entry of the second. It can't be trusted to see
   a function end: on Arm, every plain jump looks to it like one more call. */
OUT_OF_LINE void vb_counted_from(void) { KEEP_LOOP(); }
OUT_OF_LINE void vb_counted_to(void) { KEEP_LOOP(); }
