// Walks a ring of shapes, which lie in shuffled order: ring BYTES STEPS
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <numeric>
#include <random>
#include <vector>

struct alignas(64) Shape {
    const Shape *next;
    uint64_t side;
    virtual uint64_t add(uint64_t sum) const = 0;
};

template <int CORNERS> struct Polygon final : Shape {
    uint64_t add(uint64_t sum) const override { return sum * CORNERS + side; }
};

int main(int count, char **arguments) {
    if (count != 3) return 2;
    size_t shapes = atof(arguments[1]) / sizeof(Shape);
    uint64_t steps = atof(arguments[2]), sum = 0;
    auto ring = static_cast<Shape *>(aligned_alloc(alignof(Shape), shapes * sizeof(Shape)));
    std::vector<uint32_t> order(shapes);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand());
    for (size_t place = 0; place < shapes; place++) {
        Shape *shape = &ring[order[place]];
        int corners = 3 + 2 * (place % 3);
        if (corners == 3) shape = new (shape) Polygon<3>;
        if (corners == 5) shape = new (shape) Polygon<5>;
        if (corners == 7) shape = new (shape) Polygon<7>;
        shape->next = &ring[order[(place + 1) % shapes]];
        shape->side = place;
    }
    for (const Shape *shape = ring; steps--; shape = shape->next) sum = shape->add(sum);
    printf("%llu\n", static_cast<unsigned long long>(sum));
}
