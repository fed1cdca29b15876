//! All that the suite asks of the operating system. Timing, layout and the report need no more
//! than both implementations give.

pub mod audit;
mod confinement;
#[cfg(target_os = "linux")]
mod cpus;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod os;
#[cfg(target_os = "linux")]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "no process is weighed there"))]
pub mod pagemap;
#[cfg(target_os = "linux")]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "no process is traced there"))]
pub mod proc;
mod progress;
mod request;
pub mod scratch;
pub mod supervisor;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod tracing;
#[cfg(target_os = "linux")]
mod written;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::Pid;
use sysinfo::{CpuRefreshKind, System};

pub use confinement::Confinement;
pub use os::{invocation, private_bytes, read_during, this_program, threads, written_memory};
pub use progress::Progress;
pub use request::Request;
use vtable_core::{Cache, CoreKind, Machine};

/// No-ops a cycle on a free core of Ice Lake-SP, Zen 3 (Milan), Zen 4 (Genoa) and Zen 5 (Turin). Only measured
/// models belong here, since too high a figure would call every core shared.
const KNOWN_WIDTHS: [(&str, f64); 4] = [
    ("family 6, model 106", 4.7),
    ("family 25, model 1", 5.9),
    ("family 25, model 17", 11.6),
    ("family 26, model 2", 6.4),
];

/// Half of what 47 bits can address, which leaves the program its own.
const MOST_ADDRESSES: u64 = 1 << 46;

/// The pages that a process has written to, apart from its stack.
#[derive(Default)]
pub struct WrittenMemory {
    /// Each page's checksum, by its number.
    pub checksums: HashMap<u64, u32>,
    /// The size of those in malloc's main heap.
    pub heap_bytes: u64,
    pub other_bytes: u64,
}

/// Where the timer is to run.
struct Place {
    cpu: Option<usize>,
    spare_cpus: Vec<usize>,
    kind: Option<CoreKind>,
    caches: Vec<Cache>,
}

/// How a running program was started.
pub struct Invocation {
    pub process: Pid,
    pub executable: PathBuf,
    /// The name that it was started by, and then its arguments.
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

/// What the supervisor needs to know of a process.
struct ProcessSummary {
    id: Pid,
    parent: Pid,
    /// The user and system time that it has taken so far.
    cpu_seconds: f64,
}

/// What a file of /proc or /sys says.
#[cfg(target_os = "linux")]
fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().into())
}

/// For a user's program, which runs on any CPU.
pub fn unpinned_machine() -> Machine {
    Machine { pinned_cpu: None, spare_cpus: Vec::new(), core_kind: None, ..machine() }
}

/// Describes the machine, and chooses the CPUs that workers will run on.
pub fn machine() -> Machine {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|name| !name.is_empty());
    let model = os::cpu_model();
    let known_width = KNOWN_WIDTHS.iter().find(|(known, _)| model.as_deref() == Some(known));
    let model = model.map(|model| format!(" ({model})")).unwrap_or_default();
    let place = os::place();
    Machine {
        cpu: brand.unwrap_or("unknown processor").to_string() + &model,
        architecture: std::env::consts::ARCH.into(),
        cpus: system.cpus().len(),
        pinned_cpu: place.cpu,
        spare_cpus: place.spare_cpus,
        core_kind: place.kind,
        clock_tick_nanos: Some(vtable_timer::tick_nanos()),
        one_thread_a_core: os::has_one_thread_a_core(),
        known_width: known_width.map(|&(_, width)| width),
        free_pace: None,
        caches: place.caches,
        system: System::long_os_version().unwrap_or_else(|| std::env::consts::OS.into()),
        kernel: System::kernel_version().unwrap_or_else(|| "unknown".into()),
        huge_pages: os::huge_pages(),
    }
}

/// The bytes that a worker can have: the least that the machine, a container and `ulimit` leave.
pub fn available_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    os::container_room().into_iter().chain([available_addresses()]).fold(system.available_memory(), u64::min)
}

pub fn available_addresses() -> u64 {
    getrlimit(Resource::RLIMIT_AS).map_or(MOST_ADDRESSES, |(soft, _)| soft.min(MOST_ADDRESSES))
}

pub fn page_bytes() -> u64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// glibc reserves 64 MiB of addresses for each thread's heap, which under `ulimit -v` can leave none for a stack.
pub fn share_one_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it sets one number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// A line on standard error. A run goes on when no one is reading that any more.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Starts a thread that may run on any CPU. A new thread otherwise inherits its parent's pinning,
/// and would take time from whatever is being timed on that CPU.
pub fn spawn_unpinned<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let unpinned = || {
        let _ = vtable_timer::unpin();
        work()
    };
    let spawned = thread::Builder::new().spawn(unpinned);
    spawned.map_err(|error| io::Error::new(error.kind(), format!("can't start a thread: {error}")))
}

/// Runs `action` with Ctrl-C and its like put off until it is done.
pub fn uninterrupted<T>(action: impl FnOnce() -> T) -> nix::Result<T> {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let result = action();
    before.thread_set_mask()?;
    Ok(result)
}
