//! Gives the program surroundings in which things go wrong, on Linux.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::Pid;
use procfs::process::Process;

/// Refuses one system call, as a container's seccomp profile does.
pub fn forbid(call: libc::c_long) -> io::Result<()> {
    use libc::*;
    let step =
        |code: u32, skip_unless: u8, k: u32| sock_filter { code: code as u16, jt: 0, jf: skip_unless, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, call as u32),
        step(BPF_RET, 0, SECCOMP_RET_ERRNO | EPERM as u32),
        step(BPF_RET, 0, SECCOMP_RET_ALLOW),
    ];
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the program outlives the call, which copies it.
    nix::errno::Errno::result(unsafe { prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) })?;
    Ok(())
}

/// Takes every capability from the programs that this process starts. If the tests run as root, those
/// programs then have only an ordinary user's rights, and can still read the toolchain in root's home.
pub fn drop_privileges() -> io::Result<()> {
    for capability in 0..64 {
        // SAFETY: the call only changes a flag of the process. It fails harmlessly for an ordinary user.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability) };
    }
    Ok(())
}

/// Undoes the ignoring of signals that the tests inherit when they run under `nohup`, or as a background job.
pub fn heed_signals() -> io::Result<()> {
    for heeded in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP] {
        // SAFETY: no handler is set.
        unsafe { signal(heeded, SigHandler::SigDfl) }?;
    }
    Ok(())
}

pub fn confined(mut command: Command, confine: fn() -> io::Result<()>) -> Command {
    // SAFETY: each `confine` makes only system calls.
    unsafe { command.pre_exec(confine) };
    command
}

pub fn write_script(path: impl AsRef<Path>, script: &str) {
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn is_worker(process: Pid) -> bool {
    fs::read_to_string(format!("/proc/{process}/cmdline")).is_ok_and(|line| line.contains("__worker"))
}

pub fn id(process: &Child) -> Pid {
    Pid::from_raw(process.id() as i32)
}

/// Returns the process that does the work of `run`, below its stand-in and its keeper.
pub fn main_process(run: &mut Child) -> Pid {
    let stand_in = id(run);
    wait_until(run, || first_child(first_child(stand_in)?))
}

pub fn wait_for_worker(run: &mut Child) -> Pid {
    let main_process = main_process(run);
    wait_until(run, || first_child(main_process).filter(|&child| is_worker(child)))
}

pub fn first_child(process: Pid) -> Option<Pid> {
    let children = Process::new(process.as_raw()).ok()?.task_main_thread().ok()?.children().ok()?;
    Some(Pid::from_raw(*children.first()? as i32))
}

/// Calls `find` until it finds something. The test fails if `run` ends first.
pub fn wait_until<T>(run: &mut Child, mut find: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(run.try_wait().unwrap().is_none(), "the program ended too soon");
        thread::sleep(Duration::from_millis(2));
    }
}
