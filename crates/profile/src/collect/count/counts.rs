//! Adds up the dumps of each program.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::bodies::Bodies;
use crate::collect::source::file_name;
use crate::data::counts::Branches;
use vtable_timing::instruments::callgrind::format::{Dump, Function, UNKNOWN};

/// A retpoline calls a place that is at most this many bytes ahead.
const LONGEST_HOP: u64 = 32;

/// An instruction. The object is an index into [`Counts::objects`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub object: usize,
    pub address: u64,
}

/// An instruction that branches indirectly.
#[derive(Default)]
pub struct Branch {
    /// An index into [`Counts::functions`].
    pub function: usize,
    pub line: Option<(String, u64)>,
    executed: u64,
    missed: u64,
    pub targets: BTreeMap<Place, Edge>,
}

#[derive(Default)]
pub struct Edge {
    pub count: u64,
    /// `None` where callgrind took it for a jump within a function.
    pub function: Option<usize>,
    pub instructions: u64,
}

#[derive(Default)]
pub struct Counts {
    pub starts: u64,
    pub instructions: u64,
    pub objects: IndexSet<String>,
    /// Each one's object and symbol.
    pub functions: IndexSet<(usize, String)>,
    /// Where each function was entered.
    pub entries: HashMap<usize, u64>,
    /// The calls of any kind that ran.
    pub calls: HashSet<Place>,
    /// How often each place was called from just before it.
    pub hops: HashMap<Place, u64>,
    pub bodies: Bodies,
    branches: BTreeMap<Place, Branch>,
}

#[derive(Default)]
pub struct Programs {
    /// By the path of the executable.
    pub counts: IndexMap<String, Counts>,
    /// The executable behind each command line, for the dumps in which only libraries ran.
    executables: HashMap<String, String>,
}

impl Programs {
    pub fn add(&mut self, dump: &Dump) {
        let candidates = dump.objects().filter(|path| !is_library(path)).collect_vec();
        let named = candidates.iter().find(|path| dump.command.contains(file_name(path)));
        if let Some(&executable) = named.or(candidates.first()) {
            self.executables.insert(dump.command.into(), executable.into());
        }
        let executable = self.executables.get(dump.command).map_or(UNKNOWN, String::as_str);
        let counts = self.counts.entry(executable.into()).or_default();
        counts.starts += u64::from(dump.is_from_start);
        for function in dump.functions() {
            counts.add(&function);
        }
    }
}

fn is_library(path: &str) -> bool {
    path.ends_with(".so") || file_name(path).contains(".so.")
}

impl Counts {
    /// In the order of their addresses, within each object.
    pub fn branches(&self) -> impl Iterator<Item = (Place, &Branch)> {
        self.branches.iter().filter(|(_, branch)| branch.executed > 0).map(|(place, branch)| (*place, branch))
    }

    /// `None` where callgrind has only its address.
    pub fn symbol(&self, function: usize) -> Option<&str> {
        Some(self.functions[function].1.as_str()).filter(|name| !name.starts_with("0x"))
    }

    /// The indices of its object and of itself.
    fn function(&mut self, object: &str, name: &str) -> (usize, usize) {
        let object =
            self.objects.get_index_of(object).unwrap_or_else(|| self.objects.insert_full(object.into()).0);
        (object, self.functions.insert_full((object, name.into())).0)
    }

