//! Follows a register back through an x86-64 function, to see whether it always holds the same constant.
//!
//! # The problem
//!
//! `call rbx` looks like dynamic dispatch, but often isn't. Rust, and C that is built without a PLT, load an entry of
//! the GOT ahead of a loop and then call the register. In the large code model, every call is to a register that holds
//! a sum of constants. The load may be far from the call, so reading the few instructions before the call isn't enough.
//!
//! # The approach
//!
//! This is constant propagation, done backwards and on demand. [`FlowGraph`] knows the predecessors of each
//! instruction. From the call, a search walks back along every path, and follows the value through moves between
//! registers and stack slots, until each path reaches the instruction that made it. If all of those make the same
//! constant, the call is fixed. A load from the GOT counts as a constant, and stands for the address of its entry.
//!
//! The code alone doesn't say where an indirect jump goes, or whether a call returns. Those edges of the graph are
//! either observed in a run under callgrind, or guessed. A guessed edge is *doubtful* if the instruction that it leads
//! to has another predecessor. A search follows doubtful edges only if the others lead to no constant.

use std::iter;
use std::ops::Range;

use iced_x86::{
    Code, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::decode::decode;
use crate::Executable;
use crate::processor::ObservedPaths;

/// The only registers that a call is taken to change. The ABI lets it change the other caller-saved registers too, but
/// compiled code reads one of those after a call only if the compiler knows that the callee preserves it.
const RESULT_REGISTERS: [Register; 2] = [Register::RAX, Register::RDX];
/// How deeply searches may nest. Each term of a sum needs a search of its own, and the address of a function in the
/// large code model is a sum of three constants.
const MAX_SEARCH_DEPTH: u8 = 4;
/// The most indirect jumps that get guessed edges. An interpreter may have thousands, and each could lead to any case
/// of any `switch` in the function.
const MAX_GUESSED_JUMPS: usize = 64;
/// How many instructions before a branch its target may be loaded.
pub const MAX_LOAD_DISTANCE: usize = 8;

/// A place that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Register),
    /// The word at an offset from the stack pointer or the frame pointer.
    StackSlot {
        base: Register,
        offset: u64,
    },
}

/// The value that is in `holder` just before the instruction with this index executes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ValueAt {
    index: usize,
    holder: Holder,
}

/// Where the value came from that a holder has just after some instruction.
enum Origin {
    /// The value was in this holder before the instruction. That is the same holder, if the instruction left it alone.
    Earlier(Holder),
    /// The value is this address, or was loaded from the GOT entry at this address.
    Constant(u64),
    Unknown,
}

/// The edges of the graph along which one step of a search goes back.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    /// The edges that aren't doubtful. They include a guessed edge that is the only way to reach its instruction.
    Certain,
    /// The guessed edges into an instruction that has several predecessors.
    Doubtful,
}

/// The control-flow graph of one function. An index is a position in `instructions`.
pub struct FlowGraph<'a> {
    pub executable: &'a Executable,
    pub function: Range<u64>,
    pub instructions: Vec<Instruction>,
    /// The indices of the instructions that can execute just before each one.
    predecessors: Vec<Vec<usize>>,
    /// Whether the edges out of calls and indirect jumps are guesses, and weren't observed in a run.
    has_guessed_edges: bool,
    is_large_model: bool,
    /// The results of earlier searches, so that many branches in one function don't each walk all of it.
    known_values: FxHashMap<ValueAt, Option<u64>>,
    /// The number of searches in progress.
    search_depth: u8,
    info_factory: InstructionInfoFactory,
}

impl<'a> FlowGraph<'a> {
    /// Builds the graph with the edges that a real run took out of calls and indirect jumps.
    pub fn observed(executable: &'a Executable, function: Range<u64>, observed: &ObservedPaths) -> Self {
        Self::new(executable, function, |instruction| {
            if instruction.flow_control() == FlowControl::IndirectBranch {
                (observed.jump_targets)(instruction.ip())
            } else if (observed.has_call_run)(instruction.ip()) {
                vec![instruction.next_ip()]
            } else {
                // A call that never ran may be one that can't return, such as a panic.
                Vec::new()
            }
        })
    }

