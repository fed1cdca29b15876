//! Keeps a process that traces another alive and awake for as long as the traced one depends on it.
//!
//! A tracer that is suspended leaves its tracee stopped, and one that is killed can leave a system call half repaired.
//! Neither `SIGKILL` nor the user's patience can be deferred. So the tracing is done in a child, behind a [`StandIn`]
//! that takes the blows. The child only learns of them, as a [`Presence`], and lets the tracee go in good order.
//!
//! Work that mustn't be cut off holds a [`Duty`]. If one is left when our answer has been given, the stand-in ends with
//! our exit status, and the child stays in the background until the duty is done.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{Pid, setpgid};
use signal_hook::flag::register_usize;
use signal_hook::iterator::Signals;

use super::signals::{ENDING, REQUESTS, end_like, is_ignored};
use super::stand_in::StandIn;
use crate::{os, spawn_unpinned};

/// Most duties end within milliseconds. The stand-in waits this long for them, so that no tracer usually outlives it.
const USUAL_DUTY: Duration = Duration::from_millis(200);
const CHECK_PERIOD: Duration = Duration::from_millis(1);
/// A duty that outlasts the stand-in may last for hours, and is checked less often.
const BACKGROUND_CHECK_PERIOD: Duration = Duration::from_millis(50);

static STAND_IN: OnceLock<StandIn> = OnceLock::new();
/// The handlers of `SIGTSTP` and `SIGCONT` set this to 1 and to 0.
static SUSPENDED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_GONE: AtomicBool = AtomicBool::new(false);
static DUTIES: AtomicUsize = AtomicUsize::new(0);

/// The state of this program as its user sees it.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Present,
    Suspended,
    /// The program has been killed, or has given its answer.
    Gone,
}

/// This process doesn't end by itself while one of these exists.
pub struct Duty(());

impl Duty {
    pub fn begin() -> Self {
        DUTIES.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        DUTIES.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Goes on in a child, behind a stand-in. No other thread may have been started yet.
///
/// The child stays in the user's job, which a command that it starts has to share.
pub fn start() -> Result<()> {
    let stand_in = StandIn::split(|| {})?;
    let stand_in = STAND_IN.get_or_init(|| stand_in);
    // `pkill vtable` then reaches only the stand-in, and the child can finish its duties.
    os::rename_process(c"vb-watcher");
    if !is_ignored(libc::SIGTSTP) {
        register_usize(libc::SIGTSTP, SUSPENDED.clone(), 1)?;
        register_usize(libc::SIGCONT, SUSPENDED.clone(), 0)?;
    }
    spawn_unpinned(|| {
        stand_in.wait_for_end();
        end_after_duties(ExitStatus::default());
    })?;
    Ok(())
}

/// Like [`start`], for watching a process that we didn't start. The child leaves the user's job, so that `kill -9 %1`
/// spares it, and a signal that would end it waits for its duties.
pub fn start_outside_job() -> Result<()> {
    // Writing to the terminal from outside the foreground job could otherwise suspend the child.
    SigSet::from(Signal::SIGTTOU).thread_block()?;
    start()?;
    setpgid(Pid::this(), Pid::this())?;
    let fatal = ENDING.into_iter().chain(REQUESTS).filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(fatal)?;
    spawn_unpinned(move || {
        if let Some(signal) = signals.forever().next() {
            end_after_duties(ExitStatus::from_raw(signal));
        }
    })?;
    Ok(())
}

pub fn current() -> Presence {
    if IS_GONE.load(Ordering::SeqCst) {
        Presence::Gone
    } else if SUSPENDED.load(Ordering::SeqCst) != 0 {
        Presence::Suspended
    } else {
        Presence::Present
    }
}

/// Waits while we are suspended. Once we are gone, it waits for the thread that is ending this process.
pub fn wait_until_present() {
    while current() != Presence::Present {
        thread::sleep(BACKGROUND_CHECK_PERIOD);
    }
}

/// Ends this program with an exit code, if it runs behind a stand-in. Otherwise the code is for `main` to return.
pub fn exit(code: u8) -> ExitCode {
    if STAND_IN.get().is_some() {
        end_after_duties(ExitStatus::from_raw(i32::from(code) << 8));
    }
    ExitCode::from(code)
}

fn end_after_duties(status: ExitStatus) -> ! {
    if IS_GONE.swap(true, Ordering::SeqCst) {
        // Another thread is ending this process already.
        loop {
            thread::park();
        }
    }
    let has_duties = || DUTIES.load(Ordering::SeqCst) > 0;
    let start = Instant::now();
    while has_duties() && start.elapsed() < USUAL_DUTY {
        thread::sleep(CHECK_PERIOD);
    }
    if has_duties() {
        go_to_background();
        if let Some(stand_in) = STAND_IN.get() {
            stand_in.dismiss(status);
        }
    }
    while has_duties() {
        thread::sleep(BACKGROUND_CHECK_PERIOD);
    }
    end_like(status)
}

/// Lets go of all that we inherited, so that no reader of a pipe waits for us, and no terminal or job can signal us.
fn go_to_background() {
    _ = setpgid(Pid::this(), Pid::this());
    _ = std::env::set_current_dir("/");
    let Ok(null) = File::options().read(true).write(true).open("/dev/null") else { return };
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok());
    for descriptor in descriptors {
        // SAFETY: the call only reads the descriptor's flags.
        let is_inherited = unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == 0;
        if is_inherited {
            // SAFETY: the descriptor stays open, and nothing here owns it, since all of our own are close-on-exec.
            unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
        }
    }
}
