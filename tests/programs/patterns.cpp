// Runs one pattern of dispatch, which its argument names, for long enough to be sampled.
#include <sys/mman.h>

#include <cstring>
#include <ctime>
#include <string>
#include <vector>

#define APART [[gnu::noinline]]

template <class T> void escape(T &value) { asm volatile("" : : "r"(&value) : "memory"); }
volatile long sink;

// Repeats a step until the program has had this much CPU time.
template <class Step> void until(double seconds, Step step) {
    while (clock() < seconds * CLOCKS_PER_SEC) {
        for (int lap = 0; lap < 100; lap++) step();
    }
}

// Eight of every nine calls are made by Decorator::get.
struct Source {
    virtual long get() = 0;
};
struct Leaf : Source {
    long get() override { return 1; }
};
struct Decorator : Source {
    Source *inner;
    explicit Decorator(Source *inner) : inner(inner) {}
    long get() override { return inner->get(); } // the forwarding line
};
struct Unused : Source {
    long get() override { return 2; }
};
APART void read_often(Source *source) {
    for (int lap = 0; lap < 1000; lap++) sink = source->get();
}

// This interface has one implementation, which gcc inlines behind a guard.
struct Shape {
    virtual int area() const = 0;
};
struct Square : Shape {
    int side = 3;
    int area() const override { return side * side; }
};
APART long total(const std::vector<Shape *> &shapes) {
    long sum = 0;
    for (Shape *shape : shapes) sum += shape->area(); // the guarded line
    return sum;
}

// Two functions cast within one hierarchy, from different levels of it.
struct NonCopyable {};
struct Node : NonCopyable {
    virtual ~Node() = default;
};
struct Value : Node {};
struct Number : Value {};
struct Text : Value {};
APART bool is_number(Node *node) { return dynamic_cast<Number *>(node); } // the first cast
APART bool is_text(Value *value) { return dynamic_cast<Text *>(value); }  // the second cast

APART void search(const std::string &text) { sink = strcspn(text.c_str(), "abc"); } // the caller of the C library

// Nearly all the time here is the kernel's, for page faults.
APART void touch_fresh_pages() {
    const long bytes = 256 << 10;
    void *pages = mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long offset = 0; offset < bytes; offset += 4096) static_cast<volatile char *>(pages)[offset] = 1;
    munmap(pages, bytes);
}

int main(int, char **arguments) {
    const std::string pattern = arguments[1];
    Source *source = new Leaf;
    for (int layer = 0; layer < 8; layer++) source = new Decorator(source);
    escape(source);

    if (pattern == "decorators") {
        until(0.3, [&] { read_often(source); });
    } else if (pattern == "guarded") {
        std::vector<Shape *> shapes(1000, new Square);
        until(0.3, [&] { escape(shapes), sink = total(shapes); });
    } else if (pattern == "casts") {
        Value *value = new Text;
        until(0.3, [&] { escape(value), sink = is_number(value) + is_text(value); });
    } else if (pattern == "counted-casts") {
        Value *value = new Text;
        for (int lap = 0; lap < std::stoi(arguments[2]); lap++) escape(value), sink = is_number(value);
    } else if (pattern == "search") {
        std::string text(10000, 'x');
        until(0.9, [&] { search(text); });
    } else if (pattern == "faults") {
        until(0.4, [&] { read_often(source); });
        until(0.8, touch_fresh_pages);
    }
}
