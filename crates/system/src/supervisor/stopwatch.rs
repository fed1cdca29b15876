//! Measures time for a timeout, leaving out the time for which this program was suspended.
//!
//! A stopped process only goes on when it is sent `SIGCONT`. That signal is kept blocked, so it
//! is still pending afterwards, and whichever thread wakes first can see it. With a handler, a
//! thread could read the clock before the handler had run.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{SigSet, Signal};

static SUSPENSIONS: Mutex<u64> = Mutex::new(0);

/// Call this before any other thread is started, so that all of them inherit the signal mask.
pub(super) fn count_suspensions() -> Result<()> {
    Ok(SigSet::from(Signal::SIGCONT).thread_block()?)
}

/// Returns a number that grows whenever this program has been suspended and continued.
pub fn suspensions() -> u64 {
    let mut count = SUSPENSIONS.lock().expect("nothing panics under the lock");
    // SAFETY: all zeros is a valid set of signals, which the first call fills in for the second.
    let was_continued = unsafe {
        let mut pending: libc::sigset_t = std::mem::zeroed();
        libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, libc::SIGCONT) == 1
    };
    if was_continued {
        let _ = SigSet::from(Signal::SIGCONT).wait();
        *count += 1;
    }
    *count
}

/// Read it often: a suspension discards all the time since the previous reading.
pub struct Stopwatch {
    elapsed: Duration,
    read_at: Instant,
    suspensions: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { elapsed: Duration::ZERO, suspensions: suspensions(), read_at: Instant::now() }
    }

    pub fn elapsed(&mut self) -> Duration {
        let now = Instant::now();
        if suspensions() == self.suspensions {
            self.elapsed += now - self.read_at;
            self.read_at = now;
        } else {
            *self = Self { elapsed: self.elapsed, ..Self::start() };
        }
        self.elapsed
    }
}
