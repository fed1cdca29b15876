//! A race of the user's own commands: as they are, or from the user's own builds of any revisions.
//!
//! A rival goes through these stages, with a type for each:
//!
//! 1. A `RivalSpec` is what the user asked for: a command, and perhaps a revision and a build command.
//! 2. A `BuiltRival` is ready to run (`builds`). If it needed a build, that ran in a `workspace`: a private `copy` of
//!    the project, under a `seal` that guards the user's files. Each run of a linker was noted (`catch`).
//! 3. A `WarmedRival` has run once (`warm_up`). That showed which of its linked files it uses, and whether it prints
//!    the results of a benchmark `harness`.
//! 4. A `RelinkedRival` gets a new link order again and again (`relink`) while the rivals are timed in rounds
//!    (`pairs`).
//!
//! If a relinked program doesn't behave as its original did (`fidelity`), the timing starts again with that original.

mod builds;
mod catch;
mod copy;
mod environment;
mod fidelity;
mod file_kinds;
mod harness;
mod pairs;
mod paths;
mod recorder;
mod relink;
mod repeat;
mod rival;
mod runs;
mod seal;
mod timed_guard;
mod warm_up;
mod workspace;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};
use vtable_core::{Machine, Reading, redact_shell_line};
use vtable_system::{Progress, scratch};
use vtable_timing::data::{MIN_LINK_ORDERS, SessionRecord};
use vtable_timing::schedule::RaceGoal;

use super::names::number;
use crate::data::{CommandRace, RivalResult, SHORTEST_SLICE};
use copy::WORKING_TREE;
use fidelity::RelinkedRival;
use pairs::{PairedRuns, RunUsage, TimingOutcome};
use recorder::{ScenarioRecorder, benchmarks};
use rival::{BuiltRival, RivalSpec};
use runs::CommandRunner;
use warm_up::{WarmUp, WarmedRival};

/// The time that a race may spend after its builds, unless the user gives a budget.
const USUAL_BUDGET: Duration = Duration::from_secs(60);
/// The reason that a rival was no longer relinked. It follows the words "the link wasn't varied, since".
const MISBEHAVED: &str = "a relinked executable failed or printed something else, so the original was raced";

/// A race of commands that has been asked for.
pub struct CommandRaceRequest<'a> {
    /// The rivals, of which the first is the baseline.
    pub rivals: Vec<RivalSpec>,
    /// The command that runs before each run, and isn't timed.
    pub prepare: Option<&'a str>,
    /// Whether the rivals run in alternate slices on one CPU.
    pub is_interleaved: bool,
    /// How long one run may take.
    pub timeout: Option<Duration>,
    pub seed: u64,
}

/// Returns a rival for every combination of a revision, a build command and a run command.
///
/// The first rivals get the `names` that the user gave. The others are named after their revision or their program.
pub fn rivals(revisions: &[String], builds: &[String], runs: &[String], names: &[String]) -> Vec<RivalSpec> {
    let each_or_none =
        |given: &[String]| given.iter().cloned().map(Some).pad_using(1, |_| None).collect_vec();

    let mut specs: Vec<RivalSpec> = Vec::new();
    for (mut revision, build, run) in iproduct!(each_or_none(revisions), each_or_none(builds), runs) {
        let name = match (names.get(specs.len()), &revision) {
            (Some(name), _) => name.clone(),
            (None, Some(revision)) if runs.len() == 1 && revision == WORKING_TREE => "working tree".into(),
            (None, Some(revision)) if runs.len() == 1 => revision.clone(),
            (None, _) => redact_shell_line(run),
        };
        // A build without a revision is a build of the working tree.
        if revision.is_none() && build.is_some() {
            revision = Some(WORKING_TREE.into());
        }
        let is_name_numbered = specs.iter().any(|earlier| earlier.name == name);
        specs.push(RivalSpec { name, is_name_numbered, revision, build, run: run.clone() });
    }
    number(specs.iter_mut().map(|spec| &mut spec.name));
    specs
}

