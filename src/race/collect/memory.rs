//! The pages that a stopped rival has written to, wherever it got them: malloc, a static pool or an arena of its own.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::board::{Order, Task};
use super::process::Process;
use crate::system::page_bytes;
use crate::system::pagemap::{EXCLUSIVE, OF_A_FILE, PRESENT, SWAPPED};

const ENTRIES_IN_A_READ: u64 = 4096;
/// A sanitizer reserves terabytes, and uses a page here and there.
const MOST_EMPTY_READS: usize = 1024;
/// Any set-up writes a few words to pages that the program had already, as to malloc's own counts.
const FEW_REWRITTEN: u64 = 8;
/// A heap starts and ends within a page, and has a few holes.
const HEAP_SLACK: u64 = 3;

#[derive(Default)]
pub struct Snapshot {
    /// Each page's checksum, by its number.
    pages: HashMap<u64, u32>,
    /// The bytes of such pages in malloc's main heap, and elsewhere.
    in_heap: u64,
    elsewhere: u64,
    /// What malloc says that it has handed out of that heap.
    handed_out: u64,
}

struct Mapping {
    pages: [u64; 2],
    is_shared: bool,
    is_heap: bool,
    used_bytes: u64,
}

impl Snapshot {
    /// The outer error is the rival's.
    pub fn of(process: &mut Process) -> Result<Result<Self>> {
        let handed_out = process.ask(Order { task: Task::Weigh, ..Order::default() })?.heap_bytes;
        let read = || {
            let path = |name| format!("/proc/{}/{name}", process.id);
            let files = [File::open(path("pagemap"))?, File::open(path("mem"))?];
            let board = process.board.path().file_name().unwrap_or_default().to_string_lossy();
            let mut snapshot = Self { handed_out, ..Self::default() };
            for mapping in mappings(&String::from_utf8_lossy(&fs::read(path("smaps"))?), &board) {
                snapshot.add(&mapping, &files)?;
            }
            anyhow::Ok(snapshot)
        };
        Ok(read().context("the system doesn't show a process's pages in /proc"))
    }

    fn add(&mut self, mapping: &Mapping, [entries, memory]: &[File; 2]) -> Result<()> {
        *(if mapping.is_heap { &mut self.in_heap } else { &mut self.elsewhere }) += mapping.used_bytes;
        let is_written = |entry: u64| match mapping.is_shared {
            true => entry & PRESENT != 0,
            false => entry & SWAPPED != 0 || entry & (PRESENT | EXCLUSIVE | OF_A_FILE) == PRESENT | EXCLUSIVE,
        };
        let ([start, end], mut page) = (mapping.pages, vec![0; page_bytes() as usize]);
        let (all, mut empty_reads) = (self.pages.len() + (mapping.used_bytes / page_bytes()) as usize, 0);
        for first in (start..end).step_by(ENTRIES_IN_A_READ as usize) {
            let found = self.pages.len();
            if found >= all || empty_reads > MOST_EMPTY_READS {
                break;
            }
            let mut words = vec![0; 8 * ENTRIES_IN_A_READ.min(end - first) as usize];
            entries.read_exact_at(&mut words, 8 * first)?;
            for (number, &entry) in (first..).zip(words.as_chunks().0) {
                if is_written(u64::from_ne_bytes(entry)) {
                    memory.read_exact_at(&mut page, number * page_bytes())?;
                    self.pages.insert(number, crc32fast::hash(&page));
                }
            }
            empty_reads += usize::from(self.pages.len() == found);
        }
        Ok(())
    }

    /// The bytes that have come into use since `earlier`. malloc's own count is finer, where the pages bear it out.
    pub fn used_since(&self, earlier: &Self) -> u64 {
        let in_heap = self.in_heap.saturating_sub(earlier.in_heap);
        let handed_out = self.handed_out.saturating_sub(earlier.handed_out);
        let in_heap =
            if in_heap.abs_diff(handed_out) <= HEAP_SLACK * page_bytes() { handed_out } else { in_heap };
        // A pool that a constructor filled has its pages from the start.
        let is_rewritten = |(page, sum): &(&u64, &u32)| self.pages.get(page).is_some_and(|now| now != *sum);
        let rewritten = Some(earlier.pages.iter().filter(is_rewritten).count() as u64);
        let reused = rewritten.filter(|&pages| pages > FEW_REWRITTEN).unwrap_or(0) * page_bytes();
        in_heap + self.elsewhere.saturating_sub(earlier.elsewhere) + reused
    }

    pub fn differs_from(&self, earlier: &Self) -> bool {
        self.pages != earlier.pages
    }
}

/// Those in /proc/PID/smaps, apart from the stack and the `board`, which are the driver's.
fn mappings(smaps: &str, board: &str) -> Vec<Mapping> {
    let lines = smaps.lines().collect_vec();
    let is_field = |line: &str| line.starts_with(|first: char| first.is_ascii_uppercase());
    let mapping = |lines: &[&str]| {
        let (range, rights) = lines[0].split(' ').next_tuple()?;
        let page = |address| Some(u64::from_str_radix(address, 16).ok()? / page_bytes());
        let (start, end) = range.split_once('-')?;
        let is_shared = rights.ends_with('s') && rights.contains('w');
        let bytes = |name| {
            let value = lines.iter().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"))?;
            Some(value.trim().parse::<u64>().ok()? * 1024)
        };
        let used_bytes = bytes(if is_shared { "Rss:" } else { "Anonymous:" })? + bytes("Swap:")?;
        let is_heap = lines[0].ends_with("[heap]");
        let is_rivals = !lines[0].ends_with("[stack]") && !lines[0].ends_with(board);
        is_rivals.then_some(Mapping { pages: [page(start)?, page(end)?], is_shared, is_heap, used_bytes })
    };
    lines.chunk_by(|_, next| is_field(next)).filter_map(mapping).collect()
}
