//! The `os` module for Linux. Whatever it offers, `macos.rs` must offer too.
//!
//! Nearly all the facts here come from /proc and /sys. A container or an old kernel may lack any one of those files,
//! and a process may end while it is being read. So most functions return nothing in such a case, instead of an error.

mod cgroup;
mod confinement;
mod cpus;
mod sysfs;
mod written;

use std::ffi::CStr;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use procfs::process::Process;
use procfs::{CpuInfo, Current};

use crate::os_types::{GroupActivity, Invocation, ProcessSummary, TimerCpus};
use crate::proc;
pub use crate::proc::threads;
pub use cgroup::memory_left_in_container;
pub use confinement::Confinement;
use cpus::CpuTopology;
use sysfs::read_trimmed;
pub use written::written_memory;

// The machine.

/// Chooses the CPUs for the timer, among those that this thread's affinity mask allows.
pub fn choose_timer_cpus() -> TimerCpus {
    let topology = CpuTopology::read(Path::new("/sys"));
    match sched_getcpu() {
        Ok(current_cpu) => topology.choose_timer_cpus(current_cpu, &allowed_cpus()),
        Err(_) => TimerCpus {
            pinned_cpu: None,
            spare_cpus: Vec::new(),
            core_kind: None,
            caches: topology.data_caches(0),
        },
    }
}

fn allowed_cpus() -> Vec<usize> {
    let this_thread = Pid::from_raw(0);
    let mask = sched_getaffinity(this_thread).unwrap_or_default();
    (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)).collect()
}

/// Returns whether it is certain that each core runs only one thread.
///
/// An x86 guest can never be certain. Its hypervisor may show it one thread of each core, and give the SMT sibling to
/// another guest.
pub fn has_no_smt_siblings() -> bool {
    let may_be_x86_guest = match CpuInfo::current() {
        Ok(cpu_info) => cpu_info.flags(0).is_some_and(|flags| flags.contains(&"hypervisor")),
        Err(_) => true,
    };
    let may_have_smt = match read_trimmed("/sys/devices/system/cpu/smt/active") {
        Some(active) => active != "0",
        None => cfg!(target_arch = "x86_64"),
    };
    !may_be_x86_guest && !may_have_smt
}

/// Returns an x86 processor's family and model. They tell one generation from another, where a virtual machine gives
/// only a vague brand name.
pub fn cpu_model() -> Option<String> {
    let cpu_info = CpuInfo::current().ok()?;
    let family = cpu_info.get_field(0, "cpu family")?;
    let model = cpu_info.get_field(0, "model")?;
    Some(format!("family {family}, model {model}"))
}

/// Returns the kernel's mode for transparent huge pages.
pub fn transparent_huge_pages() -> Option<String> {
    // The file lists every mode, with the current one in brackets: "always [madvise] never".
    let modes = read_trimmed("/sys/kernel/mm/transparent_hugepage/enabled")?;
    let current_mode = modes.split(['[', ']']).nth(1)?;
    Some(current_mode.into())
}

// This process.

/// Returns a path by which this program can start itself. It leads to the very code that is running, even once the file
/// has been moved or rebuilt.
pub fn this_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// Has the kernel kill this process when the thread that started it ends.
pub fn die_with_parent() -> nix::Result<()> {
    prctl::set_pdeathsig(Signal::SIGKILL)
}

/// Makes this process a subreaper. A descendant whose parent ends then becomes our own child, so we can wait for it.
pub fn adopt_orphans() -> Result<()> {
    prctl::set_child_subreaper(true).map_err(|error| {
        anyhow!(
            "can't keep track of the processes that a command starts, since the system refuses \
             PR_SET_CHILD_SUBREAPER ({error}). An emulator such as qemu-user does that, so use a real machine"
        )
    })
}

/// Changes the name that `ps` shows and `pkill` matches.
pub fn rename_process(name: &CStr) {
    let _ = prctl::set_name(name);
}

// Other processes.

