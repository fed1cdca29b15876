//! The loop of a tracer's thread. It attaches to a process, serves its stops, polls its threads, and holds it on
//! request.
//!
//! `PTRACE_DETACH` needs a stopped thread, and stopping a sleeper is what we want to avoid. When a tracer's thread
//! ends, the kernel detaches its tracees without waking them. So the engine leaves by returning, once no repair needs
//! it.
//!
//! An ignored signal that comes in that last moment wakes a thread that nobody will repair. So if the process has had
//! such signals, the threads that one could harm are stopped after all, and are detached one by one.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::errno::Errno;
use nix::sys::ptrace::{Options, getregs};
use nix::unistd::Pid;
use procfs::process::Status;

use super::attach::{live_threads, process_of, seize};
use super::bell::Bell;
use super::call::is_in_system_call;
use super::escort;
use super::hold::{HeldThread, Hold, HoldState};
use super::orders::{EngineOrder, Notice, Purpose};
use super::ptrace::{self, Registers, Stop, WaitEvent};
use super::signals::{self, Redirections};
use super::tracee::{Sighting, Tracee, Tracees};
use crate::proc;
use crate::supervisor::presence::{self, Presence};

/// This is the time between two samples, and the longest that a held process's sleeper runs unnoticed.
const SHORT_PERIOD: Duration = Duration::from_millis(1);
/// This is the time between two polls otherwise. A repaired timeout can be late by as much.
const LONG_PERIOD: Duration = Duration::from_millis(5);
/// Such polls take at most one part in this many of the time, however many threads there are.
const POLLING_THRIFT: u32 = 20;
/// After a hold, we stay at most this long for the signals that came during it.
const SIGNAL_GRACE: Duration = Duration::from_secs(1);

pub struct Engine {
    /// The process that was attached to. Its parent may be this program, whose main thread then needs its exit status.
    root: Pid,
    purpose: Purpose,
    tracees: Tracees,
    hold: Option<Hold>,
    /// The processes that have had an ignored signal, and so are likely to get more.
    signalled: HashSet<Pid>,
    redirections: Redirections,
    /// The stopped threads that are to be resumed together, once the waiting events have been served.
    served: Vec<Pid>,
    /// Whether the threads have been interrupted so that they can be detached.
    has_stopped_to_leave: bool,
    grace_ends: Instant,
    next_poll: Instant,
}

impl Engine {
    pub fn new(root: Pid) -> Self {
        Self {
            root,
            purpose: Purpose::None,
            tracees: Tracees::new(),
            hold: None,
            signalled: HashSet::new(),
            redirections: Redirections::default(),
            served: Vec::new(),
            has_stopped_to_leave: false,
            grace_ends: Instant::now(),
            next_poll: Instant::now(),
        }
    }

    /// Seizes the threads of the root process that aren't traced yet. That doesn't wake or stop them.
    fn attach(&mut self) -> Result<()> {
        self.has_stopped_to_leave = false;
        let mut options = Options::PTRACE_O_TRACESYSGOOD
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_TRACEEXIT;
        if self.is_sampling() {
            options |= Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK;
        }
        let mut tried: HashSet<Pid> = self.tracees.keys().copied().collect();
        // A thread that isn't seized yet may start another.
        loop {
            let mut threads = live_threads(self.root);
            threads.retain(|&thread| tried.insert(thread));
            if threads.is_empty() {
                break;
            }
            for thread in threads {
                if seize(thread, options)? {
                    self.tracees.insert(thread, Tracee::seized(thread, self.root));
                }
            }
        }
        ensure!(!self.tracees.is_empty(), Errno::ESRCH);
        Ok(())
    }

