// Each kind of indirect branch, a number of times that no other has. With an argument, it goes on for a second.
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>

#define APART [[gnu::noinline]]

struct Shape {
    virtual int area(int scale) const = 0;
};
struct Square : Shape {
    int area(int scale) const override { return scale * scale; }
};
struct Circle : Shape {
    int area(int scale) const override { return scale * 3; }
};

const Square square;
const Circle circle;
const Shape *volatile shapes[] = {&square, &circle};
volatile int sink;

APART void virtual_call(const Shape *shape) { sink = shape->area(2); }
APART int tail_call(const Shape *shape) { return shape->area(2); }

static void add() { sink = sink + 1; }
static void negate() { sink = -sink; }
void (*table[])() = {add, negate};

APART void table_tail_call(int index) { table[index](); }

APART void chosen_once(bool is_negated) {
    void (*volatile chosen)() = is_negated ? negate : add;
    for (int lap = 0; lap < 1004; lap++) chosen();
}

APART void inlined_wrapper(const std::function<int(int)> &callback) {
    sink = callback(1); // the user's line
}

APART void jump_table(int code) {
    switch (code) {
    case 0: sink = sink + 3; break;
    case 1: sink = sink * 5; break;
    case 2: sink = sink ^ 7; break;
    case 3: sink = sink - 9; break;
    case 4: sink = sink / 11; break;
    case 5: sink = 1; break;
    }
}

APART void cast(const Shape *shape) {
    if (dynamic_cast<const Circle *>(shape)) sink = 1; // the user's cast
}

const std::function<int(int)> callbacks[] = {[](int n) { return n + 1; }, [](int n) { return n - 1; }};

APART void each_kind(int count, char **arguments) {
    for (int lap = 0; lap < 1000; lap++) virtual_call(shapes[lap % 10 == 5]);
    for (int lap = 0; lap < 1002; lap++) sink = tail_call(shapes[lap % 2]);
    for (int lap = 0; lap < 1003; lap++) table_tail_call(lap % 2);
    chosen_once(count > 9);
    for (int lap = 0; lap < 1005; lap++) inlined_wrapper(callbacks[lap % 2]);
    for (int lap = 0; lap < 1006; lap++) jump_table(lap % 6);
    for (int lap = 0; lap < 1007; lap++) sink = strcspn(arguments[0] + lap % 2, "ab");
}

int main(int count, char **arguments) {
    do {
        each_kind(count, arguments);
        for (int lap = 0; lap < 99; lap++) cast(shapes[lap % 2]);
    } while (count > 1 && clock() < CLOCKS_PER_SEC);
}
