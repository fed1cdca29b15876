//! A rival in a worker's process, where it runs with the user's rights.

use std::ffi::c_void;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use serde::{Deserialize, Serialize};
use vtable_timer::native::Kernel;
use vtable_timer::{Call, SHORTEST_BATCH, Subject, Task};

use super::beacon::{self, Stage};
use super::build::Links;
use super::link::TABLE;
use super::{heap, weigh};
use crate::system;
use crate::timing::data::Pass;
use crate::timing::instruments::trace;

/// A rehearsal looks this long for the time of a warm pass.
const REHEARSAL: Duration = Duration::from_millis(3);
/// So many items, if they don't take too long, make the passes outweigh the set-up in a profile.
const TRAINING_ITEMS: u64 = 2_000_000;
const LONGEST_TRAINING: Duration = Duration::from_secs(1);
/// A few seconds of tracing.
const MOST_STEPS: usize = 400_000;

type SetUpFn = unsafe extern "C" fn(size: u64, seed: u64) -> *mut c_void;
type PassFn = unsafe extern "C" fn(state: *mut c_void) -> u64;

// SAFETY: these match csrc/harness/race.cpp.
unsafe extern "C" {
    fn vb_set_up(set_up: SetUpFn, size: u64, seed: u64) -> *mut c_void;
    fn vb_passes(pass: PassFn, state: *mut c_void, count: usize) -> u64;
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    set_up: SetUpFn,
    pass: PassFn,
}

/// One link of a rival, with its state. Neither is ever freed.
pub struct Loaded {
    /// Its number, for the beacon.
    pub(super) rival: u8,
    pass: PassFn,
    state: *mut c_void,
    size: u64,
    /// What its first pass returned.
    pub(super) checksum: u64,
    heap_bytes: Option<u64>,
    private_before: u64,
}

/// What a rival does when it runs alone, before anything is timed. Its times serve only to plan the race.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rehearsal {
    pub checksum: u64,
    pub heap_bytes: Option<u64>,
    pub memory_bytes: u64,
    /// Loading, setting up and the first pass.
    pub start_time: Duration,
    pub pass_time: Duration,
}

fn private_bytes() -> u64 {
    system::private_bytes(std::process::id()).unwrap_or(0)
}

impl Loaded {
    pub fn new(links: &Links, rival: u8, link: usize, size: u64, seed: u64) -> Result<Self> {
        // SAFETY, here and below: the user vouches for this code by racing it, and the process is there for it.
        let open = || unsafe { Library::open(Some(links.path(link)), RTLD_NOW | RTLD_LOCAL) };
        let library = beacon::during(rival, Stage::Loading, open)
            .map_err(Error::from)
            .map_err(|error| match format!("{error:#}").contains("failed to map segment") {
                true => error.context(
                    "memory is short, or TMPDIR is mounted noexec and must be set to another folder",
                ),
                false => error,
            })
            .with_context(|| format!("can't load {}", links.name))?;
        let Table { set_up, pass } = unsafe { **library.get::<*const Table>(TABLE)? };
        library.into_raw();

        heap::fill_holes();
        heap::start_in_quarter(link);
        let (private_before, heap_before) = (private_bytes(), heap::bytes_in_use());
        let state = beacon::during(rival, Stage::SettingUp, || unsafe { vb_set_up(set_up, size, seed) });
        let heap_bytes =
            heap::bytes_in_use().zip(heap_before).map(|(after, before)| after.saturating_sub(before));
        let checksum = beacon::during(rival, Stage::Running, || unsafe { vb_passes(pass, state, 1) });
        Ok(Self { rival, pass, state, size, checksum, heap_bytes, private_before })
    }

    fn passes(&self, count: usize) -> u64 {
        // SAFETY: as in `new`.
        beacon::during(self.rival, Stage::Running, || unsafe { vb_passes(self.pass, self.state, count) })
    }

    pub fn rehearse(links: &Links, size: u64, seed: u64) -> Result<Rehearsal> {
        let start = Instant::now();
        let loaded = Self::new(links, 0, 0, size, seed)?;
        let (start_time, mut pass_time) = (start.elapsed(), Duration::MAX);
        for passes in (0..).map(|power| 1 << power) {
            let start = Instant::now();
            loaded.passes(passes as usize);
            let elapsed = start.elapsed();
            // A coarse clock would read a shorter stretch as no time at all.
            if elapsed >= SHORTEST_BATCH {
                pass_time = pass_time.min(elapsed / passes);
            }
            if elapsed > REHEARSAL {
                break;
            }
        }
        let Self { checksum, heap_bytes, private_before, .. } = loaded;
        heap::release_free_pages();
        let memory_bytes = private_bytes().saturating_sub(private_before).max(heap_bytes.unwrap_or(0));
        Ok(Rehearsal { checksum, heap_bytes, memory_bytes, start_time, pass_time })
    }

    pub fn train(self) {
        let (start, passes) = (Instant::now(), (TRAINING_ITEMS / self.size).max(4));
        (0..passes).take_while(|_| start.elapsed() < LONGEST_TRAINING).for_each(|_| _ = self.passes(1));
    }

    /// The rival's own function as a kernel, so that an instrument sees nothing of ours.
    fn with_one_pass<T>(&self, instrument: impl FnOnce(&Call) -> T) -> T {
        // SAFETY: as in `new`. A C function ignores arguments that it doesn't declare.
        let call = unsafe { Call::new(std::mem::transmute::<PassFn, Kernel>(self.pass), self.state, 1) };
        beacon::during(self.rival, Stage::Running, || instrument(&call))
    }

    /// One pass, where callgrind counts it.
    pub fn run_counted(self) {
        self.with_one_pass(|call| call.run_counted(1));
    }

    /// Steps through one pass of the first link.
    pub fn trace(&self, links: &Links) -> Result<Pass> {
        let functions = weigh::functions(&links.path(0))?;
        let (own, _) =
            functions.iter().find(|(_, (name, _))| name == "race_run").context("race_run has no symbol")?;
        let start = self.pass as *const () as u64 - own;
        let is_own = |address: u64| functions.contains_key(&address.wrapping_sub(start));
        self.with_one_pass(|call| trace::whole_call(call, MOST_STEPS, is_own))
    }
}

/// A lap is a pass, which can't be cut up.
impl Subject for Loaded {
    fn items(&self) -> usize {
        self.size as usize
    }

    fn placements(&self) -> usize {
        1
    }

    fn call(&mut self, _: Task, _: usize, items: Range<usize>) -> Call<'_> {
        unsafe extern "C" fn kernel(loaded: *const c_void, _: usize, laps: usize) -> u64 {
            // SAFETY: the call below passes this.
            unsafe { &*loaded.cast::<Loaded>() }.passes(laps)
        }
        assert_eq!(items, 0..self.items(), "a rival is timed in whole passes");
        // SAFETY: the call borrows what it points to.
        unsafe { Call::new(kernel, (&raw const *self).cast(), items.len()) }
    }

    /// A pass may change the state, so only the first ones are compared, with each other.
    fn expected(&self, _: Task, _: Range<usize>) -> Option<u64> {
        None
    }
}
