//! Gives the program surroundings in which things go wrong, on Linux.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, io, thread};

use nix::unistd::Pid;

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

pub fn wait_for_worker(run: &mut Child) -> Pid {
    let children = format!("/proc/{0}/task/{0}/children", run.id());
    loop {
        assert!(run.try_wait().unwrap().is_none(), "no worker was seen");
        let child = fs::read_to_string(&children).unwrap().trim().parse().map(Pid::from_raw);
        match child {
            Ok(child) if is_worker(child) => return child,
            _ => thread::sleep(Duration::from_millis(2)),
        }
    }
}
