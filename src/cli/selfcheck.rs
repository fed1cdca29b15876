//! `selfcheck`: the timer, on questions whose answers are known.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::SelfCheck;
use crate::report::selfcheck;
use crate::suite::Progress;
use crate::{platform, suite};

pub fn selfcheck(trials: u64, seed: u64) -> Result<String> {
    let (mut machine, start) = (platform::machine(), Instant::now());
    let progress = Progress::new(false);
    progress.stage("checking the timer".into(), trials as usize);
    let trial = |index| {
        let [cached, uncached] = suite::selfcheck(&mut machine, seed.wrapping_add(index))?;
        progress.step();
        anyhow::Ok(SelfCheck::of(&machine, Some(&cached), Some(Some(&uncached))))
    };
    let checks: Vec<_> = (0..trials).map(trial).try_collect()?;
    Ok(match checks.as_slice() {
        [check] => selfcheck::one(check),
        checks => selfcheck::many(checks, start.elapsed()),
    })
}
