//! Takes the samples by stopping each running thread with ptrace, where the kernel won't take them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::processes::{Event, STACK_BYTES, Sample};
use crate::system::supervisor::foreground::Watcher;
use crate::system::{Mapping, code_mappings, tracing};

const PERIOD_MS: u8 = 1;
/// A library may have taken another's place.
const MAPPINGS_LAST: Duration = Duration::from_millis(100);

pub struct Tracer {
    events: SyncSender<Event>,
    /// It can be read once a thread has stopped.
    bell: UnixStream,
    /// Each with whether it has been told to stop.
    threads: HashMap<Pid, bool>,
    /// By thread, which spares knowing each one's process.
    mappings: HashMap<Pid, (Instant, Vec<Mapping>)>,
    asked_at: Instant,
}

impl Tracer {
    pub fn prepare(command: &mut Command, events: SyncSender<Event>) -> Result<Self> {
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
        let (bell, ringer) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, ringer)?;
        Ok(Self { events, bell, threads: HashMap::new(), mappings: HashMap::new(), asked_at: Instant::now() })
    }

    fn sample(&mut self, thread: Pid) -> Option<()> {
        let (registers, process) = (ptrace::getregs(thread).ok()?, thread.as_raw() as u32);
        if tracing::is_in_system_call(&registers) {
            return tracing::repeat_broken_call(thread, registers);
        }
        let is_known = |(read_at, mappings): &(Instant, Vec<Mapping>)| {
            read_at.elapsed() < MAPPINGS_LAST
                && mappings.iter().any(|each| each.addresses.contains(&registers.rip))
        };
        if !self.mappings.get(&thread).is_some_and(is_known) {
            let mappings = code_mappings(thread);
            let earlier = self.mappings.insert(thread, (Instant::now(), mappings.clone()));
            let is_new =
                |mapping: &Mapping| earlier.as_ref().is_none_or(|(_, earlier)| !earlier.contains(mapping));
            // The first names the program.
            let program = fs::read_link(format!("/proc/{thread}/exe")).unwrap_or_default();
            mappings
                .into_iter()
                .filter(is_new)
                .sorted_by_key(|each| each.path != program)
                .try_for_each(|each| self.events.send(Event::Mapped(process, each)).ok())?;
        }
        let mut top = vec![0; STACK_BYTES];
        let read = File::open(format!("/proc/{thread}/mem"))
            .and_then(|memory| memory.read_at(&mut top, registers.rsp));
        top.truncate(read.unwrap_or(0));
        let sample =
            Sample { process, instruction: registers.rip, stack: registers.rsp, frame: registers.rbp, top };
        self.events.send(Event::Sample(sample)).ok()
    }

    fn forget(&mut self, thread: Pid) {
        self.mappings.remove(&thread);
        _ = self.events.send(Event::Ended(thread.as_raw() as u32));
    }
}

impl Watcher for Tracer {
    /// It has stopped before its first instruction. Only a seized thread can be stopped without a signal.
    fn started(&mut self, command: Pid) -> Result<()> {
        waitpid(command, None)?;
        ptrace::detach(command, Signal::SIGSTOP)?;
        waitpid(command, Some(WaitPidFlag::WUNTRACED))?;
        let children =
            Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK;
        let seized = ptrace::seize(command, children | Options::PTRACE_O_TRACEEXEC);
        kill(command, if seized.is_ok() { Signal::SIGCONT } else { Signal::SIGKILL })?;
        Ok(seized?)
    }

    fn changed(&mut self, thread: Pid, status: i32) {
        if !libc::WIFSTOPPED(status) {
            self.threads.remove(&thread);
            return self.forget(thread);
        }
        let was_asked = self.threads.insert(thread, false) == Some(true);
        match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) if was_asked => _ = self.sample(thread),
            (libc::PTRACE_EVENT_EXEC, _) => self.forget(thread),
            _ => {}
        }
        tracing::resume(thread, status);
    }

    fn pause(&mut self) {
        if self.asked_at.elapsed() >= Duration::from_millis(PERIOD_MS.into()) {
            self.asked_at = Instant::now();
            for (&thread, is_asked) in self.threads.iter_mut().filter(|(_, is_asked)| !**is_asked) {
                let state =
                    fs::read_to_string(format!("/proc/{thread}/task/{thread}/stat")).unwrap_or_default();
                let is_running = state.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('R'));
                *is_asked = is_running && ptrace::interrupt(thread).is_ok();
            }
        }
        // Either fails only when there is nothing to wait for, or to read.
        _ = poll(&mut [PollFd::new(self.bell.as_fd(), PollFlags::POLLIN)], PERIOD_MS);
        _ = self.bell.read(&mut [0; 256]);
    }
}
