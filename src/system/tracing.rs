//! Stops another process's threads with ptrace, and lets them go on as if nothing had happened. If this program dies,
//! the kernel lets them go.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use libc::user_regs_struct as Registers;
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;

use super::status;

/// The kernel's own ERESTARTNOHAND: it makes the system call again, unless a signal's handler runs first.
const RESTART: i64 = 514;

pub fn is_in_system_call(registers: &Registers) -> bool {
    registers.orig_rax as i64 >= 0
}

/// A few system calls, such as `epoll_wait`, fail when their thread is stopped. They mustn't for our sake.
pub fn repeat_broken_call(thread: Pid, registers: Registers) -> Option<()> {
    let is_broken = is_in_system_call(&registers) && registers.rax as i64 == -i64::from(libc::EINTR);
    (is_broken && registers.orig_rax != libc::SYS_close as u64).then_some(())?;
    ptrace::setregs(thread, Registers { rax: -RESTART as u64, ..registers }).ok()
}

/// For a thread that has stopped with this status, and stays traced.
pub fn resume(thread: Pid, status: i32) {
    // It stays stopped, as by Ctrl-Z, until it is told to go on.
    let is_suspended = status >> 16 == libc::PTRACE_EVENT_STOP && libc::WSTOPSIG(status) != libc::SIGTRAP;
    let request = if is_suspended { libc::PTRACE_LISTEN } else { libc::PTRACE_CONT };
    let signal = if status >> 16 == 0 { libc::WSTOPSIG(status) } else { 0 };
    // SAFETY: neither request touches our memory. nix has no way to pass on a real-time signal.
    unsafe { libc::ptrace(request, thread.as_raw(), 0usize, signal as usize) };
}

/// Those that haven't ended.
pub fn threads(process: Pid) -> Vec<Pid> {
    super::threads(process).filter(|&thread| is_alive(thread)).collect()
}

fn is_alive(thread: Pid) -> bool {
    status(thread, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

/// All the threads of a process, which go on when this is dropped.
#[derive(Default)]
pub struct Stopped {
    pub threads: Vec<(Pid, Registers)>,
    /// Those that weren't traced before, each with the signal that it was about to take.
    seized: Vec<(Pid, i32)>,
}

impl Stopped {
    /// A thread that this program traces already is left stopped, for whoever waits for it to resume.
    pub fn new(process: Pid) -> Result<Self> {
        let (mut stopped, mut seen) = (Self::default(), HashSet::new());
        // One that still runs may start another.
        while let new @ [_, ..] =
            &Vec::from_iter(threads(process).into_iter().filter(|&thread| seen.insert(thread)))[..]
        {
            new.iter().try_for_each(|&thread| stopped.add(thread))?;
        }
        ensure!(!stopped.threads.is_empty(), Errno::ESRCH);
        Ok(stopped)
    }

    fn add(&mut self, thread: Pid) -> Result<()> {
        let seized = ptrace::seize(thread, Options::PTRACE_O_TRACEEXIT);
        if ptrace::interrupt(thread).is_err() {
            return match status(thread, "TracerPid").filter(|tracer| tracer != "0") {
                _ if !is_alive(thread) => Ok(()),
                Some(tracer) => bail!("process {tracer} traces it, as a debugger does: detach that first"),
                None => Ok(seized?),
            };
        }
        let is_stopped_already = seized.is_err() && ptrace::getregs(thread).is_ok();
        let event = if is_stopped_already { 0 } else { next_stop(thread) };
        let Ok(registers) = ptrace::getregs(thread) else { return Ok(()) };
        repeat_broken_call(thread, registers);
        self.threads.push((thread, registers));
        self.seized.extend(seized.ok().map(|()| (thread, if event >> 8 == 0 { event } else { 0 })));
        Ok(())
    }
}

/// Leaves it, or the thread's end, for the next wait too.
fn next_stop(thread: Pid) -> i32 {
    let (id, flags) = (thread.as_raw() as u32, libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT | libc::__WALL);
    // SAFETY: all zeros are a valid `siginfo_t`, and the call only fills it in.
    unsafe {
        let mut event = std::mem::zeroed();
        while Errno::result(libc::waitid(libc::P_PID, id, &mut event, flags)) == Err(Errno::EINTR) {}
        event.si_status()
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        for &(thread, signal) in &self.seized {
            // SAFETY: as in `resume`.
            unsafe { libc::ptrace(libc::PTRACE_DETACH, thread.as_raw(), 0usize, signal as usize) };
        }
    }
}
