//! Starts a command in surroundings where things go wrong: a system call is refused, privileges are missing, or a tool
//! has been replaced by a script. This needs Linux.
//!
//! Most of these functions change the process that calls them. Pass one to [`with_pre_exec`], so that it changes the
//! command's process and not the one that runs the tests.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter, sock_fprog};
use nix::errno::Errno;
use nix::sys::signal::{SigHandler, Signal, signal};

/// Makes `command` call `set_up` in its own process, between `fork` and `exec`.
///
/// `set_up` may only make system calls. It mustn't allocate or lock, since another thread may hold the lock
/// at the fork.
pub fn with_pre_exec(mut command: Command, set_up: fn() -> io::Result<()>) -> Command {
    // SAFETY: every `set_up` in these tests makes only system calls.
    unsafe { command.pre_exec(set_up) };
    command
}

/// The offset of the system call's number in `struct seccomp_data` (`linux/seccomp.h`).
const NUMBER_OFFSET: u32 = 0;
/// The offset there of the low half of its first argument, on a little-endian processor.
const FIRST_ARGUMENT_OFFSET: u32 = 16;

/// Installs a seccomp filter that makes one system call fail with `EPERM`, as a container's seccomp profile does.
pub fn forbid_syscall(number: libc::c_long) -> io::Result<()> {
    install_filter(&mut [
        statement(BPF_LD | BPF_W | BPF_ABS, NUMBER_OFFSET),
        skip_unless_equal(number as u32, 1),
        statement(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        statement(BPF_RET, libc::SECCOMP_RET_ALLOW),
    ])
}

/// Installs a seccomp filter that refuses to make a process a subreaper, as qemu-user does.
pub fn forbid_subreapers() -> io::Result<()> {
    install_filter(&mut [
        statement(BPF_LD | BPF_W | BPF_ABS, NUMBER_OFFSET),
        skip_unless_equal(libc::SYS_prctl as u32, 3),
        statement(BPF_LD | BPF_W | BPF_ABS, FIRST_ARGUMENT_OFFSET),
        skip_unless_equal(libc::PR_SET_CHILD_SUBREAPER as u32, 1),
        statement(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32),
        statement(BPF_RET, libc::SECCOMP_RET_ALLOW),
    ])
}

/// Returns an instruction of classic BPF that isn't a jump.
fn statement(code: u32, operand: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }
}

/// Returns an instruction that skips the next `count` unless the word that was loaded last equals `value`.
fn skip_unless_equal(value: u32, count: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | BPF_JEQ) as u16, jt: 0, jf: count, k: value }
}

fn install_filter(filter: &mut [sock_filter]) -> io::Result<()> {
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };

    // Without this flag, only a privileged process may install a filter.
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the program and its instructions outlive the call, which copies them.
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) };
    Errno::result(result)?;
    Ok(())
}

/// Takes every capability from the programs that this process starts. If the tests run as root, those
/// programs then have only an ordinary user's rights, and can still read the toolchain in root's home.
pub fn drop_privileges() -> io::Result<()> {
    // The capability bounding set is a mask of 64 bits.
    for capability in 0..64 {
        // SAFETY: the call only changes a flag of the process. It fails harmlessly for an ordinary user.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability) };
    }
    Ok(())
}

/// Undoes the ignoring of signals that the tests inherit when they run under `nohup`, or as a background job.
pub fn restore_default_signals() -> io::Result<()> {
    for inherited in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP] {
        // SAFETY: no handler is installed, so no code will run in a signal's context.
        unsafe { signal(inherited, SigHandler::SigDfl) }?;
    }
    Ok(())
}

/// Writes an executable shell script with this body.
pub fn write_script(path: impl AsRef<Path>, body: &str) {
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
