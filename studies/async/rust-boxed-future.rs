//! What does it cost to await a method of a `dyn` trait, which must box its future, as `async-trait` does?

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

trait Service {
    fn call(&self, request: u64) -> BoxFuture<'_, u64>;
}

struct Mask(u64);

impl Service for Mask {
    fn call(&self, request: u64) -> BoxFuture<'_, u64> {
        Box::pin(async move { request ^ self.0 })
    }
}

/// An executor for futures that never wait.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut context) = (pin!(future), Context::from_waker(Waker::noop()));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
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
    block_on(async {
        let mut sum = 0;
        for &request in &state.requests {
            sum += state.service.call(request).await;
        }
        sum
    })
}
