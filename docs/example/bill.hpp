// A bill that holds a pointer to each of its charges.
#pragma once
#include <memory>
#include <vector>

#include "charges.hpp"

using Bill = std::vector<std::unique_ptr<Charge>>;

inline Bill read_bill(uint64_t count, uint64_t seed) {
    Bill bill;
    read_charges(count, seed, [&](auto charge) { bill.push_back(std::make_unique<decltype(charge)>(charge)); });
    return bill;
}

inline uint64_t total(const Bill &bill) {
    uint64_t sum = 0;
    for (auto &charge : bill) sum += charge->cents();
    return sum;
}
