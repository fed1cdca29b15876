//! A rival that is a tree-walking interpreter. Its nodes are `dyn` objects, or with `--cfg enums` a boxed enum.
//!
//! Each version of the module `nodes` has the same interface, so both build the same tree and return the same value.

#[cfg(not(enums))]
mod nodes {
    pub trait Eval {
        fn eval(&self) -> u64;
    }
    pub type Node = Box<dyn Eval>;

    struct Number(u64);
    struct Add(Node, Node);
    struct Multiply(Node, Node);
    struct Xor(Node, Node);

    impl Eval for Number {
        fn eval(&self) -> u64 {
            self.0
        }
    }
    impl Eval for Add {
        fn eval(&self) -> u64 {
            self.0.eval().wrapping_add(self.1.eval())
        }
    }
    impl Eval for Multiply {
        fn eval(&self) -> u64 {
            self.0.eval().wrapping_mul(self.1.eval())
        }
    }
    impl Eval for Xor {
        fn eval(&self) -> u64 {
            self.0.eval() ^ self.1.eval()
        }
    }

    pub fn number(value: u64) -> Node {
        Box::new(Number(value))
    }

    pub fn operation(kind: u64, left: Node, right: Node) -> Node {
        match kind {
            0 => Box::new(Add(left, right)),
            1 => Box::new(Multiply(left, right)),
            _ => Box::new(Xor(left, right)),
        }
    }
}

#[cfg(enums)]
mod nodes {
    pub enum Expression {
        Number(u64),
        Add(Node, Node),
        Multiply(Node, Node),
        Xor(Node, Node),
    }
    pub type Node = Box<Expression>;

    impl Expression {
        pub fn eval(&self) -> u64 {
            match self {
                Self::Number(value) => *value,
                Self::Add(left, right) => left.eval().wrapping_add(right.eval()),
                Self::Multiply(left, right) => left.eval().wrapping_mul(right.eval()),
                Self::Xor(left, right) => left.eval() ^ right.eval(),
            }
        }
    }

    pub fn number(value: u64) -> Node {
        Box::new(Expression::Number(value))
    }

    pub fn operation(kind: u64, left: Node, right: Node) -> Node {
        Box::new(match kind {
            0 => Expression::Add(left, right),
            1 => Expression::Multiply(left, right),
            _ => Expression::Xor(left, right),
        })
    }
}

use nodes::*;

/// Builds a random expression of about this many nodes, and advances `seed`, a linear congruential generator's state.
fn tree(nodes: u64, seed: &mut u64) -> Node {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
    let random = *seed >> 32;
    if nodes < 3 {
        // An odd number never makes a product zero.
        return number(random | 1);
    }

    // Every operation has two operands, so a subtree has an odd number of nodes.
    let left = 1 + 2 * ((random >> 8) % ((nodes - 1) / 2));
    operation(random % 3, tree(left, seed), tree(nodes - 1 - left, seed))
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<Node> {
    Box::new(tree(size, &mut seed))
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(root: &mut Node) -> u64 {
    root.eval()
}
