//! How fast is an interpreter whose nodes are an enum, each in a box?

use Expression::*;

type Variables = [u64; 8];
type Node = Box<Expression>;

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

impl Expression {
    fn evaluate(&self, variables: &Variables) -> u64 {
        let of = |node: &Node| node.evaluate(variables);
        match self {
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
fn grow(size: u64, seed: &mut u64) -> Node {
    let roll = random(seed) % 100;
    if size == 1 {
        let value = random(seed);
        return Box::new(if roll < 90 { Number(value) } else { Variable(value as usize % 8) });
    }
    if size.is_multiple_of(2) || random(seed).is_multiple_of(50) {
        let operand = grow(size - 1, seed);
        return Box::new(if roll < 50 { Negate(operand) } else { Not(operand) });
    }
    let left_size = random(seed) % (size / 2) * 2 + 1;
    let (left, right) = (grow(left_size, seed), grow(size - 1 - left_size, seed));
    Box::new(match roll {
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
