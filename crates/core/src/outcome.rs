//! How a user's command ended, when it was run to be profiled or weighed.

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

/// A shell reports a death by signal as this number plus the signal's.
const SIGNAL_STATUS_BASE: i32 = 128;

/// How a command ended, and the CPU time that it took.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CommandOutcome {
    pub ending: ProcessEnding,
    /// Whether vtable-bench received Ctrl-C, or a similar signal, while the command ran.
    pub is_interrupted: bool,
    /// The CPU time in user mode, summed over all of the command's threads and processes.
    pub user_seconds: f64,
    /// The CPU time in the kernel, summed likewise.
    pub system_seconds: f64,
}

impl CommandOutcome {
    /// Returns whether the command failed by itself. An interruption is no failure, since Ctrl-C is the normal way to
    /// end the profile of a server.
    pub fn has_failed(&self) -> bool {
        !self.is_interrupted && self.ending != ProcessEnding::Exit(0)
    }

    /// Says what went wrong, in words that can follow "the command". Returns `None` if the command succeeded without
    /// being interrupted.
    pub fn describe_abnormal_end(&self) -> Option<String> {
        let status = self.ending.shell_status();
        let description = match self.ending {
            ProcessEnding::Exit(_) if self.is_interrupted => {
                format!("was interrupted, and ended with exit status {status}")
            }
            ProcessEnding::Exit(0) => return None,
            ProcessEnding::Exit(_) => format!("failed, with exit status {status}"),
            ProcessEnding::Signal(number) => {
                let verb = if self.is_interrupted { "interrupted" } else { "killed" };
                format!("was {verb} by {}, with exit status {status}", describe_signal(number))
            }
        };
        Some(description)
    }
}

/// Returns a phrase such as "signal 11 (SIGSEGV)". A real-time signal has no name, and gets only its number.
fn describe_signal(number: i32) -> String {
    match Signal::try_from(number) {
        Ok(name) => format!("signal {number} ({name})"),
        Err(_) => format!("signal {number}"),
    }
}

/// The way in which a process ended.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProcessEnding {
    /// The process exited with this status.
    Exit(i32),
    /// The signal with this number killed the process.
    Signal(i32),
}

impl ProcessEnding {
    /// Returns the exit status that a shell would give in `$?`.
    pub fn shell_status(self) -> i32 {
        match self {
            Self::Exit(status) => status,
            Self::Signal(number) => number.saturating_add(SIGNAL_STATUS_BASE),
        }
    }
}
