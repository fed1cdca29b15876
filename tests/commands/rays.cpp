// Traces rays through a list of mirrors, and prints the light that they gather. -DEXTRA=5 traces 5% more.
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

struct Vector {
    double x, y, z;
    Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
    Vector operator-(Vector other) const { return *this + other * -1; }
    Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
    double dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
    Vector unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

struct Shape {
    virtual ~Shape() = default;
    // Not above 0 for a miss.
    virtual double distance(Vector from, Vector way) const = 0;
    virtual Vector normal(Vector at) const = 0;
};

struct Sphere final : Shape {
    Vector centre;
    explicit Sphere(Vector centre) : centre(centre) {}
    double distance(Vector from, Vector way) const override {
        Vector gap = centre - from;
        double along = gap.dot(way), within = 1 - gap.dot(gap) + along * along;
        return within < 0 ? 0 : along - std::sqrt(within);
    }
    Vector normal(Vector at) const override { return at - centre; }
};

struct Floor final : Shape {
    double distance(Vector from, Vector way) const override { return (-10 - from.y) / way.y; }
    Vector normal(Vector) const override { return {0, 1, 0}; }
};

static double light(const std::vector<std::unique_ptr<Shape>> &scene, Vector from, Vector way, int bounces) {
    const Shape *nearest = nullptr;
    double least = INFINITY;
    for (const auto &shape : scene) {
        double distance = shape->distance(from, way);
        if (distance > 1e-6 && distance < least) least = distance, nearest = shape.get();
    }
    if (!nearest || !bounces) return (way.y + 1) / 2;
    Vector at = from + way * least, normal = nearest->normal(at);
    return 0.8 * light(scene, at, (way - normal * (2 * way.dot(normal))).unit(), bounces - 1);
}

int main() {
    std::minstd_rand random;
    auto any = [&] { return std::uniform_real_distribution<>(-10, 10)(random); };
    std::vector<std::unique_ptr<Shape>> scene;
    scene.push_back(std::make_unique<Floor>());
    while (scene.size() < 100) scene.push_back(std::make_unique<Sphere>(Vector{any(), any(), any()}));
    double sum = 0;
    for (int ray = 0; ray < 4500 * (100 + EXTRA); ray++) sum += light(scene, {0, 0, -30}, Vector{any(), any(), 25}.unit(), 8);
    printf("%f\n", sum);
}
