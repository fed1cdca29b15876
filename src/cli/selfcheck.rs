//! `selfcheck`: the timer, on questions whose answers are known.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use vtable_system::Progress;
use vtable_timing::judge::{SelfCheck, Summary};
use vtable_timing::schedule;
use vtable_timing::show::selfcheck;

pub fn selfcheck(trials: u64, seed: u64) -> Result<String> {
    let (mut machine, start) = (vtable_system::machine(), Instant::now());
    let progress = Progress::new(false);
    progress.stage("checking the timer".into(), trials as usize);
    let trial = |index| {
        let scenarios = schedule::selfcheck(&mut machine, seed.wrapping_add(index))?;
        let [cached, uncached] = scenarios.each_ref().map(|scenario| Some(Summary::of(scenario, &machine)));
        progress.step();
        anyhow::Ok(SelfCheck::of(cached, Some(uncached)))
    };
    let checks: Vec<_> = (0..trials).map(trial).try_collect()?;
    Ok(match checks.as_slice() {
        [check] => selfcheck::one(check),
        checks => selfcheck::many(checks, start.elapsed()),
    })
}
