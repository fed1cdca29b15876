//! Measures a stopped rival's memory, wherever the rival got it: from malloc, a static pool or an arena of its own.
//!
//! malloc's own count would miss the last two. So a snapshot reads from `/proc` which pages the process has written to,
//! with checksums of their contents. Two snapshots show how much memory a set-up used, and whether a pass changed any.

use anyhow::{Context, Result};
use vtable_system::{WrittenMemory, page_bytes, written_memory};

use super::board::{DriverOrder, DriverTask};
use super::process::RivalProcess;

/// Up to this many rewritten pages aren't counted. Any set-up writes a few words to pages that the program had already,
/// such as those with malloc's own counts.
const FEW_REWRITTEN: u64 = 8;
/// The pages by which the heap may differ from malloc's count. A heap starts and ends within a page, and has a few
/// holes.
const HEAP_SLACK: u64 = 3;

pub struct MemorySnapshot {
    written: WrittenMemory,
    /// What malloc says that it has handed out of its main heap.
    handed_out: u64,
}

impl MemorySnapshot {
    /// Takes a snapshot. The outer error is a failure of the rival, and the inner one says why its pages can't be read.
    pub fn of(process: &mut RivalProcess) -> Result<Result<Self>> {
        let handed_out =
            process.ask(DriverOrder { task: DriverTask::Weigh, ..DriverOrder::default() })?.heap_bytes;
        // The board's pages belong to the driver, and aren't counted.
        let board = process.board.path().file_name().unwrap_or_default();
        let written =
            written_memory(process.id, board).context("the system doesn't show a process's pages in /proc");
        Ok(written.map(|written| Self { written, handed_out }))
    }

    /// Returns the bytes that have come into use since `earlier`.
    ///
    /// For the heap, malloc's own count is finer than whole pages, so it is used where the pages bear it out.
    pub fn used_since(&self, earlier: &Self) -> u64 {
        let in_heap = self.written.heap_bytes.saturating_sub(earlier.written.heap_bytes);
        let handed_out = self.handed_out.saturating_sub(earlier.handed_out);
        let in_heap =
            if in_heap.abs_diff(handed_out) <= HEAP_SLACK * page_bytes() { handed_out } else { in_heap };
        // A pool that a constructor filled has its pages from the start, so its use shows only as changed contents.
        let is_rewritten =
            |(page, sum): &(&u64, &u32)| self.written.checksums.get(page).is_some_and(|now| now != *sum);
        let rewritten = earlier.written.checksums.iter().filter(is_rewritten).count() as u64;
        let reused = if rewritten > FEW_REWRITTEN { rewritten * page_bytes() } else { 0 };
        in_heap + self.written.other_bytes.saturating_sub(earlier.written.other_bytes) + reused
    }

    pub fn differs_from(&self, earlier: &Self) -> bool {
        self.written.checksums != earlier.written.checksums
    }
}
