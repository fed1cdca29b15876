//! Copies a revision, or the working tree, and only ever reads the user's own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::core::{bytes, count};
use crate::system::supervisor;

pub const WORKING_TREE: &str = ".";
/// A hook has these set, and they would lead git from a copy back to the user's own repository.
pub const GIT_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
/// How executables, objects, archives and LLVM's bitcode start.
const BUILT: [&[u8]; 4] = [b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde"];
/// A larger folder that isn't a repository is likelier to be a home than a project.
const MOST_FILES: usize = 200_000;
const MOST_BYTES: u64 = 4 << 30;

/// The user's project: their repository, or without one, the current folder.
pub struct Project {
    pub root: PathBuf,
    /// The current folder, from the root.
    pub within: PathBuf,
    /// Or why there is none.
    repository: Result<Repository, String>,
}

struct Repository {
    /// Its `.git`, or what stands for that.
    store: PathBuf,
    tree: PathBuf,
}

impl Project {
    pub fn here() -> Result<Self> {
        let here = std::env::current_dir().context("the current folder is gone")?;
        let mut repository = Repository::around(&here).map_err(|error| format!("{error:#}"));
        if repository.is_ok() && git(&here, &["check-ignore", "--quiet", "."]).is_ok() {
            repository = Err("git ignores the current folder".into());
        }
        let root = repository.as_ref().map_or(&here, |repository| &repository.tree).clone();
        Ok(Self { within: here.strip_prefix(&root)?.into(), root, repository })
    }

    /// `None` for the working tree.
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

    pub fn copy(&self, commit: Option<&str>, to: &Path) -> Result<()> {
        match (&self.repository, commit) {
            (Ok(repository), Some(commit)) => repository.check_out(commit, to),
            (Ok(repository), None) => repository.copy_tree(to),
            (Err(_), _) => self.copy_folder(to),
        }
    }

    fn copy_folder(&self, to: &Path) -> Result<()> {
        // The folder for temporary files may lie within this one.
        let is_wanted =
            |path: &Path| !to.ancestors().take(4).any(|ours| ours == path) && !is_build_folder(path);
        let entries =
            WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(|entry| is_wanted(entry.path()));
        let entries: Vec<_> = entries.take(MOST_FILES + 1).map_ok(|entry| entry.into_path()).try_collect()?;
        let size: u64 = entries.iter().flat_map(|path| path.symlink_metadata()).map(|file| file.len()).sum();
        ensure!(
            entries.len() <= MOST_FILES && size <= MOST_BYTES,
            "outside a git repository, the whole current folder is copied, and it has over {} files or {}: race from \
             the project's own folder",
            count(MOST_FILES as u64),
            bytes(MOST_BYTES)
        );
        fs::create_dir_all(to)?;
        entries.iter().try_for_each(|path| copy_entry(&self.root, path.strip_prefix(&self.root)?, to))
    }
}

impl Repository {
    fn around(folder: &Path) -> Result<Self> {
        let ask =
            |question| git(folder, &["rev-parse", question]).map(|answer| path(answer.trim_ascii_end()));
        Ok(Self { tree: ask("--show-toplevel")?, store: ask("--absolute-git-dir")? })
    }

    /// With `tree` for its working tree.
    fn git(&self, tree: &Path) -> Command {
        let mut command = git_in(tree);
        command.env("GIT_DIR", &self.store).env("GIT_WORK_TREE", tree);
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        answer(self.git(&self.store).args(arguments)).map(|said| said.trim_ascii_end().into())
    }

    fn commit(&self, revision: &str) -> Option<String> {
        let wanted = format!("{revision}^{{commit}}");
        String::from_utf8(self.ask(&["rev-parse", "--verify", "--end-of-options", &wanted]).ok()?).ok()
    }

    /// A build may ask git for its version, so a copy is a repository too. It borrows the history, and has no files yet.
    fn lend(&self, commit: Option<&str>, to: &Path) -> Result<()> {
        fs::create_dir_all(to)?;
        answer(git_in(to).args(["clone", "--shared", "--no-checkout"]).arg(&self.store).arg("."))?;
        // A shallow repository lends only its branches by itself.
        let objects = self.store.join(path(&self.ask(&["rev-parse", "--git-path", "objects"])?));
        fs::write(to.join(".git/objects/info/alternates"), objects.as_os_str().as_bytes())?;
        let Some(commit) = commit else { return Ok(()) };
        git(to, &["update-ref", "--no-deref", "HEAD", commit])?;
        git(to, &["read-tree", commit]).map(drop)
    }

    fn check_out(&self, commit: &str, to: &Path) -> Result<()> {
        self.lend(Some(commit), to)?;
        // The user's repository has the filters, such as that of LFS.
        answer(self.git(to).env("GIT_INDEX_FILE", to.join(".git/index")).args([
            "checkout-index",
            "--all",
            "--index",
        ]))?;
        for entry in git(to, &["ls-files", "--stage", "-z"])?.split(|&byte| byte == 0) {
            let Some(entry) = entry.strip_prefix(b"160000 ") else { continue };
            let (commit, name) =
                str::from_utf8(entry)?.split_once(" 0\t").context("git's index can't be read")?;
            let (tree, kept) = (self.tree.join(name), self.store.join("modules").join(name));
            let submodule = match tree.join(".git").exists() {
                true => Self::around(&tree)?,
                false if kept.is_dir() => Self { store: kept, tree },
                // The user does without it too.
                false => continue,
            };
            ensure!(
                submodule.commit(commit).is_some(),
                "the submodule {name} lacks the commit {commit}: fetch that"
            );
            submodule.check_out(commit, &to.join(name))?;
        }
        Ok(())
    }

    fn copy_tree(&self, to: &Path) -> Result<()> {
        self.lend(self.commit("HEAD").as_deref(), to)?;
        let names = git(
            &self.tree,
            &["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"],
        )?;
        for name in names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path) {
            let from = self.tree.join(&name);
            if from.join(".git").exists() && !from.is_symlink() {
                Self::around(&from)?.copy_tree(&to.join(name))?;
            } else if !from.ancestors().take_while(|above| *above != self.tree).any(is_build_folder) {
                copy_entry(&self.tree, &name, to)?;
            }
        }
        Ok(())
    }
}

