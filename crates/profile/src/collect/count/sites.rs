//! Turns the counts into the record's totals and its busiest sites, with their names and lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use itertools::Itertools;

use super::bodies::Cycles;
use super::counts::{Branch, Counts, Edge, Place, Programs};
use super::kind::Classifier;
use crate::collect::redact::function_name;
use crate::collect::source::{Namesakes, Sources, file_name, own_line};
use crate::data::counts::{Callee, Gap, Program, Site, Target};
use crate::data::{Kind, LONGEST_NAME, MOST_SITES_OF_A_KIND, MOST_TARGETS, UNNAMED_CODE};
use vtable_binary::Executable;
use vtable_core::cut;
use vtable_timing::instruments::callgrind::format::UNKNOWN;

struct Classified<'a> {
    name: String,
    counts: &'a Counts,
    binaries: Vec<Option<&'a Executable>>,
    cycles: Cycles,
    branches: Vec<(Kind, Place, &'a Branch)>,
}

pub fn of(programs: &Programs) -> (Vec<Program>, Vec<Site>, Option<Gap>) {
    let paths = programs.counts.values().flat_map(|counts| &counts.objects).filter(|&path| path != UNKNOWN);
    let binaries: HashMap<_, _> =
        paths.unique().filter_map(|path| Some((path, Executable::open(Path::new(path)).ok()?))).collect();
    let mut namesakes = Namesakes::default();
    let ran = programs.counts.iter().filter(|(_, counts)| counts.instructions > 0);
    let classified = ran.sorted_by_key(|(path, _)| *path).map(|(path, counts)| {
        let name = namesakes.numbered(object_name(path));
        Classified::new(name, counts, counts.objects.iter().map(|path| binaries.get(path)).collect())
    });
    let classified = classified.collect_vec();

    let all =
        classified.iter().flat_map(|program| program.branches.iter().map(move |branch| (program, branch)));
    let busiest_first = all.sorted_by_cached_key(|(program, (kind, place, branch))| {
        (*kind, Reverse(branch.branches().calls), &program.counts.objects[place.object], place.address)
    });
    let by_kind = busiest_first.chunk_by(|(_, (kind, ..))| *kind);
    let kept = by_kind.into_iter().flat_map(|(_, branches)| branches.take(MOST_SITES_OF_A_KIND));
    let sources = Sources::default();
    let sites = kept.map(|(program, &(kind, place, branch))| program.site(kind, place, branch, &sources));
    let retpolines = classified.iter().map(Classified::retpolines).sum();
    let unseen = (retpolines > 0).then_some(Gap::Retpolines(retpolines));
    (classified.iter().map(Classified::totals).collect(), sites.collect(), unseen)
}

fn object_name(path: &str) -> String {
    if path == UNKNOWN { UNNAMED_CODE.into() } else { cut(file_name(path), LONGEST_NAME / 2) }
}

impl<'a> Classified<'a> {
    fn new(name: String, counts: &'a Counts, binaries: Vec<Option<&'a Executable>>) -> Self {
        let mut classifier = Classifier::new(counts, &binaries);
        let branches = counts
            .branches()
            .map(|(place, branch)| (classifier.kind(place, branch), place, branch))
            .collect();
        Self { name, counts, binaries, cycles: counts.bodies.cycles(), branches }
    }

    fn totals(&self) -> Program {
        let by_kind =
            self.branches.iter().map(|(kind, _, branch)| (*kind, branch.branches())).into_grouping_map();
        let branches: BTreeMap<_, _> =
            by_kind.reduce(|sum, _, each| [sum, each].into_iter().sum()).into_iter().collect();
        Program {
            name: self.name.clone(),
            starts: self.counts.starts,
            instructions: self.counts.instructions,
            branches,
        }
    }

    fn retpolines(&self) -> u64 {
        // It is `mov [rsp], register; ret`. Valgrind has no name for GCC's thunks, which have no size.
        let is_retpoline = |at: &Place| {
            let code = self.binaries[at.object].and_then(|binary| binary.code_from(at.address));
            matches!(code, Some([0x48 | 0x4c, 0x89, operands, 0x24, 0xc3, ..]) if operands & 0xc7 == 0x04)
        };
        self.counts.hops.iter().filter(|(at, _)| is_retpoline(at)).map(|(_, calls)| calls).sum()
    }

    fn site(&self, kind: Kind, place: Place, branch: &Branch, sources: &Sources) -> Site {
        let path = &self.counts.objects[place.object];
        let targets = branch.targets.iter().filter(|(_, edge)| edge.count > 0).collect_vec();
        let shown = if kind == Kind::Dispatch { MOST_TARGETS } else { 1 };
        let commonest = targets.iter().sorted_by_key(|(_, edge)| Reverse(edge.count)).take(shown);
        let target = |&(at, edge): &(&Place, &Edge)| Target {
            function: edge.function.and_then(|function| self.name_of(function)),
            object: object_name(&self.counts.objects[at.object]),
            address: at.address,
            calls: edge.count,
        };
        let binary = self.binaries[place.object].filter(|_| kind == Kind::Dispatch);
        let line = binary.and_then(|binary| own_line(binary, place.address));
        let site = Site {
            program: self.name.clone(),
            object: object_name(path),
            address: place.address,
            function: self.name_of(branch.function).filter(|_| self.is_in_its_function(place, branch)),
            line: line.as_ref().or(branch.line.as_ref()).map(|(file, line)| sources.shown(file, *line)),
            kind,
            branches: branch.branches(),
            targets: targets.len() as u64,
            commonest: commonest.map(target).collect(),
            callee: self.callee(branch).filter(|_| kind != Kind::Switch),
        };
        if kind != Kind::Import || path != UNKNOWN {
            return site;
        }
        let imported = site.commonest.first().and_then(|target| target.function.as_ref());
        Site { object: "plt".into(), function: imported.map(|name| format!("{name}@plt")), ..site }
    }

    fn name_of(&self, function: usize) -> Option<String> {
        self.counts.symbol(function).map(function_name)
    }

    /// Callgrind doesn't see a jump into a function that has no symbol, and keeps the name of the one that jumped.
    fn is_in_its_function(&self, place: Place, branch: &Branch) -> bool {
        let stripped =
            self.binaries[place.object].filter(|binary| binary.is_stripped && branch.line.is_none());
        let bounds = stripped.and_then(|binary| binary.function_at(place.address));
        bounds
            .zip(self.counts.entries.get(&branch.function))
            .is_none_or(|(bounds, entry)| bounds.contains(entry))
    }

    /// `None` if most of its calls were such jumps.
    fn callee(&self, branch: &Branch) -> Option<Callee> {
        let (mut calls, mut instructions, mut is_recursive) = (0, 0.0, false);
        for (edge, function) in branch.targets.values().filter_map(|edge| Some((edge, edge.function?))) {
            let body = self.cycles.recursive_body(branch.function, function);
            calls += edge.count;
            instructions += body.map_or(edge.instructions as f64, |body| body * edge.count as f64);
            is_recursive |= body.is_some();
        }
        (2 * calls > branch.branches().calls)
            .then(|| Callee { instructions: instructions / calls as f64, is_recursive })
    }
}
