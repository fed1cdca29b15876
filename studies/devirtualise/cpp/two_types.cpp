// Two implementations, one of which has 90% of the calls.
#include "filter.hpp"

struct Scale : Filter {
    uint64_t factor;
    explicit Scale(uint64_t factor) : factor(factor) {}
    uint64_t apply(uint64_t value) const override { return value * factor; }
};

struct Offset : Filter {
    uint64_t amount;
    explicit Offset(uint64_t amount) : amount(amount) {}
    uint64_t apply(uint64_t value) const override { return value + amount; }
};

std::unique_ptr<Filter> make_filter(uint64_t roll) {
    if (roll % 100 < 90) return std::make_unique<Scale>(roll);
    return std::make_unique<Offset>(roll);
}
