//! A rival's sealed copy of the project, through the three stages of a race: build, warm-up and timed runs.
//!
//! A race of commands builds and runs each rival, such as one git revision, in its own copy of the user's checkout.
//!
//! - The copy lies in a [`Shadow`], which mirrors the real folders above the checkout. Their other entries are
//!   *outward links*: symbolic links to the real files, so that a path such as `../data` still works.
//! - The [`Seal`] *audits* a command, that is, it intercepts the command's system calls on files. It refuses any change
//!   to the user's checkout, and notes the files that were used in a [`Trail`].
//! - The seal also notices each run of a linker, as a [`CaughtLink`], so that the race can repeat it in other orders.
//!
//! The stage decides how closely a command is watched. The build and the warm-up are audited in full, and each ends
//! with a check that the rival used only its own code. In a timed run, only the calls that change files are audited.
//! If even that would slow it, it is confined by Landlock instead.
//!
//! Throughout, `who` is how an error message refers to the rival.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use itertools::Itertools;
use regex_lite::{Captures, Regex};
use vtable_system::Confinement;
use vtable_system::audit::{self, AuditScope, Auditor};
use vtable_system::supervisor::shell::ShellOutcome;

use super::catch::CaughtLink;
use super::copy::{OriginalProject, Shadow};
use super::environment::Environment;
use super::file_kinds::is_compiled;
use super::paths::resolve;
use super::relink::LinkedFile;
use super::seal::between_rivals::FilesUsed;
use super::seal::missing::{self, Failure};
use super::seal::own_code;
use super::seal::{ChangeCounts, Seal, Trail};

/// Matches a word of a command that starts with `../`.
static UPWARD_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s=<>"'])(?:-[A-Za-z])?(?<path>\.\./[^\s"';|&<>()]*)"#).expect("it is valid")
});

/// Matches a word of a command that names a file by `$VTABLE_BENCH_DIR`, the real folder that the race was started in.
static NAMED_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\$\{?VTABLE_BENCH_DIR\}?"?/(?<path>[^\s"';|&<>()]+)"#).expect("it is valid")
});

#[derive(Clone, Copy, PartialEq)]
enum WorkspaceStage {
    Build,
    WarmUp,
    Timed,
}

pub struct Workspace {
    /// The commit that was copied, or `None` for the working tree.
    pub commit: Option<String>,
    /// The executables and libraries that its build linked.
    pub linked: Vec<LinkedFile>,
    pub files_used: FilesUsed,
    seal: Arc<Seal>,
    environment: Environment,
    stage: WorkspaceStage,
    /// Maps each command, as the user typed it, to the form that `import_paths_in` has given it.
    respelt: HashMap<String, String>,
    /// The checksum of the code and data in each executable and library that its build linked.
    checksums: HashSet<u32>,
    /// The files outside the rival's own folder that the warm-up changed.
    changed_outside: BTreeSet<PathBuf>,
    /// The real paths of the files that its commands name by `$VTABLE_BENCH_DIR`.
    named_files: HashSet<PathBuf>,
    /// Which system calls of its next command are audited.
    audited: Option<AuditScope>,
    confinement: Option<Confinement>,
}

impl Workspace {
    /// `own_folder` holds the `shadow`, and everything else of this rival's. `protected` has the real paths that no
    /// command may change: the checkout, git's folders, and all that the checkout links to.
    pub fn new(
        project: &OriginalProject,
        commit: Option<String>,
        shadow: Shadow,
        own_folder: &Path,
        protected: Arc<HashSet<PathBuf>>,
    ) -> Result<Self> {
        let folder = shadow.path_of(&project.current);
        ensure!(
            resolve(&folder, true).path.starts_with(shadow.top()),
            "in that revision, the current folder is a symbolic link that leads out of the checkout: start the race \
             from another folder"
        );
        // The user may be in a build folder, which no copy has.
        std::fs::create_dir_all(&folder)?;
        let seal = Arc::new(Seal::new(shadow, own_folder, protected));
        Ok(Self {
            commit,
            linked: Vec::new(),
            files_used: FilesUsed::default(),
            environment: Environment::new(&seal, folder)?,
            seal,
            stage: WorkspaceStage::Build,
            respelt: HashMap::new(),
            checksums: HashSet::new(),
            changed_outside: BTreeSet::new(),
            named_files: HashSet::new(),
            audited: Some(AuditScope::Everything),
            confinement: None,
        })
    }

    /// Returns the folder that its commands start in.
    pub fn folder(&self) -> &Path {
        &self.environment.folder
    }

    /// Notes which of the user's files `line` names, and copies those outside the checkout, such as `../data`.
    ///
    /// An outward link would do for most programs, but `find`, `tar` and `du` don't follow a link that they
    /// are given. They do if its name ends in a slash, so a folder that is too large to copy gets one.
    pub fn import_paths_in(&mut self, line: &str) -> Result<()> {
        let shadow = &self.seal.shadow;
        let real_folder = shadow.real_path(self.folder()).expect("the copy is in its shadow");
        for found in NAMED_PATH.captures_iter(line) {
            self.named_files.insert(resolve(&real_folder.join(&found["path"]), true).path);
        }

        let mut large_folders = HashSet::new();
        for found in UPWARD_PATH.captures_iter(line) {
            let word = found.name("path").expect("the pattern has it").as_str();
            let real = resolve(&real_folder.join(word.trim_end_matches('/')), false).path;
            if real.exists() && !real.starts_with(&shadow.checkout) && !shadow.import(&real)? && real.is_dir()
            {
                large_folders.insert(word);
            }
        }
        let respelt = UPWARD_PATH.replace_all(line, |found: &Captures| {
            let slash = if large_folders.contains(&found["path"]) { "/" } else { "" };
            format!("{}{slash}", &found[0])
        });
        self.respelt.insert(line.into(), respelt.into());
        Ok(())
    }

