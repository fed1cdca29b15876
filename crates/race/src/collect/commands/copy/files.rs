//! Copies files, and gives them the times that make a build compile everything afresh.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::collect::commands::file_kinds::{is_cache_folder, is_compiled, starts_with};
use crate::collect::commands::paths::walk_without_git;

/// The time given to what an earlier build left. Some tools take the epoch itself to mean "no file".
const LONG_AGO: Duration = Duration::from_secs(86_400);
/// The kernel stamps files by a clock that can be one tick behind.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// The most that is worth copying.
#[derive(Clone, Copy)]
pub struct Limit {
    pub files: usize,
    pub bytes: u64,
}

/// Lists `folder` itself and all that is wanted in it, as paths from there. Returns `None` past the limit.
pub fn list(folder: &Path, limit: Limit, is_wanted: impl Fn(&Path) -> bool) -> Result<Option<Vec<PathBuf>>> {
    let mut names = Vec::new();
    let mut bytes = 0;
    for entry in
        WalkDir::new(folder).into_iter().filter_entry(|entry| entry.depth() == 0 || is_wanted(entry.path()))
    {
        let entry = entry?;
        bytes += entry.metadata()?.len();
        names.push(entry.path().strip_prefix(folder)?.into());
        if names.len() > limit.files || bytes > limit.bytes {
            return Ok(None);
        }
    }
    Ok(Some(names))
}

/// Whether Cargo or CMake made this for the user's own build, whose settings no rival should inherit.
pub fn is_left_by_build_system(path: &Path) -> bool {
    let is_cmakes_folder = path.join("CMakeCache.txt").exists() && !path.join("CMakeLists.txt").exists();
    let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    is_cache_folder(path)
        || is_cmakes_folder
        || is_named(&["CMakeCache.txt", "CMakeFiles"])
        || (is_named(&["Makefile", "build.ninja"]) && starts_with(path, &[b"# CMAKE generated file"]))
}

/// Copies a file or a symbolic link, or makes an empty folder for a folder.
pub fn copy_entry(from: &Path, to: &Path) -> Result<()> {
    // git still lists a file that has been deleted.
    let Ok(entry) = from.symlink_metadata() else { return Ok(()) };
    let copy = || {
        if entry.is_dir() {
            return fs::create_dir_all(to);
        }
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        if entry.is_symlink() {
            symlink(from.read_link()?, to)?;
        } else if entry.is_file() {
            fs::copy(from, to)?;
            // Make would take an earlier build's objects for up to date, and every rival would be that build.
            set_modified(to, if is_compiled(to) { UNIX_EPOCH + LONG_AGO } else { entry.modified()? })?;
        }
        Ok(())
    };
    copy().with_context(|| format!("can't copy {}", from.display()))
}

/// Makes the files in `folder` newer than anything that was built before, as a fresh checkout's are.
///
/// Their order is kept, so that a generated file is out of date only if it was so before.
pub fn make_recent(folder: &Path) -> Result<()> {
    let mut files = Vec::new();
    for entry in walk_without_git(folder) {
        let entry = entry?;
        let modified = entry.metadata()?.modified()?;
        if entry.file_type().is_file() && modified > UNIX_EPOCH + LONG_AGO {
            files.push((modified, entry.into_path()));
        }
    }
    let mut time = SystemTime::now() - CLOCK_TICK;
    let newest_first = files.into_iter().sorted().rev();
    for (_, of_one_time) in &newest_first.chunk_by(|(modified, _)| *modified) {
        for (_, file) in of_one_time {
            set_modified(&file, time)?;
        }
        time -= Duration::from_micros(1);
    }
    Ok(())
}

pub fn set_modified(file: &Path, time: SystemTime) -> std::io::Result<()> {
    fs::File::open(file)?.set_modified(time)
}
