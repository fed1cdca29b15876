/* The routines that a core check times, and the markers for callgrind.

   A core check finds the clock speed, and whether the core's SMT sibling is busy. crates/timer/src/monitor.rs explains
   the method.

   This header holds definitions, so each program includes it exactly once: the suite in instruments.c, and each rival
   of a race in csrc/driver/main.c. Both thus time the very same instructions. */
#pragma once
#include "machine.h"
#include "shared.h"

/* Runs a calibration chain: 100 * `hundreds` additions of one cycle each, every one dependent on the last. Returns the
   number of additions, which is the number of cycles taken. */
uint64_t vb_cycle_chain(uint64_t hundreds) {
    uint64_t steps = 0, one = 1;
    for (; hundreds; hundreds--) CHAIN(ADD_STEP, 100, steps, one);
    return steps;
}

/* Runs 120 no-ops a lap, and returns their total. Only the core's issue width limits their speed, and a busy sibling
   takes part of that width. */
uint64_t vb_no_ops(uint64_t laps) {
    uint64_t no_ops = 120 * laps, unused = 0;
    ASM_LOOP(".rept 120\n" NOP_OF_4_BYTES "\n.endr", laps, no_ops, unused);
    return no_ops;
}

/* Takes 16 jumps a lap, and returns their total. Fifteen go to the next 32-byte boundary, and the last closes the loop.

   The two threads of a core take turns at jumps, even while one is stalled and leaves the other the whole width. So
   this detects a sibling that the no-ops miss. */
uint64_t vb_jumps(uint64_t laps) {
    uint64_t jumps = 16 * laps, unused = 0;
    ASM_LOOP(".rept 15\n" JUMP " 2f\n.p2align 5\n2:\n.endr", laps, jumps, unused);
    return jumps;
}

/* Callgrind is told to count from the entry of the first of these empty functions to the entry of the second.

   Counting from the entry to the exit of one function would be simpler, but callgrind can't be trusted to see a
   function end: on Arm, it takes every plain jump for one more call. */
OUT_OF_LINE void vb_counted_from(void) { KEEP_LOOP(); }
OUT_OF_LINE void vb_counted_to(void) { KEEP_LOOP(); }
