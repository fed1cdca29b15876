//! One command of a race, with the sealed copy that it is built and run in.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use vtable_system::supervisor::shell::{self, ShellJob, ShellOutcome};

use super::workspace::Workspace;

/// This variable gives every command the folder that the race was started in.
const STARTING_FOLDER: &str = "VTABLE_BENCH_DIR";

/// A rival as the user asked for it.
pub struct RivalSpec {
    pub name: String,
    /// Whether an earlier rival had the same name, so that this one's has had a number added.
    pub is_name_numbered: bool,
    /// `None` for a command that is ready, and runs where the user is.
    pub revision: Option<String>,
    pub build: Option<String>,
    pub run: String,
}

/// A rival that is ready to run, once its build, if it has one, is done.
pub struct BuiltRival<'a> {
    pub spec: &'a RivalSpec,
    /// `None` for a command that is ready, and runs where the user is.
    pub workspace: Option<Workspace>,
    starting_folder: PathBuf,
}

impl<'a> BuiltRival<'a> {
    pub fn new(spec: &'a RivalSpec, workspace: Option<Workspace>) -> Result<Self> {
        let starting_folder = std::env::current_dir().context("the current folder is gone")?;
        Ok(Self { spec, workspace, starting_folder })
    }

    /// Returns the folder that its commands start in.
    pub fn folder(&self) -> &Path {
        self.workspace.as_ref().map_or(&self.starting_folder, Workspace::folder)
    }

    /// Starts one of its commands, which waits for [`ShellJob::resume`].
    pub fn start(&self, line: &str) -> Result<ShellJob> {
        match &self.workspace {
            Some(workspace) => self.start_job(workspace.command(line)?),
            None => self.start_job(shell::command(line)),
        }
    }

    /// Starts the `--prepare` command.
    ///
    /// That often empties the page cache with `sudo`. No program can gain rights under the seal, so a
    /// preparation that asks for root's runs without it.
    pub fn start_preparation(&self, line: &str) -> Result<ShellJob> {
        let asks_for_root =
            line.split([' ', '\t', '\n', ';', '|', '&', '(']).any(|word| ["sudo", "doas"].contains(&word));
        match &self.workspace {
            Some(workspace) if asks_for_root => self.start_job(workspace.unsealed_command(line)),
            _ => self.start(line),
        }
    }

    fn start_job(&self, mut command: Command) -> Result<ShellJob> {
        command.env(STARTING_FOLDER, &self.starting_folder);
        ShellJob::start(command)
    }

    /// Call this after each command. It returns the lines to add to the message of one that failed.
    pub fn review(&self, ran: &ShellOutcome, who: &str) -> Result<String> {
        match &self.workspace {
            Some(workspace) => workspace.review(ran, who),
            None => Ok(String::new()),
        }
    }
}