    /// Builds the graph from the code alone.
    ///
    /// It also returns the indices of the instructions that only an indirect jump or an exception can reach. The guess
    /// is that every call returns, and that any indirect jump may lead to any of those instructions.
    pub fn guessed(executable: &'a Executable, function: Range<u64>) -> (Self, Vec<usize>) {
        let mut flow = Self::new(executable, function, |instruction| {
            if instruction.mnemonic() == Mnemonic::Call { vec![instruction.next_ip()] } else { Vec::new() }
        });
        flow.has_guessed_edges = true;

        let mut indirect_targets = Vec::new();
        let mut follows_padding = false;
        for (index, instruction) in flow.instructions.iter().enumerate().skip(1) {
            // Padding is never executed, so it doesn't lead to the instruction after it.
            if follows_padding {
                flow.predecessors[index].retain(|&predecessor| predecessor != index - 1);
            }
            let is_unreached = flow.predecessors[index].is_empty();
            let is_padding = is_unreached && matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
            if is_unreached && !is_padding {
                indirect_targets.push(index);
            }
            follows_padding = is_padding;
        }

        let all_jumps = flow.instructions.iter().positions(Instruction::is_jmp_near_indirect);
        let jumps = all_jumps.take(MAX_GUESSED_JUMPS).collect_vec();
        for &target in &indirect_targets {
            flow.predecessors[target].clone_from(&jumps);
        }
        (flow, indirect_targets)
    }

    /// Decodes a function. `other_successors` gives the addresses that can follow an instruction whose own operands
    /// don't tell, such as a call, a return or an indirect jump.
    fn new(
        executable: &'a Executable,
        function: Range<u64>,
        other_successors: impl Fn(&Instruction) -> Vec<u64>,
    ) -> Self {
        let code = executable.code_from(function.start).unwrap_or_default();
        let instructions = decode(code, function.start)
            .take_while(|instruction| instruction.ip() < function.end)
            .collect_vec();
        let mut flow = Self {
            executable,
            function,
            predecessors: vec![Vec::new(); instructions.len()],
            has_guessed_edges: false,
            is_large_model: instructions.iter().any(is_sign_of_large_model),
            instructions,
            known_values: FxHashMap::default(),
            search_depth: 0,
            info_factory: InstructionInfoFactory::new(),
        };

        for (index, instruction) in flow.instructions.iter().enumerate() {
            let successors = match instruction.flow_control() {
                FlowControl::Next => vec![instruction.next_ip()],
                FlowControl::ConditionalBranch => {
                    vec![instruction.next_ip(), instruction.near_branch_target()]
                }
                FlowControl::UnconditionalBranch => vec![instruction.near_branch_target()],
                _ => other_successors(instruction),
            };
            for address in successors {
                if let Some(successor) = flow.index_of(address) {
                    flow.predecessors[successor].push(index);
                }
            }
        }
        flow
    }

