//! A race of the user's own commands, as they are or from the user's own builds of any revisions.

pub mod catch;
mod checkout;
mod harness;
mod pairs;
mod relink;
mod rival;
mod runs;
mod tally;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};

use super::link::lld_folder;
use super::names::number;
use super::toolchain::{Compiler, Toolchain};
use crate::core::{Language, Machine, Reading, percent, program_of, public_program};
use crate::output::harmless;
use crate::race::data::{Commands, Contestant, Program, SLICE};
use crate::system::supervisor::shell::Ran;
use crate::system::{self, Executable, Progress, scratch};
use crate::timing::data::{ENOUGH_LINKS, Session};
use crate::timing::schedule::Aim;
use checkout::{Project, WORKING_TREE};
use pairs::{Pairs, Seen};
use relink::Relinker;
use rival::{Rival, Wanted};
use runs::Runner;
use tally::{Tally, benchmarks};

const USUAL_BUDGET: Duration = Duration::from_secs(60);
/// Of its run, the most that an interleaved rival may spend in other ways than computing on one CPU.
const MOST_UNCHARGED: f64 = 0.1;

pub struct Request<'a> {
    pub rivals: Vec<Wanted>,
    pub prepare: Option<&'a str>,
    pub is_interleaved: bool,
    pub timeout: Option<Duration>,
    pub seed: u64,
}

/// A rival after its first run.
struct Warmed {
    ran: Ran,
    /// Why slices would time it wrongly, if they would.
    misfit: Option<String>,
    contestant: Contestant,
    relinker: Option<Relinker>,
}

