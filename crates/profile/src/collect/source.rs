//! Names code as a user knows it: by the line that they can change, and by files without a home path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::redact;
use crate::data::LONGEST_NAME;
use vtable_binary::Executable;
use vtable_core::cut;

/// Parts of the paths of the standard libraries' sources.
const STANDARD: [&str; 4] = ["/include/c++/", "/rustc/", "/rustlib/", "/rust/deps/"];
const LARGEST_SOURCE: u64 = 32 << 20;

/// Where `std::function` or `Box<dyn Fn>` was inlined, the innermost line is the library's.
pub fn own_line(binary: &Executable, address: u64) -> Option<(String, u64)> {
    let (file, line) =
        binary.lines(address).find(|(file, _)| !STANDARD.iter().any(|part| file.contains(part)))?;
    Some((file.into(), line))
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

pub fn is_loader(path: &str) -> bool {
    file_name(path).starts_with("ld-") && file_name(path).contains(".so")
}

/// Gives the second and later programs of one name a number.
#[derive(Default)]
pub struct Namesakes(HashMap<String, u32>);

impl Namesakes {
    pub fn numbered(&mut self, name: String) -> String {
        match *self.0.entry(name.clone()).and_modify(|number| *number += 1).or_insert(1) {
            1 => name,
            number => format!("{name} ({number})"),
        }
    }
}

pub struct Sources {
    /// The current folder, unless a path from there could have a user's name in it.
    project: Option<PathBuf>,
    /// The lines of each file that has been read, or `None` for a file that can't be shown.
    redacted_lines: HashMap<String, Option<Vec<String>>>,
}

impl Default for Sources {
    fn default() -> Self {
        let is_above_homes = |folder: &PathBuf| {
            let home = env::home_dir();
            let above_ours = home.iter().flat_map(|home| home.ancestors().skip(1));
            above_ours.chain(Path::new("/home").ancestors()).any(|above| above == folder)
        };
        Self {
            project: env::current_dir().ok().filter(|folder| !is_above_homes(folder)),
            redacted_lines: HashMap::new(),
        }
    }
}

impl Sources {
    /// From the current folder if the file is in it, and otherwise by its name alone.
    pub fn shown(&self, file: &str, line: u64) -> String {
        let within =
            self.project.as_ref().and_then(|project| Path::new(file).strip_prefix(project).ok()?.to_str());
        let path = within.filter(|path| !path.contains("..")).unwrap_or(file_name(file));
        format!("{}:{line}", cut(path, LONGEST_NAME / 2))
    }

    /// Returns a line of source without its strings and comments, which may hold secrets.
    ///
    /// It returns `None` if the file has changed since the build, or can't be redacted safely.
    pub fn text(&mut self, binary: &Executable, file: &str, line: u64) -> Option<String> {
        let metadata = fs::metadata(file).ok()?;
        let has_changed = metadata.modified().ok()? > binary.metadata.modified().ok()?;
        if has_changed || !metadata.is_file() || metadata.len() > LARGEST_SOURCE {
            return None;
        }
        let read = || redact::source_lines(file, &fs::read(file).ok()?);
        let lines = self.redacted_lines.entry(file.into()).or_insert_with(read).as_ref()?;
        let text = lines.get(line.checked_sub(1)? as usize)?;
        Some(cut(text, LONGEST_NAME))
    }
}
