//! Turns callgrind's totals into what the record holds: the totals of each program, and the busiest sites of each kind.
//!
//! Names and lines of source are slow to look up, so only the sites that are kept get them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use vtable_binary::Executable;
use vtable_core::elide_middle;
use vtable_timing::instruments::callgrind::format::UNKNOWN_FILE;

use super::call_graph::RecursionGroups;
use super::casts::charge_casts;
use super::classify::{ClassifiedBranch, classify};
use super::totals::{CommandTotals, IndirectBranch, ObjectAddress, ProgramTotals};
use crate::collect::redact::function_name;
use crate::collect::source::{SourceFiles, UniqueNames, file_name, user_line};
use crate::data::counts::{CalleeCost, CountedProgram, CountedSite, CountedTarget};
use crate::data::{MAX_NAME_LENGTH, MAX_NAMED_TARGETS, MAX_SITES_PER_KIND, SiteKind, UNNAMED_CODE};

pub struct CountSummary {
    pub programs: Vec<CountedProgram>,
    pub sites: Vec<CountedSite>,
    /// The number of branches that went through retpolines. Callgrind takes those for returns, so no site has them.
    pub retpoline_calls: u64,
}

/// A program, with the kind of each of its branches.
struct ClassifiedProgram<'a> {
    name: String,
    totals: &'a ProgramTotals,
    /// The file of each of its objects, where that could be opened.
    executables: Vec<Option<&'a Executable>>,
    recursion_groups: RecursionGroups,
    branches: Vec<ClassifiedBranch<'a>>,
}

pub fn summarise(command: &CommandTotals) -> CountSummary {
    let executables = open_objects(command);
    let mut names = UniqueNames::default();
    let mut programs = Vec::new();
    for (path, totals) in command.programs.iter().sorted_by_key(|(path, _)| *path) {
        if totals.instructions > 0 {
            programs.push(ClassifiedProgram::new(names.make_unique(object_name(path)), totals, &executables));
        }
    }

    CountSummary {
        programs: programs.iter().map(ClassifiedProgram::totals_by_kind).collect(),
        sites: busiest_sites(&programs),
        retpoline_calls: programs.iter().map(ClassifiedProgram::retpoline_calls).sum(),
    }
}

/// Opens the file of every object that can still be read, once for all the programs.
fn open_objects(command: &CommandTotals) -> HashMap<&String, Executable> {
    let paths =
        command.programs.values().flat_map(|program| &program.objects).filter(|&path| path != UNKNOWN_FILE);
    paths.unique().filter_map(|path| Some((path, Executable::open(Path::new(path)).ok()?))).collect()
}

/// Returns the busiest sites of each kind, over all the programs, sorted by kind and then with the busiest first.
fn busiest_sites(programs: &[ClassifiedProgram]) -> Vec<CountedSite> {
    let mut branches = Vec::new();
    for program in programs {
        branches.extend(program.branches.iter().map(|branch| (program, branch)));
    }
    branches.sort_by_cached_key(|&(program, &ClassifiedBranch { kind, place, ref branch })| {
        (kind, Reverse(branch.counts().calls), &program.totals.objects[place.object], place.address)
    });

    let sources = SourceFiles::new();
    let by_kind = branches.chunk_by(|(_, a), (_, b)| a.kind == b.kind);
    let kept = by_kind.flat_map(|of_kind| of_kind.iter().take(MAX_SITES_PER_KIND));
    kept.map(|(program, branch)| program.site(branch, &sources)).collect()
}

fn object_name(path: &str) -> String {
    if path == UNKNOWN_FILE {
        UNNAMED_CODE.into()
    } else {
        elide_middle(file_name(path), MAX_NAME_LENGTH / 2)
    }
}

impl<'a> ClassifiedProgram<'a> {
    fn new(name: String, totals: &'a ProgramTotals, opened: &'a HashMap<&String, Executable>) -> Self {
        let executables = totals.objects.iter().map(|path| opened.get(path)).collect_vec();
        let mut branches = classify(totals, &executables);
        charge_casts(totals, &mut branches);
        Self { name, totals, executables, recursion_groups: totals.call_graph.recursion_groups(), branches }
    }

    fn totals_by_kind(&self) -> CountedProgram {
        let by_kind = self.branches.iter().map(|site| (site.kind, site.branch.counts())).into_group_map();
        CountedProgram {
            name: self.name.clone(),
            starts: self.totals.starts,
            instructions: self.totals.instructions,
            branches: by_kind.into_iter().map(|(kind, counts)| (kind, counts.into_iter().sum())).collect(),
        }
    }