    /// Serves the tracees until nothing needs this thread any more. They are detached when it ends.
    pub fn run(mut self, orders: Receiver<EngineOrder>, mut bell: Bell) {
        loop {
            self.take_orders(&orders);
            self.heed_presence();
            let awaits_signal = self.awaits_signal();
            let had_events = self.serve_events();
            if Instant::now() >= self.next_poll {
                self.poll();
            }
            if let Some(hold) = &mut self.hold {
                hold.reply_if_complete(&self.tracees);
            }
            self.stop_threads_to_leave();
            let is_busy = had_events || awaits_signal || self.tracees.values().any(Tracee::is_busy);
            if self.tracees.is_empty() || self.is_leaving() && !is_busy {
                return;
            }
            if !had_events {
                bell.wait_until(self.next_poll);
            }
        }
    }

    fn is_sampling(&self) -> bool {
        matches!(self.purpose, Purpose::Sample(_))
    }

    fn is_root_exiting(&self) -> bool {
        let is_at_exit = self.tracees.get(&self.root).is_some_and(|root| root.stop == Some(Stop::Exit));
        is_at_exit && matches!(self.purpose, Purpose::Follow(_))
    }

    fn is_leaving(&self) -> bool {
        matches!(self.purpose, Purpose::None) && self.hold.is_none()
    }

    /// Whether a signal from the time of a hold has yet to reach its thread, which may take a redirection or a repair.
    fn awaits_signal(&self) -> bool {
        if !self.is_leaving() || Instant::now() >= self.grace_ends {
            return false;
        }
        let Some(status) = proc::status(self.root) else { return false };
        self.redirections.is_any_on_its_way() || signals::has_deliverable(&status)
    }

    /// Interrupts, once, the threads that aren't safe to leave asleep. The module's header says why.
    fn stop_threads_to_leave(&mut self) {
        if self.is_leaving() && self.signalled.contains(&self.root) && !self.has_stopped_to_leave {
            self.has_stopped_to_leave = true;
            escort::interrupt_exposed_threads(self.root, &mut self.tracees);
        }
    }

    fn take_orders(&mut self, orders: &Receiver<EngineOrder>) {
        loop {
            match orders.try_recv() {
                Ok(EngineOrder::Attach(purpose, reply)) => {
                    self.purpose = purpose;
                    _ = reply.send(self.attach());
                }
                Ok(EngineOrder::Hold(reply)) => self.start_hold(reply),
                Ok(EngineOrder::Check(reply)) => {
                    self.poll();
                    _ = reply.send(self.hold.as_ref().map_or(HoldState::Released, Hold::state));
                }
                Ok(EngineOrder::Release) if self.is_root_exiting() => self.hold = None,
                Ok(EngineOrder::Release) => self.release(),
                Err(TryRecvError::Empty) => return,
                Ok(EngineOrder::Leave) | Err(TryRecvError::Disconnected) => return self.leave(),
            }
        }
    }

    fn heed_presence(&mut self) {
        match presence::current() {
            Presence::Present => {}
            Presence::Suspended => self.release(),
            Presence::Gone => self.leave(),
        }
    }

    fn leave(&mut self) {
        self.purpose = Purpose::None;
        self.release();
    }

    fn start_hold(&mut self, reply: Sender<Result<Vec<HeldThread>>>) {
        if let Err(error) = self.attach() {
            _ = reply.send(Err(error));
            return;
        }
        self.hold.get_or_insert_default().begin(reply, &mut self.tracees);
        self.next_poll = Instant::now() + SHORT_PERIOD;
    }

    fn release(&mut self) {
        if self.hold.take().is_some() {
            self.grace_ends = Instant::now() + SIGNAL_GRACE;
        }
        let stopped = self.tracees.values().filter(|tracee| tracee.stop.is_some());
        self.served = stopped.map(|tracee| tracee.id).collect();
        self.resume_served();
    }

    /// Serves the events that are waiting, and returns whether there were any. A busy process can't keep it for long.
    fn serve_events(&mut self) -> bool {
        let mut had_events = false;
        for _ in 0..=self.tracees.len() {
            let Some(WaitEvent { thread, stop }) = self.next_event() else { break };
            had_events = true;
            if stop.is_none() {
                if thread != self.root {
                    ptrace::reap(thread);
                }
                self.forget(thread);
            } else if let Some(stop) = ptrace::collect_stop(thread) {
                self.serve_stop(thread, stop);
            }
        }
        self.resume_served();
        had_events
    }

