//! Keeps a rival's commands from changing the user's files, and notes every file that they use.
//!
//! Each build and run is audited (see `system::audit`). A change to the checkout, to its `.git` or
//! to a folder that it links to is refused before it happens. Reading is never refused, since
//! inputs may rightly come from the checkout. It goes into a [`Trail`] instead, from which
//! `own_code` finds out afterwards whether a rival used code that isn't its own.

pub mod between_rivals;
pub mod missing;
pub mod own_code;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::{Result, bail};
use indexmap::IndexSet;
use nix::errno::Errno;
use nix::unistd::Pid;

use super::catch::{Catcher, Caught};
use super::copy::Shadow;
use super::paths::{Resolved, is_code, is_in_cache, library_name, resolve};
use crate::system;
use crate::system::audit::{Access, Action, Auditor};

/// This compiler cache has a server do the compiling, which may have been started outside the race.
const SCCACHE: &str = "sccache";
/// The flags of gcc, clang and rustc that the path of an output follows.
const OUTPUT_FLAGS: [&str; 3] = ["-o", "-MF", "--out-dir"];

/// This is set when the first rival is sealed, before any is built.
static RACE_STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

pub struct Seal {
    pub shadow: Shadow,
    /// The rival's own folder, which holds its shadow and its temporary files.
    pub own_folder: PathBuf,
    protected: Arc<HashSet<PathBuf>>,
    state: Mutex<State>,
}

struct State {
    trail: Trail,
    catcher: Catcher,
    /// The program that each process has most recently started.
    programs: HashMap<Pid, PathBuf>,
    /// The targets of the outward links that were found to be too large to copy.
    too_large: HashSet<PathBuf>,
    /// The real folders that a command has opened through one of those links.
    read_only: HashSet<PathBuf>,
    changes: ChangeCounts,
    is_building: bool,
}

/// What some commands did with files. Every path is free of symbolic links.
#[derive(Default)]
pub struct Trail {
    /// The files that were read or executed.
    pub read: BTreeSet<PathBuf>,
    /// The programs that were started, in order.
    pub executed: IndexSet<PathBuf>,
    /// The shared libraries that a program in the rival's own folder opened.
    pub libraries: BTreeSet<PathBuf>,
    pub written: BTreeSet<PathBuf>,
    /// The real paths of the files that were looked for in the shadow, and exist only outside it.
    pub missing: IndexSet<PathBuf>,
    /// The files outside the rival's own folder that were written, deleted or otherwise changed.
    pub changed_outside: BTreeSet<PathBuf>,
    refusals: Vec<Refusal>,
}

/// How many system calls have asked to change a file.
#[derive(Clone, Copy, Default)]
pub struct ChangeCounts {
    pub all: u64,
    /// Those that change only a file's permissions, owner, times or attributes.
    pub metadata: u64,
}

struct Refusal {
    path: PathBuf,
    /// Whether programs are known to do without this change, as Python does without its `.pyc` files.
    is_optional: bool,
}

impl Seal {
    pub fn new(shadow: Shadow, own_folder: &Path, protected: Arc<HashSet<PathBuf>>) -> Self {
        LazyLock::force(&RACE_STARTED);
        let state = State {
            trail: Trail::default(),
            catcher: Catcher::new(own_folder),
            programs: HashMap::new(),
            too_large: HashSet::new(),
            read_only: HashSet::new(),
            changes: ChangeCounts::default(),
            is_building: true,
        };
        Self { shadow, own_folder: own_folder.into(), protected, state: Mutex::new(state) }
    }

    /// Lets `inspect` see what has been done since the trail was last taken.
    pub fn with_trail<T>(&self, inspect: impl FnOnce(&Trail) -> T) -> T {
        inspect(&self.state().trail)
    }

    /// Returns what has been done since the previous call.
    pub fn take_trail(&self) -> Trail {
        let mut state = self.state();
        state.programs.clear();
        std::mem::take(&mut state.trail)
    }

    pub fn end_build(&self) {
        self.state().is_building = false;
    }

