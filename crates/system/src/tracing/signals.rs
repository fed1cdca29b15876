//! Keeps tracing from changing which signals a program notices, and which of its threads takes them.
//!
//! The kernel drops an ignored signal as it is sent, unless its target is traced. It then wakes a thread like any other
//! signal, so the tracer has to tell such a signal from a real one.
//!
//! A signal that is sent to a process goes to its main thread, unless that blocks it. But the kernel passes over a
//! thread that we have stopped, and a thread that we resume takes any signal that is still on its way to another. A
//! program may rely on `alarm` to interrupt its main thread, so the tracer sends such a signal on to there.

use nix::sys::ptrace::{getsiginfo, setsiginfo};
use nix::unistd::Pid;
use procfs::process::Status;

use crate::proc;

/// The signals that do nothing unless they have a handler.
const IGNORED_BY_DEFAULT: [i32; 4] = [libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH];
/// The kernel sends these to the whole process, on behalf of `alarm` or of the terminal.
const FROM_KERNEL_TO_PROCESS: [i32; 6] =
    [libc::SIGALRM, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGWINCH];
/// The kernel sends these to the thread that made a failing call, though they look as if `kill` had sent them.
const FROM_FAILING_CALL: [i32; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

fn contains(mask: u64, signal: i32) -> bool {
    mask >> (signal - 1) & 1 != 0
}

/// Whether the kernel would have dropped this signal if the process weren't traced.
pub fn is_ignored(status: &Status, signal: i32) -> bool {
    let has_handler = contains(status.sigcgt, signal);
    contains(status.sigign, signal) || IGNORED_BY_DEFAULT.contains(&signal) && !has_handler
}

/// Whether a signal is waiting that this thread would take.
pub fn has_deliverable(status: &Status) -> bool {
    (status.sigpnd | status.shdpnd) & !status.sigblk != 0
}

/// Whether a signal is waiting for the whole process, which this thread would take.
pub fn has_shared(status: &Status) -> bool {
    status.shdpnd & !status.sigblk != 0
}

/// Whether this signal is waiting for this very thread, which doesn't block it.
pub fn is_deliverable(status: &Status, signal: i32) -> bool {
    contains(status.sigpnd & !status.sigblk, signal)
}

/// Whether the signal that a thread has stopped for was sent to its whole process, so that a sibling could have taken
/// it.
pub fn may_be_for_any_thread(thread: Pid) -> bool {
    getsiginfo(thread)
        .is_ok_and(|info| info.si_code != libc::SI_TKILL && !FROM_FAILING_CALL.contains(&info.si_signo))
}

/// The signals that are on their way from other threads to main ones.
#[derive(Default)]
pub struct Redirections(Vec<Redirection>);

struct Redirection {
    main_thread: Pid,
    original: libc::siginfo_t,
}

impl Redirections {
    /// Sends the signal that `thread` has stopped for to its main thread, if that would have taken it alone.
    ///
    /// Returns true if it did. `thread` must then go on without the signal.
    pub fn send(&mut self, thread: Pid, status: &Status, signal: i32) -> bool {
        let main_thread = Pid::from_raw(status.tgid);
        if thread == main_thread || !contains(status.sigcgt, signal) {
            return false;
        }
        let Ok(original) = getsiginfo(thread) else { return false };
        let accepts_it = |main: Status| !contains(main.sigblk, signal);
        if !was_aimed_at_main_thread(&original, main_thread)
            || !proc::status(main_thread).is_some_and(accepts_it)
        {
            return false;
        }
        // SAFETY: the call takes only numbers.
        if unsafe { libc::syscall(libc::SYS_tgkill, status.tgid, status.tgid, signal) } != 0 {
            return false;
        }
        // The kernel merges a standard signal with one that is still pending, and queues only real-time ones.
        if signal >= libc::SIGRTMIN() || self.position(main_thread, signal).is_none() {
            self.0.push(Redirection { main_thread, original });
        }
        true
    }

    /// If a thread has stopped for a signal that we sent on, gives that back its original sender.
    pub fn receive(&mut self, thread: Pid) {
        if self.0.is_empty() {
            return;
        }
        let Ok(info) = getsiginfo(thread) else { return };
        if let Some(index) = self.position(thread, info.si_signo)
            && info.si_code == libc::SI_TKILL
        {
            _ = setsiginfo(thread, &self.0.remove(index).original);
        }
    }

    pub fn is_any_on_its_way(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn forget(&mut self, thread: Pid) {
        self.0.retain(|redirection| redirection.main_thread != thread);
    }

    fn position(&self, thread: Pid, signal: i32) -> Option<usize> {
        self.0.iter().position(|each| each.main_thread == thread && each.original.si_signo == signal)
    }
}

fn was_aimed_at_main_thread(info: &libc::siginfo_t, main_thread: Pid) -> bool {
    match info.si_code {
        libc::SI_USER => !FROM_FAILING_CALL.contains(&info.si_signo),
        libc::SI_KERNEL => FROM_KERNEL_TO_PROCESS.contains(&info.si_signo),
        // `pthread_sigqueue` has this code too, and aims at one thread of its own process.
        // SAFETY: a queued signal has a sender.
        libc::SI_QUEUE => main_thread.as_raw() != unsafe { info.si_pid() },
        _ => false,
    }
}