impl CommandRaceRequest<'_> {
    /// Runs the whole race, and returns its part of the record.
    pub fn run(&self, machine: &mut Machine, aim: RaceGoal) -> Result<CommandRace> {
        let folder = scratch::named_folder("race")?;
        // The core monitor pins the thread that it runs on, so the race gets a thread of its own.
        let race = || self.race(&folder, machine, aim);
        let raced = std::thread::scope(|scope| scope.spawn(race).join());
        raced.expect("a race doesn't panic")
    }

    fn race(&self, folder: &Path, machine: &mut Machine, aim: RaceGoal) -> Result<CommandRace> {
        let began = Instant::now();
        let progress = Progress::new(false);
        // Every copy's path is as long as the next one's, since that can move a program's stack.
        let folders = (0..self.rivals.len()).map(|index| folder.join(format!("{index:02}"))).collect_vec();
        let mut rivals = builds::build_all(&self.rivals, self.prepare, &folders, &progress)
            .map_err(scratch::blame_full_disk)?;

        // The budget starts after the builds.
        let start = Instant::now();
        let end = aim.start_clock(USUAL_BUDGET).deadline;
        let meanwhile = || progress.set_position(start.elapsed().as_millis() as u64);
        let stage = |title: &str, least: Duration| {
            progress.start_stage(title.into(), least.max(end - start).as_millis() as usize)
        };
        let mut runner = CommandRunner {
            prepare: self.prepare,
            timeout: self.timeout,
            meanwhile: &meanwhile,
            spent: Duration::ZERO,
        };
        stage("warming up", Duration::ZERO);
        let builds_differ = !self.rivals.iter().map(|spec| &spec.build).all_equal();
        let revisions_differ = !self.rivals.iter().map(|spec| &spec.revision).all_equal();
        let warm_up =
            WarmUp { is_interleaved: self.is_interleaved, builds_differ, revisions_differ, seed: self.seed };
        let mut warmed = Vec::new();
        for (rival, own_folder) in rivals.iter_mut().zip(&folders) {
            warmed.push(warm_up.run(rival, &mut runner, own_folder)?);
        }
        builds::check_no_code_is_shared(&rivals)?;
        builds::check_no_source_is_installed(&rivals)?;
        timed_guard::choose(&mut rivals, &warmed)?;

        stage("racing", start.elapsed() * (1 + MIN_LINK_ORDERS as u32));
        let pairs = loop {
            let mut pairs = self.pairs(&rivals, &warmed, &mut runner)?;
            if let Some(reason) = self.refusal(&warmed, pairs.recorder.is_of_benchmarks)? {
                pairs.recorder.scenarios[0].timing = Some(Reading::Missing(reason));
                break pairs;
            }
            let TimingOutcome::Misbehaved(index) = pairs.run(machine, [start, end], aim.limit)? else {
                break pairs;
            };
            // The times so far may be of another program, so the race starts again with the original.
            warmed[index].relinker = None;
            warmed[index].result.shuffled = Some(Reading::Missing(MISBEHAVED.into()));
        };

        machine.spare_cpus.clear();
        // Only interleaved rivals were pinned.
        if !self.is_interleaved {
            machine.pinned_cpu = None;
        }
        let mut session = SessionRecord::without_checks();
        session.add_time(began.elapsed(), Duration::ZERO);
        let with_runs = |(rival, runs): (&WarmedRival, _)| RivalResult { runs, ..rival.result.clone() };
        Ok(CommandRace {
            session,
            own_seconds: start.elapsed().saturating_sub(pairs.runner.spent).as_secs_f64(),
            rivals: warmed.iter().zip(pairs.summed_up()).map(with_runs).collect(),
            slice_nanos: pairs.slice.map(|slice| slice.as_nanos() as u64),
            is_of_benchmarks: pairs.recorder.is_of_benchmarks,
            scenarios: pairs.recorder.scenarios,
            skipped: pairs.recorder.skipped,
        })
    }

    /// Sets up the timed runs from what the warm-ups showed.
    fn pairs<'a, 'r>(
        &self,
        rivals: &'a [BuiltRival<'a>],
        warmed: &'a [WarmedRival],
        runner: &'a mut CommandRunner<'r>,
    ) -> Result<PairedRuns<'a, 'r>> {
        let names = self.rivals.iter().map(|spec| spec.name.as_str()).collect_vec();
        let first = warmed.iter().zip(rivals).map(|(warmed, rival)| benchmarks(&warmed.ran, rival.folder()));
        let recorder = ScenarioRecorder::new(&names, &first.collect_vec())?;
        let relinked = warmed.iter().enumerate().filter_map(|(index, warmed)| {
            // A harness prints its times, which differ from run to run.
            let expected_output = (!recorder.is_of_benchmarks).then_some(warmed.ran.stdout.checksum);
            Some(RelinkedRival { index, relinker: warmed.relinker.as_ref()?, expected_output })
        });
        Ok(PairedRuns {
            rivals,
            relinked: relinked.collect(),
            runner,
            recorder,
            runs: warmed.iter().map(|warmed| vec![RunUsage::of(&warmed.ran)]).collect(),
            slice: self.is_interleaved.then_some(SHORTEST_SLICE),
            rng: fastrand::Rng::with_seed(self.seed),
        })
    }

    /// Returns the reason that the race would give a wrong verdict, if there is one.
    fn refusal(&self, warmed: &[WarmedRival], is_of_benchmarks: bool) -> Result<Option<String>> {
        ensure!(
            !(is_of_benchmarks && self.is_interleaved),
            "these commands time their own benchmarks, and would count each other's slices: leave --interleave out"
        );
        let reason = |(RivalSpec { name, .. }, WarmedRival { ran, misfit, .. }): (
            &RivalSpec,
            &WarmedRival,
        )| {
            let unread = harness::other(&ran.stdout.text()).map(|harness| {
                format!(
                    "{name} prints benchmarks as {harness} does, so it runs for a set time, and only the figures of \
                     Google Benchmark, criterion and libtest can be read"
                )
            });
            let misfit = misfit.as_ref().map(|misfit| {
                format!("{name} {misfit}, which slices on one CPU can't time: leave --interleave out")
            });
            unread.or(misfit)
        };
        Ok(self.rivals.iter().zip(warmed).find_map(reason).filter(|_| !is_of_benchmarks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rival_is_named_by_the_user_or_its_revision_or_its_program() {
        let names = |lists: [&[&str]; 4]| {
            let [revisions, builds, runs, names] =
                lists.map(|list| list.iter().map(|word| word.to_string()).collect_vec());
            rivals(&revisions, &builds, &runs, &names).into_iter().map(|spec| spec.name).join(", ")
        };
        assert_eq!(names([&[], &[], &["./old x", "/srv/new x", "./old y"], &[]]), "old, new, old (2)");
        assert_eq!(names([&["main", "."], &["make"], &["./app"], &[]]), "main, working tree");
        assert_eq!(names([&["v1", "v2"], &["a", "b"], &["./app"], &["first"]]), "first, v1, v2, v2 (2)");
        assert_eq!(names([&[], &["make CXX=a", "make CXX=b"], &["./app"], &[]]), "app, app (2)");
    }
}