/// What Cargo and CMake leave holds the paths of the user's own folders, and would have a build write there.
fn is_build_folder(path: &Path) -> bool {
    path.join("CACHEDIR.TAG").exists()
        || (path.join("CMakeCache.txt").exists() && !path.join("CMakeLists.txt").exists())
        || ["CMakeCache.txt", "CMakeFiles"].iter().any(|name| path.ends_with(name))
}

fn copy_entry(root: &Path, name: &Path, to_root: &Path) -> Result<()> {
    let (from, to) = (root.join(name), to_root.join(name));
    // git still lists a file that has been deleted.
    let Ok(entry) = from.symlink_metadata() else { return Ok(()) };
    let copy = || {
        fs::create_dir_all(if entry.is_dir() { &to } else { to.parent().unwrap_or(to_root) })?;
        if entry.is_symlink() {
            let target = from.canonicalize().or_else(|_| from.read_link())?;
            symlink(target.strip_prefix(root).map_or(target.clone(), |inside| to_root.join(inside)), &to)?;
        } else if entry.is_file() {
            fs::copy(&from, &to)?;
            let (mut file, mut start) = (File::open(&to)?, [0; 4]);
            // Make would take what an earlier build left for up to date, and every rival would then be that build.
            let is_built = file.read_exact(&mut start).is_ok() && BUILT.contains(&&start[..]);
            file.set_modified(if is_built {
                UNIX_EPOCH + Duration::from_secs(86_400)
            } else {
                entry.modified()?
            })?;
        }
        anyhow::Ok(())
    };
    copy().with_context(|| format!("can't copy {}", name.display()))
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    GIT_VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
    // Each of these would write to the user's repository, or leave a process.
    let settings = [
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.splitIndex=false",
        "safe.bareRepository=all",
    ];
    command.current_dir(folder).args(settings.iter().flat_map(|setting| ["-c", setting]));
    command
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    answer(git_in(folder).args(arguments))
}

fn answer(command: &mut Command) -> Result<Vec<u8>> {
    let output = supervisor::run(command, &[], || Ok(()))?;
    ensure!(output.status.success(), "git said: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
