//! A race of the user's own commands, as they are or from the user's own builds of any revisions.

mod builds;
mod catch;
mod copy;
mod environment;
mod fidelity;
mod file_kinds;
mod harness;
mod pairs;
mod paths;
mod relink;
mod repeat;
mod rival;
mod runs;
mod seal;
mod tally;
mod timed_guard;
mod warm_up;
mod workspace;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};

use super::names::number;
use crate::data::{Commands, Contestant, SLICE};
use copy::WORKING_TREE;
use fidelity::Relinked;
use pairs::{Ending, Pairs, Seen};
use rival::{Rival, Wanted};
use runs::Runner;
use tally::{Tally, benchmarks};
use vtable_core::{Machine, Reading, public_program};
use vtable_system::{Progress, scratch};
use vtable_timing::data::{ENOUGH_LINKS, Session};
use vtable_timing::schedule::Aim;
use warm_up::{WarmUp, Warmed};

const USUAL_BUDGET: Duration = Duration::from_secs(60);
/// This follows the words "the link wasn't varied, since".
const MISBEHAVED: &str = "a relinked executable failed or printed something else, so the original was raced";

pub struct Request<'a> {
    pub rivals: Vec<Wanted>,
    pub prepare: Option<&'a str>,
    pub is_interleaved: bool,
    pub timeout: Option<Duration>,
    pub seed: u64,
}

/// Returns a rival for every combination of a revision, a build command and a run command.
///
/// The first rivals get the `names` that the user gave. The others are named after their revision or their program.
pub fn rivals(revisions: &[String], builds: &[String], runs: &[String], names: &[String]) -> Vec<Wanted> {
    let each_or_none =
        |given: &[String]| given.iter().cloned().map(Some).pad_using(1, |_| None).collect_vec();

    let mut specs: Vec<Wanted> = Vec::new();
    for (mut revision, build, run) in iproduct!(each_or_none(revisions), each_or_none(builds), runs) {
        let name = match (names.get(specs.len()), &revision) {
            (Some(name), _) => name.clone(),
            (None, Some(revision)) if runs.len() == 1 && revision == WORKING_TREE => "working tree".into(),
            (None, Some(revision)) if runs.len() == 1 => revision.clone(),
            (None, _) => public_program(run),
        };
        // A build without a revision is a build of the working tree.
        if revision.is_none() && build.is_some() {
            revision = Some(WORKING_TREE.into());
        }
        let is_name_numbered = specs.iter().any(|earlier| earlier.name == name);
        specs.push(Wanted { name, is_name_numbered, revision, build, run: run.clone() });
    }
    number(specs.iter_mut().map(|spec| &mut spec.name));
    specs
}

