// The kernel, or timed loop, in C++, and helpers for writing probes. kernel.h and rsrc/harness/kernel.rs have the same
// loop.
//
// A loop's address within a cache line changes its speed by more than dispatch does. So each kernel is compiled eight
// times, once for each placement, and each copy starts 8 bytes further into the line.
#pragma once
#include <initializer_list>
#include <new>

#include "abi.h"

// Calls `step` on each of `count` items, `laps` times over, and returns the sum of what the steps return. Both loops
// test at the bottom, since neither count is ever 0.
//
// An `early` loop advances to the next item before the step, and not after it. That is the order that gcc gives a plain
// loop, and the order changes the loop's speed.
template <class Item, uint64_t (*step)(Item &), int placement, bool early = false>
uint64_t kernel(const void *items, size_t count, size_t laps) {
    Item *begin = static_cast<Item *>(const_cast<void *>(items));
    Item *end = begin + count;
    uint64_t sum = 0;

    PLACE(placement);
    do {
        Item *item = begin;
        do {
            if constexpr (early) {
                Item current = *item;
                ADVANCE(item);
                sum += step(current);
            } else {
                sum += step(*item);
                KEEP_LOOP();
                ++item;
            }
        } while (item != end);
    } while (--laps);
    return sum;
}

// The early form of `kernel`, with the placement as its last parameter, as PLACED needs.
template <class Item, uint64_t (*step)(Item &), int placement>
constexpr kernel_fn early_kernel = kernel<Item, step, placement, true>;

// Expands to the initialiser of a `kernel_fn[PLACEMENTS]`: the template `loop`, with the given arguments followed by
// each placement. It is a macro because `loop` may be a function template, which can't be a template's argument.
#define PLACED(loop, ...) \
    {loop<__VA_ARGS__, 0>, loop<__VA_ARGS__, 1>, loop<__VA_ARGS__, 2>, loop<__VA_ARGS__, 3>, \
     loop<__VA_ARGS__, 4>, loop<__VA_ARGS__, 5>, loop<__VA_ARGS__, 6>, loop<__VA_ARGS__, 7>}

// Expands to the attributes and return type of a kernel's step. A step must be part of its loop, and the compiler might
// otherwise decline to inline it into so many placements.
#define STEP __attribute__((always_inline)) inline uint64_t

// Fills a probe's items. `make` is given the room for one object, and returns the item for it.
template <class Item, class Make> void fill_with(void *items, void *objects, Make make) {
    for (size_t i = 0; i < PROBE_ITEMS; i++)
        new (static_cast<Item *>(items) + i) Item(make(static_cast<char *>(objects) + i * PROBE_OBJECT_BYTES));
}

// Fills a probe's items with `Pointer`s to new objects of the type `T`, each constructed from `arguments`.
template <class Pointer, class T, class... Arguments> void fill(void *items, void *objects, Arguments... arguments) {
    static_assert(sizeof(T) <= PROBE_OBJECT_BYTES);
    fill_with<Pointer>(items, objects, [&](void *room) { return new (room) T(arguments...); });
}

// `decltype(argument_of(function))` is the type of a function's only parameter. This is never called, and has no body.
template <class Result, class Argument> Argument argument_of(Result (*)(Argument));

// A step that passes its item to `function`, and ignores the result.
template <auto function> STEP pass_to(decltype(argument_of(function)) &item) {
    function(item);
    return 0;
}

// A kernel that passes each item to `function`. It has only the first placement, so it serves a probe that is traced.
template <auto function> constexpr kernel_fn calling = kernel<decltype(argument_of(function)), pass_to<function>, 0>;
