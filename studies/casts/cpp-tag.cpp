// What does it cost to find an object's type from a tag in its base class, as LLVM's dyn_cast does?
#include <cstdint>
#include <memory>
#include <vector>

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

enum class Kind { Number, Text, List };

struct Node {
    const Kind kind;
    explicit Node(Kind kind) : kind(kind) {}
    virtual ~Node() = default;
};
struct Number : Node {
    uint64_t value;
    explicit Number(uint64_t value) : Node(Kind::Number), value(value) {}
};
struct Text : Node {
    uint64_t length;
    explicit Text(uint64_t length) : Node(Kind::Text), length(length) {}
};
struct List : Node {
    uint64_t items;
    explicit List(uint64_t items) : Node(Kind::List), items(items) {}
};

using Nodes = std::vector<std::unique_ptr<Node>>;

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto nodes = new Nodes;
    while (size--) {
        uint64_t value = next_random(seed);
        switch (next_random(seed) % 3) {
        case 0: nodes->push_back(std::make_unique<Number>(value)); break;
        case 1: nodes->push_back(std::make_unique<Text>(value)); break;
        default: nodes->push_back(std::make_unique<List>(value));
        }
    }
    return nodes;
}

extern "C" uint64_t race_run(void *opaque) {
    const Nodes &nodes = *static_cast<Nodes *>(opaque);
    uint64_t sum = nodes.size();
    for (const auto &node : nodes) {
        if (node->kind == Kind::Number) {
            sum += static_cast<const Number &>(*node).value;
        } else if (node->kind == Kind::Text) {
            sum ^= static_cast<const Text &>(*node).length;
        }
    }
    return sum;
}
