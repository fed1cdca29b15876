// A loop of predictable virtual calls, whose speed depends on its placement.
// -DUNUSED adds code that never runs, and -DMORE adds a tenth more calls.
#include <cstdint>
#include <vector>

struct Counter {
    virtual uint64_t read() const = 0;
    virtual ~Counter() = default;
};
struct Plain : Counter {
    uint64_t count = 0;
    uint64_t read() const override { return count; }
};
struct Doubled : Plain {
    uint64_t read() const override { return 2 * count; }
};

struct State {
    std::vector<Plain> plain;
    std::vector<Doubled> doubled;
    std::vector<Counter *> counters;
};

#ifdef UNUSED
static uint64_t unused(uint64_t a) { return a * a / 7 + a % 13; }
uint64_t (*volatile keeps_it_linked)(uint64_t);
#endif

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
#ifdef UNUSED
    keeps_it_linked = unused;
#endif
    auto state = new State{std::vector<Plain>(size - size / 2), std::vector<Doubled>(size / 2), {}};
    for (auto &each : state->plain) each.count = seed++, state->counters.push_back(&each);
    for (auto &each : state->doubled) each.count = seed++, state->counters.push_back(&each);
    return state;
}

[[gnu::noinline]] static uint64_t total(Counter **counters, uint64_t count) {
    uint64_t sum = 0;
    while (count--) sum += (*counters++)->read();
    return sum;
}

extern "C" uint64_t race_run(void *state) {
    auto &counters = static_cast<State *>(state)->counters;
#ifdef MORE
    total(counters.data() + counters.size() * 9 / 20, counters.size() / 10);
#endif
    return total(counters.data(), counters.size());
}
