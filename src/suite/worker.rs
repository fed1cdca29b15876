//! Runs a job in a fresh copy of this program, which gets new addresses and new pages.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::contest::Contest;
use crate::measure::callgrind::Callgrind;
use crate::measure::timer;
use crate::platform;
use crate::record::Simulated;

/// The hidden command that a worker is started with.
pub const COMMAND: &str = "__worker";

#[derive(Serialize, Deserialize)]
enum Request {
    Time(Contest, Box<timer::Job>),
    Simulate { contests: Vec<Contest>, seed: u64 },
}

pub fn time(contest: Contest, job: timer::Job) -> Result<timer::Timed> {
    let reply = ask(Command::new(std::env::current_exe()?), &Request::Time(contest, Box::new(job)))?;
    Ok(serde_json::from_slice(&reply)?)
}

/// The counts for each rival of each contest, in order.
pub fn simulate(contests: Vec<Contest>, seed: u64) -> Result<Vec<Simulated>> {
    let (callgrind, command) = Callgrind::simulating_caches()?;
    let reply = ask(command, &Request::Simulate { contests, seed })
        .context("valgrind failed (try a newer one, or a build without -march or -Ctarget-cpu)")?;
    let calls: Vec<u64> = serde_json::from_slice(&reply).context("valgrind didn't run the worker")?;
    callgrind.simulated(&calls)
}

/// Sends `request` to the worker that `command` starts, and returns what it prints.
fn ask(mut command: Command, request: &Request) -> Result<Vec<u8>> {
    command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(platform::die_with_parent()?)) };
    let mut worker = command.spawn().context("can't start a worker")?;
    let sent = serde_json::to_writer(worker.stdin.take().expect("it is piped"), request);
    let output = worker.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    // valgrind's own chatter starts with dashes or equals signs.
    let reason = complaint.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['-', '=']));
    ensure!(
        output.status.success(),
        "a worker failed ({}): {}",
        output.status,
        reason.unwrap_or("it gave no reason")
    );
    sent?;
    Ok(output.stdout)
}

/// The worker's side.
pub fn serve() -> Result<String> {
    Ok(match serde_json::from_reader(io::stdin().lock())? {
        Request::Time(contest, job) => serde_json::to_string(&job.run(|| contest.build(job.seed))?)?,
        Request::Simulate { contests, seed } => serde_json::to_string(&counted_batches(&contests, seed)?)?,
    })
}

/// Runs one counted batch of whole laps for each rival, and returns the calls in each.
fn counted_batches(contests: &[Contest], seed: u64) -> Result<Vec<u64>> {
    let mut calls = Vec::new();
    for contest in contests {
        for mut runner in contest.build(seed)? {
            runner.warm_up(contest.task(), 0);
            runner.batch_calls = runner.batch_calls.max(runner.subject.items());
            runner.next_batch(contest.task(), 0).run_counted();
            runner.verify()?;
            calls.push(runner.calls_in_batch());
        }
    }
    Ok(calls)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use crate::analysis::{Source, Summary};
    use crate::measure::counters::Counter;
    use crate::measure::timer::{Job, Level, Patience};
    use crate::measure::watch::Cores;
    use crate::record::{Machine, Metric, Reading, Workload};
    use crate::suite::Plan;

    #[test]
    fn a_software_event_goes_from_the_timer_to_a_figure() {
        if let Err(error) = Counter::open(Metric::Ns) {
            return eprintln!("skipped: {error}");
        }
        let Plan { mut scenario, contest, .. } = Plan::loggers("custom", Workload::DEFAULT, &["c-fat"]);
        let machine = Machine { pinned_cpu: None, one_thread_a_core: true, ..crate::platform::machine() };
        let job = Job {
            tasks: vec![contest.task()],
            events: vec![Metric::Ns],
            rounds: 4,
            seed: 1,
            cores: Cores::of(&machine),
            patience: Patience::Share(1.0),
            level: Level::Private,
            last_cache_bytes: 1 << 20,
        };
        let processes = (0..4).flat_map(|_| job.run(|| contest.build(1)).unwrap().processes.concat());
        scenario.timing = Some(Reading::Measured(processes.collect()));
        let counted = Summary::of(&scenario, &machine).rivals[0].figure(Metric::Ns, Source::Perf);
        assert!(counted.unwrap().value > 0.0);
    }
}
