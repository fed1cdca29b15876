// Calls a method of STEPS dependent multiplies and adds, on objects of TYPES types that lie in random order.
// With INLINED, each type has a list and a loop of its own, over the same objects. With CAST, the loop asks for a type.
// With FAT, each handle holds its method, so that the call needn't wait for the object, as in Rust.
#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

struct Item {
    uint32_t value = 0, tag = 0;
    virtual uint64_t work() const = 0;
};

template <int TYPE> struct Typed final : Item {
    uint64_t work() const override {
        uint64_t result = value;
#pragma GCC unroll 500
        for (int step = 0; step != STEPS; step++) result = result * result + (2 * TYPE + 3);
        return STEPS ? result : result + TYPE;
    }
};

struct Items {
    std::vector<Item *> all, of_type[4];
    std::vector<std::pair<uint64_t (*)(Item *), Item *>> fat;
};

template <int TYPE> uint64_t work_of(Item *item) { return static_cast<Typed<TYPE> *>(item)->work(); }

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    std::mt19937_64 random(seed);
    Item *(*makers[])() = {[]() -> Item * { return new Typed<0>; }, []() -> Item * { return new Typed<1>; },
                           []() -> Item * { return new Typed<2>; }, []() -> Item * { return new Typed<3>; }};
    auto items = new Items;
    while (size--) {
        uint32_t type = random() % TYPES;
        Item *item = items->all.emplace_back(makers[type]());
        item->value = random(), item->tag = type;
    }
    std::shuffle(items->all.begin(), items->all.end(), random);
    for (Item *item : items->all) items->of_type[item->tag].push_back(item);
#if FAT
    uint64_t (*methods[])(Item *) = {work_of<0>, work_of<1>, work_of<2>, work_of<3>};
    for (Item *item : items->all) items->fat.emplace_back(methods[item->tag], item);
#endif
    return items;
}

template <int TYPE> uint64_t sum_of(const Items &items) {
    uint64_t sum = 0;
    for (Item *item : items.of_type[TYPE]) sum += work_of<TYPE>(item);
    return sum;
}

extern "C" uint64_t race_run(void *state) {
    auto &items = *static_cast<Items *>(state);
    uint64_t sum = 0;
#if CAST && INLINED
    for (Item *item : items.all) sum += item->tag == 1 ? work_of<1>(item) : 0;
#elif CAST
    for (Item *item : items.all)
        if (auto typed = dynamic_cast<Typed<1> *>(item)) sum += typed->work();
#elif INLINED
    sum = sum_of<0>(items) + sum_of<1>(items) + sum_of<2>(items) + sum_of<3>(items);
#elif FAT
    for (auto [method, item] : items.fat) sum += method(item);
#else
    for (Item *item : items.all) sum += item->work();
#endif
    return sum;
}
