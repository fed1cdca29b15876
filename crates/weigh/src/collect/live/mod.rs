//! Counts the objects and handles in a running process, which needs no rebuild and no cooperation.
//!
//! # The problem
//!
//! A C++ object can be recognised by its vtable pointer, and a Rust `dyn` handle by the vtable's address in its second
//! word. But it isn't enough to search the process's memory for those addresses. Freeing a block or shrinking a vector
//! erases next to nothing, so such a search also finds the objects and handles that the program no longer has.
//!
//! # The approach
//!
//! A [`snapshot`] holds the process still with ptrace, and works out which words are dead before it counts:
//!
//! 1. [`modules`] reads the executable and its shared libraries, and [`types`] lists their vtables' addresses.
//! 2. [`memory`] gives an index to each word of data, so that a fact about every word fits in a bitmap.
//! 3. [`malloc_walk`] and [`free_lists`] read the structures of glibc's malloc ([`glibc`]), and fill in a map of the
//!    words that are in use ([`heap`]).
//! 4. [`stacks`], [`spare_capacity`] and [`deques`] take the unused ends of stacks and containers out of that map.
//! 5. [`objects`] marks where each object starts ([`marks`]), and bounds any unknown sizes ([`size_bound`]).
//!    [`rust_blocks`] finds what shares a Rust object's block.
//! 6. [`reach`] decides which of the objects that have no block of their own are alive.
//! 7. [`count`] adds up what is left, by type.
//!
//! # The checks
//!
//! Each of those steps assumes something of the allocator, the linker or the program. Two checks that assume none of it
//! turn a wrong count into a range, or into no answer. [`account`] compares the memory that was searched with what the
//! kernel says is resident. [`census`] counts the words that hold a vtable's address.
//!
//! [`weigh_process`] takes one snapshot. [`peak`] runs a command, takes several, and keeps the best.

mod account;
mod census;
mod count;
mod deques;
mod free_lists;
mod glibc;
mod heap;
mod malloc_walk;
mod marks;
mod memory;
mod modules;
mod objects;
mod peak;
mod reach;
mod rust_blocks;
mod size_bound;
mod snapshot;
mod spare_capacity;
mod stacks;
mod types;

use std::io;

use anyhow::{Result, anyhow, ensure};
use nix::errno::Errno;
use nix::unistd::Pid;
use procfs::ProcError;
use procfs::process::StatFlags;
use vtable_system::proc;
use vtable_system::tracing::{Tracer, live_threads};

use crate::data::Weighing;
use modules::ModuleCache;
pub use peak::weigh_command;
use snapshot::Snapshot;

/// Weighs a process that is already running. `id` may be that of any of its threads.
pub fn weigh_process(id: i32) -> Result<Weighing> {
    let snapshot = snapshot_process(Pid::from_raw(id))
        .map_err(|error| explain_access_error(error).context(format!("can't weigh process {id}")))?;
    Ok(snapshot.into_weighing())
}

fn snapshot_process(process: Pid) -> Result<Snapshot> {
    ensure!(process != Pid::this() && process != Pid::parent(), "it is this program itself");
    let thread = *live_threads(process).first().ok_or(Errno::ESRCH)?;
    let flags = proc::thread(thread)?.stat()?.flags;
    ensure!(flags & StatFlags::PF_KTHREAD.bits() == 0, "it is a thread of the kernel");

    // Filling the cache while the process still runs shortens its stop.
    let mut module_cache = ModuleCache::default();
    module_cache.load(thread, &proc::mappings(thread))?;

    let main_thread = Pid::from_raw(proc::status(thread).ok_or(Errno::ESRCH)?.tgid);
    Snapshot::take(&mut Tracer::new(main_thread), &mut module_cache)
}

/// Replaces a bare "not found" or "permission denied" with a message that tells the user what to do.
fn explain_access_error(error: anyhow::Error) -> anyhow::Error {
    match underlying_errno(&error) {
        Some(Errno::ESRCH | Errno::ENOENT) => anyhow!("there is no such process, or it has ended"),
        Some(Errno::EPERM | Errno::EACCES) => anyhow!(
            "permission to read it is denied. Run as its user or with sudo, or start it with `weigh -- COMMAND`. \
             Your own processes need `sysctl kernel.yama.ptrace_scope=0` on some systems, and a container needs \
             --cap-add=SYS_PTRACE"
        ),
        _ => error,
    }
}

/// Returns the error number behind an error from std, procfs or nix, each of which has its own type for it.
fn underlying_errno(error: &anyhow::Error) -> Option<Errno> {
    if let Some(number) = error.downcast_ref::<io::Error>().and_then(io::Error::raw_os_error) {
        return Some(Errno::from_raw(number));
    }
    match error.downcast_ref::<ProcError>() {
        Some(ProcError::NotFound(_)) => Some(Errno::ENOENT),
        Some(ProcError::PermissionDenied(_)) => Some(Errno::EACCES),
        _ => error.downcast_ref::<Errno>().copied(),
    }
}
