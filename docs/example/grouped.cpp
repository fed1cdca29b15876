// The changed design, as a rival: a vector for each type of charge.
#include "grouped.hpp"

extern "C" void *race_setup(uint64_t size, uint64_t seed) { return new Bill(read_bill(size, seed)); }
extern "C" uint64_t race_run(void *bill) { return total(*static_cast<Bill *>(bill)); }
