//! Follows a register back through a function's x86-64 code, to see whether it always holds one constant.
//! Rust, and C without a PLT, load an entry of the GOT ahead of a loop, and then call the register. With
//! `-mcmodel=large`, every call is to a register, which holds a sum of constants.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use iced_x86::{
    Code, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};
use itertools::Itertools;

use vtable_binary::{Executable, decode};

/// Code reads any other after a call only if its compiler knows that the callee keeps it.
const RESULTS: [Register; 2] = [Register::RAX, Register::RDX];
/// The address of a far function is a sum of three constants.
const DEEPEST_SUM: u8 = 4;
/// An interpreter may have thousands, each of which could lead to any case.
const MOST_JUMPS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Register),
    /// At an offset from the stack pointer or the frame pointer.
    Slot(Register, u64),
}

/// A holder, just before the instruction with this index.
type Point = (usize, Holder);

pub struct Flow<'a> {
    binary: &'a Executable,
    pub function: Range<u64>,
    pub instructions: Vec<Instruction>,
    /// For each instruction, those that can come just before it.
    sources: Vec<Vec<usize>>,
    /// Earlier answers, so that many sites in one function don't each walk all of it.
    known: HashMap<Point, Option<u64>>,
    effects: InstructionInfoFactory,
    /// Whether calls and indirect jumps were seen to go on as [`Self::sources`] has it.
    is_observed: bool,
    /// Whether it was compiled for the large model.
    is_far: bool,
    depth: u8,
}

enum Effect {
    /// It then holds what this one held before.
    From(Holder),
    /// An address, or that of an entry in the GOT.
    Constant(u64),
    Other,
}

impl<'a> Flow<'a> {
    /// `seen` gives, for an instruction that calls or jumps indirectly, where in the function it went on to.
    pub fn observed(
        binary: &'a Executable,
        function: Range<u64>,
        seen: impl Fn(&Instruction) -> Vec<u64>,
    ) -> Self {
        let code = binary.code_from(function.start).unwrap_or_default();
        let instructions: Vec<_> =
            decode(code, function.start).take_while(|each| each.ip() < function.end).collect();
        let mut flow = Self {
            binary,
            function,
            sources: vec![Vec::new(); instructions.len()],
            // Only a linker leaves so small a number in 64 bits.
            is_far: instructions.iter().any(|each| {
                each.code() == Code::Mov_r64_imm64 && i32::try_from(each.immediate64() as i64).is_ok()
            }),
            instructions,
            known: HashMap::new(),
            effects: InstructionInfoFactory::new(),
            is_observed: true,
            depth: 0,
        };
        for index in 0..flow.instructions.len() {
            let instruction = &flow.instructions[index];
            let onward = match instruction.flow_control() {
                FlowControl::Next => vec![instruction.next_ip()],
                FlowControl::ConditionalBranch => {
                    vec![instruction.next_ip(), instruction.near_branch_target()]
                }
                FlowControl::UnconditionalBranch => vec![instruction.near_branch_target()],
                // A call that never ran may be one that can't return, such as a panic.
                _ => seen(instruction),
            };
            for to in onward {
                flow.index_of(to).inspect(|&target| flow.sources[target].push(index));
            }
        }
        flow
    }

