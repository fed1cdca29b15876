//! Finds the processes of a running `vtable-bench` through Linux's `/proc`, and waits for things to happen to them.
//!
//! A command that builds or times anything runs as a chain of processes, each the child of the one before:
//!
//! ```text
//! stand-in         the process that the test started
//! └ keeper         kills whatever is left when the run ends
//!   └ main         does the work
//!     └ worker     takes one measurement
//! ```

use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::unistd::Pid;
use procfs::process::Process;

/// How long [`wait_until`] waits. What a test waits for comes within seconds, unless there is a fault, and then it
/// never comes.
const WAIT_LIMIT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Polls `condition` until it is true, and fails the test if that takes too long.
///
/// `event` is for the failure's message. It completes the sentence "it never happened that ...".
#[track_caller]
pub fn wait_until(event: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < WAIT_LIMIT, "it never happened that {event}");
        thread::sleep(POLL_INTERVAL);
    }
}

/// Fails the test if `process` has ended. Call this while waiting for something that only that process can do.
#[track_caller]
pub fn assert_is_running(process: &mut Child) {
    assert!(process.try_wait().unwrap().is_none(), "the program ended too soon");
}

pub fn pid(process: &Child) -> Pid {
    Pid::from_raw(process.id() as i32)
}

/// Returns the first child of the main thread of `process`, or `None` if it has no child or has gone.
pub fn first_child(process: Pid) -> Option<Pid> {
    let main_thread = Process::new(process.as_raw()).ok()?.task_main_thread().ok()?;
    let children = main_thread.children().ok()?;
    let first = *children.first()?;
    Some(Pid::from_raw(first as i32))
}

/// Checks that `process` is a live worker. A worker is `vtable-bench` itself, started with the argument `__worker`.
pub fn is_worker(process: Pid) -> bool {
    let command_line = fs::read_to_string(format!("/proc/{process}/cmdline"));
    command_line.is_ok_and(|line| line.contains("__worker"))
}

/// Waits until `run` has started the process that does its work, below its stand-in and its keeper, and returns it.
pub fn main_process(run: &mut Child) -> Pid {
    let mut main_process = None;
    wait_until("the main process started", || {
        assert_is_running(run);
        let keeper = first_child(pid(run));
        main_process = keeper.and_then(first_child);
        main_process.is_some()
    });
    main_process.unwrap()
}

/// Waits until `run` has a worker, and returns it.
pub fn wait_for_worker(run: &mut Child) -> Pid {
    let main_process = main_process(run);
    let mut worker = None;
    wait_until("a worker started", || {
        assert_is_running(run);
        worker = first_child(main_process).filter(|&child| is_worker(child));
        worker.is_some()
    });
    worker.unwrap()
}
