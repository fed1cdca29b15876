//! Single-steps the real kernels, which needs no root, no counters and no valgrind.

mod label;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod stepper;

use std::collections::HashMap;

use anyhow::{Error, Result, bail};
use itertools::Itertools;

use crate::measure::symbols;
use crate::mechanism::abi::{Family, PLACEMENTS};
use crate::mechanism::{Dispatch, Mechanism, probes};
use crate::record::{self, Counts, Kind, Listing, Load, Placement, Step, Traced};
use crate::workload::{Contest, Fixture, Method, Mix, Prepared, Subject, Workload, family_for};

/// One instruction, as the stepper saw it execute.
pub struct Executed {
    address: u64,
    kind: Kind,
    depth: u8,
    /// Where an indirect branch went.
    indirect_target: Option<u64>,
    read: Option<Read>,
}

pub struct Read {
    address: u64,
    value: u64,
    /// The value of the base register, if the address has one.
    base: Option<u64>,
    /// The stepper tells the stack from the rest, and `label` tells the rest apart.
    label: Load,
}

const ITEMS: usize = 2;
/// The steps in one lap of `vb_work`.
const WORK_LAP: u64 = 8;

/// The instructions of one turn of the loop: what a run over two items executes, and a run
/// over one doesn't.
fn one_call(
    subject: &mut dyn Subject,
    method: Method,
    placement: usize,
    first: usize,
) -> Result<Vec<Executed>> {
    let mut run = |count| stepper::run(subject.call(method, placement, first..first + count));
    let (short, mut long) = (run(ITEMS - 1)?, run(ITEMS)?);
    label::loads(&mut long, &subject.regions());
    let start = short.iter().zip(&long).take_while(|(short, long)| short.address == long.address).count();
    let length = long.len().saturating_sub(short.len());
    Ok(long.into_iter().skip(start).take(length).collect())
}

/// A few objects of each type, side by side, for the same kernels that time `workload`.
fn miniature(family: &'static Family, workload: &Workload, work: u64) -> Result<Fixture> {
    let Workload { types, printing, .. } = *workload;
    let small = Workload {
        types,
        printing,
        work,
        objects: types * ITEMS as u64,
        mix: Mix::Sorted,
        ..Workload::DEFAULT
    };
    Fixture::alone(family, small)
}

/// The mean of some calls.
fn counts(calls: &[Vec<Executed>]) -> Counts {
    let mean = |wanted: fn(&&Executed) -> bool| {
        calls.iter().flatten().filter(wanted).count() as f64 / calls.len() as f64
    };
    Counts {
        instructions: mean(|_| true),
        loads: mean(|executed| executed.read.is_some()),
        indirect_branches: mean(|executed| executed.indirect_target.is_some()),
    }
}

fn trace(subject: &mut dyn Subject, method: Method, types: usize, dispatch: Dispatch) -> Result<Traced> {
    let by_type: Vec<_> = (0..types).map(|kind| one_call(subject, method, 0, kind * ITEMS)).try_collect()?;
    let moved: Vec<_> =
        (1..PLACEMENTS).map(|placement| one_call(subject, method, placement, 0)).try_collect()?;
    let placement = |call: &Vec<Executed>| {
        let count = |wanted: fn(&&Executed) -> bool| call.iter().filter(wanted).count();
        Placement {
            loop_offset: call.first().map_or(0, |first| (first.address % 64) as u8),
            instructions: call.len(),
            calls: count(|executed| executed.kind == Kind::Call),
            indirect_branches: count(|executed| executed.indirect_target.is_some()),
            padding: count(|executed| executed.kind == Kind::Padding),
        }
    };
    let path = |call: &Vec<Executed>| call.iter().map(|executed| executed.address).collect_vec();
    Ok(Traced {
        dispatch: match dispatch {
            Dispatch::Indirect => record::Dispatch::Indirect,
            Dispatch::Direct => record::Dispatch::Direct,
            Dispatch::Inlined => record::Dispatch::Inlined,
        },
        counts: Some(counts(&by_type)),
        placements: by_type[..1].iter().chain(&moved).map(placement).collect(),
        types,
        distinct_paths: by_type.iter().map(path).unique().count(),
    })
}

