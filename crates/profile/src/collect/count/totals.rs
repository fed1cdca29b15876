//! Adds up callgrind's dumps, separately for each program that a command ran.
//!
//! A process dumps its counts before each `fork` or `exec`, and when it exits, so a dump covers only part of its life.
//! For each instruction, a dump gives how often that ran as an indirect branch, and how often callgrind's simulated
//! predictor missed. Apart from that, it lists the calls and the jumps with their targets. This module joins the two,
//! so that each indirect branch has its targets.
//!
//! As in callgrind, an *object* is an executable or a shared library.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use vtable_timing::instruments::callgrind::format::{
    CallgrindDump, DumpedCall, DumpedFunction, UNKNOWN_FILE,
};

use super::call_graph::CallGraph;
use crate::collect::source::{FileAndLine, file_name};
use crate::data::counts::BranchCounts;

/// The call with which a retpoline starts goes at most this many bytes ahead.
const MAX_SHORT_CALL_BYTES: u64 = 32;

/// The address of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectAddress {
    /// An index into [`ProgramTotals::objects`].
    pub object: usize,
    pub address: u64,
}

#[derive(PartialEq, Eq, Hash)]
pub struct FunctionKey {
    pub object: usize,
    /// The function's mangled symbol, or its address in hexadecimal if it has none.
    pub name: String,
}

/// An instruction that calls or jumps indirectly.
#[derive(Clone, Default)]
pub struct IndirectBranch {
    /// The function that it is in, as an index into [`ProgramTotals::functions`].
    pub function: usize,
    /// The branch's innermost line of source, according to callgrind.
    pub line: Option<FileAndLine>,
    /// How often callgrind saw it execute as an indirect branch.
    executions: u64,
    /// How often it went elsewhere than the last branch that shared its entry in callgrind's predictor.
    mispredictions: u64,
    pub targets: BTreeMap<ObjectAddress, TargetTotals>,
}

/// The branches from one instruction to one target.
#[derive(Clone, Default)]
pub struct TargetTotals {
    pub count: u64,
    /// The function that was entered, or `None` where callgrind took the branch for a jump within a function.
    pub function: Option<usize>,
    /// The instructions that the calls led to, with those of all that the target called.
    pub inclusive_instructions: u64,
}

/// The calls from one instruction. If it is indirect, `callee` and `to` are those of the first target that was read.
pub struct CallTotals {
    /// The two functions, as indices into [`ProgramTotals::functions`].
    pub caller: usize,
    pub callee: usize,
    pub to: ObjectAddress,
    pub count: u64,
    pub inclusive_instructions: u64,
}

impl CallTotals {
    fn add(&mut self, call: &DumpedCall) {
        self.count += call.count;
        self.inclusive_instructions = self.inclusive_instructions.saturating_add(call.instructions);
    }
}

/// The totals of one executable and its libraries, over all the processes that ran it.
#[derive(Default)]
pub struct ProgramTotals {
    /// The number of times that the program was started.
    pub starts: u64,
    pub instructions: u64,
    /// The path of each object.
    pub objects: IndexSet<String>,
    pub functions: IndexSet<FunctionKey>,
    /// The address at which each function was first seen to be entered.
    pub entry_addresses: HashMap<usize, u64>,
    /// The call instructions that ran, both direct and indirect, with the tail calls.
    pub calls: HashMap<ObjectAddress, CallTotals>,
    /// How often each address was called from just before it, which is a sign of a retpoline.
    pub short_calls: HashMap<ObjectAddress, u64>,
    pub call_graph: CallGraph,
    branches: BTreeMap<ObjectAddress, IndirectBranch>,
}

/// The totals of every program that a command ran.
#[derive(Default)]
pub struct CommandTotals {
    /// The programs, by the paths of their executables.
    pub programs: IndexMap<String, ProgramTotals>,
    /// The executable behind each command line, for the dumps in which only libraries ran.
    executable_of_command: HashMap<String, String>,
}

impl CommandTotals {
    pub fn add_dump(&mut self, dump: &CallgrindDump) {
        if let Some(executable) = executable_in(dump) {
            self.executable_of_command.insert(dump.command.into(), executable.into());
        }
        let executable = self.executable_of_command.get(dump.command).map_or(UNKNOWN_FILE, String::as_str);

        let program = self.programs.entry(executable.into()).or_default();
        if dump.is_from_start {
            program.starts += 1;
        }
        for function in dump.functions() {
            program.add_function(&function);
        }
    }
}

