//! Checks that each rival is built from its own revision's code, and runs that code.
//!
//! If two rivals ran the same code by accident, any regression would come out as a tie. The checks
//! here find code that came from the user's checkout, and installed copies of what the build makes.
//! Those that need several rivals' trails are in `between_rivals`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use vtable_stats::join_with_and;

use super::between_rivals::FilesUsed;
use super::{Seal, Trail};
use crate::collect::commands::file_kinds::{
    have_same_content, is_code, is_compiled, library_name, source_of,
};

const MOST_NAMED: usize = 5;

/// Fails if a build read the checkout's version of a file that differs in the rival's own revision, or
/// linked an installed copy of a static library that it makes.
pub fn check_build(seal: &Seal, trail: &Trail, who: &str) -> Result<()> {
    for file in trail.read.iter().filter(|file| seal.is_protected(file)) {
        // A build may fetch an ignored file such as Cargo.lock, and then change its own copy of that.
        let is_fetched = trail.written.contains(&seal.shadow.path_of(file)) && !is_compiled(file);
        if !is_fetched {
            check_against_own_version(seal, file, who)?;
        }
    }

    let is_archive = |file: &&PathBuf| file.extension().is_some_and(|extension| extension == "a");
    let copy = seal.shadow.copy();
    let made = trail.written.iter().filter(is_archive).filter(|archive| archive.starts_with(&copy));
    let names_made: HashSet<_> = made.map(|archive| archive.file_name()).collect();
    for archive in trail.read.iter().filter(is_archive) {
        let is_own = archive.starts_with(&copy) || trail.written.contains(archive);
        // A build may copy a prebuilt library into its own folder.
        let was_copied =
            || trail.written.iter().filter(is_archive).any(|own| have_same_content(archive, own));
        if !is_own && names_made.contains(&archive.file_name()) && !was_copied() {
            bail!(wrong_code_message(who, seal, archive));
        }
    }
    Ok(())
}

/// Fails if a run used the checkout's code, or an installed copy, in place of the rival's own.
///
/// `linked` lists the executables and libraries that the rival's build made.
pub fn check_run(seal: &Seal, trail: &Trail, used: &FilesUsed, linked: &[&Path], who: &str) -> Result<()> {
    let mut from_checkout = trail.read.iter().filter(|file| seal.is_protected(file) && is_code(file));
    for file in from_checkout.clone() {
        check_against_own_version(seal, file, who)?;
    }

    let is_own = |file: &Path| used.is_own(file) || linked.contains(&file);
    let used_own = linked.iter().filter(|file| trail.read.contains(**file)).collect::<Vec<_>>();
    for library in trail.libraries.iter().filter(|library| !is_own(library)) {
        let is_namesake = |own: &Path| library_name(own) == library_name(library);
        if linked.iter().any(|own| is_namesake(own)) && !used_own.iter().any(|own| is_namesake(own)) {
            bail!(wrong_code_message(who, seal, library));
        }
    }
    // A run that uses one of its own programs may well use the system's `cat` too, even in a race of coreutils.
    if used_own.is_empty() {
        let is_namesake = |file: &Path| linked.iter().any(|own| own.file_name() == file.file_name());
        let mut others = trail.read.iter().filter(|file| !is_own(file));
        if let Some(installed) = others.find(|file| is_namesake(file) && is_compiled(file)) {
            bail!(wrong_code_message(who, seal, installed));
        }
    }

    let runs_own_code = !used_own.is_empty() || trail.read.iter().any(|file| is_own(file) && is_code(file));
    match from_checkout.next() {
        Some(file) if !runs_own_code => bail!(wrong_code_message(who, seal, file)),
        _ => Ok(()),
    }
}

/// Fails if a run can't depend on which rival it is, since it read no file of the rival's copy or of its build.
pub fn check_run_is_own(seal: &Seal, trail: &Trail, used: &FilesUsed, who: &str) -> Result<()> {
    if trail.read.iter().any(|file| used.is_own(file)) {
        return Ok(());
    }
    let programs = trail.executed.iter().map(|program| as_user_knows_it(seal, program));
    bail!(
        "{who} ran only {}, and used no file of its own copy, so all the rivals would run the same code.\n\
         Have --run name what the build makes, by a relative path such as ./app.",
        join_with_and(programs.take(MOST_NAMED))
    )
}

/// A file that the rival has no version of passes. It may be a tool or a library that git ignores.
fn check_against_own_version(seal: &Seal, file: &Path, who: &str) -> Result<()> {
    let file = source_of(file);
    let own = seal.shadow.path_of(&file);
    let is_gits = file.iter().any(|folder| folder == ".git");
    if !is_gits && own.is_file() && file.is_file() && !have_same_content(&file, &own) {
        bail!(wrong_code_message(who, seal, &file));
    }
    Ok(())
}

/// Returns the real path of a file, which may have been imported into the shadow.
fn as_user_knows_it(seal: &Seal, file: &Path) -> String {
    seal.shadow.real_path(file).as_deref().unwrap_or(file).display().to_string()
}

pub fn wrong_code_message(who: &str, seal: &Seal, file: &Path) -> String {
    format!(
        "{who} used {} in place of its own code, so the race has no verdict.\n\
         Each rival starts in its own copy of the checkout, and should reach its code by relative paths. Check your \
         commands and build files, variables such as LD_LIBRARY_PATH, and installed versions of the project.\n\
         To give every rival one source file on purpose, name it in the command as \"$VTABLE_BENCH_DIR/FILE\".",
        as_user_knows_it(seal, file)
    )
}
