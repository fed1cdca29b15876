//! The rivals that are compiled into this program. A rival is one of the implementations that a scenario compares, and
//! its *kernel* is the loop that is timed. They come from three places.
//!
//! - A *mechanism* is one way to implement the Logger, which is the example interface whose calls are timed.
//! - A *probe* is a kernel for one operation, which builds its own data and doesn't use the Logger's objects.
//! - The *self-check* tests the timer on code whose speed is known, such as two copies of one kernel.
//!
//! They never run in the main process. A `BuiltinRivals` is only a small description of them, which is sent to a fresh
//! worker process. The worker builds the objects (the *fixtures*), and then either times the kernels, or runs each
//! once for callgrind to count. This file has both ends of that exchange.

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::Machine;
use vtable_timer::logger::{CallOrder, LoggerFixture, ProbeFixture};
use vtable_timer::{BatchKind, BatchRunner, TaskIndex, TimingJob, TimingResult};

use super::plan::RivalSet;
use super::worker::{VALGRIND_FAILED, Worker, exit_worker, explain_valgrind_failure, reply_to_request};
use crate::data::{
    C_FAT, PLANTED_PERCENT, SELFCHECK_RIVALS, SMALLEST_PAGE, Scenario, SimulatedCounts, Spacing, Workload,
};
use crate::instruments::callgrind::Callgrind;
use crate::judge::ScenarioSummary;
use crate::logger::{Mechanism, TWIN, family_for, footprint, probes};

/// The number of quick calls in a batch, which is one timed run of a kernel. That is long enough to hide the ticks of a
/// fine clock, and short enough that the machine's state changes little during a round, in which every rival is timed.
const BATCH_CALLS: u64 = 4_000;
/// The cycles that are allowed for a quick call, when a batch of slower calls is cut down to take about as long.
const QUICK_CALL_CYCLES: u64 = 30;
/// The rough cycles that it takes to format a real line of a log.
const PRINTING_CYCLES: u64 = 500;
/// The laps in a batch of the self-check. A lap calls every object once, and with this many, the 5% of extra work that
/// one rival is given is a whole lap.
const SELFCHECK_LAPS_PER_BATCH: u64 = 20;

/// A description of some built-in rivals, from which a worker can build them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum BuiltinRivals {
    /// The named mechanisms of the Logger, each on the same workload.
    Loggers { workload: Workload, mechanisms: Vec<String> },
    /// All the probes of one operation.
    Probes {
        operation: String,
        /// Roughly the cycles that a call of the slowest probe takes, which sets the length of a batch.
        rough_cycles: u64,
    },
    /// The part of the self-check whose data fits in the cache. The uncached part is planned as `Loggers`.
    SelfCheck,
}

impl BuiltinRivals {
    /// Builds the fixtures in this process, and returns a runner for each rival.
    pub fn build_runners(&self, seed: u64) -> Result<Vec<BatchRunner>> {
        let calls = self.calls_per_batch();
        match self {
            Self::Loggers { workload, mechanisms: names } => {
                let fixtures =
                    build_fixtures(names.iter().map(|name| Mechanism::named(name)), workload, seed)?;
                Ok(names
                    .iter()
                    .zip(fixtures)
                    .map(|(name, fixture)| BatchRunner::new(name, fixture, calls))
                    .collect())
            }
            Self::Probes { operation, .. } => probes::for_operation(operation)
                .map(|(subject, probe)| Ok(BatchRunner::new(&subject, ProbeFixture::new(probe)?, calls)))
                .collect(),
            Self::SelfCheck => build_selfcheck_runners(seed, calls),
        }
    }

    pub fn workload(&self) -> Option<&Workload> {
        match self {
            Self::Loggers { workload, .. } => Some(workload),
            Self::Probes { .. } | Self::SelfCheck => None,
        }
    }

    /// Returns the timer's index for the Logger's calls.
    pub fn task(&self) -> TaskIndex {
        self.workload().unwrap_or(&Workload::DEFAULT).task()
    }

    /// Returns the calls in one batch. Slow calls come in smaller batches, so that every batch takes about as long.
    fn calls_per_batch(&self) -> usize {
        let extra_cycles = match self {
            Self::Loggers { workload, .. } if workload.printing => PRINTING_CYCLES,
            // `work` is the number of steps of extra work in each call, and a step takes one cycle.
            Self::Loggers { workload, .. } => workload.work,
            Self::Probes { rough_cycles, .. } => *rough_cycles,
            Self::SelfCheck => 0,
        };
        (BATCH_CALLS * QUICK_CALL_CYCLES / (QUICK_CALL_CYCLES + extra_cycles)) as usize
    }
}

impl RivalSet for BuiltinRivals {
    fn time_in_fresh_process(&self, _link_order: usize, job: TimingJob) -> Result<TimingResult> {
        Worker::new()?.run(&WorkerRequest::Time(self.clone(), Box::new(job)))
    }

    fn batch_kind(&self, machine: &Machine) -> BatchKind {
        let private_cache_bytes = machine.private_cache_bytes();
        if self.fixture_bytes(SMALLEST_PAGE).into_iter().all(|bytes| bytes <= private_cache_bytes) {
            BatchKind::InPrivateCache
        } else if self.fits_in_cache(machine.last_cache_bytes()) {
            BatchKind::InLastLevelCache
        } else {
            BatchKind::InMemory
        }
    }

    fn fixture_bytes(&self, max_bytes_per_object: u64) -> Vec<u64> {
        let Self::Loggers { workload, mechanisms } = self else { return Vec::new() };
        mechanisms
            .iter()
            .filter_map(|name| family_for(Mechanism::named(name), workload).ok())
            .map(|family| {
                workload.bytes_in_use(footprint(family, workload).total_bytes, max_bytes_per_object)
            })
            .collect()
    }

