//! Tells what kind of site each indirect branch is: dispatch, a jump table, or a call to an import.
//!
//! Callgrind counts them all alike. Three kinds of evidence tell them apart, from the cheapest to the dearest:
//!
//! 1. The targets. A call or a tail call goes to the start of a function, and a jump table into the middle of one.
//! 2. The instruction. A call is never a jump table, and a branch straight through the GOT is to an import.
//! 3. The whole function. A register may have been loaded from the GOT long before it is called.
//!
//! Where the code can't be read, only the targets remain, and the kind may be unknown.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use vtable_binary::{Executable, InstructionClass, ObservedPaths, TargetSource};

use super::totals::{IndirectBranch, ObjectAddress, ProgramTotals, TargetTotals};
use crate::collect::source::is_dynamic_loader;
use crate::data::SiteKind;

/// The size of one stub in the PLT.
pub const PLT_STUB_BYTES: u64 = 16;

pub struct ClassifiedBranch<'a> {
    pub kind: SiteKind,
    pub place: ObjectAddress,
    pub branch: Cow<'a, IndirectBranch>,
}

/// A branch that is to an import if the rest of its function shows that the linker chose its target.
struct PossibleImport {
    /// The branch's position among the classified ones.
    position: usize,
    place: ObjectAddress,
    function: Range<u64>,
}

/// What a branch's targets and its own instruction tell.
enum LocalEvidence {
    Certain(SiteKind),
    /// The branch is of this kind, unless this function shows that it is to an import.
    UnlessFixed {
        kind: SiteKind,
        function: Range<u64>,
    },
}

struct Classifier<'a> {
    program: &'a ProgramTotals,
    executables: &'a [Option<&'a Executable>],
}

/// Classifies a program's branches. `executables` has the file of each of its objects, where that could be opened.
pub fn classify<'a>(
    program: &'a ProgramTotals,
    executables: &[Option<&Executable>],
) -> Vec<ClassifiedBranch<'a>> {
    let classifier = Classifier { program, executables };
    let mut classified = Vec::new();
    let mut possible_imports = Vec::new();
    for (place, branch) in program.branches() {
        let kind = match classifier.local_evidence(place, branch) {
            LocalEvidence::Certain(kind) => kind,
            LocalEvidence::UnlessFixed { kind, function } => {
                possible_imports.push(PossibleImport { position: classified.len(), place, function });
                kind
            }
        };
        classified.push(ClassifiedBranch { kind, place, branch: Cow::Borrowed(branch) });
    }

    // The branches are sorted by address, so each function is decoded only once.
    for in_function in
        possible_imports.chunk_by(|a, b| a.place.object == b.place.object && a.function == b.function)
    {
        for (possible, is_fixed) in in_function.iter().zip(classifier.are_fixed(in_function)) {
            if is_fixed {
                classified[possible.position].kind = SiteKind::Import;
            }
        }
    }
    classified
}