/// Picks the object that is the executable. A plugin needn't be named like a library, so an object that the command
/// line mentions is preferred.
fn executable_in<'a>(dump: &CallgrindDump<'a>) -> Option<&'a str> {
    let candidates = dump.objects().filter(|path| !is_library(path)).collect_vec();
    let mentioned = candidates.iter().find(|path| dump.command.contains(file_name(path)));
    mentioned.or(candidates.first()).copied()
}

fn is_library(path: &str) -> bool {
    path.ends_with(".so") || file_name(path).contains(".so.")
}

impl ProgramTotals {
    /// Returns the indirect branches that ran, sorted by object and then by address.
    pub fn branches(&self) -> impl Iterator<Item = (ObjectAddress, &IndirectBranch)> {
        let executed = self.branches.iter().filter(|(_, branch)| branch.executions > 0);
        executed.map(|(&place, branch)| (place, branch))
    }

    /// Returns the indirect branch at `place`, if one ran there.
    pub fn branch_at(&self, place: ObjectAddress) -> Option<&IndirectBranch> {
        self.branches.get(&place).filter(|branch| branch.executions > 0)
    }

    /// Returns a function's mangled symbol, or `None` where callgrind has only its address.
    pub fn symbol(&self, function: usize) -> Option<&str> {
        let name = &self.functions[function].name;
        (!name.starts_with("0x")).then_some(name)
    }

    /// Whether code is outside every file's `.text` section, as the PLT is. Callgrind knows no object for such code.
    pub fn is_outside_text(&self, place: ObjectAddress) -> bool {
        self.objects[place.object] == UNKNOWN_FILE
    }

    fn object_index(&mut self, path: &str) -> usize {
        match self.objects.get_index_of(path) {
            Some(index) => index,
            None => self.objects.insert_full(path.into()).0,
        }
    }

    fn function_index(&mut self, object: usize, name: &str) -> usize {
        self.functions.insert_full(FunctionKey { object, name: name.into() }).0
    }

    fn add_function(&mut self, dumped: &DumpedFunction) {
        let object = self.object_index(dumped.object);
        let function = self.function_index(object, dumped.name);
        let at = |address| ObjectAddress { object, address };

        // Callgrind counts each repeat of a `rep` instruction as one more instruction, which jumps to itself.
        let repeats: u64 =
            dumped.jumps.iter().filter(|jump| jump.from == jump.to).map(|jump| jump.count).sum();
        let with_repeats: u64 = dumped.costs.iter().map(|step| step.executed).sum();
        let instructions = with_repeats.saturating_sub(repeats);
        self.instructions += instructions;
        self.call_graph.add_own_instructions(function, instructions);

        for step in dumped.costs.iter().filter(|step| step.indirect_branches > 0) {
            let branch = self.branches.entry(at(step.address)).or_default();
            branch.function = function;
            branch.line = (step.line > 0).then(|| FileAndLine { file: step.file.into(), line: step.line });
            branch.executions += step.indirect_branches;
            branch.mispredictions += step.mispredicted;
        }
        for jump in &dumped.jumps {
            if let Some(branch) = self.branches.get_mut(&at(jump.from)) {
                branch.targets.entry(at(jump.to)).or_default().count += jump.count;
            }
        }
        for call in &dumped.calls {
            self.add_call(function, at(call.from), call);
        }
    }

    fn add_call(&mut self, caller: usize, from: ObjectAddress, call: &DumpedCall) {
        let to = ObjectAddress { object: self.object_index(call.object), address: call.to };
        let callee = self.function_index(to.object, call.name);

        self.entry_addresses.entry(callee).or_insert(to.address);
        self.calls
            .entry(from)
            .or_insert(CallTotals { caller, callee, to, count: 0, inclusive_instructions: 0 })
            .add(call);
        if to.address.wrapping_sub(from.address) <= MAX_SHORT_CALL_BYTES {
            *self.short_calls.entry(to).or_default() += call.count;
        }
        self.call_graph.add_calls(caller, callee, call.count, call.instructions);

        // A call with no count began in an earlier dump. That dump may not have been read yet, so the call may still
        // turn out to be indirect.
        let began_earlier = call.count == 0;
        if began_earlier || self.branches.contains_key(&from) {
            let target = self.branches.entry(from).or_default().targets.entry(to).or_default();
            target.function = Some(callee);
            target.count += call.count;
            target.inclusive_instructions += call.instructions;
        }
    }
}

