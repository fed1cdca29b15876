//! Tells which pages of a process are in use, from /proc/PID/pagemap.
//!
//! The `procfs` crate supplies the meaning of the bits. Its own reader makes a call for each page, and a large process
//! has millions of pages to list while it is held, so the entries are read in bulk here.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;
use procfs::ProcResult;
use procfs::process::MemoryPageFlags;

use super::proc;

const PRESENT: u64 = MemoryPageFlags::PRESENT.bits();
const SWAPPED: u64 = MemoryPageFlags::SWAP.bits();
const FILE_BACKED: u64 = MemoryPageFlags::FILE.bits();
/// The page is a guard that `MADV_GUARD_INSTALL` has put within a mapping. It is also reported as swapped.
const GUARD: u64 = 1 << 58;
const EXCLUSIVE: u64 = MemoryPageFlags::MMAP_EXCLUSIVE.bits();

pub struct PageMap {
    file: File,
    /// The entries that were read last.
    entries: Vec<u64>,
}

/// The entry of one page, whose bits say where the page is and who shares it.
#[derive(Clone, Copy)]
pub struct PageMapEntry(u64);

impl PageMap {
    pub fn open(process: Pid) -> ProcResult<Self> {
        Ok(Self { file: proc::process(process)?.open_relative("pagemap")?, entries: Vec::new() })
    }

    /// Reads the entries of `count` pages, starting with the page whose number is `first`.
    #[inline]
    pub fn read(&mut self, first: u64, count: usize) -> io::Result<impl Iterator<Item = PageMapEntry>> {
        self.entries.resize(count, 0);
        let offset = first * size_of::<u64>() as u64;
        self.file.read_exact_at(bytemuck::cast_slice_mut(&mut self.entries), offset)?;
        Ok(self.entries.iter().map(|&entry| PageMapEntry(entry)))
    }
}

impl PageMapEntry {
    #[inline]
    pub fn is_present(self) -> bool {
        self.0 & PRESENT != 0
    }

    /// Whether the page is in use, in RAM or in swap, and belongs to no file.
    #[inline]
    pub fn is_anonymous(self) -> bool {
        self.0 & (PRESENT | SWAPPED) != 0 && self.0 & (FILE_BACKED | GUARD) == 0
    }

    /// Whether the process has written to this page of a private mapping. One that it has only read is still shared.
    #[inline]
    pub fn is_written(self) -> bool {
        self.0 & SWAPPED != 0 || self.0 & (PRESENT | EXCLUSIVE | FILE_BACKED) == PRESENT | EXCLUSIVE
    }
}
