// Can the compiler remove a virtual call whose implementations are in another file?
#include <vector>

#include "filter.hpp"

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

using Filters = std::vector<std::unique_ptr<Filter>>;

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto filters = new Filters(size);
    for (auto &filter : *filters) filter = make_filter(next_random(seed));
    return filters;
}

extern "C" uint64_t race_run(void *state) {
    uint64_t sum = 0, value = 0;
    for (auto &filter : *static_cast<Filters *>(state)) sum += filter->apply(value++);
    return sum;
}
