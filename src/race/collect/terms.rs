//! How much a race spends on each of its stages.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Terms {
    pub links: usize,
    /// Slow rivals get fewer links, so that a size takes about this long on a quiet machine.
    pub time_for_a_size: Duration,
    /// Callgrind takes some 50 times as long, over the set-up too.
    pub longest_simulated: Duration,
    /// The most builds that share one run of callgrind, which takes longer to start than to count.
    pub counted_together: usize,
    /// Without callgrind, a longer pass isn't counted. The tracer takes some 10,000 times as long.
    pub longest_traced: Duration,
    /// Whether a build that fails is left out, with the reason, and the rest go on.
    pub skips_failures: bool,
}

impl Terms {
    pub const RACE: Self = Self {
        links: 48,
        time_for_a_size: Duration::from_secs(5),
        longest_simulated: Duration::from_millis(300),
        counted_together: 1,
        longest_traced: Duration::from_micros(500),
        skips_failures: false,
    };
}
