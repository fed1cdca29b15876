// The same objects and handles in each of several layouts. The difference in memory is what `weigh` has to predict.
//
// Run it with the number of objects. It prints an empty line when it is ready, and waits for its input to end.
//
//   -DFIELDS=...   The members of each object, of which one is called `side`.
//   -DHANDLES=N    How many handles point to each object.
//   -DFAT          The objects are plain structs, and each handle carries a table.
//   -DPLAIN        There is no table at all.
//   -DPACKED       The objects lie in one vector, and not in an allocation each.
//   -DSHARED       Each object is made by `make_shared`.
//   -DTREE         Each object has handles to two others.
#include <immintrin.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

#if defined(FAT) || defined(PLAIN)
struct Shape {};
#else
struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};
#endif

struct Handle {
#ifdef SHARED
    std::shared_ptr<const Shape> object;
#else
    const Shape *object = nullptr;
#endif
#ifdef FAT
    const void *table = "stands for a vtable";
#endif
};

struct Thing final : Shape {
    FIELDS;
#ifdef TREE
    Handle children[2];
#endif
    long area() const { return side; }
};

static Handle make_tree(long count) {
    if (count == 0) return {};
#ifdef SHARED
    auto thing = std::make_shared<Thing>();
#else
    auto *thing = new Thing();
#endif
#ifdef TREE
    thing->children[0] = make_tree((count - 1) / 2);
    thing->children[1] = make_tree(count / 2);
#endif
    return {thing};
}

int main(int, char **arguments) {
    const long count = std::atol(arguments[1]);
    std::vector<Handle> handles;
    handles.reserve(count * HANDLES + 1);

#if defined(TREE)
    handles.push_back(make_tree(count));
#elif defined(PACKED)
    std::vector<Thing> things(count);
    asm volatile("" : : "r"(&things) : "memory");
    for (const Thing &thing : things) handles.insert(handles.end(), HANDLES, {&thing});
    handles.push_back(make_tree(1));
#else
    for (long index = 0; index < count; index++) handles.insert(handles.end(), HANDLES, make_tree(1));
#endif
    std::shuffle(handles.begin(), handles.end(), std::mt19937(1));

    std::puts("");
    std::fflush(stdout);
    asm volatile("" : : "r"(&handles) : "memory");
    while (std::getchar() != EOF) {}
    asm volatile("" : : "r"(&handles) : "memory");
}
