//! Reads the data of a stopped process, and gives each of its words an index.
//!
//! A process's address space is mostly empty, and much of what is mapped has never been touched. /proc/PID/pagemap
//! tells which pages the process has made its own, or has touched in memory that it shares, and only those are
//! included. Their words are numbered from 0 in the
//! order of their addresses, so that the other modules can keep a bit or a byte for each word in a flat array.
//!
//! The contents are never kept, since a copy would be as large as the process. Every scan reads them again with
//! `process_vm_readv`, a batch at a time.

use std::collections::BTreeSet;
use std::io::IoSliceMut;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use fixedbitset::FixedBitSet;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rayon::prelude::*;
use vtable_stats::format_bytes;
use vtable_system::pagemap::PageMap;
use vtable_system::proc::{Mapping, MappingUsage};

use super::modules::StaticRanges;
use crate::data::WORD;

/// The size of a page, in bytes. The first page is never mapped, so a smaller value is no pointer.
pub const PAGE: u64 = 4096;
pub const WORDS_PER_PAGE: usize = (PAGE / WORD) as usize;
/// How many words a scan shows on each side of the current one.
pub const WINDOW_RADIUS: usize = 24;

/// The most memory that can be weighed. With no more than this, a word's index fits in 32 bits.
const MAX_MEMORY_BYTES: u64 = 32 << 30;
/// A larger mapping is mostly a reservation, such as an arena's or a sanitizer's, and may take minutes to list in full.
/// Its listing stops once all its resident pages have been found, or after a gap of [`MAX_GAP_BYTES`].
const MAX_FULLY_LISTED_BYTES: u64 = 4 * MAX_MEMORY_BYTES;
const MAX_GAP_BYTES: u64 = 16 << 30;
/// The size from which a run of pages is in [`ProcessMemory::large_runs`].
const MIN_LARGE_RUN_BYTES: u64 = 1 << 20;

/// How many entries of the pagemap one system call reads.
const PAGES_PER_LISTING: usize = 1 << 13;
/// How many words of memory one system call reads.
const BATCH_WORDS: usize = 1 << 13;
const BATCH_BYTES: u64 = BATCH_WORDS as u64 * WORD;

/// A parallel scan has one part for each so many words, up to [`MAX_PARTS`].
const MIN_WORDS_PER_PART: usize = 1 << 20;
const MAX_PARTS: usize = 16;

/// The pages of a process in which objects and handles are sought.
pub struct ProcessMemory {
    /// Any living thread of the process.
    thread: Pid,
    /// All the included pages, in the order of their addresses.
    runs: Vec<PageRun>,
    /// A copy of the large runs. They are few, and most pointers lead into them, so they are searched first.
    large_runs: Vec<PageRun>,
    pub word_count: usize,
    /// The addresses of the included pages that the kernel has refused to read.
    refused_pages: Mutex<BTreeSet<u64>>,
}

/// Included pages that follow each other in one mapping.
#[derive(Clone)]
struct PageRun {
    addresses: Range<u64>,
    /// The index of the run's first word.
    first_index: usize,
    is_constant: bool,
}

impl PageRun {
    /// Returns the index of the word with this address, which must not be below the run.
    #[inline(always)]
    fn index(&self, address: u64) -> usize {
        self.first_index + ((address - self.addresses.start) / WORD) as usize
    }
}

/// The part of a run that a scan reads with one system call.
struct ScanBatch<'a> {
    run: &'a PageRun,
    start: u64,
}

/// The word that a scan has reached, with a view of the words around it.
#[derive(Clone, Copy)]
pub struct ScannedWord<'a> {
    pub index: usize,
    pub address: u64,
    /// Whether the word is in a file's read-only data.
    pub is_constant: bool,
    window: &'a [u64; 2 * WINDOW_RADIUS + 1],
}

