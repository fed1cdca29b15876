/* The kernel, or timed loop, in C. kernel.hpp and rsrc/harness/kernel.rs have the same loop.

   A loop's address within a cache line changes its speed by more than dispatch does. So each kernel is compiled eight
   times, once for each placement, and each copy starts 8 bytes further into the line. */
#pragma once
#include "abi.h"

/* Expands to the `kernel_fn` called `name_<placement>`, which runs the statement STEP on each item, `laps` times over.

   STEP can use `item`, which is an `Item *`, and may add to the checksum `sum`. Both loops test at the bottom, since
   neither count is ever 0. */
#define KERNEL_AT(placement, name, Item, STEP)                                         \
    static uint64_t name##_##placement(const void *items, size_t count, size_t laps) { \
        Item *end = (Item *)items + count;                                             \
        uint64_t sum = 0;                                                              \
        PLACE(placement);                                                              \
        do {                                                                           \
            Item *item = (Item *)items;                                                \
            do {                                                                       \
                STEP;                                                                  \
                KEEP_LOOP();                                                           \
            } while (++item != end);                                                   \
        } while (--laps);                                                              \
        return sum;                                                                    \
    }

/* KERNELS(name, Item, STEP) expands to the eight kernels `name_0` to `name_7`, one for each placement. */
#define KERNELS(...)          \
    KERNEL_AT(0, __VA_ARGS__) \
    KERNEL_AT(1, __VA_ARGS__) \
    KERNEL_AT(2, __VA_ARGS__) \
    KERNEL_AT(3, __VA_ARGS__) \
    KERNEL_AT(4, __VA_ARGS__) \
    KERNEL_AT(5, __VA_ARGS__) \
    KERNEL_AT(6, __VA_ARGS__) \
    KERNEL_AT(7, __VA_ARGS__)

/* Expands to the initialiser of a `kernel_fn[PLACEMENTS]` that lists the kernels which KERNELS(name, ...) defined. */
#define PLACED(name) \
    { name##_0, name##_1, name##_2, name##_3, name##_4, name##_5, name##_6, name##_7 }

/* Expands to an expression for the current item, which also moves the loop's increment to before the call. That is
   where gcc puts it in a plain loop, and the order changes the loop's speed. Use it as the TARGET of LOGGER_KERNELS.

   ADVANCE does the real increment. The `item--` then cancels the `++item` in KERNEL_AT, so neither becomes code. */
#define EARLY(Item)           \
    __extension__({           \
        Item current = *item; \
        ADVANCE(item);        \
        item--;               \
        current;              \
    })

/* Expands to a family's 24 kernels, and to the array `table` that lists them by method and placement.

   The kernels call the functions `<api>_name`, `<api>_log` and `<api>_info`. TARGET is the first argument of each call,
   as an expression of `item`: for example, `*item` if the items are handles. */
#define LOGGER_KERNELS(table, Item, api, TARGET)                      \
    KERNELS(table##_name, Item, sum += (uintptr_t)api##_name(TARGET)) \
    KERNELS(table##_log, Item, api##_log(TARGET, INFO, "starts"))     \
    KERNELS(table##_info, Item, api##_info(TARGET, "starts"))         \
    static const kernel_fn table[METHODS][PLACEMENTS] = {             \
        PLACED(table##_name),                                         \
        PLACED(table##_log),                                          \
        PLACED(table##_info),                                         \
    };
