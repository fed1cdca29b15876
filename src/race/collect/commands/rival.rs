//! One command of a race, with the copy that it is built and run in.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::MetadataCommand;
use itertools::Itertools;
use walkdir::WalkDir;

use super::catch::{self, Caught, SEARCH_PATH};
use super::checkout::{GIT_VARIABLES, Project};
use super::relink::Linked;
use crate::race::collect::toolchain::{first_errors, run};
use crate::system::scratch;
use crate::system::supervisor::shell::{self, BETWEEN_CHECKS, Job};

/// For every command, the folder that the race was started in.
const HOME: &str = "VTABLE_BENCH_DIR";
const TRAP: &str = "trap";
const CARGOS_FOLDERS: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_BUILD_TARGET_DIR"];

/// What the user asked for.
pub struct Wanted {
    pub name: String,
    /// `None` for a command that is ready, and runs where the user is.
    pub revision: Option<String>,
    pub build: Option<String>,
    pub run: String,
}

pub struct Rival<'a> {
    pub wanted: &'a Wanted,
    pub commit: Option<String>,
    /// Where its commands run.
    pub folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    /// What its build linked, in the copy.
    pub linked: Vec<Linked>,
    /// Likewise, anywhere else.
    pub strays: Vec<PathBuf>,
    /// The checksums of all that it linked.
    made: Vec<u32>,
}

impl<'a> Rival<'a> {
    pub fn ready(wanted: &'a Wanted) -> Result<Self> {
        let folder = std::env::current_dir().context("the current folder is gone")?;
        let variables = vec![(HOME, folder.clone().into())];
        let (linked, strays, made) = Default::default();
        Ok(Self { wanted, commit: None, folder, variables, linked, strays, made })
    }

    /// `out` is a new folder, and `meanwhile` is called often.
    pub fn built(
        wanted: &'a Wanted,
        project: &Project,
        commit: Option<String>,
        out: &Path,
        meanwhile: &dyn Fn(),
    ) -> Result<Self> {
        let (name, copy) = (&wanted.name, out.join("copy"));
        let root = copy.join(project.root.file_name().unwrap_or("root".as_ref()));
        project.copy(commit.as_deref(), &root).with_context(|| format!("can't make a copy for {name}"))?;
        let folder = root.join(&project.within).components().collect();
        let mut rival = Self { commit, folder, ..Self::ready(wanted)? };
        ensure!(rival.folder.is_dir(), "{name} has no folder {}", project.within.display());

        let (trap, temporary) = (out.join(TRAP), out.join("tmp"));
        fs::create_dir(&temporary)?;
        rival.variables.extend([(SEARCH_PATH, catch::set(&trap)?), ("TMPDIR", temporary.into())]);
        rival.keep_cargo_within(&copy);
        if let Some(line) = &wanted.build {
            // Some tools give their errors on the other stream.
            let mut job = Job::start(rival.shell(&format!("exec >&2; {line}")))?;
            job.resume();
            while !job.wait(BETWEEN_CHECKS)? {
                meanwhile();
            }
            let built = job.finish()?;
            if !built.status.success() {
                scratch::check_room()?;
                let said = first_errors(&console::strip_ansi_codes(&built.stderr.text()));
                bail!("the build of {name} failed ({}):\n{said}{}", built.status, rival.reminder());
            }
        }
        let links = catch::caught(&trap)?;
        let outputs = links.iter().map(|link| link.output.clone());
        rival.strays =
            outputs.filter(|output| !output.starts_with(out) && output.is_file()).unique().collect();
        rival.made = links.iter().map(|link| link.checksum).collect();
        Ok(Self { linked: Linked::find(links, &copy), ..rival })
    }

    /// What its runs have linked, with other code than its build did.
    pub fn linked_since(&self, out: &Path) -> Result<Vec<Caught>> {
        let links = self.wanted.build.as_ref().map(|_| catch::caught(&out.join(TRAP))).transpose()?;
        Ok(links.into_iter().flatten().filter(|link| !self.made.contains(&link.checksum)).collect())
    }

    /// A setting of the user's may send every build to one folder, which is theirs.
    fn keep_cargo_within(&mut self, copy: &Path) {
        let is_manifest = |path: &PathBuf| path.ends_with("Cargo.toml") && path.is_file();
        let above =
            self.folder.ancestors().take_while(|above| *above != copy).map(|above| above.join("Cargo.toml"));
        let below =
            WalkDir::new(copy).into_iter().flatten().map(|entry| entry.into_path()).filter(is_manifest);
        let nearest = above
            .into_iter()
            .find(is_manifest)
            .or_else(|| below.min_by_key(|path| path.components().count()));
        let Some(manifest) = nearest else { return };
        let mut command = Command::new("cargo");
        self.surround(
            command.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(&manifest),
        );
        let metadata = run(&mut command).ok().and_then(|said| MetadataCommand::parse(said.printed).ok());
        let Some(metadata) = metadata else { return };
        let is_within = |folder: &Path| folder.starts_with(copy);
        let mut target = metadata.target_directory.into_std_path_buf();
        if !is_within(&target) || std::env::var_os(CARGOS_FOLDERS[0]).is_some() {
            target = metadata.workspace_root.join("target").into();
            self.variables.push((CARGOS_FOLDERS[0], target.clone().into()));
        }
        if metadata.build_directory.is_some_and(|folder| !is_within(folder.as_ref())) {
            self.variables.push((CARGOS_FOLDERS[1], target.into()));
        }
    }

    /// To follow the words of a command that failed.
    pub fn reminder(&self) -> String {
        let reminder = format!(
            "\nThat ran in a copy, without the files that git ignores. Reach those as \"${HOME}/FILE\"."
        );
        self.wanted.revision.as_ref().map_or(String::new(), |_| reminder)
    }

    /// For [`Job::start`].
    pub fn shell(&self, line: &str) -> Command {
        let mut command = shell::command(line);
        self.surround(&mut command);
        command
    }

    fn surround<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if self.wanted.revision.is_some() {
            GIT_VARIABLES.iter().chain(&CARGOS_FOLDERS).for_each(|variable| _ = command.env_remove(variable));
            command.current_dir(&self.folder).env("PWD", &self.folder);
        }
        command.envs(self.variables.clone())
    }
}
