//! One child process, together with the process group that it leads.
//!
//! A group of its own keeps the terminal's signals from the child, and lets one signal reach all that it
//! has started. Waiting goes through `wait4`, and not `std::process::Child`, since callers need to hear
//! of stops, and to know the resources that a process used.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::unistd::{ForkResult, Pid, fork, setpgid};

use super::capture::{Capture, STDERR_BYTES};
use crate::{os, spawn_unpinned};

/// The argument with which `wait4` waits for any child.
pub(super) const ANY_CHILD: Pid = Pid::from_raw(-1);
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);
const STDOUT_BYTES: usize = 64 << 20;

/// Dropping this kills the child and its process group. The keeper kills whatever has left the group.
pub struct Child {
    id: Pid,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

/// The news that a process has stopped or ended. The figures include the children that it waited for.
#[derive(Clone, Copy)]
pub struct StatusChange {
    pub process: Pid,
    pub status: ExitStatus,
    pub at: Instant,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl StatusChange {
    pub fn is_stop(&self) -> bool {
        self.status.stopped_signal().is_some()
    }
}

impl Child {
    /// The child is also killed if the calling thread ends.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: `prepare_new_process` only makes system calls, which is allowed after a fork.
        let spawned = unsafe { command.pre_exec(|| Ok(prepare_new_process()?)) }.spawn()?;
        let id = Pid::from_raw(spawned.id() as i32);
        Ok(Self { id, stdin: spawned.stdin, stdout: spawned.stdout, stderr: spawned.stderr })
    }

    /// Starts a copy of this process, which calls `body` and then exits with the status 1.
    ///
    /// # Safety
    ///
    /// `body` may only make system calls, since another thread may have held a lock during the fork.
    pub unsafe fn fork(body: impl FnOnce() -> nix::Result<()>) -> nix::Result<Self> {
        // SAFETY: the child only makes system calls, as the caller has promised.
        if let ForkResult::Parent { child } = unsafe { fork() }? {
            return Ok(Self { id: child, stdin: None, stdout: None, stderr: None });
        }
        let _ = prepare_new_process().and_then(|()| body());
        // SAFETY: this skips the exit handlers, which are the parent's.
        unsafe { libc::_exit(1) }
    }

    pub fn id(&self) -> Pid {
        self.id
    }

    /// Signals the whole process group, and returns whether any process was left to get the signal.
    pub fn signal(&self, signal: Signal) -> bool {
        killpg(self.id, signal).is_ok()
    }

    /// Blocks until the child stops or ends. Returns `None` if its end has been reported already.
    pub fn wait(&self) -> Option<ExitStatus> {
        wait_for(self.id, libc::WUNTRACED).map(|change| change.status)
    }

    /// Waits for any of our children in this one's process group. `options` are those of `wait4`.
    pub(super) fn wait_for_group(&self, options: i32) -> Option<StatusChange> {
        wait_for(Pid::from_raw(-self.id.as_raw()), options)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let is_unreaped = peek(self.id).is_ok();
        // The child may have moved to another process group.
        if is_unreaped && kill(self.id, Signal::SIGKILL).is_ok() {
            while wait_for(self.id, 0).is_some_and(|change| change.is_stop()) {}
        }
    }
}

/// Fails if `process` is no longer a child of ours.
fn peek(process: Pid) -> nix::Result<()> {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeros is a valid `siginfo_t`, and the call only fills it in.
    let result =
        unsafe { libc::waitid(libc::P_PID, process.as_raw() as _, &mut std::mem::zeroed(), options) };
    Errno::result(result).map(drop)
}

/// Runs in a new child, before its program starts.
fn prepare_new_process() -> nix::Result<()> {
    setpgid(Pid::this(), Pid::this())?;
    // The stopwatch keeps this signal blocked, and a child would inherit that.
    SigSet::from(Signal::SIGCONT).thread_unblock()?;
    os::die_with_parent()
}

/// Calls `wait4`, and returns `None` if there is nothing to report.
///
/// nix's own `waitpid` gives no resource usage, and fails on a real-time signal.
pub(super) fn wait_for(which: Pid, options: i32) -> Option<StatusChange> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    let process = loop {
        // SAFETY: the call only writes the status and the usage.
        match Errno::result(unsafe { libc::wait4(which.as_raw(), &mut status, options, &mut usage) }) {
            Err(Errno::EINTR) => {}
            Ok(0) | Err(_) => return None,
            Ok(process) => break Pid::from_raw(process),
        }
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, 1000 * time.tv_usec as u32);
    Some(StatusChange {
        process,
        status: ExitStatus::from_raw(status),
        at: Instant::now(),
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: 1024 * usage.ru_maxrss as u64,
    })
}

/// The stops and the end of one child. A thread waits for them, so each has its exact time.
pub(super) struct StatusChanges(Receiver<StatusChange>);

impl StatusChanges {
    pub fn of(process: Pid) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        spawn_unpinned(move || {
            while let Some(change) = wait_for(process, libc::WUNTRACED) {
                if sender.send(change).is_err() || !change.is_stop() {
                    return;
                }
            }
        })?;
        Ok(Self(receiver))
    }

    /// Returns the child's end, or `None` if it doesn't end within `time`.
    pub fn wait_for_end(&self, time: Duration) -> Result<Option<StatusChange>> {
        let deadline = Instant::now() + time;
        loop {
            let change = match self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(change) => change,
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => bail!("its exit status was lost"),
            };
            match change.status.stopped_signal() {
                None => return Ok(Some(change)),
                Some(libc::SIGTTIN | libc::SIGTTOU) => {
                    bail!(
                        "it tried to use the terminal, which a background process can't do: have it read its input \
                         from a file"
                    )
                }
                Some(_) => {}
            }
        }
    }
}

/// Runs a tool to its end, with `input` as its standard input.
///
/// `check` is called often, and the tool is killed if it fails.
pub fn run(command: &mut Command, input: &[u8], mut check: impl FnMut() -> Result<()>) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        Child::spawn(command).with_context(|| format!("can't start {}", command.get_program().display()))?;
    let stdout = Capture::start(child.stdout.take().expect("it is piped"), STDOUT_BYTES)?;
    let stderr = Capture::start(child.stderr.take().expect("it is piped"), STDERR_BYTES)?;
    let mut stdin = child.stdin.take().expect("it is piped");
    let input = input.to_vec();
    // A failure to write is no error of ours: a tool that doesn't read its input will say why.
    spawn_unpinned(move || stdin.write_all(&input))?;

    let changes = StatusChanges::of(child.id())?;
    let status = loop {
        match changes.wait_for_end(BETWEEN_CHECKS)? {
            Some(end) => break end.status,
            None => check()?,
        }
    };
    drop(child);
    Ok(Output { status, stdout: stdout.finish()?.tail, stderr: stderr.finish()?.tail })
}
