/* The routines that the code under test calls for printing, extra work and allocation, and macros that restrain the
   optimiser.

   C, C++ and Rust all call these same routines, so that no comparison is really one between two standard libraries.
   Loggers print to the "sink", a small buffer that each thread has, so that no timing includes a system call. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The levels that a logger prints. The last is wrapped in the ANSI escapes for red. */
#define INFO "INFO"
#define ERROR "ERROR"
#define RED_ERROR "\033[0;31mERROR\033[0m"

/* Appends the line "<prefix> <name> <level>: <message>" to the sink. */
void vb_print_line(const char *prefix, const char *name, const char *level, const char *message);
/* Appends the line "counts: <count>" to the sink. */
void vb_print_count(uint32_t count);

/* Does a busy logger's extra work: adds 1 to `count` as many times as --work says, each step waiting for the last. */
void vb_work(uint32_t *count);

/* Calls malloc, and keeps a total of the bytes. C++ and Rust both allocate through this. */
void *vb_allocate(size_t bytes);
/* Returns the total of the bytes that this thread has asked vb_allocate for. */
size_t vb_allocated(void);

/* Sets the steps of vb_work for this thread, and empties its sink. While `muted`, nothing is formatted, which keeps
   traces short. */
void vb_configure(uint32_t work_steps, bool muted);
/* Returns the contents of this thread's sink. */
const char *vb_printed(void);
/* Returns the bytes that vb_print_line has formatted on this thread since the last call. They go into the checksum. */
uint64_t vb_take_line_bytes(void);

/* Expands to the attribute that silences the warning for an unused parameter or function. */
#define UNUSED __attribute__((unused))

/* Expands to no instruction, but the compiler must have `value` in a register here, and must then assume that it has
   changed. So the work that produced the value can't be removed, and nothing can be deduced from it. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

/* Expands to no instruction, but counts as a side effect. So the compiler can't remove or fold the loop that holds
   it. */
#define KEEP_LOOP() __asm__ volatile("")

/* Expands to attributes that make a function behave as if it were in another file. `noinline` alone would still let the
   caller use what it knows of the body. A weak body may be replaced at link time, so the caller can assume nothing. */
#define OUT_OF_LINE __attribute__((noinline, weak))

#ifdef __cplusplus
}
#endif