impl ScannedWord<'_> {
    #[inline(always)]
    pub fn value(self) -> u64 {
        self.window[WINDOW_RADIUS]
    }

    /// Returns the value that lies `offset` words after this one, or before it if `offset` is negative. Beyond the ends
    /// of the run of pages, that is 0.
    #[inline(always)]
    pub fn neighbour(self, offset: isize) -> u64 {
        self.window[WINDOW_RADIUS.wrapping_add_signed(offset)]
    }
}

impl ProcessMemory {
    /// Lists the anonymous pages of a process's private data, and the resident pages of the memory that it shares.
    ///
    /// Some pages are included even while they are still backed by their file, because objects may lie there from the
    /// start: the writable ones within `statics`, and those that hold one of the `constant_objects`.
    pub fn new(
        thread: Pid,
        usages: &[MappingUsage],
        statics: &StaticRanges,
        constant_objects: &BTreeSet<u64>,
    ) -> Result<Self> {
        let mut page_map = PageMap::open(thread).context("can't list its pages")?;
        let mut memory = Self {
            thread,
            runs: Vec::new(),
            large_runs: Vec::new(),
            word_count: 0,
            refused_pages: Mutex::default(),
        };

        for usage in usages.iter().filter(|usage| can_be_searched(&usage.mapping)) {
            let mapping = &usage.mapping;
            let addresses = &mapping.addresses;
            let is_file_backed = mapping.inode != 0;
            let is_static_data = is_file_backed && mapping.is_writable() && statics.contains(addresses.start);
            let holds_constant =
                |page: u64| is_file_backed && constant_objects.range(page..page + PAGE).next().is_some();

            let is_listed_in_full = addresses.end - addresses.start <= MAX_FULLY_LISTED_BYTES;
            let mut unfound_bytes = usage.resident_bytes + usage.swapped_bytes;
            let mut latest_page = addresses.start;
            for first_page in addresses.clone().step_by(PAGES_PER_LISTING * PAGE as usize) {
                if !is_listed_in_full && (unfound_bytes == 0 || first_page > latest_page + MAX_GAP_BYTES) {
                    break;
                }
                let page_count = PAGES_PER_LISTING.min(((addresses.end - first_page) / PAGE) as usize);
                let entries = page_map.read(first_page / PAGE, page_count)?;
                for (page, entry) in (first_page..).step_by(PAGE as usize).zip(entries) {
                    let is_in_use = entry.is_anonymous() || (!mapping.is_private() && entry.is_present());
                    if is_in_use || is_static_data || holds_constant(page) {
                        memory.add_page(page, mapping);
                        latest_page = page;
                        if entry.is_written() || !mapping.is_private() {
                            unfound_bytes = unfound_bytes.saturating_sub(PAGE);
                        }
                    }
                }
            }
            ensure!(
                memory.word_count as u64 * WORD <= MAX_MEMORY_BYTES,
                "it has more than {} of memory to search, which is the limit: weigh a smaller run",
                format_bytes(MAX_MEMORY_BYTES)
            );
        }

        let is_large = |run: &&PageRun| run.addresses.end - run.addresses.start >= MIN_LARGE_RUN_BYTES;
        memory.large_runs = memory.runs.iter().filter(is_large).cloned().collect();
        Ok(memory)
    }

    fn add_page(&mut self, page: u64, mapping: &Mapping) {
        let starts_mapping = page == mapping.addresses.start;
        match self.runs.last_mut() {
            Some(run) if !starts_mapping && run.addresses.end == page => run.addresses.end += PAGE,
            _ => self.runs.push(PageRun {
                addresses: page..page + PAGE,
                first_index: self.word_count,
                is_constant: mapping.inode != 0 && !mapping.is_writable(),
            }),
        }
        self.word_count += WORDS_PER_PAGE;
    }

