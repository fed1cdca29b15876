//! Names code as its author knows it: by a line of source that they can change.
//!
//! A profile's files are made to be shared, so no path that is shown may lead through a home folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use vtable_binary::Executable;
use vtable_core::elide_middle;

use super::redact;
use crate::data::MAX_NAME_LENGTH;

/// Parts of the paths by which the sources of the C++ and Rust standard libraries are recognised.
const STANDARD_LIBRARY_PATHS: [&str; 4] = ["/include/c++/", "/rustc/", "/rustlib/", "/rust/deps/"];
/// A larger file of source isn't read.
const MAX_SOURCE_BYTES: u64 = 32 << 20;

/// A line of source, as the debug information gives it.
#[derive(Clone)]
pub struct FileAndLine {
    pub file: String,
    /// The line's number, counted from 1.
    pub line: u64,
}

/// Returns the innermost line of an instruction that is outside the standard library.
///
/// Where a `std::function` or a `Box<dyn Fn>` was inlined, the innermost line of all is the library's.
pub fn user_line(executable: &Executable, address: u64) -> Option<FileAndLine> {
    let (file, line) = executable.source_lines(address).find(|(file, _)| !is_standard_library(file))?;
    Some(FileAndLine { file: file.into(), line })
}

/// Whether a file of source belongs to the C++ or the Rust standard library.
pub fn is_standard_library(file: &str) -> bool {
    STANDARD_LIBRARY_PATHS.iter().any(|part| file.contains(part))
}

/// Returns the last part of a path, or all of it if it has no file name.
pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// Whether a path is that of the dynamic loader, such as `ld-linux-x86-64.so.2`.
pub fn is_dynamic_loader(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with("ld-") && name.contains(".so")
}

/// Tells apart the programs that have the same name: `app`, `app (2)` and so on.
#[derive(Default)]
pub struct UniqueNames {
    times_used: HashMap<String, u32>,
}

impl UniqueNames {
    pub fn make_unique(&mut self, name: String) -> String {
        let times_used = self.times_used.entry(name.clone()).or_default();
        *times_used += 1;
        if *times_used == 1 { name } else { format!("{name} ({times_used})") }
    }
}

/// Gives the place and the text of lines of source, in forms that are safe to share.
pub struct SourceFiles {
    /// The current folder, unless a path from there could have a user's name in it.
    project_folder: Option<PathBuf>,
    /// The lines of each file that has been read, or `None` for a file that can't be shown.
    redacted_lines: HashMap<String, Option<Vec<String>>>,
}

impl SourceFiles {
    pub fn new() -> Self {
        let project_folder = env::current_dir().ok().filter(|folder| !is_above_home_folders(folder));
        Self { project_folder, redacted_lines: HashMap::new() }
    }

    /// Returns `file:line`. The path is from the current folder if the file is in that, and otherwise just its name.
    pub fn label(&self, FileAndLine { file, line }: &FileAndLine) -> String {
        let path = self.path_in_project(file).unwrap_or(file_name(file));
        format!("{}:{line}", elide_middle(path, MAX_NAME_LENGTH / 2))
    }

    fn path_in_project<'a>(&self, file: &'a str) -> Option<&'a str> {
        let path = Path::new(file).strip_prefix(self.project_folder.as_ref()?).ok()?.to_str()?;
        (!path.contains("..")).then_some(path)
    }

    /// Returns a line of source without its strings and comments, which may hold secrets.
    ///
    /// It returns `None` if the file has changed since the build, or can't be redacted safely.
    pub fn text(
        &mut self,
        executable: &Executable,
        FileAndLine { file, line }: &FileAndLine,
    ) -> Option<String> {
        let metadata = fs::metadata(file).ok()?;
        let has_changed = metadata.modified().ok()? > executable.metadata.modified().ok()?;
        if has_changed || !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
            return None;
        }
        let read = || redact::source_lines(file, &fs::read(file).ok()?);
        let lines = self.redacted_lines.entry(file.clone()).or_insert_with(read).as_ref()?;
        let text = lines.get(line.checked_sub(1)? as usize)?;
        Some(elide_middle(text, MAX_NAME_LENGTH))
    }
}

/// Whether `folder` holds this user's home folder, or is `/home` or the root.
fn is_above_home_folders(folder: &Path) -> bool {
    let is_above_own_home =
        env::home_dir().is_some_and(|home| home.ancestors().skip(1).any(|above| above == folder));
    is_above_own_home || Path::new("/home").ancestors().any(|above| above == folder)
}