    /// Returns how many changes have been audited since the previous call.
    pub fn take_count_of_changes(&self) -> ChangeCounts {
        std::mem::take(&mut self.state().changes)
    }

    /// Returns the places in which a run like that of the `trail` must be allowed to write.
    pub fn writable_places(&self, trail: &Trail) -> Result<Vec<PathBuf>> {
        let mut places = BTreeSet::from([self.own_folder.clone(), PathBuf::from("/dev")]);
        for file in &trail.changed_outside {
            let folder = file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(file);
            if !self.protected.iter().any(|path| path.starts_with(folder)) {
                places.insert(folder.into());
            } else if file.is_file() {
                places.insert(file.clone());
            } else {
                bail!("it makes files in {}, which also holds your checkout", folder.display());
            }
        }
        Ok(places.into_iter().collect())
    }

    /// Returns the links that have been made since the previous call.
    pub fn take_links(&self) -> Vec<Caught> {
        self.state().catcher.take()
    }

    /// Whether a real path is the checkout's, git's, or in a folder that the checkout links to.
    pub fn is_protected(&self, path: &Path) -> bool {
        !path.starts_with(&self.own_folder) && path.ancestors().any(|above| self.protected.contains(above))
    }

    /// Fails if `who` was refused a change. A command that didn't get its way can't be trusted to have
    /// done its work, whatever its exit status.
    pub fn check_refusals(&self, trail: &Trail, who: &str) -> Result<()> {
        let Some(Refusal { path, .. }) = trail.refusals.iter().find(|each| !each.is_optional) else {
            return Ok(());
        };
        let reason = if path.starts_with(&self.shadow.checkout) {
            "is in your checkout"
        } else if self.is_protected(path) {
            "your checkout links to"
        } else if is_users_code(path) {
            "is code that you had before the race"
        } else {
            "lies outside its copy, and was too large to copy or behind a symbolic link"
        };
        bail!(
            "{who} tried to change {}, which {reason}. The race refused that, and the file is as it was.\n\
             Each rival starts in its own copy of the checkout. Have it write within that, by a relative path.",
            path.display()
        )
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("auditing doesn't panic")
    }

    fn audit_use(&self, state: &mut State, access: &Access) {
        let resolved = resolve(&access.path, access.follows_link);
        let path = resolved.path.clone();
        state.catcher.observe(access, &path);
        let Ok(metadata) = path.metadata() else {
            let real = self.shadow.real_path(&path).filter(|real| real.exists());
            return state.trail.missing.extend(real);
        };
        if metadata.is_dir() {
            return self.audit_folder(state, resolved);
        }
        if !metadata.is_file() {
            return;
        }
        let is_own = |program: &PathBuf| program.starts_with(&self.own_folder);
        if access.action == Action::Execute {
            state.programs.insert(access.thread, path.clone());
            state.trail.executed.insert(path.clone());
        } else if library_name(&path).is_some() && state.programs.get(&access.thread).is_some_and(is_own) {
            state.trail.libraries.insert(path.clone());
        }
        state.trail.read.insert(path);
    }

    /// A process that has opened or entered a real folder can name the files in it without passing through
    /// the shadow. So a folder behind an outward link is copied first, or else becomes read-only.
    fn audit_folder(&self, state: &mut State, folder: Resolved) {
        let Some(link) = folder.links.into_iter().find(|link| self.shadow.is_outward_link(link)) else {
            return;
        };
        let real = self.shadow.real_path(&link).expect("an outward link is in the shadow");
        if state.too_large.contains(&real) || !self.shadow.import(&real).unwrap_or(false) {
            state.too_large.insert(real);
            state.read_only.insert(folder.path);
        }
    }

