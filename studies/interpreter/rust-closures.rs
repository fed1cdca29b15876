//! How fast is an interpreter that turns each node into a closure?

use std::ops::{BitAnd, BitOr, BitXor, Not};

type Variables = [u64; 8];
type Node = Box<dyn Fn(&Variables) -> u64>;

fn number(value: u64) -> Node {
    Box::new(move |_| value)
}

fn variable(index: usize) -> Node {
    Box::new(move |variables| variables[index])
}

fn unary(operator: impl Fn(u64) -> u64 + 'static, operand: Node) -> Node {
    Box::new(move |variables| operator(operand(variables)))
}

fn binary(operator: impl Fn(u64, u64) -> u64 + 'static, left: Node, right: Node) -> Node {
    Box::new(move |variables| operator(left(variables), right(variables)))
}

/// A tree of `size` nodes, of which about 80% are numbers and additions.
fn grow(size: u64, seed: &mut u64) -> Node {
    let roll = random(seed) % 100;
    if size == 1 {
        let value = random(seed);
        return if roll < 90 { number(value) } else { variable(value as usize % 8) };
    }
    if size.is_multiple_of(2) || random(seed).is_multiple_of(50) {
        let operand = grow(size - 1, seed);
        return if roll < 50 { unary(u64::wrapping_neg, operand) } else { unary(u64::not, operand) };
    }
    let left_size = random(seed) % (size / 2) * 2 + 1;
    let (left, right) = (grow(left_size, seed), grow(size - 1 - left_size, seed));
    match roll {
        0..75 => binary(u64::wrapping_add, left, right),
        75..80 => binary(u64::wrapping_sub, left, right),
        80..85 => binary(u64::wrapping_mul, left, right),
        85..88 => binary(u64::bitxor, left, right),
        88..91 => binary(u64::bitand, left, right),
        91..94 => binary(u64::bitor, left, right),
        94..97 => binary(u64::min, left, right),
        _ => binary(u64::max, left, right),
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
    (state.root)(&state.variables)
}
