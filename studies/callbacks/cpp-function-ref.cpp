// What does a callback cost as a function_ref, which borrows the lambda and never allocates?
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

constexpr size_t CALLS_OF_EACH_CALLBACK = 4096;
constexpr size_t CAPTURED_WORDS = 1;
using Key = std::array<uint64_t, CAPTURED_WORDS>;

// The core of C++26's std::function_ref, for one signature.
class function_ref {
    const void *callable;
    uint64_t (*invoke)(const void *, uint32_t);

public:
    template <class Callable>
    function_ref(const Callable &callable)
        : callable(&callable),
          invoke([](const void *self, uint32_t value) { return (*static_cast<const Callable *>(self))(value); }) {}
    uint64_t operator()(uint32_t value) const { return invoke(callable, value); }
};

// This stands for a function in a library. Being weak, it can't be inlined or copied for one caller.
[[gnu::weak]]
uint64_t sum_over(const uint32_t *first, const uint32_t *last, function_ref callback) {
    uint64_t sum = 0;
    for (; first != last; first++) sum += callback(*first);
    return sum;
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
        auto scramble = [key = input.key](uint32_t value) { return value ^ key[value % CAPTURED_WORDS]; };
        sum += sum_over(first, last, scramble);
    }
    return sum;
}
