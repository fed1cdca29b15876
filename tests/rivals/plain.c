/* Runs a rival as a plain executable: `plain SIZE SEED PASSES`. */
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
void *race_setup(uint64_t size, uint64_t seed);
uint64_t race_run(void *state);
#ifdef __cplusplus
}
#endif

int main(int count, char **arguments) {
    if (count != 4) return 2;
    void *state = race_setup(strtoull(arguments[1], 0, 10), strtoull(arguments[2], 0, 10));
    for (int passes = atoi(arguments[3]); passes; passes--) race_run(state);
}
