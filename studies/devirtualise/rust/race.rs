//! Can the compiler remove a `dyn` call whose implementations are in another crate?

use filters::{Filter, make_filter};

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State(Vec<Box<dyn Filter>>);

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    Box::new(State((0..size).map(|_| make_filter(random(&mut seed))).collect()))
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.0.iter().zip(0..).map(|(filter, value)| filter.apply(value)).fold(0, u64::wrapping_add)
}
