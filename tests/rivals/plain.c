/* Runs a rival as a plain executable: `plain SIZE SEED PASSES`. */
#include <stdint.h>
#include <stdlib.h>

#include "rival.h"

int main(int count, char **arguments) {
    if (count != 4) return 2;
    void *state = race_setup(strtoull(arguments[1], 0, 10), strtoull(arguments[2], 0, 10));
    for (int passes = atoi(arguments[3]); passes; passes--) race_run(state);
}
