// A process that is awkward to weigh, in the way that its first argument names. Most print an empty line once they are
// ready, and go on until their input ends.
#include <sys/epoll.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};
struct Circle : Shape {
    long radius = 1, colour = 2;
    long area() const override { return radius; }
};

#ifdef ARENA
// An allocator that never writes to what is freed.
alignas(16) static char arena[32 << 20];
static std::size_t taken;
void *operator new(std::size_t size) { return arena + (taken += (size + 15) / 16 * 16) - (size + 15) / 16 * 16; }
void operator delete(void *) noexcept {}
void operator delete(void *, std::size_t) noexcept {}

// Its block is large enough to be taken for an arena.
struct Huge : Circle {
    char bytes[40000] = {};
};
Shape *volatile huge = new (std::malloc(sizeof(Huge))) Huge;
#endif

static std::vector<std::unique_ptr<Shape>> shapes;

static void grow(std::size_t count) {
    while (shapes.size() < count) shapes.push_back(std::make_unique<Circle>());
}

static void stay() {
    std::puts("");
    std::fflush(stdout);
    epoll_event event = {EPOLLIN, {}};
    const int poll = epoll_create1(0);
    // This call fails if its thread is stopped and nobody makes up for it.
    if (epoll_ctl(poll, EPOLL_CTL_ADD, 0, &event) == 0 && epoll_wait(poll, &event, 1, -1) != 1) std::abort();
}

// Writes what could mislead a reader over its own objects, their headers and its vector.
static void scribble(unsigned seed) {
    std::mt19937_64 random(seed);
    std::vector<unsigned long *> places;
    for (auto &shape : shapes) places.push_back(reinterpret_cast<unsigned long *>(shape.get()));
    for (std::size_t i = 0; i < shapes.size(); i += 3) shapes[i].reset();
    places.push_back(reinterpret_cast<unsigned long *>(&shapes) + 1);
    const unsigned long vptr = *places[1];
    std::puts("");
    for (unsigned i = 0; i < 1u << seed % 12; i++) {
        const auto at = places[random() % places.size()];
        const auto other = reinterpret_cast<unsigned long>(places[random() % places.size()]);
        const auto link = other ^ reinterpret_cast<unsigned long>(at) >> 12;
        const unsigned long words[] = {0, ~0ul, random(), random() % 4096, vptr, other, other - 16, link, link ^ 16};
        at[static_cast<long>(random() % 3) - 1] = words[random() % 9];
    }
    std::fflush(stdout);
    for (char byte; read(0, &byte, 1) > 0;) {}
    std::_Exit(0);
}

int main(int, char **words) {
    const std::string way = words[1];
    const long number = std::atol(words[2]);
    if (way == "halved") {
        grow(2 * number), shapes.resize(number), stay();
    } else if (way == "coroutine") {
        // It waits on a stack that lies just above its objects.
        static struct {
            alignas(Circle) char objects[1000 * sizeof(Circle)], stack[1 << 16];
        } statics;
        for (long i = 0; i < 1000; i++) new (statics.objects + i * sizeof(Circle)) Circle;
        static ucontext_t outer, inner;
        getcontext(&inner);
        inner.uc_stack = {statics.stack, 0, sizeof statics.stack}, inner.uc_link = &outer;
        makecontext(&inner, stay, 0), swapcontext(&outer, &inner);
    } else if (way == "busy") {
        grow(number);
        std::atomic<bool> is_over{false};
        std::thread worker([&] {
            for (long i = 0; !is_over; i++) shapes[i * 7919 % number] = std::make_unique<Circle>(), std::thread([] {}).join();
        });
        stay();
        is_over = true, worker.join();
    } else if (way == "peak") {
        // Its input is its output, and its exit status is 7.
        for (int byte; (byte = std::getchar()) != EOF;) std::putchar(byte);
        grow(number), usleep(500'000);
        shapes.resize(number / 10), shapes.shrink_to_fit(), usleep(200'000);
        return 7;
    } else if (way == "leak") {
        grow(number / 2), usleep(300'000), grow(number), std::_Exit(0);
    } else if (way == "scribble") {
        grow(2000), scribble(number);
    }
}
