//! Sees one interrupted system call through to the result that it would have had.
//!
//! The tracer meets the thread after the kernel has ended the call, and before the program has seen the result. A
//! repair puts `ERESTARTNOHAND` in its place, with the arguments for whatever is left to do, and the kernel then makes
//! that call as if it were restarting one. The repair follows it with `PTRACE_SYSCALL`. At its exit, the repair either
//! goes round again, or restores all the program's registers and gives it the whole result.
//!
//! A timeout is never rewritten. The call is made again with the whole of it, and is interrupted at its original
//! deadline, after which the program gets the call's result for a timeout. That one method serves every way of passing
//! a timeout, even as an option of a socket that other threads use.
//!
//! If a real signal comes, the repair is abandoned, and the program gets `EINTR` or the count so far, as it would
//! alone.

use std::time::{Duration, Instant};

use nix::sys::ptrace::{interrupt, setregs};
use nix::unistd::Pid;

use super::call::{EINTR, NO_CALL, RED_ZONE_BYTES, SystemCall, is_interruption};
use super::ptrace::{Registers, read_array, write_words};
use super::transfer::{SCRATCH_BYTES, Transfer};
use super::waits::{Timeout, Wait};

pub struct Repair {
    thread: Pid,
    call: SystemCall,
    /// The program's registers as the original call left them.
    pub registers: Registers,
    wait: Option<Wait>,
    transfer: Option<Transfer>,
    /// When the call began to wait. A call that we caught as it began counts from the time that it is made again.
    began: Option<Instant>,
    /// Whether the call has been made again after it had waited, so that the kernel's timer would end it too late.
    is_timer_late: bool,
    /// Whether the thread is inside the call that we have set up. It is otherwise about to enter it.
    pub is_in_flight: bool,
    /// Whether that call is a `getsockopt` for the socket's timeout.
    is_querying: bool,
}

/// What has become of a repair at a stop.
#[derive(PartialEq)]
pub enum RepairProgress {
    Unfinished,
    Finished,
    /// The call is finished, and may have raised a `SIGPIPE` that the program mustn't get.
    FinishedWithSigpipe,
}

impl Repair {
    /// Starts a repair if the call that a thread is returning from needs one.
    ///
    /// `began` is the time at which the thread fell asleep in this call, if it did. The thread must have stopped for an
    /// interrupt or a signal, since only then does the kernel go on to consider a restart.
    pub fn start(
        thread: Pid,
        call: SystemCall,
        registers: Registers,
        began: Option<Instant>,
    ) -> Option<Self> {
        let result = registers.rax as i64;
        // `close` has released its descriptor even if it was interrupted.
        if result <= 0 && !is_interruption(result) || call.number == libc::SYS_close {
            return None;
        }
        // A ring may also end a wait for several completions by itself. Only a thread that slept was surely
        // interrupted.
        if call.number == libc::SYS_io_uring_enter && result > 0 && call.int(2) > 1 && began.is_none() {
            return None;
        }
        let mut transfer = Transfer::of(thread, &call);
        if result > 0 {
            let transfer = transfer.as_mut()?;
            transfer.advance(result as u64);
            transfer.remainder(scratch_address(&registers))?;
        }
        let wait = Wait::of(thread, &call);
        if result != EINTR && wait.is_none() && transfer.is_none() {
            return None;
        }
        let mut repair = Self {
            thread,
            call,
            registers,
            wait,
            transfer,
            began,
            is_timer_late: false,
            is_in_flight: false,
            is_querying: false,
        };
        let outcome = repair.go_round(result);
        (outcome == RepairProgress::Unfinished).then_some(repair)
    }

    /// Whether the program would notice if we stopped tracing it now. A plain restart needs nothing more from us.
    pub fn is_needed(&self) -> bool {
        self.is_querying || self.done() > 0 || self.deadline().is_some()
    }

    /// Returns the time at which the call has to be interrupted, if the kernel's own timer won't do.
    pub fn deadline(&self) -> Option<Instant> {
        let Timeout::After(length) = self.wait?.timeout else { return None };
        if !self.is_timer_late {
            return None;
        }
        self.began?.checked_add(length)
    }

    /// Handles a stop at the entry or the exit of the call that we have set up.
    pub fn at_system_call(&mut self, registers: &Registers) -> RepairProgress {
        self.is_in_flight = !self.is_in_flight;
        if self.is_in_flight {
            return RepairProgress::Unfinished;
        }
        let outcome = self.at_exit(registers.rax as i64);
        if outcome == RepairProgress::Unfinished {
            // The kernel restarts a call only on its way out of signal delivery, and an interrupt sends it that way.
            _ = interrupt(self.thread);
        }
        outcome
    }

