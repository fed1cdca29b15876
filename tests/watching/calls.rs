//! Runs the table of blocking calls in `programs/blocking.c`, alone and under each way of watching.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{STALLED, profile_as_in_docker};
use crate::common::{RunAndCheck, build_programs, program};

const BLOCKING: (&str, &str) = ("blocking", "cc -O2 -Wall -Wextra -Werror -pthread blocking.c");

/// The calls are made one by one in a single thread, and then beside a busy thread, with ignored signals coming.
const ONE_BY_ONE: [&str; 2] = ["noisy", "busy noisy"];
/// All the calls are in progress at once, so that one hold meets them all.
const TOGETHER: [&str; 2] = ["together", "busy together noisy"];

#[track_caller]
fn assert_all_right(printed: &str, mode: &str) {
    let wrong: Vec<&str> = printed.lines().filter(|line| line.contains("WRONG")).collect();
    assert!(wrong.is_empty(), "with `{mode}`: {wrong:#?}");
    assert!(
        printed.contains("case write-pipe: right") && printed.contains("finished"),
        "with `{mode}`: {printed}"
    );
}

/// Runs the table in each mode, as the last words of the command that `watcher` makes.
#[track_caller]
fn check(modes: &[&str], watcher: impl Fn(&Path) -> Command) {
    let folder = build_programs(&[BLOCKING]);
    for mode in modes {
        let output = watcher(folder.path()).arg("./blocking").args(mode.split(' ')).output().unwrap();
        assert_all_right(&String::from_utf8_lossy(&output.stdout), mode);
        assert!(output.status.success(), "with `{mode}`: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_table_expects_what_the_calls_give_alone() {
    check(&["noisy", "busy together noisy"], |folder| {
        let mut command = Command::new("env");
        command.current_dir(folder);
        command
    });
}

#[test]
fn calls_keep_their_results_while_a_command_is_weighed() {
    check(&[ONE_BY_ONE, TOGETHER].concat(), |folder| program(folder, "weigh --"));
}

#[test]
fn calls_keep_their_results_when_a_command_is_weighed_at_a_given_time() {
    check(&TOGETHER, |folder| program(folder, "weigh --at 0.05 --"));
}

#[test]
fn calls_keep_their_results_under_a_profile_by_perf() {
    check(&TOGETHER, |folder| program(folder, "profile --"));
}

#[test]
fn calls_keep_their_results_under_a_profile_by_ptrace() {
    check(&[ONE_BY_ONE, TOGETHER].concat(), profile_as_in_docker);
}

#[test]
fn calls_keep_their_results_while_a_process_is_weighed_again_and_again() {
    let folder = build_programs(&[BLOCKING]);
    for mode in ["", "busy noisy", "together"] {
        let mut command = Command::new(folder.path().join("blocking"));
        let mut process = command.args(mode.split_whitespace()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let mut printed = String::new();
        output.read_line(&mut printed).unwrap();
        while process.try_wait().unwrap().is_none() {
            // A weighing fails if the process ends first, or if an earlier one is still repairing a call.
            let weighing = program(&folder, &format!("weigh --pid {}", process.id())).output().unwrap();
            let complaint = String::from_utf8_lossy(&weighing.stderr);
            let is_excused = process.try_wait().unwrap().is_some()
                || complaint.contains("it has ended")
                || complaint.contains("an earlier");
            assert!(weighing.status.success() || is_excused, "{complaint}");
        }
        output.read_to_string(&mut printed).unwrap();
        assert_all_right(&printed, mode);
    }
}

#[test]
fn a_signal_to_a_sampled_process_reaches_its_main_thread() {
    let folder = build_programs(&[STALLED]);
    profile_as_in_docker(folder.path()).args(["./stalled", "signals"]).succeeds();
}
