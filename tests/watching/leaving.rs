//! However a weighing ends, it leaves the process to go on as it would have.

use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use procfs::process::{Process, Status};
use tempfile::TempDir;

use super::STALLED;
use crate::common::processes::{pid, wait_until};
use crate::common::{RunAndCheck, build_programs, program};

/// A run of `programs/stalled.c` that has begun its long call.
struct Stalled {
    folder: TempDir,
    child: Child,
}

fn status(process: &Child) -> Status {
    Process::new(process.id() as i32).unwrap().status().unwrap()
}

impl Stalled {
    fn start(call: &str) -> Self {
        let folder = build_programs(&[STALLED]);
        let mut command = Command::new(folder.path().join("stalled"));
        let child = command.arg(call).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stalled = Self { folder, child };
        stalled.read(1);
        wait_until("it fell asleep", || stalled.is_in_state('S'));
        stalled
    }

    fn read(&mut self, bytes: usize) {
        self.child.stdout.as_mut().unwrap().read_exact(&mut vec![0; bytes]).unwrap();
    }

    fn is_in_state(&self, state: char) -> bool {
        status(&self.child).state.starts_with(state)
    }

    fn is_traced(&self) -> bool {
        status(&self.child).tracerpid != 0
    }

    fn weighing(&self) -> Command {
        let mut command = program(&self.folder, &format!("weigh --pid {}", self.child.id()));
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts a weighing, and returns once that has got as far as `is_reached` asks. One that ends unseen is repeated.
    fn weigh_until(&mut self, mut is_reached: impl FnMut(&mut Self) -> bool) -> Child {
        let mut weighing = self.weighing().spawn().unwrap();
        wait_until("the weighing was seen at work", || {
            if weighing.try_wait().unwrap().is_some() {
                weighing = self.weighing().spawn().unwrap();
            }
            is_reached(self)
        });
        weighing
    }

    /// Starts a weighing, and wakes the `write` during its count, so that the call has to be stopped and continued.
    fn weigh_and_disturb_write(&mut self) -> Child {
        self.weigh_until(|stalled| {
            if stalled.is_in_state('t') {
                return true;
            }
            if stalled.is_traced() && stalled.is_in_state('S') {
                stalled.read(4096);
            }
            false
        })
    }

    #[track_caller]
    fn ends_well(mut self) {
        drop(self.child.stdin.take());
        io::copy(self.child.stdout.as_mut().unwrap(), &mut io::sink()).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

#[test]
fn a_thread_that_is_asleep_in_a_write_is_never_woken() {
    let stalled = Stalled::start("write");
    stalled.weighing().succeeds();
    let switches = status(&stalled.child).voluntary_ctxt_switches;
    stalled.weighing().succeeds();
    assert_eq!(status(&stalled.child).voluntary_ctxt_switches, switches);
    wait_until("it was let go", || !stalled.is_traced());
    stalled.ends_well();
}

#[test]
fn the_answer_comes_while_a_continued_write_is_still_blocked() {
    let mut stalled = Stalled::start("write");
    let output = stalled.weigh_and_disturb_write().wait_with_output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty());
    stalled.ends_well();
}

#[test]
fn a_continued_write_is_completed_even_if_the_whole_job_is_killed() {
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        let mut stalled = Stalled::start("write");
        let weighing = stalled.weigh_and_disturb_write();
        killpg(pid(&weighing), signal).unwrap();
        let ending = weighing.wait_with_output().unwrap().status;
        assert!(ending.success() || ending.signal() == Some(signal as i32), "{ending}");
        stalled.ends_well();
    }
}

#[test]
fn an_ignored_signal_during_the_count_does_not_end_an_old_wait() {
    let stalled = Stalled::start("epoll");
    let mut weighing = stalled.weighing().spawn().unwrap();
    wait_until("the weighing ended", || {
        kill(pid(&stalled.child), Signal::SIGWINCH).unwrap();
        weighing.try_wait().unwrap().is_some()
    });
    stalled.ends_well();
}

#[test]
fn ctrl_z_releases_the_process_and_the_weighing_starts_afresh_later() {
    let mut stalled = Stalled::start("read");
    let weighing = stalled.weigh_until(|stalled| stalled.is_in_state('t'));
    killpg(pid(&weighing), Signal::SIGTSTP).unwrap();
    wait_until("the weighing was suspended", || status(&weighing).state.starts_with(['T', 'Z']));
    wait_until("the process was released", || stalled.is_in_state('S') && !stalled.is_traced());
    killpg(pid(&weighing), Signal::SIGCONT).unwrap();
    assert!(weighing.wait_with_output().unwrap().status.success());
    stalled.ends_well();
}
