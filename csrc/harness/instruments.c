/* What the instruments need in native code. */
#include "abi.h"
#include "looks.h"

/* A core to itself runs a lap in every cycle. The addition keeps a core that could take two branches to one lap a cycle. */
void vb_tight_loop(uint64_t laps) {
    uint64_t steps = 0, one = 1;
    LAPS(ADD_STEP, laps, steps, one);
}

/* More branches than a processor has room for, so that it has to learn every other one afresh.
   Half as many are too few for Zen 5. */
void vb_forget_branches(void) { JUMPS(65536); }

/* VTABLE_BENCH_CFLAGS can turn the optimiser off, and the report must know. */
#ifdef __OPTIMIZE__
const bool vb_optimised = true;
#else
const bool vb_optimised = false;
#endif

uint64_t vb_counted(kernel_fn kernel, const void *items, size_t count, size_t laps) {
    vb_counted_from();
    uint64_t sum = kernel(items, count, laps);
    vb_counted_to();
    return sum;
}
