//! Hashes the source files that went into a build, so that two records can show whether they raced the same code.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// Returns the SHA-256 of `files`, and of whatever else the compiler's `dependency_lists` say that it read.
///
/// The files that we generated in `out` are left out. The lists don't have the system's headers.
pub fn hash(files: &[PathBuf], dependency_lists: &[PathBuf], out: &Path) -> String {
    let listed = dependency_lists.iter().flat_map(fs::read_to_string).flat_map(|list| prerequisites(&list));
    let sources = files.iter().cloned().chain(listed).flat_map(fs::canonicalize);
    let out = out.canonicalize();
    let is_users = |file: &PathBuf| !out.as_ref().is_ok_and(|out| file.starts_with(out));
    let contents = sources.filter(is_users).unique().flat_map(fs::read);
    format!("{:02x}", contents.fold(Sha256::new(), Digest::chain_update).finalize().iter().format(""))
}

/// Returns the prerequisites of the first rule in a Makefile, such as the `.d` file that `cc -MMD` writes.
fn prerequisites(rules: &str) -> Vec<PathBuf> {
    // An escaped space is part of a name, so a NUL stands for it until the names have been split.
    let rules = rules.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let (_target, files) = rules.lines().find_map(|rule| rule.split_once(": ")).unwrap_or_default();
    files.split_whitespace().map(|file| file.replace('\0', " ").into()).collect()
}
