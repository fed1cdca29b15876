// Every call into a race's rival. No Cargo profile changes what lies between two passes here, and an
// exception that escapes ends the program with C++'s own account of it.
#include <cstddef>
#include <cstdint>

extern "C" void *vb_set_up(void *(*set_up)(uint64_t, uint64_t), uint64_t size, uint64_t seed) noexcept {
    return set_up(size, seed);
}

extern "C" uint64_t vb_passes(uint64_t (*pass)(void *), void *state, size_t count) noexcept {
    uint64_t sum = 0;
    for (; count; count--) sum += pass(state);
    return sum;
}
