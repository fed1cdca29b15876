use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::{io, ptr};

use super::{Invocation, Place, ProcessSummary};
use vtable_core::Cache;

/// macOS doesn't let a thread choose its CPU.
pub fn place() -> Place {
    Place { cpu: None, spare_cpus: Vec::new(), kind: None, caches: data_caches() }
}

/// True of Apple's own processors.
pub fn has_one_thread_a_core() -> bool {
    cfg!(target_arch = "aarch64")
}

/// macOS can start a program only by its name, so the file must stay in place.
pub fn this_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// macOS has no such signal. An orphaned worker ends with its one job.
pub fn die_with_parent() -> nix::Result<()> {
    Ok(())
}

/// macOS gives every orphan to launchd.
pub fn adopt_orphans() -> nix::Result<()> {
    Ok(())
}

/// A process on macOS keeps the name of its file.
pub fn rename_process(_: &CStr) {}

/// Only the suite's own workers are started on macOS, and those never need to be searched for.
pub fn all_processes() -> Vec<ProcessSummary> {
    Vec::new()
}

/// Only a race asks, and that needs Linux.
pub fn private_bytes(_: u32) -> Option<u64> {
    None
}

/// Only a race asks, and that needs Linux.
pub fn invocation(_: nix::unistd::Pid, _: impl Fn(&str) -> bool) -> Option<Invocation> {
    None
}

/// Only a race asks, and that needs Linux.
pub fn threads(_: nix::unistd::Pid) -> Vec<nix::unistd::Pid> {
    Vec::new()
}

/// Only a race asks, and that needs Linux.
pub fn written_memory(_: nix::unistd::Pid, _: &std::ffi::OsStr) -> anyhow::Result<super::WrittenMemory> {
    anyhow::bail!("there is no /proc")
}

/// Only a race asks, and that needs Linux.
pub fn busy_threads(_: nix::unistd::Pid) -> usize {
    0
}

/// Only a race asks, and that needs Linux.
pub fn read_during<'a>(_: &[&'a Path], _: impl FnOnce()) -> io::Result<Vec<&'a Path>> {
    Err(io::ErrorKind::Unsupported.into())
}

fn sysctl(name: &CStr) -> Option<u64> {
    let (mut value, mut size) = (0u64, size_of::<u64>());
    // SAFETY: `value` has room for `size` bytes. A narrower number fills its low ones.
    let status =
        unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, ptr::null_mut(), 0) };
    (status == 0 && value > 0).then_some(value)
}

/// The processor's name says it all.
pub fn cpu_model() -> Option<String> {
    None
}

/// The caches of the fastest kind of core, where a busy thread runs.
fn data_caches() -> Vec<Cache> {
    let names = [
        (1, c"hw.perflevel0.l1dcachesize", c"hw.l1dcachesize"),
        (2, c"hw.perflevel0.l2cachesize", c"hw.l2cachesize"),
        (3, c"hw.perflevel0.l3cachesize", c"hw.l3cachesize"),
    ];
    let cache = |(level, fastest, any)| Some(Cache { level, bytes: sysctl(fastest).or(sysctl(any))? });
    names.into_iter().filter_map(cache).collect()
}

pub fn huge_pages() -> Option<String> {
    None
}

pub fn container_room() -> Option<u64> {
    None
}
