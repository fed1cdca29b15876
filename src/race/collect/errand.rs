//! What a worker can be asked to do with the user's code, and both sides of doing it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use nix::sys::resource::{Resource, setrlimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::to_string;
use vtable_timer::{Job, Timed};

use super::beacon::{self, Stage};
use super::build::Links;
use super::field::Field;
use super::guard::Guard;
use super::loaded::{Loaded, Rehearsal};
use crate::timing::data::Pass;
use crate::timing::instruments::callgrind::Callgrind;
use crate::timing::schedule::{VALGRIND_FAILED, Worker, answer, blame_valgrind, leave};

/// Tells such a worker from one that runs the suite's own code.
pub const RIVALS: &str = "--rivals";
/// Only brief work is counted, but the instruments run it many times slower.
const COUNTING_TIMEOUT: Duration = Duration::from_secs(40);

#[derive(Serialize, Deserialize)]
enum Errand {
    Time(Field, Box<Job>),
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
enum Part {
    Rehearse(u64),
    Train(u64),
    Trace(u64),
}

impl Errand {
    /// Sends it to a worker, and watches that.
    fn ask<T: DeserializeOwned>(self, mut worker: Worker) -> Result<T> {
        let (names, timeout) = match &self {
            Self::Time(field, _) => {
                (field.lanes.iter().map(|lane| lane.links.name.clone()).collect(), field.timeout)
            }
            Self::Solo(solo, _) => (vec![solo.links.name.clone()], solo.timeout),
            Self::Count { builds, timeout, .. } => {
                (builds.iter().map(|(links, _)| links.name.clone()).collect(), *timeout)
            }
        };
        let mut guard = Guard::new(names, timeout)?;
        worker.command.arg(RIVALS);
        let request = (self, guard.beacon.path().to_owned());
        worker.send(&request, |id| guard.check(id))?.map_err(|output| guard.blame(&output))
    }

    fn run(&self) -> Result<String> {
        Ok(match self {
            Self::Time(field, job) => to_string(&job.run(&|| field.load(job.seed))?),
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

fn counted_passes(builds: &[(Links, Vec<u64>)], seed: u64) -> Result<()> {
    for ((links, sizes), rival) in builds.iter().zip(0..) {
        // A rival may keep its items in a static, so each size gets a link of its own.
        for (link, &size) in sizes.iter().enumerate() {
            Loaded::new(links, rival, link, size, seed)?.run_counted();
        }
    }
    Ok(())
}

/// A worker's side. It returns only if it can't reply.
pub fn serve() -> Result<String> {
    let mut is_training = false;
    answer(|(errand, beacon): (Errand, PathBuf)| {
        // A rival's crash must leave no file behind.
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        beacon::connect(&beacon)?;
        is_training = matches!(errand, Errand::Solo(_, Part::Train(_)));
        errand.run()
    })?;
    if is_training {
        // An exit handler writes the profile.
        beacon::show(0, Some(Stage::Ending));
        std::process::exit(0)
    }
    leave()
}

pub fn time(field: Field, job: Job) -> Result<Timed> {
    Errand::Time(field, Box::new(job)).ask(Worker::new()?)
}

pub fn rehearse(solo: &Solo, size: u64) -> Result<Rehearsal> {
    let mut worker = Worker::new()?;
    // glibc counts the blocks in this cache as in use, though they have been freed.
    worker.command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    Errand::Solo(solo.clone(), Part::Rehearse(size)).ask(worker)
}

pub fn train(solo: &Solo, size: u64) -> Result<()> {
    let mut worker = Worker::new()?;
    // These would send the counts elsewhere.
    worker.command.env_remove("LLVM_PROFILE_FILE").env_remove("GCOV_PREFIX").env_remove("GCOV_PREFIX_STRIP");
    Errand::Solo(solo.clone(), Part::Train(size)).ask(worker)
}

/// A pass of each build at each of its sizes, under callgrind.
pub fn count(builds: Vec<(Links, Vec<u64>)>, seed: u64) -> Result<Vec<Vec<Pass>>> {
    let (callgrind, command) = Callgrind::counting_branches()?;
    let errand = Errand::Count { builds: builds.clone(), seed, timeout: COUNTING_TIMEOUT };
    // What went wrong could quote the rival, and a reason goes into the record.
    errand
        .ask::<()>(Worker::under(command))
        .map_err(|error| blame_valgrind(error, |_| anyhow!(VALGRIND_FAILED)))?;
    let mut dumps = 0..;
    let passes = |(links, sizes): &(Links, Vec<u64>)| {
        (0..sizes.len()).zip(&mut dumps).map(|(link, dump)| callgrind.pass(dump, &links.path(link))).collect()
    };
    builds.iter().map(passes).collect()
}

pub fn trace(solo: &Solo, size: u64) -> Result<Pass> {
    Errand::Solo(Solo { timeout: COUNTING_TIMEOUT, ..solo.clone() }, Part::Trace(size)).ask(Worker::new()?)
}
