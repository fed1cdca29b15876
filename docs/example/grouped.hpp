// A replacement for bill.hpp. This bill has a vector for each type of charge, so that no call is dynamic.
#pragma once
#include <vector>

#include "charges.hpp"

struct Bill {
    std::vector<Call> calls;
    std::vector<Text> texts;
    std::vector<Data> data;
    std::vector<Roaming> roaming;

    void add(Call charge) { calls.push_back(charge); }
    void add(Text charge) { texts.push_back(charge); }
    void add(Data charge) { data.push_back(charge); }
    void add(Roaming charge) { roaming.push_back(charge); }
};

inline Bill read_bill(uint64_t count, uint64_t seed) {
    Bill bill;
    read_charges(count, seed, [&](auto charge) { bill.add(charge); });
    return bill;
}

template <class Kind> uint64_t total(const std::vector<Kind> &charges) {
    uint64_t sum = 0;
    for (auto &charge : charges) sum += charge.cents();
    return sum;
}

inline uint64_t total(const Bill &bill) {
    return total(bill.calls) + total(bill.texts) + total(bill.data) + total(bill.roaming);
}