    fn add(&mut self, function: &Function) {
        let (object, index) = self.function(function.object, function.name);
        let at = |address| Place { object, address };
        // Callgrind counts each byte of a `rep` instruction as one more instruction, which jumps to itself.
        let repeats: u64 =
            function.jumps.iter().filter(|jump| jump.from == jump.to).map(|jump| jump.count).sum();
        let executed = function.steps.iter().map(|step| step.executed).sum::<u64>().saturating_sub(repeats);
        self.instructions += executed;
        self.bodies.add_own(index, executed);

        for step in function.steps.iter().filter(|step| step.indirect_branches > 0) {
            let branch = self.branches.entry(at(step.address)).or_default();
            branch.function = index;
            branch.line = (step.line > 0).then(|| (step.file.into(), step.line));
            branch.executed += step.indirect_branches;
            branch.missed += step.missed;
        }
        for jump in &function.jumps {
            if let Some(branch) = self.branches.get_mut(&at(jump.from)) {
                branch.targets.entry(at(jump.to)).or_default().count += jump.count;
            }
        }
        for call in &function.calls {
            let (object, callee) = self.function(call.object, call.name);
            self.entries.entry(callee).or_insert(call.to);
            self.calls.insert(at(call.from));
            if call.to.wrapping_sub(call.from) <= LONGEST_HOP {
                *self.hops.entry(Place { object, address: call.to }).or_default() += call.count;
            }
            self.bodies.add_call(index, callee, call.count, call.instructions);
            // The dump in which such a call began may be yet to come.
            if call.count == 0 || self.branches.contains_key(&at(call.from)) {
                let targets = &mut self.branches.entry(at(call.from)).or_default().targets;
                let edge = targets.entry(Place { object, address: call.to }).or_default();
                edge.function = Some(callee);
                edge.count += call.count;
                edge.instructions += call.instructions;
            }
        }
    }
}

impl Branch {
    pub fn branches(&self) -> Branches {
        let counts = self.targets.values().map(|edge| edge.count);
        let calls = self.executed.max(counts.clone().sum());
        // Valgrind takes a call for a direct one on a path that has just loaded a constant.
        let unseen = calls - self.executed;
        // Sites collide in its table, and then seem to change. But only a call to a rarer target makes changes.
        let most = 2 * (calls - counts.max().unwrap_or(0));
        let changes = (self.missed + 2 * unseen).min(most).min(calls);
        Branches { calls, changes, repeats: if most > 0 { calls - changes } else { 0 } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use vtable_timing::instruments::callgrind::format::dump_of;

    fn programs(dumps: &[(&str, &[&str])]) -> Programs {
        let mut programs = Programs::default();
        dumps
            .iter()
            .for_each(|(command, lines)| programs.add(&Dump::parse(&dump_of(command, lines)).unwrap()));
        programs
    }

    #[test]
    fn the_targets_counts_correct_those_of_callgrinds_predictor() {
        let lines = [
            "ob=(1) /app\nfn=main",
            "0x10 0 100 0 0 100 100\ncfn=a\ncalls=100 0x80 0\n* * 100",
            "0x210 0 100 0 0 100 100\ncfn=a\ncalls=97 0x80 0\n* * 97\ncfn=b\ncalls=3 0x90 0\n* * 3",
            "0x220 0 100 0 0 80 1\ncfn=a\ncalls=80 0x80 0\n* * 80\ncfn=b\ncalls=20 0x90 0\n* * 20",
        ];
        let programs = programs(&[("app", &lines)]);
        let found = programs.counts["/app"].branches().map(|(_, branch)| branch.branches());
        assert_eq!(
            found.collect_vec(),
            [(0, 0), (6, 94), (40, 60)].map(|(changes, repeats)| Branches { calls: 100, changes, repeats })
        );
    }

    #[test]
    fn a_dump_belongs_to_its_executable_even_if_only_a_library_ran() {
        let programs = programs(&[
            ("./app -v", &["ob=(1) /lib/plugin.node\nfn=f\n0x1 0 1", "ob=(2) /bin/app\nfn=main\n0x1 0 2"]),
            ("./script", &["ob=(1) /lib/libc.so.6\nfn=f\n0x1 0 4", "ob=(2) /bin/dash\nfn=main\n0x1 0 8"]),
            ("./app -v", &["ob=(1) /lib/libc.so.6\nfn=memset\n0x1 0 1016\njcnd=1000/1016 * *\n* *"]),
        ]);
        let totals = programs.counts.iter().map(|(path, counts)| (path.as_str(), counts.instructions));
        assert_eq!(totals.collect_vec(), [("/bin/app", 19), ("/bin/dash", 12)]);
    }
}