    fn retpoline_calls(&self) -> u64 {
        let calls = self.totals.short_calls.iter().filter(|&(&target, _)| self.is_retpoline_tail(target));
        calls.map(|(_, count)| count).sum()
    }

    /// Recognises a retpoline by its code. Valgrind has no name for GCC's thunks, whose symbols have no size.
    fn is_retpoline_tail(&self, place: ObjectAddress) -> bool {
        let Some(executable) = self.executables[place.object] else { return false };
        let Some(processor) = executable.processor() else { return false };
        executable.code_from(place.address).is_some_and(|code| processor.is_retpoline_tail(code))
    }

    fn site(
        &self,
        &ClassifiedBranch { kind, place, ref branch }: &ClassifiedBranch,
        sources: &SourceFiles,
    ) -> CountedSite {
        let path = &self.totals.objects[place.object];
        let commonest =
            self.commonest_targets(branch, if kind == SiteKind::Dispatch { MAX_NAMED_TARGETS } else { 1 });

        // A stub of the PLT has neither an object nor a symbol, so it is named for the function that it leads to.
        let is_plt_stub = kind == SiteKind::Import && path == UNKNOWN_FILE;
        let function = if is_plt_stub {
            commonest.first().and_then(|target| target.function.as_ref()).map(|name| format!("{name}@plt"))
        } else if self.is_in_named_function(place, branch) {
            self.function_name(branch.function)
        } else {
            None
        };

        let line_outside_library = match self.executables[place.object] {
            Some(executable) if matches!(kind, SiteKind::Dispatch | SiteKind::Cast) => {
                user_line(executable, place.address)
            }
            _ => None,
        };
        let line = line_outside_library.as_ref().or(branch.line.as_ref());

        CountedSite {
            program: self.name.clone(),
            object: if is_plt_stub { "plt".into() } else { object_name(path) },
            address: place.address,
            function,
            line: line.map(|line| sources.label(line)),
            kind,
            branches: branch.counts(),
            targets: branch.targets.values().filter(|target| target.count > 0).count() as u64,
            commonest,
            callee: if kind == SiteKind::Switch { None } else { self.callee_cost(branch) },
        }
    }

    fn commonest_targets(&self, branch: &IndirectBranch, limit: usize) -> Vec<CountedTarget> {
        let reached = branch.targets.iter().filter(|(_, totals)| totals.count > 0);
        reached
            .sorted_by_key(|(_, totals)| Reverse(totals.count))
            .take(limit)
            .map(|(target, totals)| CountedTarget {
                function: totals.function.and_then(|function| self.function_name(function)),
                object: object_name(&self.totals.objects[target.object]),
                address: target.address,
                calls: totals.count,
            })
            .collect()
    }

    fn function_name(&self, function: usize) -> Option<String> {
        self.totals.symbol(function).map(function_name)
    }

    /// Whether a branch really is in the function that callgrind names for it.
    ///
    /// Callgrind doesn't notice a jump into a function that has no symbol, and keeps the name of the one that jumped.
    fn is_in_named_function(&self, place: ObjectAddress, branch: &IndirectBranch) -> bool {
        if let Some(executable) = self.executables[place.object]
            && executable.is_stripped
            && branch.line.is_none()
            && let Some(bounds) = executable.function_at(place.address)
            && let Some(entry) = self.totals.entry_addresses.get(&branch.function)
        {
            return bounds.contains(entry);
        }
        true
    }

    /// Returns the mean cost of a branch's targets. There is none if callgrind took half of its executions or more for
    /// jumps within a function, since it measures only calls.
    fn callee_cost(&self, branch: &IndirectBranch) -> Option<CalleeCost> {
        let mut calls = 0;
        let mut instructions = 0.0;
        let mut is_recursive = false;
        for target in branch.targets.values() {
            let Some(callee) = target.function else { continue };
            calls += target.count;
            match self.recursion_groups.recursive_call_cost(branch.function, callee) {
                Some(per_call) => {
                    instructions += per_call * target.count as f64;
                    is_recursive = true;
                }
                None => instructions += target.inclusive_instructions as f64,
            }
        }
        let are_most_calls = 2 * calls > branch.counts().calls;
        are_most_calls.then(|| CalleeCost { instructions: instructions / calls as f64, is_recursive })
    }
}
