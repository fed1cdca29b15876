//! Moves the work into a child process, and leaves the original one to stand in for it.
//!
//! To the user's shell nothing changes: the stand-in takes the signals, and ends with the exit
//! status of the work. But when the stand-in is killed, the child lives on, and can put things in
//! order before it ends too.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::thread;

use anyhow::{Context, Result};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill, raise};
use nix::unistd::{ForkResult, Pid, fork, getpgid, getpgrp};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::child::{ANY_CHILD, wait_for};
use super::signals::{self, ENDING, FROM_THE_TERMINAL, REQUESTS};

/// The child's connection to its stand-in.
pub struct StandIn(UnixStream);

/// The parent's side of a fork. It passes signals to the child until that ends.
pub(super) struct SignalRelay {
    pub child: Pid,
    signals: SignalsInfo<WithRawSiginfo>,
}

impl StandIn {
    /// Forks, and returns in the child alone. No other thread may have been started yet.
    ///
    /// The stand-in calls `clean_up` once the child has ended.
    pub fn split(clean_up: impl FnOnce()) -> Result<Self> {
        let (stand_ins_end, childs_end) = UnixStream::pair()?;
        let Some(relay) = SignalRelay::fork()? else { return Ok(Self(childs_end)) };
        drop(childs_end);
        let listener = stand_ins_end.try_clone()?;
        // Without this thread, the stand-in merely stays until the child has ended.
        let _ = thread::Builder::new().spawn(move || end_when_dismissed(listener));
        let suspend = || _ = raise(Signal::SIGSTOP);
        let status = relay.run(suspend);
        clean_up();
        signals::end_like(status)
    }

    /// Makes the stand-in end now, with `status`, while the child goes on. It doesn't clean up.
    pub fn dismiss(&self, status: ExitStatus) {
        // A stand-in that has been killed needs no dismissal.
        let _ = (&self.0).write_all(&status.into_raw().to_ne_bytes());
    }

    /// Blocks until the stand-in has ended.
    pub fn wait_for_end(&self) {
        // The stand-in writes nothing, so this returns only when its end of the socket closes.
        let _ = (&self.0).read_to_end(&mut Vec::new());
    }
}

fn end_when_dismissed(mut socket: UnixStream) {
    let mut status = [0; size_of::<i32>()];
    if socket.read_exact(&mut status).is_ok() {
        signals::end_like(ExitStatus::from_raw(i32::from_ne_bytes(status)));
    }
}

impl SignalRelay {
    /// Returns `None` in the child. No other thread may have been started yet.
    pub fn fork() -> Result<Option<Self>> {
        // A signal that came between the fork and the parent's handlers would kill only the parent.
        let usual_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // SAFETY: this process has one thread, so no lock is held in the child.
        let forked = unsafe { fork() }.context("can't start a process")?;
        let relay = match forked {
            ForkResult::Child => None,
            ForkResult::Parent { child } => {
                let relayed = ENDING.into_iter().chain(REQUESTS).chain([libc::SIGTSTP]);
                let relayed = relayed.filter(|&signal| !signals::is_ignored(signal));
                let signals = SignalsInfo::new(relayed.chain([libc::SIGCONT, libc::SIGCHLD]))?;
                Some(Self { child, signals })
            }
        };
        usual_mask.thread_set_mask()?;
        // A blocked `SIGCHLD` can be inherited, and the parent would then never wake.
        if relay.is_some() {
            SigSet::from(Signal::SIGCHLD).thread_unblock()?;
        }
        Ok(relay)
    }

    /// Returns the child's exit status. `on_ctrl_z` is called after `SIGTSTP` has been passed on.
    pub fn run(mut self, on_ctrl_z: impl Fn()) -> ExitStatus {
        loop {
            // The other children are adopted orphans.
            while let Some(change) = wait_for(ANY_CHILD, libc::WNOHANG) {
                if change.process == self.child {
                    return change.status;
                }
            }
            if kill(self.child, None).is_err() {
                // `SIGCHLD` was ignored, and the child ended before the handler was in place.
                return ExitStatus::from_raw(1 << 8);
            }
            for caught in self.signals.wait() {
                if caught.si_signo != libc::SIGCHLD && !self.has_reached_child(&caught) {
                    let _ = kill(self.child, Signal::try_from(caught.si_signo).ok());
                }
                if caught.si_signo == libc::SIGTSTP {
                    on_ctrl_z();
                }
            }
        }
    }

    /// A terminal signals its whole foreground group, except that a hang-up goes to the session's leader.
    fn has_reached_child(&self, caught: &libc::siginfo_t) -> bool {
        let is_for_group = caught.si_code == FROM_THE_TERMINAL && caught.si_signo != libc::SIGHUP;
        is_for_group && getpgid(Some(self.child)) == Ok(getpgrp())
    }
}
