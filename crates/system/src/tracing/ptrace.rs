//! The ptrace requests and the waits that a tracer needs, as safe functions.
//!
//! nix has most of them, but its signal type has no real-time signals, and a tracer has to pass those on too.
//! A request fails only if its thread has been killed, which the next wait reports, so most failures are ignored.

use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use crate::proc;
pub use libc::user_regs_struct as Registers;

/// The signal number that `PTRACE_O_TRACESYSGOOD` gives to a stop at a system call.
const SYSTEM_CALL_TRAP: i32 = libc::SIGTRAP | 0x80;

/// Why a thread has stopped. The names follow ptrace(2).
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// We interrupted it, it has just been created, or its process got `SIGCONT`.
    Interrupt,
    /// The thread's process is suspended, as by Ctrl-Z.
    Group,
    /// The thread is about to take this signal.
    Signal(i32),
    /// The thread is entering or leaving a system call.
    SystemCall,
    /// The thread has created a thread or a process, which is traced too.
    Clone,
    Exec,
    /// The thread is about to end, and still has its memory.
    Exit,
}

/// What a wait reports.
pub struct WaitEvent {
    pub thread: Pid,
    /// This is `None` if the thread has ended.
    pub stop: Option<Stop>,
}

/// The ways in which a stopped thread can go on.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Resume {
    Freely = libc::PTRACE_CONT as _,
    UntilSystemCall = libc::PTRACE_SYSCALL as _,
    /// The thread stays suspended until its process gets `SIGCONT`.
    Suspended = libc::PTRACE_LISTEN as _,
    Untraced = libc::PTRACE_DETACH as _,
}

/// Lets a stopped thread go on, and delivers `signal` unless that is 0.
pub fn resume(thread: Pid, how: Resume, signal: i32) {
    // SAFETY: none of these requests touches our memory.
    unsafe { libc::ptrace(how as _, thread.as_raw(), 0usize, signal as usize) };
}

/// Returns the next event of one tracee of the calling thread, or of any, and leaves it to be collected.
pub fn peek(thread: Option<Pid>) -> Option<WaitEvent> {
    wait(thread, libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT)
}

/// Collects a thread's stop. There is none if the thread has been killed meanwhile.
pub fn collect_stop(thread: Pid) -> Option<Stop> {
    wait(Some(thread), libc::WSTOPPED)?.stop
}

/// Collects a thread that has ended. If it was another process's child, its parent is now told.
pub fn reap(thread: Pid) {
    wait(Some(thread), libc::WEXITED);
}

/// Whether the calling thread still traces this one. It doesn't once any thread of this process has reaped it.
pub fn is_tracee(thread: Pid) -> bool {
    try_wait(Some(thread), libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT).is_ok()
}

fn wait(thread: Option<Pid>, flags: i32) -> Option<WaitEvent> {
    try_wait(thread, flags).ok().flatten()
}

fn try_wait(thread: Option<Pid>, flags: i32) -> nix::Result<Option<WaitEvent>> {
    let kind = if thread.is_some() { libc::P_PID } else { libc::P_ALL };
    let id = thread.map_or(0, Pid::as_raw) as libc::id_t;
    let flags = flags | libc::WNOHANG | libc::__WALL | libc::__WNOTHREAD;
    // SAFETY: all zeros are a valid `siginfo_t`.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    // SAFETY: the call only fills in `info`.
    Errno::result(unsafe { libc::waitid(kind, id, &mut info, flags) })?;
    // SAFETY: `waitid` has filled in these two fields, or left them zero.
    let (thread, status) = unsafe { (info.si_pid(), info.si_status()) };
    if thread == 0 {
        return Ok(None);
    }
    let has_stopped = matches!(info.si_code, libc::CLD_TRAPPED | libc::CLD_STOPPED);
    Ok(Some(WaitEvent { thread: Pid::from_raw(thread), stop: has_stopped.then(|| decode_stop(status)) }))
}

fn decode_stop(status: i32) -> Stop {
    let signal = status & 0xff;
    match status >> 8 {
        0 if signal == SYSTEM_CALL_TRAP => Stop::SystemCall,
        0 => Stop::Signal(signal),
        libc::PTRACE_EVENT_STOP if signal == libc::SIGTRAP => Stop::Interrupt,
        libc::PTRACE_EVENT_STOP => Stop::Group,
        libc::PTRACE_EVENT_EXEC => Stop::Exec,
        libc::PTRACE_EVENT_EXIT => Stop::Exit,
        _ => Stop::Clone,
    }
}

/// Returns the thread that a `Clone` stop has created, or the id that a thread had before its `Exec` stop.
pub fn thread_of_event(thread: Pid) -> Option<Pid> {
    ptrace::getevent(thread).ok().map(|id| Pid::from_raw(id as i32))
}

/// Reads 64-bit words from a tracee's memory. The tracee needn't be stopped.
pub fn read_words(thread: Pid, address: u64, count: usize) -> Option<Vec<u64>> {
    let mut words = vec![0; count];
    let memory = proc::process(thread).ok()?.mem().ok()?;
    memory.read_exact_at(bytemuck::cast_slice_mut(&mut words), address).ok()?;
    Some(words)
}

pub fn read_array<const N: usize>(thread: Pid, address: u64) -> Option<[u64; N]> {
    read_words(thread, address, N)?.try_into().ok()
}

/// Writes 64-bit words to a stopped tracee's memory. Its stack grows for them if it has to.
pub fn write_words(thread: Pid, address: u64, words: &[u64]) -> Option<()> {
    for (address, &word) in (address..).step_by(size_of::<u64>()).zip(words) {
        ptrace::write(thread, address as ptrace::AddressType, word as i64).ok()?;
    }
    Some(())
}
