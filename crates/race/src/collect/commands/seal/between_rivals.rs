//! Finds code that several rivals have in common, where each should have its own.
//!
//! One rival's trail can't show this. A header in /usr/local/include looks like any other, until it
//! turns out that the rivals have differing headers of that name, and that they never read them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Seal, Trail};
use crate::collect::commands::file_kinds::{
    have_same_content, is_code, is_compiled, is_in_cache, is_object, source_of,
};
use crate::collect::commands::paths::walk_without_git;

/// The files that one rival's build and warm-up used.
#[derive(Default)]
pub struct FilesUsed {
    own_folder: PathBuf,
    copy: PathBuf,
    /// The files that its build wrote outside its copy.
    built_outside: BTreeSet<PathBuf>,
    /// The files that its build or its warm-up read, anywhere.
    read: BTreeSet<PathBuf>,
}

impl FilesUsed {
    pub fn of_build(seal: &Seal, trail: &Trail) -> Self {
        let copy = seal.shadow.copy();
        let built_outside = trail.written.iter().filter(|file| !file.starts_with(&copy)).cloned().collect();
        let mut files =
            Self { own_folder: seal.own_folder.clone(), copy, built_outside, read: BTreeSet::new() };
        files.add_reads(trail);
        files
    }

    pub fn add_reads(&mut self, trail: &Trail) {
        self.read.extend(trail.read.iter().map(|file| source_of(file)));
    }

    /// Whether `file` is in the rival's copy, or was written by its build.
    pub fn is_own(&self, file: &Path) -> bool {
        file.starts_with(&self.copy) || self.built_outside.contains(file)
    }

    /// Deletes the objects that the build made outside its copy. The user's next build could otherwise link them.
    pub fn remove_objects(&self) {
        for object in self.built_outside.iter().filter(|file| is_object(file) && !is_in_cache(file)) {
            let _ = fs::remove_file(object);
        }
    }

    /// Finds code that the build of the `other` rival made, and that this one uses or makes too.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> Option<&'a Path> {
        let overwritten = self.built_outside.intersection(&other.built_outside);
        // A cache names each file by its content, so a rival that finds one there has found its own.
        let borrowed = self.read.intersection(&other.built_outside).filter(|file| !is_in_cache(file));
        let others_own = self.read.iter().filter(|file| file.starts_with(&other.own_folder));
        overwritten.chain(borrowed).chain(others_own).map(PathBuf::as_path).find(|file| is_code(file))
    }

    /// Finds an installed header or script that this rival read in place of its own.
    ///
    /// Such a file has the name of one in the copy that was never read, and much the same lines. It
    /// counts only if one of the `rivals` has another version of that file, since no verdict could change otherwise.
    pub fn installed_source(&self, rivals: &[&Self]) -> Option<&Path> {
        let mut outside: HashMap<&OsStr, Vec<&Path>> = HashMap::new();
        for file in self.read.iter().filter(|file| !self.is_own(file)) {
            outside.entry(file.file_name()?).or_default().push(file);
        }

        let entries = walk_without_git(&self.copy);
        for own in entries.flatten() {
            let Some(namesakes) = outside.get(own.file_name()) else { continue };
            let own = own.path();
            if self.read.contains(own) || !is_code(own) || is_compiled(own) {
                continue;
            }
            let name = own.strip_prefix(&self.copy).ok()?;
            let versions = rivals.iter().map(|rival| rival.copy.join(name));
            for version in versions.filter(|version| version.is_file() && !have_same_content(own, version)) {
                let stands_in = |file: &&&Path| {
                    !have_same_content(file, own) && (are_alike(file, own) || are_alike(file, &version))
                };
                if let Some(installed) = namesakes.iter().find(stands_in) {
                    return Some(installed);
                }
            }
        }
        None
    }
}

/// Whether two text files have most of their lines in common, as two versions of one file do.
fn are_alike(first: &Path, second: &Path) -> bool {
    let [first, second] = [first, second].map(|file| fs::read_to_string(file).unwrap_or_default());
    let [first, second] = [&first, &second]
        .map(|text| text.lines().filter(|line| !line.trim().is_empty()).collect::<HashSet<_>>());
    2 * first.intersection(&second).count() > first.len().max(second.len())
}
