//! What a build is made of: a hash of its sources, and the bytes of its functions.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, SymbolKind};
use sha2::{Digest, Sha256};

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
    let bytes = fs::read(library)?;
    let file = object::File::parse(&*bytes)?;
    let symbols = file
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0 && symbol.is_definition());
    let functions: BTreeMap<_, _> = symbols
        .map(|symbol| (symbol.address(), (symbol.name().unwrap_or_default().into(), symbol.size())))
        .collect();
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
        if path.extension().is_none_or(|extension| extension != "rlib") {
            continue;
        }
        let bytes = fs::read(path)?;
        for member in ArchiveFile::parse(&*bytes)?.members() {
            let Ok(file) = object::File::parse(member?.data(&*bytes)?) else { continue };
            let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
            names.extend(functions.flat_map(|symbol| symbol.name()).map(|name| without_suffix(name).into()));
        }
    }
    Ok(names)
}

/// LLVM numbers the functions that it moves between modules.
fn without_suffix(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.').trim_end_matches(".llvm")
}
