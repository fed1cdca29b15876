//! Starts a rival's executable, and gives orders to the driver in it. `board` describes the protocol.
//!
//! The rival runs with the user's rights. Between orders it is stopped, along with every process that it has started.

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
use vtable_system::supervisor::{Capture, Child, STDERR_BYTES};

use super::board::{Board, DriverAnswer, DriverOrder, DriverStage, DriverTask};
use super::guard::{self, RivalGuard};

/// All that is needed to start one executable of a rival at one size.
#[derive(Clone, Copy)]
pub struct RivalLaunch<'a> {
    pub name: &'a str,
    pub program: &'a Path,
    pub size: u64,
    /// The number of the link order. Link orders take turns at the places in a cache line where the heap can start.
    pub link_order: usize,
    /// How long a set-up or a pass may take.
    pub timeout: Duration,
}

/// A rival's process, which is stopped whenever none of these methods is running.
pub struct RivalProcess {
    pub id: Pid,
    pub board: Arc<Board>,
    name: String,
    size: u64,
    guard: RivalGuard,
    stderr: Option<Capture>,
    /// Dropping this kills the rival without running its exit handlers, which could spend long freeing its state.
    child: Child,
}

impl RivalLaunch<'_> {
    pub fn spawn(self) -> Result<RivalProcess> {
        self.spawn_with(|command| command)
    }

    /// Starts the process, after `adjust` has changed its command, and waits until the driver is ready for orders.
    pub fn spawn_with(self, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Result<RivalProcess> {
        let heap_shift = self.link_order as u64 % 4;
        let board = Arc::new(Board::new(DriverOrder { heap_shift, ..DriverOrder::default() })?);
        let mut command = Command::new(self.program);
        command.arg(board.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        // A rival that crashes should leave no core dump behind.
        // SAFETY: the closure only makes one system call, which is safe between `fork` and `exec`.
        unsafe { command.pre_exec(|| Ok(setrlimit(Resource::RLIMIT_CORE, 0, 0)?)) };
        let mut child = Child::spawn(adjust(&mut command)).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => {
                anyhow!(
                    "can't start {}: permission was denied, probably because the folder for temporary files is \
                     mounted noexec. Set TMPDIR to another folder",
                    self.name
                )
            }
            _ => anyhow!("can't start {}: {error}", self.name),
        })?;
        let id = child.id();
        let stderr = Some(Capture::start(child.stderr.take().expect("it is piped"), STDERR_BYTES)?);
        let guard = RivalGuard::start(self.name, id, board.clone(), self.timeout)?;
        let mut process =
            RivalProcess { id, board, name: self.name.into(), size: self.size, guard, stderr, child };
        process.wait(DriverTask::Nothing)?;
        Ok(process)
    }
}

impl RivalProcess {
    /// Has the driver carry out an order, and returns its answer.
    pub fn ask(&mut self, order: DriverOrder) -> Result<DriverAnswer> {
        self.board.post(DriverOrder { size: self.size, ..order }, DriverStage::Running);
        self.child.signal(Signal::SIGCONT);
        self.wait(order.task)?;
        Ok(self.board.answer())
    }

    /// Builds a new state, and returns the time that this took.
    pub fn set_up(&mut self, seed: u64) -> Result<Duration> {
        Ok(Duration::from_nanos(
            self.ask(DriverOrder { task: DriverTask::SetUp, seed, ..DriverOrder::default() })?.nanos,
        ))
    }

    pub fn run(&mut self, passes: u64) -> Result<DriverAnswer> {
        self.ask(DriverOrder { task: DriverTask::Run, passes, ..DriverOrder::default() })
    }

    /// Builds a new state, and returns the checksum of the first pass on it.
    pub fn checksum(&mut self, seed: u64) -> Result<u64> {
        self.set_up(seed)?;
        Ok(self.run(1)?.checksum)
    }

    pub fn private_bytes(&self) -> u64 {
        vtable_system::private_bytes(self.id.as_raw() as u32).unwrap_or(0)
    }

    /// Pins all the process's threads to one CPU.
    pub fn pin(&self, cpu: usize) {
        for thread in vtable_system::threads(self.id) {
            // The timer has just pinned itself to this CPU, so the CPU is allowed.
            let _ = vtable_timer::pin_thread_to_cpu(thread.as_raw(), cpu);
        }
    }

    /// Waits until the driver has done its task. Fails if the process ends, unless that was the task.
    fn wait(&mut self, task: DriverTask) -> Result<()> {
        loop {
            let status = self.child.wait();
            if status.is_some_and(|status| status.success()) && task == DriverTask::End {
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

    /// Kills whatever is left of the rival, and returns the error that says what became of it.
    fn blame(&mut self, ending: Option<ExitStatus>) -> Error {
        self.child.signal(Signal::SIGKILL);
        if let Some(reason) = self.guard.stop() {
            return reason;
        }
        let printed = self.stderr.take().and_then(|stderr| stderr.finish().ok()).unwrap_or_default();
        guard::blame(&self.name, self.board.stage(), ending, &printed.text())
    }
}

impl Drop for RivalProcess {
    /// The guard must stop watching before the rival's process id is freed.
    fn drop(&mut self) {
        self.guard.stop();
    }
}
