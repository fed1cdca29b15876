//! The `profile` command, on real programs whose indirect branches are known.
//!
//! A *site* is one instruction that dispatches, casts or allocates. A profile gives each site a kind: `dispatch` (a
//! call through a vtable or a function pointer), `guard`, `cast`, `allocation`, `switch` (a jump table), `import` (a
//! call through the PLT or the GOT to a fixed target) or `unknown`. The programs are in `tests/programs`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod counts;
mod groups;
mod redaction;
mod samples;
mod suggestion;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use tempfile::TempDir;

use crate::common::processes::pid;
use crate::common::surroundings::{forbid_syscall, restore_default_signals, with_pre_exec};
use crate::common::{TEST_PROGRAMS, collapse_white_space, program};

/// The command that builds `family.c`. Its one site is in the function `dispatch`, and its arguments are steps that it
/// takes in order:
///
/// | Step | What the program does |
/// | --- | --- |
/// | a number | It makes that many calls. |
/// | `read` | It reads a number from its input, and makes that many calls. |
/// | `thread` | It makes 300 calls in a new thread. |
/// | `fork` | It makes 4,000 calls in a forked child. |
/// | `spawn` | It makes 50,000 calls in a new copy of itself, from `posix_spawn`. |
/// | `exec` | It executes itself, with the remaining steps. |
/// | `spin` | It makes calls in a new thread for a third of a second, which is long enough to be sampled. |
/// | `say WORD` | It prints `said WORD`. |
/// | `pause` | It waits for a signal. |
/// | `avx-512` | It runs an instruction that valgrind doesn't know. |
/// | `fail` | It exits with status 3. |
const BUILD_FAMILY: &str = "cc -O2 -Wall -Wextra -Werror -pthread family.c";

/// The command that builds `kinds.cpp`, to which a test adds the optimisation level. The program has a function for
/// each kind of site. With no argument, it runs each an exact number of times, to be counted. With any argument, it
/// runs each for long enough to be sampled.
const BUILD_KINDS_CPP: &str = "c++ -Wall -Wextra -Werror kinds.cpp";

/// The command that builds `kinds.rs`, which is the Rust counterpart of `kinds.cpp`.
const BUILD_KINDS_RUST: &str = "rustc --edition 2024 -Dwarnings kinds.rs";

/// Returns one of the commands above with another compiler, for flags that only that compiler has.
fn with_compiler(compiler: &str, build_command: &str) -> String {
    let (_, arguments) = build_command.split_once(' ').unwrap();
    format!("{compiler} {arguments}")
}

/// Returns the same command twice: first as it is, and then with `perf_event_open` refused, so that it uses ptrace.
fn with_each_sampler(folder: &TempDir, arguments: &str) -> [Command; 2] {
    let with_perf = program(folder, arguments);
    let with_ptrace = with_pre_exec(program(folder, arguments), || forbid_syscall(libc::SYS_perf_event_open));
    [with_perf, with_ptrace]
}

/// Returns ` FILE:LINE` for the line of a test program that ends with `comment`. A site's name, such as
/// `app+0x1262 kinds.cpp:39`, ends like that if the site is on that line.
fn source_location(file: &str, comment: &str) -> String {
    let source = fs::read_to_string(format!("{TEST_PROGRAMS}/{file}")).unwrap();
    let index = source.lines().position(|line| line.ends_with(comment)).unwrap();
    format!(" {file}:{}", index + 1)
}

/// Starts a profile, and sends it `signal` once the profiled command has printed a line to show that it is ready.
///
/// Asserts that the profile then succeeds, and returns the rest of the standard output, with its white space collapsed.
fn signal_when_ready(profile: Command, signal: Signal) -> String {
    let mut profile = with_pre_exec(profile, restore_default_signals);
    let mut child = profile.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());

    let mut first_line = String::new();
    stdout.read_line(&mut first_line).unwrap();
    kill(pid(&child), signal).unwrap();

    let mut printed = String::new();
    stdout.read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success(), "{printed}");
    collapse_white_space(&printed)
}
