//! Runs a command, and weighs its largest process when that one's memory is highest.
//!
//! Nothing tells that a peak has come until it has gone. So the process is weighed whenever it has grown and then
//! pauses, now and then while it stays that large, and as it exits.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use nix::unistd::Pid;

use super::explained;
use super::known::Files;
use super::snapshot::Snapshot;
use crate::data::{Watched, Weighed};
use vtable_binary::Executable;
use vtable_core::Run;
use vtable_stats::time;
use vtable_system::Request;
use vtable_system::proc::{self, Mapping};
use vtable_system::supervisor::foreground::{Foreground, Watcher};
use vtable_system::tracing::{Notice, Tracer, live_threads};

const PERIOD: Duration = Duration::from_micros(500);
/// For each byte, how long a process that has doubled must pause. One that has grown by less must pause longer.
const PAUSE_SECONDS: f64 = 15e-12;
/// Sizes that differ by less are the same.
const SAME_SHARE: f64 = 0.02;
const SAME_BYTES: u64 = 64 << 10;
/// Listing processes takes one part in this many of the time.
const THRIFT: u32 = 20;
/// A command that ends sooner has barely started.
const SHORTEST_RUN: Duration = Duration::from_millis(10);
/// A process whose tracer has left because of its signals is followed again after this long.
const UNFOLLOWED_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Scales {
    files: Files,
    at: Option<Duration>,
    command: Option<Pid>,
    program: Option<PathBuf>,
    start: Option<Instant>,
    stopped: Duration,
    stops: u64,
    /// Of those stops, less the reading of files.
    cost: Duration,
    processes: Vec<Pid>,
    /// This and the other times are the command's own, which stands still while it is stopped.
    next_listing: Duration,
    /// The largest process's own memory, and since when it hasn't grown.
    level: (u64, Duration),
    peak: u64,
    /// The most that it had when it was weighed.
    weighed_bytes: u64,
    /// What the latest weighing found, and when another is due if nothing grows.
    latest: Option<u64>,
    next_weighing: (Duration, Duration),
    /// With its worth and its time.
    best: Option<(Snapshot, u64, Duration)>,
    /// When `follow` may next try to trace each process. One that is traced already is never tried again.
    reconsider_at: HashMap<Pid, Duration>,
    tracers: HashMap<Pid, Tracer>,
    notices: Notices,
    error: Option<anyhow::Error>,
}

/// The channel by which the tracers report on the processes that they follow.
struct Notices {
    sender: Sender<Notice>,
    receiver: Receiver<Notice>,
}

impl Default for Notices {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver }
    }
}

/// The run is given even if nothing could be weighed.
pub fn command(request: &Request, at: Option<Duration>) -> Result<(Run, Result<Weighed>)> {
    let mut scales =
        Scales { at, files: Files::with(request.words[0].as_ref()).unwrap_or_default(), ..Scales::default() };
    let run = Foreground::new()?.run(request.command(None), &mut scales)?;
    scales.tracers.clear();
    let ran = scales.now();
    let is_empty =
        |snapshot: &Snapshot| snapshot.lives.iter().all(|live| live.boxed.is_empty() && live.foreign == 0);
    let is_early = |snapshot: &Snapshot| {
        at.is_none() && (ran < SHORTEST_RUN || ran < 10 * SHORTEST_RUN && is_empty(snapshot))
    };
    let Some((mut snapshot, _, when)) = scales.best.filter(|(snapshot, ..)| !is_early(snapshot)) else {
        let remedy = if at.is_some() {
            "choose an earlier --at"
        } else {
            "give it more work, or weigh its file alone"
        };
        let too_soon =
            anyhow!("it ended after {}, before it could be weighed: {remedy}", time(ran.as_nanos() as f64));
        return Ok((run, Err(scales.error.unwrap_or(too_soon).context("can't weigh the command"))));
    };
    let peak = snapshot.process.resident_bytes + scales.peak.saturating_sub(snapshot.own_bytes);
    let (seconds, peak_bytes) = (when.as_secs_f64(), at.is_none().then_some(peak));
    snapshot.process.command = Some(Watched { run, seconds, peak_bytes, stops: scales.stops });
    snapshot.process.stopped_seconds = scales.stopped.as_secs_f64();
    Ok((run, Ok(snapshot.weighed())))
}

