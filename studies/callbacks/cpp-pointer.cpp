// What does a callback cost as C passes it: a function pointer, and a pointer to its context?
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

constexpr size_t CALLS_OF_EACH_CALLBACK = 4096;
constexpr size_t CAPTURED_WORDS = 1;
using Key = std::array<uint64_t, CAPTURED_WORDS>;

using Callback = uint64_t (*)(const void *context, uint32_t value);

// This stands for a function in a library. Being weak, it can't be inlined or copied for one caller.
[[gnu::weak]]
uint64_t sum_over(const uint32_t *first, const uint32_t *last, Callback callback, const void *context) {
    uint64_t sum = 0;
    for (; first != last; first++) sum += callback(context, *first);
    return sum;
}

static uint64_t scramble(const void *key, uint32_t value) {
    return value ^ (*static_cast<const Key *>(key))[value % CAPTURED_WORDS];
}

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

struct Input {
    Key key;
    std::vector<uint32_t> values;
};

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto input = new Input{{}, std::vector<uint32_t>(size)};
    for (auto &word : input->key) word = next_random(seed);
    for (auto &value : input->values) value = next_random(seed);
    return input;
}

extern "C" uint64_t race_run(void *state) {
    auto &input = *static_cast<Input *>(state);
    const uint32_t *values = input.values.data();
    uint64_t sum = 0;
    for (size_t start = 0, size = input.values.size(); start < size; start += CALLS_OF_EACH_CALLBACK) {
        auto first = values + start, last = first + std::min(CALLS_OF_EACH_CALLBACK, size - start);
        Key key = input.key;
        sum += sum_over(first, last, scramble, &key);
    }
    return sum;
}
