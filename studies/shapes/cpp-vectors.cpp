// If order doesn't matter, how fast are areas summed over a vector for each type?
#include <cstdint>
#include <cstdlib>
#include <vector>

constexpr uint64_t POLYGONS_IN_100 = 25;
constexpr size_t CORNERS = 3;

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

// Every design makes the same shape of the same random number.
static uint64_t kind(uint64_t roll) { return roll % 100 < POLYGONS_IN_100 ? 3 : roll / 100 % 3; }
static uint32_t length(uint64_t &roll) { return next_random(roll) % 1000; }

struct Square {
    uint32_t side;
    explicit Square(uint64_t roll) : side(length(roll)) {}
    uint64_t area() const { return side * side; }
};
struct Rectangle {
    uint32_t width, height;
    explicit Rectangle(uint64_t roll) : width(length(roll)), height(length(roll)) {}
    uint64_t area() const { return width * height; }
};
struct Circle {
    uint32_t radius;
    explicit Circle(uint64_t roll) : radius(length(roll)) {}
    uint64_t area() const { return radius * radius * 201 / 64; }
};
struct Polygon {
    struct {
        int32_t x, y;
    } corners[CORNERS];
    explicit Polygon(uint64_t roll) {
        for (auto &corner : corners) corner = {int32_t(length(roll)), int32_t(length(roll))};
    }
    uint64_t area() const {
        int64_t twice = 0;
        auto from = corners[CORNERS - 1];
        for (auto to : corners) {
            twice += from.x * to.y - to.x * from.y;
            from = to;
        }
        return std::abs(twice) / 2;
    }
};

struct Shapes {
    std::vector<Square> squares;
    std::vector<Rectangle> rectangles;
    std::vector<Circle> circles;
    std::vector<Polygon> polygons;
};

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto shapes = new Shapes;
    while (size--) {
        uint64_t roll = next_random(seed);
        switch (kind(roll)) {
        case 0: shapes->squares.emplace_back(roll); break;
        case 1: shapes->rectangles.emplace_back(roll); break;
        case 2: shapes->circles.emplace_back(roll); break;
        default: shapes->polygons.emplace_back(roll); break;
        }
    }
    return shapes;
}

template <class Shape> static uint64_t total(const std::vector<Shape> &shapes) {
    uint64_t sum = 0;
    for (auto &shape : shapes) sum += shape.area();
    return sum;
}

extern "C" uint64_t race_run(void *state) {
    auto &shapes = *static_cast<Shapes *>(state);
    return total(shapes.squares) + total(shapes.rectangles) + total(shapes.circles) + total(shapes.polygons);
}
