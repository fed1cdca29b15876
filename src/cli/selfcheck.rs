//! The `selfcheck` command, which shows how far this machine's timings can be trusted.
//!
//! It asks the timer questions whose answers are known, such as whether two copies of one loop take the same time.

use std::time::Instant;

use anyhow::Result;
use vtable_system::Progress;
use vtable_timing::judge::{ScenarioSummary, SelfCheck};
use vtable_timing::schedule;
use vtable_timing::show::selfcheck;

/// Runs the self-check `trials` times, each with another seed. Returns the answers of a single check, or a count of the
/// errors in several.
pub fn selfcheck(trials: u64, seed: u64) -> Result<String> {
    let mut machine = vtable_system::describe_machine();
    let start = Instant::now();
    let progress = Progress::new(false);
    progress.start_stage("checking the timer".into(), trials as usize);

    let mut checks = Vec::new();
    for index in 0..trials {
        let [cached_scenario, uncached_scenario] =
            schedule::run_selfcheck(&mut machine, seed.wrapping_add(index))?;
        let cached = Some(ScenarioSummary::of_kernels(&cached_scenario, &machine));
        let uncached = Some(ScenarioSummary::of_kernels(&uncached_scenario, &machine));
        progress.advance();
        // The outer `Some` says that the question out of cache was asked.
        checks.push(SelfCheck::from_summaries(cached, Some(uncached)));
    }

    match checks.as_slice() {
        [check] => Ok(selfcheck::report_one_trial(check)),
        checks => Ok(selfcheck::report_many_trials(checks, start.elapsed())),
    }
}
