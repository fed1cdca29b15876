//! Single-steps the real kernels, which needs no root, no counters and no valgrind.

mod label;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod stepper;

use std::hint::black_box;

use anyhow::Result;
use iced_x86::Instruction;
use itertools::Itertools;
use nix::unistd::Pid;
use vtable_timer::{Subject, Task};

use super::symbols;
use crate::data::{Counts, Dispatch, Kind, Listing, Load, Pass, Placement, Step, Traced};

/// One instruction, as the stepper saw it execute.
pub struct Executed {
    address: u64,
    instruction: Instruction,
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

/// A subject that is traced has this many items of each of its types, side by side.
pub const ITEMS: usize = 2;
/// The first calls may do more, as when they link a library. And malloc takes its slow path until it has
/// used up the heap's holes that are slightly too large.
const WARMING_LAPS: usize = 10_000;
const MOST_STEPS: usize = 100_000;

/// The instructions of one turn of the loop: what a run over two items executes, and a run
/// over one doesn't.
pub fn one_call(
    subject: &mut dyn Subject,
    task: Task,
    placement: usize,
    first: usize,
) -> Result<Vec<Executed>> {
    let mut run = |count| {
        let call = subject.call(task, placement, first..first + count);
        // Without a spare block to cut from, malloc would go back to the holes for ever.
        black_box(vec![1u8; 4096]);
        call.run(WARMING_LAPS);
        stepper::run(&call, MOST_STEPS)
    };
    let (short, mut long) = (run(ITEMS - 1)?, run(ITEMS)?);
    label::loads(&mut long, &subject.regions());
    let start = short.iter().zip(&long).take_while(|(short, long)| short.address == long.address).count();
    let length = long.len().saturating_sub(short.len());
    Ok(long.into_iter().skip(start).take(length).collect())
}

/// All that a stopped child of ours executes in some calls of a function, with its one argument. The child can't go on afterwards.
/// `is_own_function` tells the starts of the subject's functions.
pub fn whole_calls(
    child: Pid,
    function_and_argument: [u64; 2],
    calls: usize,
    most_steps: usize,
    is_own_function: impl Fn(u64) -> bool,
) -> Result<Vec<Pass>> {
    let pass = |executed: &Vec<Executed>| {
        let targets = executed.iter().filter_map(|executed| executed.indirect_target);
        Pass {
            is_traced: true,
            instructions: executed.len() as u64,
            indirect_branches: targets.clone().count() as u64,
            indirect_calls: targets.filter(|&target| is_own_function(target)).count() as u64,
        }
    };
    Ok(stepper::run_in(child, function_and_argument, calls, most_steps)?.iter().map(pass).collect())
}

/// The mean of some calls.
pub fn counts(calls: &[Vec<Executed>]) -> Counts {
    let mean = |wanted: fn(&&Executed) -> bool| {
        calls.iter().flatten().filter(wanted).count() as f64 / calls.len() as f64
    };
    Counts {
        instructions: mean(|_| true),
        loads: mean(|executed| executed.read.is_some()),
        indirect_branches: mean(|executed| executed.indirect_target.is_some()),
    }
}

pub fn trace(subject: &mut dyn Subject, task: Task, types: usize, dispatch: Dispatch) -> Result<Traced> {
    let by_type: Vec<_> = (0..types).map(|kind| one_call(subject, task, 0, kind * ITEMS)).try_collect()?;
    let moved: Vec<_> =
        (1..subject.placements()).map(|placement| one_call(subject, task, placement, 0)).try_collect()?;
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
        dispatch,
        counts: Some(counts(&by_type)),
        placements: by_type[..1].iter().chain(&moved).map(placement).collect(),
        types,
        distinct_paths: by_type.iter().map(path).unique().count(),
    })
}

/// Of a call on the type that is at `kind` among the subject's.
pub fn listing(name: String, subject: &mut dyn Subject, task: Task, kind: usize) -> Result<Listing> {
    let call = one_call(subject, task, 0, kind * ITEMS)?;
    // A kernel may call its loop, and not hold it.
    let loop_depth = call.first().map_or(0, |first| first.depth);
    let step = |Executed { address, instruction, kind, depth, indirect_target, read }| Step {
        function: match symbols::containing(address) {
            _ if depth == loop_depth => "the loop".into(),
            Some(symbol) => symbol.name(),
            None => "unnamed code".into(),
        },
        text: stepper::disassemble(&instruction),
        kind,
        depth: depth.saturating_sub(loop_depth),
        indirect: indirect_target.is_some(),
        load: read.map(|read| read.label),
    };
    Ok(Listing { name, steps: call.into_iter().map(step).collect() })
}