    fn next_event(&self) -> Option<WaitEvent> {
        let event = ptrace::peek(None)?;
        if event.thread != self.root || self.tracees.contains_key(&self.root) || event.stop.is_some() {
            return Some(event);
        }
        // The root's end is left for its parent, and until then it hides the other tracees from a wait for any.
        self.tracees.keys().find_map(|&thread| ptrace::peek(Some(thread)))
    }

    fn forget(&mut self, thread: Pid) {
        self.tracees.remove(&thread);
        self.signalled.remove(&thread);
        self.redirections.forget(thread);
        if let Purpose::Sample(sampler) = &mut self.purpose {
            sampler.forget(thread);
        }
    }

    /// Makes a record for a thread that a tracee has created. Either of them may stop first.
    fn admit(&mut self, thread: Pid) -> &mut Tracee {
        self.tracees.entry(thread).or_insert_with(|| {
            let mut tracee = Tracee::new(thread, process_of(thread, self.root));
            // A new thread stops by itself, as if we had interrupted it.
            tracee.interrupted_at = Some(Instant::now());
            tracee
        })
    }

    fn serve_stop(&mut self, thread: Pid, stop: Stop) {
        if stop == Stop::Exec {
            self.forget_old_program(thread);
        }
        let tracee = self.admit(thread);
        let process = tracee.process;
        let is_sample_due = std::mem::take(&mut tracee.is_sample_due);
        tracee.interrupted_at = None;
        tracee.stop = Some(stop);
        let Ok(registers) = getregs(thread) else {
            // It has been killed, and is no longer stopped.
            tracee.stop = None;
            return;
        };
        match stop {
            Stop::Interrupt => {
                let is_in_own_code = !is_in_system_call(&registers) && !tracee.is_escorted();
                tracee.hide_disturbance(registers);
                if let Purpose::Sample(sampler) = &mut self.purpose
                    && is_sample_due
                    && is_in_own_code
                {
                    sampler.sample(thread, &registers);
                }
            }
            Stop::Group => tracee.accept_interruption(registers),
            Stop::SystemCall => tracee.advance_repair(&registers),
            Stop::Signal(signal) => self.serve_signal(thread, signal, registers),
            Stop::Clone => {
                if let Some(child) = ptrace::thread_of_event(thread).filter(|&child| ptrace::is_tracee(child))
                {
                    self.admit(child);
                }
            }
            Stop::Exec => {}
            // The parent is about to get `SIGCHLD`, and may have fallen asleep since the latest poll.
            Stop::Exit if self.is_sampling() && thread == process => self.poll_threads(false),
            Stop::Exit => {}
        }
        if !self.keeps_stopped(thread, process, stop) {
            self.served.push(thread);
        }
    }

    /// A thread that calls `exec` takes over the id of the main thread, whose end is never reported.
    fn forget_old_program(&mut self, thread: Pid) {
        if let Some(former_id) = ptrace::thread_of_event(thread) {
            self.forget(former_id);
        }
        self.forget(thread);
        if thread == self.root {
            self.stop_following(Notice::Replaced(thread));
        }
    }

    fn serve_signal(&mut self, thread: Pid, signal: i32, registers: Registers) {
        let Some(status) = proc::status(thread) else { return };
        let process = Pid::from_raw(status.tgid);
        self.redirections.receive(thread);
        let is_withheld =
            self.admit(thread).take_extra_sigpipe(signal) || self.redirect(thread, &status, signal);
        let is_ignored = signals::is_ignored(&status, signal);
        let tracee = self.admit(thread);
        if is_withheld {
            tracee.stop = Some(Stop::Signal(0));
        }
        if is_withheld || is_ignored {
            tracee.hide_disturbance(registers);
        } else {
            tracee.accept_interruption(registers);
        }
        if is_ignored {
            self.signalled.insert(process);
        }
        if is_ignored && status.threads > 1 && signals::may_be_for_any_thread(thread) {
            self.stop_following(Notice::Signalled(process));
        }
    }

