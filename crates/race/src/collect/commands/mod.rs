//! A race of the user's own commands: as they are, or from the user's own builds of any revisions.
//!
//! A rival goes through these stages, with a type for each:
//!
//! 1. A `RivalSpec` is what the user asked for: its commands, and perhaps a revision and a build command (`spec`).
//! 2. A `BuiltRival` is ready to run (`builds`). If it needed a build, that ran in a `workspace`: a private `copy` of
//!    the project, under a `seal` that guards the user's files. Each run of a linker was noted (`catch`).
//! 3. A `WarmedRival` has run each workload once (`warm_up`), while its system calls were seen (`watch`).
//! 4. A `RelinkedRival` gets a new link order again and again (`relink`), while the `executor` times each `workload`.
//!
//! Between the last two, each workload gets a `plan`. It says whether the rivals take turns or run in slices
//! (`interleaving`), or which `benchmarks` of a `harness` are raced in place of the commands' own times.
//!
//! The timing starts again if a relinked program doesn't behave as its original did (`fidelity`), or if slices turn out
//! to bias a ratio.

mod benchmarks;
mod builds;
mod catch;
mod copy;
mod environment;
mod executor;
mod fidelity;
mod file_kinds;
mod harness;
mod interleaving;
mod link_map;
mod paths;
mod plan;
mod relink;
mod repeat;
mod rival;
mod runs;
mod seal;
mod spec;
mod timed_guard;
mod warm_up;
mod watch;
mod workload;
mod workspace;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use vtable_core::{Machine, Reading};
use vtable_system::{Progress, audit, scratch};
use vtable_timing::data::SessionRecord;
use vtable_timing::schedule::RaceGoal;

use crate::data::CommandRace;
use executor::{CommandExecutor, Restart};
pub use interleaving::Interleaving;
use plan::{Planner, WorkloadPlan};
use rival::BuiltRival;
use runs::CommandRunner;
pub use spec::{CommandFlags, RivalSpec};
use warm_up::{WarmUp, WarmedRival};
use workload::{RoundContext, TimedWorkload};

/// The time that a race may spend after its builds, unless the user gives a budget.
const USUAL_BUDGET: Duration = Duration::from_secs(60);
/// The reason that a rival was no longer relinked. It follows the words "the link order wasn't varied, since".
const MISBEHAVED: &str =
    "a relinked executable failed or printed different output, so the original was raced";

/// A race of commands that has been asked for.
pub struct CommandRaceRequest<'a> {
    /// The rivals, of which the first is the baseline.
    pub rivals: Vec<RivalSpec>,
    /// The label of each workload.
    pub labels: Vec<Option<String>>,
    /// The command that runs before each run, and isn't timed.
    pub prepare: Option<&'a str>,
    pub interleaving: Interleaving,
    /// How long one run may take.
    pub timeout: Option<Duration>,
    pub seed: u64,
}

