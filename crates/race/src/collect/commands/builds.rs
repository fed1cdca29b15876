//! Makes each rival's copy, and runs its build there.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use vtable_system::supervisor::Stopwatch;
use vtable_system::supervisor::shell::BETWEEN_CHECKS;
use vtable_system::{Progress, audit, scratch};

use super::copy::{OriginalProject, WORKING_TREE};
use super::rival::BuiltRival;
use super::spec::RivalSpec;
use super::workspace::Workspace;
use crate::collect::toolchain::first_errors;

/// Builds each rival in turn. `folders` holds each rival's own folder, in the order of `specs`.
pub fn build_all<'a>(
    specs: &'a [RivalSpec],
    prepare: Option<&str>,
    folders: &'a [PathBuf],
    progress: &Progress,
) -> Result<Vec<BuiltRival<'a>>> {
    let revisions: Option<Vec<_>> = specs.iter().map(|spec| spec.revision.as_deref()).collect();
    let Some(revisions) = revisions else {
        return specs
            .iter()
            .zip(folders)
            .map(|(ready, folder)| BuiltRival::new(ready, None, folder))
            .collect();
    };
    audit::check().context(
        "a race with --rev or --build has to watch which files your commands use, and this system doesn't allow that. \
         Build each rival yourself, and race them with --run alone. The cause",
    )?;
    let project = OriginalProject::here(revisions.iter().any(|revision| *revision != WORKING_TREE))?;
    let commits: Vec<_> = revisions.iter().map(|revision| project.commit(revision)).try_collect()?;

    let mut rivals = Vec::new();
    let mut protected = None;
    for ((spec, commit), own_folder) in specs.iter().zip(commits).zip(folders) {
        progress.start_stage(format!("building {}", spec.name), specs.len());
        let copy = || {
            let shadow = project.copy(commit.as_deref(), &own_folder.join("root"))?;
            // This searches the whole project, so it waits until the first copy has shown that to be of a sane size.
            let protected = match &protected {
                Some(found) => Arc::clone(found),
                None => Arc::clone(protected.insert(Arc::new(project.protected_paths()?))),
            };
            let mut workspace = Workspace::new(&project, commit, shadow, own_folder, protected)?;
            for line in spec.build.iter().chain(&spec.runs).map(String::as_str).chain(prepare) {
                workspace.import_paths_in(line)?;
            }
            anyhow::Ok(workspace)
        };
        let workspace = copy().with_context(|| format!("can't copy your project for {}", spec.name))?;

        let mut rival = BuiltRival::new(spec, Some(workspace), own_folder)?;
        build(&mut rival, || progress.set_position(rivals.len() as u64))?;
        rivals.push(rival);
        check_no_code_is_shared(&rivals)?;
    }
    Ok(rivals)
}

/// Runs one rival's build, if it has one, and calls `meanwhile` often while it waits.
fn build(rival: &mut BuiltRival, meanwhile: impl Fn()) -> Result<()> {
    let who = format!("the build of {}", rival.spec.name);
    if let Some(line) = &rival.spec.build {
        let mut job = rival.start_build(line)?;
        let mut stopwatch = Stopwatch::start();
        job.resume();
        while !job.wait(BETWEEN_CHECKS)? {
            meanwhile();
            // A suspension discards the time since the last reading, so the stopwatch is read often.
            stopwatch.elapsed();
        }
        rival.build_time = Some(stopwatch.elapsed());
        let built = job.finish()?;
        let explanation = rival.review(&built, &who)?;
        if !built.status.success() {
            scratch::check_room()?;
            let errors = first_errors(&console::strip_ansi_codes(&built.stderr.text()));
            bail!("{who} failed ({}):\n{errors}{explanation}", built.status);
        }
    }
    rival.workspace.iter_mut().try_for_each(|workspace| workspace.finish_build(&who))
}

/// Fails if one rival's build wrote code outside its copy that another rival uses, or replaces.
pub fn check_no_code_is_shared(rivals: &[BuiltRival]) -> Result<()> {
    let built =
        rivals.iter().filter_map(|rival| Some((&rival.spec.name, &rival.workspace.as_ref()?.files_used)));
    for pair in built.clone().permutations(2) {
        let [(name, files), (other_name, other_files)] = pair[..] else { unreachable!("it is a pair") };
        if let Some(file) = files.shared_with(other_files) {
            built.for_each(|(_, files)| files.remove_objects());
            bail!(
                "{name} and {other_name} share {}, which the build of {other_name} wrote, so they may be running the \
                 same code.\nEach rival has its own copy of the checkout. Have the build write there, by a relative \
                 path.",
                file.display()
            );
        }
    }
    Ok(())
}

/// Fails if a rival read an installed header or script of the project, in place of its own.
pub fn check_no_source_is_installed(rivals: &[BuiltRival]) -> Result<()> {
    let all =
        rivals.iter().flat_map(|rival| &rival.workspace).map(|workspace| &workspace.files_used).collect_vec();
    for rival in rivals {
        if let Some(workspace) = &rival.workspace
            && let Some(file) = workspace.files_used.installed_source(&all)
        {
            bail!(workspace.wrong_code_message(&rival.spec.name, file));
        }
    }
    Ok(())
}
