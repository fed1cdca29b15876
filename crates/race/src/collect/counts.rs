//! Counts a rival's passes at one size: under callgrind, or failing that with the tracer.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::board::{Board, Order, Stage, Task};
use super::process::Start;
use super::rehearsal::Rehearsal;
use super::terms::Terms;
use vtable_binary::Executable;
use vtable_core::Reading;
use vtable_timing::data::Pass;
use vtable_timing::instruments::callgrind::{Callgrind, LEASH};
use vtable_timing::instruments::trace;
use vtable_timing::judge::{LEAST_WORK, MANY_ITEMS};
use vtable_timing::schedule::{VALGRIND_FAILED, blame_valgrind};

/// Only brief work is traced, but that runs it many times slower.
const TRACING_TIMEOUT: Duration = Duration::from_secs(40);
/// A few seconds of tracing.
const MOST_STEPS: usize = 400_000;
/// The passes before a late one would take this long without callgrind.
const AGEING: Duration = Duration::from_millis(2);
const MOST_AGEING_PASSES: u64 = 1000;

#[derive(Clone)]
pub struct Counted {
    /// The first pass, the second, and under callgrind a late one too if they change the state.
    pub passes: Reading<Vec<Pass>>,
    pub work: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Counter<'a> {
    pub start: Start<'a>,
    /// That of its build.
    pub command: &'a str,
    pub rehearsal: &'a Rehearsal,
    pub seed: u64,
    pub cpu: Option<usize>,
    pub terms: Terms,
}

impl Counted {
    /// The one that stands for those that were timed.
    pub fn pass(&self, is_fresh: bool) -> Reading<Pass> {
        self.passes.get().map(|passes| passes[usize::from(!is_fresh)]).into()
    }
}

impl Counter<'_> {
    pub fn count(&self) -> Counted {
        let passes = self.passes();
        let most = |passes: &Reading<Vec<Pass>>| {
            // Any first pass may do a little more, as when it gives malloc its first block.
            let passes = &passes.get().ok()?[usize::from(!self.rehearsal.changes_state)..];
            passes.iter().map(|pass| pass.instructions).max()
        };
        let work = most(&passes).and_then(|work| match work {
            _ if self.start.size >= MANY_ITEMS => Some(work),
            LEAST_WORK.. => None,
            // A few items take few instructions, so only more of them can show that the work is gone.
            _ => {
                let start = Start { size: MANY_ITEMS, ..self.start };
                let rehearsal = &Rehearsal::of(start, self.seed, !self.rehearsal.changes_state).ok()?;
                most(&Counter { start, rehearsal, ..*self }.passes())
            }
        });
        Counted { passes, work }
    }

    fn passes(&self) -> Reading<Vec<Pass>> {
        let Rehearsal { pass_time, first_pass_time, changes_state, .. } = *self.rehearsal;
        let longest = if changes_state { pass_time.max(first_pass_time / 4) } else { pass_time };
        let traced = || (longest <= self.terms.longest_traced).then(|| self.on_one_cpu()).flatten();
        self.simulate().or_else(|error| traced().ok_or(error.to_string())).into()
    }

    fn simulate(&self) -> Result<Vec<Pass>> {
        let (Rehearsal { pass_time, changes_state, .. }, Start { program, size, .. }) =
            (self.rehearsal, self.start);
        ensure!(
            self.rehearsal.start_time() + *pass_time <= self.terms.longest_simulated,
            "the set-up and a pass take too long to run under callgrind"
        );
        ensure!(
            !["retpoline", "-mindirect-branch=thunk"].iter().any(|flag| self.command.contains(flag)),
            "callgrind takes a retpoline for a return, and the tracer couldn't count the pass"
        );
        let ageing = (AGEING.div_duration_f64(*pass_time) as u64).min(MOST_AGEING_PASSES);
        let passes = if *changes_state { ageing } else { 0 };
        let board =
            Board::new(Order { task: Task::Count, size, seed: self.seed, passes, ..Order::default() })?;
        let (callgrind, mut command) = Callgrind::counting_branches(program)?;
        // What went wrong could quote the rival, and a reason goes into the record.
        LEASH
            .run(command.arg(board.path()).env("LD_BIND_NOW", "1"), &[])
            .and_then(|output| output.status.success().then_some(()).context(VALGRIND_FAILED))
            .map_err(|error| blame_valgrind(error, |_| anyhow!(VALGRIND_FAILED)))?;
        (0..2 + usize::from(passes > 0)).map(|dump| callgrind.pass(dump, program)).collect()
    }

    fn on_one_cpu(&self) -> Option<Vec<Pass>> {
        let pinned = || {
            // A step is much quicker when the tracer and its child share a CPU. It works without, too.
            let _ = self.cpu.map(vtable_timer::pin);
            self.trace().ok()
        };
        thread::scope(|scope| scope.spawn(pinned).join().ok()?)
    }

    fn trace(&self) -> Result<Vec<Pass>> {
        let symbols = Executable::open(self.start.program)?.symbols();
        let own =
            symbols.iter().find(|symbol| symbol.mangled == "race_run").context("race_run has no symbol")?;
        let functions: HashSet<_> =
            symbols.iter().filter(|each| each.is_code).map(|each| each.address).collect();
        let start = Start { timeout: TRACING_TIMEOUT, ..self.start };
        let mut process = start.spawn_with(|command| command.env("LD_BIND_NOW", "1"))?;
        process.set_up(self.seed)?;
        // A first pass that changes nothing is like the second, and steps are slow.
        let traced = 1 + usize::from(self.rehearsal.changes_state);
        let answer = process.run(2 - traced as u64)?;
        process.board.post(Order::default(), Stage::Running);
        let is_own =
            |address: u64| functions.contains(&address.wrapping_sub(answer.pass).wrapping_add(own.address));
        let passes = trace::whole_calls(process.id, [answer.pass, answer.state], traced, MOST_STEPS, is_own)?;
        Ok(vec![passes[0], passes[traced - 1]])
    }
}
