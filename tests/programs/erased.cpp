// Allocates and frees one kind of object, which its argument names, for long enough to be sampled.
#include <any>
#include <array>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#define APART [[gnu::noinline]]

// This keeps the compiler from removing an allocation, or from knowing which type it holds.
template <class T> void escape(T &value) { asm volatile("" : : "r"(&value) : "memory"); }

struct Shape {
    virtual ~Shape() = default;
};
struct Circle : Shape {
    long radius = 1;
};
struct Square : Shape {
    APART Square() { escape(side); }
    long side = 2;
};
// This class is polymorphic, but its member's buffer is no type-erased object.
struct Label : Shape {
    std::string text;
};
struct Plain {
    long first = 1, second = 2;
};
using Large = std::array<long, 6>;

APART void unique() {
    std::unique_ptr<Shape> shape = std::make_unique<Circle>();
    escape(shape);
}
APART void raw() {
    Shape *shape = new Square;
    escape(shape);
    delete shape;
}
APART void shared() {
    std::shared_ptr<Shape> shape = std::make_shared<Circle>();
    escape(shape);
}
APART void function() {
    std::function<long()> callback = [captured = Large{}] { return captured[0]; };
    escape(callback);
}
APART void any() {
    std::any value = Large{};
    escape(value);
}

APART void vector() {
    size_t count = 3;
    escape(count);
    std::vector<Circle> circles(count);
    escape(circles);
}
APART void member() {
    Label label;
    label.text.assign(100, 'x');
    escape(label);
}
APART void plain() {
    auto unique = std::make_unique<Plain>();
    auto shared = std::make_shared<Plain>();
    escape(unique);
    escape(shared);
}
APART void release(void *block) { free(block); }
APART void hook() {
    void *block = malloc(16);
    void (*release_hook)(void *) = release;
    escape(release_hook);
    release_hook(block);
}

int main(int, char **arguments) {
    const std::map<std::string, void (*)()> kinds = {
        {"unique", unique}, {"raw", raw},       {"shared", shared}, {"function", function}, {"any", any},
        {"vector", vector}, {"member", member}, {"plain", plain},   {"hook", hook},
    };
    auto step = kinds.at(arguments[1]);
    while (clock() < CLOCKS_PER_SEC / 4) {
        for (int lap = 0; lap < 10000; lap++) step();
    }
}
