//! Runs a line that the user typed, and measures that line alone.
//!
//! Two things would spoil the figures. A process's peak memory starts at that of its parent, so a
//! direct child would be charged with this program's memory. And the shell takes time to start.
//! So a first shell starts a second, which kills the first and thereby becomes our adopted child.
//! The second shell then stops itself, and the clock starts when we let it go on.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

use super::capture::{Capture, Printed};
use super::child::{Child, StatusChange, StatusChanges, wait_for};
use super::tree;
use crate::os;

/// Waking more often could disturb what is being timed.
pub const BETWEEN_CHECKS: Duration = Duration::from_millis(100);
/// How much of the end of each stream is kept.
const KEPT_BYTES: usize = 4 << 20;

/// A shell, and all that it starts.
pub struct ShellJob {
    /// The first shell, whose process group holds the whole job.
    group: Child,
    stdout: Capture,
    stderr: Capture,
    /// The latest news of the second shell.
    latest: StatusChange,
    /// `None` if the second shell couldn't parse the line, and so never stopped.
    changes: Option<StatusChanges>,
    /// The CPU time that the second shell took to start.
    start_up_cpu: Duration,
    started: Option<Instant>,
}

/// The outcome of a job.
pub struct ShellOutcome {
    pub elapsed: Duration,
    pub cpu: Duration,
    /// The peak memory of its largest process.
    pub peak_bytes: u64,
    /// Whether some of its processes were still running when the line ended.
    pub has_leftovers: bool,
    pub status: ExitStatus,
    pub stdout: Printed,
    pub stderr: Printed,
}

/// Returns the command that [`ShellJob::start`] needs, to which the caller can add a folder and variables.
pub fn command(line: &str) -> Command {
    let second_shell = format!("kill -KILL $PPID; kill -STOP $$; {line}");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"/bin/sh -c "$0" sh; exit"#, &second_shell]);
    command
}

impl ShellJob {
    /// The line doesn't start until [`Self::resume`] is called.
    pub fn start(mut command: Command) -> Result<Self> {
        os::adopt_orphans()?;
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Child::spawn(&mut command).context("can't start a shell")?;
        let stdout = Capture::start(group.stdout.take().expect("it is piped"), KEPT_BYTES)?;
        let stderr = Capture::start(group.stderr.take().expect("it is piped"), KEPT_BYTES)?;

        let first_shell = wait_for(group.id(), 0).context("the shell's exit status was lost")?;
        let latest = group.wait_for_group(libc::WUNTRACED).unwrap_or(first_shell);
        let changes = if latest.is_stop() { Some(StatusChanges::of(latest.process)?) } else { None };
        Ok(Self { group, stdout, stderr, latest, changes, start_up_cpu: latest.cpu, started: None })
    }

    pub fn resume(&mut self) {
        self.started.get_or_insert_with(Instant::now);
        self.group.signal(Signal::SIGCONT);
    }

    pub fn pause(&self) {
        self.group.signal(Signal::SIGSTOP);
    }

    /// Returns whether the line ends within `time`.
    pub fn wait(&mut self, time: Duration) -> Result<bool> {
        if let Some(changes) = &self.changes
            && self.latest.is_stop()
            && let Some(end) = changes.wait_for_end(time)?
        {
            self.latest = end;
        }
        Ok(!self.latest.is_stop())
    }

    /// Counts the job's threads that are running, or would be if they had a CPU.
    pub fn busy_threads(&self) -> usize {
        os::busy_threads(self.group.id())
    }

    pub fn has_succeeded(&self) -> bool {
        self.latest.status.success()
    }

    /// Call this once the line has ended. It kills whatever this job, or any other, has left running.
    pub fn finish(self) -> Result<ShellOutcome> {
        let mut ended = vec![self.latest];
        while let Some(orphan) = self.group.wait_for_group(libc::WNOHANG) {
            ended.push(orphan);
        }
        let has_leftovers = self.group.signal(Signal::SIGKILL);
        tree::kill_descendants();

        let cpu: Duration = ended.iter().map(|process| process.cpu).sum();
        let started = self.started.unwrap_or(self.latest.at);
        Ok(ShellOutcome {
            elapsed: self.latest.at.saturating_duration_since(started),
            cpu: cpu.saturating_sub(self.start_up_cpu),
            peak_bytes: ended.iter().map(|process| process.peak_bytes).fold(0, u64::max),
            has_leftovers,
            status: self.latest.status,
            stdout: self.stdout.finish()?,
            stderr: self.stderr.finish()?,
        })
    }
}
