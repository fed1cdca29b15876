// Does `final` remove a virtual call that is made through a pointer to the leaf class itself?
#include <cstdint>
#include <memory>
#include <vector>

struct Filter {
    virtual ~Filter() = default;
    virtual uint64_t apply(uint64_t value) const = 0;
};

struct Scale : Filter {
    uint64_t factor;
    explicit Scale(uint64_t factor) : factor(factor) {}
    uint64_t apply(uint64_t value) const override { return value * factor; }
};

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

using Filters = std::vector<std::unique_ptr<Scale>>;

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto filters = new Filters(size);
    for (auto &filter : *filters) filter = std::make_unique<Scale>(next_random(seed));
    return filters;
}

extern "C" uint64_t race_run(void *state) {
    uint64_t sum = 0, value = 0;
    for (auto &filter : *static_cast<Filters *>(state)) sum += filter->apply(value++);
    return sum;
}
