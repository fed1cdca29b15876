// Holds objects in each way that C++ can, after much allocating and freeing. It prints each type's objects, size and
// handles, and waits for its input to end. Built with -DLIBRARY, it is the library that it needs.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <random>
#include <thread>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};
Shape *plugin();

#ifdef LIBRARY
namespace {
struct Plugin : Shape {
    long side = 2;
    long area() const override { return side; }
};
}  // namespace
Shape *plugin() { return new Plugin; }
#else
[[gnu::noinline]] static long only_for_vtables(long side) { return side * side + std::rand(); }

template <int Id, int Words> struct Plain : Shape {
    long sides[Words] = {Id};
    long area() const override { return only_for_vtables(sides[0]) + Id; }
};
struct Circle : Plain<1, 2> {};
struct ByValue : Plain<2, 1> {};
struct Shared : Plain<3, 3> {};
struct Queued : Plain<4, 4> {};
struct Threaded : Plain<5, 2> {};
struct Local : Plain<6, 1> {};
struct Global : Plain<7, 1> {};
struct Freed : Plain<8, 2> {};

struct Named {
    virtual ~Named() = default;
    virtual const char *name() const { return "named"; }
};
struct Both : Plain<9, 1>, Named {};
struct Left : virtual Named { long left = 1; };
struct Right : virtual Named { long right = 2; };
struct Diamond : Left, Right {};

struct Node : Shape {
    std::unique_ptr<Shape> left, right;
    long area() const override { return left ? left->area() + right->area() : 1; }
};

static std::unique_ptr<Shape> tree(int depth) {
    auto node = std::make_unique<Node>();
    if (depth > 1) node->left = tree(depth - 1), node->right = tree(depth - 1);
    return node;
}

struct Constant {
    virtual long value() const { return 7; }
};
extern const Constant constant;
const Constant constant;
Global global;

template <class T> void escape(T &value) { asm volatile("" : : "r"(&value) : "memory"); }
template <class T> void tell(const char *name, long objects, long handles) {
    std::printf("%s,%ld,%zu,%ld\n", name, objects, sizeof(T), handles);
}

int main(int, char **words) {
    const long n = std::atol(words[1]);
    std::mt19937 random(1);
    std::vector<std::unique_ptr<Shape>> circles, threaded, plugins, freed;
    for (long i = 0; i < 2 * n; i++) circles.push_back(std::make_unique<Circle>()), freed.push_back(std::make_unique<Freed>());
    std::shuffle(circles.begin(), circles.end(), random);
    circles.resize(n);
    freed.clear();
    for (long i = 0; i < 4 * n; i++) circles[random() % n] = std::make_unique<Circle>();

    std::vector<ByValue> values(2 * n);
    values.resize(n);
    std::vector<std::shared_ptr<Shape>> shared;
    std::vector<std::weak_ptr<Shape>> expired;
    for (long i = 0; i < n; i++) {
        shared.push_back(i % 2 ? std::make_shared<Shared>() : std::shared_ptr<Shared>(new Shared));
        shared.push_back(shared.back());
        expired.push_back(std::make_shared<Freed>());
    }
    std::deque<std::unique_ptr<Shape>> queue;
    std::vector<std::unique_ptr<Named>> both, diamonds;
    for (long i = 0; i < n; i++) {
        queue.push_back(std::make_unique<Queued>());
        both.push_back(std::make_unique<Both>());
        diamonds.push_back(std::make_unique<Diamond>());
        plugins.emplace_back(plugin());
    }
    std::thread([&] {
        for (long i = 0; i < 2 * n; i++) threaded.push_back(std::make_unique<Threaded>());
        threaded.resize(n);
    }).join();
    auto root = tree(12);
    // These go to malloc's lists of small blocks, which still mark them as in use.
    for (long i = 0; i < n; i++) freed.push_back(std::make_unique<Freed>());
    freed.clear();
    Local local;

    tell<Circle>("Circle", n, n);
    tell<ByValue>("ByValue", n, 0);
    tell<Shared>("Shared", n, 2 * n);
    tell<Queued>("Queued", n, n);
    tell<Both>("Both", n, n);
    tell<Diamond>("Diamond", n, n);
    tell<Plain<0, 1>>("(anonymous namespace)::Plugin", n, n);
    tell<Threaded>("Threaded", n, n);
    tell<Node>("Node", 4095, 4095);
    tell<Freed>("Freed", 0, 0);
    tell<Local>("Local", 1, 0);
    tell<Global>("Global", 1, 0);
    tell<Constant>("Constant", 1, 0);
    std::puts("");
    std::fflush(stdout);
    escape(local), escape(values), escape(root);
    while (std::getchar() != EOF) {}
    escape(local), escape(values), escape(root);
}
#endif
