//! Samples a command a thousand times a second, at its own speed, and charges each sample to a site or a function.
//!
//! The samples come from the kernel (`perf`) or, where that is refused, from ptrace (`tracer`). Either sends `event`s
//! to a second thread, which deals with each as it comes, so that none has to be kept:
//!
//! 1. `processes` finds the `mapped_file` that a sample fell in, and unwinds the stack to find the callers.
//! 2. `site_map` says which instructions of the sampled function belong to a dynamic call, a guard or a jump table.
//! 3. `tally` counts the sample for one of those sites, for a cast, for the allocator, or for the function.
//!
//! Once the command has ended:
//!
//! 4. `charge` settles the samples in targets and in the allocator. It follows tail calls with `linker`.
//! 5. `subject` finds the interface or the kind of object that each site deals with.
//! 6. `summary` names the busiest sites and functions, for the record.

mod charge;
mod event;
mod linker;
mod mapped_file;
mod perf;
mod processes;
mod site_map;
mod subject;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod tracer;

use std::process::Command;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Instant, SystemTime};
use std::{io, thread};

use anyhow::{Result, anyhow};
use vtable_core::CommandOutcome;
use vtable_system::UserCommand;
use vtable_system::supervisor::foreground::Foreground;

use super::recipe::find_recipe;
use crate::data::samples::SampledProfile;
use event::SamplerEvent;
use perf::PerfSampler;
use summary::SampleSummary;
use tally::SampleTally;
use tracer::TracedCommand;

/// The most events that can wait to be tallied. It is enough for the seconds that a large file's symbols take to read,
/// and takes 64 MiB.
const MAX_QUEUED_EVENTS: usize = 16_000;
/// The least CPU time that one of ptrace's samples is taken to stand for.
const MIN_PTRACE_SAMPLE_MS: f64 = 0.5;

/// How the samples were taken.
enum SampleSource {
    Perf {
        period_ms: f64,
    },
    /// The tracer stood in, because `perf_event_open` failed with this error.
    Ptrace {
        refusal: io::Error,
    },
}

/// Runs the user's command once, and samples it and all that it starts.
pub fn sample(request: &UserCommand) -> Result<SampledProfile> {
    let mut foreground = Foreground::new()?;
    let command = request.to_command(None);
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_EVENTS);
    let tally = SampleTally::default();
    let tally_thread = thread::Builder::new().spawn(move || tally_events(tally, receiver))?;

    let started_at = SystemTime::now();
    let start = Instant::now();
    let (run, source) = run_sampled(&mut foreground, command, &sender)?;
    let elapsed_seconds = start.elapsed().as_secs_f64();

    // The thread ends once the channel is closed.
    drop(sender);
    let SampleSummary { programs, sites, functions, other_allocations, lost } =
        tally_thread.join().map_err(|_| anyhow!("the samples couldn't be read"))?;

    let (sample_ms, refusal) = match source {
        SampleSource::Perf { period_ms } => (period_ms, None),
        SampleSource::Ptrace { refusal } => {
            // The tracer doesn't sample by CPU time, so the time that was used is shared out among its samples.
            let samples: u64 = programs.iter().map(|program| program.samples).sum();
            let sample_ms = run.user_seconds * 1e3 / samples.max(1) as f64;
            (sample_ms.max(MIN_PTRACE_SAMPLE_MS), Some(refusal.to_string()))
        }
    };
    Ok(SampledProfile {
        run,
        elapsed_seconds,
        refusal,
        sample_ms,
        lost,
        programs,
        sites,
        functions,
        other_allocations: Some(other_allocations),
        recipe: find_recipe(&request.argv, started_at),
    })
}

fn tally_events(mut tally: SampleTally, events: Receiver<SamplerEvent>) -> SampleSummary {
    for event in events {
        tally.add(event);
    }
    summary::summarise(tally)
}

/// Runs a command under the kernel's sampler, or under ptrace if that is refused.
fn run_sampled(
    foreground: &mut Foreground,
    mut command: Command,
    events: &SyncSender<SamplerEvent>,
) -> Result<(CommandOutcome, SampleSource)> {
    match PerfSampler::open(events.clone()) {
        Ok(mut sampler) => {
            let run = foreground.run(command, &mut sampler)?;
            Ok((run, SampleSource::Perf { period_ms: sampler.close() }))
        }
        Err(refusal) => {
            let mut tracer = TracedCommand::prepare(&mut command, events.clone());
            let run =
                foreground.run(command, &mut tracer).map_err(|error| explain_failure(error, &refusal))?;
            Ok((run, SampleSource::Ptrace { refusal }))
        }
    }
}

/// Blames ptrace for the failure to start a traced command, unless the command simply doesn't exist.
fn explain_failure(error: anyhow::Error, refusal: &io::Error) -> anyhow::Error {
    if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
        return error;
    }
    let cause = error.root_cause();
    anyhow!(
        "can't sample by perf_event_open ({refusal}), nor by ptrace ({cause}). Use --count, which needs neither"
    )
}
