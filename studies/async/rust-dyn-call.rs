//! What does a plain call through `dyn` cost, with no future?

trait Service {
    fn call(&self, request: u64) -> u64;
}

struct Mask(u64);

impl Service for Mask {
    fn call(&self, request: u64) -> u64 {
        request ^ self.0
    }
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State {
    service: Box<dyn Service>,
    requests: Vec<u64>,
}

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let service = Box::new(Mask(random(&mut seed)));
    Box::new(State { service, requests: (0..size).map(|_| random(&mut seed)).collect() })
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.requests.iter().map(|&request| state.service.call(request)).sum()
}
