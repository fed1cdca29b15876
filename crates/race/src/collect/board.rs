//! The memory that a rival's process shares with us: what it is to do, how far it is, and what it found.
//! All of it matches driver.c.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use memmap2::MmapRaw;
use strum::{Display, FromRepr};
use tempfile::NamedTempFile;
use vtable_timer::Mark;

use vtable_system::scratch;

const MARKS: usize = 512;
/// As many as leave room for two marks each, after those of the training.
pub const MOST_BATCHES: usize = 220;

#[derive(Clone, Copy, Display, FromRepr)]
#[repr(u64)]
pub enum Stage {
    #[strum(to_string = "as its program started")]
    Starting = 1,
    #[strum(to_string = "in race_setup")]
    SettingUp,
    #[strum(to_string = "in race_run")]
    Running,
    #[strum(to_string = "as its program ended")]
    Ending,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u64)]
pub enum Task {
    #[default]
    Nothing,
    SetUp,
    Run,
    Weigh,
    Turn,
    FreshTurn,
    Count,
    End,
}

/// A task reads only what it needs.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Order {
    pub task: Task,
    pub size: u64,
    pub seed: u64,
    /// Of a cache line, by which the heap is moved as the program starts.
    pub quarter: u64,
    /// The fresh states whose passes aren't timed.
    pub warming: u64,
    /// In a batch.
    pub passes: u64,
    pub batches: u64,
    /// In a look.
    pub chains: u64,
    pub look_cycles: u64,
    pub training_nanos: [u64; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Answer {
    /// Of the last pass.
    pub checksum: u64,
    pub nanos: u64,
    /// What malloc has handed out of its main heap, if it tells.
    pub heap_bytes: u64,
    marked: u64,
    /// The addresses of `race_run`, and of its argument.
    pub pass: u64,
    pub state: u64,
}

#[repr(C)]
struct Layout {
    stage: AtomicU64,
    calls: AtomicU64,
    order: Order,
    answer: Answer,
    marks: [Mark; MARKS],
}

pub struct Board {
    file: NamedTempFile,
    memory: MmapRaw,
}

// SAFETY, for all below: the mapping holds a `Layout`, and whatever is read from it is plain numbers. Apart from the
// atomics, it is reached only while the rival's process is stopped.
impl Board {
    pub fn new(first: Order) -> Result<Self> {
        let file = scratch::file()?;
        std::fs::write(&file, vec![0; size_of::<Layout>()])
            .map_err(|error| scratch::or_lack_of_room(error.into()))?;
        let board = Self { memory: MmapRaw::map_raw(file.as_file())?, file };
        board.post(first, Stage::Starting);
        Ok(board)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn layout(&self) -> *mut Layout {
        self.memory.as_mut_ptr().cast()
    }

    pub fn post(&self, order: Order, stage: Stage) {
        unsafe {
            (*self.layout()).order = order;
            (*self.layout()).calls.fetch_add(1, Ordering::SeqCst);
            (*self.layout()).stage.store(stage as u64, Ordering::SeqCst);
        }
    }

    /// `None` once it has done as it was told.
    pub fn stage(&self) -> Option<Stage> {
        Stage::from_repr(unsafe { (*self.layout()).stage.load(Ordering::SeqCst) })
    }

    /// It rises with every set-up and every batch.
    pub fn calls(&self) -> u64 {
        unsafe { (*self.layout()).calls.load(Ordering::SeqCst) }
    }

    pub fn answer(&self) -> Answer {
        unsafe { (*self.layout()).answer }
    }

    pub fn marks(&self) -> Vec<Mark> {
        unsafe { &(*self.layout()).marks }.iter().take(self.answer().marked as usize).copied().collect()
    }
}
