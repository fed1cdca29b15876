//! Looks at a command a thousand times a second, at its own speed, and charges each look to a site or a function.

mod clock;
mod code;
mod linker;
mod object;
mod processes;
mod sites;
mod tally;
#[cfg(test)]
mod tests;
mod tracer;

use std::sync::mpsc;
use std::time::Instant;
use std::{io, thread};

use anyhow::{Result, anyhow};

use super::Request;
use crate::data::samples::Sampled;
use clock::Clock;
use tally::Tally;
use tracer::TracedCommand;
use vtable_system::supervisor::foreground::Foreground;

/// Enough for the seconds that a large file's symbols take to read, in 32 MiB.
const WAITING_EVENTS: usize = 30_000;

pub fn sample(request: &Request) -> Result<Sampled> {
    let (mut foreground, mut command) = (Foreground::new()?, request.command(None));
    let (sender, events) = mpsc::sync_channel(WAITING_EVENTS);
    let mut tally = Tally::default();
    let analyst = thread::Builder::new().spawn(move || {
        events.into_iter().for_each(|event| tally.add(event));
        (tally.lost, sites::of(tally))
    })?;
    let start = Instant::now();
    let (run, period_ms) = match Clock::open(sender.clone()) {
        Ok(mut clock) => (foreground.run(command, &mut clock)?, Ok(clock.close())),
        Err(refusal) => {
            let mut tracer = TracedCommand::prepare(&mut command, sender.clone());
            let run = foreground.run(command, &mut tracer).map_err(|error| match error.downcast_ref::<io::Error>() {
                Some(cause) if cause.kind() == io::ErrorKind::NotFound => error,
                _ => anyhow!("can't sample by perf_event_open ({refusal}), nor by ptrace ({}). --count needs neither", error.root_cause()),
            });
            (run?, Err(refusal.to_string()))
        }
    };
    let elapsed_seconds = start.elapsed().as_secs_f64();
    drop(sender);
    let (lost, (programs, sites, functions)) =
        analyst.join().map_err(|_| anyhow!("the samples couldn't be read"))?;
    let samples = programs.iter().map(|program| program.samples).sum::<u64>().max(1) as f64;
    let sample_ms = period_ms.clone().unwrap_or((run.user_seconds * 1e3 / samples).max(0.5));
    Ok(Sampled {
        run,
        elapsed_seconds,
        refusal: period_ms.err(),
        sample_ms,
        lost,
        programs,
        sites,
        functions,
    })
}
