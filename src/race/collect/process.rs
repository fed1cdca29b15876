//! A rival's executable, running with the user's rights. It is stopped, with all that it has started, unless it has an order.

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::board::{Answer, Board, Order, Stage, Task};
use super::guard::{self, Guard};
use crate::system::{self, child};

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
    /// All that it wrote to standard error, once it has ended.
    complaint: Option<JoinHandle<io::Result<Vec<u8>>>>,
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
        let mut child = child::start(adjust(&mut command)).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => {
                anyhow!("TMPDIR is mounted noexec, and must be set to another folder")
            }
            _ => error.into(),
        });
        let child = child.as_mut().map_err(|error| anyhow!("can't start {}: {error}", self.name))?;
        let (id, stderr) = (Pid::from_raw(child.id() as i32), child.stderr.take().expect("it is piped"));
        let (name, guard) = (self.name.into(), Guard::default());
        let mut process = Process { id, board, name, size: self.size, guard, complaint: None };
        let listen = move || {
            // Otherwise it would take its time from the rival that prints.
            let _ = vtable_timer::unpin();
            child::last_of(stderr, child::COMPLAINT_BYTES)
        };
        process.complaint = Some(Builder::new().spawn(listen).context("can't start a thread")?);
        process.guard = Guard::start(self.name, id, process.board.clone(), self.timeout)?;
        process.wait(Task::Nothing)?;
        Ok(process)
    }
}

impl Process {
    pub fn ask(&mut self, order: Order) -> Result<Answer> {
        self.board.post(Order { size: self.size, ..order }, Stage::Running);
        killpg(self.id, Signal::SIGCONT)?;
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
        system::private_bytes(self.id.as_raw() as u32).unwrap_or(0)
    }

    /// Moves all its threads.
    pub fn pin(&self, cpu: usize) {
        for thread in system::threads(self.id) {
            // The timer has just gone there itself.
            let _ = vtable_timer::pin_thread(thread.as_raw(), cpu);
        }
    }

    fn wait(&mut self, task: Task) -> Result<()> {
        loop {
            match waitpid(self.id, Some(WaitPidFlag::WUNTRACED)) {
                Ok(WaitStatus::Stopped(..)) if self.board.stage().is_none() => {
                    // It may have started other processes.
                    killpg(self.id, Signal::SIGSTOP)?;
                    return child::check_signals();
                }
                Ok(WaitStatus::Stopped(..)) => kill(self.id, Signal::SIGCONT)?,
                Ok(WaitStatus::Exited(_, 0)) if task == Task::End => return Ok(()),
                ending => return Err(self.blame(ending.ok())),
            }
        }
    }

    fn blame(&mut self, ending: Option<WaitStatus>) -> Error {
        let _ = killpg(self.id, Signal::SIGKILL);
        self.guard.stop().unwrap_or_else(|| {
            let complaint =
                self.complaint.take().and_then(|thread| thread.join().ok()?.ok()).unwrap_or_default();
            guard::blame(&self.name, self.board.stage(), ending, &String::from_utf8_lossy(&complaint))
        })
    }
}

/// Its exit handlers don't run, since they could spend long freeing its state.
impl Drop for Process {
    fn drop(&mut self) {
        self.guard.stop();
        // These fail if it has ended already.
        let _ = (killpg(self.id, Signal::SIGKILL), waitpid(self.id, None));
    }
}
