//! A rival's first run of each workload, which gives no sample, and shows how the rival can be timed.
//!
//! A build may link many files, such as tests and examples. Only those that the first runs really read are relinked.
//! The same runs show whether the rival keeps to its own code, which files it changes, and whether it is a benchmark
//! harness.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use vtable_binary::Executable;
use vtable_core::{Language, Reading, program_in_shell_line, redact_shell_line};
use vtable_system::supervisor::suspensions;

use super::harness::{HarnessKind, HarnessProcess};
use super::relink::{LinkedFile, Relinker};
use super::rival::BuiltRival;
use super::runs::{CommandRunner, Run, RunOptions};
use super::seal::ChangeCounts;
use super::watch::{Observations, Watcher};
use super::workspace::Workspace;
use crate::collect::link::lld_folder;
use crate::collect::toolchain::{CompilerCommand, Toolchain};
use crate::data::{RivalBinary, RivalResult};

/// What all the warm-ups of a race have in common.
pub struct WarmUp {
    /// Whether this system lets us audit a command.
    pub can_watch: bool,
    /// Whether the rivals have different build commands.
    pub builds_differ: bool,
    pub revisions_differ: bool,
    pub seed: u64,
}

/// A rival after its first runs.
pub struct WarmedRival {
    /// The rival's first run of each workload.
    pub first_runs: Vec<FirstRun>,
    pub result: RivalResult,
    pub relinker: Option<Relinker>,
}

pub struct FirstRun {
    pub run: Run,
    /// What its system calls showed, or `None` if they couldn't be watched.
    pub seen: Option<Observations>,
    /// The benchmark harnesses that it started.
    pub harnesses: Vec<HarnessProcess>,
    /// How many changes the seal audited, if the rival has one.
    pub changes: ChangeCounts,
    /// Whether the race was suspended meanwhile, which spoils the elapsed time.
    pub was_suspended: bool,
}

impl WarmUp {
    pub fn run(&self, rival: &mut BuiltRival, runner: &mut CommandRunner) -> Result<WarmedRival> {
        let linked_paths =
            rival.workspace.iter().flat_map(Workspace::linked_paths).map(PathBuf::from).collect_vec();
        let linked_paths = linked_paths.iter().map(PathBuf::as_path).collect_vec();
        let mut first_runs: Option<Result<Vec<_>>> = None;
        let used = vtable_system::read_during(&linked_paths, || {
            let workloads = 0..rival.spec.runs.len();
            first_runs = Some(workloads.map(|workload| self.run_first(rival, workload, runner)).collect());
        });
        let first_runs = first_runs.context("a race needs Linux")??;
        let used = used.map(|used| used.into_iter().map(PathBuf::from).collect_vec());

        let build_seconds = rival.build_time.map(|time| time.as_secs_f64());
        let mut result = RivalResult { build_seconds, ..RivalResult::default() };
        let mut relinker = None;
        if let Some(workspace) = &mut rival.workspace {
            let has_linked = !workspace.linked.is_empty();
            let files =
                self.take_files_run(workspace, used.as_deref().unwrap_or_default(), &rival.spec.name)?;
            result.commit = workspace.commit.clone();
            result.programs = files.iter().filter_map(LinkedFile::program).collect();

            if rival.spec.build.is_some() {
                let made = self.relinker(&files, used.is_ok(), has_linked, rival.own_folder);
                result.shuffled = Some(match &made {
                    Ok(relinker) => Reading::Measured(relinker.pieces),
                    Err(reason) => Reading::Missing(reason.to_string()),
                });
                relinker = made.ok();
            }
        }
        if result.programs.is_empty() {
            result.programs = typed_programs(rival);
        }
        Ok(WarmedRival { first_runs, result, relinker })
    }

