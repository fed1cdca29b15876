//! The `selfcheck` command, which shows how far this machine's timings can be trusted.
//!
//! It asks the timer questions whose answers are known, such as whether two copies of one loop take the same time.

use std::time::Instant;

use anyhow::Result;
use vtable_system::Progress;
use vtable_timing::judge::{SelfCheck, Summary};
use vtable_timing::schedule;
use vtable_timing::show::selfcheck;

/// Runs the self-check `trials` times, each with another seed. Returns the answers of a single check, or a count of the
/// errors in several.
pub fn selfcheck(trials: u64, seed: u64) -> Result<String> {
    let mut machine = vtable_system::machine();
    let start = Instant::now();
    let progress = Progress::new(false);
    progress.stage("checking the timer".into(), trials as usize);

    let mut checks = Vec::new();
    for index in 0..trials {
        let [cached_scenario, uncached_scenario] =
            schedule::selfcheck(&mut machine, seed.wrapping_add(index))?;
        let cached = Some(Summary::of(&cached_scenario, &machine));
        let uncached = Some(Summary::of(&uncached_scenario, &machine));
        progress.step();
        // The outer `Some` says that the question out of cache was asked.
        checks.push(SelfCheck::of(cached, Some(uncached)));
    }

    match checks.as_slice() {
        [check] => Ok(selfcheck::one(check)),
        checks => Ok(selfcheck::many(checks, start.elapsed())),
    }
}
