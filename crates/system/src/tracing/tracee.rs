//! The state of one traced thread, and what to do at each of its stops so that the program doesn't notice them.
//!
//! A stop is one of two kinds. Either the program wouldn't have had it alone, and an interrupted system call then gets
//! a `Repair`. Or it is for a real signal, and the interruption stands. A call under repair is said to be escorted: the
//! tracer follows it with `PTRACE_SYSCALL` until it ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nix::sys::ptrace::{getregs, interrupt, setregs};
use nix::unistd::Pid;
use procfs::process::Status;

use super::call::{self, EINTR, ERESTARTNOHAND, NO_CALL, SystemCall};
use super::ptrace::{self, Registers, Resume, Stop};
use super::repair::{Repair, RepairProgress};
use super::signals;
use super::sleep::{self, Activity, Sleep};
use super::transfer::Transfer;
use super::waits::{Timeout, Wait, always_restarts, reads_pipe};
use crate::proc;

/// A wait whose timeout is at most this long would end during most holds and spoil them. Its thread is stopped at once.
const SHORT_TIMEOUT: Duration = Duration::from_secs(1);

/// The threads of one tracer, by their ids.
pub type Tracees = BTreeMap<Pid, Tracee>;

pub struct Tracee {
    pub id: Pid,
    pub process: Pid,
    /// The stop that it is in, until we resume it.
    pub stop: Option<Stop>,
    /// When we interrupted it, if it has yet to stop for that.
    pub interrupted_at: Option<Instant>,
    /// Whether that interrupt is for a sample.
    pub is_sample_due: bool,
    /// Whether it has gone on from its `Exit` stop, and so will never stop again.
    pub is_exiting: bool,
    /// The thread's latest sleep, and whether it has been seen running since.
    sleep: Option<Sleep>,
    has_woken: bool,
    /// Whether we have decided that this sleep needs no escort.
    is_sleep_harmless: bool,
    repair: Option<Repair>,
    /// Whether a `SIGPIPE` is coming that only our continuation has raised.
    expects_extra_sigpipe: bool,
}

/// What a poll has found a thread doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Sighting {
    Running,
    Asleep,
    Other,
}

impl Tracee {
    pub fn new(id: Pid, process: Pid) -> Self {
        Self {
            id,
            process,
            stop: None,
            interrupted_at: None,
            is_sample_due: false,
            is_exiting: false,
            sleep: None,
            has_woken: false,
            is_sleep_harmless: false,
            repair: None,
            expects_extra_sigpipe: false,
        }
    }

    /// Makes the record of a thread that has just been seized, and may have been asleep for a long time.
    pub fn seized(id: Pid, process: Pid) -> Self {
        let mut tracee = Self::new(id, process);
        tracee.poll();
        if let Some(sleep) = &mut tracee.sleep {
            sleep.backdate(id);
        }
        tracee
    }

    /// Whether it is going about its own business, with no stop in progress or on its way.
    pub fn is_free(&self) -> bool {
        self.stop.is_none() && self.interrupted_at.is_none() && !self.is_exiting
    }

    /// Whether we follow its present call with `PTRACE_SYSCALL`, and so will see it end.
    pub fn is_escorted(&self) -> bool {
        self.repair.is_some()
    }

    /// Whether the program could notice if we stopped tracing this thread without stopping it first.
    pub fn is_busy(&self) -> bool {
        // A thread that loses its tracer while it is stopped at a call's entry has that call interrupted.
        let is_repairing =
            self.repair.as_ref().is_some_and(|repair| repair.is_needed() || !repair.is_in_flight);
        !self.is_exiting && (is_repairing || self.interrupted_at.is_some() || self.expects_extra_sigpipe)
    }

    /// Returns the sleep that it was in at the latest poll.
    pub fn sleep(&self) -> Option<&Sleep> {
        self.sleep.as_ref().filter(|_| !self.has_woken)
    }

    /// Whether it is still in the sleep that it was in at the latest poll.
    pub fn has_slept_on(&self) -> bool {
        self.sleep().is_some_and(|sleep| sleep::run_count(self.id) == Some(sleep.run_count))
    }

    pub fn poll(&mut self) -> Sighting {
        let Some(run_count) = sleep::run_count(self.id) else {
            self.sleep = None;
            return Sighting::Other;
        };
        if self.sleep().is_some_and(|sleep| sleep.run_count == run_count) {
            return Sighting::Asleep;
        }
        match Activity::of(self.id, run_count) {
            Activity::Asleep(sleep) => {
                self.sleep = Some(sleep);
                self.has_woken = false;
                self.is_sleep_harmless = false;
                Sighting::Asleep
            }
            // The sleep stays on record, since a signal may have ended it, and the stop for that is yet to come.
            Activity::Running => {
                self.has_woken = true;
                Sighting::Running
            }
            Activity::Other => {
                self.has_woken = true;
                Sighting::Other
            }
        }
    }

    pub fn interrupt(&mut self) {
        if self.is_free() && interrupt(self.id).is_ok() {
            self.interrupted_at = Some(Instant::now());
        }
    }

    /// Interrupts a call that has reached its original deadline.
    pub fn enforce_deadline(&mut self) {
        let in_flight = self.repair.as_ref().filter(|repair| repair.is_in_flight);
        if in_flight.and_then(Repair::deadline).is_some_and(|deadline| deadline <= Instant::now()) {
            self.interrupt();
        }
    }

