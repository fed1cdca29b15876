//! Counts one pass of a rival at each size: under callgrind, or failing that with the tracer.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::terms::Terms;
use crate::platform;
use crate::record::{Built, LEAST_WORK, MANY_ITEMS, Pass, Reading};
use crate::rival::Rehearsal;
use crate::suite::worker::{self, Solo};
use crate::units::items;

/// Callgrind takes some 50 times as long, over the set-up too.
const LONGEST_SIMULATED: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Counted {
    pub pass: Reading<Pass>,
    pub work: Option<u64>,
}

pub struct Counter<'a> {
    pub solo: &'a Solo,
    pub built: &'a Built,
    pub cpu: Option<usize>,
    pub terms: Terms,
}

impl Counter<'_> {
    /// `sizes` rise, and there is a rehearsal for each.
    pub fn count(&self, sizes: &[u64], rehearsals: &[Rehearsal]) -> Vec<Counted> {
        let passes = self.passes(sizes, rehearsals);
        let instructions = |pass: &Reading<Pass>| Some(pass.get().ok()?.instructions);
        let mut counted =
            sizes.iter().zip(&passes).filter_map(|(&size, pass)| Some((size, instructions(pass)?)));
        let large = counted.clone().find(|&(size, _)| size >= MANY_ITEMS).map(|(_, work)| work);
        // A few items take few instructions, so only more of them can show that the work is gone.
        let work = large.or_else(|| {
            counted.find(|&(_, work)| work < LEAST_WORK)?;
            let rehearsal = worker::rehearse(self.solo, MANY_ITEMS).ok()?;
            instructions(&self.passes(&[MANY_ITEMS], &[rehearsal])[0])
        });
        passes.into_iter().map(|pass| Counted { pass, work }).collect()
    }

    fn passes(&self, sizes: &[u64], rehearsals: &[Rehearsal]) -> Vec<Reading<Pass>> {
        let largest = self.terms.largest_counted.max(sizes[0]);
        let brief = rehearsals
            .iter()
            .take(sizes.partition_point(|&size| size <= largest))
            .take_while(|each| each.start_time + each.pass_time <= LONGEST_SIMULATED)
            .count();
        let simulated = self.simulate(&sizes[..brief]);
        let pass = |(step, (&size, rehearsal)): (usize, (&u64, &Rehearsal))| {
            let reason = match &simulated {
                _ if size > largest => format!("a study counts no more than {}", items(largest)),
                _ if step >= brief => "the set-up and a pass take too long to run under callgrind".into(),
                Ok(passes) => return Reading::Measured(passes[step]),
                Err(error) => error.to_string(),
            };
            (rehearsal.pass_time <= self.terms.longest_traced)
                .then(|| self.trace(size))
                .flatten()
                .ok_or(reason)
                .into()
        };
        sizes.iter().zip(rehearsals).enumerate().map(pass).collect()
    }

    fn simulate(&self, sizes: &[u64]) -> Result<Vec<Pass>> {
        let has_retpolines =
            ["retpoline", "-mindirect-branch=thunk"].iter().any(|flag| self.built.command.contains(flag));
        ensure!(
            !has_retpolines,
            "callgrind takes a retpoline for a return, and the tracer couldn't count the pass"
        );
        if sizes.is_empty() { Ok(Vec::new()) } else { worker::count(self.solo, sizes) }
    }

    fn trace(&self, size: u64) -> Option<Pass> {
        let on_one_cpu = || {
            // A step is much quicker when the tracer and its child share a CPU. It works without, too.
            let _ = self.cpu.map(platform::pin);
            worker::trace(self.solo, size).ok()
        };
        thread::scope(|scope| scope.spawn(on_one_cpu).join().ok()?)
    }
}
