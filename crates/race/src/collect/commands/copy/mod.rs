//! Makes a private copy of a revision, or of the working tree, for a rival to be built and run in.
//!
//! A plain copy in another folder isn't enough. It would lose `../data`, and its symbolic links and
//! generated Makefiles would still lead back to the user's files. So the copy is placed in a
//! [`Shadow`] of the file system, and `relocate` points those links and paths at the shadow. What
//! still leads out after that is caught by the `seal`.

mod files;
mod git;
mod relocate;
mod shadow;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use vtable_stats::{format_bytes, format_count};
use vtable_system::scratch;
use walkdir::WalkDir;

use super::file_kinds::is_cache_folder;
use super::paths::{current_folder, resolve};
use files::Limit;
pub use git::GIT_VARIABLES;
use git::Repository;
pub use shadow::Shadow;

/// How `--rev` names the working tree.
pub const WORKING_TREE: &str = ".";
/// A larger folder that isn't a repository is likelier to be a home than a project.
const LARGEST_FOLDER: Limit = Limit { files: 200_000, bytes: 4 << 30 };

/// The user's project: their repository, or without one, the current folder.
pub struct OriginalProject {
    /// The top folder of the checkout.
    pub root: PathBuf,
    /// The folder that the race was started in.
    pub current: PathBuf,
    /// The error says why there is no repository.
    repository: Result<Repository, String>,
}

impl OriginalProject {
    /// A folder that git ignores is a project of its own, unless the race `needs_history`, or it is a build folder.
    pub fn here(needs_history: bool) -> Result<Self> {
        let current = current_folder()?;
        let mut repository = Repository::around(&current).map_err(|error| format!("{error:#}"));
        if !needs_history && git::is_ignored(&current) && !files::is_left_by_build_system(&current) {
            repository = Err("git ignores the current folder".into());
        }
        let root = repository.as_ref().map_or(&current, |repository| &repository.tree).clone();
        Ok(Self { root, current, repository })
    }

    /// Returns the commit that `revision` names, or `None` for the working tree.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        if revision == WORKING_TREE {
            return Ok(None);
        }
        let repository = self
            .repository
            .as_ref()
            .map_err(|reason| anyhow!("--rev {revision} needs a git repository: {reason}"))?;
        let unknown =
            || format!("the revision `{revision}` is unknown: give a branch, a tag, a commit or `.`");
        repository.commit(revision).map(Some).with_context(unknown)
    }

    /// Copies a commit, or the working tree, into a new shadow whose top is the folder `top`.
    pub fn copy(&self, commit: Option<&str>, top: &Path) -> Result<Shadow> {
        let shadow = Shadow::new(top, &self.root)?;
        let copy = shadow.copy();
        match (&self.repository, commit) {
            (Ok(repository), Some(commit)) => repository.check_out(commit, &copy)?,
            (Ok(repository), None) => repository.copy_working_tree(&copy)?,
            (Err(_), _) => self.copy_folder(&copy)?,
        }
        if commit.is_none() {
            files::make_recent(&copy)?;
        }
        relocate::links_and_build_files(&shadow)?;
        Ok(shadow)
    }

    fn copy_folder(&self, copy: &Path) -> Result<()> {
        // The folder for temporary files may lie within the project.
        let temporary = scratch::real_root()?;
        let is_wanted = |path: &Path| path != temporary && !files::is_left_by_build_system(path);
        let names = files::list(&self.root, LARGEST_FOLDER, is_wanted)?;
        ensure!(
            names.is_some(),
            "git doesn't track the current folder, so each rival needs a copy of all of it. It is too large for that, \
             with over {} files or over {}: start the race in the project's own folder",
            format_count(LARGEST_FOLDER.files as u64),
            format_bytes(LARGEST_FOLDER.bytes)
        );
        for name in names.into_iter().flatten() {
            files::copy_entry(&self.root.join(&name), &copy.join(&name))?;
        }
        Ok(())
    }

    /// Returns what a race must never change: the checkout, git's folders, and all that the checkout links to.
    pub fn protected_paths(&self) -> Result<HashSet<PathBuf>> {
        let temporary = scratch::real_root()?;
        let home = std::env::home_dir().unwrap_or_default();
        let mut protected = HashSet::from([self.root.clone()]);
        match &self.repository {
            Ok(repository) => protected.extend(repository.git_folders()?),
            // The folder may still lie in a checkout, which git ignores it in, or refuses to open.
            Err(_) => {
                let checkout = self.root.ancestors().find(|folder| folder.join(".git").exists());
                protected.extend(checkout.filter(|folder| !home.starts_with(folder)).map(PathBuf::from));
            }
        }

        let is_searched = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() || (entry.path() != temporary && !is_cache_folder(entry.path()))
        };
        let entries = WalkDir::new(&self.root).into_iter().filter_entry(is_searched).flatten();
        for link in entries.filter(|entry| entry.path_is_symlink()) {
            let target = resolve(link.path(), true).path;
            // A link to a folder such as / or the user's home would otherwise stop every tool from writing.
            if ![&self.root, &temporary, &home].iter().any(|folder| folder.starts_with(&target)) {
                protected.insert(target);
            }
        }
        Ok(protected)
    }
}
