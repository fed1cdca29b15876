/* The driver: the `main` that a race links into every rival that it builds from source files.

   The race and the driver share a small mapped file, the "board", whose path is the program's only argument. The driver
   carries out the order on the board, writes its answer there, and stops its whole process with SIGSTOP. The race then
   posts the next order, and sends SIGCONT. So only one rival runs at a time, even if it has threads of its own.

   The driver times its own batches, and makes its own core checks, so that no timing includes a context switch. It only
   writes down raw readings. crates/timer/src/monitor.rs explains the core checks, and interprets them.

   The race also compares snapshots of a rival's memory. So the driver keeps nothing that changes on the heap or in a
   static, and every change there is the rival's own doing. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "core_check.h"

/* The rival defines these two. The first builds a state of `size` items, and one call of the second is a pass over
   it. */
void *race_setup(uint64_t size, uint64_t seed);
uint64_t race_run(void *state);

/* The layout of glibc's `struct mallinfo2` in <malloc.h>: ten `size_t`s, of which the eighth is `uordblks`. */
struct malloc_statistics {
    size_t earlier_fields[7];
    size_t bytes_in_use;
    size_t later_fields[2];
};

/* glibc has `mallinfo2` from version 2.33, and another C library may lack both of these. They are weak, so a missing
   one is null. */
struct malloc_statistics mallinfo2(void) __attribute__((weak));
int malloc_trim(size_t) __attribute__((weak));

/* ---- The board. Its layout matches the race's board.rs, and the timer's `RawCoreCheck`. ---- */

/* What the process is doing. If it crashes or hangs, the race uses this to say where. */
enum stage { IDLE, STARTING, SETTING_UP, RUNNING, ENDING };

enum task {
    NOTHING,    /* Only report that the program has started. */
    SET_UP,     /* Build a state, and time that. */
    RUN,        /* Run some passes on the state, and time them together. */
    WEIGH,      /* Report the bytes that malloc has handed out. */
    TURN,       /* Train the branch predictor, and then time batches on the state. */
    FRESH_TURN, /* Time batches in which every pass has a new state. */
    COUNT,      /* Run passes for callgrind to count, and exit. */
    END         /* Return from `main`. */
};

enum {
    /* The most calibration chains in one core check. */
    CALIBRATION_CHAINS = 8,
    /* The most core checks that are left on the board from a turn's training. */
    MAX_TRAINING_CHECKS = 64,
    /* The number of core checks that the board has room for. The race orders no more batches than will fit. */
    MAX_CHECKS = 512
};

/* One run of a routine from core_check.h. */
struct routine_timing {
    uint64_t steps; /* The number of additions, no-ops or jumps. */
    uint64_t nanos;
};

struct raw_core_check {
    uint64_t batch_nanos; /* The time of the batch that ended just before this check, or 0 if no timed batch did. */
    uint64_t end_nanos;   /* The clock's reading at the end of the check. */
    struct routine_timing chains[CALIBRATION_CHAINS]; /* A chain that wasn't run has 0 steps. */
    struct routine_timing no_ops;
    struct routine_timing jumps;
};

/* What the race wants done. Each task reads only the fields that it needs. */
struct order {
    uint64_t task;               /* An `enum task`. */
    uint64_t size;               /* The number of items in a state. */
    uint64_t seed;               /* The seed for the next state. */
    uint64_t heap_shift;         /* The quarters of a cache line by which the heap is moved when the program starts. */
    uint64_t warm_up_states;     /* The number of states at the start of a fresh turn whose passes aren't timed. */
    uint64_t passes;             /* The number of passes in a batch. */
    uint64_t batches;            /* The number of timed batches in a turn. */
    uint64_t chains;             /* The number of calibration chains in each core check. */
    uint64_t check_cycles;       /* Roughly how many cycles each part of a core check should take. */
    uint64_t min_training_nanos; /* Training lasts this long even if the batches have stopped getting quicker. */
    uint64_t max_training_nanos; /* After this long, no further stretch of training starts. */
};

struct answer {
    uint64_t checksum;    /* What the last pass returned. */
    uint64_t nanos;       /* The time of a SET_UP or a RUN. */
    uint64_t heap_bytes;  /* The result of a WEIGH. */
    uint64_t check_count; /* The number of core checks on the board. */
    /* The addresses of `race_run` and of its argument, with which the tracer can step through a pass. */
    uint64_t (*pass)(void *);
    void *state;
};

struct board {
    /* The race reads these two while the process runs. `calls` rises at every change of stage, which shows that the
       rival hasn't hung. */
    volatile uint64_t stage;
    volatile uint64_t calls;
    struct order order;
    struct answer answer;
    struct raw_core_check checks[MAX_CHECKS];
};