    fn audit_change(&self, state: &mut State, access: &Access) -> Result<(), Errno> {
        let mut resolved = resolve(&access.path, access.follows_link);
        if access.action != Action::HardLink
            && resolved.links.iter().any(|it| self.shadow.is_outward_link(it))
        {
            // If this fails, the path still leads out of the shadow, and is refused below.
            let _ = self.shadow.make_private(&access.path, access.follows_link);
            resolved = resolve(&access.path, access.follows_link);
        }
        let is_users = self.is_users(state, access.action, &resolved);
        let path = resolved.path;
        if is_users && would_change(access.action, &path) {
            if access.action == Action::HardLink {
                // This is the error for a link between two file systems, on which tools copy the file instead.
                return Err(Errno::EXDEV);
            }
            let is_optional = path.iter().any(|folder| folder == "__pycache__" || folder == ".git")
                || (access.action == Action::Update && path.exists());
            state.trail.refusals.push(Refusal { path, is_optional });
            return Err(Errno::EROFS);
        }
        state.catcher.observe(access, &path);
        if is_users {
            return Ok(());
        }
        if !path.starts_with(&self.own_folder) && would_change(access.action, &path) {
            state.trail.changed_outside.insert(path.clone());
        }
        if matches!(access.action, Action::Write | Action::Update | Action::Create) {
            state.trail.written.insert(path);
        }
        Ok(())
    }

    /// Whether a file is one of the user's, which a command mustn't apply `action` to.
    fn is_users(&self, state: &State, action: Action, file: &Resolved) -> bool {
        let path = &file.path;
        if path.starts_with(&self.own_folder) {
            return false;
        }
        let is_behind_link_in_copy = file.links.iter().any(|link| link.starts_with(&self.own_folder));
        let is_read_only = path.ancestors().any(|above| state.read_only.contains(above));
        let moves_checkout = action == Action::Remove && self.shadow.checkout.starts_with(path);
        self.is_protected(path)
            || is_behind_link_in_copy
            || is_read_only
            || moves_checkout
            || (state.is_building && is_users_code(path))
    }

    /// sccache's server isn't audited if the user started it. So the client's arguments are audited in its place.
    fn audit_sccache(&self, state: &mut State, thread: Pid) -> Result<(), Errno> {
        let Some(client) = system::invocation(thread, |_| true) else { return Ok(()) };
        for [before, word] in client.words.array_windows() {
            let is_output = OUTPUT_FLAGS.contains(&before.as_str());
            let action = if is_output { Action::Write } else { Action::Read };
            let access = Access { thread, path: client.folder.join(word), follows_link: true, action };
            match is_output {
                true => self.audit_change(state, &access)?,
                false => self.audit_use(state, &access),
            }
        }
        Ok(())
    }
}

impl Auditor for Seal {
    fn audit(&self, access: &Access) -> Result<(), Errno> {
        let state = &mut *self.state();
        if state.programs.get(&access.thread).is_some_and(|program| program.ends_with(SCCACHE)) {
            // This is its first call, in which it loads a library. If that fails, it never starts.
            self.audit_sccache(state, access.thread)?;
            state.programs.remove(&access.thread);
        }
        match access.action {
            Action::Read | Action::Execute => self.audit_use(state, access),
            _ => {
                state.changes.all += 1;
                state.changes.metadata += u64::from(access.action == Action::ChangeMetadata);
                self.audit_change(state, access)?;
            }
        }
        Ok(())
    }
}

/// Whether `file` is code that was there before the race, such as an installed program or the user's own object.
///
/// If a build replaced it, the user would be left with a rival's version.
fn is_users_code(file: &Path) -> bool {
    let is_older = |modified| modified < *RACE_STARTED;
    file.metadata().and_then(|file| file.modified()).is_ok_and(is_older)
        && is_code(file)
        && !is_in_cache(file)
}

/// Whether a system call would really change a file. `mkdir -p` and `rm -f` often wouldn't.
fn would_change(action: Action, path: &Path) -> bool {
    let Ok(existing) = path.symlink_metadata() else {
        return matches!(action, Action::Write | Action::Update | Action::Create);
    };
    match action {
        Action::Create => false,
        // Writing to a device or a pipe is harmless.
        Action::Write | Action::Update => existing.is_file() || existing.is_dir() || existing.is_symlink(),
        _ => true,
    }
}
