/* Times a rival as a plain executable, with none of the race's code: `timed SIZE SEED repeat|fresh`.
   Prints the nanoseconds an item of the quickest tenth of its batches, which a busy neighbour is least likely to meet. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "rival.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    uint64_t size = strtoull(arguments[1], 0, 10), seed = strtoull(arguments[2], 0, 10);
    int is_fresh = arguments[3][0] == 'f', batches = is_fresh ? 20 : 400;
    double times[400];
    void *state = race_setup(size, seed);
    for (double start = now(); !is_fresh && now() - start < 3e7;) race_run(state);
    for (int batch = 0; batch < batches; batch++) {
        if (is_fresh) state = race_setup(size, seed = seed * 31 + 7);
        double start = now();
        race_run(state);
        times[batch] = now() - start;
    }
    qsort(times, batches, sizeof *times, rising);
    printf("%f\n", times[batches / 10] / size);
}