    fn stop_following(&mut self, notice: Notice) {
        if let Purpose::Follow(notices) = &self.purpose {
            _ = notices.send(notice);
            self.purpose = Purpose::None;
        }
    }

    /// Returns true if the signal has been sent on to the main thread.
    fn redirect(&mut self, thread: Pid, status: &Status, signal: i32) -> bool {
        let main_thread = Pid::from_raw(status.tgid);
        let can_take_it = |main: &Tracee| !main.is_exiting && main.stop != Some(Stop::Exit);
        if !self.tracees.get(&main_thread).is_some_and(can_take_it) {
            return false;
        }
        self.redirections.send(thread, status, signal)
    }

    fn keeps_stopped(&mut self, thread: Pid, process: Pid, stop: Stop) -> bool {
        if stop == Stop::Exit {
            // Any other thread's end changes nothing that a hold is for, and a sibling's `exec` may be waiting for it.
            if thread != self.root {
                return false;
            }
            if let Purpose::Follow(notices) = &self.purpose {
                return notices.send(Notice::Exiting(thread)).is_ok();
            }
        }
        let Some(hold) = self.hold.as_mut().filter(|_| process == self.root) else { return false };
        hold.note_stop(thread);
        true
    }

    fn resume_served(&mut self) {
        let served = std::mem::take(&mut self.served);
        if served.is_empty() {
            return;
        }
        self.stop_threads_to_leave();
        escort::guard_siblings(&served, &self.signalled, &mut self.tracees);
        let is_leaving = self.is_leaving() && !self.awaits_signal();
        let is_sampling = self.is_sampling();
        for thread in served {
            let Some(tracee) = self.tracees.get_mut(&thread) else { continue };
            // `clone` can also make a process, which only a sampler wants.
            let is_stranger = tracee.process != self.root && !is_sampling;
            let is_detached = tracee.resume(is_leaving || is_stranger);
            if is_detached {
                self.tracees.remove(&thread);
            }
        }
    }

    fn poll(&mut self) {
        let start = Instant::now();
        match &mut self.hold {
            Some(hold) => hold.stop_woken_sleepers(&mut self.tracees),
            None => self.poll_threads(self.is_sampling()),
        }
        self.forget_reaped();
        let is_urgent = self.is_sampling() || self.hold.is_some();
        let pause = if is_urgent { SHORT_PERIOD } else { LONG_PERIOD.max(start.elapsed() * POLLING_THRIFT) };
        // Counting from the end gives a sampled thread time to run, however long a poll of all the others takes.
        self.next_poll = Instant::now() + pause;
    }

    /// Our main thread reaps whatever has ended, and may have got there first.
    fn forget_reaped(&mut self) {
        let awake = self.tracees.values().filter(|tracee| !tracee.is_free() || tracee.sleep().is_none());
        let reaped: Vec<Pid> =
            awake.map(|tracee| tracee.id).filter(|&thread| !ptrace::is_tracee(thread)).collect();
        for thread in reaped {
            self.forget(thread);
        }
    }

    /// Notes which threads have fallen asleep, and interrupts those that are due for a sample, an escort or a timeout.
    fn poll_threads(&mut self, takes_samples: bool) {
        if self.hold.is_some() {
            return;
        }
        let exposed =
            if self.is_sampling() { escort::exposed_processes(&self.tracees) } else { HashSet::new() };
        let mut running = Vec::new();
        for tracee in self.tracees.values_mut().filter(|tracee| tracee.is_free()) {
            if tracee.is_escorted() {
                tracee.enforce_deadline();
                continue;
            }
            match tracee.poll() {
                Sighting::Running if takes_samples => running.push(tracee),
                Sighting::Asleep if exposed.contains(&tracee.process) => tracee.escort_sleep(),
                _ => {}
            }
        }
        // These come last, so that they don't stand still while the others are polled.
        for tracee in running {
            tracee.interrupt();
            tracee.is_sample_due = true;
        }
    }
}
