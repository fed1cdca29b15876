//! Runs an errand in a fresh copy of this program, which gets new addresses and new pages.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use anyhow::{Error, Result, bail};
use nix::unistd::{dup, dup2_stdout};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::instruments::callgrind::{Hung, LEASH};
use vtable_system::{scratch, supervisor};

/// The hidden command that a worker is started with.
pub const WORKER: &str = "__worker";
pub const VALGRIND_FAILED: &str =
    "valgrind failed (try a newer one, or a build without -march or -Ctarget-cpu)";

/// The errand's result as JSON, or its error.
type Reply = Result<String, String>;

/// What starts a worker.
pub struct Worker {
    command: Command,
    is_under_valgrind: bool,
}

/// What became of a worker.
#[derive(Debug)]
pub struct Killed;

impl std::fmt::Display for Killed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("its process was killed, as the system does when memory runs out")
    }
}

impl Worker {
    pub fn new() -> Result<Self> {
        let mut command = Command::new(vtable_system::this_program()?);
        command.arg(WORKER);
        Ok(Self { command, is_under_valgrind: false })
    }

    pub fn under(mut valgrind: Command) -> Self {
        valgrind.arg(WORKER);
        Self { command: valgrind, is_under_valgrind: true }
    }

    pub fn ask<T: DeserializeOwned>(mut self, errand: &impl Serialize) -> Result<T> {
        let errand = serde_json::to_vec(errand)?;
        let Output { status, stdout, stderr } = match self.is_under_valgrind {
            true => LEASH.run(&mut self.command, &errand),
            false => supervisor::run(&mut self.command, &errand, || Ok(())),
        }?;
        if let Ok(reply) = serde_json::from_slice::<Reply>(&stdout)
            && status.success()
        {
            return Ok(serde_json::from_str(&reply.map_err(Error::msg)?)?);
        }
        let complaint = String::from_utf8_lossy(&stderr);
        // valgrind's own chatter starts with dashes or equals signs.
        let reason = complaint.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['-', '=']));
        match status.signal() {
            Some(libc::SIGKILL) => bail!(Killed),
            _ if status.success() => bail!("it didn't run the worker"),
            _ => bail!("a worker failed ({status}): {}", reason.unwrap_or("it gave no reason")),
        }
    }
}

/// The worker's side: reads its errand, and replies with the JSON that `run` makes of it.
pub fn answer<T: DeserializeOwned>(run: impl FnOnce(T) -> Result<String>) -> Result<()> {
    let errand = serde_json::from_reader(io::stdin().lock())?;
    // What the errand prints must not mix with the reply.
    let mut replies = File::from(dup(io::stdout())?);
    dup2_stdout(File::create("/dev/null")?)?;
    let reply: Reply = run(errand).map_err(|error| format!("{error:#}"));
    Ok(replies.write_all(&serde_json::to_vec(&reply)?)?)
}

pub fn leave() -> ! {
    // SAFETY: this only skips the exit handlers, which have nothing to do that matters.
    unsafe { libc::_exit(0) }
}

/// `otherwise` words a failure that has no plainer cause.
pub fn blame_valgrind(error: Error, otherwise: impl FnOnce(Error) -> Error) -> Error {
    if error.is::<Hung>() || error.is::<Killed>() {
        error
    } else {
        scratch::or_lack_of_room(otherwise(error))
    }
}

/// The suite's own tests set this variable. A run then takes the fewest processes and links that give an interval, and
/// doesn't wait for the core. Its figures are as true as ever, and looser.
pub fn is_hurried() -> bool {
    std::env::var_os("VTABLE_BENCH_HURRY").is_some()
}
