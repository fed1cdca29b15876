/* The `main` of every rival. It does what the board says, and then stops its whole process until it is sent on.
   It keeps nothing on the heap or in a static, so all that changes there is the rival's doing. */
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

#include "looks.h"

void *race_setup(uint64_t size, uint64_t seed);
uint64_t race_run(void *state);

/* glibc's, from 2.33. Another library may lack them. */
struct heap { size_t unused[7], in_use, free[2]; };
struct heap mallinfo2(void) __attribute__((weak));
int malloc_trim(size_t) __attribute__((weak));

/* These match board.rs, and the timer's `Mark`. */
enum stage { IDLE, STARTING, SETTING_UP, RUNNING, ENDING };
enum task { NOTHING, SET_UP, RUN, WEIGH, TURN, FRESH_TURN, COUNT, END };
enum { CHAINS = 8, TRAINING_MARKS = 64, MARKS = 512 };
struct probe { uint64_t steps, nanos; };
struct mark { uint64_t batch_nanos, at; struct probe chains[CHAINS], no_ops, jumps; };
struct order {
    uint64_t task, size, seed, quarter, warming, passes, batches, chains, look_cycles, least_training, most_training;
};
struct answer { uint64_t checksum, nanos, heap_bytes, marked; uint64_t (*pass)(void *); void *state; };
struct board {
    volatile uint64_t stage, calls;
    struct order order;
    struct answer answer;
    struct mark marks[MARKS];
};

struct driver { struct board *board; uint64_t clock_nanos; void *state; };

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t clock_cost(void) {
    uint64_t least = UINT64_MAX;
    for (int trial = 0; trial < 8; trial++) {
        uint64_t start = now(), end = start;
        for (int reading = 0; reading < 64; reading++) end = now();
        if (end - start < least) least = end - start;
    }
    return least / 64;
}

/* Without what reading the clock took. */
static uint64_t net(struct driver *driver, uint64_t nanos, uint64_t readings) {
    return nanos > readings * driver->clock_nanos ? nanos - readings * driver->clock_nanos : 1;
}

static void enter(struct driver *driver, enum stage stage) {
    driver->board->stage = stage;
    driver->board->calls++;
}

static uint64_t set_up(struct driver *driver, uint64_t seed) {
    enter(driver, SETTING_UP);
    uint64_t start = now();
    driver->state = race_setup(driver->board->order.size, seed);
    return now() - start;
}

__attribute__((noinline)) static uint64_t run(struct driver *driver, uint64_t passes) {
    enter(driver, RUNNING);
    void *state = driver->state;
    uint64_t checksum = 0, start = now();
    for (; passes; passes--) checksum = race_run(state);
    uint64_t nanos = now() - start;
    driver->board->answer.checksum = checksum;
    return nanos;
}

__attribute__((noinline)) static struct probe probe(struct driver *driver, uint64_t (*volatile code)(uint64_t),
                                                    uint64_t laps) {
    /* A batch may have evicted the probe's code, and a long one its branches too. Fetching them would pass for sharing. */
    code(driver->board->order.chains > 1 ? laps : 1);
    uint64_t start = now(), steps = code(laps);
    return (struct probe){steps, net(driver, now() - start, 1)};
}

static void look(struct driver *driver, uint64_t batch_nanos) {
    struct board *board = driver->board;
    struct mark mark = {.batch_nanos = batch_nanos};
    uint64_t cycles = board->order.look_cycles;
    for (uint64_t chain = 0; chain < board->order.chains; chain++)
        mark.chains[chain] = probe(driver, vb_cycle_chain, cycles / 100);
    mark.no_ops = probe(driver, vb_no_ops, 1 + cycles / 24);
    mark.jumps = probe(driver, vb_jumps, 1 + cycles / 48);
    mark.at = now();
    board->marks[board->answer.marked++] = mark;
}

/* A predictor takes many passes to learn what it can of a sequence. So untimed batches go on in ever longer stretches,
   until one is no quicker than the last. */
static void turn(struct driver *driver, struct order order) {
    uint64_t start = now(), earlier = UINT64_MAX;
    for (uint64_t batches = 1;; batches *= 2) {
        uint64_t quickest = UINT64_MAX;
        for (uint64_t batch = 0; batch < batches; batch++) {
            if (batch % TRAINING_MARKS == 0) driver->board->answer.marked = 0;
            uint64_t nanos = run(driver, order.passes);
            if (nanos < quickest) quickest = nanos;
            look(driver, 0);
        }
        if (now() - start > (quickest > earlier - earlier / 50 ? order.least_training : order.most_training)) break;
        earlier = quickest;
    }
    for (; order.batches; order.batches--) look(driver, net(driver, run(driver, order.passes), 1));
}

/* Each pass is the first on its state, and each state has a seed of its own. */
static void fresh_turn(struct driver *driver, struct order order) {
    const uint64_t step = 0x9e3779b97f4a7c15;
    driver->board->answer.marked = 0;
    for (; order.warming; order.warming--) set_up(driver, order.seed += step), run(driver, 1), look(driver, 0);
    for (; order.batches; order.batches--) {
        uint64_t nanos = 0;
        for (uint64_t pass = 0; pass < order.passes; pass++) {
            set_up(driver, order.seed += step);
            if (pass == 0) look(driver, 0);
            nanos += run(driver, 1);
        }
        look(driver, net(driver, nanos, order.passes));
    }
}

/* Leaves the process with only the pages that it uses, and with no huge ones to come. */
static uint64_t weigh(void) {
#ifdef __linux__
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#endif
    if (malloc_trim) malloc_trim(0);
    return mallinfo2 ? mallinfo2().in_use : 0;
}

OUT_OF_LINE void vb_counted_pass(void *state) {
    vb_counted_from();
    race_run(state);
    vb_counted_to();
    KEEP_LOOP();
}

/* Under callgrind: the first pass, the second, and one that follows `passes` more. */
static void count(struct driver *driver, struct order order) {
    set_up(driver, order.seed);
    vb_counted_pass(driver->state);
    vb_counted_pass(driver->state);
    if (order.passes) run(driver, order.passes), vb_counted_pass(driver->state);
    _exit(0);
}

/* The linker calls this in place of `main`, so a rival may keep one of its own. */
int __wrap_main(int words, char **word) {
    int file = words == 2 ? open(word[1], O_RDWR) : -1;
    struct board *board = mmap(0, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (board == MAP_FAILED) return 1;
    close(file);
    struct driver driver = {board, clock_cost(), 0};
    /* Where in a cache line the heap goes on decides which objects straddle two. */
    void *volatile shift = malloc(24 + 16 * board->order.quarter);
    (void)shift;
    for (;; enter(&driver, IDLE), raise(SIGSTOP)) {
        struct order order = board->order;
        switch (order.task) {
        case SET_UP: board->answer.nanos = set_up(&driver, order.seed); break;
        case RUN: board->answer.nanos = run(&driver, order.passes); break;
        case WEIGH: board->answer.heap_bytes = weigh(); break;
        case TURN: turn(&driver, order); break;
        case FRESH_TURN: fresh_turn(&driver, order); break;
        case COUNT: count(&driver, order); break;
        case END: enter(&driver, ENDING); return 0;
        }
        board->answer.pass = race_run;
        board->answer.state = driver.state;
    }
}
