//! The *board*: a small mapped file through which the race gives orders to the driver in a rival's process.
//!
//! The types here mirror those of csrc/driver/main.c, field for field. The protocol is:
//!
//! 1. The race creates the board with a first order on it, and starts the rival with the board's path as its only
//!    argument.
//! 2. The driver carries out the order. Meanwhile it updates `stage` and `calls`, from which the race's guard can tell
//!    whether it has hung, and where.
//! 3. The driver writes its answer and any core checks, sets `stage` to idle, and stops its process with `SIGSTOP`.
//! 4. The race sees the stop in `waitpid`, and reads the answer. When it has another order, it posts that and sends
//!    `SIGCONT`, which leads back to step 2.
//!
//! Only `stage` and `calls` are used by both sides at once, so only they are atomic. Everything else belongs to the
//! driver while its process runs, and to the race while that process is stopped.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use memmap2::MmapRaw;
use strum::{Display, FromRepr};
use tempfile::NamedTempFile;
use vtable_system::scratch;
use vtable_timer::RawCoreCheck;

/// The number of core checks that the board has room for.
const MAX_CHECKS: usize = 512;
/// The most batches in one turn. This leaves room for two core checks with each batch, after the 64 that the turn's
/// training may leave on the board (`MAX_TRAINING_CHECKS` in the driver).
pub const MAX_BATCHES: usize = 220;

/// What a rival's process is doing, in the words of an error message. The driver's `enum stage` also has `IDLE`, which
/// is 0 there and `None` here.
#[derive(Clone, Copy, Display, FromRepr)]
#[repr(u64)]
pub enum DriverStage {
    #[strum(to_string = "as its program started")]
    Starting = 1,
    #[strum(to_string = "in race_setup")]
    SettingUp,
    #[strum(to_string = "in race_run")]
    Running,
    #[strum(to_string = "as its program ended")]
    Ending,
}

/// What the driver is to do. This is its `enum task`.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u64)]
pub enum DriverTask {
    /// Only report that the program has started.
    #[default]
    Nothing,
    /// Build a state with `race_setup`, and time that.
    SetUp,
    /// Run some passes on the state, and time them together.
    Run,
    /// Report the bytes that malloc has handed out.
    Weigh,
    /// Train the branch predictor, and then time batches on the state.
    Turn,
    /// Time batches in which every pass has a new state.
    FreshTurn,
    /// Run passes for callgrind to count, and exit.
    Count,
    /// Return from `main`, so that exit handlers run.
    End,
}

/// A task with its parameters: the driver's `struct order`. Each task reads only the fields that it needs.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DriverOrder {
    pub task: DriverTask,
    /// The number of items in a state.
    pub size: u64,
    /// The seed for the next state.
    pub seed: u64,
    /// The quarters of a cache line by which the heap is moved when the program starts.
    pub heap_shift: u64,
    /// The number of states at the start of a fresh turn whose passes aren't timed.
    pub warm_up_states: u64,
    /// The number of passes in a batch.
    pub passes: u64,
    /// The number of timed batches in a turn.
    pub batches: u64,
    /// The number of calibration chains in each core check.
    pub chains: u64,
    /// Roughly how many cycles each part of a core check should take.
    pub check_cycles: u64,
    /// Training lasts this long even if the batches have stopped getting quicker.
    pub min_training_nanos: u64,
    /// After this long, no further stretch of training starts.
    pub max_training_nanos: u64,
}

/// What the driver found: its `struct answer`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DriverAnswer {
    /// What the last pass returned.
    pub checksum: u64,
    /// The time that a `SetUp` or a `Run` took.
    pub nanos: u64,
    /// The result of a `Weigh`: the bytes that malloc has handed out of its main heap, or 0 if it can't tell.
    pub heap_bytes: u64,
    /// The number of core checks on the board.
    check_count: u64,
    /// The address of `race_run`, with which the tracer can step through a pass.
    pub pass: u64,
    /// The address that `race_setup` last returned, which is the argument of `race_run`.
    pub state: u64,
}

/// The contents of the file: the driver's `struct board`.
#[repr(C)]
struct BoardLayout {
    stage: AtomicU64,
    calls: AtomicU64,
    order: DriverOrder,
    answer: DriverAnswer,
    checks: [RawCoreCheck; MAX_CHECKS],
}

/// The race's mapping of one process's board. Dropping it deletes the file.
pub struct Board {
    file: NamedTempFile,
    memory: MmapRaw,
}

// SAFETY, for every block below: the mapping holds a `BoardLayout`, and whatever is read from it is plain numbers.
// Apart from the atomics, it is reached only while the rival's process is stopped.
impl Board {
    /// Creates a board with the order that the driver is to carry out as soon as it starts.
    pub fn new(first: DriverOrder) -> Result<Self> {
        let file = scratch::file()?;
        std::fs::write(&file, vec![0; size_of::<BoardLayout>()])
            .map_err(|error| scratch::blame_full_disk(error.into()))?;
        let board = Self { memory: MmapRaw::map_raw(file.as_file())?, file };
        board.post(first, DriverStage::Starting);
        Ok(board)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn layout(&self) -> *mut BoardLayout {
        self.memory.as_mut_ptr().cast()
    }

    /// Writes the next order. The `stage` stands until the driver sets its own, so the order never seems done before
    /// then.
    pub fn post(&self, order: DriverOrder, stage: DriverStage) {
        unsafe {
            (*self.layout()).order = order;
            (*self.layout()).calls.fetch_add(1, Ordering::SeqCst);
            (*self.layout()).stage.store(stage as u64, Ordering::SeqCst);
        }
    }

    /// Returns what the process is doing, or `None` once it has carried out its order.
    pub fn stage(&self) -> Option<DriverStage> {
        DriverStage::from_repr(unsafe { (*self.layout()).stage.load(Ordering::SeqCst) })
    }

    /// Returns a count that rises with every order, set-up and batch. While it rises, the rival hasn't hung.
    pub fn calls(&self) -> u64 {
        unsafe { (*self.layout()).calls.load(Ordering::SeqCst) }
    }

    pub fn answer(&self) -> DriverAnswer {
        unsafe { (*self.layout()).answer }
    }

    /// Returns the core checks of the latest turn. Each holds the time of the batch that came before it.
    pub fn checks(&self) -> Vec<RawCoreCheck> {
        let checks = unsafe { &(*self.layout()).checks };
        checks.iter().take(self.answer().check_count as usize).copied().collect()
    }
}