/// Each before its own children. Asking the kernel about every process would take longer than many of them live.
fn descendants(process: Pid) -> Vec<Pid> {
    let children = proc::children(process).into_iter();
    children.flat_map(|child| [child].into_iter().chain(descendants(child))).collect()
}

fn is_above(bytes: u64, other: u64) -> bool {
    bytes > other + SAME_BYTES.max((other as f64 * SAME_SHARE) as u64)
}

impl Scales {
    fn now(&self) -> Duration {
        self.start.map_or(Duration::ZERO, |start| start.elapsed().saturating_sub(self.stopped))
    }

    /// What came before the command's latest program only led up to it, as `cargo run` does.
    fn forget_launcher(&mut self) {
        let command = self.command.filter(|_| self.at.is_none());
        let program = command.and_then(|command| proc::program(command).ok());
        let Some(program) = program.filter(|path| self.program.as_ref() != Some(path) && path.exists())
        else {
            return;
        };
        if self.program.replace(program).is_some() {
            (self.best, self.peak, self.weighed_bytes) = (None, 0, 0);
        }
    }

    fn largest(&mut self) -> Option<(Pid, u64)> {
        if self.now() >= self.next_listing {
            let start = Instant::now();
            self.processes = self.command.into_iter().chain(descendants(Pid::this())).unique().collect();
            self.tracers.retain(|process, _| self.processes.contains(process));
            self.reconsider_at.retain(|process, _| self.processes.contains(process));
            self.next_listing = self.now() + start.elapsed() * THRIFT;
        }
        let sizes = self
            .processes
            .iter()
            .filter_map(|&process| Some((process, proc::resident(process)?.anonymous_bytes)));
        // A parent comes before the children that are its copies.
        sizes.rev().max_by_key(|&(_, bytes)| bytes).filter(|&(_, bytes)| bytes > 0)
    }

    fn is_due(&self, bytes: u64) -> bool {
        let (now, weighed) = (self.now(), self.weighed_bytes);
        let growth = bytes.saturating_sub(weighed) as f64 / bytes as f64;
        let has_paused = (now - self.level.1).as_secs_f64() * growth >= bytes as f64 * PAUSE_SECONDS;
        let may_stop = growth > 0.25 || self.cost < now / 4 + Duration::from_secs(1);
        match self.at {
            Some(at) => now >= at && self.best.is_none() && self.error.is_none(),
            None if now < SHORTEST_RUN / 2 => false,
            None if self.error.is_some() && now < self.next_weighing.0 => false,
            None if is_above(bytes, weighed) => has_paused && may_stop,
            None => !is_above(weighed, bytes) && now >= self.next_weighing.0,
        }
    }

