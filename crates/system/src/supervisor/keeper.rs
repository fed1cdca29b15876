//! The process that cleans up after a run, however that run ends.
//!
//! The keeper is a child subreaper (see prctl(2)), so every process of the run stays its
//! descendant, even a daemon. It is in a process group of its own and has a name of its own, so
//! killing the job, or every `vtable-bench`, doesn't kill it.

use std::thread;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, setpgid};

use super::stand_in::{SignalRelay, StandIn};
use super::{signals, stopwatch, tree};
use crate::{os, scratch};

/// Starts the stand-in and the keeper, and returns in the main process alone. No other thread may
/// have been started yet.
pub fn start() -> Result<()> {
    scratch::make_root();
    // The stand-in cleans up too, in case it is the keeper that gets killed.
    adopt_orphans_if_allowed();
    let stand_in = StandIn::split(clean_up)?;
    adopt_orphans_if_allowed();
    let Some(relay) = SignalRelay::fork()? else {
        os::die_with_parent()?;
        return stopwatch::count_suspensions();
    };

    setpgid(Pid::this(), Pid::this())?;
    os::rename_process(c"vb-keeper");
    let main_process = relay.child;
    thread::Builder::new().spawn(move || {
        stand_in.wait_for_end();
        let _ = kill(main_process, Signal::SIGKILL);
    })?;
    // The keeper stays awake after Ctrl-Z, since the suspended job may be killed.
    let status = relay.run(|| {});
    clean_up();
    signals::end_like(status)
}

/// qemu-user has no subreapers, and neither has macOS. The keeper then misses only a process whose parent has ended.
/// The suite's own workers leave none, and a race of the user's commands refuses to run on such a system.
fn adopt_orphans_if_allowed() {
    let _ = os::adopt_orphans();
}

fn clean_up() {
    tree::kill_descendants();
    scratch::remove_root();
}
