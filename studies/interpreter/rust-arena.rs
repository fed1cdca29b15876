//! How fast is an interpreter whose nodes are an enum, all in one vector?

use Expression::*;

type Variables = [u64; 8];
/// An index into the arena.
type Node = u32;

enum Expression {
    Number(u64),
    Variable(usize),
    Negate(Node),
    Not(Node),
    Add(Node, Node),
    Subtract(Node, Node),
    Multiply(Node, Node),
    Xor(Node, Node),
    And(Node, Node),
    Or(Node, Node),
    Min(Node, Node),
    Max(Node, Node),
}

struct Arena(Vec<Expression>);

impl Arena {
    fn add(&mut self, expression: Expression) -> Node {
        self.0.push(expression);
        (self.0.len() - 1) as Node
    }

    fn evaluate(&self, node: Node, variables: &Variables) -> u64 {
        let of = |node: &Node| self.evaluate(*node, variables);
        match &self.0[node as usize] {
            Number(value) => *value,
            Variable(index) => variables[*index],
            Negate(operand) => of(operand).wrapping_neg(),
            Not(operand) => !of(operand),
            Add(left, right) => of(left).wrapping_add(of(right)),
            Subtract(left, right) => of(left).wrapping_sub(of(right)),
            Multiply(left, right) => of(left).wrapping_mul(of(right)),
            Xor(left, right) => of(left) ^ of(right),
            And(left, right) => of(left) & of(right),
            Or(left, right) => of(left) | of(right),
            Min(left, right) => of(left).min(of(right)),
            Max(left, right) => of(left).max(of(right)),
        }
    }
}

/// A tree of `size` nodes, of which about 80% are numbers and additions.
fn grow(arena: &mut Arena, size: u64, seed: &mut u64) -> Node {
    let roll = random(seed) % 100;
    if size == 1 {
        let value = random(seed);
        return arena.add(if roll < 90 { Number(value) } else { Variable(value as usize % 8) });
    }
    if size.is_multiple_of(2) || random(seed).is_multiple_of(50) {
        let operand = grow(arena, size - 1, seed);
        return arena.add(if roll < 50 { Negate(operand) } else { Not(operand) });
    }
    let left_size = random(seed) % (size / 2) * 2 + 1;
    let (left, right) = (grow(arena, left_size, seed), grow(arena, size - 1 - left_size, seed));
    arena.add(match roll {
        0..75 => Add(left, right),
        75..80 => Subtract(left, right),
        80..85 => Multiply(left, right),
        85..88 => Xor(left, right),
        88..91 => And(left, right),
        91..94 => Or(left, right),
        94..97 => Min(left, right),
        _ => Max(left, right),
    })
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State {
    arena: Arena,
    root: Node,
    variables: Variables,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let variables = [(); 8].map(|()| random(&mut seed));
    let mut arena = Arena(Vec::with_capacity(size as usize));
    let root = grow(&mut arena, size, &mut seed);
    Box::new(State { arena, root, variables })
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.arena.evaluate(state.root, &state.variables)
}