/* ---- Timing ---- */

/* The driver's own variables, which live on the stack. */
struct driver {
    struct board *board;
    uint64_t clock_cost_nanos; /* The time that one reading of the clock takes. */
    void *state;               /* What `race_setup` last returned. */
};

/* These convert the cycles that a part of a core check should take into a routine's laps, as monitor.rs does. */
enum { CYCLES_PER_CHAIN_LAP = 100, CYCLES_PER_NO_OP_LAP = 24, CYCLES_PER_JUMP_LAP = 48 };

/* The `batch_nanos` of a core check that follows no timed batch. */
enum { UNTIMED = 0 };

static uint64_t now_nanos(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Returns the time that one reading of the clock takes. The quickest of several trials has met no interrupt. */
static uint64_t measure_clock_cost(void) {
    enum { TRIALS = 8, READINGS = 64 };

    uint64_t quickest = UINT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t start = now_nanos();
        uint64_t end = start;
        for (int reading = 0; reading < READINGS; reading++) end = now_nanos();
        if (end - start < quickest) quickest = end - start;
    }
    return quickest / READINGS;
}

/* Subtracts the cost of `readings` readings of the clock from a time. The result is at least 1, and so never
   UNTIMED. */
static uint64_t less_clock_cost(struct driver *driver, uint64_t nanos, uint64_t readings) {
    uint64_t cost = readings * driver->clock_cost_nanos;
    return nanos > cost ? nanos - cost : 1;
}

static void enter_stage(struct driver *driver, enum stage stage) {
    driver->board->stage = stage;
    driver->board->calls++;
}

/* Builds a new state, and returns the time that this took. The old state is never freed. */
static uint64_t set_up(struct driver *driver, uint64_t seed) {
    enter_stage(driver, SETTING_UP);
    uint64_t start = now_nanos();
    driver->state = race_setup(driver->board->order.size, seed);
    return now_nanos() - start;
}

/* Runs a batch of passes on the state, and returns its time. It isn't inlined, so that training and timing go through
   the same instructions. */
__attribute__((noinline)) static uint64_t run_passes(struct driver *driver, uint64_t passes) {
    enter_stage(driver, RUNNING);
    void *state = driver->state;
    uint64_t checksum = 0;

    uint64_t start = now_nanos();
    for (; passes; passes--) checksum = race_run(state);
    uint64_t nanos = now_nanos() - start;

    driver->board->answer.checksum = checksum;
    return nanos;
}

/* Times one of the routines of a core check. The pointer is volatile, so that the compiler can't inline the routine,
   and both calls run the same copy of it. */
__attribute__((noinline)) static struct routine_timing time_routine(struct driver *driver,
                                                                    uint64_t (*volatile routine)(uint64_t),
                                                                    uint64_t laps) {
    /* A batch may have evicted the routine's code, and the time to fetch it would look like a busy SMT sibling. So one
       untimed lap runs first. A long batch, for which the race orders several chains, may have evicted the routine's
       branches from the predictor too, so then the whole routine runs first. */
    routine(driver->board->order.chains > 1 ? laps : 1);

    uint64_t start = now_nanos();
    uint64_t steps = routine(laps);
    return (struct routine_timing){steps, less_clock_cost(driver, now_nanos() - start, 1)};
}

/* Makes a core check, and appends it to the board, with the time of the batch that has just ended. */
static void check_core(struct driver *driver, uint64_t batch_nanos) {
    struct board *board = driver->board;
    struct raw_core_check check = {.batch_nanos = batch_nanos};
    uint64_t cycles = board->order.check_cycles;

    for (uint64_t chain = 0; chain < board->order.chains; chain++)
        check.chains[chain] = time_routine(driver, vb_cycle_chain, cycles / CYCLES_PER_CHAIN_LAP);
    check.no_ops = time_routine(driver, vb_no_ops, 1 + cycles / CYCLES_PER_NO_OP_LAP);
    check.jumps = time_routine(driver, vb_jumps, 1 + cycles / CYCLES_PER_JUMP_LAP);
    check.end_nanos = now_nanos();

    board->checks[board->answer.check_count++] = check;
}

/* ---- The tasks ---- */

/* Trains the branch predictor, and then times the batches of one turn, all on the same state.

   A predictor takes many passes to learn what it can of a sequence. So untimed batches run in stretches that double in
   length, until a stretch's quickest batch is less than 2% quicker than the last stretch's. Training makes core checks
   too, and the latest stay on the board, where they show how long the core has been free. */
