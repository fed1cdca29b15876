//! What the suite asks of Linux about the machine and its processes. `macos.rs` has the same functions.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::{io, iter};

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use procfs::process::Process;
use procfs::{CpuInfo, Current, ProcessCGroup};

use super::cpus::Cpus;
pub use super::proc::threads;
pub use super::written::written_memory;
use super::{Invocation, Place, ProcessSummary, proc, read};

pub fn place() -> Place {
    let (cpus, mask) =
        (Cpus::new(Path::new("/sys")), sched_getaffinity(Pid::from_raw(0)).unwrap_or_default());
    let allowed: Vec<_> = (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)).collect();
    let (cpu, spare_cpus) = sched_getcpu().ok().map(|current| cpus.choose(current, &allowed)).unzip();
    Place {
        cpu,
        spare_cpus: spare_cpus.unwrap_or_default(),
        kind: cpu.and_then(|cpu| cpus.kind(cpu)),
        caches: cpus.data_caches(cpu.unwrap_or(0)),
    }
}

/// An x86 hypervisor may show a guest one thread of each core, and give the other to another guest.
pub fn has_one_thread_a_core() -> bool {
    let has_hypervisor = |cpus: CpuInfo| cpus.flags(0).is_some_and(|flags| flags.contains(&"hypervisor"));
    let is_x86_guest = CpuInfo::current().map_or(true, has_hypervisor);
    let has_siblings = match read("/sys/devices/system/cpu/smt/active") {
        Some(active) => active != "0",
        None => cfg!(target_arch = "x86_64"),
    };
    !is_x86_guest && !has_siblings
}

/// It leads to this very code, even once the file has been moved or rebuilt.
pub fn this_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn die_with_parent() -> nix::Result<()> {
    prctl::set_pdeathsig(Signal::SIGKILL)
}

/// Makes a descendant whose parent ends our own child, so that we can wait for it.
pub fn adopt_orphans() -> nix::Result<()> {
    prctl::set_child_subreaper(true)
}

/// Changes the name that `ps` shows and `pkill` matches.
pub fn rename_process(name: &CStr) {
    let _ = prctl::set_name(name);
}

pub fn all_processes() -> Vec<ProcessSummary> {
    let ticks_per_second = procfs::ticks_per_second() as f64;
    let summarise = |process: Process| {
        let stat = process.stat().ok()?;
        Some(ProcessSummary {
            id: Pid::from_raw(stat.pid),
            parent: Pid::from_raw(stat.ppid),
            cpu_seconds: (stat.utime + stat.stime) as f64 / ticks_per_second,
        })
    };
    readable_processes().filter_map(summarise).collect()
}

/// Describes the process that `thread` belongs to, if `is_wanted` accepts the file name that it was started by.
pub fn invocation(thread: Pid, is_wanted: impl Fn(&str) -> bool) -> Option<Invocation> {
    let process = proc::process(thread).ok()?;
    let words = process.cmdline().ok()?;
    if !is_wanted(words.first()?.rsplit('/').next()?) {
        return None;
    }
    Some(Invocation {
        process: Pid::from_raw(proc::status(thread)?.tgid),
        executable: process.exe().ok()?,
        words,
        folder: process.cwd().ok()?,
        variables: process.environ().ok()?,
    })
}

/// A process that ends while it is being listed is left out.
fn readable_processes() -> impl Iterator<Item = Process> {
    procfs::process::all_processes().into_iter().flatten().flatten()
}

/// The memory that a process has written to.
pub fn private_bytes(process: u32) -> Option<u64> {
    Some(proc::resident(Pid::from_raw(process as i32))?.anonymous_bytes)
}

/// How many threads of a process group are running, or would be if they had a CPU.
pub fn busy_threads(group: Pid) -> usize {
    let is_member = |process: &Process| process.stat().is_ok_and(|stat| stat.pgrp == group.as_raw());
    let threads = readable_processes().filter(is_member).flat_map(|process| process.tasks()).flatten();
    threads.flatten().filter(|thread| thread.stat().is_ok_and(|stat| stat.state == 'R')).count()
}