/// Many scenarios time the same kernels, which need tracing only once.
#[derive(Default)]
pub struct Tracer(HashMap<(*const Family, Method, u64, u64), Traced>);

impl Tracer {
    pub fn rival(&mut self, contest: &Contest, name: &str) -> Result<Traced> {
        let workload = match contest {
            Contest::Loggers { workload, .. } => workload,
            Contest::Probes { operation, .. } => return probe(&format!("{name}/{operation}")),
            Contest::SelfCheck => bail!("the self-check is timed, and never traced"),
        };
        let mechanism = Mechanism::named(name);
        let family = family_for(mechanism, workload).map_err(Error::msg)?;
        let key = (family as _, workload.method, workload.types, workload.work);
        if let Some(traced) = self.0.get(&key) {
            return Ok(traced.clone());
        }
        let traced = logger(mechanism, workload)?;
        self.0.insert(key, traced.clone());
        Ok(traced)
    }
}

/// What a mechanism's kernels execute for `workload`.
fn logger(mechanism: &Mechanism, workload: &Workload) -> Result<Traced> {
    let family = family_for(mechanism, workload).map_err(Error::msg)?;
    let mut fixture = miniature(family, workload, workload.work.min(1))?;
    let mut traced = trace(&mut fixture, workload.method, workload.types as usize, mechanism.dispatch)?;
    if workload.printing {
        // The sink is muted, so the counts would leave the formatting out.
        traced.counts = None;
    } else if let (Some(total), 2..) = (&mut traced.counts, workload.work) {
        // Single-stepping is slow, and every whole lap of the work's loop is the same instructions.
        let length = |work| {
            Ok::<_, Error>(
                one_call(&mut miniature(family, workload, work)?, workload.method, 0, 0)?.len() as f64
            )
        };
        let further_laps = (workload.work / WORK_LAP).saturating_sub(1);
        let short = workload.work - further_laps * WORK_LAP;
        let with_short = length(short)?;
        let lap = if further_laps > 0 { length(short + WORK_LAP)? - with_short } else { 0.0 };
        total.instructions += with_short - length(1)? + lap * further_laps as f64;
    }
    Ok(traced)
}

fn probe(name: &str) -> Result<Traced> {
    let probe = probes::named(name);
    trace(&mut Prepared::new(probe)?, Method::Log, 1, probe.dispatch)
}

fn listing(name: String, subject: &mut dyn Subject, method: Method) -> Result<Listing> {
    let call = one_call(subject, method, 0, 0)?;
    // A kernel may call its loop, and not hold it.
    let loop_depth = call.first().map_or(0, |first| first.depth);
    let step = |Executed { address, kind, depth, indirect_target, read }| Step {
        function: match symbols::containing(address) {
            _ if depth == loop_depth => "the loop".into(),
            Some(symbol) => symbol.name(),
            None => "unnamed code".into(),
        },
        text: stepper::disassemble(address),
        kind,
        depth: depth.saturating_sub(loop_depth),
        indirect: indirect_target.is_some(),
        load: read.map(|read| read.label),
    };
    Ok(Listing { name, steps: call.into_iter().map(step).collect() })
}

/// One call of a logger's method, under the name `mechanism/operation`.
pub fn logger_listing(mechanism: &Mechanism, operation: &str, workload: &Workload) -> Result<Listing> {
    let family = family_for(mechanism, workload).map_err(Error::msg)?;
    listing(format!("{}/{operation}", mechanism.name), &mut miniature(family, workload, 0)?, workload.method)
}

pub fn probe_listing(name: &str) -> Result<Listing> {
    listing(name.into(), &mut Prepared::new(probes::named(name))?, Method::Log)
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests;