impl Request<'_> {
    pub fn run(&self, machine: &mut Machine, aim: Aim) -> Result<Commands> {
        let folder = scratch::named_folder("race")?;
        // The watch on the core pins the thread that it runs on.
        let race = || self.race(&folder, machine, aim);
        let raced = std::thread::scope(|scope| scope.spawn(race).join());
        raced.expect("a race doesn't panic")
    }

    fn race(&self, folder: &Path, machine: &mut Machine, aim: Aim) -> Result<Commands> {
        let (began, progress) = (Instant::now(), Progress::new(false));
        // Every copy's path is as long as the next one's, since that can move a program's stack.
        let folders = (0..self.rivals.len()).map(|place| folder.join(format!("{place:02}"))).collect_vec();
        let mut rivals = builds::build_all(&self.rivals, self.prepare, &folders, &progress)
            .map_err(scratch::or_lack_of_room)?;

        let (start, end) = (Instant::now(), aim.counting_from_now(USUAL_BUDGET).end);
        let meanwhile = || progress.reach(start.elapsed().as_millis() as u64);
        let stage = |title: &str, least: Duration| {
            progress.stage(title.into(), least.max(end - start).as_millis() as usize)
        };
        let mut runner = Runner {
            prepare: self.prepare,
            timeout: self.timeout,
            meanwhile: &meanwhile,
            spent: Duration::ZERO,
        };
        stage("warming up", Duration::ZERO);
        let builds_differ = !self.rivals.iter().map(|each| &each.build).all_equal();
        let revisions_differ = !self.rivals.iter().map(|each| &each.revision).all_equal();
        let warm_up =
            WarmUp { is_interleaved: self.is_interleaved, builds_differ, revisions_differ, seed: self.seed };
        let mut warmed = Vec::new();
        for (rival, own_folder) in rivals.iter_mut().zip(&folders) {
            warmed.push(warm_up.run(rival, &mut runner, own_folder)?);
        }
        builds::check_no_code_is_shared(&rivals)?;
        builds::check_no_source_is_installed(&rivals)?;
        timed_guard::choose(&mut rivals, &warmed)?;

        stage("racing", start.elapsed() * (1 + ENOUGH_LINKS as u32));
        let pairs = loop {
            let mut pairs = self.pairs(&rivals, &warmed, &mut runner)?;
            if let Some(reason) = self.refusal(&warmed, pairs.tally.is_of_benchmarks)? {
                pairs.tally.scenarios[0].timing = Some(Reading::Missing(reason));
                break pairs;
            }
            let Ending::Misbehaved(place) = pairs.take(machine, [start, end], aim.limit)? else {
                break pairs;
            };
            // The times so far may be of another program, so the race starts again with the original.
            warmed[place].relinker = None;
            warmed[place].contestant.shuffled = Some(Reading::Missing(MISBEHAVED.into()));
        };

        machine.spare_cpus.clear();
        machine.pinned_cpu.take_if(|_| !self.is_interleaved);
        let mut session = Session::without_checks();
        session.add(began.elapsed(), Duration::ZERO);
        let with_runs = |(each, runs): (&Warmed, _)| Contestant { runs, ..each.contestant.clone() };
        Ok(Commands {
            session,
            own_seconds: start.elapsed().saturating_sub(pairs.runner.spent).as_secs_f64(),
            contestants: warmed.iter().zip(pairs.summed_up()).map(with_runs).collect(),
            slice_nanos: pairs.slice.map(|slice| slice.as_nanos() as u64),
            is_of_benchmarks: pairs.tally.is_of_benchmarks,
            scenarios: pairs.tally.scenarios,
            skipped: pairs.tally.skipped,
        })
    }

    fn pairs<'a, 'r>(
        &self,
        rivals: &'a [Rival<'a>],
        warmed: &'a [Warmed],
        runner: &'a mut Runner<'r>,
    ) -> Result<Pairs<'a, 'r>> {
        let names = self.rivals.iter().map(|each| each.name.as_str()).collect_vec();
        let first = warmed.iter().zip(rivals).map(|(each, rival)| benchmarks(&each.ran, rival.folder()));
        let tally = Tally::new(&names, &first.collect_vec())?;
        let relinked = warmed.iter().enumerate().filter_map(|(place, each)| {
            // A harness prints its times, which differ from run to run.
            let expected_output = (!tally.is_of_benchmarks).then_some(each.ran.stdout.checksum);
            Some(Relinked { place, relinker: each.relinker.as_ref()?, expected_output })
        });
        Ok(Pairs {
            rivals,
            relinked: relinked.collect(),
            runner,
            tally,
            runs: warmed.iter().map(|each| vec![Seen::of(&each.ran)]).collect(),
            slice: self.is_interleaved.then_some(SLICE),
            rng: fastrand::Rng::with_seed(self.seed),
        })
    }

    /// Why the race would give a wrong verdict, if it would.
    fn refusal(&self, warmed: &[Warmed], is_of_benchmarks: bool) -> Result<Option<String>> {
        ensure!(
            !(is_of_benchmarks && self.is_interleaved),
            "these commands time their own benchmarks, and would count each other's slices: leave --interleave out"
        );
        let reason = |(Wanted { name, .. }, Warmed { ran, misfit, .. }): (&Wanted, &Warmed)| {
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
                lists.map(|list| list.iter().map(|each| each.to_string()).collect_vec());
            rivals(&revisions, &builds, &runs, &names).into_iter().map(|each| each.name).join(", ")
        };
        assert_eq!(names([&[], &[], &["./old x", "/srv/new x", "./old y"], &[]]), "old, new, old (2)");
        assert_eq!(names([&["main", "."], &["make"], &["./app"], &[]]), "main, working tree");
        assert_eq!(names([&["v1", "v2"], &["a", "b"], &["./app"], &["first"]]), "first, v1, v2, v2 (2)");
        assert_eq!(names([&[], &["make CXX=a", "make CXX=b"], &["./app"], &[]]), "app, app (2)");
    }
}