    /// From the code alone, with the places that only an indirect jump or an exception can reach.
    pub fn guessed(binary: &'a Executable, function: Range<u64>) -> (Self, Vec<usize>) {
        let is_call = |each: &Instruction| each.mnemonic() == Mnemonic::Call;
        let returning = |each: &Instruction| Vec::from_iter(is_call(each).then(|| each.next_ip()));
        let mut flow = Self { is_observed: false, ..Self::observed(binary, function, returning) };
        let (mut orphans, mut was_padding) = (Vec::new(), false);
        for (index, instruction) in flow.instructions.iter().enumerate().skip(1) {
            flow.sources[index].retain(|&source| !was_padding || source != index - 1);
            let is_unreached = flow.sources[index].is_empty();
            was_padding = is_unreached && matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
            orphans.extend((is_unreached && !was_padding).then_some(index));
        }
        let jumps = flow
            .instructions
            .iter()
            .positions(Instruction::is_jmp_near_indirect)
            .take(MOST_JUMPS)
            .collect_vec();
        orphans.iter().for_each(|&orphan| flow.sources[orphan].clone_from(&jumps));
        (flow, orphans)
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, Instruction::ip).ok()
    }

    pub fn is_branched_to(&self, index: usize) -> bool {
        self.sources.get(index).is_some_and(|sources| sources.iter().any(|source| source + 1 != index))
    }

    /// The address or the entry of the GOT that this call or jump goes by, if the linker chose it and not the program.
    pub fn fixed(&mut self, index: usize) -> Option<u64> {
        let instruction = self.instructions[index];
        match (instruction.op0_kind(), slot(&instruction)) {
            (OpKind::Register, _) => self.constant(index, instruction.op0_register()),
            (_, Some(slot)) => self.is_far.then(|| self.held(index, slot))?,
            (_, None) => self.offset_table_entry(index),
        }
    }

    fn offset_table_entry(&mut self, index: usize) -> Option<u64> {
        self.address(index).filter(|&address| self.binary.is_in_offset_table(address))
    }

    /// Of an instruction's operand in memory, if that is constant.
    fn address(&mut self, index: usize) -> Option<u64> {
        let instruction = self.instructions[index];
        if instruction.is_ip_rel_memory_operand() {
            return Some(instruction.ip_rel_memory_address());
        }
        let parts = [instruction.memory_base(), instruction.memory_index()];
        if !self.is_far || instruction.memory_index_scale() > 1 {
            return None;
        }
        let mut parts = parts.into_iter().filter(|&part| part != Register::None);
        parts.try_fold(instruction.memory_displacement64(), |sum, part| {
            Some(sum.wrapping_add(self.constant(index, part)?))
        })
    }

    /// What every path to the instruction leaves in `register`, if they agree.
    pub fn constant(&mut self, index: usize, register: Register) -> Option<u64> {
        self.held(index, Holder::Register(register.full_register()))
    }

    fn held(&mut self, index: usize, holder: Holder) -> Option<u64> {
        let start = (index, holder);
        let mut visited = HashSet::from([start]);
        self.depth += 1;
        let constant = if self.depth <= DEEPEST_SUM { self.walk(start, &mut visited) } else { None };
        self.depth -= 1;
        if constant.is_some() {
            self.known.extend(visited.into_iter().map(|point| (point, constant)));
        } else if self.depth == 0 {
            self.known.insert(start, None);
        }
        constant
    }

    /// A path that may not exist is followed only if the others tell nothing.
    fn walk(&mut self, start: Point, visited: &mut HashSet<Point>) -> Option<u64> {
        let (mut pending, mut doubtful, mut found) = (vec![(start, false)], Vec::new(), None);
        let agree =
            |found: &mut Option<_>, constant| (*found.get_or_insert(constant) == constant).then_some(());
        while let Some(((index, holder), is_last_resort)) =
            pending.pop().or_else(|| doubtful.pop().filter(|_| found.is_none()))
        {
            match self.known.get(&(index, holder)) {
                Some(&known) => agree(&mut found, known?)?,
                // It is an argument.
                None if index == 0 => return None,
                None => {
                    let (unsure, sure) =
                        self.sources[index].iter().partition(|&&source| self.is_doubtful(source, index));
                    let [now, later]: [Vec<usize>; 2] =
                        if is_last_resort { [unsure, Vec::new()] } else { [sure, unsure] };
                    doubtful.extend(later.first().map(|_| ((index, holder), true)));
                    for source in now {
                        let effect = match holder {
                            Holder::Register(register) => self.on_register(source, register),
                            Holder::Slot(base, offset) => self.on_slot(source, base, offset),
                        };
                        match effect {
                            Effect::From(earlier) if visited.insert((source, earlier)) => {
                                pending.push(((source, earlier), false))
                            }
                            Effect::From(_) => {}
                            Effect::Constant(constant) => agree(&mut found, constant)?,
                            Effect::Other => return None,
                        }
                    }
                }
            }
        }
        found
    }

    /// What a branch leads to may merely lie after a call that never returns, and another jump may be the one to it.
    fn is_doubtful(&self, source: usize, index: usize) -> bool {
        let source = &self.instructions[source];
        let is_guess = source.mnemonic() == Mnemonic::Call || source.is_jmp_near_indirect();
        !self.is_observed && is_guess && self.sources[index].len() > 1
    }

    pub fn changes(&mut self, index: usize, register: Register) -> bool {
        let instruction = &self.instructions[index];
        if instruction.mnemonic() == Mnemonic::Call {
            return RESULTS.contains(&register);
        }
        let mut used = self.effects.info(instruction).used_registers().iter();
        used.any(|each| each.register().full_register() == register && is_write(each.access()))
    }

    fn on_register(&mut self, index: usize, register: Register) -> Effect {
        if !self.changes(index, register) {
            return Effect::From(Holder::Register(register));
        }
        let instruction = self.instructions[index];
        // A linker may turn the load from the GOT into the address itself.
        let constant = match (instruction.mnemonic(), instruction.op1_kind(), slot(&instruction)) {
            (Mnemonic::Mov, OpKind::Register, _) => {
                return Effect::From(Holder::Register(instruction.op1_register().full_register()));
            }
            (Mnemonic::Mov, OpKind::Memory, Some(slot)) => return Effect::From(slot),
            (Mnemonic::Mov, OpKind::Memory, None) => self.offset_table_entry(index),
            (Mnemonic::Mov, ..) => instruction.try_immediate(1).ok(),
            (Mnemonic::Lea, ..) => self.address(index),
            (Mnemonic::Add, kind, slot) if self.is_far => {
                let added = (kind == OpKind::Register).then(|| Holder::Register(instruction.op1_register()));
                let added = added.or(slot).and_then(|added| self.held(index, added));
                added.and_then(|added| Some(added.wrapping_add(self.constant(index, register)?)))
            }
            _ => None,
        };
        constant.map_or(Effect::Other, Effect::Constant)
    }

    /// A debug build of Rust keeps an address that it is about to call, for the next call to it, and the large model
    /// keeps any. Any other store is to a variable, which could have been given another function.
    fn on_slot(&mut self, index: usize, base: Register, offset: u64) -> Effect {
        let instruction = self.instructions[index];
        let mut used = self.effects.info(&instruction).used_memory().iter();
        if used.any(|each| (each.base(), each.displacement()) == (base, offset) && is_write(each.access())) {
            let stored = instruction.op1_register();
            let is_kept = instruction.mnemonic() == Mnemonic::Mov
                && stored.is_gpr64()
                && (self.is_far || self.is_called_next(index, stored));
            return if is_kept { Effect::From(Holder::Register(stored)) } else { Effect::Other };
        }
        if base == Register::RBP && self.changes(index, base) {
            Effect::Other
        } else {
            Effect::From(Holder::Slot(base, offset))
        }
    }

    fn is_called_next(&mut self, index: usize, register: Register) -> bool {
        let next = (index + 1..self.instructions.len()).find(|&next| {
            self.instructions[next].flow_control() != FlowControl::Next || self.changes(next, register)
        });
        let next = next.map(|next| self.instructions[next]);
        next.is_some_and(|next| next.is_call_near_indirect() && next.op0_register() == register)
    }
}

/// An instruction's operand in memory, if that is on the stack.
fn slot(instruction: &Instruction) -> Option<Holder> {
    let base = instruction.memory_base();
    let is_on_stack =
        matches!(base, Register::RSP | Register::RBP) && instruction.memory_index() == Register::None;
    is_on_stack.then(|| Holder::Slot(base, instruction.memory_displacement64()))
}

fn is_write(access: OpAccess) -> bool {
    !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess)
}
