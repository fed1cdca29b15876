//! What the timer asks of Linux. macOS keeps no thread to a CPU, and makes no huge pages unasked.

#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::ops::Range;

use memmap2::MmapRaw;

pub fn pin(cpu: usize) -> nix::Result<()> {
    pin_thread(0, cpu)
}

pub fn pin_thread(thread: i32, cpu: usize) -> nix::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let mut only = nix::sched::CpuSet::new();
        only.set(cpu)?;
        nix::sched::sched_setaffinity(nix::unistd::Pid::from_raw(thread), &only)?;
    }
    Ok(())
}

/// Lets a thread that a pinned one started run wherever the main thread may.
pub fn unpin() -> nix::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use nix::{sched, unistd::Pid};
        sched::sched_setaffinity(Pid::from_raw(0), &sched::sched_getaffinity(Pid::this())?)?;
    }
    Ok(())
}

/// Asks for these pages now. A kernel before 5.14 refuses, and gives each at its first write.
pub fn populate(memory: &MmapRaw, bytes: Range<usize>) {
    #[cfg(target_os = "linux")]
    memory.advise_range(memmap2::Advice::PopulateWrite, bytes.start, bytes.len()).ok();
}

/// For memory of which only a little here and there is used.
pub fn keep_pages_small(memory: &MmapRaw) {
    // A kernel without huge pages refuses.
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::NoHugePage).ok();
}