    fn run_first(
        &self,
        rival: &mut BuiltRival,
        workload: usize,
        runner: &mut CommandRunner,
    ) -> Result<FirstRun> {
        let suspensions_before = suspensions();
        let (run, mut seen) = self.run_watched_if_possible(rival, workload, runner)?;

        let mut harnesses = match &mut seen {
            Some(seen) => std::mem::take(&mut seen.harnesses).into_values().collect(),
            None => {
                let kind =
                    typed_program(rival, workload).and_then(|program| HarnessKind::of_program(&program));
                Vec::from_iter(kind.map(HarnessProcess::starting))
            }
        };
        // Among Rust's other tests, as in `cargo test --all-targets`, criterion is meant to be only a test.
        let runs_tests =
            harnesses.iter().any(|harness| harness.kind == HarnessKind::Libtest && harness.is_unused());
        harnesses.retain(|harness| !(harness.is_unused() || (runs_tests && harness.is_only_testing())));

        let mut changes = ChangeCounts::default();
        if let Some(workspace) = &mut rival.workspace {
            changes = workspace.take_change_counts();
            workspace.check_first_run(self.builds_differ || self.revisions_differ, &rival.spec.name)?;
        }
        Ok(FirstRun { run, seen, harnesses, changes, was_suspended: suspensions() != suspensions_before })
    }

    fn run_watched_if_possible(
        &self,
        rival: &BuiltRival,
        workload: usize,
        runner: &mut CommandRunner,
    ) -> Result<(Run, Option<Observations>)> {
        let options = RunOptions { reads_benchmarks: true, polls_activity: true };
        if self.can_watch {
            let watcher = Watcher::new(rival.workspace.as_ref().map(Workspace::auditor));
            let run = runner.run(rival, || rival.watched_command(workload, watcher.clone()), options);
            let seen = watcher.take_observations();
            if !seen.needs_privileges {
                return Ok((run?, Some(seen)));
            }
        }
        Ok((runner.run(rival, || rival.command(workload), options)?, None))
    }

    /// Ends the warm-up, and returns those of the build's linked files that are at one of the `used` paths.
    ///
    /// It returns none if the run linked one of them afresh, since it would then undo any relinking.
    fn take_files_run(
        &self,
        workspace: &mut Workspace,
        used: &[PathBuf],
        name: &str,
    ) -> Result<Vec<LinkedFile>> {
        let later_links = workspace.finish_warm_up();
        let mut files = std::mem::take(&mut workspace.linked);
        let is_remade = files.iter().any(|file| later_links.iter().any(|link| file.is_remade_by(link)));
        files.retain(|file| !is_remade && used.iter().any(|place| file.places.contains(place)));
        ensure!(
            later_links.is_empty() || !files.is_empty() || !self.builds_differ,
            "--run builds {name} again, so the race wouldn't time what --build made. Have --run start the executable \
             directly, or have each --build save its settings in a file, such as .cargo/config.toml"
        );
        Ok(files)
    }

    /// The error says why the rival's link order can't be varied.
    fn relinker(
        &self,
        files: &[LinkedFile],
        is_use_known: bool,
        has_linked: bool,
        folder: &Path,
    ) -> Result<Relinker> {
        ensure!(is_use_known, "the race couldn't watch which executables the command runs");
        ensure!(has_linked, "the race didn't see the build run a linker");
        ensure!(!files.is_empty(), "the command runs none of the files that the build linked");
        Relinker::new(find_lld(folder)?, files, folder, self.seed)
    }
}

fn find_lld(temporary: &Path) -> Result<PathBuf> {
    let rustc = Toolchain::find(&CompilerCommand::usual(Language::Rust), Path::new("."), temporary);
    let folder = lld_folder(rustc).context(
        "the lld linker that comes with Rust wasn't found: install Rust with rustup, and put rustc on the PATH",
    )?;
    Ok(folder.join("ld.lld"))
}

/// Returns the program that the rival's command for one workload names, if it names one by a path.
fn typed_program(rival: &BuiltRival, workload: usize) -> Option<PathBuf> {
    let path = program_in_shell_line(&rival.spec.runs[workload]).filter(|path| path.contains('/'))?;
    Some(rival.folder().join(path))
}

/// Describes the executables that the rival's commands name.
fn typed_programs(rival: &BuiltRival) -> Vec<RivalBinary> {
    let describe = |(workload, line): (usize, &String)| {
        let file = Executable::open(&typed_program(rival, workload)?).ok()?;
        Some(RivalBinary {
            name: redact_shell_line(line),
            bytes: file.loaded_bytes(),
            checksum: file.checksum(),
        })
    };
    rival.spec.runs.iter().enumerate().filter_map(describe).unique_by(|binary| binary.checksum).collect()
}
