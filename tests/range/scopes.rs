//! Looks keys up through eight nested scopes, each of which passes the call on to the one outside it. With the
//! configuration `inlined`, the table is called with no scope in between.

use std::hint::black_box;

trait Scope {
    fn get(&self, key: u64) -> u64;
}

struct Table(Vec<u64>);

impl Scope for Table {
    fn get(&self, key: u64) -> u64 {
        self.0[key as usize % 256].wrapping_mul(key)
    }
}

struct Nested(Box<dyn Scope>);

impl Scope for Nested {
    fn get(&self, key: u64) -> u64 {
        self.0.get(key)
    }
}

pub struct State {
    scope: Box<dyn Scope>,
    keys: Vec<u64>,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, seed: u64) -> Box<State> {
    let mut scope: Box<dyn Scope> = Box::new(Table((0..256).map(|index| index ^ seed).collect()));
    let layers = if cfg!(inlined) { 0 } else { 8 };
    for _ in 0..layers {
        scope = black_box(Box::new(Nested(scope)));
    }
    Box::new(State { scope, keys: (0..size).map(|key| key.wrapping_mul(0x9e37_79b9)).collect() })
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.keys.iter().fold(0, |sum, &key| sum.wrapping_add(state.scope.get(key)))
}
