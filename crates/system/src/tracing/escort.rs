//! Protects the sleepers of a process with several threads from signals that a sibling steals.
//!
//! An ignored signal wakes a traced thread, which normally stops to take it, and that stop is where its call is
//! repaired. But a thread that we resume passes through signal delivery, and takes any signal that is waiting for its
//! process. If it gets there first, the woken thread finds nothing to stop for, and returns `EINTR` to the program.
//!
//! Each sample resumes a thread, so a sampler interrupts each such sleep itself. Its repair then escorts the call with
//! `PTRACE_SYSCALL`, whose stop at the exit can't be skipped. Tracing every call in that way would be simpler, but
//! would make a program that makes many calls several times slower, and change the profile that we are there to take.
//!
//! A tracer that only follows a process has less at stake. It leaves once a signal could be stolen.

use std::collections::HashSet;

use nix::unistd::Pid;

use super::ptrace::Stop;
use super::signals;
use super::tracee::{Sighting, Tracees};
use crate::proc;

/// Returns the processes in which a thread has a sibling to steal from it.
pub fn exposed_processes(tracees: &Tracees) -> HashSet<Pid> {
    let siblings = tracees.values().filter(|tracee| tracee.id != tracee.process);
    siblings.map(|tracee| tracee.process).collect()
}

/// If a thread that is about to be resumed would steal a signal, makes sure that the one which it woke stops anyway.
///
/// Only the `signalled` processes are checked, which have had an ignored signal before.
pub fn guard_siblings(resumed: &[Pid], signalled: &HashSet<Pid>, tracees: &mut Tracees) {
    let resumed = resumed.iter().filter_map(|thread| tracees.get(thread));
    let possible_thieves = resumed.filter(|tracee| tracee.stop != Some(Stop::SystemCall));
    let processes: HashSet<Pid> = possible_thieves.map(|tracee| tracee.process).collect();
    for &process in processes.intersection(signalled) {
        if proc::status(process).is_some_and(|status| status.threads > 1 && signals::has_shared(&status)) {
            interrupt_exposed_threads(process, tracees);
        }
    }
}

/// Interrupts each thread that is awake, or is asleep in a call that a signal could spoil and that we can repair.
pub fn interrupt_exposed_threads(process: Pid, tracees: &mut Tracees) {
    for tracee in tracees.values_mut() {
        if tracee.process != process || !tracee.is_free() || tracee.is_escorted() {
            continue;
        }
        match tracee.poll() {
            Sighting::Asleep => tracee.escort_sleep(),
            Sighting::Running | Sighting::Other => tracee.interrupt(),
        }
    }
}
