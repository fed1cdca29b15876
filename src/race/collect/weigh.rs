//! What a build is made of: a hash of its sources, and the bytes of its functions.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::system::{Executable, functions_of_archive};

/// Of `files`, and of whatever else the compiler listed as read, apart from the system's headers and ours.
pub fn hash(files: &[PathBuf], dependency_lists: &[PathBuf], out: &Path) -> String {
    let listed = dependency_lists.iter().flat_map(fs::read_to_string).flat_map(|list| prerequisites(&list));
    let sources = files.iter().cloned().chain(listed).filter(|file| !file.starts_with(out));
    let contents = sources.flat_map(fs::canonicalize).unique().flat_map(fs::read);
    format!("{:02x}", contents.fold(Sha256::new(), Digest::chain_update).finalize().iter().format(""))
}

/// Of the first rule in a Makefile.
fn prerequisites(rules: &str) -> Vec<PathBuf> {
    let rules = rules.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let files = rules.lines().find_map(|rule| rule.split_once(": ")).unwrap_or_default().1;
    files.split_whitespace().map(|file| file.replace('\0', " ").into()).collect()
}

/// Each function's name and size, by its address.
pub fn functions(library: &Path) -> Result<BTreeMap<u64, (String, u64)>> {
    let symbols =
        Executable::open(library)?.symbols().into_iter().filter(|each| each.is_code && each.size > 0);
    let functions: BTreeMap<_, _> = symbols.map(|each| (each.address, (each.mangled, each.size))).collect();
    ensure!(!functions.is_empty(), "its flags strip its symbols");
    Ok(functions)
}

/// Rust links its standard library in, where C and C++ share theirs. So that is left out, if it is given.
pub fn code_bytes(library: &Path, rust_libraries: Option<&Path>) -> Result<u64> {
    let standard = rust_libraries.map(functions_of_archives).transpose()?.unwrap_or_default();
    let own = functions(library)?.into_values().filter(|(name, _)| !standard.contains(without_suffix(name)));
    Ok(own.map(|(_, size)| size).sum())
}

fn functions_of_archives(folder: &Path) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "rlib") {
            names.extend(functions_of_archive(&path)?.iter().map(|name| without_suffix(name).into()));
        }
    }
    Ok(names)
}

/// LLVM numbers the functions that it moves between modules.
fn without_suffix(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.').trim_end_matches(".llvm")
}
