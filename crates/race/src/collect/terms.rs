//! How much a race spends on each of its stages.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Terms {
    /// Those that are planned. A race goes on from there until it is decided.
    pub links: usize,
    /// Slow rivals get fewer links, so that a size takes about this long on a quiet machine.
    pub time_for_a_size: Duration,
    /// Callgrind takes some 50 times as long, over the set-up too.
    pub longest_simulated: Duration,
    /// Without callgrind, a longer pass isn't counted. The tracer takes some 10,000 times as long.
    pub longest_traced: Duration,
    /// A study's programs are known to be sound and to do the same work in every pass, and the user's Cargo flags are
    /// none of theirs. One that can't be built is left out, with the reason.
    pub is_study: bool,
}

impl Terms {
    pub const RACE: Self = Self {
        links: 12,
        time_for_a_size: Duration::from_secs(3),
        longest_simulated: Duration::from_millis(300),
        longest_traced: Duration::from_micros(500),
        is_study: false,
    };
}
