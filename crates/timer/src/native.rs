//! Declares the C routines that the timer calls. They are in `csrc/harness`, and the program's `build.rs` compiles
//! them.

use std::ffi::c_void;
use std::num::NonZeroU64;

/// A timed loop. It visits `count` items `laps` times over, and returns a checksum. Neither number may be 0.
pub type Kernel = unsafe extern "C" fn(items: *const c_void, count: usize, laps: usize) -> u64;

// SAFETY: these match their definitions, and the safe ones touch only the thread's own state.
unsafe extern "C" {
    /// Runs a calibration chain: `100 * hundreds` additions of one cycle each, every one dependent on the last.
    /// Returns the number of cycles that this takes.
    #[link_name = "vb_cycle_chain"]
    pub safe fn cycle_chain(hundreds: u64) -> u64;

    /// Runs a loop that takes one cycle a lap on a free core.
    #[link_name = "vb_tight_loop"]
    pub safe fn tight_loop(laps: NonZeroU64);

    /// Runs 120 no-ops a lap, and returns the total number of no-ops.
    #[link_name = "vb_no_ops"]
    pub safe fn no_ops(laps: NonZeroU64) -> u64;

    /// Takes 16 jumps a lap, and returns the total number of jumps.
    #[link_name = "vb_jumps"]
    pub safe fn jumps(laps: NonZeroU64) -> u64;

    /// Takes so many different jumps that every other branch is evicted from the branch target buffer (BTB).
    #[link_name = "vb_forget_branches"]
    pub safe fn forget_branches();

    /// Sets the steps of extra work that a busy logger does in each call on this thread, and empties the buffer that
    /// loggers print to. While `muted`, they format nothing.
    #[link_name = "vb_configure"]
    pub safe fn configure(work_steps: u32, muted: bool);

    /// Returns the bytes of log lines that this thread has formatted since the last call.
    #[link_name = "vb_take_line_bytes"]
    pub safe fn take_line_bytes() -> u64;

    /// Calls `kernel` between the two marker functions at which callgrind starts and stops counting.
    #[link_name = "vb_counted"]
    pub fn counted(kernel: Kernel, items: *const c_void, count: usize, laps: usize) -> u64;
}
