//! What a rival does when it runs alone, before anything is timed. That finds most faults with only one to blame.

use std::env;
use std::time::{Duration, Instant};

use anyhow::Result;
use vtable_timer::SHORTEST_BATCH;

use super::board::{Order, Task};
use super::memory::Snapshot;
use super::process::Start;
use vtable_core::Reading;

/// It looks this long for the time of a warm pass.
const REHEARSAL: Duration = Duration::from_millis(3);
/// So many items, if they don't take too long, make the passes outweigh the set-up in a profile.
const TRAINING_ITEMS: u64 = 2_000_000;
const LONGEST_TRAINING: Duration = Duration::from_secs(1);
/// No state is ever freed, so a process makes only so many, and then gives way to another.
const MOST_STATES: u64 = 129;
const BYTES_OF_STATES: u64 = 64 << 20;
const TIME_FOR_STATES: Duration = Duration::from_millis(50);
/// A longer pass hides what it costs a program to run its code for the first time.
const COLD_START_HIDDEN: Duration = Duration::from_millis(20);

/// Its times serve only to plan the race.
#[derive(Clone)]
pub struct Rehearsal {
    pub checksum: u64,
    pub set_up_bytes: Reading<u64>,
    /// With what the first pass adds.
    pub memory_bytes: u64,
    /// Whether the first pass left its memory other than it found it.
    pub changes_state: bool,
    pub set_up_time: Duration,
    pub first_pass_time: Duration,
    pub pass_time: Duration,
}

impl Rehearsal {
    /// `is_steady` is for a rival whose passes are known to do the same work.
    pub fn of(start: Start, seed: u64, is_steady: bool) -> Result<Self> {
        // glibc counts the blocks in its cache as in use, and with rseq, a move to another CPU changes the memory.
        let tunables = env::var("GLIBC_TUNABLES").map_or(String::new(), |own| own + ":");
        let tunables = tunables + "glibc.malloc.tcache_count=0:glibc.pthread.rseq=0";
        // Otherwise the first call into a library would change the memory.
        let process = &mut start
            .spawn_with(|command| command.env("GLIBC_TUNABLES", tunables).env("LD_BIND_NOW", "1"))?;
        let empty = Snapshot::of(process)?;
        let set_up_time = process.set_up(seed)?;
        let built = Snapshot::of(process)?;
        let first = process.run(1)?;
        let passed = if is_steady { None } else { Some(Snapshot::of(process)?) };

        let mut pass_time = Duration::MAX;
        for passes in (0..31).map(|power| 1 << power) {
            let elapsed = Duration::from_nanos(process.run(passes.into())?.nanos);
            // A coarse clock would read a shorter stretch as no time at all.
            if elapsed >= SHORTEST_BATCH {
                pass_time = pass_time.min(elapsed / passes);
            }
            if elapsed > REHEARSAL {
                break;
            }
        }
        let used = |later: &Result<Snapshot>| match (&empty, later) {
            (Ok(empty), Ok(later)) => Ok(later.used_since(empty)),
            (Err(error), _) | (_, Err(error)) => Err(error.to_string()),
        };
        Ok(Self {
            checksum: first.checksum,
            set_up_bytes: used(&built).into(),
            memory_bytes: used(passed.as_ref().unwrap_or(&built)).unwrap_or_else(|_| process.private_bytes()),
            changes_state: match (&built, &passed) {
                (Ok(built), Some(Ok(passed))) => passed.differs_from(built),
                _ => !is_steady,
            },
            set_up_time,
            first_pass_time: Duration::from_nanos(first.nanos),
            pass_time,
        })
    }

    pub fn start_time(&self) -> Duration {
        self.set_up_time + self.first_pass_time
    }

    /// How many states one process can make, with the time of a first pass there. A rival that keeps its items in a
    /// static may be unable to start again, and then each state needs a process.
    pub fn fresh_states(&self, start: Start, seed: u64) -> (u64, Duration) {
        let in_time = TIME_FOR_STATES.div_duration_f64(self.start_time()) as u64;
        let least = if self.first_pass_time < COLD_START_HIDDEN { 2 } else { 1 };
        let states = in_time.max(least).min(BYTES_OF_STATES / self.memory_bytes.max(1)).min(MOST_STATES);
        let again = || {
            let mut process = start.spawn().ok()?;
            (1..states).try_for_each(|other| process.checksum(seed.wrapping_add(other)).map(drop)).ok()?;
            let last = process.set_up(seed).and_then(|_| process.run(1)).ok()?;
            (last.checksum == self.checksum).then_some((states, Duration::from_nanos(last.nanos)))
        };
        (states > 1).then(again).flatten().unwrap_or((1, self.first_pass_time))
    }

    /// Whether other seeds and another size all give its checksum. One that it can't build shows nothing.
    pub fn has_constant_checksum(&self, start: Start, seed: u64) -> bool {
        let mut seeds = fastrand::Rng::with_seed(seed);
        let other_size = if start.size > 1 { start.size / 2 } else { 2 };
        let checksum = |size| Start { size, ..start }.spawn()?.checksum(seeds.u64(..));
        let others = [start.size, other_size, start.size, start.size].into_iter().flat_map(checksum);
        let mut others = others.peekable();
        others.peek().is_some() && others.all(|other| other == self.checksum)
    }
}

/// Runs a build that counts its own branches, and has it write the counts.
pub fn train(start: Start, seed: u64) -> Result<()> {
    // LLVM notes a call's targets by address, so it would lose them in a file that two processes shared. gcc's
    // variables would send its counts elsewhere.
    let counts = start.program.with_extension(format!("{}.profraw", start.size));
    let mut process = start.spawn_with(|command| {
        command.env("LLVM_PROFILE_FILE", &counts).env_remove("GCOV_PREFIX").env_remove("GCOV_PREFIX_STRIP")
    })?;
    process.checksum(seed)?;
    let (began, wanted, mut done) = (Instant::now(), (TRAINING_ITEMS / start.size).max(4), 1);
    while done < wanted && began.elapsed() < LONGEST_TRAINING / 2 {
        process.run(done.min(wanted - done))?;
        done *= 2;
    }
    process.ask(Order { task: Task::End, ..Order::default() }).map(drop)
}
