// Keeps objects of the class `Item` where they are easy to miscount. The first argument names the place.
//
// The program prints the number of living items and then an empty line, and waits for its input to end.
#include <pthread.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <thread>
#include <vector>

struct Base {
    virtual ~Base() = default;
    virtual long value() const = 0;
};

struct Item : Base {
    long number = 5;
    long value() const override { return number; }
};

constexpr long MANY = 50'000;
constexpr long FEW = 1'000;
constexpr std::size_t GIB = 1ul << 30;

// Makes the compiler assume that the value is read, and may be changed.
template <class T> static void escape(T &value) { asm volatile("" : : "r"(&value) : "memory"); }

template <class T> static void report_and_wait(long living_items, T &holder) {
    escape(holder);
    std::printf("%ld\n\n", living_items);
    std::fflush(stdout);
    while (std::getchar() != EOF) {}
    escape(holder);
}

static char *map_memory(std::size_t bytes, int flags) {
    void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) std::abort();
    return static_cast<char *>(start);
}

// Builds items at intervals of `stride` bytes, and returns a handle to each.
static std::vector<Base *> fill(char *start, std::size_t stride = sizeof(Item)) {
    std::vector<Base *> handles;
    handles.reserve(MANY);
    for (long index = 0; index < MANY; index++) handles.push_back(new (start + index * stride) Item);
    return handles;
}

static void boxed() {
    std::vector<std::unique_ptr<Base>> items;
    for (long index = 0; index < 2 * MANY; index++) items.push_back(std::make_unique<Item>());
    items.resize(MANY);
    report_and_wait(MANY, items);
}

// The items are at the start of far more addresses than the machine has memory.
static void reserved() {
    auto handles = fill(map_memory(256 * GIB, MAP_PRIVATE));
    report_and_wait(MANY, handles);
}

static void far_into_reserved() {
    auto handles = fill(map_memory(256 * GIB, MAP_PRIVATE) + 255 * GIB);
    report_and_wait(MANY, handles);
}

static void shared() {
    auto handles = fill(map_memory(MANY * sizeof(Item), MAP_SHARED));
    report_and_wait(MANY, handles);
}

static void with_protection(int protection) {
    char *start = map_memory(MANY * sizeof(Item), MAP_PRIVATE);
    auto handles = fill(start);
    mprotect(start, MANY * sizeof(Item), protection);
    report_and_wait(MANY, handles);
}

// The pool keeps the memory of the destroyed items, with their vtable pointers in it.
static void pool() {
    std::pmr::unsynchronized_pool_resource resource;
    std::vector<Base *> handles;
    for (long index = 0; index < MANY; index++) handles.push_back(new (resource.allocate(sizeof(Item))) Item);
    for (long index = FEW; index < MANY; index++) resource.deallocate(handles[index], sizeof(Item));
    handles.resize(FEW);
    report_and_wait(FEW, handles);
}

static void optionals() {
    std::vector<std::optional<Item>> items(MANY, Item());
    escape(items);
    for (long index = FEW; index < MANY; index++) items[index].reset();
    report_and_wait(FEW, items);
}

// Buffers that have never been written to take the place of vectors of items.
static void reused() {
    std::vector<std::vector<char>> buffers;
    std::vector<std::unique_ptr<Base>> items;
    items.reserve(FEW);
    {
        std::vector<std::vector<Item>> earlier;
        for (long index = 0; index < MANY / FEW; index++) earlier.emplace_back(FEW);
        escape(earlier);
        for (long index = 0; index < FEW; index++) items.push_back(std::make_unique<Item>());
    }
    for (long index = 0; index < MANY / FEW; index++) buffers.emplace_back().reserve(FEW * sizeof(Item));
    escape(buffers);
    report_and_wait(FEW, items);
}

static void array() {
    auto items = std::make_unique<Item[]>(MANY);
    report_and_wait(MANY, items);
}

struct Entity {
    long id = 7;
    Item item;
    long age = 9;
};

static void members_in_vector() {
    std::vector<Entity> entities(MANY);
    report_and_wait(MANY, entities);
}

static void members_in_map() {
    std::map<long, Entity> entities;
    for (long index = 0; index < MANY; index++) entities[index];
    report_and_wait(MANY, entities);
}

static void deque() {
    std::deque<Item> items(MANY + 10);
    for (int round = 0; round < 5; round++) {
        items.pop_front();
        items.pop_back();
    }
    report_and_wait(MANY, items);
}

static void misaligned() {
    constexpr std::size_t STRIDE = sizeof(Item) + 1;
    const Item original;
    std::vector<char> bytes(MANY * STRIDE);
    for (long index = 0; index < MANY; index++) {
        std::memcpy(&bytes[index * STRIDE], static_cast<const void *>(&original), sizeof original);
    }
    report_and_wait(MANY, bytes);
}

// These items are left below the stack pointer.
[[gnu::noinline]] static void use_stack_briefly() {
    Item items[5 * FEW];
    escape(items);
}

static void thread_stack() {
    std::thread([] {
        Item items[2 * FEW];
        escape(items);
        use_stack_briefly();
        report_and_wait(2 * FEW, items);
    }).join();
}

static void after_main_thread() {
    std::thread([] {
        boxed();
        std::exit(0);
    }).detach();
    pthread_exit(nullptr);
}

// Imitates a malloc that keeps a list of free chunks where no known version does. The links are safe-linked.
static void unknown_free_list() {
    std::uintptr_t next = 0;
    for (long index = 0; index < MANY; index++) {
        auto *entity = new Entity;
        const auto address = reinterpret_cast<std::uintptr_t>(entity);
        entity->id = static_cast<long>(next ^ address >> 12);
        escape(*entity);
        next = address;
    }
    report_and_wait(0, next);
}

int main(int, char **arguments) {
    const std::map<std::string, void (*)()> places = {
        {"boxed", boxed},
        {"reserved", reserved},
        {"far-into-reserved", far_into_reserved},
        {"shared", shared},
        {"read-only", [] { with_protection(PROT_READ); }},
        {"inaccessible", [] { with_protection(PROT_NONE); }},
        {"pool", pool},
        {"optionals", optionals},
        {"reused", reused},
        {"array", array},
        {"members-in-vector", members_in_vector},
        {"members-in-map", members_in_map},
        {"deque", deque},
        {"misaligned", misaligned},
        {"thread-stack", thread_stack},
        {"after-main-thread", after_main_thread},
        {"unknown-free-list", unknown_free_list},
    };
    places.at(arguments[1])();
}
