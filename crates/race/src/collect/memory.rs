//! The pages that a stopped rival has written to, wherever it got them: malloc, a static pool or an arena of its own.

use anyhow::{Context, Result};

use super::board::{Order, Task};
use super::process::Process;
use vtable_system::{WrittenMemory, page_bytes, written_memory};

/// Any set-up writes a few words to pages that the program had already, as to malloc's own counts.
const FEW_REWRITTEN: u64 = 8;
/// A heap starts and ends within a page, and has a few holes.
const HEAP_SLACK: u64 = 3;

pub struct Snapshot {
    written: WrittenMemory,
    /// What malloc says that it has handed out of its main heap.
    handed_out: u64,
}

impl Snapshot {
    /// The outer error is the rival's.
    pub fn of(process: &mut Process) -> Result<Result<Self>> {
        let handed_out = process.ask(Order { task: Task::Weigh, ..Order::default() })?.heap_bytes;
        // The board belongs to the driver.
        let board = process.board.path().file_name().unwrap_or_default();
        let written =
            written_memory(process.id, board).context("the system doesn't show a process's pages in /proc");
        Ok(written.map(|written| Self { written, handed_out }))
    }

    /// The bytes that have come into use since `earlier`. malloc's own count is finer, where the pages bear it out.
    pub fn used_since(&self, earlier: &Self) -> u64 {
        let in_heap = self.written.heap_bytes.saturating_sub(earlier.written.heap_bytes);
        let handed_out = self.handed_out.saturating_sub(earlier.handed_out);
        let in_heap =
            if in_heap.abs_diff(handed_out) <= HEAP_SLACK * page_bytes() { handed_out } else { in_heap };
        // A pool that a constructor filled has its pages from the start.
        let is_rewritten =
            |(page, sum): &(&u64, &u32)| self.written.checksums.get(page).is_some_and(|now| now != *sum);
        let rewritten = Some(earlier.written.checksums.iter().filter(is_rewritten).count() as u64);
        let reused = rewritten.filter(|&pages| pages > FEW_REWRITTEN).unwrap_or(0) * page_bytes();
        in_heap + self.written.other_bytes.saturating_sub(earlier.written.other_bytes) + reused
    }

    pub fn differs_from(&self, earlier: &Self) -> bool {
        self.written.checksums != earlier.written.checksums
    }
}
