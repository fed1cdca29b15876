//! Facts about signals that several parts of the supervisor need.

use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};

use nix::sys::resource::{Resource, setrlimit};

/// Linux's `SI_KERNEL`. Ctrl-C and its like carry it, and reach the whole foreground process group.
pub const FROM_THE_TERMINAL: i32 = 0x80;

/// The signals that ask a program to end.
pub const ENDING: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// The signals that ask something else of a program, such as a report of its progress.
pub const REQUESTS: [i32; 3] = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// Whether this process was started with `signal` ignored. Catching it then would undo `nohup`.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid action, and the call only writes the present one over it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends this process as another one ended: with the same exit code, or by the same signal.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // Only the core dump of the process that really failed is of any use.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(status.code().unwrap_or(1))
}
