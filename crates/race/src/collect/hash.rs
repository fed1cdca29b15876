//! A hash of all that a build was made of.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// Of `files`, and of whatever else the compiler listed as read, apart from the system's headers and ours.
pub fn hash(files: &[PathBuf], dependency_lists: &[PathBuf], out: &Path) -> String {
    let listed = dependency_lists.iter().flat_map(fs::read_to_string).flat_map(|list| prerequisites(&list));
    let (sources, out) = (files.iter().cloned().chain(listed).flat_map(fs::canonicalize), out.canonicalize());
    let is_users = |file: &PathBuf| !out.as_ref().is_ok_and(|out| file.starts_with(out));
    let contents = sources.filter(is_users).unique().flat_map(fs::read);
    format!("{:02x}", contents.fold(Sha256::new(), Digest::chain_update).finalize().iter().format(""))
}

/// Of the first rule in a Makefile.
fn prerequisites(rules: &str) -> Vec<PathBuf> {
    let rules = rules.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let files = rules.lines().find_map(|rule| rule.split_once(": ")).unwrap_or_default().1;
    files.split_whitespace().map(|file| file.replace('\0', " ").into()).collect()
}
