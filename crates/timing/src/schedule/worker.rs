//! Runs a request in a *worker*, which is a fresh copy of this program.
//!
//! Where code and data happen to lie can favour one rival for the whole life of a process. A new process gets new
//! addresses from ASLR, and new physical pages, so timing in many of them turns that bias into noise that an interval
//! can show. A worker that runs out of memory also takes only its own scenario with it.
//!
//! The worker reads one request as JSON from its standard input, writes one reply to its standard output, and exits.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use anyhow::{Error, Result, bail};
use nix::unistd::{dup, dup2_stdout};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vtable_system::{scratch, supervisor};

use crate::instruments::callgrind::{VALGRIND_TIMEOUT, ValgrindTimedOut};

/// The hidden first argument that makes this program a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// The advice for a failure under valgrind that has no plainer cause.
pub const VALGRIND_FAILED: &str =
    "valgrind failed (try a newer one, or a build without -march or -Ctarget-cpu)";

/// What a worker writes: the JSON of its result, or the text of its error.
type Reply = Result<String, String>;

/// A worker that is ready to be started.
pub struct Worker {
    command: Command,
    is_under_valgrind: bool,
}

/// The error for a worker that was ended by `SIGKILL`, which usually comes from the kernel's OOM killer.
#[derive(Debug)]
pub struct WorkerKilled;

impl fmt::Display for WorkerKilled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the measuring process was killed by SIGKILL, most likely because memory ran out")
    }
}

impl Worker {
    pub fn new() -> Result<Self> {
        let mut command = Command::new(vtable_system::this_program()?);
        command.arg(WORKER_COMMAND);
        Ok(Self { command, is_under_valgrind: false })
    }

    /// Prepares a worker from a valgrind command whose last argument is this program.
    pub fn under_valgrind(mut command: Command) -> Self {
        command.arg(WORKER_COMMAND);
        Self { command, is_under_valgrind: true }
    }

    /// Starts the worker, waits for it to exit, and returns its result.
    pub fn run<T: DeserializeOwned>(mut self, request: &impl Serialize) -> Result<T> {
        let request = serde_json::to_vec(request)?;
        let Output { status, stdout, stderr } = if self.is_under_valgrind {
            VALGRIND_TIMEOUT.run(&mut self.command, &request)?
        } else {
            supervisor::run(&mut self.command, &request, || Ok(()))?
        };

        if status.success() {
            let Ok(reply) = serde_json::from_slice::<Reply>(&stdout) else {
                bail!("the measuring process ended without giving a result")
            };
            let result = reply.map_err(Error::msg)?;
            return Ok(serde_json::from_str(&result)?);
        }
        if status.signal() == Some(libc::SIGKILL) {
            bail!(WorkerKilled);
        }

        // The lines that valgrind writes itself start with dashes or equals signs.
        let stderr = String::from_utf8_lossy(&stderr);
        let reason = stderr.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['-', '=']));
        bail!("a measuring process failed ({status}): {}", reason.unwrap_or("it gave no reason"))
    }
}

/// Reads the request inside a worker, and replies with the JSON or the error that `handle` makes of it.
pub fn reply_to_request<T: DeserializeOwned>(handle: impl FnOnce(T) -> Result<String>) -> Result<()> {
    let request = serde_json::from_reader(io::stdin().lock())?;

    // The code under test may print, and that must not mix with the reply.
    let mut reply_pipe = File::from(dup(io::stdout())?);
    dup2_stdout(File::create("/dev/null")?)?;

    let reply: Reply = handle(request).map_err(|error| format!("{error:#}"));
    reply_pipe.write_all(&serde_json::to_vec(&reply)?)?;
    Ok(())
}

/// Ends a worker at once, after it has replied.
pub fn exit_worker() -> ! {
    // SAFETY: `_exit` has no preconditions. It skips the exit handlers, which have nothing to do that matters.
    unsafe { libc::_exit(0) }
}

/// Explains the failure of a process that ran under valgrind.
///
/// A timeout or a killed process already names its cause. Any other error is worded by `explain`, unless the scratch
/// folder turns out to be full.
pub fn explain_valgrind_failure(error: Error, explain: impl FnOnce(Error) -> Error) -> Error {
    if error.is::<ValgrindTimedOut>() || error.is::<WorkerKilled>() {
        error
    } else {
        scratch::blame_full_disk(explain(error))
    }
}
