//! The `os` module for macOS. It has the same items as `linux/mod.rs`, and that file says what each is for.
//!
//! macOS runs only the Logger's timings, the layouts and the report. The items that only a race needs are stubs.

use std::ffi::{CStr, OsStr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, ptr};

use anyhow::{Result, bail};
use nix::unistd::Pid;
use vtable_core::Cache;

use crate::os_types::{GroupActivity, Invocation, ProcessSummary, TimerCpus, WrittenMemory};

// The machine.

/// Chooses no CPU, since macOS doesn't let a thread be pinned to one.
pub fn choose_timer_cpus() -> TimerCpus {
    TimerCpus { pinned_cpu: None, spare_cpus: Vec::new(), core_kind: None, caches: data_caches() }
}

/// Returns the caches of the fastest kind of core, which is where a busy thread runs.
fn data_caches() -> Vec<Cache> {
    // Each level has a name for the fastest kind of core, and a general name to fall back on.
    let sysctl_names = [
        (1, c"hw.perflevel0.l1dcachesize", c"hw.l1dcachesize"),
        (2, c"hw.perflevel0.l2cachesize", c"hw.l2cachesize"),
        (3, c"hw.perflevel0.l3cachesize", c"hw.l3cachesize"),
    ];

    let mut caches = Vec::new();
    for (level, fastest_core_name, general_name) in sysctl_names {
        if let Some(bytes) = sysctl(fastest_core_name).or_else(|| sysctl(general_name)) {
            caches.push(Cache { level, bytes });
        }
    }
    caches
}

/// Reads a number with sysctl(3). Returns `None` if there is no such name, or if its value is 0.
fn sysctl(name: &CStr) -> Option<u64> {
    let mut value = 0u64;
    let mut size = size_of::<u64>();
    // SAFETY: `value` has room for `size` bytes. A narrower number fills its low ones.
    let status =
        unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, ptr::null_mut(), 0) };
    (status == 0 && value > 0).then_some(value)
}

/// Apple's own processors have no SMT, and Intel's may.
pub fn has_no_smt_siblings() -> bool {
    cfg!(target_arch = "aarch64")
}

/// A Mac's processor needs no numbers, since its brand name identifies it.
pub fn cpu_model() -> Option<String> {
    None
}

pub fn transparent_huge_pages() -> Option<String> {
    None
}

pub fn memory_left_in_container() -> Option<u64> {
    None
}

// This process.

/// macOS can start a program only by its path, so the file must stay in place while it runs.
pub fn this_program() -> io::Result<PathBuf> {
    env::current_exe()
}

/// macOS sends no signal at a parent's death. An orphaned worker ends when its one job does.
pub fn die_with_parent() -> nix::Result<()> {
    Ok(())
}

/// macOS gives every orphan to launchd.
pub fn adopt_orphans() -> Result<()> {
    Ok(())
}

/// A process on macOS keeps the name of its file.
pub fn rename_process(_name: &CStr) {}

// Other processes.

/// Only the suite's own workers are started on macOS, and those never need to be searched for.
pub fn all_processes() -> Vec<ProcessSummary> {
    Vec::new()
}

// Only a race uses the items from here on, and a race needs Linux.

pub fn invocation(_thread: Pid, _is_wanted: impl Fn(&str) -> bool) -> Option<Invocation> {
    None
}

pub fn private_bytes(_process: u32) -> Option<u64> {
    None
}

pub fn gains_privileges(_program: &Path) -> bool {
    false
}

pub fn group_activity(_group: Pid) -> GroupActivity {
    GroupActivity::default()
}

pub fn read_during<'a>(_files: &[&'a Path], _action: impl FnOnce()) -> io::Result<Vec<&'a Path>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn threads(_process: Pid) -> Vec<Pid> {
    Vec::new()
}

pub fn written_memory(_process: Pid, _ignored_file: &OsStr) -> Result<WrittenMemory> {
    bail!("there is no /proc")
}

/// A stand-in for a Landlock ruleset, which can never be made.
pub struct Confinement(());

impl Confinement {
    pub fn new(_places: &[PathBuf]) -> Result<Self> {
        bail!("only Linux has Landlock")
    }

    pub fn apply(&self, _command: &mut Command) {}
}
