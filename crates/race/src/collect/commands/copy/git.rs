//! Copies files out of the user's git repository, and writes nothing in it.
//!
//! A build may ask git for its version, so each copy is a repository too. It has the user's
//! branches and tags, and borrows their objects through `objects/info/alternates`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use vtable_system::{scratch, supervisor};

use super::files;

/// A hook has these set, and they would lead git from a copy back to the user's own repository.
pub const GIT_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

/// The settings that keep git from writing to the user's repository, and from leaving a process running.
const HARMLESS_SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// How `git ls-files --stage` starts the line of a submodule.
const SUBMODULE_MODE: &[u8] = b"160000 ";

pub struct Repository {
    /// The repository's `.git` folder, wherever that is.
    git_folder: PathBuf,
    /// The top of its working tree.
    pub tree: PathBuf,
}

impl Repository {
    /// This is where git applies `safe.directory`. Later commands name the repository outright.
    pub fn around(folder: &Path) -> Result<Self> {
        let tree = path(answer(git_in(folder).args(["rev-parse", "--show-toplevel"]))?.trim_ascii_end());
        let git_folder = answer(git_in(folder).args(["rev-parse", "--absolute-git-dir"]))?;
        Ok(Self { git_folder: path(git_folder.trim_ascii_end()), tree })
    }

    /// Finds the repository of a submodule. Like `git checkout`, this doesn't ask who owns it.
    fn nested(tree: &Path) -> Result<Self> {
        let git_folder = answer(git_in(tree).args(["rev-parse", "--resolve-git-dir", ".git"]))?;
        Ok(Self { git_folder: tree.join(path(git_folder.trim_ascii_end())), tree: tree.into() })
    }

    /// A linked worktree has a git folder of its own, and shares another.
    pub fn git_folders(&self) -> Result<[PathBuf; 2]> {
        let common = self.ask_for_path(&["rev-parse", "--git-common-dir"])?;
        Ok([self.git_folder.canonicalize()?, common.canonicalize()?])
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        let wanted = format!("{revision}^{{commit}}");
        String::from_utf8(self.ask(&["rev-parse", "--verify", "--end-of-options", &wanted]).ok()?).ok()
    }

    /// Returns git, set to use this repository with `tree` as its working tree.
    fn git(&self, tree: &Path) -> Command {
        let mut command = git_in(tree);
        command.env("GIT_DIR", &self.git_folder).env("GIT_WORK_TREE", tree);
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        // A partial clone would fetch an object that it lacks, and store it.
        let said = answer(self.git(&self.git_folder).env("GIT_NO_LAZY_FETCH", "1").args(arguments))?;
        Ok(said.trim_ascii_end().into())
    }

    fn ask_for_path(&self, arguments: &[&str]) -> Result<PathBuf> {
        Ok(self.git_folder.join(path(&self.ask(arguments)?)))
    }

    fn objects(&self) -> Result<PathBuf> {
        self.ask_for_path(&["rev-parse", "--git-path", "objects"])
    }

    /// Makes `copy` a repository with this one's history, with `head` as its current commit, and with no files.
    fn lend_history(&self, head: Option<&str>, copy: &Path) -> Result<()> {
        fs::create_dir_all(copy)?;
        let hash = self.ask(&["rev-parse", "--show-object-format"])?;
        answer(git_in(copy).env("GIT_DEFAULT_HASH", OsStr::from_bytes(&hash)).args(["init", "--template="]))?;
        fs::write(copy.join(".git/objects/info/alternates"), self.objects()?.as_os_str().as_bytes())?;
        let shallow = self.ask_for_path(&["rev-parse", "--git-path", "shallow"])?;
        files::copy_entry(&shallow, &copy.join(".git/shallow"))?;

        let format = "--format=update %(refname) %(objectname)";
        let mut updates = self.ask(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?;
        if !updates.is_empty() {
            updates.push(b'\n');
            answer_to(git_in(copy).args(["update-ref", "--stdin"]), &updates)?;
        }
        if let Some(head) = head {
            answer(git_in(copy).args(["update-ref", "--no-deref", "HEAD", head]))?;
        }
        Ok(())
    }

    /// Runs `git read-tree` for a copy.
    ///
    /// It runs in the user's repository, which has the filters (as of Git LFS) and the remote that a
    /// partial clone fetches from. But the index, and whatever is fetched, go to the copy's.
    fn read_tree(&self, copy: &Path, arguments: &[&str]) -> Result<()> {
        let mut command = self.git(copy);
        command.env("GIT_INDEX_FILE", copy.join(".git/index"));
        command.env("GIT_OBJECT_DIRECTORY", copy.join(".git/objects"));
        command.arg("-c").arg(format!("lfs.storage={}", copy.join(".git/lfs").display()));
        // This is how Git LFS finds the files that the user has already downloaded.
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.objects()?);
        command.args(["read-tree", "--no-sparse-checkout", "--no-recurse-submodules"]).args(arguments);
        answer(&mut command).map(drop)
    }

