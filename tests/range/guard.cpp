// Calls a method of STEPS dependent multiplies and adds, through an interface that has one implementation. gcc guesses
// that implementation, and inlines it behind a guard. With INLINED, the list holds the final class, and needs no guard.
#include <cstdint>
#include <random>
#include <vector>

struct Item {
    virtual uint32_t work() const = 0;
};

struct Only final : Item {
    uint32_t value;
    explicit Only(uint32_t value) : value(value) {}
    uint32_t work() const override {
        uint32_t result = value;
#pragma GCC unroll 100
        for (int step = 0; step != STEPS; step++) result = result * result + 3;
        return result;
    }
};

#if INLINED
using Items = std::vector<const Only *>;
#else
using Items = std::vector<const Item *>;
#endif

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    std::mt19937_64 random(seed);
    auto items = new Items;
    while (size--) items->push_back(new Only(random()));
    return items;
}

extern "C" uint64_t race_run(void *state) {
    uint64_t sum = 0;
    for (auto item : *static_cast<Items *>(state)) sum += item->work();
    return sum;
}
