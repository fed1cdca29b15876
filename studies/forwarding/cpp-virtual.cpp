// What does a chain of four wrappers cost, if each passes the call on through the interface?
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
template <uint64_t OFFSET> struct Shifted final : Store {
    std::unique_ptr<Store> inner;
    explicit Shifted(std::unique_ptr<Store> inner) : inner(std::move(inner)) {}
    uint64_t get(uint64_t key) const override { return inner->get(key + OFFSET); }
};

static std::unique_ptr<Store> make_store(uint64_t salt) {
    std::unique_ptr<Store> store = std::make_unique<Table>(salt);
    store = std::make_unique<Shifted<1>>(std::move(store));
    store = std::make_unique<Shifted<2>>(std::move(store));
    store = std::make_unique<Shifted<3>>(std::move(store));
    return std::make_unique<Shifted<4>>(std::move(store));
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
