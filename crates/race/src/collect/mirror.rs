//! A view of the user's folders in which a few files are ours, so that a build can change those and not theirs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

pub struct Mirror {
    root: PathBuf,
}

impl Mirror {
    /// Makes a mirror under `root`. Each of `files` has its full path, and its new contents unless it is to be absent.
    ///
    /// Everything else in their folders, and in the folders above, is a symbolic link to the original. So a relative
    /// path leads where it did.
    pub fn new(root: PathBuf, files: &[(&Path, Option<Vec<u8>>)]) -> Result<Self> {
        let mirror = Self { root };
        let folders = files.iter().flat_map(|(file, _)| file.ancestors().skip(1)).unique().collect_vec();
        for folder in &folders {
            fs::create_dir_all(mirror.of(folder))?;
        }
        // Errors are ignored, because a user may pass through a folder without being allowed to list it.
        for original in folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()) {
            if !folders.contains(&original.as_path()) && files.iter().all(|(file, _)| *file != original) {
                symlink(&original, mirror.of(&original))?;
            }
        }
        for (file, text) in files {
            if let Some(text) = text {
                fs::write(mirror.of(file), text)?;
            }
        }
        Ok(mirror)
    }

    /// Returns the path in the mirror that stands for the absolute path `original`.
    pub fn of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }
}
