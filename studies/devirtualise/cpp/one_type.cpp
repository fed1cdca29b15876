// The only implementation in the program.
#include "filter.hpp"

struct Scale : Filter {
    uint64_t factor;
    explicit Scale(uint64_t factor) : factor(factor) {}
    uint64_t apply(uint64_t value) const override { return value * factor; }
};

std::unique_ptr<Filter> make_filter(uint64_t roll) { return std::make_unique<Scale>(roll); }
