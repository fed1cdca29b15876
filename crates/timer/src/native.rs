//! The routines of csrc/harness that the timer calls. The program's build.rs compiles them.

use std::ffi::c_void;
use std::num::NonZeroU64;

/// Visits `count` items `laps` times over, and returns a checksum. Neither number may be 0.
pub type Kernel = unsafe extern "C" fn(items: *const c_void, count: usize, laps: usize) -> u64;

// SAFETY: these match their definitions, and the safe ones touch only the thread's own state.
unsafe extern "C" {
    /// Takes 100 cycles for each of `hundreds`, and returns that number of cycles.
    #[link_name = "vb_cycle_chain"]
    pub safe fn cycle_chain(hundreds: u64) -> u64;
    /// A loop that takes one cycle a lap on a core to itself.
    #[link_name = "vb_tight_loop"]
    pub safe fn tight_loop(laps: NonZeroU64);
    /// Runs 120 no-ops a lap, and returns their number.
    #[link_name = "vb_no_ops"]
    pub safe fn no_ops(laps: NonZeroU64) -> u64;
    /// Takes 16 jumps a lap, and returns their number.
    #[link_name = "vb_jumps"]
    pub safe fn jumps(laps: NonZeroU64) -> u64;
    /// Crowds all else out of the branch predictor's table of targets.
    #[link_name = "vb_forget_branches"]
    pub safe fn forget_branches();
    /// Sets the steps of work for this thread, and empties its sink or mutes it.
    #[link_name = "vb_configure"]
    pub safe fn configure(work_steps: u32, muted: bool);
    /// The bytes of log lines that this thread has formatted since it last asked.
    #[link_name = "vb_take_line_bytes"]
    pub safe fn take_line_bytes() -> u64;

    /// Runs a kernel where callgrind is told to count.
    #[link_name = "vb_counted"]
    pub fn counted(kernel: Kernel, items: *const c_void, count: usize, laps: usize) -> u64;
}