    /// Interrupts a sleep that a signal could spoil, if we can repair it. The repair then escorts the call to its end.
    pub fn escort_sleep(&mut self) {
        let Some(Sleep { call, .. }) = self.sleep().filter(|_| !self.is_sleep_harmless) else { return };
        let can_be_spoilt = !always_restarts(call)
            && (Wait::of(self.id, call).is_some() || Transfer::of(self.id, call).is_some());
        if can_be_spoilt {
            self.interrupt();
        } else {
            self.is_sleep_harmless = true;
        }
    }

    /// Whether a hold should leave this thread asleep, because a stop would take a long repair or might be noticed.
    pub fn is_better_left_asleep(&self) -> bool {
        let Some(Sleep { call, .. }) = self.sleep() else { return false };
        if always_restarts(call) || reads_pipe(self.id, call) {
            return false;
        }
        let may_be_partly_done = Transfer::of(self.id, call).is_some();
        match Wait::of(self.id, call).map(|wait| wait.timeout) {
            Some(Timeout::None) => may_be_partly_done,
            Some(Timeout::After(length)) => length > SHORT_TIMEOUT,
            Some(Timeout::Unread { .. }) | None => true,
        }
    }

    /// Returns the registers of a stopped thread as the program knows them, without the changes of a repair.
    pub fn program_registers(&self) -> Option<Registers> {
        match &self.repair {
            Some(repair) => Some(repair.registers),
            None => getregs(self.id).ok(),
        }
    }

    /// Handles a stop that the program wouldn't have had alone: one for our interrupt, or for an ignored signal.
    pub fn hide_disturbance(&mut self, registers: Registers) {
        let sleep = self.sleep.take();
        if self.repair.is_some() {
            return;
        }
        let Some(call) = SystemCall::returning(&registers) else {
            return self.restart_32_bit_call(registers);
        };
        let began = sleep.filter(|sleep| self.was_woken_from(sleep, &call)).map(|sleep| sleep.since);
        self.repair = Repair::start(self.id, call, registers, began);
    }

    /// An event loop makes the same call again and again, so the call alone doesn't identify a sleep.
    fn was_woken_from(&self, sleep: &Sleep, call: &SystemCall) -> bool {
        if sleep.call != *call {
            return false;
        }
        let Some(status) = proc::status(self.id) else { return false };
        // A thread that was seen running has gone on to a new call, unless it was on its way to take a signal.
        let has_signal = matches!(self.stop, Some(Stop::Signal(_))) || signals::has_deliverable(&status);
        sleep.led_to_stop(call, &status) && (!self.has_woken || has_signal)
    }

    /// Our tables don't cover the calls of 32-bit programs. One that has failed for our sake is just made again.
    fn restart_32_bit_call(&self, registers: Registers) {
        let has_failed = call::is_in_system_call(&registers) && registers.rax as i32 == EINTR as i32;
        if has_failed && !call::is_64_bit(&registers) {
            _ = setregs(self.id, Registers { rax: ERESTARTNOHAND as u64, ..registers });
        }
    }

    /// Handles a stop for a signal that would have interrupted the thread alone too. The result of its call then
    /// stands.
    pub fn accept_interruption(&mut self, registers: Registers) {
        self.sleep = None;
        if let Some(repair) = self.repair.take() {
            return repair.abandon();
        }
        let result = registers.rax as i64;
        if SystemCall::returning(&registers).is_some() && (result == EINTR || result > 0) {
            // Further stops may come before the thread returns, as for `SIGCONT`. They mustn't repair this result.
            _ = setregs(self.id, Registers { orig_rax: NO_CALL, ..registers });
        }
    }

    /// Handles a stop at the entry or the exit of a call that is being repaired.
    pub fn advance_repair(&mut self, registers: &Registers) {
        self.sleep = None;
        let Some(repair) = &mut self.repair else { return };
        let outcome = repair.at_system_call(registers);
        if outcome != RepairProgress::Unfinished {
            self.repair = None;
        }
        if outcome == RepairProgress::FinishedWithSigpipe {
            let is_raised = |status: Status| signals::is_deliverable(&status, libc::SIGPIPE);
            self.expects_extra_sigpipe = proc::status(self.id).is_some_and(is_raised);
        }
    }

    /// Returns true, once, for the `SIGPIPE` that a continuation has raised.
    pub fn take_extra_sigpipe(&mut self, signal: i32) -> bool {
        signal == libc::SIGPIPE && std::mem::take(&mut self.expects_extra_sigpipe)
    }

    /// Lets a stopped thread go on. With `may_detach`, it is no longer traced if we can, and this then returns true.
    pub fn resume(&mut self, may_detach: bool) -> bool {
        let Some(stop) = self.stop.take() else { return false };
        let signal = if let Stop::Signal(signal) = stop { signal } else { 0 };
        // Detaching sets the thread's flag for a pending signal, which would interrupt a call that it is entering.
        let is_repairing =
            self.repair.as_ref().is_some_and(|repair| repair.is_needed() || repair.is_in_flight);
        if may_detach && !is_repairing && !self.expects_extra_sigpipe {
            ptrace::resume(self.id, Resume::Untraced, signal);
            return true;
        }
        self.is_exiting = stop == Stop::Exit;
        let how = match &mut self.repair {
            Some(repair) if !self.is_exiting => {
                repair.note_resumption();
                Resume::UntilSystemCall
            }
            _ if stop == Stop::Group => Resume::Suspended,
            _ => Resume::Freely,
        };
        ptrace::resume(self.id, how, signal);
        false
    }
}
