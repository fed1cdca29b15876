//! Controls two properties of this program's own threads: the CPUs that they run on, and the signals that reach them.

use std::io;
use std::thread::{self, JoinHandle};

use nix::sys::signal::{SigSet, SigmaskHow};

/// Starts a thread that may run on any CPU.
///
/// A new thread otherwise inherits its parent's CPU affinity, and would take time from whatever is being timed on that
/// CPU.
pub fn spawn_unpinned<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let unpin_and_work = || {
        let _ = vtable_timer::unpin();
        work()
    };
    let spawned = thread::Builder::new().spawn(unpin_and_work);
    spawned.map_err(|error| io::Error::new(error.kind(), format!("can't start a thread: {error}")))
}

/// Runs `action` with every signal blocked in this thread, so that Ctrl-C and its like are put off until it is done.
pub fn with_signals_blocked<T>(action: impl FnOnce() -> T) -> nix::Result<T> {
    let earlier_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let result = action();
    earlier_mask.thread_set_mask()?;
    Ok(result)
}
