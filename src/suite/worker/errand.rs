//! What a worker can be asked, and its side of doing it.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::{dup, dup2_stdout};
use serde::{Deserialize, Serialize};
use serde_json::to_string;

use crate::measure::timer;
use crate::rival::beacon::{self, Stage};
use crate::rival::{Links, Loaded};
use crate::suite::contest::Contest;

/// The hidden command that a worker is started with.
pub const COMMAND: &str = "__worker";

#[derive(Serialize, Deserialize)]
pub enum Errand {
    Time(Contest, Box<timer::Job>),
    Simulate {
        contests: Vec<Contest>,
        seed: u64,
    },
    Solo(Solo, Part),
    /// One pass of each build at each of its sizes, for callgrind.
    Count {
        builds: Vec<(Links, Vec<u64>)>,
        seed: u64,
        timeout: Duration,
    },
}

/// A rival that is to run by itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Solo {
    pub links: Links,
    pub seed: u64,
    pub timeout: Duration,
}

/// Each is for a size.
#[derive(Serialize, Deserialize)]
pub enum Part {
    Rehearse(u64),
    Train(u64),
    Trace(u64),
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub errand: Errand,
    /// Where it runs the user's code.
    pub beacon: Option<PathBuf>,
}

/// The errand's result as JSON, or its error.
pub type Reply = Result<String, String>;

impl Errand {
    /// The names of the user's rivals that it runs, if any, and how long a call into one may take.
    pub fn rivals(&self) -> Option<(Vec<String>, Duration)> {
        match self {
            Self::Time(Contest::Race(field), _) => {
                Some((field.lanes.iter().map(|lane| lane.links.name.clone()).collect(), field.timeout))
            }
            Self::Solo(solo, _) => Some((vec![solo.links.name.clone()], solo.timeout)),
            Self::Count { builds, timeout, .. } => {
                Some((builds.iter().map(|(links, _)| links.name.clone()).collect(), *timeout))
            }
            Self::Time(..) | Self::Simulate { .. } => None,
        }
    }

    fn run(&self) -> Result<String> {
        Ok(match self {
            Self::Time(contest, job) => to_string(&job.run(|| contest.build(job.seed))?),
            Self::Simulate { contests, seed } => to_string(&counted_batches(contests, *seed)?),
            Self::Count { builds, seed, .. } => to_string(&counted_passes(builds, *seed)?),
            Self::Solo(Solo { links, seed, .. }, part) => {
                let load = |&size: &u64| Loaded::new(links, 0, 0, size, *seed);
                match part {
                    Part::Rehearse(size) => to_string(&Loaded::rehearse(links, *size, *seed)?),
                    Part::Trace(size) => to_string(&load(size)?.trace(links)?),
                    Part::Train(size) => to_string(&load(size).map(Loaded::train)?),
                }
            }
        }?)
    }
}

/// Returns only if it can't reply.
pub fn serve() -> Result<String> {
    let Request { errand, beacon } = serde_json::from_reader(io::stdin().lock())?;
    // What a rival prints must not mix with the reply, nor its crash leave a file behind.
    let mut replies = File::from(dup(io::stdout())?);
    dup2_stdout(File::create("/dev/null")?)?;
    if let Some(path) = beacon {
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        beacon::connect(&path)?;
    }
    let reply: Reply = errand.run().map_err(|error| format!("{error:#}"));
    replies.write_all(&serde_json::to_vec(&reply)?)?;
    if let Errand::Solo(_, Part::Train(_)) = errand {
        // An exit handler writes the profile.
        beacon::show(0, Some(Stage::Ending));
        std::process::exit(0)
    }
    // SAFETY: this only skips the exit handlers, in which a rival could spend long freeing its state.
    unsafe { libc::_exit(0) }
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

fn counted_passes(builds: &[(Links, Vec<u64>)], seed: u64) -> Result<()> {
    for ((links, sizes), rival) in builds.iter().zip(0..) {
        // A rival may keep its items in a static, so each size gets a link of its own.
        for (link, &size) in sizes.iter().enumerate() {
            Loaded::new(links, rival, link, size, seed)?.run_counted();
        }
    }
    Ok(())
}
