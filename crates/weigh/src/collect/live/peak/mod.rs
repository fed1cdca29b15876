//! Runs a command, and weighs its largest process when that process's memory is at its peak.
//!
//! To *weigh* a process is to count its objects and handles by type. A *snapshot* stops the process, and scans its
//! memory to take those counts.
//!
//! # The problem
//!
//! Nothing tells that a peak has come until it has gone, and by then the objects have been freed. Taking snapshots all
//! the time would catch it, but each one stops the process for as long as it takes to scan its memory. Nor does the
//! resident size alone identify the right moment: freeing seldom makes a process smaller, so it may stay at its peak
//! size long after its objects are gone.
//!
//! # The approach
//!
//! [`PeakTracker`] polls the size of the command's processes, which is cheap. It takes a snapshot of the largest:
//!
//! - whenever that has grown and then stops growing for a moment, and now and then while it stays that large
//!   ([`schedule`]);
//! - as it exits, if it is clearly larger than at any earlier snapshot ([`tracers`]).
//!
//! Only the best snapshot is kept ([`best`]). That is one which found the process larger and more of its memory in use,
//! or else the one with the most objects, where a state that lasted counts for more than a passing one. With `--at`,
//! there is just one snapshot, at the time that the user chose.
//!
//! All times here are on the command's own clock, which stands still while a snapshot keeps it from running. All sizes
//! are of resident anonymous memory.

mod best;
mod schedule;
mod tracers;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use nix::unistd::Pid;
use vtable_core::CommandOutcome;
use vtable_stats::format_nanos;
use vtable_system::supervisor::foreground::{Foreground, Watcher};
use vtable_system::tracing::{Notice, live_threads};
use vtable_system::{UserCommand, proc};

use super::explain_access_error;
use super::modules::ModuleCache;
use super::snapshot::Snapshot;
use crate::collect::FinishedCommand;
use crate::data::{WatchedCommand, Weighing};
use best::{BestSnapshot, Candidate};
use schedule::SnapshotSchedule;
use tracers::TracerPool;

/// The time from one poll to the next.
const POLL_INTERVAL: Duration = Duration::from_micros(500);
/// After listing the command's processes, the tracker waits this many times as long as that took before it does so
/// again.
const LISTING_BACKOFF: u32 = 20;
/// A command that ends sooner has barely started, and is refused.
const MIN_RUN_TIME: Duration = Duration::from_millis(10);
/// A command that ends sooner is refused if it had no object on the heap.
const MIN_RUN_TIME_WITHOUT_OBJECTS: Duration = Duration::from_millis(100);
/// The standard library alone has nearly this many objects in any program.
const MIN_NOTABLE_POPULATION: u64 = 100;
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "fish", "busybox"];

/// Runs a command to its end, and weighs it at its peak, or at the time `at` after its start.
pub fn weigh_command(request: &UserCommand, at: Option<Duration>) -> Result<FinishedCommand> {
    let module_cache = ModuleCache::with_program(request.argv[0].as_ref()).unwrap_or_default();
    let mut tracker = PeakTracker { chosen_time: at, module_cache, ..PeakTracker::default() };
    let run = Foreground::new()?.run(request.to_command(None), &mut tracker)?;
    let weighing = tracker.finish(run).map_err(|error| error.context("can't weigh the command"));
    Ok(FinishedCommand { run, weighing })
}

/// The time that a command has run for, without the time that snapshots have cost it.
#[derive(Default)]
struct CommandClock {
    start: Option<Instant>,
    stopped_time: Duration,
    /// The part of that time in which the command would otherwise have been running. A sleep goes on during a snapshot.
    lost_time: Duration,
    stop_count: u64,
}

impl CommandClock {
    fn now(&self) -> Duration {
        self.start.map_or(Duration::ZERO, |start| start.elapsed().saturating_sub(self.lost_time))
    }
}

/// What was found before the command replaced its program with `exec`.
struct EarlierProgram {
    best: Candidate,
    peak_bytes: u64,
    /// Whether the replaced program was a shell, which becomes the last command of its line.
    was_shell: bool,
}

impl EarlierProgram {
    /// Whether this is the program that the user means, since what came after it was only a last step, such as `sleep`.
    fn outweighs(&self, later: Option<&Candidate>) -> bool {
        let later_population = later.map_or(0, Candidate::population);
        let has_no_vtables = later.is_some_and(|later| !later.snapshot.program_has_vtables());
        let was_last_step = has_no_vtables || (self.was_shell && later_population < MIN_NOTABLE_POPULATION);
        was_last_step && self.best.population() >= MIN_NOTABLE_POPULATION.max(later_population)
    }
}

