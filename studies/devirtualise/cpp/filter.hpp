// The interface, which is all that race.cpp sees of a filter.
#pragma once
#include <cstdint>
#include <memory>

struct Filter {
    virtual ~Filter() = default;
    virtual uint64_t apply(uint64_t value) const = 0;
};

std::unique_ptr<Filter> make_filter(uint64_t roll);
