//! Finds the line that a user can change, and names its file without a home path.

use std::env;
use std::path::{Path, PathBuf};

use super::counts::file_name;
use crate::core::cut;
use crate::profile::data::LONGEST_NAME;
use crate::system::Executable;

/// Parts of the paths of the standard libraries' sources.
const STANDARD: [&str; 4] = ["/include/c++/", "/rustc/", "/rustlib/", "/rust/deps/"];

/// Callgrind gives the innermost line. Where `std::function` or `Box<dyn Fn>` was inlined, that is the library's.
pub fn own_line(binary: &Executable, address: u64) -> Option<(String, u64)> {
    let (file, line) =
        binary.lines(address).find(|(file, _)| !STANDARD.iter().any(|part| file.contains(part)))?;
    Some((file.into(), line))
}

pub struct Sources {
    /// The current folder, unless a path from there could have a user's name in it.
    project: Option<PathBuf>,
}

impl Default for Sources {
    fn default() -> Self {
        let is_above_homes = |folder: &PathBuf| {
            let home = env::home_dir();
            let above_ours = home.iter().flat_map(|home| home.ancestors().skip(1));
            above_ours.chain(Path::new("/home").ancestors()).any(|above| above == folder)
        };
        Self { project: env::current_dir().ok().filter(|folder| !is_above_homes(folder)) }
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
}
