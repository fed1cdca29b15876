//! Contests of the suite's own code: the Logger, the probes and the self-check.

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::to_string;
use vtable_timer::logger::{Fixture, Order, Prepared};
use vtable_timer::{Job, Rhythm, Runner, Task, Timed};

use super::plan::Contest;
use super::worker::{VALGRIND_FAILED, Worker, answer, blame_valgrind, leave};
use crate::data::{
    C_FAT, KNOWN_ANSWERS, PLANTED_PERCENT, SMALLEST_PAGE, Scenario, Simulated, Spacing, Workload,
};
use crate::instruments::callgrind::Callgrind;
use crate::judge::Summary;
use crate::logger::{Mechanism, TWIN, family_for, footprint, probes};
use vtable_core::Machine;

/// Long enough to hide a fine clock, and short enough that rivals meet the same machine.
const BATCH_CALLS: u64 = 4_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Builtin {
    Loggers {
        workload: Workload,
        mechanisms: Vec<String>,
    },
    /// All the probes of one operation.
    Probes {
        operation: String,
        /// About what the slowest takes, which sets the length of a batch.
        rough_cycles: u64,
    },
    /// Questions whose answers are known.
    SelfCheck,
}

#[derive(Serialize, Deserialize)]
enum Errand {
    Time(Builtin, Box<Job>),
    Simulate { contests: Vec<Builtin>, seed: u64 },
}

impl Builtin {
    pub fn build(&self, seed: u64) -> Result<Vec<Runner>> {
        let calls = self.batch_calls();
        match self {
            Self::Loggers { workload, mechanisms } => {
                let fixtures =
                    fixtures(mechanisms.iter().map(|name| Mechanism::named(name)), workload, seed)?;
                Ok(mechanisms
                    .iter()
                    .zip(fixtures)
                    .map(|(name, fixture)| Runner::new(name, fixture, calls))
                    .collect())
            }

            Self::SelfCheck => known_answers(seed, calls),
            Self::Probes { operation, .. } => probes::of_operation(operation)
                .map(|(name, probe)| Ok(Runner::new(&name, Prepared::new(probe)?, calls)))
                .collect(),
        }
    }

    pub fn workload(&self) -> Option<&Workload> {
        match self {
            Self::Loggers { workload, .. } => Some(workload),
            _ => None,
        }
    }

    pub fn task(&self) -> Task {
        self.workload().unwrap_or(&Workload::DEFAULT).method.into()
    }

    /// Slow calls come in smaller batches, which take about as long.
    fn batch_calls(&self) -> usize {
        let rough_cycles = match self {
            Self::Loggers { workload, .. } => {
                if workload.printing {
                    500
                } else {
                    workload.work
                }
            }
            Self::Probes { rough_cycles, .. } => *rough_cycles,
            Self::SelfCheck => 0,
        };
        (BATCH_CALLS * 30 / (30 + rough_cycles)) as usize
    }
}

impl Contest for Builtin {
    fn time(&self, _: usize, job: Job) -> Result<Timed> {
        Worker::new()?.ask(&Errand::Time(self.clone(), Box::new(job)))
    }

    fn summary<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> Summary<'a> {
        Summary::of(scenario, machine)
    }

    fn rhythm(&self, machine: &Machine) -> Rhythm {
        let fits_for_all =
            self.fixture_bytes(SMALLEST_PAGE).into_iter().all(|bytes| bytes <= machine.private_cache_bytes());
        match (fits_for_all, self.is_cached(machine.last_cache_bytes())) {
            (true, _) => Rhythm::Private,
            (false, true) => Rhythm::Last,
            (false, false) => Rhythm::Memory,
        }
    }

    fn fixture_bytes(&self, room: u64) -> Vec<u64> {
        match self {
            Self::Loggers { workload, mechanisms } => {
                let families =
                    mechanisms.iter().flat_map(|name| family_for(Mechanism::named(name), workload));
                families
                    .map(|family| workload.bytes_in_use(footprint(family, workload).total_bytes, room))
                    .collect()
            }

            Self::Probes { .. } | Self::SelfCheck => Vec::new(),
        }
    }

    fn bytes_needed(&self, room: u64) -> u64 {
        let Some(workload) = self.workload() else { return 0 };
        let block_list = if workload.spacing == Spacing::Malloc { workload.objects * 8 } else { 0 };
        let fixtures = self.fixture_bytes(room).into_iter().map(|bytes| bytes.saturating_add(block_list));
        // A mechanism with a vector for each type makes an order of its own, and so does the direct call.
        fixtures.fold(3 * Order::bytes_needed(workload), u64::saturating_add)
    }
}

fn fixtures(
    mechanisms: impl Iterator<Item = &'static Mechanism>,
    workload: &Workload,
    seed: u64,
) -> Result<Vec<Fixture>> {
    let families: Result<Vec<_>, _> = mechanisms.map(|mechanism| family_for(mechanism, workload)).collect();
    Fixture::rivals(&families.map_err(Error::msg)?, *workload, seed)
}

/// In the order of [`KNOWN_ANSWERS`].
fn known_answers(seed: u64, calls: usize) -> Result<Vec<Runner>> {
    // A batch is then 20 laps, and 5% more is a whole number of them.
    let workload = Workload { objects: BATCH_CALLS / 20, ..Workload::DEFAULT };
    let fat = Mechanism::named(C_FAT);
    let mut fixtures = fixtures([fat, &TWIN, fat].into_iter(), &workload, seed)?.into_iter();
    let mut runner = |name| Runner::new(name, fixtures.next().expect("there is one for each"), calls);
    let [original, twin, planted, chain] = KNOWN_ANSWERS;
    Ok(vec![
        runner(original),
        runner(twin),
        runner(planted).with_secret_laps(PLANTED_PERCENT),
        Runner::new(chain, Prepared::new(probes::named("chain/selfcheck"))?, calls),
    ])
}

/// A worker's side. It returns only if it can't reply.
pub fn serve() -> Result<String> {
    answer(|errand| match errand {
        Errand::Time(contest, job) => Ok(to_string(&job.run(&|| contest.build(job.seed))?)?),
        Errand::Simulate { contests, seed } => Ok(to_string(&counted_batches(&contests, seed)?)?),
    })?;
    leave()
}

/// Runs one counted batch of whole laps for each rival, and returns the calls in each.
fn counted_batches(contests: &[Builtin], seed: u64) -> Result<Vec<u64>> {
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

/// The counts for each of the contests' `rivals`, in order.
pub(super) fn simulate(contests: Vec<Builtin>, rivals: usize, seed: u64) -> Result<Vec<Simulated>> {
    let (callgrind, command) = Callgrind::simulating_caches()?;
    let calls: Vec<u64> = Worker::under(command)
        .ask(&Errand::Simulate { contests, seed })
        .map_err(|error| blame_valgrind(error, |error| error.context(VALGRIND_FAILED)))?;
    ensure!(calls.len() == rivals, "valgrind didn't run the whole worker");
    callgrind.simulated(&calls)
}