    pub fn check_out(&self, commit: &str, copy: &Path) -> Result<()> {
        self.lend_history(Some(commit), copy)?;
        // Like `git checkout`, this fetches all the files that a partial clone lacks at once.
        self.read_tree(copy, &["--reset", "-u", commit])?;

        let index = answer(git_in(copy).args(["ls-files", "--stage", "-z"]))?;
        for entry in index.split(|&byte| byte == 0).filter_map(|entry| entry.strip_prefix(SUBMODULE_MODE)) {
            let (commit, name) =
                str::from_utf8(entry)?.split_once(" 0\t").context("git's index can't be read")?;
            let Some(submodule) = self.submodule(name)? else { continue };
            ensure!(
                submodule.commit(commit).is_some(),
                "the submodule {name} lacks the commit {commit}: run `git fetch` in that submodule"
            );
            submodule.check_out(commit, &copy.join(name))?;
        }
        Ok(())
    }

    /// Returns `None` if the user has never checked the submodule out, and so does without it too.
    fn submodule(&self, name: &str) -> Result<Option<Self>> {
        let tree = self.tree.join(name);
        if tree.join(".git").exists() {
            return Self::nested(&tree).map(Some);
        }
        let git_folder = self.git_folder.join("modules").join(name);
        Ok(git_folder.is_dir().then_some(Self { git_folder, tree }))
    }

    /// Copies the files as they are now, with those that are untracked, but not those that git ignores.
    pub fn copy_working_tree(&self, copy: &Path) -> Result<()> {
        let head = self.commit("HEAD");
        self.lend_history(head.as_deref(), copy)?;
        if let Some(head) = &head {
            self.read_tree(copy, &[head])?;
        }
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"];
        let names = answer(self.git(&self.tree).args(listing))?;
        // The folder for temporary files may lie within the checkout.
        let temporary = scratch::real_root()?;
        for name in names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path) {
            let file = self.tree.join(&name);
            if file.starts_with(&temporary) {
                continue;
            }
            // git still lists the files of a folder that the user has replaced by a symbolic link.
            let mut folders = file.ancestors().skip(1).take_while(|above| *above != self.tree);
            if folders.any(|folder| folder.is_symlink() || files::is_left_by_build_system(folder)) {
                continue;
            }
            if file.is_symlink() {
                files::copy_entry(&file, &copy.join(name))?;
            } else if file.join(".git").exists() {
                Self::nested(&file)?.copy_working_tree(&copy.join(name))?;
            } else if !files::is_left_by_build_system(&file) {
                files::copy_entry(&file, &copy.join(name))?;
            }
        }
        Ok(())
    }
}

pub fn is_ignored(folder: &Path) -> bool {
    answer(git_in(folder).args(["check-ignore", "--quiet", "."])).is_ok()
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    for variable in GIT_VARIABLES {
        command.env_remove(variable);
    }
    for setting in HARMLESS_SETTINGS {
        command.args(["-c", setting]);
    }
    command
}

fn answer(command: &mut Command) -> Result<Vec<u8>> {
    answer_to(command, &[])
}

fn answer_to(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = supervisor::run(command, input, || Ok(()))?;
    let complaint = String::from_utf8_lossy(&output.stderr).replace('\t', "    ");
    ensure!(output.status.success(), "git failed: {}", complaint.trim());
    Ok(output.stdout)
}
