//! The limits on what a race spends at each of its stages. The suite's studies set other limits than a user's race.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct RaceRules {
    /// The number of link orders that are planned for each size. A race goes on from there until it is decided.
    pub link_orders: usize,
    /// Slow rivals get fewer link orders, so that a size takes about this long on a quiet machine.
    pub time_for_a_size: Duration,
    /// The longest set-up and passes that are run under callgrind, which takes some 50 times as long.
    pub longest_simulated: Duration,
    /// The longest pass that is single-stepped where callgrind can't count it. That takes some 10,000 times as long.
    pub longest_traced: Duration,
    /// Whether the rivals are a study's programs. Those are known to be sound and to do the same work in every pass,
    /// and the user's Cargo flags don't apply to them. One that can't be built is skipped, and the reason is recorded.
    pub is_study: bool,
}

impl RaceRules {
    /// The rules for a race of the user's own rivals.
    pub const RACE: Self = Self {
        link_orders: 12,
        time_for_a_size: Duration::from_secs(3),
        longest_simulated: Duration::from_millis(300),
        longest_traced: Duration::from_micros(500),
        is_study: false,
    };
}
