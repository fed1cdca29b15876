//! One rival of a race of commands, with the sealed copy that it is built and run in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use vtable_system::Invocation;
use vtable_system::audit::{self, AuditScope};
use vtable_system::supervisor::shell::{self, ShellJob, ShellOutcome, with_pipeline_checked};

use super::paths::current_folder;
use super::spec::RivalSpec;
use super::watch::Watcher;
use super::workspace::Workspace;

/// This variable gives every command the folder that the race was started in.
const STARTING_FOLDER: &str = "VTABLE_BENCH_DIR";

/// A rival that is ready to run, once its build, if it has one, is done.
pub struct BuiltRival<'a> {
    pub spec: &'a RivalSpec,
    /// `None` for a command that is ready, and runs where the user is.
    pub workspace: Option<Workspace>,
    /// The temporary folder that holds everything of this rival's.
    pub own_folder: &'a Path,
    pub build_time: Option<Duration>,
    starting_folder: PathBuf,
}

impl<'a> BuiltRival<'a> {
    pub fn new(spec: &'a RivalSpec, workspace: Option<Workspace>, own_folder: &'a Path) -> Result<Self> {
        let starting_folder = current_folder()?;
        Ok(Self { spec, workspace, own_folder, build_time: None, starting_folder })
    }

    pub fn name(&self) -> &'a str {
        &self.spec.name
    }

    /// Returns the folder that its commands start in.
    pub fn folder(&self) -> &Path {
        self.workspace.as_ref().map_or(&self.starting_folder, Workspace::folder)
    }

    /// Starts its build command, which waits for [`ShellJob::resume`].
    pub fn start_build(&self, line: &str) -> Result<ShellJob> {
        // Some tools print their errors on standard output.
        let command = self.shell_command(&format!("exec >&2; {}", self.script_for(line)));
        ShellJob::start(self.sealed(command)?, None)
    }

    /// Starts the `--prepare` command.
    ///
    /// That often empties the page cache with `sudo`. No program can gain rights under the seal, so a
    /// preparation that asks for root's runs without it.
    pub fn start_preparation(&self, line: &str) -> Result<ShellJob> {
        let asks_for_root =
            line.split([' ', '\t', '\n', ';', '|', '&', '(']).any(|word| ["sudo", "doas"].contains(&word));
        let command = self.shell_command(&self.script_for(line));
        ShellJob::start(if asks_for_root { command } else { self.sealed(command)? }, None)
    }

    /// Returns the command that runs one workload.
    pub fn command(&self, workload: usize) -> Result<Command> {
        self.sealed(self.unsealed_command(workload))
    }

    /// Returns the same command, with all its system calls on files shown to the `watcher`.
    pub fn watched_command(&self, workload: usize, watcher: Arc<Watcher>) -> Result<Command> {
        let mut command = self.unsealed_command(workload);
        // A process can have only one listener, so the watcher passes each call on to the seal.
        audit::attach(&mut command, AuditScope::Everything, watcher)?;
        Ok(command)
    }

    /// Returns a command that starts a program as one of the rival's commands did, but with other `arguments`.
    pub fn program_command(&self, invocation: &Invocation, arguments: &[String]) -> Result<Command> {
        let mut command = shell::program_command(&invocation.executable, arguments);
        command.current_dir(&invocation.folder).env_clear().envs(&invocation.variables);
        self.sealed(command)
    }

    /// Call this after each command. It returns the lines to add to the message of one that failed.
    pub fn review(&self, ran: &ShellOutcome, who: &str) -> Result<String> {
        match &self.workspace {
            Some(workspace) => workspace.review(ran, who),
            None => Ok(String::new()),
        }
    }

    fn unsealed_command(&self, workload: usize) -> Command {
        self.shell_command(&self.script_for(&self.spec.runs[workload]))
    }

    /// Returns what the shell is to run for a line that the user typed: the line as it reads in the rival's copy, with
    /// a check of its last pipeline.
    fn script_for(&self, line: &str) -> String {
        let line = self.workspace.as_ref().map_or(line, |workspace| workspace.respelt(line));
        with_pipeline_checked(line)
    }

    fn shell_command(&self, line: &str) -> Command {
        let mut command = shell::command(line);
        command.env(STARTING_FOLDER, &self.starting_folder);
        if let Some(workspace) = &self.workspace {
            workspace.run_in_copy(&mut command);
        }
        command
    }

    fn sealed(&self, mut command: Command) -> Result<Command> {
        if let Some(workspace) = &self.workspace {
            workspace.apply_seal(&mut command)?;
        }
        Ok(command)
    }
}
