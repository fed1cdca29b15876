//! The private memory that a stopped process has in use, as numbered words. It is read in pieces, and never kept.

use std::collections::BTreeSet;
use std::io::IoSliceMut;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rayon::prelude::*;

use crate::data::WORD;
use vtable_stats::bytes;
use vtable_system::pagemap::PageMap;
use vtable_system::proc::Mapping;

pub const PAGE: u64 = 4096;
/// So that a word's number fits in 32 bits.
const MOST_BYTES: u64 = 32 << 30;
/// A larger mapping is a sanitizer's shadow or the like, whose pages would take minutes to list.
const LARGEST_MAPPING: u64 = 4 * MOST_BYTES;
const BATCH_WORDS: usize = 1 << 13;
const SMALLEST_PART: usize = 1 << 20;
const MOST_PARTS: usize = 16;
/// The words on each side of one that a visitor sees.
pub const AROUND: usize = 24;

pub struct Memory {
    thread: Pid,
    spans: Vec<Span>,
    pub words: usize,
    /// The spans that most pointers lead to, which are few.
    large: Vec<Span>,
}

/// Pages that follow each other in one mapping.
#[derive(Clone)]
struct Span {
    addresses: Range<u64>,
    first: usize,
    is_writable: bool,
}

#[derive(Clone, Copy)]
pub struct At<'a> {
    pub index: usize,
    pub address: u64,
    pub is_writable: bool,
    window: &'a [u64; 2 * AROUND + 1],
}

impl At<'_> {
    #[inline]
    pub fn word(self, away: isize) -> u64 {
        self.window[AROUND.wrapping_add_signed(away)]
    }
}

impl Memory {
    /// Some pages count even while they are still a file's: the writable ones of `statics`, and those with `constants`.
    pub fn of(
        thread: Pid,
        mappings: &[Mapping],
        statics: &[Range<u64>],
        constants: &BTreeSet<u64>,
    ) -> Result<Self> {
        let mut pages = PageMap::open(thread).context("can't list its pages")?;
        let mut memory = Self { thread, spans: Vec::new(), words: 0, large: Vec::new() };
        for mapping in mappings {
            let Mapping { addresses, inode, .. } = mapping;
            let is_writable = mapping.is_writable();
            let is_code = mapping.is_executable() && !is_writable;
            let is_private_data = mapping.is_private() && mapping.is_readable() && !is_code;
            if !is_private_data || addresses.end - addresses.start > LARGEST_MAPPING {
                continue;
            }
            let is_data =
                is_writable && *inode != 0 && statics.iter().any(|file| file.contains(&addresses.start));
            for start in addresses.clone().step_by(BATCH_WORDS * PAGE as usize) {
                let count = BATCH_WORDS.min(((addresses.end - start) / PAGE) as usize);
                for (page, entry) in (start..).step_by(PAGE as usize).zip(pages.read(start / PAGE, count)?) {
                    let is_own = entry.is_anonymous();
                    if is_own || is_data || *inode != 0 && constants.range(page..page + PAGE).next().is_some()
                    {
                        memory.add(page, page > addresses.start, is_writable);
                    }
                }
            }
            ensure!(
                memory.words as u64 * WORD <= MOST_BYTES,
                "it uses over the limit of {}",
                bytes(MOST_BYTES)
            );
        }
        let large = memory.spans.iter().filter(|span| span.addresses.end - span.addresses.start >= 1 << 20);
        Ok(Self { large: large.cloned().collect(), ..memory })
    }

    fn add(&mut self, page: u64, may_join: bool, is_writable: bool) {
        match self.spans.last_mut() {
            Some(span) if may_join && span.addresses.end == page => span.addresses.end += PAGE,
            _ => self.spans.push(Span { addresses: page..page + PAGE, first: self.words, is_writable }),
        }
        self.words += (PAGE / WORD) as usize;
    }

    #[inline(always)]
    fn large_span(&self, address: u64) -> Option<&Span> {
        let before = self.large.partition_point(|span| span.addresses.end <= address);
        self.large.get(before).filter(|span| span.addresses.start <= address)
    }

    #[inline(always)]
    fn span_from(&self, address: u64) -> Option<&Span> {
        match self.large_span(address) {
            None => self.spans.get(self.spans.partition_point(|span| span.addresses.end <= address)),
            large => large,
        }
    }

    /// Of the word that starts here.
    #[inline(always)]
    pub fn index(&self, address: u64) -> Option<usize> {
        let span = (address.is_multiple_of(WORD) && address >= PAGE).then(|| self.span_from(address))??;
        Some(span.first + (address.checked_sub(span.addresses.start)? / WORD) as usize)
    }