impl CommandRaceRequest<'_> {
    /// Runs the whole race, and returns its part of the record.
    pub fn run(&self, machine: &mut Machine, goal: RaceGoal) -> Result<CommandRace> {
        let began = Instant::now();
        let cpu = machine.pinned_cpu.context("can't find out which CPUs this process may run on")?;
        let folder = scratch::named_folder("race")?;
        let progress = Progress::of_unknown_length();
        // Every copy's path is as long as the next one's, since that can move a program's stack.
        let folders = (0..self.rivals.len()).map(|index| folder.join(format!("{index:02}"))).collect_vec();
        let mut rivals = builds::build_all(&self.rivals, self.prepare, &folders, &progress)
            .map_err(scratch::blame_full_disk)?;

        // The budget starts after the builds.
        let start = Instant::now();
        let mut rule = goal.start_clock(USUAL_BUDGET);
        let budget = rule.deadline - start;
        let meanwhile = || progress.set_position(start.elapsed().as_millis() as u64);
        let mut runner = CommandRunner {
            prepare: self.prepare,
            timeout: self.timeout,
            meanwhile: &meanwhile,
            spent: Duration::ZERO,
        };

        progress.start_stage("warming up".into(), budget.as_millis() as usize);
        let mut warmed = self.warm_up(&mut rivals, &mut runner)?;
        let planner = Planner { rivals: &rivals, interleaving: self.interleaving, cpu };
        let mut plans = self.plan(&planner, &mut warmed, &mut runner)?;
        let names = self.rival_names(&plans);
        let (mut results, mut relinkers): (Vec<_>, Vec<_>) =
            warmed.into_iter().map(|warmed| (warmed.result, warmed.relinker)).unzip();

        let workloads = loop {
            // A harness's warm-up, or a start that had to be discarded, mustn't use up the whole budget.
            rule.deadline = rule.deadline.max(Instant::now() + budget / 2);
            let title = format!(
                "racing until the answer is clear, with a budget of {} s",
                budget.as_secs_f64().round()
            );
            progress.start_stage(title, (rule.deadline - start).as_millis() as usize);

            let workloads = plans.iter().map(|plan| TimedWorkload::new(plan, &names, plans.len() == 1));
            let rng = fastrand::Rng::with_seed(self.seed);
            let context = RoundContext { rivals: &rivals, runner: &mut runner, rng, cpu };
            let mut executor =
                CommandExecutor::new(workloads.collect(), context, &relinkers, machine, budget);
            rule.run(&mut executor)?;

            match executor.restart {
                None => break executor.workloads.into_iter().map(TimedWorkload::into_result).collect_vec(),
                Some(Restart::Misbehaved(rival)) => {
                    relinkers[rival] = None;
                    results[rival].shuffled = Some(Reading::Missing(MISBEHAVED.into()));
                }
                Some(Restart::SlicesAreBiased { workload, rival }) => {
                    plans[workload].method.avoid_bias(&names[rival])
                }
            }
        };

        machine.spare_cpus.clear();
        // Only interleaved rivals were pinned.
        if !workloads.iter().any(|workload| workload.method.is_interleaved()) {
            machine.pinned_cpu = None;
        }
        let mut session = SessionRecord::without_checks();
        session.add_time(began.elapsed(), Duration::ZERO);
        Ok(CommandRace {
            session,
            own_seconds: start.elapsed().saturating_sub(runner.spent).as_secs_f64(),
            rivals: results,
            workloads,
            has_ignored_input: vtable_system::has_redirected_input(),
        })
    }

    /// Runs every workload once in each rival, and checks that each rival ran its own code.
    fn warm_up(&self, rivals: &mut [BuiltRival], runner: &mut CommandRunner) -> Result<Vec<WarmedRival>> {
        let warm_up = WarmUp {
            can_watch: audit::check().is_ok(),
            builds_differ: !self.rivals.iter().map(|spec| &spec.build).all_equal(),
            revisions_differ: !self.rivals.iter().map(|spec| &spec.revision).all_equal(),
            seed: self.seed,
        };
        let warmed: Vec<_> = rivals.iter_mut().map(|rival| warm_up.run(rival, runner)).try_collect()?;
        builds::check_no_code_is_shared(rivals)?;
        builds::check_no_source_is_installed(rivals)?;
        timed_guard::choose(rivals, &warmed)?;
        Ok(warmed)
    }

    /// Plans each workload. The plans take the first runs from the `warmed` rivals.
    fn plan(
        &self,
        planner: &Planner,
        warmed: &mut [WarmedRival],
        runner: &mut CommandRunner,
    ) -> Result<Vec<WorkloadPlan>> {
        let mut plans = Vec::new();
        for (workload, label) in self.labels.iter().enumerate() {
            let first_runs = warmed.iter_mut().map(|warmed| warmed.first_runs.remove(0)).collect();
            plans.push(planner.plan(workload, label.clone(), first_runs, runner)?);
        }
        let scenario_count: usize = plans.iter().map(|plan| plan.matching.benchmarks.len().max(1)).sum();
        benchmarks::check_benchmark_count(scenario_count)?;
        Ok(plans)
    }

    /// Returns the rivals' names for the report. Two designs in one program are named after their benchmarks.
    fn rival_names(&self, plans: &[WorkloadPlan]) -> Vec<String> {
        if let Some(design_names) = &plans[0].matching.design_names
            && self.rivals.iter().all(|spec| spec.has_vague_name)
            && design_names.iter().all_unique()
            && !design_names.contains(&String::new())
        {
            return design_names.clone();
        }
        self.rivals.iter().map(|spec| spec.name.clone()).collect()
    }
}
