//! Tells dispatch from jump tables and from imports, by a branch's targets and by where its address came from.

use std::collections::HashMap;

use iced_x86::{FlowControl, Instruction, OpKind, Register};

use super::counts::{Branch, Counts, Edge, Place};
use crate::collect::flow::Flow;
use crate::collect::source::is_loader;
use crate::data::Kind;
use vtable_binary::{Executable, decode};
use vtable_timing::instruments::callgrind::format::UNKNOWN;

const STUB_BYTES: u64 = 16;

/// Quickest when it is asked in the order of addresses.
pub struct Classifier<'a> {
    counts: &'a Counts,
    /// For each of its objects.
    binaries: &'a [Option<&'a Executable>],
    branches: HashMap<Place, &'a Branch>,
    /// The last function that was read, with its object.
    flow: Option<(usize, Flow<'a>)>,
}

impl<'a> Classifier<'a> {
    pub fn new(counts: &'a Counts, binaries: &'a [Option<&'a Executable>]) -> Self {
        Self { counts, binaries, branches: counts.branches().collect(), flow: None }
    }

    pub fn kind(&mut self, place: Place, branch: &Branch) -> Kind {
        if self.is_loader(place) || self.is_stub(place, branch) {
            return Kind::Import;
        }
        // Such as `longjmp`, which callgrind takes for a return.
        if branch.targets.is_empty() {
            return Kind::Unknown;
        }
        if branch.targets.keys().all(|&target| self.is_loader(target)) {
            return Kind::Import;
        }
        let Some(binary) = self.binaries[place.object] else { return self.without_its_code(place, branch) };
        if !binary.is_x86_64 {
            return self.by_targets(place, branch);
        }
        let instruction = binary.code_from(place.address).and_then(|code| decode(code, place.address).next());
        match instruction.map(|instruction| (instruction, instruction.flow_control())) {
            Some((instruction, FlowControl::IndirectCall | FlowControl::IndirectBranch))
                if self.is_fixed(place, branch, binary, &instruction) =>
            {
                Kind::Import
            }
            Some((_, FlowControl::IndirectCall)) => Kind::Dispatch,
            Some((_, FlowControl::IndirectBranch)) => self.by_targets(place, branch),
            // The file has been built again since.
            _ => self.without_its_code(place, branch),
        }
    }

    fn is_loader(&self, place: Place) -> bool {
        is_loader(&self.counts.objects[place.object])
    }

    /// Callgrind knows no object for code outside `.text`, and marks only one of the PLT's three sections.
    fn is_stub(&self, place: Place, branch: &Branch) -> bool {
        let entry = self.counts.entries.get(&branch.function);
        self.counts.objects[place.object] == UNKNOWN
            && self.counts.symbol(branch.function).is_none()
            && (self.counts.functions[branch.function].1.ends_with("[PLT]")
                || entry.is_some_and(|&entry| place.address.wrapping_sub(entry) < STUB_BYTES))
    }

    /// Whether the linker, and not the program, chose its target.
    fn is_fixed(
        &mut self,
        place: Place,
        branch: &Branch,
        binary: &'a Executable,
        instruction: &Instruction,
    ) -> bool {
        if instruction.is_ip_rel_memory_operand() {
            return binary.is_in_offset_table(instruction.ip_rel_memory_address());
        }
        let may_be_fixed = branch.targets.len() == 1
            && (instruction.op0_kind() == OpKind::Register || instruction.memory_index() != Register::None);
        let Some(function) = binary.function_at(place.address).filter(|_| may_be_fixed) else {
            return false;
        };
        self.flow.take_if(|(object, flow)| (*object, &flow.function) != (place.object, &function));
        let seen = |instruction: &Instruction| {
            let at = Place { address: instruction.ip(), ..place };
            match instruction.flow_control() {
                FlowControl::IndirectBranch => {
                    let targets = self.branches.get(&at).into_iter().flat_map(|branch| branch.targets.keys());
                    targets
                        .filter(|target| target.object == place.object)
                        .map(|target| target.address)
                        .collect()
                }
                _ => self.counts.calls.get(&at).map(|_| instruction.next_ip()).into_iter().collect(),
            }
        };
        let (_, flow) =
            self.flow.get_or_insert_with(|| (place.object, Flow::observed(binary, function, seen)));
        flow.index_of(place.address).is_some_and(|index| flow.fixed(index).is_some())
    }

    /// One target could be dispatch or the GOT.
    fn without_its_code(&self, place: Place, branch: &Branch) -> Kind {
        match self.by_targets(place, branch) {
            Kind::Dispatch if branch.targets.len() == 1 => Kind::Unknown,
            kind => kind,
        }
    }

    /// A tail call goes to the start of a function, and a jump table into the middle of one.
    fn by_targets(&self, place: Place, branch: &Branch) -> Kind {
        let starts = branch.targets.iter().filter(|(target, edge)| self.is_start(**target, edge));
        let has_bounds = self.counts.symbol(branch.function).is_some()
            || self.binaries[place.object].is_some_and(|binary| binary.function_at(place.address).is_some());
        match 2 * starts.map(|(_, edge)| edge.count).sum::<u64>() > branch.branches().calls {
            true => Kind::Dispatch,
            false if has_bounds => Kind::Switch,
            false => Kind::Unknown,
        }
    }

    fn is_start(&self, target: Place, edge: &Edge) -> bool {
        match edge.function {
            // A compiler moves rare cases into a symbol of their own.
            Some(function) => !self.counts.symbol(function).is_some_and(|name| name.contains(".cold")),
            None => {
                let function =
                    self.binaries[target.object].and_then(|binary| binary.function_at(target.address));
                function.is_some_and(|function| function.start == target.address)
            }
        }
    }
}