impl IndirectBranch {
    /// Describes a call with one target in the same form, so that a cast can be a site.
    pub fn with_one_target(function: usize, target: ObjectAddress, totals: TargetTotals) -> Self {
        let executions = totals.count;
        Self {
            function,
            line: None,
            executions,
            mispredictions: 0,
            targets: BTreeMap::from([(target, totals)]),
        }
    }

    /// Returns how often the branch ran, and how often it changed its target.
    ///
    /// Callgrind's predictor guesses the last target, so its misses are an estimate of the changes. The exact counts of
    /// the targets correct that estimate. Each call to a target other than the commonest makes at most two changes: one
    /// there, and one back.
    pub fn counts(&self) -> BranchCounts {
        let target_counts = || self.targets.values().map(|target| target.count);
        let calls = self.executions.max(target_counts().sum());
        // Valgrind takes a call for a direct one on a path that has just loaded a constant, and predicts nothing there.
        let unpredicted_calls = calls - self.executions;
        // Branches that collide in the predictor's table seem to change even when they don't.
        let max_changes = 2 * (calls - target_counts().max().unwrap_or(0));

        let changes = (self.mispredictions + 2 * unpredicted_calls).min(max_changes).min(calls);
        // Repeats of the last target are counted only at a branch that has several targets.
        let repeats = if max_changes > 0 { calls - changes } else { 0 };
        BranchCounts { calls, changes, repeats }
    }
}

#[cfg(test)]
mod tests {
    use vtable_timing::instruments::callgrind::format::fake_dump;

    use super::*;

    /// Adds up some dumps, each of which is a command line and the lines of a body.
    fn totals_of(dumps: &[(&str, &[&str])]) -> CommandTotals {
        let mut totals = CommandTotals::default();
        for (command, lines) in dumps {
            totals.add_dump(&CallgrindDump::parse(&fake_dump(command, lines)).unwrap());
        }
        totals
    }

    #[test]
    fn the_counts_of_the_targets_correct_callgrinds_mispredictions() {
        let lines = [
            "ob=(1) /app\nfn=main",
            // The predictor always misses, but there is only one target.
            "0x10 0 100 0 0 100 100\ncfn=a\ncalls=100 0x80 0\n* * 100",
            // The predictor always misses, but only 3 calls go to a second target.
            "0x210 0 100 0 0 100 100\ncfn=a\ncalls=97 0x80 0\n* * 97\ncfn=b\ncalls=3 0x90 0\n* * 3",
            // The predictor never sees the 20 calls to the second target.
            "0x220 0 100 0 0 80 1\ncfn=a\ncalls=80 0x80 0\n* * 80\ncfn=b\ncalls=20 0x90 0\n* * 20",
        ];
        let totals = totals_of(&[("app", &lines)]);
        let found = totals.programs["/app"].branches().map(|(_, branch)| branch.counts());
        let expected = [
            BranchCounts { calls: 100, changes: 0, repeats: 0 },
            BranchCounts { calls: 100, changes: 6, repeats: 94 },
            BranchCounts { calls: 100, changes: 40, repeats: 60 },
        ];
        assert_eq!(found.collect_vec(), expected);
    }

    #[test]
    fn a_dump_belongs_to_its_executable_even_if_only_a_library_ran() {
        let totals = totals_of(&[
            ("./app -v", &["ob=(1) /lib/plugin.node\nfn=f\n0x1 0 1", "ob=(2) /bin/app\nfn=main\n0x1 0 2"]),
            ("./script", &["ob=(1) /lib/libc.so.6\nfn=f\n0x1 0 4", "ob=(2) /bin/dash\nfn=main\n0x1 0 8"]),
            ("./app -v", &["ob=(1) /lib/libc.so.6\nfn=memset\n0x1 0 1016\njcnd=1000/1016 * *\n* *"]),
        ]);
        let instructions =
            totals.programs.iter().map(|(path, program)| (path.as_str(), program.instructions));
        assert_eq!(instructions.collect_vec(), [("/bin/app", 19), ("/bin/dash", 12)]);
    }
}
