//! Counts the instructions and indirect branches in a rival's passes at one size.
//!
//! Callgrind is tried first. Where it is missing, fails or would take too long, a short pass can still be
//! single-stepped by our own tracer. The counts go into the report, show whether later passes do the same work as the
//! first (see `fresh`), and reveal a rival whose work the compiler has removed.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use vtable_binary::Executable;
use vtable_core::Reading;
use vtable_timing::data::PassCounts;
use vtable_timing::instruments::callgrind::{Callgrind, VALGRIND_TIMEOUT};
use vtable_timing::instruments::trace;
use vtable_timing::judge::{MANY_ITEMS, MIN_PASS_INSTRUCTIONS};
use vtable_timing::schedule::{VALGRIND_FAILED, explain_valgrind_failure};

use super::board::{Board, DriverOrder, DriverStage, DriverTask};
use super::process::RivalLaunch;
use super::rehearsal::Rehearsal;
use super::rules::RaceRules;

/// The time limit under the tracer. Only brief work is traced, but tracing runs it many times slower.
const TRACING_TIMEOUT: Duration = Duration::from_secs(40);
/// The most instructions that the tracer steps through, which takes it a few seconds.
const MOST_STEPS: usize = 400_000;
/// If passes change the state, a late one is counted too. The passes before it would take this long without callgrind.
const AGEING: Duration = Duration::from_millis(2);
const MOST_AGEING_PASSES: u64 = 1000;

#[derive(Clone)]
pub struct RivalCounts {
    /// The counts of the first pass and the second. Under callgrind, a late one follows if passes change the state.
    pub passes: Reading<Vec<PassCounts>>,
    /// The instructions in a pass over many items, if they were counted. Too few mean that the work has been removed.
    pub work: Option<u64>,
}

/// All that is needed to count one rival's passes at one size.
#[derive(Clone, Copy)]
pub struct PassCounter<'a> {
    pub launch: RivalLaunch<'a>,
    /// The compiler's command line for the rival.
    pub command: &'a str,
    pub rehearsal: &'a Rehearsal,
    pub seed: u64,
    /// The CPU to pin the tracer to.
    pub cpu: Option<usize>,
    pub rules: RaceRules,
}

impl RivalCounts {
    /// Returns the pass that stands for the timed ones: the first if those were on fresh states, and otherwise the
    /// second.
    pub fn pass(&self, is_fresh: bool) -> Reading<PassCounts> {
        self.passes.get().map(|passes| passes[usize::from(!is_fresh)]).into()
    }
}

impl PassCounter<'_> {
    pub fn count(&self) -> RivalCounts {
        let passes = self.passes();
        let most_instructions = |passes: &Reading<Vec<PassCounts>>| {
            // Any first pass may do a little more, as when it gives malloc its first block.
            let passes = &passes.get().ok()?[usize::from(!self.rehearsal.changes_state)..];
            passes.iter().map(|pass| pass.instructions).max()
        };
        let work = most_instructions(&passes).and_then(|work| match work {
            _ if self.launch.size >= MANY_ITEMS => Some(work),
            MIN_PASS_INSTRUCTIONS.. => None,
            // A few items take few instructions, so only more of them can show that the work is gone.
            _ => {
                let launch = RivalLaunch { size: MANY_ITEMS, ..self.launch };
                let rehearsal = &Rehearsal::of(launch, self.seed, !self.rehearsal.changes_state).ok()?;
                most_instructions(&PassCounter { launch, rehearsal, ..*self }.passes())
            }
        });
        RivalCounts { passes, work }
    }

    fn passes(&self) -> Reading<Vec<PassCounts>> {
        let Rehearsal { pass_time, first_pass_time, changes_state, .. } = *self.rehearsal;
        let longest = if changes_state { pass_time.max(first_pass_time / 4) } else { pass_time };
        let traced = || if longest <= self.rules.longest_traced { self.trace_on_one_cpu() } else { None };
        self.simulate().or_else(|error| traced().ok_or(error.to_string())).into()
    }

    /// Counts the passes under callgrind.
    fn simulate(&self) -> Result<Vec<PassCounts>> {
        let Rehearsal { pass_time, changes_state, .. } = self.rehearsal;
        let RivalLaunch { program, size, .. } = self.launch;
        ensure!(
            self.rehearsal.start_time() + *pass_time <= self.rules.longest_simulated,
            "the set-up and a pass take too long to run under callgrind"
        );
        ensure!(
            !["retpoline", "-mindirect-branch=thunk"].iter().any(|flag| self.command.contains(flag)),
            "callgrind miscounts a retpoline as a return, and the pass couldn't be counted by single-stepping either"
        );
        let ageing = (AGEING.div_duration_f64(*pass_time) as u64).min(MOST_AGEING_PASSES);
        let passes = if *changes_state { ageing } else { 0 };
        let board = Board::new(DriverOrder {
            task: DriverTask::Count,
            size,
            seed: self.seed,
            passes,
            ..DriverOrder::default()
        })?;
        let (callgrind, mut command) = Callgrind::counting_branches(program)?;
        let outcome =
            VALGRIND_TIMEOUT.run(command.arg(board.path()).env("LD_BIND_NOW", "1"), &[]).and_then(|output| {
                ensure!(output.status.success(), VALGRIND_FAILED);
                Ok(())
            });
        // The real error could quote the rival's output, and the reason that we give goes into the record.
        outcome.map_err(|error| explain_valgrind_failure(error, |_| anyhow!(VALGRIND_FAILED)))?;
        (0..2 + usize::from(passes > 0)).map(|dump| callgrind.read_pass_counts(dump, program)).collect()
    }

    fn trace_on_one_cpu(&self) -> Option<Vec<PassCounts>> {
        let pinned = || {
            // A step is much quicker when the tracer and its child share a CPU. It works without, too.
            if let Some(cpu) = self.cpu {
                let _ = vtable_timer::pin_to_cpu(cpu);
            }
            self.trace().ok()
        };
        thread::scope(|scope| scope.spawn(pinned).join().ok()?)
    }

    /// Counts the first pass and the second by single-stepping.
    fn trace(&self) -> Result<Vec<PassCounts>> {
        let symbols = Executable::open(self.launch.program)?.symbols();
        let own =
            symbols.iter().find(|symbol| symbol.mangled == "race_run").context("race_run has no symbol")?;
        let functions: HashSet<_> =
            symbols.iter().filter(|symbol| symbol.is_code).map(|symbol| symbol.address).collect();
        let launch = RivalLaunch { timeout: TRACING_TIMEOUT, ..self.launch };
        let mut process = launch.spawn_with(|command| command.env("LD_BIND_NOW", "1"))?;
        process.set_up(self.seed)?;
        // A first pass that changes nothing is like the second, and steps are slow.
        let traced = 1 + usize::from(self.rehearsal.changes_state);
        let answer = process.run(2 - traced as u64)?;
        process.board.post(DriverOrder::default(), DriverStage::Running);
        // The symbols have the file's addresses, and ASLR has moved them all as far as it moved `race_run`.
        let is_own =
            |address: u64| functions.contains(&address.wrapping_sub(answer.pass).wrapping_add(own.address));
        let passes = trace::trace_passes(process.id, answer.pass, answer.state, traced, MOST_STEPS, is_own)?;
        Ok(vec![passes[0], passes[traced - 1]])
    }
}