/// Each revision with each build and each run. The first have these `names`.
pub fn rivals(revisions: &[String], builds: &[String], runs: &[String], names: &[String]) -> Vec<Wanted> {
    let some = |given: &[String]| given.iter().cloned().map(Some).pad_using(1, |_| None).collect_vec();
    let all = iproduct!(some(revisions), some(builds), runs).enumerate();
    let wanted = all.map(|(place, (revision, build, run))| {
        let own = match (&revision, &build) {
            (Some(revision), _) if runs.len() == 1 => match revision == WORKING_TREE {
                true => "working tree".into(),
                false => revision.clone(),
            },
            _ => public_program(run),
        };
        let revision = revision.or(build.as_ref().map(|_| WORKING_TREE.into()));
        Wanted { name: names.get(place).cloned().unwrap_or(own), revision, build, run: run.clone() }
    });
    let mut wanted = wanted.collect_vec();
    number(wanted.iter_mut().map(|each| &mut each.name));
    wanted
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
        let mut rivals = self.build(&folders, &progress).map_err(scratch::or_lack_of_room)?;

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
        let warm = |(rival, out): (&mut Rival, &PathBuf)| self.warm_up(rival, &mut runner, out);
        let warmed: Vec<_> = rivals.iter_mut().zip(&folders).map(warm).try_collect()?;
        let names = self.rivals.iter().map(|each| each.name.as_str()).collect_vec();
        let first = warmed.iter().zip(&rivals).map(|(each, rival)| benchmarks(&each.ran, &rival.folder));
        let mut pairs = Pairs {
            rivals: &rivals,
            relinkers: warmed.iter().flat_map(|each| &each.relinker).collect(),
            runner,
            tally: Tally::new(&names, &first.collect_vec())?,
            runs: warmed.iter().map(|each| vec![Seen::of(&each.ran)]).collect(),
            slice: self.is_interleaved.then_some(SLICE),
            rng: fastrand::Rng::with_seed(self.seed),
        };
        stage("racing", start.elapsed() * (1 + ENOUGH_LINKS as u32));
        match self.refusal(&warmed, pairs.tally.is_of_benchmarks)? {
            Some(reason) => pairs.tally.scenarios[0].timing = Some(Reading::Missing(reason)),
            None => pairs.take(machine, [start, end], aim.limit)?,
        }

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

    fn build(&self, folders: &[PathBuf], progress: &Progress) -> Result<Vec<Rival<'_>>> {
        let revisions: Option<Vec<_>> = self.rivals.iter().map(|each| each.revision.as_deref()).collect();
        let Some(revisions) = revisions else { return self.rivals.iter().map(Rival::ready).collect() };
        let project = Project::here()?;
        let commits: Vec<_> = revisions.iter().map(|revision| project.commit(revision)).try_collect()?;
        let mut rivals: Vec<Rival> = Vec::new();
        for ((wanted, commit), out) in self.rivals.iter().zip(commits).zip(folders) {
            progress.stage(format!("building {}", wanted.name), self.rivals.len());
            let rival = Rival::built(wanted, &project, commit, out, &|| progress.reach(rivals.len() as u64))?;
            if let Some(file) =
                rivals.iter().flat_map(|each| &each.strays).find(|file| rival.strays.contains(file))
            {
                anyhow::bail!(
                    "two builds wrote {}, so one has replaced the other: build within the current folder",
                    file.display()
                );
            }
            rivals.push(rival);
        }
        Ok(rivals)
    }

    /// The first run shows which of its build's files a command uses.
    fn warm_up(&self, rival: &mut Rival, runner: &mut Runner, out: &Path) -> Result<Warmed> {
        let (mut files, mut outcome) = (std::mem::take(&mut rival.linked), None);
        let places = files.iter().flat_map(|file| &file.places).map(PathBuf::as_path).collect_vec();
        let used = system::read_during(&places, || outcome = Some(self.run_first(rival, runner)));
        let (ran, misfit) = outcome.context("a race needs Linux")??;
        let used = used.map(|used| used.into_iter().map(PathBuf::from).collect_vec());
        let has_linked = !files.is_empty();
        let later = rival.linked_since(out)?;
        let is_remade = files.iter().any(|file| later.iter().any(|link| file.is_remade_by(link)));
        files.retain(|file| !is_remade && used.iter().flatten().any(|place| file.places.contains(place)));
        ensure!(
            later.is_empty() || !files.is_empty() || self.rivals.iter().map(|each| &each.build).all_equal(),
            "--run builds {} again in its own way, so the race wouldn't be between your builds: run the executable \
             itself, or have each --build save its settings in a file, such as .cargo/config.toml",
            rival.wanted.name
        );

        let typed = || {
            let path = program_of(&rival.wanted.run).filter(|path| path.contains('/'))?;
            let (name, file) =
                (public_program(&rival.wanted.run), Executable::open(&rival.folder.join(path)).ok()?);
            Some(Program { name, bytes: file.loaded_bytes(), checksum: file.checksum() })
        };
        let mut programs = files.iter().map(|file| file.program()).collect_vec();
        programs.extend(programs.is_empty().then(typed).flatten());
        let relink = || {
            used.context("the system wouldn't tell which files it runs")?;
            ensure!(has_linked, "its build has no link that could be caught, or changed the file afterwards");
            ensure!(!files.is_empty(), "its command runs none of the files that its build linked");
            let rustc = Toolchain::find(&Compiler::usual(Language::Rust), Path::new("."), out);
            let lld = lld_folder(rustc).context("Rust's linker, lld, wasn't found")?.join("ld.lld");
            let relinker = Relinker { lld, files, folder: out.into(), seed: self.seed };
            // Its words may name the user's symbols, so they stay out of the record.
            let pieces =
                relinker.try_out().inspect_err(|error| system::tell(&harmless(&format!("{error:#}"))));
            Ok((pieces.ok().context("lld couldn't repeat its link")?, relinker))
        };
        let (shuffled, relinker) = match rival.wanted.build.as_ref().map(|_| relink()) {
            None => (None, None),
            Some(Ok((pieces, relinker))) => (Some(Reading::Measured(pieces)), Some(relinker)),
            Some(Err(reason)) => (Some(Reading::Missing(reason.to_string())), None),
        };
        let contestant =
            Contestant { commit: rival.commit.clone(), programs, shuffled, runs: Default::default() };
        Ok(Warmed { ran, misfit, contestant, relinker })
    }

    fn run_first(&self, rival: &Rival, runner: &mut Runner) -> Result<(Ran, Option<String>)> {
        if !self.is_interleaved {
            return Ok((runner.run(rival)?, None));
        }
        let mut try_once =
            || runner.run_and_count_threads(rival).map(|(ran, threads)| (ran, misfit(&threads)));
        match try_once()? {
            // A first run may wait for files that later ones find in memory.
            (_, Some(_)) => try_once(),
            fit => Ok(fit),
        }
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

/// From how many of a command's `threads` were at work, at some moments.
fn misfit(threads: &[usize]) -> Option<String> {
    let share = |is: fn(&&usize) -> bool| {
        // A short run has few moments, and in one or two a shell may be handing over.
        let moments = threads.iter().filter(is).count();
        Some(moments as f64 / threads.len() as f64).filter(|&share| moments > 2 && share > MOST_UNCHARGED)
    };
    let waits = share(|&&busy| busy == 0).map(|share| format!("waits for {} of its time", percent(share)));
    waits.or(share(|&&busy| busy > 1)
        .map(|share| format!("has several threads at work for {} of its time", percent(share))))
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

    #[test]
    fn only_a_command_that_computes_on_one_cpu_can_be_sliced() {
        let with = |busy, moments| misfit(&[vec![1; 100 - moments], vec![busy; moments]].concat());
        assert_eq!([with(0, 9), with(2, 9), misfit(&[0, 0, 1]), misfit(&[])], [None, None, None, None]);
        assert_eq!(with(0, 30).unwrap(), "waits for 30% of its time");
        assert!(with(4, 30).unwrap().contains("several threads"));
    }
}
