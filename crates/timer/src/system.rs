//! The timer's requests to Linux: CPU affinity, and advice about pages.
//!
//! On macOS these functions do nothing. It can't pin a thread to a CPU, and it makes no huge pages unasked.

#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::ops::Range;

use memmap2::MmapRaw;

/// The id by which `sched_setaffinity(2)` and `perf_event_open(2)` mean the calling thread.
pub const THIS_THREAD: i32 = 0;

/// Restricts the calling thread to one CPU. Threads and processes that it then starts inherit the restriction.
pub fn pin_to_cpu(cpu: usize) -> nix::Result<()> {
    pin_thread_to_cpu(THIS_THREAD, cpu)
}

/// Restricts the thread with the id `thread` to one CPU.
pub fn pin_thread_to_cpu(thread: i32, cpu: usize) -> nix::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let mut allowed_cpus = nix::sched::CpuSet::new();
        allowed_cpus.set(cpu)?;
        nix::sched::sched_setaffinity(nix::unistd::Pid::from_raw(thread), &allowed_cpus)?;
    }
    Ok(())
}

/// Lets the calling thread run wherever the main thread may. This is for a thread that a pinned thread has started.
pub fn unpin() -> nix::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use nix::sched::{sched_getaffinity, sched_setaffinity};
        use nix::unistd::Pid;

        let main_thread_cpus = sched_getaffinity(Pid::this())?;
        sched_setaffinity(Pid::from_raw(THIS_THREAD), &main_thread_cpus)?;
    }
    Ok(())
}

/// Prefaults the pages that hold `bytes`, with `MADV_POPULATE_WRITE`.
///
/// Linux before 5.14 refuses, and then allocates each page at its first write.
pub fn prefault(memory: &MmapRaw, bytes: Range<usize>) {
    #[cfg(target_os = "linux")]
    let _ = memory.advise_range(memmap2::Advice::PopulateWrite, bytes.start, bytes.len());
}

/// Turns transparent huge pages off for a mapping of which only scattered bytes are used.
///
/// A Linux that was built without huge pages refuses, which does no harm.
pub fn disable_huge_pages(memory: &MmapRaw) {
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::NoHugePage);
}
