//! The `weigh` command: what vtables cost the user's own program in file size and in memory.

use anyhow::{Result, anyhow};
use vtable_core::CommandOutcome;
use vtable_system::UserCommand;
use vtable_system::supervisor::presence;
use vtable_weigh::collect;
use vtable_weigh::show::TYPES_SHEET;

use super::arguments::{self, OutputFlags};
use super::output::ReportPublisher;
use super::{ErrorWithStatus, print_to_stdout};
use crate::record::RecordData;

/// A weighing draws no random numbers, but every record has a seed.
const UNUSED_SEED: u64 = 1;

/// Weighs a file, a running process or a command, and returns the text to print. `command_line` goes into the record.
pub fn weigh(arguments: arguments::WeighArguments, command_line: String) -> Result<String> {
    let arguments::WeighArguments { file, pid, at, out, json, markdown, command } = arguments;

    // A child of this process does the tracing, so that the traced process is let go even if the user kills this one.
    if pid.is_some() {
        presence::start_outside_job()?;
    } else if !command.is_empty() {
        presence::start()?;
    }
    let request = if command.is_empty() { None } else { Some(UserCommand::new(command, json || markdown)?) };
    let flags = OutputFlags { markdown, ..OutputFlags::from_json_flag(json) };
    let output = ReportPublisher::new(out.as_deref(), &[TYPES_SHEET], flags)?;

    let mut run = None;
    let weighing = if let Some(file) = file {
        collect::weigh_file(&file)
    } else if let Some(pid) = pid {
        collect::weigh_process(pid)
    } else {
        let request = request.expect("clap requires a file, a process or a command");
        let finished = collect::weigh_command(&request, at)?;
        run = Some(finished.run);
        finished.weighing
    };

    let machine = vtable_system::describe_unpinned_machine();
    let text = weighing.and_then(|weighing| {
        output.publish_new(command_line, machine, UNUSED_SEED, RecordData::Weigh(weighing))
    });
    match run {
        Some(run) => pass_on_failure(run, text),
        None => text,
    }
}

/// Returns `text` unless the command failed. If it did, prints any figures that there are, and returns an error that
/// makes the command's exit status ours.
fn pass_on_failure(run: CommandOutcome, text: Result<String>) -> Result<String> {
    let status = run.ending.shell_status();
    if status == 0 {
        return text;
    }
    let Some(abnormal_end) = run.describe_abnormal_end() else { return text };

    let detail = match text.and_then(print_to_stdout) {
        Ok(()) => anyhow!("the figures above were taken before it ended"),
        Err(error) => error,
    };
    Err(detail.context(ErrorWithStatus {
        exit_status: status as u8,
        message: format!("the command {abnormal_end}"),
    }))
}
