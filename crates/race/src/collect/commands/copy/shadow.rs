//! A rival's private view of the file system, made of folders and symbolic links.
//!
//! The copy of `/home/ann/app` lies at `TOP/home/ann/app`. Each folder on the way there holds a
//! symbolic link for every other entry of the real folder. So `../data/in.txt` leads from the copy to
//! the real input, and a new `../build` belongs to the rival alone.
//!
//! Such a link is called an *outward link* here. Nothing is ever written through one: it is first
//! replaced by a private copy of what it leads to.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::files::{self, Limit};
use crate::collect::commands::paths::resolve;

/// A larger file or folder outside the checkout is shared by all the rivals, and can only be read.
const LARGEST_IMPORT: Limit = Limit { files: 20_000, bytes: 256 << 20 };

#[derive(Clone)]
pub struct Shadow {
    /// The folder that stands for `/`.
    top: PathBuf,
    /// The real path of the user's checkout.
    pub checkout: PathBuf,
}

impl Shadow {
    /// Makes the folders above the checkout's copy, and an empty one for the copy itself.
    pub(super) fn new(top: &Path, checkout: &Path) -> Result<Self> {
        let shadow = Self { top: top.into(), checkout: checkout.into() };
        fs::create_dir_all(shadow.copy())?;
        for above in checkout.ancestors().skip(1) {
            // Tools search upwards for hidden settings. Cargo would apply those in the user's home twice.
            let entries = entries_of(above).filter(|entry| !is_hidden(entry));
            for entry in entries.take(LARGEST_IMPORT.files) {
                shadow.link(&entry)?;
            }
        }
        Ok(shadow)
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Returns the path of the checkout's copy.
    pub fn copy(&self) -> PathBuf {
        self.path_of(&self.checkout)
    }

    /// Returns the path in the shadow that stands for an absolute, real path.
    pub fn path_of(&self, real: &Path) -> PathBuf {
        self.top.components().chain(real.components().skip(1)).collect()
    }

    /// Returns the real path that `path` stands for, if that is in the shadow.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(path.strip_prefix(&self.top).ok()?))
    }

    pub fn is_outward_link(&self, path: &Path) -> bool {
        self.real_path(path).is_some_and(|real| path.read_link().is_ok_and(|target| target == real))
    }

    /// Makes a real path reachable in the shadow, and returns its path there.
    ///
    /// The folders above that path are then private, so it can be replaced without touching the real one.
    pub fn expose(&self, real: &Path) -> Result<PathBuf> {
        for above in real.ancestors().skip(1).collect_vec().into_iter().rev() {
            self.link(above)?;
            let folder = self.path_of(above);
            if self.is_outward_link(&folder) {
                self.open_folder(&folder)?;
            }
            ensure!(!folder.is_symlink(), "the copy has a symbolic link in place of {}", above.display());
        }
        self.link(real)?;
        Ok(self.path_of(real))
    }

    /// Gives the shadow its own copy of a real file or folder, and returns whether that was small enough.
    pub fn import(&self, real: &Path) -> Result<bool> {
        let path = self.expose(real)?;
        if !self.is_outward_link(&path) {
            return Ok(true);
        }
        let source = real.canonicalize()?;
        if source.starts_with(&self.checkout) || self.checkout.starts_with(&source) {
            // It is another name for a path that the shadow has its own version of.
            fs::remove_file(&path)?;
            symlink(self.path_of(&source), &path)?;
            return Ok(true);
        }
        if self.is_users_build_folder(&source) {
            fs::remove_file(&path)?;
            fs::create_dir(&path)?;
            return Ok(true);
        }
        // A folder that can't be listed in full can't be copied either.
        let Ok(Some(names)) = files::list(&source, LARGEST_IMPORT, |_| true) else { return Ok(false) };
        fs::remove_file(&path)?;
        for name in names {
            let within = |folder: &Path| folder.components().chain(name.components()).collect::<PathBuf>();
            files::copy_entry(&within(&source), &within(&path))?;
        }
        Ok(true)
    }

    /// Replaces each outward link on the way to `path`, so that a write there changes only the shadow.
    pub fn make_private(&self, path: &Path, follows_link: bool) -> Result<()> {
        loop {
            let links = resolve(path, follows_link).links;
            let Some(link) = links.iter().find(|link| self.is_outward_link(link)) else { return Ok(()) };
            let real = link.read_link()?;
            if real.is_dir() {
                self.open_folder(link)?;
            } else if real.is_file() {
                ensure!(self.import(&real)?, "it is too large to copy");
            } else if real.exists() {
                // A write to a device or a pipe changes no file.
                return Ok(());
            } else {
                fs::remove_file(link)?;
            }
        }
    }

    /// Whether the user builds the checkout in `folder`. A rival then gets an empty one in its place.
    fn is_users_build_folder(&self, folder: &Path) -> bool {
        let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
        let cache = read("CMakeCache.txt");
        let sources = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
        let is_cmakes =
            sources.is_some_and(|path| resolve(Path::new(path), true).path.starts_with(&self.checkout));
        is_cmakes || read("CACHEDIR.TAG").contains("created by cargo")
    }

    /// Replaces an outward link to a folder by a private folder that holds an outward link for each entry.
    fn open_folder(&self, link: &Path) -> Result<()> {
        let entries = entries_of(&link.read_link()?).take(LARGEST_IMPORT.files + 1).collect_vec();
        ensure!(entries.len() <= LARGEST_IMPORT.files, "its folder has too many files to copy");
        fs::remove_file(link)?;
        fs::create_dir(link)?;
        entries.iter().try_for_each(|entry| self.link(entry))
    }

    /// Makes an outward link to `real`, unless the shadow has something in its place already.
    fn link(&self, real: &Path) -> Result<()> {
        let path = self.path_of(real);
        if path.symlink_metadata().is_err() {
            symlink(real, path)?;
        }
        Ok(())
    }
}

/// A folder that we may not list has no entries.
fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