    fn weigh(&mut self, process: Pid, is_exiting: bool) {
        let now = self.now();
        let is_idle = live_threads(process).into_iter().all(|thread| proc::state(thread) == Some('S'));
        let start = Instant::now();
        let tracer = self.tracers.entry(process).or_insert_with(|| Tracer::new(process));
        let taken = Snapshot::take(tracer, &mut self.files);
        (self.stopped, self.stops) = (self.stopped + start.elapsed(), self.stops + 1);
        let (bytes, cost) = taken.as_ref().map_or((0, Duration::ZERO), |it| (it.own_bytes, it.cost));
        self.cost += cost;
        let has_grown = is_above(bytes, self.weighed_bytes);
        let wait = if has_grown { 4 * cost } else { 2 * self.next_weighing.1 }.max(5 * SHORTEST_RUN);
        (self.next_weighing, self.weighed_bytes) = ((now + wait, wait), self.weighed_bytes.max(bytes));
        let snapshot = match taken {
            Ok(snapshot) => snapshot,
            Err(error) => {
                return self.error =
                    (!live_threads(process).is_empty() && !is_exiting).then(|| explained(error));
            }
        };
        // Freeing seldom makes a process smaller. Of moments with no more in use, the fuller is better, and so is one
        // that lasted.
        let objects = snapshot.lives.iter().map(|live| live.objects.max(live.handles)).sum::<u64>();
        let is_as_before =
            self.latest.replace(objects).is_some_and(|before| before.abs_diff(objects) <= objects / 100);
        let worth = objects * if is_idle || is_as_before && !has_grown { 4 } else { 1 };
        let in_use = |snapshot: &Snapshot| snapshot.own_bytes.saturating_sub(snapshot.process.free_bytes);
        let is_better = self.best.as_ref().is_none_or(|(best, its_worth, _)| {
            worth >= *its_worth || has_grown && in_use(&snapshot) > in_use(best)
        });
        let has_destroyed = is_exiting && snapshot.process.free_bytes > bytes / 4;
        self.error = None;
        self.best = (is_better && !has_destroyed).then_some((snapshot, worth, now)).or(self.best.take());
    }

    /// So that it waits as it exits. A sanitizer has to trace its own program then.
    fn follow(&mut self, process: Pid, bytes: u64) {
        if self.at.is_some()
            || bytes < 1 << 20
            || self.reconsider_at.get(&process).is_some_and(|&time| time > self.now())
        {
            return;
        }
        self.reconsider_at.insert(process, Duration::MAX);
        let is_sanitizer = |it: &Mapping| {
            ["libasan", "liblsan", "libclang_rt"].iter().any(|name| it.path.to_string_lossy().contains(name))
        };
        let program = Executable::open(format!("/proc/{process}/exe").as_ref());
        if program.is_ok_and(|program| !program.mentions(".rodata", "LeakSanitizer"))
            && !proc::mappings(process).iter().any(is_sanitizer)
        {
            let tracer = self.tracers.entry(process).or_insert_with(|| Tracer::new(process));
            // If the process can't be traced, weighing it will say why.
            _ = tracer.follow(self.notices.sender.clone());
        }
    }

    fn heed(&mut self, notice: Notice) {
        match notice {
            Notice::Exiting(process) => {
                let bytes = proc::resident(process).map_or(0, |resident| resident.anonymous_bytes);
                self.peak = self.peak.max(bytes);
                if is_above(bytes, self.weighed_bytes) {
                    self.weigh(process, true);
                }
                self.tracers.remove(&process);
            }
            // Its new program is judged afresh.
            Notice::Replaced(process) => {
                self.reconsider_at.remove(&process);
            }
            Notice::Signalled(process) => {
                self.reconsider_at.insert(process, self.now() + UNFOLLOWED_TIME);
            }
        }
    }
}

impl Watcher for Scales {
    fn started(&mut self, command: Pid) -> Result<()> {
        (self.start, self.command) = (Some(Instant::now()), Some(command));
        Ok(())
    }

    fn pause(&mut self) {
        while let Ok(notice) = self.notices.receiver.try_recv() {
            self.heed(notice);
        }
        self.forget_launcher();
        if let Some((process, bytes)) = self.largest() {
            let has_grown = bytes > self.level.0;
            self.level = (bytes, if has_grown { self.now() } else { self.level.1 });
            self.peak = self.peak.max(bytes);
            self.follow(process, bytes);
            if (self.at.is_some() || !has_grown) && self.is_due(bytes) {
                return self.weigh(process, false);
            }
        }
        if let Ok(notice) = self.notices.receiver.recv_timeout(PERIOD) {
            self.heed(notice);
        }
    }
}
