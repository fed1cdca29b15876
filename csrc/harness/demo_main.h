/* A `main` that makes the demo a program of its own, so that build/weights.rs can measure the program's size.

   The including file defines DEMO, so that `DEMO()` runs its demo. The loggers print to a buffer, which `main` then
   copies to standard output. */
#include <stdio.h>

int main(void) {
    DEMO();
    return fputs(vb_printed(), stdout) < 0;
}