/// Watches a running command, and takes snapshots of it.
#[derive(Default)]
struct PeakTracker {
    /// The time that `--at` gave, or `None` if the peak is wanted.
    chosen_time: Option<Duration>,
    module_cache: ModuleCache,
    clock: CommandClock,

    /// The process that we started.
    command: Option<Pid>,
    /// The program that this process was last seen to run.
    program: Option<PathBuf>,
    /// The command and its descendants, as of the latest listing. A parent comes before its children.
    processes: Vec<Pid>,
    next_listing: Duration,
    tracers: TracerPool,

    /// The largest size that any process has been seen to have, whether or not a snapshot was taken then.
    peak_bytes: u64,
    schedule: SnapshotSchedule,
    best: BestSnapshot,
    /// The best snapshot from before the command replaced its program.
    before_exec: Option<EarlierProgram>,
    /// Why the latest snapshot failed, unless that was only because its process was ending.
    error: Option<anyhow::Error>,
}

impl Watcher for PeakTracker {
    fn started(&mut self, command: Pid) -> Result<()> {
        self.clock.start = Some(Instant::now());
        self.command = Some(command);
        Ok(())
    }

    /// Polls once, and then either takes a snapshot or waits until the next poll.
    fn poll(&mut self) {
        while let Some(notice) = self.tracers.pending_notice() {
            self.handle_notice(notice);
        }
        if self.seeks_peak() {
            self.forget_launcher();
        }

        self.refresh_process_list();
        if let Some((process, bytes)) = self.largest_process() {
            self.peak_bytes = self.peak_bytes.max(bytes);
            self.schedule.record_poll(bytes, self.clock.now());
            if self.seeks_peak() {
                self.tracers.follow_until_exit(process, bytes, self.clock.now());
            }
            if self.is_snapshot_due() {
                self.take_snapshot(process, false);
                return;
            }
        }

        if let Some(notice) = self.tracers.wait_for_notice(POLL_INTERVAL) {
            self.handle_notice(notice);
        }
    }
}

impl PeakTracker {
    fn seeks_peak(&self) -> bool {
        self.chosen_time.is_none()
    }

    /// Starts afresh if the command has replaced its program with `exec`. What came before was usually a launcher, such
    /// as `cargo run`, and may well have been larger than the program that the user means. It is set aside until the
    /// end.
    fn forget_launcher(&mut self) {
        let Some(command) = self.command else { return };
        let Ok(program) = proc::program(command) else { return };
        // The path also changes when the running program's file is deleted, but then it leads nowhere.
        if self.program.as_ref() == Some(&program) || !program.exists() {
            return;
        }

        let Some(replaced) = self.program.replace(program) else { return };
        if let Some(best) = self.best.take()
            && self.before_exec.as_ref().is_none_or(|earlier| best.population() > earlier.best.population())
        {
            let was_shell = SHELLS.iter().any(|shell| replaced.ends_with(shell));
            self.before_exec = Some(EarlierProgram { best, peak_bytes: self.peak_bytes, was_shell });
        }
        self.peak_bytes = 0;
        self.schedule.forget_counted_size();
    }

    fn refresh_process_list(&mut self) {
        if self.clock.now() < self.next_listing {
            return;
        }
        let start = Instant::now();
        let mut processes = Vec::from_iter(self.command);
        // We are a subreaper, so starting from our own process also finds the command's orphaned descendants.
        add_descendants(Pid::this(), &mut processes);
        self.processes = processes.into_iter().unique().collect();
        self.tracers.retain(&self.processes);
        self.next_listing = self.clock.now() + start.elapsed() * LISTING_BACKOFF;
    }

    /// Returns the largest of the command's processes, and its size.
    fn largest_process(&self) -> Option<(Pid, u64)> {
        let mut largest = None;
        let mut largest_bytes = 0;
        for &process in &self.processes {
            // A tie goes to the earlier process, so that a parent is preferred to the copies that it has forked.
            let bytes = anonymous_bytes(process);
            if bytes > largest_bytes {
                largest = Some(process);
                largest_bytes = bytes;
            }
        }
        Some((largest?, largest_bytes))
    }

    fn is_snapshot_due(&self) -> bool {
        let now = self.clock.now();
        let has_failed = self.error.is_some();
        match self.chosen_time {
            Some(chosen_time) => now >= chosen_time && !self.best.exists() && !has_failed,
            None => self.schedule.is_due(now, has_failed),
        }
    }