impl Classifier<'_> {
    fn local_evidence(&self, place: ObjectAddress, branch: &IndirectBranch) -> LocalEvidence {
        if self.is_in_dynamic_loader(place) || self.is_in_plt(place, branch) {
            return LocalEvidence::Certain(SiteKind::Import);
        }
        // Callgrind takes some jumps for returns, such as that of `longjmp`, and lists no target for them.
        if branch.targets.is_empty() {
            return LocalEvidence::Certain(SiteKind::Unknown);
        }
        if branch.targets.keys().all(|&target| self.is_in_dynamic_loader(target)) {
            return LocalEvidence::Certain(SiteKind::Import);
        }

        let Some(executable) = self.executables[place.object] else {
            return LocalEvidence::Certain(self.kind_without_code(place, branch));
        };
        let Some(processor) = executable.processor() else {
            return LocalEvidence::Certain(self.kind_by_targets(place, branch));
        };
        let code = executable.code_from(place.address).unwrap_or_default();
        let instruction = processor.instructions(code, place.address).next();
        let Some(source) = instruction.and_then(|instruction| instruction.indirect_target) else {
            // There is no indirect branch here, so the file has been built again since it ran.
            return LocalEvidence::Certain(self.kind_without_code(place, branch));
        };

        let is_call = instruction.is_some_and(|instruction| instruction.class == InstructionClass::Call);
        let kind = if is_call { SiteKind::Dispatch } else { self.kind_by_targets(place, branch) };
        match source {
            TargetSource::StaticWord(word) if executable.is_in_got(word) => {
                LocalEvidence::Certain(SiteKind::Import)
            }
            TargetSource::Computed if branch.targets.len() == 1 => {
                match executable.function_at(place.address) {
                    Some(function) => LocalEvidence::UnlessFixed { kind, function },
                    None => LocalEvidence::Certain(kind),
                }
            }
            _ => LocalEvidence::Certain(kind),
        }
    }

    /// Tells whether the linker chose the target of each of some branches, which must all be in one function.
    fn are_fixed(&self, branches: &[PossibleImport]) -> Vec<bool> {
        let object = branches[0].place.object;
        let executable = self.executables[object].expect("its branches have been decoded");
        let processor = executable.processor().expect("its branches have been decoded");

        let jump_targets = |address| {
            let Some(jump) = self.program.branch_at(ObjectAddress { object, address }) else {
                return Vec::new();
            };
            jump.targets
                .keys()
                .filter(|target| target.object == object)
                .map(|target| target.address)
                .collect()
        };
        let has_call_run = |address| self.program.calls.contains_key(&ObjectAddress { object, address });
        let observed = ObservedPaths { jump_targets: &jump_targets, has_call_run: &has_call_run };

        let addresses = branches.iter().map(|branch| branch.place.address).collect_vec();
        processor.are_branches_fixed(executable, branches[0].function.clone(), &addresses, &observed)
    }

    fn is_in_dynamic_loader(&self, place: ObjectAddress) -> bool {
        is_dynamic_loader(&self.program.objects[place.object])
    }

    /// Whether a branch is in a stub of the PLT.
    ///
    /// Callgrind marks only one of the PLT's three sections. In the other
    /// two, a stub shows as nameless code that branches almost as soon as it is entered.
    fn is_in_plt(&self, place: ObjectAddress, branch: &IndirectBranch) -> bool {
        if !self.program.is_outside_text(place) || self.program.symbol(branch.function).is_some() {
            return false;
        }
        let is_marked = self.program.functions[branch.function].name.ends_with("[PLT]");
        let entry = self.program.entry_addresses.get(&branch.function);
        is_marked || entry.is_some_and(|&entry| place.address.wrapping_sub(entry) < PLT_STUB_BYTES)
    }

    /// Classifies a branch whose code can't be read. If it has one target, it could be dispatch or go through the GOT.
    fn kind_without_code(&self, place: ObjectAddress, branch: &IndirectBranch) -> SiteKind {
        match self.kind_by_targets(place, branch) {
            SiteKind::Dispatch if branch.targets.len() == 1 => SiteKind::Unknown,
            kind => kind,
        }
    }

    /// Takes a branch for dispatch if most of its executions went to the start of a function.
    fn kind_by_targets(&self, place: ObjectAddress, branch: &IndirectBranch) -> SiteKind {
        let function_starts =
            branch.targets.iter().filter(|&(&target, totals)| self.starts_function(target, totals));
        let calls_to_starts: u64 = function_starts.map(|(_, totals)| totals.count).sum();
        if 2 * calls_to_starts > branch.counts().calls {
            return SiteKind::Dispatch;
        }
        // Where nothing tells where functions start, a tail call looks like a jump table too.
        let has_known_bounds =
            self.program.symbol(branch.function).is_some() || self.function_at(place).is_some();
        if has_known_bounds { SiteKind::Switch } else { SiteKind::Unknown }
    }

    fn starts_function(&self, target: ObjectAddress, totals: &TargetTotals) -> bool {
        match totals.function {
            // A compiler moves the rare cases of a `switch` into a symbol of their own, such as `parse.cold`.
            Some(function) => !self.program.symbol(function).is_some_and(|name| name.contains(".cold")),
            None => self.function_at(target).is_some_and(|function| function.start == target.address),
        }
    }

    /// Returns the bounds of the function that holds `place`, according to the unwind table.
    fn function_at(&self, place: ObjectAddress) -> Option<Range<u64>> {
        self.executables[place.object]?.function_at(place.address)
    }
}