    /// Quickly, and only in a large span.
    #[inline]
    pub fn likely_index(&self, address: u64) -> Option<usize> {
        let span = (address >= PAGE).then(|| self.large_span(address))??;
        Some(span.first + ((address - span.addresses.start) / WORD) as usize)
    }

    pub fn indices(&self, addresses: Range<u64>) -> Range<usize> {
        let from = |address: u64| {
            let within =
                |span: &Span| span.first + (address.saturating_sub(span.addresses.start) / WORD) as usize;
            self.span_from(address).map_or(self.words, within)
        };
        from(addresses.start)..from(addresses.end.max(addresses.start))
    }

    pub fn address(&self, index: usize) -> u64 {
        let span = &self.spans[self.spans.partition_point(|span| span.first <= index) - 1];
        span.addresses.start + (index - span.first) as u64 * WORD
    }

    /// What can't be read, such as a device's memory, is zeros.
    fn read(&self, address: u64, words: &mut [u64]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
        let remote = RemoteIoVec { base: address as usize, len: bytes.len() };
        let read = process_vm_readv(self.thread, &mut [IoSliceMut::new(bytes)], &[remote]).unwrap_or(0);
        bytes[read..].fill(0);
    }

    pub fn words_at<const N: usize>(&self, address: u64) -> [u64; N] {
        let mut words = [0; N];
        self.index(address).inspect(|_| self.read(address, &mut words));
        words
    }

    /// Whether the process is still there, and may be read.
    pub fn check(&self) -> nix::Result<()> {
        let remote =
            RemoteIoVec { base: self.spans.last().map_or(0, |span| span.addresses.start) as usize, len: 1 };
        process_vm_readv(self.thread, &mut [IoSliceMut::new(&mut [0])], &[remote]).map(drop)
    }

    fn batches(&self) -> Vec<(&Span, u64)> {
        let starts = |span: &Span| span.addresses.clone().step_by(BATCH_WORDS * WORD as usize);
        self.spans.iter().flat_map(|span| starts(span).map(move |start| (span, start))).collect()
    }

    /// Visits every word, in order.
    pub fn scan(&self, visit: impl FnMut(At)) {
        self.scan_batches(&self.batches(), visit)
    }

    /// The same, but a large memory is cut in a few parts, each with a thread and a state of its own.
    pub fn scan_parts<T: Send>(
        &self,
        new: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, At) + Sync,
    ) -> Vec<T> {
        let (batches, parts) = (self.batches(), (self.words / SMALLEST_PART).clamp(1, MOST_PARTS));
        let scan = |batches| {
            let mut state = new();
            self.scan_batches(batches, |at| visit(&mut state, at));
            state
        };
        batches.par_chunks(batches.len().div_ceil(parts).max(1)).map(scan).collect()
    }

    fn scan_batches(&self, batches: &[(&Span, u64)], mut visit: impl FnMut(At)) {
        let mut buffer = vec![0; BATCH_WORDS + 2 * AROUND];
        for &(&Span { ref addresses, first, is_writable }, start) in batches {
            let words = BATCH_WORDS.min(((addresses.end - start) / WORD) as usize);
            let buffer = &mut buffer[..words + 2 * AROUND];
            let before = if start == addresses.start { 0 } else { AROUND };
            let after = if start + words as u64 * WORD == addresses.end { 0 } else { AROUND };
            buffer[..AROUND].fill(0);
            buffer[AROUND + words..].fill(0);
            self.read(start - before as u64 * WORD, &mut buffer[AROUND - before..AROUND + words + after]);
            let first = first + ((start - addresses.start) / WORD) as usize;
            for (step, window) in buffer.array_windows().enumerate() {
                visit(At { index: first + step, address: start + step as u64 * WORD, is_writable, window });
            }
        }
    }

    /// Reads words at rising addresses. A page that was never used is zeros.
    pub fn reader(&self) -> impl FnMut(u64) -> u64 {
        let (mut buffer, mut held) = (vec![0; BATCH_WORDS], 0..0);
        move |address| {
            if !held.contains(&address) {
                let Some(span) = self.span_from(address).filter(|span| span.addresses.start <= address)
                else {
                    return 0;
                };
                held = address..span.addresses.end.min(address + BATCH_WORDS as u64 * WORD);
                self.read(address, &mut buffer[..(held.end - address).div_ceil(WORD) as usize]);
            }
            buffer[((address - held.start) / WORD) as usize]
        }
    }
}
