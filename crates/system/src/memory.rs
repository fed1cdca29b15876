//! How much memory and address space this program can use.

use nix::sys::resource::{Resource, getrlimit};
use sysinfo::System;

use crate::os;

/// User space has 47 bits of addresses on x86-64. Only half of that is offered, which leaves the program its own.
const MAX_ADDRESS_SPACE: u64 = 1 << 46;

/// Returns the bytes of memory that a worker can have. That is the least of what the machine has available, what a
/// container's limit leaves, and what `ulimit -v` allows.
pub fn available_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let left_in_container = os::memory_left_in_container().unwrap_or(u64::MAX);
    system.available_memory().min(left_in_container).min(available_address_space())
}

/// Returns the bytes of virtual address space that a worker can reserve, which `ulimit -v` may limit.
pub fn available_address_space() -> u64 {
    match getrlimit(Resource::RLIMIT_AS) {
        Ok((soft_limit, _hard_limit)) => soft_limit.min(MAX_ADDRESS_SPACE),
        Err(_) => MAX_ADDRESS_SPACE,
    }
}

/// Returns the size of a page of memory.
pub fn page_bytes() -> u64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Makes all threads share one malloc arena.
///
/// glibc otherwise reserves 64 MiB of addresses for each thread's arena. Under `ulimit -v`, that can leave none for the
/// next thread's stack.
pub fn use_one_malloc_arena() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call sets one number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
