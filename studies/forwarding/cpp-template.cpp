// What does a chain of four wrappers cost, if each knows the type inside it? Only the outermost call is virtual.
#include <cstdint>
#include <memory>
#include <vector>

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

struct Store {
    virtual ~Store() = default;
    virtual uint64_t get(uint64_t key) const = 0;
};

struct Table final : Store {
    uint64_t salt;
    explicit Table(uint64_t salt) : salt(salt) {}
    uint64_t get(uint64_t key) const override { return key ^ salt; }
};

// This stands for any wrapper that changes a request a little, such as by adding a prefix or a scope.
template <uint64_t OFFSET, class Inner> struct Shifted final : Store {
    Inner inner;
    explicit Shifted(uint64_t salt) : inner(salt) {}
    uint64_t get(uint64_t key) const override { return inner.get(key + OFFSET); }
};

static std::unique_ptr<Store> make_store(uint64_t salt) {
    return std::make_unique<Shifted<4, Shifted<3, Shifted<2, Shifted<1, Table>>>>>(salt);
}

struct State {
    std::unique_ptr<Store> store;
    std::vector<uint64_t> keys;
};

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto state = new State{make_store(next_random(seed)), {}};
    while (size--) state->keys.push_back(next_random(seed));
    return state;
}

extern "C" uint64_t race_run(void *opaque) {
    const State &state = *static_cast<State *>(opaque);
    uint64_t sum = 0;
    for (uint64_t key : state.keys) sum += state.store->get(key);
    return sum;
}