    fn take_snapshot(&mut self, process: Pid, is_exiting: bool) {
        let time = self.clock.now();
        let was_idle = live_threads(process).into_iter().all(is_asleep);

        let start = Instant::now();
        let result = Snapshot::take(self.tracers.tracer_for(process), &mut self.module_cache);
        self.clock.stopped_time += start.elapsed();
        if !was_idle {
            self.clock.lost_time += start.elapsed();
        }
        self.clock.stop_count += 1;

        match result {
            Ok(snapshot) => {
                let has_grown = self.schedule.exceeds_counted_size(snapshot.anonymous_bytes);
                self.schedule.record_snapshot(time, snapshot.anonymous_bytes, snapshot.counting_time);
                self.best.consider(Candidate { snapshot, time, was_idle, has_grown, is_exiting });
                self.error = None;
            }
            Err(error) => {
                self.schedule.record_snapshot(time, 0, Duration::ZERO);
                let is_ending = is_exiting || live_threads(process).is_empty();
                self.error = if is_ending { None } else { Some(explain_access_error(error)) };
            }
        }
    }

    fn handle_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Exiting(process) => {
                let bytes = anonymous_bytes(process);
                self.peak_bytes = self.peak_bytes.max(bytes);
                if self.schedule.exceeds_counted_size(bytes) {
                    self.take_snapshot(process, true);
                }
                self.tracers.release(process);
            }
            Notice::Replaced(process) => self.tracers.reconsider_now(process),
            Notice::Signalled(process) => self.tracers.reconsider_later(process, self.clock.now()),
        }
    }

    /// Returns the weighing of a command that has ended, or the reason why there is none.
    fn finish(mut self, run: CommandOutcome) -> Result<Weighing> {
        self.tracers.release_all();
        let run_time = self.clock.now();
        let seeks_peak = self.seeks_peak();

        let mut best = self.best.take();
        if let Some(earlier) = self.before_exec.filter(|earlier| earlier.outweighs(best.as_ref())) {
            best = Some(earlier.best);
            self.peak_bytes = earlier.peak_bytes;
        }
        let usable = best.filter(|best| !seeks_peak || has_run_long_enough(run_time, &best.snapshot));
        let Some(Candidate { mut snapshot, time: snapshot_time, .. }) = usable else {
            return Err(self.error.unwrap_or_else(|| ended_too_soon(run_time, seeks_peak)));
        };

        // Polls measure only anonymous memory, so the rest is taken to have been the same at the peak.
        let missed_bytes = self.peak_bytes.saturating_sub(snapshot.anonymous_bytes);
        let peak_resident_bytes = snapshot.process.resident_bytes + missed_bytes;
        snapshot.process.command = Some(WatchedCommand {
            run,
            seconds: snapshot_time.as_secs_f64(),
            peak_bytes: seeks_peak.then_some(peak_resident_bytes),
            stops: self.clock.stop_count,
        });
        snapshot.process.stopped_seconds = self.clock.stopped_time.as_secs_f64();
        Ok(snapshot.into_weighing())
    }
}

/// Returns whether a command ran for long enough that its best snapshot shows more than its start-up.
fn has_run_long_enough(run_time: Duration, best: &Snapshot) -> bool {
    let has_heap_objects = best.counts_by_type.iter().any(|counts| {
        !counts.boxed.is_empty()
            || counts.foreign > 0
            || counts.objects + counts.uncounted >= MIN_NOTABLE_POPULATION
    });
    run_time >= if has_heap_objects { MIN_RUN_TIME } else { MIN_RUN_TIME_WITHOUT_OBJECTS }
}

fn ended_too_soon(run_time: Duration, seeks_peak: bool) -> anyhow::Error {
    let remedy =
        if seeks_peak { "give it more work, or weigh its file alone" } else { "choose an earlier --at" };
    anyhow!(
        "it ended after {}, before it could be weighed: {remedy}",
        format_nanos(run_time.as_nanos() as f64)
    )
}

/// Appends the descendants of a process, each before its own children. It follows the kernel's lists of children,
/// because going through every process on the system would take longer than many of a command's processes live.
fn add_descendants(parent: Pid, processes: &mut Vec<Pid>) {
    for child in proc::children(parent) {
        processes.push(child);
        add_descendants(child, processes);
    }
}

/// Returns the size of a process, which is 0 if it has ended.
fn anonymous_bytes(process: Pid) -> u64 {
    let of_thread =
        |thread| proc::resident(thread).map(|resident| resident.anonymous_bytes).filter(|&bytes| bytes > 0);
    // The main thread may end before the others, and then has no memory to report.
    of_thread(process).or_else(|| live_threads(process).into_iter().find_map(of_thread)).unwrap_or(0)
}

/// Returns whether a thread is in an interruptible sleep, as it is while it waits for input or a timer.
fn is_asleep(thread: Pid) -> bool {
    proc::state(thread) == Some('S')
}
