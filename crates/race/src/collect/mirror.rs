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
    /// Each of `files` has its full path, and its text unless it is to be absent. All else in their folders, and in
    /// those above, is a link to the original, so a relative path leads where it did.
    pub fn new(root: PathBuf, files: &[(&Path, Option<Vec<u8>>)]) -> Result<Self> {
        let mirror = Self { root };
        let folders = files.iter().flat_map(|(file, _)| file.ancestors().skip(1)).unique().collect_vec();
        folders.iter().try_for_each(|folder| fs::create_dir_all(mirror.of(folder)))?;
        // One may pass through a folder that one may not list.
        for original in folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()) {
            if !folders.contains(&original.as_path()) && files.iter().all(|(file, _)| *file != original) {
                symlink(&original, mirror.of(&original))?;
            }
        }
        for (file, text) in files {
            text.as_ref().map(|text| fs::write(mirror.of(file), text)).transpose()?;
        }
        Ok(mirror)
    }

    pub fn of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }
}
