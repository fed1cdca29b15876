// Classes whose bases are easy to misread. It is built twice, the second time with -DPART=2, and the two are linked.
//
// Run it with the name of a class: Node, Warning or Leaf. It makes many objects of that class, prints an empty line,
// and waits for its input to end.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

// Each part has its own private implementation of this interface, and both have the same name.
struct Service {
    virtual int serve() = 0;
};

namespace {
struct Implementation : Service {
    int serve() override { return PART; }
};
}  // namespace

#if PART == 2
Service *second_service() { return new Implementation; }
#else
Service *second_service();

// This interface is named like a mixin that has no vtable.
struct Movable {
    virtual int move() = 0;
};
struct Player : Movable {
    int move() override { return 3; }
};

// This base is empty, so it lies where the vtable pointer does.
template <class Derived> struct Counted {};
struct Widget : Counted<Widget> {
    virtual int draw() { return 4; }
};

// The program has a copy relocation for the RTTI of this class's base, since it throws that too.
struct Diagnostic : std::runtime_error {
    Diagnostic() : std::runtime_error("") {}
};
struct Warning : std::exception {
    long line = 0;
};

// clang only declares `std::string` in the debug information, so the layout of this base isn't known.
struct Named {
    std::string name;
};
struct Leaf : Named {
    virtual ~Leaf() = default;
    int value = 0;
};

// clang's name for this base has the path of the source file.
template <class Function> struct Job {
    virtual int operator()() = 0;
};
[[maybe_unused]] auto nothing = [] {};
struct Chore : Job<decltype(nothing)> {
    int operator()() override { return 5; }
};

// Only in Rust is this namespace the standard library's.
namespace core {
struct Node {
    virtual int weight() { return 6; }
    long value = 0;
};
}  // namespace core

constexpr int OBJECTS = 200000;
std::vector<void *> objects;

template <class Class> void make(int count) {
    for (int index = 0; index < count; index++) objects.push_back(new Class);
}

int main(int argument_count, char **arguments) {
    if (argument_count != 2) throw std::runtime_error("name one class");
    std::string wanted = arguments[1];
    objects = {new Implementation, second_service(), new Player, new Widget, new Diagnostic, new Chore};
    make<core::Node>(wanted == "Node" ? OBJECTS : 1);
    make<Warning>(wanted == "Warning" ? OBJECTS : 1);
    make<Leaf>(wanted == "Leaf" ? OBJECTS : 1);

    std::puts("");
    std::fflush(stdout);
    while (std::getchar() != EOF) {
    }
}
#endif
