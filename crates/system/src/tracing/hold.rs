//! Keeps all the threads of a process still, so that its memory can be read as it was at one moment.
//!
//! Stopping every thread would be simplest, but each one that is asleep in a long `write` or a long timeout would then
//! need a repair for as long as that call lasts. A sleeping thread changes no memory, so such a one is left asleep, and
//! is polled instead. If it wakes after all, it is stopped, and the hold counts as disturbed.

use std::collections::BTreeSet;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use nix::errno::Errno;
use nix::unistd::Pid;
use procfs::process::Syscall;

use super::call::{RED_ZONE_BYTES, is_in_system_call};
use super::ptrace::Registers;
use super::tracee::{Tracee, Tracees};
use crate::proc;

/// A thread that hasn't stopped this long after its interrupt may be in a wait that nothing interrupts, as in `vfork`.
const STOP_PATIENCE: Duration = Duration::from_millis(100);

/// A thread that stands still.
pub struct HeldThread {
    pub id: Pid,
    pub stack_pointer: u64,
    /// Nothing below this address of its stack is in use.
    pub stack_top: u64,
    /// The values of its registers that may be pointers. Of a thread that was left asleep, only its call's arguments.
    pub registers: Vec<u64>,
}

/// What has become of a hold since all its threads stood still.
#[derive(Clone, Copy, PartialEq)]
pub enum HoldState {
    Intact,
    /// A thread that was left asleep has woken, and has run for a moment.
    Disturbed,
    /// The process has ended, or has been released because the user suspended us.
    Released,
}

#[derive(Default)]
pub struct Hold {
    /// Where to send the threads, until they all stand still.
    reply: Option<Sender<Result<Vec<HeldThread>>>>,
    left_asleep: BTreeSet<Pid>,
    /// Whether a thread has run since the reply.
    is_disturbed: bool,
}

impl Hold {
    /// Interrupts the threads that have to stop. A hold that has been disturbed can begin again.
    pub fn begin(&mut self, reply: Sender<Result<Vec<HeldThread>>>, tracees: &mut Tracees) {
        self.reply = Some(reply);
        self.left_asleep.clear();
        for tracee in tracees.values_mut().filter(|tracee| tracee.is_free()) {
            // A call that is being repaired already loses nothing by another stop.
            if !tracee.is_escorted() {
                tracee.poll();
                if tracee.is_better_left_asleep() {
                    self.left_asleep.insert(tracee.id);
                    continue;
                }
            }
            tracee.interrupt();
        }
    }

    pub fn state(&self) -> HoldState {
        if self.is_disturbed { HoldState::Disturbed } else { HoldState::Intact }
    }

    pub fn note_stop(&mut self, thread: Pid) {
        self.left_asleep.remove(&thread);
        self.is_disturbed = true;
    }

    pub fn stop_woken_sleepers(&mut self, tracees: &mut Tracees) {
        for tracee in tracees.values_mut().filter(|tracee| self.left_asleep.contains(&tracee.id)) {
            if tracee.is_free() && !tracee.has_slept_on() {
                tracee.poll();
                tracee.interrupt();
                self.is_disturbed = true;
            }
        }
    }

    pub fn reply_if_complete(&mut self, tracees: &Tracees) {
        let Some(reply) = &self.reply else { return };
        let is_recent =
            |tracee: &Tracee| tracee.interrupted_at.is_some_and(|at| at.elapsed() < STOP_PATIENCE);
        if tracees.values().any(is_recent) {
            return;
        }
        let live = tracees.values().filter(|tracee| !tracee.is_exiting);
        let Some(threads) = live.map(HeldThread::of).collect::<Option<Vec<_>>>() else { return };
        _ = reply.send(if threads.is_empty() { Err(Errno::ESRCH.into()) } else { Ok(threads) });
        self.reply = None;
        self.is_disturbed = false;
    }
}

impl HeldThread {
    /// Returns `None` if the thread is still running.
    fn of(tracee: &Tracee) -> Option<Self> {
        if tracee.stop.is_some() {
            return Some(Self::stopped(tracee.id, &tracee.program_registers()?));
        }
        if let Some(sleep) = tracee.sleep() {
            return Some(Self::blocked(tracee.id, sleep.stack_pointer, sleep.call.arguments));
        }
        // It has been interrupted, so it will stop before it runs any code of its own.
        match proc::thread(tracee.id).and_then(|folder| folder.syscall()) {
            Ok(Syscall::Running) => None,
            Ok(Syscall::Blocked { stack_pointer, argument_registers, .. }) => {
                Some(Self::blocked(tracee.id, stack_pointer, argument_registers))
            }
            // Without a stack pointer, all of its stack counts as being in use.
            _ => Some(Self::blocked(tracee.id, 0, [0; 6])),
        }
    }

    fn stopped(id: Pid, registers: &Registers) -> Self {
        let Registers { rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r12, r13, r14, r15, .. } = *registers;
        // The wrappers of system calls keep nothing in the red zone, where stale pointers lie.
        let red_zone = if is_in_system_call(registers) { 0 } else { RED_ZONE_BYTES };
        Self {
            id,
            stack_pointer: rsp,
            stack_top: rsp.saturating_sub(red_zone),
            registers: vec![rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r12, r13, r14, r15],
        }
    }

    fn blocked(id: Pid, stack_pointer: u64, arguments: [u64; 6]) -> Self {
        Self { id, stack_pointer, stack_top: stack_pointer, registers: arguments.into() }
    }
}
