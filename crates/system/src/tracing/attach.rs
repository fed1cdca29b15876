//! Finds and seizes the threads of a process, and explains why if that is refused.

use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use nix::sys::ptrace::{self, Options};
use nix::unistd::{Pid, gettid};

use crate::proc;

/// A tracer's thread lets go of its tracees just after it can be joined, so a refusal is retried for a moment.
const RETRIES: u32 = 50;
const RETRY_PAUSE: Duration = Duration::from_millis(2);

/// Lists the threads of a process that haven't ended.
pub fn live_threads(process: Pid) -> Vec<Pid> {
    proc::threads(process).into_iter().filter(|&thread| is_alive(thread)).collect()
}

fn is_alive(thread: Pid) -> bool {
    proc::state(thread).is_some_and(|state| !matches!(state, 'Z' | 'X'))
}

/// Returns the process that a thread belongs to. The two likely answers are tried first, since /proc is much slower.
pub fn process_of(thread: Pid, likely: Pid) -> Pid {
    for process in [likely, thread] {
        // SAFETY: the call takes only numbers, and signal 0 is never sent.
        if unsafe { libc::syscall(libc::SYS_tgkill, process.as_raw(), thread.as_raw(), 0) } == 0 {
            return process;
        }
    }
    proc::status(thread).map_or(thread, |status| Pid::from_raw(status.tgid))
}

fn explain_other_tracer(tracer: Pid) -> String {
    let is_this_program = proc::program(tracer).ok() == proc::program(Pid::this()).ok();
    let process = proc::status(tracer).map_or(tracer.as_raw(), |status| status.tgid);
    if is_this_program {
        format!(
            "an earlier vtable-bench, process {process}, still traces it. \
             If that has given its answer, it lets go once the system call that it interrupted has ended"
        )
    } else {
        format!("process {process} traces it, as a debugger does: detach that first")
    }
}

/// Makes the calling thread the tracer of `thread`. Returns false if that has ended.
pub fn seize(thread: Pid, options: Options) -> Result<bool> {
    let mut retries = 0;
    let mut had_tracer = true;
    loop {
        let Err(refusal) = ptrace::seize(thread, options) else { return Ok(true) };
        let Some(status) = proc::status(thread).filter(|_| is_alive(thread)) else { return Ok(false) };
        let tracer = Pid::from_raw(status.tracerpid);
        // A thread that one of our tracees has just created is ours already.
        if tracer == gettid() {
            return Ok(true);
        }
        let has_tracer = status.tracerpid != 0;
        if has_tracer && !proc::threads(Pid::this()).contains(&tracer) && is_alive(tracer) {
            bail!(explain_other_tracer(tracer));
        }
        // Without a tracer, one retry is enough, in case it had one until a moment ago.
        if retries == RETRIES || !has_tracer && !had_tracer {
            return Err(refusal.into());
        }
        retries += 1;
        had_tracer = has_tracer;
        thread::sleep(RETRY_PAUSE);
    }
}