static void take_turn(struct driver *driver, struct order order) {
    uint64_t start = now_nanos();
    uint64_t previous_quickest = UINT64_MAX;
    for (uint64_t stretch = 1;; stretch *= 2) {
        uint64_t quickest = UINT64_MAX;
        for (uint64_t batch = 0; batch < stretch; batch++) {
            if (batch % MAX_TRAINING_CHECKS == 0) driver->board->answer.check_count = 0;
            uint64_t nanos = run_passes(driver, order.passes);
            if (nanos < quickest) quickest = nanos;
            check_core(driver, UNTIMED);
        }

        uint64_t training_nanos = now_nanos() - start;
        bool has_settled = quickest > previous_quickest - previous_quickest / 50;
        if (training_nanos > (has_settled ? order.min_training_nanos : order.max_training_nanos)) break;
        previous_quickest = quickest;
    }

    for (; order.batches; order.batches--) {
        uint64_t nanos = run_passes(driver, order.passes);
        check_core(driver, less_clock_cost(driver, nanos, 1));
    }
}

/* Times batches in which every pass is the first on its state. Each state has a seed of its own, so that the branch
   predictor can't learn the items. A batch's time is the sum of its passes, without the set-ups between them. */
static void take_fresh_turn(struct driver *driver, struct order order) {
    /* This is 2^64 divided by the golden ratio, which spreads successive seeds evenly. */
    const uint64_t seed_step = 0x9e3779b97f4a7c15;
    driver->board->answer.check_count = 0;

    for (; order.warm_up_states; order.warm_up_states--) {
        order.seed += seed_step;
        set_up(driver, order.seed);
        run_passes(driver, 1);
        check_core(driver, UNTIMED);
    }

    for (; order.batches; order.batches--) {
        uint64_t nanos = 0;
        for (uint64_t pass = 0; pass < order.passes; pass++) {
            order.seed += seed_step;
            set_up(driver, order.seed);
            /* A set-up may be long, so the check that opens the batch comes after the first one. */
            if (pass == 0) check_core(driver, UNTIMED);
            nanos += run_passes(driver, 1);
        }
        check_core(driver, less_clock_cost(driver, nanos, order.passes));
    }
}

/* Returns the bytes that malloc has handed out, or 0 if the C library can't tell.

   The race is about to count this process's pages. So this also returns malloc's free pages to the kernel, and turns
   transparent huge pages off. */
static uint64_t weigh_heap(void) {
#ifdef __linux__
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#endif
    if (malloc_trim) malloc_trim(0);
    return mallinfo2 ? mallinfo2().bytes_in_use : 0;
}

/* Runs one pass between the markers at which callgrind starts and stops counting. */
OUT_OF_LINE void vb_counted_pass(void *state) {
    vb_counted_from();
    race_run(state);
    vb_counted_to();
    /* This keeps the last call from becoming a tail jump. */
    KEEP_LOOP();
}

/* Has callgrind count the first pass and the second, and then exits. If `order.passes` isn't 0, a third pass is counted
   after that many more. */
static void count_passes(struct driver *driver, struct order order) {
    set_up(driver, order.seed);
    vb_counted_pass(driver->state);
    vb_counted_pass(driver->state);
    if (order.passes) {
        run_passes(driver, order.passes);
        vb_counted_pass(driver->state);
    }
    _exit(0);
}

/* The race links with `--wrap=main`, so the C runtime calls this in place of `main`. A rival may thus keep a `main` of
   its own. */
int __wrap_main(int argc, char **argv) {
    /* If there is no file, the mapping fails too. */
    int file = argc == 2 ? open(argv[1], O_RDWR) : -1;
    struct board *board = mmap(0, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (board == MAP_FAILED) return 1;
    close(file);
    struct driver driver = {.board = board, .clock_cost_nanos = measure_clock_cost(), .state = NULL};

    /* The offset of the heap within a cache line decides which objects straddle two lines. So the race varies it, by
       way of a block that is never used. The pointer is volatile, or the compiler would remove the allocation. */
    void *volatile padding = malloc(24 + 16 * board->order.heap_shift);
    (void)padding;

    for (;;) {
        struct order order = board->order;
        switch (order.task) {
        case SET_UP: board->answer.nanos = set_up(&driver, order.seed); break;
        case RUN: board->answer.nanos = run_passes(&driver, order.passes); break;
        case WEIGH: board->answer.heap_bytes = weigh_heap(); break;
        case TURN: take_turn(&driver, order); break;
        case FRESH_TURN: take_fresh_turn(&driver, order); break;
        case COUNT: count_passes(&driver, order); break;
        case END: enter_stage(&driver, ENDING); return 0;
        }
        board->answer.pass = race_run;
        board->answer.state = driver.state;

        enter_stage(&driver, IDLE);
        raise(SIGSTOP);
    }
}
