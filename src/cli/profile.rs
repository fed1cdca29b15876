//! The `profile` command, which finds whether dispatch matters in the user's own program, and where.

use anyhow::{Error, Result, anyhow, ensure};
use itertools::Itertools;
use vtable_core::CommandOutcome;
use vtable_profile::collect::{CallCounter, sample};
use vtable_profile::data::counts::{CountedProfile, CountingGap};
use vtable_profile::show::{SITES, explain_gap};
use vtable_system::UserCommand;
use vtable_system::supervisor::presence;

use super::arguments::{OutputFlags, ProfileArguments};
use super::output::{ReportPublisher, judge_record_with_typed_words, new_record};
use super::print_to_stdout;
use crate::record::RecordData;
use crate::record::migrations::StoredCounts;

/// A profile makes no random choice, but every record has a seed.
const SEED: u64 = 1;

/// Runs the user's command under the profiler, and returns what to print.
pub fn profile(arguments: ProfileArguments, command_line: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "a profile needs Linux");
    // Sampling may turn out to need ptrace, and by then it is too late to fork the process that does the tracing.
    if !arguments.count {
        presence::start()?;
    }

    // Everything that can be refused is checked before the user's command starts.
    let words = arguments.command.iter().map(|word| word.to_string_lossy().into_owned()).collect_vec();
    let request = UserCommand::new(arguments.command, arguments.json || arguments.markdown)?;
    let valgrind = if arguments.count { Some(CallCounter::prepare()?) } else { None };
    let output = ReportPublisher::new(
        arguments.out.as_deref(),
        &[SITES],
        OutputFlags { markdown: arguments.markdown, ..OutputFlags::from_json_flag(arguments.json) },
    )?;
    let machine = vtable_system::describe_unpinned_machine();

    let failure;
    let data = if let Some(valgrind) = valgrind {
        let counts = valgrind.count(&request)?;
        ensure!(!counts.programs.is_empty(), why_nothing_was_counted(&counts));
        failure = failure_of(counts.run, &counts.gaps);
        RecordData::Profile(StoredCounts::new(counts))
    } else {
        let samples = sample(&request)?;
        failure = failure_of(samples.run, &[]);
        RecordData::Samples(samples)
    };

    let record = new_record(command_line, machine, SEED, data)?;
    let text = output.publish(&record, &*judge_record_with_typed_words(&record, Some(&words)))?;
    // A command that failed still gets its report, and then the error.
    if let Some(error) = failure {
        print_to_stdout(text)?;
        return Err(error);
    }
    Ok(text)
}

/// Returns the error for a command that failed, with any trouble of valgrind's that may have caused that.
fn failure_of(run: CommandOutcome, gaps: &[CountingGap]) -> Option<Error> {
    if !run.has_failed() {
        return None;
    }

    let mut message = format!("the command {}", run.describe_abnormal_end()?);
    for gap in gaps {
        let only_loses_counts = matches!(
            gap,
            CountingGap::Unfinished(_) | CountingGap::Inheriting(_) | CountingGap::Retpolines(_)
        );
        if !only_loses_counts {
            message += &format!(". {}", explain_gap(gap));
        }
    }
    Some(anyhow!(message))
}

fn why_nothing_was_counted(profile: &CountedProfile) -> String {
    let ending = profile.run.describe_abnormal_end().unwrap_or_else(|| "ended".into());
    let reason = match profile.gaps.first() {
        Some(gap) => explain_gap(gap),
        None if profile.run.is_interrupted => "Let it run for longer before you interrupt it.".into(),
        None => "Valgrind couldn't start it, and says why above: check that it runs by itself.".into(),
    };
    format!("the command {ending}, and callgrind counted nothing. {reason}")
}
