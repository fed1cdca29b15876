//! Turns a tally into the record's totals, its busiest sites and its busiest functions, with their names and lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::object::{Object, Place};
use super::tally::Tally;
use crate::collect::redact::function_name;
use crate::collect::source::{Namesakes, Sources, own_line};
use crate::data::samples::{Function, MOST_FUNCTIONS, Program, Site};
use crate::data::{Kind, MOST_SITES_OF_A_KIND, MOST_TARGETS};
use vtable_binary::Executable;

const NEAR_BYTES: u64 = 64;

pub fn of(mut tally: Tally) -> (Vec<Program>, Vec<Site>, Vec<Function>) {
    tally.settle();
    let (objects, mut namesakes, mut sources) =
        (&tally.processes.objects, Namesakes::default(), Sources::default());
    let program = |(&object, &samples): (&usize, &u64)| {
        (
            object,
            Program {
                name: namesakes.numbered(objects[object].name.clone()),
                samples,
                hits: BTreeMap::new(),
            },
        )
    };
    let mut programs: BTreeMap<_, _> = tally.programs.iter().sorted().map(program).collect();
    for (key, charged) in &tally.sites {
        programs
            .entry(key.program)
            .and_modify(|program| *program.hits.entry(key.kind).or_default() += charged.hits);
    }

    let busiest_first = tally
        .sites
        .iter()
        .sorted_by_key(|&(key, it)| (key.kind, Reverse((it.hits.own(), it.hits.body)), key));
    let by_kind = busiest_first.chunk_by(|(key, _)| key.kind);
    let sites =
        by_kind.into_iter().flat_map(|(_, sites)| sites.take(MOST_SITES_OF_A_KIND)).map(|(key, charged)| {
            let (object, address) = (&objects[key.place.object], key.place.address);
            let binary = object.binary().filter(|_| key.kind != Kind::Unknown);
            let line = binary.and_then(|binary| line(binary, address));
            Site {
                program: programs[&key.program].name.clone(),
                object: object.name.clone(),
                address,
                function: binary.and_then(|_| name(object, address)),
                line: line.as_ref().map(|(file, line)| sources.shown(file, *line)),
                source: binary.zip(line).and_then(|(binary, (file, line))| sources.text(binary, &file, line)),
                kind: key.kind,
                hits: charged.hits,
                targets: charged.targets.len() as u64,
                in_targets: charged.targets.values().sum(),
                busiest: busiest(objects, &charged.targets, MOST_TARGETS),
            }
        });
    let sites = sites.collect();
    (programs.into_values().collect(), sites, busiest(objects, &tally.functions, MOST_FUNCTIONS))
}

/// LLVM gives a jump table's jump no line, so it gets that of the nearest code before it.
fn line(binary: &Executable, address: u64) -> Option<(String, u64)> {
    let start = binary.function_at(address)?.start.max(address.saturating_sub(NEAR_BYTES));
    let (address, (file, line)) =
        (start..=address).rev().find_map(|at| Some((at, binary.lines(at).next()?)))?;
    own_line(binary, address).or(Some((file.into(), line)))
}

fn busiest(objects: &[Object], functions: &HashMap<Place, u64>, most: usize) -> Vec<Function> {
    let met = functions.iter().filter(|(_, samples)| **samples > 0);
    let function = |(&Place { object, address }, &samples)| {
        let object: &Object = &objects[object];
        Function { name: name(object, address), object: object.name.clone(), address, samples }
    };
    met.sorted_by_key(|&(place, samples)| (Reverse(samples), place)).take(most).map(function).collect()
}

fn name(object: &Object, address: u64) -> Option<String> {
    let stubs = object.binary().and_then(|binary| binary.stubs_at(address));
    let named = || object.symbol(address).map(function_name);
    stubs.map(|_| format!("the PLT of {}", object.name)).or_else(named)
}