    /// Returns the index of the instruction that starts at `address`.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, Instruction::ip).ok()
    }

    /// Whether execution can come to an instruction from anywhere but the one before it.
    pub fn is_branched_to(&self, index: usize) -> bool {
        self.predecessors[index].iter().any(|predecessor| predecessor + 1 != index)
    }

    /// Returns the address of the function that an indirect branch always goes to, or of the GOT entry that it always
    /// takes its target from. Returns `None` if the target may vary at run time.
    pub fn fixed_target(&mut self, index: usize) -> Option<u64> {
        let branch = self.instructions[index];
        if branch.op0_kind() == OpKind::Register {
            return self.constant_in_register(index, branch.op0_register());
        }
        match stack_slot(&branch) {
            Some(slot) if self.is_large_model => self.constant_in(index, slot),
            Some(_) => None,
            None => self.got_entry_operand(index),
        }
    }

    /// Returns the value of an instruction's operand, if it is constant. As in [`Self::constant_in_register`], a word
    /// of the GOT is given as the address of its entry.
    pub fn constant_operand(&mut self, index: usize, operand: u32) -> Option<u64> {
        let instruction = self.instructions[index];
        match instruction.op_kind(operand) {
            OpKind::Register => self.constant_in_register(index, instruction.op_register(operand)),
            OpKind::Memory => self.got_entry_operand(index),
            _ => instruction.try_immediate(operand).ok(),
        }
    }

    /// Returns the indices of the instructions that run from `start` on, if no conditional jump is taken. The path ends
    /// where control leaves the function, or goes to a place that the code doesn't name.
    pub fn straight_path(&self, start: usize) -> impl Iterator<Item = usize> {
        let first = (start < self.instructions.len()).then_some(start);
        iter::successors(first, |&index| {
            let instruction = &self.instructions[index];
            match instruction.flow_control() {
                FlowControl::UnconditionalBranch => self.index_of(instruction.near_branch_target()),
                FlowControl::Return | FlowControl::IndirectBranch | FlowControl::Exception => None,
                _ => self.index_of(instruction.next_ip()),
            }
        })
    }

    /// Returns the address of an instruction's memory operand, if that is an entry of the GOT.
    fn got_entry_operand(&mut self, index: usize) -> Option<u64> {
        self.constant_operand_address(index).filter(|&address| self.executable.is_in_got(address))
    }

    /// Returns the address of an instruction's memory operand, if that is always the same.
    fn constant_operand_address(&mut self, index: usize) -> Option<u64> {
        let instruction = self.instructions[index];
        if instruction.is_ip_rel_memory_operand() {
            return Some(instruction.ip_rel_memory_address());
        }
        if !self.is_large_model || instruction.memory_index_scale() > 1 {
            return None;
        }

        let mut address = instruction.memory_displacement64();
        for register in [instruction.memory_base(), instruction.memory_index()] {
            if register != Register::None {
                address = address.wrapping_add(self.constant_in_register(index, register)?);
            }
        }
        Some(address)
    }

    /// Returns the constant that every path to an instruction leaves in `register`, if they all agree on one.
    pub fn constant_in_register(&mut self, index: usize, register: Register) -> Option<u64> {
        self.constant_in(index, Holder::Register(register.full_register()))
    }

    /// Runs a search, and remembers its result.
    fn constant_in(&mut self, index: usize, holder: Holder) -> Option<u64> {
        let start = ValueAt { index, holder };
        let mut visited = FxHashSet::from_iter([start]);

        self.search_depth += 1;
        let constant =
            if self.search_depth <= MAX_SEARCH_DEPTH { self.search(start, &mut visited) } else { None };
        self.search_depth -= 1;

        if constant.is_some() {
            self.known_values.extend(visited.into_iter().map(|value| (value, constant)));
        } else if self.search_depth == 0 {
            // A nested search may have failed only for lack of depth, so its failure isn't remembered.
            self.known_values.insert(start, None);
        }
        constant
    }

    /// Walks back from `start` along every path. It fails as soon as one path ends in something that isn't a constant,
    /// or two end in different constants.
    fn search(&mut self, start: ValueAt, visited: &mut FxHashSet<ValueAt>) -> Option<u64> {
        let mut pending = vec![start];
        // The values that have doubtful edges still to follow, should the certain ones lead to no constant.
        let mut postponed = Vec::new();
        let mut found = None;

        loop {
            let (value, edges) = if let Some(value) = pending.pop() {
                (value, Edges::Certain)
            } else if found.is_none() {
                (postponed.pop()?, Edges::Doubtful)
            } else {
                return found;
            };

            if let Some(&known) = self.known_values.get(&value) {
                found = Some(agreed_constant(found, known?)?);
                continue;
            }
            let is_argument = value.index == 0;
            if is_argument {
                return None;
            }

            if edges == Edges::Certain && !self.predecessors_along(value.index, Edges::Doubtful).is_empty() {
                postponed.push(value);
            }
            for predecessor in self.predecessors_along(value.index, edges) {
                match self.origin(predecessor, value.holder) {
                    Origin::Earlier(holder) => {
                        let earlier = ValueAt { index: predecessor, holder };
                        if visited.insert(earlier) {
                            pending.push(earlier);
                        }
                    }
                    Origin::Constant(constant) => found = Some(agreed_constant(found, constant)?),
                    Origin::Unknown => return None,
                }
            }
        }
    }

    fn predecessors_along(&self, index: usize, edges: Edges) -> Vec<usize> {
        let is_wanted =
            |&predecessor: &usize| self.is_doubtful(predecessor, index) == (edges == Edges::Doubtful);
        self.predecessors[index].iter().copied().filter(is_wanted).collect()
    }

    /// Whether an edge is a guess, and leads to an instruction that has another predecessor.
    ///
    /// Such an edge may not exist. The target of a branch may merely lie after a call that never returns. Likewise, of
    /// several indirect jumps, only one may really lead to a given case of a `switch`.
    fn is_doubtful(&self, from: usize, to: usize) -> bool {
        let source = &self.instructions[from];
        let is_guess = source.mnemonic() == Mnemonic::Call || source.is_jmp_near_indirect();
        self.has_guessed_edges && is_guess && self.predecessors[to].len() > 1
    }

    /// Walks back over the last `steps` that made the value of `register`, and returns the index after the earliest.
    pub fn start_of_loads(&mut self, index: usize, register: Register, steps: usize) -> usize {
        let mut needed_register = register;
        let mut steps_left = steps;
        let mut start = index;
        for earlier in (index.saturating_sub(MAX_LOAD_DISTANCE)..index).rev() {
            let instruction = self.instructions[earlier];
            if steps_left == 0 || instruction.flow_control() != FlowControl::Next {
                break;
            }
            if self.writes_register(earlier, needed_register) {
                start = earlier + 1;
                steps_left -= 1;
                if instruction.op1_kind() == OpKind::Memory {
                    needed_register = instruction.memory_base();
                }
            }
        }
        start
    }

    /// Whether the instruction with this index may write to `register`, which must be a full 64-bit one.
    pub fn writes_register(&mut self, index: usize, register: Register) -> bool {
        let instruction = &self.instructions[index];
        if instruction.mnemonic() == Mnemonic::Call {
            return RESULT_REGISTERS.contains(&register);
        }
        let uses = self.info_factory.info(instruction).used_registers();
        uses.iter().any(|used| used.register().full_register() == register && is_write(used.access()))
    }

    /// Tells where the value came from that `holder` has just after the instruction with this index.
    fn origin(&mut self, index: usize, holder: Holder) -> Origin {
        match holder {
            Holder::Register(register) => self.origin_of_register(index, register),
            Holder::StackSlot { base, offset } => self.origin_of_slot(index, base, offset),
        }
    }

    fn origin_of_register(&mut self, index: usize, register: Register) -> Origin {
        if !self.writes_register(index, register) {
            return Origin::Earlier(Holder::Register(register));
        }
        let instruction = self.instructions[index];
        let constant = match (instruction.mnemonic(), instruction.op1_kind()) {
            (Mnemonic::Mov, OpKind::Register) => {
                return Origin::Earlier(Holder::Register(instruction.op1_register().full_register()));
            }
            (Mnemonic::Mov, OpKind::Memory) => match stack_slot(&instruction) {
                Some(slot) => return Origin::Earlier(slot),
                None => self.got_entry_operand(index),
            },
            // A linker may relax a load from the GOT into one of these two, which give the address itself.
            (Mnemonic::Mov, _) => instruction.try_immediate(1).ok(),
            (Mnemonic::Lea, _) => self.constant_operand_address(index),
            (Mnemonic::Add, _) if self.is_large_model => self.constant_sum(index, register),
            _ => None,
        };
        constant.map_or(Origin::Unknown, Origin::Constant)
    }

    /// Returns the result of an `add` to `register`, if both of its terms are constants.
    fn constant_sum(&mut self, index: usize, register: Register) -> Option<u64> {
        let instruction = self.instructions[index];
        let source = match instruction.op1_kind() {
            OpKind::Register => Holder::Register(instruction.op1_register()),
            _ => stack_slot(&instruction)?,
        };
        let added = self.constant_in(index, source)?;
        Some(added.wrapping_add(self.constant_in_register(index, register)?))
    }

    /// Follows a value into a stack slot only where the compiler has spilled it there.
    ///
    /// A debug build of Rust spills a function's address just before calling it, and reloads it for a later call to the
    /// same function. The large code model spills any address. Any other store is to a variable, which could have been
    /// given another function.
    fn origin_of_slot(&mut self, index: usize, base: Register, offset: u64) -> Origin {
        let instruction = self.instructions[index];
        let accesses = self.info_factory.info(&instruction).used_memory();
        let writes_slot = accesses.iter().any(|memory| {
            memory.base() == base && memory.displacement() == offset && is_write(memory.access())
        });

        if writes_slot {
            let stored = instruction.op1_register();
            let is_spill = instruction.mnemonic() == Mnemonic::Mov
                && stored.is_gpr64()
                && (self.is_large_model || self.is_called_next(index, stored));
            if is_spill { Origin::Earlier(Holder::Register(stored)) } else { Origin::Unknown }
        } else if base == Register::RBP && self.writes_register(index, base) {
            Origin::Unknown
        } else {
            Origin::Earlier(Holder::StackSlot { base, offset })
        }
    }

    /// Whether the first branch after an instruction is a call to `register`, with no change to the register between.
    fn is_called_next(&mut self, index: usize, register: Register) -> bool {
        for later in index + 1..self.instructions.len() {
            let instruction = self.instructions[later];
            if instruction.flow_control() != FlowControl::Next || self.writes_register(later, register) {
                return instruction.is_call_near_indirect() && instruction.op0_register() == register;
            }
        }
        false
    }
}

/// Returns `constant`, unless a different one has been found before.
fn agreed_constant(found: Option<u64>, constant: u64) -> Option<u64> {
    found.is_none_or(|earlier| earlier == constant).then_some(constant)
}

/// Whether an instruction moves a 64-bit immediate that would fit in 32 bits.
///
/// A compiler would choose the shorter form, so only a linker that fills in an offset leaves such an instruction.
fn is_sign_of_large_model(instruction: &Instruction) -> bool {
    instruction.code() == Code::Mov_r64_imm64 && i32::try_from(instruction.immediate64() as i64).is_ok()
}

/// Returns an instruction's memory operand, if that is on the stack.
fn stack_slot(instruction: &Instruction) -> Option<Holder> {
    let base = instruction.memory_base();
    let is_on_stack =
        matches!(base, Register::RSP | Register::RBP) && instruction.memory_index() == Register::None;
    is_on_stack.then(|| Holder::StackSlot { base, offset: instruction.memory_displacement64() })
}

fn is_write(access: OpAccess) -> bool {
    !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess)
}
