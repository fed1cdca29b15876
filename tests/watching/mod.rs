//! A program that is weighed or profiled behaves as it does alone.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod calls;
mod leaving;

use std::path::Path;
use std::process::Command;

use crate::common::program;
use crate::common::surroundings::{forbid_syscall, with_pre_exec};

const STALLED: (&str, &str) = ("stalled", "cc -O2 -Wall -Wextra -Werror -pthread stalled.c");

/// Runs `profile` with the refusals of Docker's default seccomp profile, so that it samples by ptrace.
fn profile_as_in_docker(folder: &Path) -> Command {
    let refuse = || forbid_syscall(libc::SYS_perf_event_open).and(forbid_syscall(libc::SYS_pidfd_getfd));
    with_pre_exec(program(folder, "profile --"), refuse)
}
