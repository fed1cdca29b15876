//! Finds the pages that a stopped process has written to, and takes a checksum of each.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use nix::unistd::Pid;

use crate::pagemap::PageMap;
use crate::proc::{self, MappingUsage};
use crate::{WrittenMemory, page_bytes};

const ENTRIES_IN_A_READ: u64 = 4096;
/// A sanitizer reserves terabytes, and uses a page here and there. The search of a mapping ends after this many misses.
const MOST_EMPTY_READS: usize = 1024;

/// Leaves out the stack, and any mapped file whose name is `ignored_file`.
pub fn written_memory(process: Pid, ignored_file: &OsStr) -> Result<WrittenMemory> {
    let mut pages = PageMap::open(process)?;
    let memory = proc::process(process)?.mem()?;
    let mut written = WrittenMemory::default();
    for usage in proc::mapping_usages(process)? {
        let path = &usage.mapping.path;
        if path.as_os_str() != "[stack]" && path.file_name() != Some(ignored_file) {
            add_mapping(&mut written, &usage, &mut pages, &memory)?;
        }
    }
    Ok(written)
}

fn add_mapping(
    written: &mut WrittenMemory,
    usage: &MappingUsage,
    pages: &mut PageMap,
    memory: &File,
) -> Result<()> {
    let mapping = &usage.mapping;
    // The kernel doesn't record who wrote to a shared page, so each one that is present counts.
    let is_shared = mapping.is_writable() && !mapping.is_private();
    let used_bytes =
        usage.swapped_bytes + if is_shared { usage.resident_bytes } else { usage.anonymous_bytes };
    if mapping.path.as_os_str() == "[heap]" {
        written.heap_bytes += used_bytes;
    } else {
        written.other_bytes += used_bytes;
    }

    let page_bytes = page_bytes();
    let end = mapping.addresses.end / page_bytes;
    let expected_pages = written.checksums.len() + (used_bytes / page_bytes) as usize;
    let mut content = vec![0; page_bytes as usize];
    let mut empty_reads = 0;
    for first in (mapping.addresses.start / page_bytes..end).step_by(ENTRIES_IN_A_READ as usize) {
        let found_before = written.checksums.len();
        if found_before >= expected_pages || empty_reads > MOST_EMPTY_READS {
            break;
        }
        let count = ENTRIES_IN_A_READ.min(end - first) as usize;
        for (number, page) in (first..).zip(pages.read(first, count)?) {
            let is_written = if is_shared { page.is_present() } else { page.is_written() };
            if is_written {
                memory.read_exact_at(&mut content, number * page_bytes)?;
                written.checksums.insert(number, crc32fast::hash(&content));
            }
        }
        if written.checksums.len() == found_before {
            empty_reads += 1;
        }
    }
    Ok(())
}
