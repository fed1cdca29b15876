/* The method bodies of the quiet loggers, which are the same for every mechanism in C and C++.

   The quiet loggers are the types that are timed. They print nothing, so that dispatch is most of the cost of a call.
   There are 64 of them, numbered by `k`, and each also has a "busy" form, whose `log` does extra work.
   rsrc/harness/quiet.rs has the same bodies in Rust. */
#pragma once
#include "abi.h"

/* EACH_OF_n(X, T) expands to `X(T, 0) X(T, 1)` and so on, up to n - 1. These X-macros stand in for the loop over types
   that the preprocessor lacks. T is passed through unchanged, and is usually the stem of a name. */
#define EACH_OF_2(X, T) X(T, 0) X(T, 1)
#define EACH_OF_3(X, T) EACH_OF_2(X, T) X(T, 2)
#define EACH_OF_4(X, T) EACH_OF_3(X, T) X(T, 3)
#define EACH_OF_8(X, T) EACH_OF_4(X, T) X(T, 4) X(T, 5) X(T, 6) X(T, 7)
#define EACH_OF_64(X, T) EACH_OF_8(X, T) \
    X(T, 8) X(T, 9) X(T, 10) X(T, 11) X(T, 12) X(T, 13) X(T, 14) X(T, 15) \
    X(T, 16) X(T, 17) X(T, 18) X(T, 19) X(T, 20) X(T, 21) X(T, 22) X(T, 23) \
    X(T, 24) X(T, 25) X(T, 26) X(T, 27) X(T, 28) X(T, 29) X(T, 30) X(T, 31) \
    X(T, 32) X(T, 33) X(T, 34) X(T, 35) X(T, 36) X(T, 37) X(T, 38) X(T, 39) \
    X(T, 40) X(T, 41) X(T, 42) X(T, 43) X(T, 44) X(T, 45) X(T, 46) X(T, 47) \
    X(T, 48) X(T, 49) X(T, 50) X(T, 51) X(T, 52) X(T, 53) X(T, 54) X(T, 55) \
    X(T, 56) X(T, 57) X(T, 58) X(T, 59) X(T, 60) X(T, 61) X(T, 62) X(T, 63)

/* Expands to one element of `quiet_names`: a string such as "quiet 7", and a comma. */
#define NUMBERED_NAME(stem, k) stem #k,

/* The name of each quiet type. A name's address goes into the checksum. In C++, several files can share one instance of
   a template method, so they must all share one copy of this array too. */
#ifdef __cplusplus
inline
#else
static
#endif
const char quiet_names[64][16] = {EACH_OF_64(NUMBERED_NAME, "quiet ")};

/* Expands to no instruction, but makes type k's method differ from every other type's in the compiler's eyes. Real
   types have unlike bodies. Without this, a switch over our types would be optimised into arithmetic on the tag. */
#define DISTINCT(k) __asm__ volatile("" ::"i"(k))

/* Expands to the specifiers of a quiet method in C: it is static, and on ELF it goes in a section of its own.

   With many types, the distance between their methods decides how they share the instruction caches. So every mechanism
   has each type's `name` and `log` side by side, with no other function between them. */
#ifdef __ELF__
#define QUIET_METHOD __attribute__((section(".text.quiet"))) static
#else
#define QUIET_METHOD static
#endif

/* Expands to the expression that type k's `name` returns. It never reads the object. */
#define QUIET_NAME(k)   \
    __extension__({     \
        DISTINCT(k);    \
        quiet_names[k]; \
    })

/* Expands to the body of type k's `log`, which adds k + 2 to the lvalue `count`. A `busy` type then does extra work.

   The amount differs for each type, so the checksum shows a call that reached the wrong one. It starts at 2 because for
   1, one compiler writes `inc` and another doesn't. */
#define QUIET_LOG(k, busy, count)    \
    do {                             \
        DISTINCT(k);                 \
        (count) += (k) + 2;          \
        if (busy) vb_work(&(count)); \
    } while (0)

/* The prefix of every logger that the suite builds. The printing loggers' checksums depend on its length. */
#define FIXTURE_PREFIX "Nya~"
