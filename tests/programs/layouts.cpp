// The same objects and handles in either layout: with `virtual`, or with -DFAT, as plain structs behind handles that
// carry their table. WORDS is each object's own data, and HANDLES how many point to it. With -DTREE they point to
// each other, and with -DPACKED they lie in a vector. It waits for its input to end.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#ifdef FAT
struct Table {
    long (*area)(const void *);
};
struct Handle {
    const void *object;
    const Table *table;
    long area() const { return table->area(object); }
};
#define BASE
#else
struct Shape {
    virtual long area() const = 0;
    virtual ~Shape() = default;
};
struct Handle {
    const Shape *object;
    long area() const { return object->area(); }
};
#define BASE : Shape
#endif

struct Thing BASE {
    long sides[WORDS] = {1};
#ifdef TREE
    Handle children[2] = {};
#endif
    long area() const { return sides[0]; }
};

static Handle handle(const Thing *thing) {
#ifdef FAT
    static const Table table = {[](const void *object) { return static_cast<const Thing *>(object)->area(); }};
    return {thing, &table};
#else
    return {thing};
#endif
}

[[maybe_unused]] static Handle tree(long count) {
    if (count == 0) return {};
    auto *thing = new Thing;
#ifdef TREE
    thing->children[0] = tree((count - 1) / 2), thing->children[1] = tree(count / 2);
#endif
    return handle(thing);
}

int main(int, char **words) {
    const long count = std::atol(words[1]);
    std::vector<Handle> handles;
    handles.reserve(count * HANDLES + 1);
#ifdef PACKED
    std::vector<Thing> things(count);
    auto make = [&](long index) { return handle(&things[index]); };
#else
    auto make = [](long) { return tree(1); };
#endif
    for (long index = 0; index < count * (HANDLES > 0); index++) handles.insert(handles.end(), HANDLES, make(index));
    handles.push_back(tree(HANDLES > 0 ? 1 : count));
    std::shuffle(handles.begin(), handles.end(), std::mt19937(1));
    std::printf("%ld\n\n", handles.back().area());
    std::fflush(stdout);
    while (std::getchar() != EOF) {}
    asm volatile("" : : "r"(&handles) : "memory");
}
