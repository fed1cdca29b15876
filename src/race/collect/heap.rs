//! The heap that all rivals of a process share. Only glibc 2.33 and later tell of it.

use std::hint::black_box;

use libloading::os::unix::Library;

/// The smallest request that fills a block, and that block's size.
const SMALLEST: [usize; 2] = [24, 32];
/// glibc keeps up to this many freed blocks of each size up to this one, and counts them as in use.
const CACHED_BLOCKS: usize = 16;
const LARGEST_CACHED: usize = 1032;

/// glibc's `struct mallinfo2`.
#[repr(C)]
struct Statistics {
    _blocks: [usize; 4],
    mapped: usize,
    _unused: [usize; 2],
    in_use: usize,
    free: usize,
    free_at_top: usize,
}

fn statistics() -> Option<Statistics> {
    // SAFETY: this is the function's signature. Linking to it would shut older systems out.
    Some(unsafe { Library::this().get::<extern "C" fn() -> Statistics>("mallinfo2") }.ok()?())
}

pub fn bytes_in_use() -> Option<u64> {
    statistics().map(|heap| (heap.in_use + heap.mapped) as u64)
}

/// What a set-up has freed is no part of its working set.
pub fn release_free_pages() {
    // SAFETY: this is the function's signature.
    if let Ok(trim) = unsafe { Library::this().get::<extern "C" fn(usize) -> i32>("malloc_trim") } {
        trim(0);
    }
}

/// Fills every hole, so that the next set-up gets its blocks in a row, as it would in a program of its own.
/// A thread with its own arena would do that too, but malloc and `shared_ptr` would then turn atomic.
pub fn fill_holes() {
    // SAFETY: malloc takes any size.
    let take = |bytes| _ = black_box(unsafe { libc::malloc(bytes) });
    let holes = statistics().map_or(0, |heap| heap.free - heap.free_at_top);
    (0..holes / SMALLEST[1]).for_each(|_| take(SMALLEST[0]));
    for bytes in (SMALLEST[0]..=LARGEST_CACHED).step_by(16) {
        (0..CACHED_BLOCKS).for_each(|_| take(bytes));
    }
}

/// Moves the top of the heap to this quarter of a cache line. That decides which objects straddle two lines, and
/// would otherwise be the same in every process, and change with the version of this program.
pub fn start_in_quarter(quarter: usize) {
    // SAFETY: malloc takes any size. With its header, this one takes three quarters.
    let take = |_| black_box(unsafe { libc::malloc(40) }) as usize;
    (0..4).map(take).find(|block| (block / 16 + 3) % 4 == quarter % 4);
}