    fn can_run(&self, task: TaskIndex) -> bool {
        let Self::Loggers { workload, mechanisms } = self else { return true };
        mechanisms.iter().all(|name| {
            family_for(Mechanism::named(name), workload)
                .is_ok_and(|family| family.kernels_for(task).is_some())
        })
    }

    fn summarise<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> ScenarioSummary<'a> {
        ScenarioSummary::of_kernels(scenario, machine)
    }

    fn bytes_needed(&self, max_bytes_per_object: u64) -> u64 {
        /// Most mechanisms share one order of calls. A mechanism with a vector for each type makes one of its own, and
        /// so does the direct call.
        const CALL_ORDERS: u64 = 3;
        const POINTER_BYTES: u64 = 8;

        let Some(workload) = self.workload() else { return 0 };
        // A fixture whose objects come from malloc also keeps a list of those blocks.
        let block_list_bytes =
            if workload.spacing == Spacing::Malloc { workload.objects * POINTER_BYTES } else { 0 };

        let mut total = CALL_ORDERS * CallOrder::bytes_needed(workload);
        for fixture_bytes in self.fixture_bytes(max_bytes_per_object) {
            total = total.saturating_add(fixture_bytes).saturating_add(block_list_bytes);
        }
        total
    }
}

/// Builds the objects of each mechanism for one workload.
fn build_fixtures(
    mechanisms: impl Iterator<Item = &'static Mechanism>,
    workload: &Workload,
    seed: u64,
) -> Result<Vec<LoggerFixture>> {
    let families: Result<Vec<_>, _> = mechanisms.map(|mechanism| family_for(mechanism, workload)).collect();
    LoggerFixture::for_rivals(&families.map_err(Error::msg)?, *workload, seed)
}

/// Builds the self-check's rivals, in the order in which its scenario names them.
fn build_selfcheck_runners(seed: u64, calls: usize) -> Result<Vec<BatchRunner>> {
    let workload = Workload { objects: BATCH_CALLS / SELFCHECK_LAPS_PER_BATCH, ..Workload::DEFAULT };
    let c_fat = Mechanism::named(C_FAT);
    let mut fixtures = build_fixtures([c_fat, &TWIN, c_fat].into_iter(), &workload, seed)?.into_iter();
    let mut next_runner =
        |name| BatchRunner::new(name, fixtures.next().expect("each Logger has a fixture"), calls);

    let [original, twin, planted, chain] = SELFCHECK_RIVALS;
    Ok(vec![
        next_runner(original),
        next_runner(twin),
        next_runner(planted).with_planted_laps(PLANTED_PERCENT),
        BatchRunner::new(chain, ProbeFixture::new(probes::named("chain/selfcheck"))?, calls),
    ])
}

/// What the main process asks a worker to do.
#[derive(Serialize, Deserialize)]
enum WorkerRequest {
    /// The worker times the rivals, and replies with the job's result.
    Time(BuiltinRivals, Box<TimingJob>),
    /// The worker, which is under callgrind, runs one batch of every rival. It replies with the calls in each batch.
    Simulate { rival_sets: Vec<BuiltinRivals>, seed: u64 },
}

/// The main function of a worker process. It exits after replying, and so returns only if it can't reply.
pub fn run_worker() -> Result<String> {
    reply_to_request(|request| match request {
        WorkerRequest::Time(rivals, job) => {
            let result = job.run(&|| rivals.build_runners(job.seed))?;
            Ok(serde_json::to_string(&result)?)
        }
        WorkerRequest::Simulate { rival_sets, seed } => {
            let calls = run_counted_batches(&rival_sets, seed)?;
            Ok(serde_json::to_string(&calls)?)
        }
    })?;
    exit_worker()
}

/// Runs one batch of each rival for callgrind to count, and returns the number of calls in each batch.
fn run_counted_batches(rival_sets: &[BuiltinRivals], seed: u64) -> Result<Vec<u64>> {
    /// The counts don't depend on the loop's address, so any placement would do.
    const PLACEMENT: usize = 0;

    let mut calls = Vec::new();
    for rivals in rival_sets {
        for mut runner in rivals.build_runners(seed)? {
            runner.warm_up(rivals.task(), PLACEMENT);
            // The batch must be whole laps, so that it visits every item.
            runner.target_batch_calls = runner.target_batch_calls.max(runner.subject.item_count());
            runner.next_batch(rivals.task(), PLACEMENT).run_counted();
            runner.verify()?;
            calls.push(runner.calls_in_batch());
        }
    }
    Ok(calls)
}

/// Simulates all the rivals in one worker under callgrind, and returns their counts in order. `rival_count` is the
/// number of rivals in all the sets together.
pub(super) fn simulate(
    rival_sets: Vec<BuiltinRivals>,
    rival_count: usize,
    seed: u64,
) -> Result<Vec<SimulatedCounts>> {
    let (callgrind, command) = Callgrind::simulating_caches()?;
    let calls_by_batch: Vec<u64> = Worker::under_valgrind(command)
        .run(&WorkerRequest::Simulate { rival_sets, seed })
        .map_err(|error| explain_valgrind_failure(error, |error| error.context(VALGRIND_FAILED)))?;
    ensure!(
        calls_by_batch.len() == rival_count,
        "the process under valgrind didn't run all of its loops: try a newer valgrind"
    );
    callgrind.read_simulated_counts(&calls_by_batch)
}