    /// Notes that the thread is being resumed, from which moment a call that had not yet waited counts its timeout.
    pub fn note_resumption(&mut self) {
        if self.is_in_flight && !self.is_querying {
            self.began.get_or_insert_with(Instant::now);
        }
    }

    /// Gives the program the result that a signal at this moment would have given it.
    pub fn abandon(self) {
        match self.done() {
            0 if self.registers.rax as i64 != EINTR => _ = setregs(self.thread, self.registers),
            _ => _ = self.finish(EINTR),
        }
    }

    fn at_exit(&mut self, result: i64) -> RepairProgress {
        if std::mem::take(&mut self.is_querying) {
            self.take_queried_timeout(result);
            return self.go_round(EINTR);
        }
        let is_overdue = self.deadline().is_some_and(|deadline| deadline <= Instant::now());
        let timeout_result = self.wait.map_or(EINTR, |wait| wait.timeout_result);
        if is_interruption(result) {
            return if is_overdue { self.finish(timeout_result) } else { self.go_round(result) };
        }
        let Some(transfer) = self.transfer.as_mut() else { return self.finish(result) };
        if result == -i64::from(libc::EPIPE) && transfer.raises_extra_sigpipe() {
            self.finish(result);
            return RepairProgress::FinishedWithSigpipe;
        }
        if result <= 0 {
            return self.finish(result);
        }
        transfer.advance(result as u64);
        if transfer.renews_timeout() {
            self.began = None;
        } else if is_overdue || self.has_timed_out_by_itself() {
            return self.finish(result);
        }
        self.go_round(result)
    }

    fn has_timed_out_by_itself(&self) -> bool {
        match (self.wait.map(|wait| wait.timeout), self.began) {
            (Some(Timeout::After(length)), Some(began)) => began.elapsed() >= length,
            _ => false,
        }
    }

    /// Sets up the next call, after one that returned `result`. The repair is finished if nothing is left to do.
    fn go_round(&mut self, result: i64) -> RepairProgress {
        self.is_timer_late = self.began.is_some();
        let scratch = scratch_address(&self.registers);
        let next = match (self.timeout_query(result, scratch), &mut self.transfer) {
            (Some(query), _) => Some(query),
            (None, Some(transfer)) => transfer.remainder(scratch),
            (None, None) => Some(self.call),
        };
        let Some(next) = next else { return self.finish(result) };
        self.is_querying = next.number != self.call.number;
        _ = setregs(self.thread, next.as_restart(&self.registers));
        RepairProgress::Unfinished
    }

    /// Returns a `getsockopt` by which the thread itself tells us a timeout that we weren't allowed to read.
    ///
    /// A socket fails with `EINTR` only if it has a timeout. So only a program that uses timeouts makes this extra
    /// call.
    fn timeout_query(&self, result: i64, scratch: u64) -> Option<SystemCall> {
        let Timeout::Unread { socket, option } = self.wait?.timeout else { return None };
        if result != EINTR {
            return None;
        }
        let value_bytes = size_of::<libc::timeval>() as u64;
        let size_address = scratch + value_bytes;
        write_words(self.thread, size_address, &[value_bytes])?;
        let arguments = [socket as u64, libc::SOL_SOCKET as u64, option as u64, scratch, size_address, 0];
        Some(SystemCall { number: libc::SYS_getsockopt, arguments })
    }

    fn take_queried_timeout(&mut self, result: i64) {
        let timeout = match read_array(self.thread, scratch_address(&self.registers)) {
            Some([seconds, microseconds]) if result == 0 => {
                Timeout::of_socket(Duration::from_secs(seconds) + Duration::from_micros(microseconds))
            }
            _ => Timeout::None,
        };
        if let Some(wait) = &mut self.wait {
            wait.timeout = timeout;
        }
    }

    fn done(&self) -> u64 {
        self.transfer.as_ref().map_or(0, |transfer| transfer.done)
    }

    /// Restores the program's registers. It gets the count so far if there is one, and otherwise `result`.
    fn finish(&self, result: i64) -> RepairProgress {
        let rax = if self.done() > 0 { self.done() } else { result as u64 };
        // Without a call's number, neither the kernel nor a later stop takes this result for an interrupted one.
        _ = setregs(self.thread, Registers { rax, orig_rax: NO_CALL, ..self.registers });
        RepairProgress::Finished
    }
}

/// Returns the address of scratch space on the thread's stack. It is where a signal's frame would go, so it is free.
fn scratch_address(registers: &Registers) -> u64 {
    registers.rsp.wrapping_sub(RED_ZONE_BYTES + SCRATCH_BYTES) & !0xf
}
