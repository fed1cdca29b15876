// How fast is an interpreter whose nodes are a std::variant, each on the heap? It needs C++17.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>

using Variables = std::array<uint64_t, 8>;

struct Expression;
using Node = std::unique_ptr<Expression>;

struct Number {
    uint64_t value;
};
struct Variable {
    size_t index;
};
template <class Operator> struct Unary {
    Node operand;
};
template <class Operator> struct Binary {
    Node left, right;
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

struct Expression {
    std::variant<Number, Variable, Negate, Not, Add, Subtract, Multiply, Xor, And, Or, Min, Max> kind;
};

struct Evaluator {
    const Variables &variables;

    uint64_t evaluate(const Node &node) const { return std::visit(*this, node->kind); }
    uint64_t operator()(const Number &number) const { return number.value; }
    uint64_t operator()(const Variable &variable) const { return variables[variable.index]; }
    template <class Operator> uint64_t operator()(const Unary<Operator> &unary) const {
        return Operator{}(evaluate(unary.operand));
    }
    template <class Operator> uint64_t operator()(const Binary<Operator> &binary) const {
        uint64_t first = evaluate(binary.left);
        return Operator{}(first, evaluate(binary.right));
    }
};

template <class Kind, class... Parts> static Node make(Parts... parts) {
    return std::make_unique<Expression>(Expression{Kind{std::move(parts)...}});
}

static uint64_t next_random(uint64_t &seed) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 33;
}

// A tree of `size` nodes, of which about 80% are numbers and additions.
static Node grow(uint64_t size, uint64_t &seed) {
    uint64_t roll = next_random(seed) % 100;
    if (size == 1) {
        if (roll < 90) return make<Number>(next_random(seed));
        return make<Variable>(next_random(seed) % 8);
    }
    if (size % 2 == 0 || next_random(seed) % 50 == 0) {
        if (roll < 50) return make<Negate>(grow(size - 1, seed));
        return make<Not>(grow(size - 1, seed));
    }
    uint64_t left_size = next_random(seed) % (size / 2) * 2 + 1;
    Node left = grow(left_size, seed), right = grow(size - 1 - left_size, seed);
    if (roll < 75) return make<Add>(std::move(left), std::move(right));
    if (roll < 80) return make<Subtract>(std::move(left), std::move(right));
    if (roll < 85) return make<Multiply>(std::move(left), std::move(right));
    if (roll < 88) return make<Xor>(std::move(left), std::move(right));
    if (roll < 91) return make<And>(std::move(left), std::move(right));
    if (roll < 94) return make<Or>(std::move(left), std::move(right));
    if (roll < 97) return make<Min>(std::move(left), std::move(right));
    return make<Max>(std::move(left), std::move(right));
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
    return Evaluator{program.variables}.evaluate(program.root);
}
