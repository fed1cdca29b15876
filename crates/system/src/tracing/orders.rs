//! What a tracer's thread and the rest of this program say to each other.

use std::sync::mpsc::Sender;

use anyhow::Result;
use nix::unistd::Pid;

use super::hold::{HeldThread, HoldState};
use super::ptrace::Registers;

/// Receives the samples of a traced command, on the tracer's thread.
pub trait Sampler: Send {
    /// The thread is stopped in its own code, with these registers.
    fn sample(&mut self, thread: Pid, registers: &Registers);

    /// The thread has ended, or runs a new program.
    fn forget(&mut self, thread: Pid);
}

/// Why a process is traced between holds.
pub enum Purpose {
    /// The process needn't be traced, so the engine leaves as soon as it can.
    None,
    /// The process is stopped as it exits, until its tracer is dropped. A `Notice` says when that ends.
    Follow(Sender<Notice>),
    /// The process's running threads are sampled, and so are those of its descendants.
    Sample(Box<dyn Sampler>),
}

/// What the engine reports of a process that it follows.
pub enum Notice {
    /// The process is about to end, and waits until its tracer is dropped.
    Exiting(Pid),
    /// The process runs a new program, and is no longer traced.
    Replaced(Pid),
    /// The process has several threads and has had an ignored signal. It is no longer traced, since more may come.
    Signalled(Pid),
}

pub enum EngineOrder {
    Attach(Purpose, Sender<Result<()>>),
    /// The reply comes once all the threads stand still.
    Hold(Sender<Result<Vec<HeldThread>>>),
    Check(Sender<HoldState>),
    /// This ends a hold. A followed process that is exiting stays stopped.
    Release,
    Leave,
}
