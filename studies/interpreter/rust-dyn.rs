//! How fast is an interpreter whose nodes are trait objects?

use std::ops::{BitAnd, BitOr, BitXor, Not};

type Variables = [u64; 8];
type Node = Box<dyn Expression>;

trait Expression {
    fn evaluate(&self, variables: &Variables) -> u64;
}

struct Number(u64);
struct Variable(usize);
// Each operator makes a type of its own, so there are 12 in all.
struct Unary<Operator>(Operator, Node);
struct Binary<Operator>(Operator, Node, Node);

impl Expression for Number {
    fn evaluate(&self, _: &Variables) -> u64 {
        self.0
    }
}

impl Expression for Variable {
    fn evaluate(&self, variables: &Variables) -> u64 {
        variables[self.0]
    }
}

impl<Operator: Fn(u64) -> u64> Expression for Unary<Operator> {
    fn evaluate(&self, variables: &Variables) -> u64 {
        self.0(self.1.evaluate(variables))
    }
}

impl<Operator: Fn(u64, u64) -> u64> Expression for Binary<Operator> {
    fn evaluate(&self, variables: &Variables) -> u64 {
        self.0(self.1.evaluate(variables), self.2.evaluate(variables))
    }
}

/// A tree of `size` nodes, of which about 80% are numbers and additions.
fn grow(size: u64, seed: &mut u64) -> Node {
    let roll = random(seed) % 100;
    if size == 1 {
        let value = random(seed);
        return if roll < 90 { Box::new(Number(value)) } else { Box::new(Variable(value as usize % 8)) };
    }
    if size.is_multiple_of(2) || random(seed).is_multiple_of(50) {
        let operand = grow(size - 1, seed);
        return if roll < 50 {
            Box::new(Unary(u64::wrapping_neg, operand))
        } else {
            Box::new(Unary(u64::not, operand))
        };
    }
    let left_size = random(seed) % (size / 2) * 2 + 1;
    let (left, right) = (grow(left_size, seed), grow(size - 1 - left_size, seed));
    match roll {
        0..75 => Box::new(Binary(u64::wrapping_add, left, right)),
        75..80 => Box::new(Binary(u64::wrapping_sub, left, right)),
        80..85 => Box::new(Binary(u64::wrapping_mul, left, right)),
        85..88 => Box::new(Binary(u64::bitxor, left, right)),
        88..91 => Box::new(Binary(u64::bitand, left, right)),
        91..94 => Box::new(Binary(u64::bitor, left, right)),
        94..97 => Box::new(Binary(u64::min, left, right)),
        _ => Box::new(Binary(u64::max, left, right)),
    }
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State {
    root: Node,
    variables: Variables,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let variables = [(); 8].map(|()| random(&mut seed));
    Box::new(State { root: grow(size, &mut seed), variables })
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.root.evaluate(&state.variables)
}
