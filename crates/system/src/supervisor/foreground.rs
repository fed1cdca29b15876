//! Runs a user's command as a shell would: on our terminal, and to its own end.
//!
//! The command shares our process group, so Ctrl-C reaches it directly. This program catches the
//! signal and lives on to give its report. A signal that was sent to us alone is passed on.
//!
//! The command may leave processes behind, and their work is part of what is measured. So they are
//! adopted, and waited for until they have all ended or gone idle.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use vtable_core::{CommandOutcome, ProcessEnding};

use super::child::wait_for;
use super::signals::{ENDING, FROM_THE_TERMINAL, REQUESTS, is_ignored};
use super::tree::descendants;
use crate::{os, print_to_stderr};

/// What a command leaves behind is waited for until it does this little in this long, as a server would.
const IDLE_WORK_SECONDS: f64 = 0.1;
const IDLE_TIME: Duration = Duration::from_secs(3);

/// An instrument that observes a command while it runs.
pub trait Watcher {
    fn started(&mut self, _command: Pid) -> Result<()> {
        Ok(())
    }

    /// Does one round of the watcher's work, and waits for a moment.
    fn poll(&mut self);
}

/// Runs a command in the foreground. Once this value exists, Ctrl-C and its like are for the command,
/// and no longer end this program.
pub struct Foreground {
    signals: SignalsInfo<WithRawSiginfo>,
    is_interrupted: bool,
    /// Whether the command left processes that we stopped waiting for.
    pub has_leftovers: bool,
}

impl Foreground {
    pub fn new() -> Result<Self> {
        os::adopt_orphans()?;
        // The command is to inherit those that are ignored.
        let caught = ENDING.into_iter().chain(REQUESTS).filter(|&signal| !is_ignored(signal));
        Ok(Self { signals: SignalsInfo::new(caught)?, is_interrupted: false, has_leftovers: false })
    }

    pub fn run(&mut self, mut command: Command, watcher: &mut dyn Watcher) -> Result<CommandOutcome> {
        let [user_before, system_before] = reaped_seconds()?;
        // SAFETY: the closure does nothing. With one, a script that lacks `#!` is run by `sh`, as a shell has it.
        let child = unsafe { command.pre_exec(|| Ok(())) }.spawn();
        let name = command.get_program().display();
        let child = child.with_context(|| format!("can't start {name}, or the interpreter that it names"))?;
        let child = Pid::from_raw(child.id() as i32);
        watcher.started(child)?;

        let mut ending = None;
        let mut leftovers = None;
        while reap(child, &mut ending)? {
            self.pass_on_signals(ending.is_none().then_some(child));
            if ending.is_some() && leftovers.get_or_insert_with(Leftovers::new).are_idle()? {
                self.has_leftovers = true;
                break;
            }
            watcher.poll();
        }

        self.is_interrupted |= self.signals.pending().any(|caught| !REQUESTS.contains(&caught.si_signo));
        let [user, system] = reaped_seconds()?;
        let still_running = if self.has_leftovers { descendants() } else { Vec::new() };
        let unreaped_seconds: f64 = still_running.iter().map(|process| process.cpu_seconds).sum();
        Ok(CommandOutcome {
            ending: ending.context("the command's exit status was lost, since SIGCHLD is ignored")?,
            is_interrupted: self.is_interrupted,
            user_seconds: user - user_before + unreaped_seconds,
            system_seconds: system - system_before,
        })
    }

    /// `command` is `None` once it has ended. A process that has just ended needs no signal.
    fn pass_on_signals(&mut self, command: Option<Pid>) {
        for caught in self.signals.pending() {
            let signal = Signal::try_from(caught.si_signo).ok();
            if REQUESTS.contains(&caught.si_signo) {
                if let Some(command) = command {
                    let _ = kill(command, signal);
                }
                continue;
            }
            self.is_interrupted = true;
            if command.is_none() || caught.si_code != FROM_THE_TERMINAL {
                // A shell has its background jobs ignore Ctrl-C.
                let signal = command.map_or(Some(Signal::SIGTERM), |_| signal);
                for process in descendants() {
                    let _ = kill(process.id, signal);
                }
            }
        }
    }
}

/// Collects the children that have ended, and says whether any are left.
///
/// Any wait also reports the stops of traced threads, and those are for their tracer to collect.
/// So this peeks first.
fn reap(command: Pid, ending: &mut Option<ProcessEnding>) -> Result<bool> {
    loop {
        // SAFETY: all zeros is a valid `siginfo_t`.
        let mut next: libc::siginfo_t = unsafe { std::mem::zeroed() };
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: the call only fills in `next`. nix's own fails on a real-time signal.
        match Errno::result(unsafe { libc::waitid(libc::P_ALL, 0, &mut next, options) }) {
            Ok(_) => {}
            Err(Errno::ECHILD) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
        if !matches!(next.si_code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED) {
            return Ok(true);
        }
        // SAFETY: the report of a child's end names the child.
        let process = Pid::from_raw(unsafe { next.si_pid() });
        // A tracer may have collected its tracee meanwhile, but it never collects the command.
        let Some(change) = wait_for(process, libc::WNOHANG) else { continue };
        if process == command {
            let by_signal = change.status.signal().map(ProcessEnding::Signal);
            *ending = change.status.code().map(ProcessEnding::Exit).or(by_signal);
        }
    }
}

/// The user and the system time of the children that have ended, with that of theirs.
fn reaped_seconds() -> Result<[f64; 2]> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok([usage.user_time(), usage.system_time()].map(|time| time.num_microseconds() as f64 / 1e6))
}

/// The processes that outlive a command.
struct Leftovers {
    polled_at: Instant,
    seconds: Option<f64>,
    is_announced: bool,
}

impl Leftovers {
    fn new() -> Self {
        Self { polled_at: Instant::now(), seconds: None, is_announced: false }
    }

    fn are_idle(&mut self) -> Result<bool> {
        if self.seconds.is_some() && self.polled_at.elapsed() < IDLE_TIME {
            return Ok(false);
        }
        let running = descendants().into_iter().map(|process| process.cpu_seconds);
        let seconds = running.chain(reaped_seconds()?).sum();
        self.polled_at = Instant::now();
        let Some(before) = self.seconds.replace(seconds) else { return Ok(false) };
        let are_idle = (seconds - before).abs() < IDLE_WORK_SECONDS;
        if !are_idle && !std::mem::replace(&mut self.is_announced, true) {
            print_to_stderr(
                "The command has ended, and left processes at work. Waiting for them: Ctrl-C stops them.",
            );
        }
        Ok(are_idle)
    }
}
