//! The values that a [`Processor`](super::Processor) takes and returns. None of them depends on an instruction set.
//!
//! They come in the order of the trait's methods: loading and unwinding, single instructions, whole functions, and
//! single-stepping. The trait explains what *fixed* and *dynamic* mean for a branch.

/// The registers that it takes to unwind a stack frame.
#[derive(Clone, Copy)]
pub struct FrameRegisters {
    pub instruction_pointer: u64,
    pub stack_pointer: u64,
    pub frame_pointer: u64,
}

/// What can be said of one instruction, without reading those around it.
#[derive(Clone, Copy)]
pub struct Instruction {
    /// The address of the instruction that lies after this one. A call returns there.
    pub next_address: u64,
    pub class: InstructionClass,
    /// Where the target comes from, if this is an indirect call or an indirect jump.
    pub indirect_target: Option<TargetSource>,
    /// Whether it may repeat itself, and stop a single-stepped thread after each repeat, as x86's `rep movsb` does.
    pub may_repeat: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionClass {
    /// A direct or an indirect call of a function. A system call is not one.
    Call,
    Return,
    NoOp,
    /// A move or an address computation whose operand is at a fixed distance from the instruction.
    PcRelativeMove,
    /// A copy from one register to another.
    RegisterCopy,
    /// A mark that an indirect branch may land here, such as `endbr64`. It does nothing else.
    BranchTargetMark,
    Other,
}

/// Where an indirect branch gets its target.
#[derive(Clone, Copy, PartialEq)]
pub enum TargetSource {
    /// The word at this address, which is an entry of the GOT or a global function pointer.
    StaticWord(u64),
    /// A register, or memory at an address with an index register. Earlier instructions may have put constants in
    /// those, so only the whole function shows whether the branch is fixed.
    Computed,
    /// The word at an offset from a pointer, such as a slot of a vtable.
    BehindPointer,
}

/// An address that an instruction refers to, for which a listing shows a name.
pub enum AddressOperand {
    /// The target of a direct branch, with the address of the branch itself.
    BranchTarget { branch: u64, target: u64 },
    /// Data at a fixed distance from the instruction.
    Data(u64),
}

/// The jump that ends a PLT stub.
pub struct StubJump {
    /// The address of the word that holds the jump's target.
    pub got_entry: u64,
    /// Whether the code does nothing but jump. It then passes all its arguments on unchanged.
    pub only_jumps: bool,
}

/// A function's instructions and its branches. An index is a position in `instructions`.
pub struct FunctionBranches {
    /// Every instruction, sorted by address.
    pub instructions: Vec<FlowInstruction>,
    /// The calls, the dynamic jumps, and the fixed jumps that leave the function, sorted by address.
    pub branches: Vec<FunctionBranch>,
    /// The jump tables, sorted by their own addresses. Each has at least one case.
    pub jump_tables: Vec<JumpTable>,
    /// The indices of the instructions that no direct path and no jump table leads to, other than padding. Only a
    /// computed goto or an exception can reach them.
    pub unexplained_targets: Vec<usize>,
    /// The tests by which the compiler avoids a dynamic call, sorted by address.
    pub guards: Vec<Guard>,
}

/// A test for the likeliest target of a dynamic call, which is then called directly or inlined. gcc calls this
/// speculative devirtualisation, and LLVM calls it indirect call promotion.
pub struct Guard {
    /// The index just after the first of the loads that find the value to be tested.
    pub wait_start: usize,
    /// The index of the conditional jump that ends the test.
    pub jump: usize,
    /// The index at which the code for the expected target starts, if that is within the function.
    pub expected_path: Option<usize>,
    /// The index at which the code for any other target starts, if that is within the function.
    pub other_path: Option<usize>,
    /// The address of the expected function or vtable, or of its GOT entry, if that is known.
    pub expected: Option<u64>,
}

/// What the code around one call shows about its purpose. It is read for the calls of allocators and of casts.
#[derive(Default)]
pub struct CallClues {
    /// The first two arguments, where they are constants. A value from the GOT is given as the address of its entry.
    pub constant_arguments: [Option<u64>; 2],
    /// The addresses that the code uses while it fills in the memory that the call has returned.
    pub stored_addresses: Vec<u64>,
    /// The target of the first fixed call that gets that memory as its first argument, as a constructor does.
    pub receiver: Option<u64>,
    /// The addresses that the code uses shortly before or after the call, with the nearest first.
    pub nearby_addresses: Vec<u64>,
    /// Whether the call follows a dynamic call through a table, and a read of that table's second word. That is how
    /// Rust drops a trait object, and then finds the size to free.
    pub follows_trait_object_drop: bool,
}

/// An instruction's place in the control flow of its function.
pub struct FlowInstruction {
    pub address: u64,
    pub next_address: u64,
    /// Whether execution always goes straight on to the next instruction, with no branch, call or trap.
    pub falls_through: bool,
    /// Whether execution can come here from anywhere but the instruction before.
    pub is_branched_to: bool,
    /// Whether one of its operands is in memory, so that it may have to wait for a cache miss.
    pub accesses_memory: bool,
    /// Whether it only marks that an indirect branch may land here.
    pub is_branch_target_mark: bool,
}

pub struct FunctionBranch {
    pub index: usize,
    /// The index just after the earlier of the two steps that made a dynamic branch's target, such as the loads
    /// of a vtable pointer and of its slot. If there are no such steps nearby, or the branch is fixed, it is `index`.
    pub target_wait_start: usize,
    pub kind: BranchKind,
}

/// What a branch does. The target of a fixed one is the address of a function, of a PLT stub or of a GOT entry.
#[derive(Clone, Copy, PartialEq)]
pub enum BranchKind {
    /// A call that isn't dynamic. It has no target if it is of a form that compilers don't use, such as a far call.
    FixedCall {
        target: Option<u64>,
    },
    /// A tail call, or a jump to another part of the function that lies apart from it.
    FixedJump {
        target: u64,
    },
    DynamicCall,
    /// A dynamic tail call that is made through a retpoline.
    RetpolineTailCall,
    /// A jump through the jump table at this position in [`FunctionBranches::jump_tables`].
    TableJump {
        table: usize,
    },
    /// Any other dynamic jump: a computed goto, or a tail call. It can be a tail call only if the function has nothing
    /// left on the stack, which is what `is_frameless` says.
    DynamicJump {
        is_frameless: bool,
    },
}

/// The table of targets that a `switch` or a `match` was compiled to.
pub struct JumpTable {
    /// The index of the first jump that uses the table.
    pub first_jump: usize,
    /// The indices of the instructions that the table leads to, sorted and without duplicates.
    pub cases: Vec<usize>,
}

/// What a real run showed about the paths through a function, where its code alone doesn't tell.
pub struct ObservedPaths<'a> {
    /// Returns the addresses that the indirect jump at this address went to.
    pub jump_targets: &'a dyn Fn(u64) -> Vec<u64>,
    /// Tells whether the call at this address ever ran.
    pub has_call_run: &'a dyn Fn(u64) -> bool,
}

/// The addresses that one function refers to.
pub struct References {
    /// The addresses outside the function that it branches to or computes, sorted and without duplicates.
    pub taken: Vec<u64>,
    /// The absolute addresses that it uses as the start of an array.
    pub indexed: Vec<u64>,
}

/// The stack of a call that a tracer makes in another process.
pub struct CallStack {
    /// The stack pointer as the function is entered.
    pub top: u64,
    /// Whether the tracer must store the return address at `top`. Otherwise it has been put in a register.
    pub needs_return_address: bool,
}

/// A read of memory that an instruction is about to make.
pub struct MemoryRead {
    pub address: u64,
    /// The value of the base register, if the address is computed from one.
    pub base: Option<u64>,
}
