/* A rival's two functions, for a `main` that is compiled as C or as C++. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
void *race_setup(uint64_t size, uint64_t seed);
uint64_t race_run(void *state);
#ifdef __cplusplus
}
#endif
