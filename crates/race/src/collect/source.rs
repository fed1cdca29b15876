//! What the user named as a rival: a file, a folder of C or C++ files, or a Cargo package.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use vtable_core::Language;
use walkdir::{DirEntry, WalkDir};

pub const MANIFEST: &str = "Cargo.toml";
/// A rival's folder is searched whole, so a wrong one such as `/` must be refused.
const MOST_ENTRIES: usize = 5000;

/// The source code of one rival.
pub struct RivalSource {
    /// The path as the user gave it.
    pub given: PathBuf,
    /// The absolute path of the file or the folder.
    pub path: PathBuf,
    pub language: Language,
    /// The files that are handed to a compiler or, for a package, only its manifest.
    pub files: Vec<PathBuf>,
}

pub fn language_of(file: &Path) -> Option<Language> {
    let extension = file.extension()?.to_str()?;
    match extension.to_lowercase().as_str() {
        _ if extension == "C" => Some(Language::Cpp),
        "c" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" => Some(Language::Cpp),
        "rs" => Some(Language::Rust),
        _ => None,
    }
}

impl RivalSource {
    pub fn find(given: &Path) -> Result<Self> {
        let given = if given.ends_with(MANIFEST) { given.with_file_name(".") } else { given.into() };
        let find = || {
            let path = if given.is_dir() { given.canonicalize()? } else { std::path::absolute(&given)? };
            let (language, files) = contents(&path)?;
            anyhow::Ok(Self { given: given.clone(), path, language, files })
        };
        find().with_context(|| format!("{} can't be a rival", given.display()))
    }

    pub fn is_package(&self) -> bool {
        self.files[0].ends_with(MANIFEST)
    }

    /// Returns the source's own folder, or the folder that holds its file.
    pub fn folder(&self) -> &Path {
        if self.path.is_dir() { &self.path } else { self.path.parent().unwrap_or(&self.path) }
    }
}

/// Returns the language and the files of the source at `path`. A folder with both C and C++ counts as C++.
fn contents(path: &Path) -> Result<(Language, Vec<PathBuf>)> {
    if !path.metadata()?.is_dir() {
        ensure!(path.is_file(), "it is neither a file nor a folder");
        let language = language_of(path).context("its name must end in .c, .cpp, .cc, .cxx or .rs")?;
        return Ok((language, vec![path.into()]));
    }
    if path.join(MANIFEST).is_file() {
        return Ok((Language::Rust, vec![path.join(MANIFEST)]));
    }
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.path().join("CMakeCache.txt").exists())
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let paths: Vec<_> = entries.take(MOST_ENTRIES + 1).map_ok(DirEntry::into_path).try_collect()?;
    ensure!(
        paths.len() <= MOST_ENTRIES,
        "it holds over {MOST_ENTRIES} files: give a folder that holds only the rival's source"
    );
    let is_native =
        |file: &PathBuf| file.is_file() && matches!(language_of(file), Some(Language::C | Language::Cpp));
    let files = paths.into_iter().filter(is_native).collect_vec();
    match files.iter().filter_map(|file| language_of(file)).max() {
        Some(language) => Ok((language, files)),
        None => bail!("it holds no C or C++ file, and no {MANIFEST}. For Rust without Cargo, name the file"),
    }
}
