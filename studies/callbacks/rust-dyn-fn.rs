//! What does a callback cost as `&dyn Fn`, which borrows the closure and never allocates?

const CALLS_OF_EACH_CALLBACK: usize = 4096;
const CAPTURED_WORDS: usize = 1;

/// This stands for a function in a library, which isn't compiled anew for each caller.
#[inline(never)]
#[unsafe(no_mangle)]
pub fn sum_over(values: &[u32], callback: &dyn Fn(u32) -> u64) -> u64 {
    values.iter().copied().map(callback).sum()
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State {
    key: [u64; CAPTURED_WORDS],
    values: Vec<u32>,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let key = [(); CAPTURED_WORDS].map(|()| random(&mut seed));
    Box::new(State { key, values: (0..size).map(|_| random(&mut seed) as u32).collect() })
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    let mut sum = 0;
    for values in state.values.chunks(CALLS_OF_EACH_CALLBACK) {
        let key = state.key;
        let scramble = move |value| u64::from(value) ^ key[value as usize % key.len()];
        sum += sum_over(values, &scramble);
    }
    sum
}
