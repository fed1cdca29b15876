//! Follows a register back through a function's x86-64 code, to see whether it always holds one constant.
//! Rust, and C without a PLT, load an entry of the GOT ahead of a loop, and then call the register.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
    Register,
};

use crate::system::Executable;

const KEPT_BY_A_CALL: [Register; 6] =
    [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15];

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
    instructions: Vec<Instruction>,
    /// For each instruction, those that can come just before it.
    sources: Vec<Vec<usize>>,
    /// Earlier answers, so that many sites in one function don't each walk all of it.
    known: HashMap<Point, Option<u64>>,
    effects: InstructionInfoFactory,
}

enum Effect {
    /// It then holds what this one held before.
    From(Holder),
    /// An address, or that of an entry in the GOT.
    Constant(u64),
    Other,
}

pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

/// The entry of the GOT that an instruction reads.
pub fn offset_table_entry(instruction: &Instruction, binary: &Executable) -> Option<u64> {
    let address = instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address());
    address.filter(|&address| binary.is_in_offset_table(address))
}

impl<'a> Flow<'a> {
    /// `seen` gives, for an instruction that calls or jumps indirectly, where in the function it went on to.
    pub fn of(binary: &'a Executable, function: Range<u64>, seen: impl Fn(&Instruction) -> Vec<u64>) -> Self {
        let code = binary.code_from(function.start).unwrap_or_default();
        let instructions: Vec<_> =
            decode(code, function.start).take_while(|each| each.ip() < function.end).collect();
        let mut sources = vec![Vec::new(); instructions.len()];
        for (index, instruction) in instructions.iter().enumerate() {
            let onward = match instruction.flow_control() {
                FlowControl::Next => vec![instruction.next_ip()],
                FlowControl::ConditionalBranch => {
                    vec![instruction.next_ip(), instruction.near_branch_target()]
                }
                FlowControl::UnconditionalBranch => vec![instruction.near_branch_target()],
                // A call that never ran may be one that can't return, such as a panic.
                _ => seen(instruction),
            };
            let targets =
                onward.iter().filter_map(|to| instructions.binary_search_by_key(to, Instruction::ip).ok());
            targets.for_each(|target| sources[target].push(index));
        }
        Self {
            binary,
            function,
            instructions,
            sources,
            known: HashMap::new(),
            effects: InstructionInfoFactory::new(),
        }
    }

    /// Whether every path to `address` leaves the same constant in `register`.
    pub fn is_constant(&mut self, address: u64, register: Register) -> bool {
        let Ok(index) = self.instructions.binary_search_by_key(&address, Instruction::ip) else {
            return false;
        };
        let start = (index, Holder::Register(register));
        let mut visited = HashSet::from([start]);
        let constant = self.walk(start, &mut visited);
        if constant.is_some() {
            self.known.extend(visited.into_iter().map(|point| (point, constant)));
        }
        self.known.insert(start, constant);
        constant.is_some()
    }

    fn walk(&mut self, start: Point, visited: &mut HashSet<Point>) -> Option<u64> {
        let (mut pending, mut found) = (vec![start], None);
        let mut agree = |constant| (*found.get_or_insert(constant) == constant).then_some(());
        while let Some((index, holder)) = pending.pop() {
            match self.known.get(&(index, holder)) {
                Some(&known) => agree(known?)?,
                // It is an argument.
                None if index == 0 => return None,
                None => {
                    for source in self.sources[index].clone() {
                        let effect = match holder {
                            Holder::Register(register) => self.on_register(source, register),
                            Holder::Slot(base, offset) => self.on_slot(source, base, offset),
                        };
                        match effect {
                            Effect::From(earlier) if visited.insert((source, earlier)) => {
                                pending.push((source, earlier))
                            }
                            Effect::From(_) => {}
                            Effect::Constant(constant) => agree(constant)?,
                            Effect::Other => return None,
                        }
                    }
                }
            }
        }
        found
    }

    fn changes(&mut self, index: usize, register: Register) -> bool {
        let instruction = &self.instructions[index];
        if instruction.mnemonic() == Mnemonic::Call {
            return !KEPT_BY_A_CALL.contains(&register);
        }
        let mut used = self.effects.info(instruction).used_registers().iter();
        used.any(|each| each.register().full_register() == register && is_write(each.access()))
    }

    fn on_register(&mut self, index: usize, register: Register) -> Effect {
        if !self.changes(index, register) {
            return Effect::From(Holder::Register(register));
        }
        let instruction = &self.instructions[index];
        let is_on_stack = matches!(instruction.memory_base(), Register::RSP | Register::RBP)
            && instruction.memory_index() == Register::None;
        // A linker may turn the load from the GOT into the address itself.
        let constant = match (instruction.mnemonic(), instruction.op1_kind()) {
            (Mnemonic::Mov, OpKind::Register) => {
                return Effect::From(Holder::Register(instruction.op1_register().full_register()));
            }
            (Mnemonic::Mov, OpKind::Memory) if is_on_stack => {
                return Effect::From(Holder::Slot(
                    instruction.memory_base(),
                    instruction.memory_displacement64(),
                ));
            }
            (Mnemonic::Mov, OpKind::Memory) => offset_table_entry(instruction, self.binary),
            (Mnemonic::Mov, _) => instruction.try_immediate(1).ok(),
            (Mnemonic::Lea, _) => {
                instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address())
            }
            _ => None,
        };
        constant.map_or(Effect::Other, Effect::Constant)
    }

    /// A debug build of Rust keeps an address that it is about to call, for the next call to it. Any other store
    /// is to a variable, which could have been given another function.
    fn on_slot(&mut self, index: usize, base: Register, offset: u64) -> Effect {
        let instruction = self.instructions[index];
        let mut used = self.effects.info(&instruction).used_memory().iter();
        if used.any(|each| (each.base(), each.displacement()) == (base, offset) && is_write(each.access())) {
            let stored = instruction.op1_register();
            let is_kept = instruction.mnemonic() == Mnemonic::Mov && self.is_called_next(index, stored);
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
        register.is_gpr64()
            && next.is_some_and(|next| next.is_call_near_indirect() && next.op0_register() == register)
    }
}

fn is_write(access: OpAccess) -> bool {
    !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess)
}
