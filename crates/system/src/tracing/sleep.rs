//! Observes a thread from outside, without waking it: whether it is asleep, in which call, and since when.
//!
//! The kernel doesn't publish the deadline of a sleeping call. The tracer polls instead, and takes the first time that
//! it sees a sleep for its start. That is never too early, so no timeout is cut short. A thread that was already asleep
//! when the tracer came is dated by the scheduler's record of when it last ran.

use std::fs;
use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::{Pid, gettid};
use procfs::FromRead;
use procfs::process::{Schedstat, Status, Syscall};

use super::call::SystemCall;
use super::waits::always_restarts;
use crate::proc;

pub enum Activity {
    /// The thread is on a CPU, or is waiting for one.
    Running,
    Asleep(Sleep),
    /// The thread is stopped, is in a wait that nothing interrupts, or has ended.
    Other,
}

/// A sleep lasts from when a thread blocks in an interruptible system call until it next runs.
pub struct Sleep {
    pub call: SystemCall,
    pub stack_pointer: u64,
    pub since: Instant,
    /// The thread's `run_count`, which stays the same for as long as this sleep lasts.
    pub run_count: u64,
    /// The thread's voluntary context switches. They are read only for a call that may need a repair.
    voluntary_switches: Option<u64>,
}

/// Returns a number that changes whenever the thread gets a CPU.
pub fn run_count(thread: Pid) -> Option<u64> {
    let statistics = Schedstat::from_file(format!("/proc/{thread}/schedstat")).ok();
    if let Some(statistics) = statistics.filter(|statistics| statistics.pcount > 0) {
        return Some(statistics.pcount);
    }
    // Without the scheduler's statistics, a much slower file counts the times that the thread has left a CPU.
    let status = proc::status(thread)?;
    let is_running = status.state.starts_with('R');
    Some(status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches? + u64::from(is_running))
}

impl Activity {
    /// `run_count` must have been read before this is called, so that a wake-up in between isn't missed.
    pub fn of(thread: Pid, run_count: u64) -> Self {
        let Ok(folder) = proc::thread(thread) else { return Self::Other };
        match folder.syscall() {
            Ok(Syscall::Running) => Self::Running,
            Ok(Syscall::Blocked { syscall_number, argument_registers, stack_pointer, .. }) => {
                let call = SystemCall { number: syscall_number, arguments: argument_registers };
                Self::of_blocked(thread, call, stack_pointer, run_count).unwrap_or(Self::Other)
            }
            // A process that isn't dumpable shows its calls to root alone.
            Err(_) if proc::state(thread) == Some('R') => Self::Running,
            _ => Self::Other,
        }
    }

    fn of_blocked(thread: Pid, call: SystemCall, stack_pointer: u64, run_count: u64) -> Option<Self> {
        let mut sleep =
            Sleep { call, stack_pointer, since: Instant::now(), run_count, voluntary_switches: None };
        if !always_restarts(&call) {
            let status = proc::status(thread)?;
            if call.number < 0 || !status.state.starts_with('S') {
                return None;
            }
            sleep.voluntary_switches = status.voluntary_ctxt_switches;
            // The count may be that of a later sleep, which began before this moment too.
            sleep.since = Instant::now();
        }
        Some(Self::Asleep(sleep))
    }
}

impl Sleep {
    /// Whether a thread that has stopped in `call` came straight from this sleep. The stop itself is one switch.
    pub fn led_to_stop(&self, call: &SystemCall, status: &Status) -> bool {
        let switches_at_stop = self.voluntary_switches.map(|switches| switches + 1);
        self.call == *call && switches_at_stop.is_some() && switches_at_stop == status.voluntary_ctxt_switches
    }

    /// Moves the start of this sleep back to when the thread last ran, if the scheduler tells.
    pub fn backdate(&mut self, thread: Pid) {
        if self.voluntary_switches.is_none() {
            return;
        }
        let start = time_since_last_run(thread).and_then(|age| Instant::now().checked_sub(age));
        if let Some(start) = start {
            self.since = self.since.min(start);
        }
    }
}

/// Each CPU has its own scheduler clock, which leaves out the time that a hypervisor stole. So the calling thread
/// visits the sleeper's CPU, and compares the time at which it ran there with the sleeper's.
fn time_since_last_run(sleeper: Pid) -> Option<Duration> {
    let this_thread = Pid::from_raw(0);
    let usual_cpus = sched_getaffinity(this_thread).ok()?;
    let mut sleepers_cpu = CpuSet::new();
    sleepers_cpu.set(proc::thread(sleeper).ok()?.stat().ok()?.processor? as usize).ok()?;
    sched_setaffinity(this_thread, &sleepers_cpu).ok()?;
    // Asking for our CPU time brings our own record up to date.
    _ = nix::time::clock_gettime(nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID);
    let now = last_run(gettid());
    _ = sched_setaffinity(this_thread, &usual_cpus);
    now?.checked_sub(last_run(sleeper)?)
}

/// Reads the time at which a thread last ran from /proc/TID/sched, for which the `procfs` crate has no reader.
///
/// The scheduler may move a thread that has just fallen asleep, and `se.exec_start` then keeps the clock of the CPU
/// that it left. The time of its load average is renewed by the move, so the later of the two is taken.
fn last_run(thread: Pid) -> Option<Duration> {
    let bytes = fs::read(format!("/proc/{thread}/task/{thread}/sched")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let field = |name: &str| {
        let line = text.lines().find(|line| line.starts_with(name))?;
        line.rsplit(' ').next()?.parse::<f64>().ok()
    };
    let run_milliseconds = field("se.exec_start").filter(|&time| time > 0.0)?;
    let load_nanoseconds = field("se.avg.last_update_time").unwrap_or(0.0);
    Duration::try_from_secs_f64(f64::max(run_milliseconds / 1e3, load_nanoseconds / 1e9)).ok()
}
