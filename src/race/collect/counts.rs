//! Counts one pass of a rival at each size: under callgrind, or failing that with the tracer.

use std::thread;

use anyhow::{Result, ensure};

use super::errand::{self, Solo};
use super::loaded::Rehearsal;
use super::terms::Terms;
use crate::core::Reading;
use crate::race::data::Built;
use crate::timing::data::Pass;
use crate::timing::judge::{LEAST_WORK, MANY_ITEMS};

#[derive(Clone)]
pub struct Counted {
    pub pass: Reading<Pass>,
    pub work: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Counter<'a> {
    pub solo: &'a Solo,
    pub built: &'a Built,
    /// In rising order, with a rehearsal for each.
    pub sizes: &'a [u64],
    pub rehearsals: &'a [Rehearsal],
    pub cpu: Option<usize>,
    pub terms: Terms,
}

/// For each counter, a count at each size. If they fail together, each is tried alone.
pub fn count(counters: &[Counter]) -> Vec<Vec<Counted>> {
    match (counters, simulate(counters)) {
        (_, Ok(passes)) => counters.iter().zip(passes).map(|(each, passes)| each.count(Ok(passes))).collect(),
        ([alone], Err(error)) => vec![alone.count(Err(error))],
        _ => counters.chunks(1).flat_map(count).collect(),
    }
}

fn simulate(counters: &[Counter]) -> Result<Vec<Vec<Pass>>> {
    let has_retpolines = |counter: &Counter| {
        ["retpoline", "-mindirect-branch=thunk"].iter().any(|flag| counter.built.command.contains(flag))
    };
    ensure!(
        !counters.iter().any(has_retpolines),
        "callgrind takes a retpoline for a return, and the tracer couldn't count the pass"
    );
    let builds = counters.iter().map(|each| (each.solo.links.clone(), each.sizes[..each.brief()].into()));
    match counters.iter().all(|each| each.brief() == 0) {
        true => Ok(vec![Vec::new(); counters.len()]),
        false => errand::count(builds.collect(), counters[0].solo.seed),
    }
}

impl Counter<'_> {
    /// How many of its sizes callgrind gets.
    fn brief(&self) -> usize {
        let is_brief = |each: &&Rehearsal| each.start_time + each.pass_time <= self.terms.longest_simulated;
        self.rehearsals.iter().take_while(is_brief).count()
    }

    fn count(&self, simulated: Result<Vec<Pass>>) -> Vec<Counted> {
        let passes = self.passes(simulated);
        let instructions = |pass: &Reading<Pass>| Some(pass.get().ok()?.instructions);
        let mut counted =
            self.sizes.iter().zip(&passes).filter_map(|(&size, pass)| Some((size, instructions(pass)?)));
        let large = counted.clone().find(|&(size, _)| size >= MANY_ITEMS).map(|(_, work)| work);
        // A few items take few instructions, so only more of them can show that the work is gone.
        let work = large.or_else(|| {
            counted.find(|&(_, work)| work < LEAST_WORK)?;
            let rehearsals = &[errand::rehearse(self.solo, MANY_ITEMS).ok()?];
            let larger = Counter { sizes: &[MANY_ITEMS], rehearsals, ..*self };
            instructions(&larger.passes(simulate(&[larger]).map(|passes| passes.concat()))[0])
        });
        passes.into_iter().map(|pass| Counted { pass, work }).collect()
    }

    fn passes(&self, simulated: Result<Vec<Pass>>) -> Vec<Reading<Pass>> {
        let pass = |(step, (&size, rehearsal)): (usize, (&u64, &Rehearsal))| {
            let reason = match &simulated {
                _ if step >= self.brief() => {
                    "the set-up and a pass take too long to run under callgrind".into()
                }
                Ok(passes) => return Reading::Measured(passes[step]),
                Err(error) => error.to_string(),
            };
            let can_trace = rehearsal.pass_time <= self.terms.longest_traced;
            can_trace.then(|| self.trace(size)).flatten().ok_or(reason).into()
        };
        self.sizes.iter().zip(self.rehearsals).enumerate().map(pass).collect()
    }

    fn trace(&self, size: u64) -> Option<Pass> {
        let on_one_cpu = || {
            // A step is much quicker when the tracer and its child share a CPU. It works without, too.
            let _ = self.cpu.map(vtable_timer::pin);
            errand::trace(self.solo, size).ok()
        };
        thread::scope(|scope| scope.spawn(on_one_cpu).join().ok()?)
    }
}
