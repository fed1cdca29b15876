//! Checks that each rival is built from its own revision's code, and runs that code.
//!
//! If two rivals ran the same code by accident, any regression would come out as a tie. That can
//! happen in three ways, and each has a check here: code comes from the user's checkout, from an
//! installed copy of the project, or from a file that another rival's build wrote.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Seal, Trail};
use crate::core::listed;
use crate::race::collect::commands::paths::{is_code, is_compiled, is_in_cache, is_object, library_name};

const MOST_NAMED: usize = 5;

/// What one rival did with the files outside its copy.
#[derive(Default)]
pub struct SharedFiles {
    /// The files that its build wrote.
    built: BTreeSet<PathBuf>,
    /// The files that its build or its run read.
    read: BTreeSet<PathBuf>,
    own_folder: PathBuf,
}

impl SharedFiles {
    pub fn of_build(seal: &Seal, trail: &Trail) -> Self {
        let copy = seal.shadow.copy();
        let mut files = Self { own_folder: seal.own_folder.clone(), ..Self::default() };
        files.built.extend(trail.written.iter().filter(|file| !file.starts_with(&copy)).cloned());
        files.add_reads(trail);
        files
    }

    pub fn add_reads(&mut self, trail: &Trail) {
        self.read.extend(trail.read.iter().filter(|file| !file.starts_with(&self.own_folder)).cloned());
    }

    /// Deletes the objects that the build made outside its copy. The user's next build could otherwise link them.
    pub fn remove_objects(&self) {
        for object in self.built.iter().filter(|file| is_object(file) && !is_in_cache(file)) {
            let _ = fs::remove_file(object);
        }
    }

    /// Finds code that the build of the `other` rival made, and that this one uses or makes too.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> Option<&'a Path> {
        let overwritten = self.built.intersection(&other.built);
        // A cache names each file by its content, so a rival that finds one there has found its own.
        let borrowed = self.read.intersection(&other.built).filter(|file| !is_in_cache(file));
        let others_own = self.read.iter().filter(|file| file.starts_with(&other.own_folder));
        overwritten.chain(borrowed).chain(others_own).map(PathBuf::as_path).find(|file| is_code(file))
    }
}

/// Fails if a build read the checkout's version of a file that differs in the rival's own revision.
pub fn check_build(seal: &Seal, trail: &Trail, who: &str) -> Result<()> {
    for file in trail.read.iter().filter(|file| seal.is_protected(file)) {
        // A build may fetch an ignored file such as Cargo.lock, and then change its own copy of that.
        let is_fetched = trail.written.contains(&seal.shadow.path_of(file)) && !is_compiled(file);
        if !is_fetched {
            check_against_own_version(seal, file, who)?;
        }
    }
    Ok(())
}

/// Fails if a run used the checkout's code, or an installed copy, in place of the rival's own.
///
/// `linked` lists the executables and libraries that the rival's build made.
pub fn check_run(seal: &Seal, trail: &Trail, linked: &[&Path], who: &str) -> Result<()> {
    let mut from_checkout = trail.read.iter().filter(|file| seal.is_protected(file) && is_code(file));
    for file in from_checkout.clone() {
        check_against_own_version(seal, file, who)?;
    }

    let copy = seal.shadow.copy();
    let is_own = |file: &Path| file.starts_with(&copy) || linked.contains(&file);
    let used_own = linked.iter().filter(|file| trail.read.contains(**file)).collect::<Vec<_>>();
    for library in trail.libraries.iter().filter(|library| !is_own(library)) {
        let is_namesake = |own: &Path| library_name(own) == library_name(library);
        if linked.iter().any(|own| is_namesake(own)) && !used_own.iter().any(|own| is_namesake(own)) {
            bail!(in_place_of_own(who, seal, library));
        }
    }
    // A run that uses one of its own programs may well use the system's `cat` too, even in a race of coreutils.
    if used_own.is_empty() {
        let is_namesake = |file: &Path| linked.iter().any(|own| own.file_name() == file.file_name());
        let mut others = trail.read.iter().filter(|file| !is_own(file));
        if let Some(installed) = others.find(|file| is_namesake(file) && is_compiled(file)) {
            bail!(in_place_of_own(who, seal, installed));
        }
    }

    let runs_own_code =
        !used_own.is_empty() || trail.read.iter().any(|it| it.starts_with(&copy) && is_code(it));
    match from_checkout.next() {
        Some(file) if !runs_own_code => bail!(in_place_of_own(who, seal, file)),
        _ => Ok(()),
    }
}

/// Fails if a run can't depend on which rival it is, since it read no file of the rival's copy or of its build.
pub fn check_run_is_own(seal: &Seal, trail: &Trail, shared: &SharedFiles, who: &str) -> Result<()> {
    let copy = seal.shadow.copy();
    let is_own = |file: &PathBuf| file.starts_with(&copy) || shared.built.contains(file);
    if trail.read.iter().any(is_own) {
        return Ok(());
    }
    let programs = trail.executed.iter().map(|program| as_user_knows_it(seal, program));
    bail!(
        "{who} ran only {}, and used no file of its own copy, so all the rivals would run the same code.\n\
         Have --run name what the build makes, by a relative path such as ./app.",
        listed(programs.take(MOST_NAMED))
    )
}

/// A file that the rival has no version of passes. It may be a tool or a library that git ignores.
fn check_against_own_version(seal: &Seal, file: &Path, who: &str) -> Result<()> {
    let file = python_source(file).unwrap_or_else(|| file.into());
    let own = seal.shadow.path_of(&file);
    let is_gits = file.iter().any(|folder| folder == ".git");
    if !is_gits && own.is_file() && file.is_file() && !have_same_content(&file, &own) {
        bail!(in_place_of_own(who, seal, &file));
    }
    Ok(())
}

/// Python reads only `__pycache__/NAME.TAG.pyc` where that is up to date. This returns `NAME.py`.
fn python_source(file: &Path) -> Option<PathBuf> {
    let cache = file.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (name, _tag) = file.file_name()?.to_str()?.split_once('.')?;
    Some(cache.with_file_name(format!("{name}.py")))
}

fn have_same_content(first: &Path, second: &Path) -> bool {
    let size = |file: &Path| file.metadata().map(|metadata| metadata.len()).ok();
    let is_one_file = second.canonicalize().is_ok_and(|second| second == first);
    is_one_file || (size(first) == size(second) && fs::read(first).ok() == fs::read(second).ok())
}

/// Returns the real path of a file, which may have been imported into the shadow.
fn as_user_knows_it(seal: &Seal, file: &Path) -> String {
    seal.shadow.real_path(file).as_deref().unwrap_or(file).display().to_string()
}

fn in_place_of_own(who: &str, seal: &Seal, file: &Path) -> String {
    format!(
        "{who} used {}, which isn't that rival's own code, so the race has no verdict.\n\
         Each rival has its own copy of the checkout, and starts in that. Look for that path in your commands, \
         variables and build files, and make it relative.",
        as_user_knows_it(seal, file)
    )
}
