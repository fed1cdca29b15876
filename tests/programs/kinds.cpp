// Each kind of indirect branch, a number of times that no other has. With an argument, each gets the same time.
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

APART void chosen_once(bool is_negated, int laps) {
    void (*volatile chosen)() = is_negated ? negate : add;
    for (int lap = 0; lap < laps; lap++) chosen();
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
    chosen_once(count > 9, 1004);
    for (int lap = 0; lap < 1005; lap++) inlined_wrapper(callbacks[lap % 2]);
    for (int lap = 0; lap < 1006; lap++) jump_table(lap % 6);
    for (int lap = 0; lap < 1007; lap++) sink = strcspn(arguments[0] + lap % 2, "ab");
}

// A branch that is always predicted can run for a second and get no sample, so each step chooses at random.
template <class Step> void for_a_while(Step step) {
    unsigned long long state = 1;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 8;) {
        for (int lap = 0; lap < 10000; lap++) {
            state = state * 6364136223846793005 + 1;
            step(int(state >> 33));
        }
    }
}

APART void each_kind_for_a_while(const char *text) {
    for_a_while([](int any) { virtual_call(shapes[any % 2]); });
    for_a_while([](int any) { sink = tail_call(shapes[any % 2]); });
    for_a_while([](int any) { table_tail_call(any % 2); });
    for_a_while([](int any) { chosen_once(any % 2, 2); });
    for_a_while([](int any) { inlined_wrapper(callbacks[any % 2]); });
    for_a_while([](int any) { jump_table(any % 6); });
    for_a_while([=](int any) { sink = strcspn(text + any % 2, "ab"); });
    for_a_while([](int any) { cast(shapes[any % 2]); });
}

int main(int count, char **arguments) {
    if (count > 1) each_kind_for_a_while(arguments[0]);
    else each_kind(count, arguments);
}
