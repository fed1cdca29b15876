//! A rival's first run, which shows which of its build's files it uses, and whether slices could time it.
//!
//! A build may link many files, such as tests and examples. Only those that the first run really reads
//! are relinked. The same run shows whether the rival keeps to its own code, and how many files it changes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use vtable_binary::Executable;
use vtable_core::{Language, Reading, program_in_shell_line, redact_shell_line};
use vtable_stats::format_percent;
use vtable_system::supervisor::shell::ShellOutcome;

use super::relink::{LinkedFile, Relinker};
use super::rival::BuiltRival;
use super::runs::CommandRunner;
use super::workspace::Workspace;
use crate::collect::link::lld_folder;
use crate::collect::toolchain::{CompilerCommand, Toolchain};
use crate::data::{RivalBinary, RivalResult};

/// The largest share of its run that an interleaved rival may spend waiting, or on several CPUs.
const MOST_UNCHARGED: f64 = 0.1;

/// What all the warm-ups of a race have in common.
pub struct WarmUp {
    pub is_interleaved: bool,
    /// Whether the rivals have different build commands.
    pub builds_differ: bool,
    pub revisions_differ: bool,
    pub seed: u64,
}

/// A rival after its first run.
pub struct WarmedRival {
    /// The outcome of that run.
    pub ran: ShellOutcome,
    /// Why interleaving would time the rival wrongly, if it would.
    pub misfit: Option<String>,
    pub result: RivalResult,
    pub relinker: Option<Relinker>,
}

impl WarmUp {
    /// `own_folder` is the rival's own, in which it is relinked.
    pub fn run(
        &self,
        rival: &mut BuiltRival,
        runner: &mut CommandRunner,
        own_folder: &Path,
    ) -> Result<WarmedRival> {
        let name = &rival.spec.name;
        let linked_paths =
            rival.workspace.iter().flat_map(|workspace| workspace.linked_paths()).collect_vec();
        let mut outcome = None;
        let used =
            vtable_system::read_during(&linked_paths, || outcome = Some(self.run_first(rival, runner)));
        let (ran, misfit) = outcome.context("a race needs Linux")??;
        let used = used.map(|used| used.into_iter().map(PathBuf::from).collect_vec());

        let mut result =
            RivalResult { commit: None, programs: Vec::new(), shuffled: None, runs: Default::default() };
        let mut relinker = None;
        if let Some(workspace) = &mut rival.workspace {
            let has_linked = !workspace.linked.is_empty();
            let files = self.take_files_run(workspace, used.as_deref().unwrap_or_default(), name)?;
            result.commit = workspace.commit.clone();
            result.programs = files.iter().filter_map(LinkedFile::program).collect();

            if rival.spec.build.is_some() {
                let made = self.relinker(&files, used.is_ok(), has_linked, own_folder);
                result.shuffled = Some(match &made {
                    Ok(relinker) => Reading::Measured(relinker.pieces),
                    Err(reason) => Reading::Missing(reason.to_string()),
                });
                relinker = made.ok();
            }
        }
        if result.programs.is_empty() {
            result.programs.extend(typed_program(rival));
        }
        Ok(WarmedRival { ran, misfit, result, relinker })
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
        let later_links = workspace.finish_warm_up(self.builds_differ || self.revisions_differ, name)?;
        let mut files = std::mem::take(&mut workspace.linked);
        let is_remade = files.iter().any(|file| later_links.iter().any(|link| file.is_remade_by(link)));
        files.retain(|file| !is_remade && used.iter().any(|place| file.places.contains(place)));
        ensure!(
            later_links.is_empty() || !files.is_empty() || !self.builds_differ,
            "--run builds {name} again in its own way, so the race wouldn't be between your builds: run the \
             executable itself, or have each --build save its settings in a file, such as .cargo/config.toml"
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
        ensure!(is_use_known, "the system wouldn't tell which files it runs");
        ensure!(has_linked, "its build has no link that could be caught");
        ensure!(!files.is_empty(), "its command runs none of the files that its build linked");
        Relinker::new(find_lld(folder)?, files, folder, self.seed)
    }

    fn run_first(
        &self,
        rival: &BuiltRival,
        runner: &mut CommandRunner,
    ) -> Result<(ShellOutcome, Option<String>)> {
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
}

fn find_lld(temporary: &Path) -> Result<PathBuf> {
    let rustc = Toolchain::find(&CompilerCommand::usual(Language::Rust), Path::new("."), temporary);
    Ok(lld_folder(rustc).context("Rust's linker, lld, wasn't found")?.join("ld.lld"))
}

/// Describes the executable that the rival's command names, if it names one by a path.
fn typed_program(rival: &BuiltRival) -> Option<RivalBinary> {
    let path = program_in_shell_line(&rival.spec.run).filter(|path| path.contains('/'))?;
    let file = Executable::open(&rival.folder().join(path)).ok()?;
    Some(RivalBinary {
        name: redact_shell_line(&rival.spec.run),
        bytes: file.loaded_bytes(),
        checksum: file.checksum(),
    })
}

/// Says why slices would time a command wrongly, if they would. `threads` holds how many of its threads
/// were at work, at each poll during its run.
fn misfit(threads: &[usize]) -> Option<String> {
    let share = |is: fn(&&usize) -> bool| {
        // A short run has few polls, and at one or two a shell may be handing over.
        let polls = threads.iter().filter(is).count();
        Some(polls as f64 / threads.len() as f64).filter(|&share| polls > 2 && share > MOST_UNCHARGED)
    };
    let waits =
        share(|&&busy| busy == 0).map(|share| format!("waits for {} of its time", format_percent(share)));
    waits.or(share(|&&busy| busy > 1)
        .map(|share| format!("has several threads at work for {} of its time", format_percent(share))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_computes_on_one_cpu_can_be_sliced() {
        let with = |busy, polls| misfit(&[vec![1; 100 - polls], vec![busy; polls]].concat());
        assert_eq!([with(0, 9), with(2, 9), misfit(&[0, 0, 1]), misfit(&[])], [None, None, None, None]);
        assert_eq!(with(0, 30).unwrap(), "waits for 30% of its time");
        assert!(with(4, 30).unwrap().contains("several threads"));
    }
}
