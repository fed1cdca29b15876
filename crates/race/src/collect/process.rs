//! A rival's executable, running with the user's rights. It is stopped, with all that it has started, unless it has an order.

use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::board::{Answer, Board, Order, Stage, Task};
use super::guard::{self, Guard};
use vtable_system::supervisor::{Capture, Child, STDERR_BYTES};

/// A rival at one size.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub name: &'a str,
    pub program: &'a Path,
    pub size: u64,
    /// Links take turns at the places in a cache line where the heap can start.
    pub link: usize,
    /// How long a set-up or a pass may take.
    pub timeout: Duration,
}

pub struct Process {
    pub id: Pid,
    pub board: Arc<Board>,
    name: String,
    size: u64,
    guard: Guard,
    stderr: Option<Capture>,
    /// Dropping this kills the rival without running its exit handlers, which could spend long freeing its state.
    child: Child,
}

impl Start<'_> {
    pub fn spawn(self) -> Result<Process> {
        self.spawn_with(|command| command)
    }

    pub fn spawn_with(self, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Result<Process> {
        let board = Arc::new(Board::new(Order { quarter: self.link as u64 % 4, ..Order::default() })?);
        let mut command = Command::new(self.program);
        command.arg(board.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        // SAFETY: the closure makes one system call, so that a crash leaves no file behind.
        unsafe { command.pre_exec(|| Ok(setrlimit(Resource::RLIMIT_CORE, 0, 0)?)) };
        let mut child = Child::spawn(adjust(&mut command)).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => {
                anyhow!(
                    "can't start {}: TMPDIR is mounted noexec, and must be set to another folder",
                    self.name
                )
            }
            _ => anyhow!("can't start {}: {error}", self.name),
        })?;
        let id = child.id();
        let stderr = Some(Capture::start(child.stderr.take().expect("it is piped"), STDERR_BYTES)?);
        let guard = Guard::start(self.name, id, board.clone(), self.timeout)?;
        let mut process =
            Process { id, board, name: self.name.into(), size: self.size, guard, stderr, child };
        process.wait(Task::Nothing)?;
        Ok(process)
    }
}

impl Process {
    pub fn ask(&mut self, order: Order) -> Result<Answer> {
        self.board.post(Order { size: self.size, ..order }, Stage::Running);
        self.child.signal(Signal::SIGCONT);
        self.wait(order.task).map(|()| self.board.answer())
    }

    /// Returns what that took.
    pub fn set_up(&mut self, seed: u64) -> Result<Duration> {
        Ok(Duration::from_nanos(self.ask(Order { task: Task::SetUp, seed, ..Order::default() })?.nanos))
    }

    pub fn run(&mut self, passes: u64) -> Result<Answer> {
        self.ask(Order { task: Task::Run, passes, ..Order::default() })
    }

    /// Of the first pass on a new state.
    pub fn checksum(&mut self, seed: u64) -> Result<u64> {
        self.set_up(seed)?;
        Ok(self.run(1)?.checksum)
    }

    pub fn private_bytes(&self) -> u64 {
        vtable_system::private_bytes(self.id.as_raw() as u32).unwrap_or(0)
    }

    /// Moves all its threads.
    pub fn pin(&self, cpu: usize) {
        for thread in vtable_system::threads(self.id) {
            // The timer has just gone there itself.
            let _ = vtable_timer::pin_thread(thread.as_raw(), cpu);
        }
    }

    fn wait(&mut self, task: Task) -> Result<()> {
        loop {
            let status = self.child.wait();
            if status.is_some_and(|status| status.success()) && task == Task::End {
                return Ok(());
            }
            if status.is_none_or(|status| status.stopped_signal().is_none()) {
                return Err(self.blame(status));
            }
            if self.board.stage().is_none() {
                // The rival has stopped itself, and this stops any processes that it has started.
                self.child.signal(Signal::SIGSTOP);
                return Ok(());
            }
            // Something else has stopped the rival in the middle of its task.
            kill(self.id, Signal::SIGCONT)?;
        }
    }

    fn blame(&mut self, ending: Option<ExitStatus>) -> Error {
        self.child.signal(Signal::SIGKILL);
        if let Some(reason) = self.guard.stop() {
            return reason;
        }
        let printed = self.stderr.take().and_then(|stderr| stderr.finish().ok()).unwrap_or_default();
        guard::blame(&self.name, self.board.stage(), ending, &printed.text())
    }
}

impl Drop for Process {
    /// The guard must stop watching before the rival's process id is freed.
    fn drop(&mut self) {
        self.guard.stop();
    }
}
