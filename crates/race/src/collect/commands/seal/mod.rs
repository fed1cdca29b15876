//! Keeps a rival's commands from changing the user's files, and notes every file that they use.
//!
//! Each build and run is audited (see `vtable_system::audit`). A change to the checkout, to its `.git` or
//! to a folder that it links to is refused before it happens. Reading is never refused, since
//! inputs may rightly come from the checkout. It goes into a [`Trail`] instead, from which
//! `own_code` finds out afterwards whether a rival used code that isn't its own.

mod auditor;
pub mod between_rivals;
pub mod missing;
pub mod own_code;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::{Result, bail};
use indexmap::IndexSet;
use nix::unistd::Pid;

use super::catch::{CaughtLink, LinkCatcher};
use super::copy::Shadow;
use super::file_kinds::{is_code, is_in_cache};

/// This is set when the first rival is sealed, before any is built.
static RACE_STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

pub struct Seal {
    pub shadow: Shadow,
    /// The rival's own folder, which holds its shadow and its temporary files.
    pub own_folder: PathBuf,
    protected: Arc<HashSet<PathBuf>>,
    state: Mutex<SealState>,
}

struct SealState {
    trail: Trail,
    catcher: LinkCatcher,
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
    /// The calls that change only a file's permissions, owner, times or attributes.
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
        let state = SealState {
            trail: Trail::default(),
            catcher: LinkCatcher::new(own_folder),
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

    /// Returns the places in which a run must be allowed to write, if it changes these files outside its own folder.
    pub fn writable_places(&self, changed_outside: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut places = BTreeSet::from([self.own_folder.clone(), PathBuf::from("/dev")]);
        for file in changed_outside {
            let folder = file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(file);
            if !self.protected.iter().any(|path| path.starts_with(folder)) {
                places.insert(folder.into());
            } else if file.is_file() {
                places.insert(file.clone());
            } else {
                bail!("the command creates files in {}, which also holds your checkout", folder.display());
            }
        }
        Ok(places.into_iter().collect())
    }

    /// Returns the links that have been made since the previous call.
    pub fn take_links(&self) -> Vec<CaughtLink> {
        self.state().catcher.take()
    }

    /// Whether a real path is the checkout's, git's, or in a folder that the checkout links to.
    pub fn is_protected(&self, path: &Path) -> bool {
        !path.starts_with(&self.own_folder) && path.ancestors().any(|above| self.protected.contains(above))
    }

    /// Fails if `who` was refused a change. A command that didn't get its way can't be trusted to have
    /// done its work, whatever its exit status.
    pub fn check_refusals(&self, trail: &Trail, who: &str) -> Result<()> {
        let Some(Refusal { path, .. }) = trail.refusals.iter().find(|refusal| !refusal.is_optional) else {
            return Ok(());
        };
        let reason = if path.starts_with(&self.shadow.checkout) {
            "is in your checkout"
        } else if self.is_protected(path) {
            "your checkout links to"
        } else if is_users_code(path) {
            "is a program, library or source file that existed before the race"
        } else {
            "lies outside the rival's copy of the checkout, and was too large to copy or behind a symbolic link"
        };
        bail!(
            "{who} tried to change {}, which {reason}. The race blocked that, and the file is unchanged.\n\
             Each rival starts in its own copy of the checkout. Have the command write within that copy, by a \
             relative path.",
            path.display()
        )
    }

    fn state(&self) -> MutexGuard<'_, SealState> {
        self.state.lock().expect("auditing doesn't panic")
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
