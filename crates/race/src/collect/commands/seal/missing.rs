//! Names the files that a failed command needed, and that the user has but the copy lacks.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use vtable_stats::join_with_and;

use super::{Seal, Trail};
use crate::collect::commands::paths::resolve;

/// How common tools say that a file is missing, in lower case.
const COMPLAINTS: [&str; 8] = [
    "no such file",
    "not found",
    "no rule to make",
    "not exist",
    "cannot find",
    "could not find",
    "nonexistent",
    "not a directory",
];
const MOST_NAMED: usize = 3;

/// A command that failed.
pub struct Failure<'a> {
    pub trail: &'a Trail,
    /// All that it printed, on both streams.
    pub output: &'a str,
    /// The folder of the copy that it started in.
    pub folder: &'a Path,
    /// Build tools look for many files that they can do without, so only those that they name are blamed.
    pub is_build: bool,
}

/// Returns the lines to add to the failure's message. There are none if no file was missing or refused.
pub fn explain(seal: &Seal, failure: &Failure) -> String {
    let mut lines = String::new();
    let missing = missing_files(seal, failure);
    if !missing.is_empty() {
        let current = seal.shadow.real_path(failure.folder).unwrap_or_default();
        let names = missing.iter().map(|file| file.strip_prefix(&current).unwrap_or(file).display());
        lines += &format!(
            "\nThe command ran in a copy of your checkout, which lacks {}. A copy of a revision has only that \
             revision's files. A copy of the working tree leaves out what git ignores, and what CMake or Cargo \
             generated.\n\
             Have --build create the file, or refer to your own as \"$VTABLE_BENCH_DIR/FILE\" in the command.",
            join_with_and(names)
        );
    }
    if failure.output.contains("could not load cache") {
        lines += "\nThe command ran in a copy of your checkout, which has no configured CMake build folder. \
            Have --build configure one, as with `cmake -B build`.";
    }
    // Git's own refusals are routine: it tries to refresh the time of each object that it borrows.
    let mut refused = failure.trail.refusals.iter().map(|refusal| &refusal.path);
    if let Some(file) = refused.find(|file| failure.output.contains(&*file_name(file))) {
        lines += &format!(
            "\nThe command wasn't allowed to change {}, which belongs to your checkout.",
            file.display()
        );
    }
    lines
}

/// Returns their real paths.
fn missing_files(seal: &Seal, failure: &Failure) -> Vec<PathBuf> {
    let is_missing = |real: &PathBuf| real.exists() && !seal.shadow.path_of(real).exists();
    let looked_for = failure.trail.missing.iter().rev().filter(|real| is_missing(real)).cloned();
    let is_named =
        |real: &PathBuf| words(failure.output).any(|word| real.ends_with(word.trim_start_matches("./")));
    let (named, unnamed): (Vec<_>, Vec<_>) = looked_for.partition(is_named);

    // A tool that only checks whether a file exists, as Make does, leaves no trail. Its complaint has the name.
    let complained_of = complaints(failure.output).flat_map(words).filter_map(|word| {
        // This is Make's word for the file that it found none of.
        let word = if word == "makefile" { "Makefile" } else { word };
        let path = resolve(&failure.folder.join(word), true).path;
        // An output can't be made in a folder that is missing.
        let real = seal.shadow.real_path(&path)?;
        Some(real.ancestors().find(|real| real.exists())?.to_owned())
    });

    let mut files = complained_of.filter(is_missing).chain(named).unique().collect_vec();
    if files.is_empty() && !failure.is_build {
        files = unnamed;
    }
    files.truncate(MOST_NAMED);
    files
}

fn complaints(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| {
        let line = line.to_lowercase();
        line.contains("no makefile found") || COMPLAINTS.iter().any(|complaint| line.contains(complaint))
    })
}

/// Splits text into what may be paths. Make's "needed by" names the target, which is missing only as a result.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.split(", needed by").next().unwrap_or(line));
    let is_separator = |character: char| character.is_whitespace() || "'\"`‘’:,()<>".contains(character);
    let words = lines.flat_map(move |line| line.split(is_separator));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn file_name(file: &Path) -> std::borrow::Cow<'_, str> {
    file.file_name().unwrap_or_default().to_string_lossy()
}