    /// Returns a bitmap with a clear bit for each word.
    pub fn new_bitmap(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.word_count)
    }

    #[inline(always)]
    fn large_run_containing(&self, address: u64) -> Option<&PageRun> {
        let runs_below = self.large_runs.partition_point(|run| run.addresses.end <= address);
        self.large_runs.get(runs_below).filter(|run| run.addresses.start <= address)
    }

    /// Returns the run that contains an address, or else the first run above it.
    #[inline(always)]
    fn run_at_or_above(&self, address: u64) -> Option<&PageRun> {
        match self.large_run_containing(address) {
            Some(run) => Some(run),
            None => self.runs.get(self.runs.partition_point(|run| run.addresses.end <= address)),
        }
    }

    #[inline(always)]
    fn run_containing(&self, address: u64) -> Option<&PageRun> {
        let run = self.run_at_or_above(address)?;
        if run.addresses.start <= address { Some(run) } else { None }
    }

    /// Returns the index of the word that starts at this address, or `None` if it is misaligned or isn't included.
    #[inline(always)]
    pub fn index(&self, address: u64) -> Option<usize> {
        if !address.is_multiple_of(WORD) || address < PAGE {
            return None;
        }
        Some(self.run_containing(address)?.index(address))
    }

    /// A quicker [`Self::index`] for prefetching, which ignores alignment and finds only the words of large runs.
    #[inline]
    pub fn index_in_large_run(&self, address: u64) -> Option<usize> {
        if address < PAGE {
            return None;
        }
        Some(self.large_run_containing(address)?.index(address))
    }

    /// Returns the indices of the included words among these addresses. Both ends are rounded down to a word.
    pub fn indices(&self, addresses: Range<u64>) -> Range<usize> {
        let first_index_from = |address: u64| match self.run_at_or_above(address) {
            Some(run) => run.index(address.max(run.addresses.start)),
            None => self.word_count,
        };
        first_index_from(addresses.start)..first_index_from(addresses.end.max(addresses.start))
    }

    /// Returns the address of the word with this index.
    pub fn address(&self, index: usize) -> u64 {
        let run = &self.runs[self.runs.partition_point(|run| run.first_index <= index) - 1];
        run.addresses.start + (index - run.first_index) as u64 * WORD
    }

    /// Fills `words` from the process. A page that can't be read, such as a device's, becomes zeros and is noted.
    fn read(&self, mut address: u64, words: &mut [u64]) {
        let mut bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
        loop {
            let remote = RemoteIoVec { base: address as usize, len: bytes.len() };
            let bytes_read =
                process_vm_readv(self.thread, &mut [IoSliceMut::new(bytes)], &[remote]).unwrap_or(0);
            if bytes_read == bytes.len() {
                return;
            }

            let refused = address.wrapping_add(bytes_read as u64);
            let page = refused - refused % PAGE;
            if self.index(page).is_some() {
                self.refused_pages.lock().expect("no reader panics").insert(page);
            }
            let skipped_end = bytes.len().min(bytes_read + (PAGE - refused % PAGE) as usize);
            bytes[bytes_read..skipped_end].fill(0);
            bytes = &mut bytes[skipped_end..];
            address = page.wrapping_add(PAGE);
        }
    }

    /// Returns the size of the included pages that have turned out to be unreadable.
    pub fn refused_bytes(&self) -> u64 {
        self.refused_pages.lock().expect("no reader panics").len() as u64 * PAGE
    }

    /// Reads a few words even if they aren't included, as those of a file's constants aren't.
    pub fn words_anywhere<const N: usize>(&self, address: u64) -> [u64; N] {
        let mut words = [0; N];
        self.read(address, &mut words);
        words
    }

    /// Reads a few words, at the cost of a system call. They are all 0 if the first isn't included.
    pub fn words_at<const N: usize>(&self, address: u64) -> [u64; N] {
        if self.index(address).is_some() { self.words_anywhere(address) } else { [0; N] }
    }

    /// Reads one word, as [`Self::words_at`] does.
    pub fn word_at(&self, address: u64) -> u64 {
        let [word] = self.words_at(address);
        word
    }

    pub fn sequential_reader(&self) -> SequentialReader<'_> {
        SequentialReader { memory: self, buffer: vec![0; BATCH_WORDS], buffered: 0..0 }
    }

    /// Fails if the process has ended or may not be read. The other methods would just see zeros.
    pub fn check_readable(&self) -> nix::Result<()> {
        let address = self.runs.last().map_or(0, |run| run.addresses.start);
        let remote = RemoteIoVec { base: address as usize, len: 1 };
        process_vm_readv(self.thread, &mut [IoSliceMut::new(&mut [0])], &[remote])?;
        Ok(())
    }

    /// Visits every word, in the order of their addresses.
    pub fn scan(&self, visit: impl FnMut(ScannedWord)) {
        self.scan_batches(&self.batches(), visit)
    }

    /// Like [`Self::scan`], but cuts a large memory into a few consecutive parts and scans them in parallel. Each part
    /// gets a state of its own from `new_state`. Returns those states, in order.
    pub fn scan_in_parallel<State: Send>(
        &self,
        new_state: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, ScannedWord) + Sync,
    ) -> Vec<State> {
        let batches = self.batches();
        let part_count = (self.word_count / MIN_WORDS_PER_PART).clamp(1, MAX_PARTS);
        let batches_per_part = batches.len().div_ceil(part_count).max(1);
        let scan_part = |part| {
            let mut state = new_state();
            self.scan_batches(part, |word| visit(&mut state, word));
            state
        };
        batches.par_chunks(batches_per_part).map(scan_part).collect()
    }

    fn batches(&self) -> Vec<ScanBatch<'_>> {
        let mut batches = Vec::new();
        for run in &self.runs {
            for start in run.addresses.clone().step_by(BATCH_BYTES as usize) {
                batches.push(ScanBatch { run, start });
            }
        }
        batches
    }

    fn scan_batches(&self, batches: &[ScanBatch], mut visit: impl FnMut(ScannedWord)) {
        let mut buffer = vec![0; BATCH_WORDS + 2 * WINDOW_RADIUS];
        for &ScanBatch { run, start } in batches {
            let word_count = BATCH_WORDS.min(((run.addresses.end - start) / WORD) as usize);
            let end = start + word_count as u64 * WORD;

            // The batch has a margin on each side, which is read too unless the run ends there.
            let buffer = &mut buffer[..word_count + 2 * WINDOW_RADIUS];
            buffer[..WINDOW_RADIUS].fill(0);
            buffer[WINDOW_RADIUS + word_count..].fill(0);
            let words_before = if start == run.addresses.start { 0 } else { WINDOW_RADIUS };
            let words_after = if end == run.addresses.end { 0 } else { WINDOW_RADIUS };
            let readable = WINDOW_RADIUS - words_before..WINDOW_RADIUS + word_count + words_after;
            self.read(start - words_before as u64 * WORD, &mut buffer[readable]);

            let first_index = run.index(start);
            let is_constant = run.is_constant;
            for (position, window) in buffer.array_windows().enumerate() {
                let address = start + position as u64 * WORD;
                visit(ScannedWord { index: first_index + position, address, is_constant, window });
            }
        }
    }
}

/// Returns whether a mapping is readable data that the process could have put an object in.
fn can_be_searched(mapping: &Mapping) -> bool {
    let is_code = mapping.is_executable() && !mapping.is_writable();
    mapping.is_readable() && !is_code && (mapping.is_private() || mapping.is_writable())
}

/// Reads single words, and fetches a batch ahead so that reading at rising addresses takes few system calls.
pub struct SequentialReader<'a> {
    memory: &'a ProcessMemory,
    buffer: Vec<u64>,
    /// The addresses whose words are in the buffer.
    buffered: Range<u64>,
}

impl SequentialReader<'_> {
    /// Returns the word at an address. A page that the process has never used reads as zeros.
    #[inline]
    pub fn word_at(&mut self, address: u64) -> u64 {
        if !self.buffered.contains(&address) {
            let Some(run) = self.memory.run_containing(address) else { return 0 };
            self.buffered = address..run.addresses.end.min(address + BATCH_BYTES);
            let word_count = (self.buffered.end - address).div_ceil(WORD) as usize;
            self.memory.read(address, &mut self.buffer[..word_count]);
        }
        self.buffer[((address - self.buffered.start) / WORD) as usize]
    }
}