    /// Returns a command line in the form that [`Self::import_paths_in`] has given it.
    pub fn respelt<'a>(&'a self, line: &'a str) -> &'a str {
        self.respelt.get(line).map_or(line, String::as_str)
    }

    /// Gives a command the folder and the variables that keep it within the copy.
    pub fn run_in_copy(&self, command: &mut Command) {
        // The count of changes is reset, so that it leaves out the `--prepare` command that ran before this one.
        self.seal.take_count_of_changes();
        self.environment.apply(command);
    }

    /// Has a command audited or confined, as the present stage requires.
    pub fn apply_seal(&self, command: &mut Command) -> Result<()> {
        if let Some(confinement) = &self.confinement {
            confinement.apply(command);
        }
        if let Some(scope) = self.audited {
            audit::attach(command, scope, self.auditor())?;
        }
        Ok(())
    }

    pub fn auditor(&self) -> Arc<dyn Auditor> {
        self.seal.clone()
    }

    /// Call this after each command. It fails if the command tried to change the user's files.
    ///
    /// For a command that failed, it returns the lines to add to the message.
    pub fn review(&self, ran: &ShellOutcome, who: &str) -> Result<String> {
        let explanation = self.seal.with_trail(|trail| {
            self.seal.check_refusals(trail, who)?;
            if ran.status.success() {
                return Ok(String::new());
            }
            let output = format!("{}\n{}", ran.stdout.text(), ran.stderr.text());
            let is_build = self.stage == WorkspaceStage::Build;
            Ok(missing::explain(
                &self.seal,
                &Failure { trail, output: &output, folder: self.folder(), is_build },
            ))
        });
        if self.stage == WorkspaceStage::Timed {
            self.seal.take_trail();
        }
        explanation
    }

    /// Fails if the build used code that isn't the rival's own.
    pub fn finish_build(&mut self, who: &str) -> Result<()> {
        let trail = self.take_trail();
        own_code::check_build(&self.seal, &trail, who)?;
        self.files_used = FilesUsed::of_build(&self.seal, &trail);

        let links = self.seal.take_links();
        self.checksums = links.iter().map(|caught| caught.checksum).collect();
        self.linked = LinkedFile::find(links, self.seal.shadow.top());
        self.seal.end_build();
        self.stage = WorkspaceStage::WarmUp;
        Ok(())
    }

    /// Fails if the first run of a workload, which has just ended, used code that isn't the rival's own.
    ///
    /// `rivals_differ` says that the rivals have different revisions or build commands. The run must then have read
    /// some file of its own copy or build, or its time couldn't depend on which rival it is.
    pub fn check_first_run(&mut self, rivals_differ: bool, who: &str) -> Result<()> {
        let trail = self.take_trail();
        own_code::check_run(&self.seal, &trail, &self.files_used, &self.linked_paths(), who)?;
        if rivals_differ {
            own_code::check_run_is_own(&self.seal, &trail, &self.files_used, who)?;
        }
        self.files_used.add_reads(&trail);
        self.changed_outside.extend(trail.changed_outside);
        Ok(())
    }

    /// Returns each run of a linker during the warm-up whose output differs from everything that the build linked.
    pub fn finish_warm_up(&mut self) -> Vec<CaughtLink> {
        self.stage = WorkspaceStage::Timed;
        // The warm-up has shown what a run reads, and auditing every read would slow a timed run.
        self.audited = Some(AuditScope::Changes);

        let mut links = self.seal.take_links();
        links.retain(|caught| !self.checksums.contains(&caught.checksum));
        links
    }

    /// Takes the trail, less the source files that the user has chosen to give every rival.
    fn take_trail(&self) -> Trail {
        let mut trail = self.seal.take_trail();
        trail.read.retain(|file| !self.named_files.contains(file) || is_compiled(file));
        trail
    }

    /// Returns the error message for a rival that used `file` in place of its own code.
    pub fn wrong_code_message(&self, who: &str, file: &Path) -> String {
        own_code::wrong_code_message(who, &self.seal, file)
    }

    /// Returns how many system calls of the latest command asked to change a file, and resets that count.
    pub fn take_change_counts(&self) -> ChangeCounts {
        self.seal.take_count_of_changes()
    }

    /// Returns a Landlock ruleset that lets a run write only where the warm-up did.
    pub fn build_confinement(&self) -> Result<Confinement> {
        Confinement::new(&self.seal.writable_places(&self.changed_outside)?)
    }

    /// Makes the timed runs use `confinement`. Only the calls in `still_audited` are then audited, or none if that is
    /// `None`.
    pub fn confine(&mut self, confinement: Confinement, still_audited: Option<AuditScope>) {
        self.audited = still_audited;
        self.confinement = Some(confinement);
    }

    /// Returns every path at which the build left an executable or a library that it linked.
    pub fn linked_paths(&self) -> Vec<&Path> {
        self.linked.iter().flat_map(|file| &file.places).map(PathBuf::as_path).collect_vec()
    }
}
