//! What does it cost to pass up a `Result` whose error is a box of one word?

use std::fmt;

const FAILURES_IN_100: u64 = 0;
const LIMIT: u64 = 1 << 40;

#[derive(Debug)]
enum Fault {
    OutOfRange { value: u64, limit: u64 },
    Missing(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfRange { value, limit } => write!(f, "{value} is over {limit}"),
            Self::Missing(field) => write!(f, "{field} is missing"),
        }
    }
}

impl std::error::Error for Fault {}

type Error = Box<Fault>;

// These stand for functions that are too large to inline, so the result passes through four frames.
#[inline(never)]
fn field(value: u64) -> Result<u64, Error> {
    match value {
        0 => Err(Fault::Missing("value".into()).into()),
        1..=LIMIT => Ok(value),
        _ => Err(Fault::OutOfRange { value, limit: LIMIT }.into()),
    }
}

#[inline(never)]
fn record(value: u64) -> Result<u64, Error> {
    Ok(field(value)? * 3)
}

#[inline(never)]
fn section(value: u64) -> Result<u64, Error> {
    Ok(record(value)? + 7)
}

#[inline(never)]
fn document(value: u64) -> Result<u64, Error> {
    Ok(section(value)? ^ 21)
}

fn random(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed >> 33
}

pub struct State(Vec<u64>);

#[unsafe(no_mangle)]
pub extern "C" fn race_setup(size: u64, mut seed: u64) -> Box<State> {
    let value = |_| match random(&mut seed) {
        roll if (0..FAILURES_IN_100).contains(&(roll % 100)) => LIMIT + 1 + roll,
        roll => 1 + roll,
    };
    Box::new(State((0..size).map(value).collect()))
}

#[unsafe(no_mangle)]
pub extern "C" fn race_run(state: &mut State) -> u64 {
    state.0.iter().map(|&value| document(value).unwrap_or(1)).sum()
}
