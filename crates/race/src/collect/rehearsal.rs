//! Runs a rival alone before anything is timed. Most faults show then, when there is only one rival to blame.
//!
//! A *rehearsal* builds one state and runs passes on it. It gives the checksum, the memory that the set-up used,
//! whether a pass changes the state, and the rough times from which batches are planned. The training run for PGO is
//! here too.

use std::env;
use std::time::{Duration, Instant};

use anyhow::Result;
use vtable_core::Reading;
use vtable_timer::MIN_BATCH_TIME;

use super::board::{DriverOrder, DriverTask};
use super::memory::MemorySnapshot;
use super::process::RivalLaunch;

/// The search for the time of a warm pass doubles its batches until one takes this long.
const REHEARSAL: Duration = Duration::from_millis(3);
/// Training for PGO visits this many items, if time allows, so that the passes outweigh the set-up in the profile.
const TRAINING_ITEMS: u64 = 2_000_000;
const LONGEST_TRAINING: Duration = Duration::from_secs(1);
/// No state is ever freed, so the fresh states of one process are limited: in number, in bytes and in time.
const MOST_STATES: u64 = 129;
const BYTES_OF_STATES: u64 = 64 << 20;
const TIME_FOR_STATES: Duration = Duration::from_millis(50);
/// A longer pass hides what it costs a program to run its code for the first time, and so needs no state to warm up on.
const COLD_START_HIDDEN: Duration = Duration::from_millis(20);

/// What a rival did when it ran alone at one size. The times serve only to plan the race.
#[derive(Clone)]
pub struct Rehearsal {
    /// What the first pass returned.
    pub checksum: u64,
    /// The memory that the set-up used.
    pub set_up_bytes: Reading<u64>,
    /// The memory that the set-up and the first pass used together.
    pub memory_bytes: u64,
    /// Whether the first pass changed the rival's memory.
    pub changes_state: bool,
    pub set_up_time: Duration,
    pub first_pass_time: Duration,
    /// The time of a warm pass.
    pub pass_time: Duration,
}

/// How a rival can be timed on fresh states.
#[derive(Clone, Copy)]
pub struct FreshStates {
    /// The number of states that one process can make.
    pub per_process: u64,
    /// The time of the first pass on the last of those states.
    pub pass_time: Duration,
}

impl Rehearsal {
    /// Rehearses a rival. If it `is_steady`, its passes are known to do the same work, and aren't checked for changes.
    pub fn of(launch: RivalLaunch, seed: u64, is_steady: bool) -> Result<Self> {
        // glibc counts the blocks in its tcache as in use. With rseq, a move to another CPU would change the memory.
        let tunables = env::var("GLIBC_TUNABLES").map_or(String::new(), |own| own + ":");
        let tunables = tunables + "glibc.malloc.tcache_count=0:glibc.pthread.rseq=0";
        // With lazy binding, the first call into a library would write to the GOT, and so change the memory.
        let process = &mut launch
            .spawn_with(|command| command.env("GLIBC_TUNABLES", tunables).env("LD_BIND_NOW", "1"))?;
        let empty = MemorySnapshot::of(process)?;
        let set_up_time = process.set_up(seed)?;
        let built = MemorySnapshot::of(process)?;
        let first = process.run(1)?;
        let passed = if is_steady { None } else { Some(MemorySnapshot::of(process)?) };

        let mut pass_time = Duration::MAX;
        for passes in (0..31).map(|power| 1 << power) {
            let elapsed = Duration::from_nanos(process.run(passes.into())?.nanos);
            // A coarse clock would read a shorter stretch as no time at all.
            if elapsed >= MIN_BATCH_TIME {
                pass_time = pass_time.min(elapsed / passes);
            }
            if elapsed > REHEARSAL {
                break;
            }
        }
        let used = |later: &Result<MemorySnapshot>| match (&empty, later) {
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

    /// Returns the time of a set-up and the first pass together.
    pub fn start_time(&self) -> Duration {
        self.set_up_time + self.first_pass_time
    }

    /// Returns how many states one process can make, and the time of a first pass in such a process.
    ///
    /// A rival that keeps its items in a static may be unable to start again, and then each state needs a process. So
    /// this makes all the states, and checks that the last gives the same checksum as it did in a new process.
    pub fn fresh_states(&self, launch: RivalLaunch, seed: u64) -> FreshStates {
        let in_time = TIME_FOR_STATES.div_duration_f64(self.start_time()) as u64;
        let least = if self.first_pass_time < COLD_START_HIDDEN { 2 } else { 1 };
        let states = in_time.max(least).min(BYTES_OF_STATES / self.memory_bytes.max(1)).min(MOST_STATES);
        let pass_on_last_state = || {
            let mut process = launch.spawn()?;
            for other in 1..states {
                process.checksum(seed.wrapping_add(other))?;
            }
            process.set_up(seed)?;
            process.run(1)
        };
        if states > 1
            && let Ok(last) = pass_on_last_state()
            && last.checksum == self.checksum
        {
            return FreshStates { per_process: states, pass_time: Duration::from_nanos(last.nanos) };
        }
        FreshStates { per_process: 1, pass_time: self.first_pass_time }
    }

    /// Returns whether other seeds, and another size, all give this rehearsal's checksum. A run that fails is ignored.
    pub fn has_constant_checksum(&self, launch: RivalLaunch, seed: u64) -> bool {
        let mut seeds = fastrand::Rng::with_seed(seed);
        let other_size = if launch.size > 1 { launch.size / 2 } else { 2 };
        let checksum = |size| RivalLaunch { size, ..launch }.spawn()?.checksum(seeds.u64(..));
        let others = [launch.size, other_size, launch.size, launch.size].into_iter().flat_map(checksum);
        let mut others = others.peekable();
        others.peek().is_some() && others.all(|other| other == self.checksum)
    }
}

/// Runs a build that is instrumented for PGO, and lets it exit normally so that it writes its counts.
pub fn train(launch: RivalLaunch, seed: u64) -> Result<()> {
    // LLVM notes a call's targets by address, so it would lose them in a file that two processes shared. gcc's
    // variables would send its counts elsewhere.
    let counts = launch.program.with_extension(format!("{}.profraw", launch.size));
    let mut process = launch.spawn_with(|command| {
        command.env("LLVM_PROFILE_FILE", &counts).env_remove("GCOV_PREFIX").env_remove("GCOV_PREFIX_STRIP")
    })?;
    process.checksum(seed)?;
    let began = Instant::now();
    let wanted = (TRAINING_ITEMS / launch.size).max(4);
    let mut done = 1;
    while done < wanted && began.elapsed() < LONGEST_TRAINING / 2 {
        process.run(done.min(wanted - done))?;
        done *= 2;
    }
    process.ask(DriverOrder { task: DriverTask::End, ..DriverOrder::default() }).map(drop)
}
