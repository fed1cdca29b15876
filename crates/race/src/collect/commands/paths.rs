//! Finds where a path really leads, and what a folder holds.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// Linux gives up on a path after this many symbolic links. See path_resolution(7).
const MOST_LINKS: usize = 40;

/// Returns the folder that the user started the race in.
pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("can't find the current folder, which may have been deleted")
}

pub struct Resolved {
    /// The path without any `..` or symbolic link.
    pub path: PathBuf,
    /// The symbolic links that were followed, in order.
    pub links: Vec<PathBuf>,
}

/// Resolves an absolute path as the kernel would. Unlike `canonicalize`, it doesn't need the file to exist.
pub fn resolve(path: &Path, follows_last_link: bool) -> Resolved {
    let mut resolved = Resolved { path: PathBuf::new(), links: Vec::new() };
    // A slash after the last name makes the kernel follow it in any case.
    let ends_in_slash =
        ["/", "/."].iter().any(|end| path.as_os_str().as_encoded_bytes().ends_with(end.as_bytes()));
    resolved.walk(path, follows_last_link || ends_in_slash);
    resolved
}

impl Resolved {
    fn walk(&mut self, path: &Path, follows_last_link: bool) {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => continue,
                Component::ParentDir => _ = self.path.pop(),
                _ => self.path.push(component),
            }
            let may_follow = follows_last_link || components.peek().is_some();
            if may_follow
                && self.links.len() < MOST_LINKS
                && let Ok(target) = self.path.read_link()
            {
                self.links.push(self.path.clone());
                self.path.pop();
                self.walk(&target, true);
            }
        }
    }
}

/// Lists `folder` and all that is in it, apart from git's own folders. It follows no symbolic link.
pub fn walk_without_git(folder: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_resolved_as_the_kernel_resolves_it() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b")).unwrap();
        symlink("a/b", top.join("short")).unwrap();
        symlink(top.join("absent"), top.join("a/dangling")).unwrap();
        symlink("circle", top.join("circle")).unwrap();

        let through_links = top.join("short/./../dangling");
        assert_eq!(resolve(&through_links, false).path, top.join("a/dangling"));
        let resolved = resolve(&through_links, true);
        assert_eq!(resolved.path, top.join("absent"));
        assert_eq!(resolved.links, [top.join("short"), top.join("a/dangling")]);
        assert_eq!(resolve(&top.join("short/"), false).path, top.join("a/b"));
        assert_eq!(resolve(&top.join("circle"), true).links.len(), MOST_LINKS);
    }
}
