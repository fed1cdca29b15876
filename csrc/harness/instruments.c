/* The native routines that the timer and the other instruments call. crates/timer/src/native.rs declares them. */
#include "abi.h"
#include "core_check.h"

/* Runs a loop that takes exactly one cycle a lap on a free core, and longer while the SMT sibling is busy. Each lap's
   addition depends on the last, which holds even a core that can take two branches a cycle to one lap. */
void vb_tight_loop(uint64_t laps) {
    uint64_t steps = 0, one = 1;
    ASM_LOOP(ADD_STEP, laps, steps, one);
}

/* Takes more different jumps than the branch target buffer (BTB) has room for, so that the processor has to learn every
   other branch afresh. Half as many are too few for Zen 5. */
void vb_forget_branches(void) { JUMP_SEQUENCE(65536); }

/* Whether the code under test was optimised. VTABLE_BENCH_CFLAGS can turn the optimiser off, and the report must
   know. */
#ifdef __OPTIMIZE__
const bool vb_optimised = true;
#else
const bool vb_optimised = false;
#endif

/* Calls a kernel between the markers at which callgrind starts and stops counting. */
uint64_t vb_counted(kernel_fn kernel, const void *items, size_t count, size_t laps) {
    vb_counted_from();
    uint64_t sum = kernel(items, count, laps);
    vb_counted_to();
    return sum;
}