pub fn all_processes() -> Vec<ProcessSummary> {
    let ticks_per_second = procfs::ticks_per_second() as f64;
    let mut summaries = Vec::new();
    for process in readable_processes() {
        if let Ok(stat) = process.stat() {
            summaries.push(ProcessSummary {
                id: Pid::from_raw(stat.pid),
                parent: Pid::from_raw(stat.ppid),
                cpu_seconds: (stat.utime + stat.stime) as f64 / ticks_per_second,
            });
        }
    }
    summaries
}

/// Lists every process. One that ends while the list is being made is left out.
fn readable_processes() -> impl Iterator<Item = Process> {
    procfs::process::all_processes().into_iter().flatten().flatten()
}

/// Describes the process that `thread` belongs to, if `is_wanted` accepts the file name that it was started by.
pub fn invocation(thread: Pid, is_wanted: impl Fn(&str) -> bool) -> Option<Invocation> {
    let process = proc::process(thread).ok()?;
    let command_line = process.cmdline().ok()?;
    let program_name = command_line.first()?.rsplit('/').next()?;
    if !is_wanted(program_name) {
        return None;
    }

    Some(Invocation {
        process: Pid::from_raw(proc::status(thread)?.tgid),
        executable: process.exe().ok()?,
        argv: command_line,
        folder: process.cwd().ok()?,
        variables: process.environ().ok()?,
    })
}

/// Returns whether a program gains privileges when it starts, by being set-user-ID, set-group-ID or having file
/// capabilities. Under a seccomp filter it can't. See capabilities(7).
pub fn gains_privileges(program: &Path) -> bool {
    let sets_id = |file: Metadata| file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
    let capability_bytes = rustix::fs::getxattr(program, "security.capability", &mut [0u8; 0]);
    program.is_file() && (program.metadata().is_ok_and(sets_id) || capability_bytes.is_ok())
}

/// Returns the size of a process's resident anonymous memory, which is the memory that it has written to.
pub fn private_bytes(process: u32) -> Option<u64> {
    let resident = proc::resident(Pid::from_raw(process as i32))?;
    Some(resident.anonymous_bytes)
}

pub fn group_activity(group: Pid) -> GroupActivity {
    const RUNNABLE_STATE: char = 'R';

    let mut activity = GroupActivity::default();
    for process in readable_processes() {
        let Some(stat) = process.stat().ok().filter(|stat| stat.pgrp == group.as_raw()) else { continue };
        activity.resident_bytes += stat.rss * crate::page_bytes();
        for thread in process.tasks().into_iter().flatten().flatten() {
            if thread.stat().is_ok_and(|stat| stat.state == RUNNABLE_STATE) {
                activity.busy_threads += 1;
            }
        }
    }
    activity
}

/// Runs `action`, and returns the `files` that any process ran, loaded or read meanwhile. It watches them with inotify.
///
/// Merely opening a file doesn't count, since Cargo opens many more than it runs. `action` is run even if the files
/// can't be watched.
pub fn read_during<'a>(files: &[&'a Path], action: impl FnOnce()) -> io::Result<Vec<&'a Path>> {
    let watching = watch_for_first_read(files);
    action();
    let (inotify, watches) = watching?;

    let mut triggered_watches = Vec::new();
    // The descriptor is non-blocking, so reading fails once the queue is empty.
    while let Ok(events) = inotify.read_events() {
        for event in events {
            if event.mask.contains(AddWatchFlags::IN_ACCESS) {
                triggered_watches.push(event.wd);
            }
        }
    }

    let mut read_files = Vec::new();
    for (&file, watch) in files.iter().zip(watches) {
        if triggered_watches.contains(&watch) {
            read_files.push(file);
        }
    }
    Ok(read_files)
}

/// Starts to watch the `files`. Returns the inotify instance, and the watch of each file in turn.
fn watch_for_first_read(files: &[&Path]) -> nix::Result<(Inotify, Vec<WatchDescriptor>)> {
    let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
    // One event for each file is enough, and more could overflow the queue.
    let first_read = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_ONESHOT;

    let mut watches = Vec::new();
    for &file in files {
        watches.push(inotify.add_watch(file, first_read)?);
    }
    Ok((inotify, watches))
}
