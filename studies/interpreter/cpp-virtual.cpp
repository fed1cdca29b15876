// How fast is an interpreter whose nodes have a virtual method?
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>

using Variables = std::array<uint64_t, 8>;

struct Expression {
    virtual ~Expression() = default;
    virtual uint64_t evaluate(const Variables &variables) const = 0;
};
using Node = std::unique_ptr<Expression>;

struct Number : Expression {
    uint64_t value;
    explicit Number(uint64_t value) : value(value) {}
    uint64_t evaluate(const Variables &) const override { return value; }
};
struct Variable : Expression {
    size_t index;
    explicit Variable(size_t index) : index(index) {}
    uint64_t evaluate(const Variables &variables) const override { return variables[index]; }
};
template <class Operator> struct Unary : Expression {
    Node operand;
    explicit Unary(Node operand) : operand(std::move(operand)) {}
    uint64_t evaluate(const Variables &variables) const override {
        return Operator{}(operand->evaluate(variables));
    }
};
template <class Operator> struct Binary : Expression {
    Node left, right;
    Binary(Node left, Node right) : left(std::move(left)), right(std::move(right)) {}
    uint64_t evaluate(const Variables &variables) const override {
        uint64_t first = left->evaluate(variables);
        return Operator{}(first, right->evaluate(variables));
    }
};

struct minimum {
    uint64_t operator()(uint64_t a, uint64_t b) const { return std::min(a, b); }
};
struct maximum {
    uint64_t operator()(uint64_t a, uint64_t b) const { return std::max(a, b); }
};
using Negate = Unary<std::negate<>>;
using Not = Unary<std::bit_not<>>;
using Add = Binary<std::plus<>>;
using Subtract = Binary<std::minus<>>;
using Multiply = Binary<std::multiplies<>>;
using Xor = Binary<std::bit_xor<>>;
using And = Binary<std::bit_and<>>;
using Or = Binary<std::bit_or<>>;
using Min = Binary<minimum>;
using Max = Binary<maximum>;

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

// A tree of `size` nodes, of which about 80% are numbers and additions.
static Node grow(uint64_t size, uint64_t &seed) {
    uint64_t roll = next_random(seed) % 100;
    if (size == 1) {
        if (roll < 90) return std::make_unique<Number>(next_random(seed));
        return std::make_unique<Variable>(next_random(seed) % 8);
    }
    if (size % 2 == 0 || next_random(seed) % 50 == 0) {
        if (roll < 50) return std::make_unique<Negate>(grow(size - 1, seed));
        return std::make_unique<Not>(grow(size - 1, seed));
    }
    uint64_t left_size = next_random(seed) % (size / 2) * 2 + 1;
    Node left = grow(left_size, seed), right = grow(size - 1 - left_size, seed);
    if (roll < 75) return std::make_unique<Add>(std::move(left), std::move(right));
    if (roll < 80) return std::make_unique<Subtract>(std::move(left), std::move(right));
    if (roll < 85) return std::make_unique<Multiply>(std::move(left), std::move(right));
    if (roll < 88) return std::make_unique<Xor>(std::move(left), std::move(right));
    if (roll < 91) return std::make_unique<And>(std::move(left), std::move(right));
    if (roll < 94) return std::make_unique<Or>(std::move(left), std::move(right));
    if (roll < 97) return std::make_unique<Min>(std::move(left), std::move(right));
    return std::make_unique<Max>(std::move(left), std::move(right));
}

struct Program {
    Variables variables;
    Node root;
};

extern "C" void *race_setup(uint64_t size, uint64_t seed) {
    auto program = new Program;
    for (auto &variable : program->variables) variable = next_random(seed);
    program->root = grow(size, seed);
    return program;
}

extern "C" uint64_t race_run(void *state) {
    auto &program = *static_cast<Program *>(state);
    return program.root->evaluate(program.variables);
}