/// Those of `files` that any process ran, loaded or read while `action` went on. Cargo merely opens many more.
pub fn read_during<'a>(files: &[&'a Path], action: impl FnOnce()) -> io::Result<Vec<&'a Path>> {
    let watcher = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC);
    // One event for each file is enough, and more could fill the queue.
    let first_use = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_ONESHOT;
    let watches =
        files.iter().map(|&file| watcher.as_ref().map_err(|&error| error)?.add_watch(file, first_use));
    let watches: nix::Result<Vec<_>> = watches.collect();
    action();
    let (watcher, watches) = (watcher?, watches?);
    let events = iter::from_fn(|| watcher.read_events().ok()).flatten();
    let read: Vec<_> =
        events.filter(|event| event.mask.intersects(first_use)).map(|event| event.wd).collect();
    Ok(files.iter().zip(watches).filter(|(_, watch)| read.contains(watch)).map(|(file, _)| *file).collect())
}

/// The numbers that tell one generation from another, where a virtual machine blurs the name.
pub fn cpu_model() -> Option<String> {
    let cpus = CpuInfo::current().ok()?;
    Some(format!("family {}, model {}", cpus.get_field(0, "cpu family")?, cpus.get_field(0, "model")?))
}

pub fn huge_pages() -> Option<String> {
    let choices = read("/sys/kernel/mm/transparent_hugepage/enabled")?;
    Some(choices.split(['[', ']']).nth(1)?.into())
}

pub fn container_room() -> Option<u64> {
    let membership = Process::myself().ok()?.cgroups().ok()?;
    room_in_groups(&membership.0, Path::new("/sys/fs/cgroup"))
}

/// The least room under the limit of any control group that we are in, or of one above it.
fn room_in_groups(membership: &[ProcessCGroup], root: &Path) -> Option<u64> {
    let rooms = membership.iter().filter_map(|cgroup| {
        let group = cgroup.pathname.strip_prefix('/')?;
        let (root, limit, usage, reclaimable) = match cgroup.controllers.join(",").as_str() {
            "" => (root.into(), "memory.max", "memory.current", "inactive_file "),
            "memory" => (
                root.join("memory"),
                "memory.limit_in_bytes",
                "memory.usage_in_bytes",
                "total_inactive_file ",
            ),
            _ => return None,
        };
        let room = |group: &Path| {
            let entry = |name| read(root.join(group).join(name));
            let (limit, usage): (u64, u64) = (entry(limit)?.parse().ok()?, entry(usage)?.parse().ok()?);
            let statistics = entry("memory.stat").unwrap_or_default();
            let cached = statistics.lines().find_map(|line| line.strip_prefix(reclaimable)?.parse().ok());
            Some(limit.saturating_sub(usage.saturating_sub(cached.unwrap_or(0))))
        };
        Path::new(group).ancestors().filter_map(room).min()
    });
    rooms.min()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use procfs::{FromRead, ProcessCGroups};

    use super::*;

    fn room(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let membership = ProcessCGroups::from_read(membership.as_bytes()).unwrap();
        room_in_groups(&membership.0, root.path())
    }

    #[test]
    fn a_limit_above_our_group_counts_and_file_cache_does_not() {
        let files = [
            ("a/b/memory.max", "max\n"),
            ("a/b/memory.current", "100\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.current", "400\n"),
            ("a/memory.stat", "anon 250\ninactive_file 150\n"),
        ];
        assert_eq!(room("0::/a/b", &files), Some(750));
        assert_eq!(room("0::/elsewhere", &files), None);
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "900"), ("memory/memory.usage_in_bytes", "1")];
        assert_eq!(room("5:cpu:/docker/x\n4:memory:/docker/x", &files), Some(899));
    }
}
