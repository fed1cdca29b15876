//! `profile`, on real programs whose sites are known.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod counts;
mod redaction;
mod samples;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::common::built;
use crate::common::surroundings::{confined, heed_signals};
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const C: &str = "cc -O2 -Wall -Wextra -Werror -pthread family.c";
const CPP: &str = "c++ -Wall -Wextra -Werror kinds.cpp";
const RUST: &str = "rustc --edition 2024 -Dwarnings kinds.rs";

/// How a site ends that is on the line with this comment.
fn line_of(file: &str, comment: &str) -> String {
    let source = fs::read_to_string(format!("{}/tests/programs/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    format!(" {file}:{}", source.lines().position(|line| line.ends_with(comment)).unwrap() + 1)
}

/// Sends the signal once the command has printed a line, and returns the rest of what a profile that succeeds prints.
fn signalled(command: Command, signal: Signal) -> String {
    let mut child =
        confined(command, heed_signals).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut output, mut printed) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut String::new()).unwrap();
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    output.read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success(), "{printed}");
    printed.split_whitespace().join(" ")
}
