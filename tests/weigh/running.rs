//! Starts the test programs that build their objects and then wait to be weighed.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use super::type_row;
use crate::common::surroundings::with_pre_exec;
use crate::common::{RunAndCheck, program};

/// Lets any process trace the calling one. Under Yama, only an ancestor could otherwise, and `weigh` is a sibling.
fn allow_any_tracer() -> io::Result<()> {
    // SAFETY: the call only sets a flag of the process. It fails harmlessly on a kernel without Yama.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY) };
    Ok(())
}

/// A test program that has built its objects, and now waits for its standard input to end.
pub struct WaitingProgram {
    pub child: Child,
    /// What the program printed before the empty line with which it says that it is ready.
    pub printed_lines: Vec<String>,
}

impl WaitingProgram {
    /// Starts a program in `folder`, from a command line such as `tenant halved 100`, and waits until it is ready.
    pub fn start(folder: &TempDir, command_line: &str) -> Self {
        Self::start_with_library(folder, command_line, "")
    }

    /// Does the same, with a library preloaded.
    pub fn start_with_library(folder: &TempDir, command_line: &str, library: &str) -> Self {
        let (name, arguments) = command_line.split_once(' ').unwrap();
        let mut command = Command::new(folder.path().join(name));
        command.current_dir(folder).args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("LD_PRELOAD", library);
        let mut child = with_pre_exec(command, allow_any_tracer).spawn().unwrap();

        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let printed_lines = lines.take_while(|line| !line.is_empty()).collect();
        Self { child, printed_lines }
    }

    /// Returns the command `vtable-bench weigh --pid PID` for this process.
    pub fn weigh_command(&self) -> Command {
        program(".", &format!("weigh --pid {}", self.child.id()))
    }

    pub fn weigh(&self) -> Value {
        self.weigh_command().arg("--json").json()
    }

    /// Returns the first word after `label` in the process's file `/proc/PID/FILE`.
    fn proc_field(&self, file: &str, label: &str) -> String {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap();
        let after_label = text.lines().find_map(|line| line.strip_prefix(label)).unwrap();
        after_label.split_whitespace().next().unwrap().to_owned()
    }

    pub fn state(&self) -> String {
        self.proc_field("status", "State:")
    }

    /// Returns the process's resident anonymous memory, which is mostly its heap.
    pub fn anonymous_bytes(&self) -> f64 {
        // The kernel's running count of pages, in `status`, lags behind. This count is made on request.
        let kib: f64 = self.proc_field("smaps_rollup", "Anonymous:").parse().unwrap();
        kib * 1024.0
    }

    /// Closes the program's input, and asserts that it then succeeds, which shows that weighing it did no harm.
    #[track_caller]
    pub fn assert_ends_well(mut self) {
        // `wait` closes the input first.
        assert!(self.child.wait().unwrap().success());
    }
}

/// Returns a count for one type, such as its `objects` or its `handles`.
pub fn count_for_type(weighing: &Value, type_name: &str, column: &str) -> u64 {
    type_row(weighing, type_name)[column].as_u64().unwrap()
}

/// What a zoo program says that it holds of one type.
pub struct TrueCounts<'a> {
    pub type_name: &'a str,
    pub objects: u64,
    pub object_bytes: u64,
    pub handles: u64,
}

impl<'a> TrueCounts<'a> {
    /// Parses a line such as `Circle,20000,24,20000`.
    pub fn parse(line: &'a str) -> Self {
        let (type_name, objects, object_bytes, handles) = line.split(',').collect_tuple().unwrap();
        Self {
            type_name,
            objects: objects.parse().unwrap(),
            object_bytes: object_bytes.parse().unwrap(),
            handles: handles.parse().unwrap(),
        }
    }
}
