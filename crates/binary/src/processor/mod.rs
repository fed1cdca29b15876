//! The interface to everything that differs between processors.
//!
//! The rest of the project decodes no instruction. It asks a [`Processor`] questions that
//! make sense for any instruction set, and gets plain values back (`answers`). To support another architecture,
//! implement the trait in a folder beside `x86_64`, and add it to [`for_architecture`].
//!
//! `weigh` decodes all the code of very large files, and the sampler must keep up with a thousand samples a second. So
//! the questions that they ask are about a whole function, and cost one dynamic call for all its instructions.

mod answers;
mod x86_64;

use std::ops::Range;

use framehop::{FrameAddress, Module};
use object::Architecture;

use crate::Executable;
use crate::image::{Image, Word};
pub use answers::{
    AddressOperand, BranchKind, CallClues, CallStack, FlowInstruction, FrameRegisters, FunctionBranch,
    FunctionBranches, Guard, Instruction, InstructionClass, JumpTable, MemoryRead, ObservedPaths, References,
    StubJump, TargetSource,
};

/// An instruction set, with its ABI.
///
/// Where a method takes `code` and `address`, the address is that of the first byte of the code. Where it takes
/// `registers`, they are the words of Linux's `user_regs_struct` for this processor, as ptrace gives them.
///
/// A branch is *fixed* if the linker chose its target, even if it goes through a register, the PLT or the GOT. It is
/// *dynamic* if the running program chooses.
pub trait Processor: Sync {
    // Unwinding.

    /// Returns an unwinder for the file whose unwind table is in `module`.
    fn unwinder(&self, module: Module<Vec<u8>>) -> Box<dyn Unwinder>;

    // A few instructions.

    /// Decodes `code` one instruction at a time. Each costs a dynamic call, so this is for short stretches.
    fn instructions<'a>(&self, code: &'a [u8], address: u64) -> Box<dyn Iterator<Item = Instruction> + 'a>;

    /// Returns the first instruction of `code` as text, with the names that `name_of` gives in place of addresses.
    fn disassemble(&self, code: &[u8], address: u64, name_of: fn(AddressOperand) -> String) -> String;

    /// Reads `code` as a PLT stub, and finds the GOT entry that it jumps through.
    fn stub_jump(&self, code: &[u8], address: u64) -> Option<StubJump>;

    /// Whether `code` starts with the end of a retpoline, which overwrites its own return address and then returns.
    fn is_retpoline_tail(&self, code: &[u8]) -> bool;

    /// Whether the instruction at `address` is part of a retpoline.
    fn is_in_retpoline(&self, executable: &Executable, address: u64) -> bool;

    // A whole function.

    /// Finds a function's calls, tail calls and jump tables from its code alone, and tells the fixed from the dynamic.
    fn function_branches(&self, executable: &Executable, function: Range<u64>) -> FunctionBranches;

    /// Reads the code around each of some calls in a function. `calls` holds their addresses.
    fn call_clues(&self, executable: &Executable, function: Range<u64>, calls: &[u64]) -> Vec<CallClues>;

    /// Tells whether each of some indirect branches in a function is fixed, given the paths that a real run took.
    /// `branches` holds their addresses.
    fn are_branches_fixed(
        &self,
        executable: &Executable,
        function: Range<u64>,
        branches: &[u64],
        observed: &ObservedPaths,
    ) -> Vec<bool>;

    /// Finds the addresses that a function's code refers to.
    fn references(&self, image: &Image, function: Range<u64>) -> References;

    /// Returns the size that a C++ deleting destructor passes to `operator delete(void *, size_t)` along with `this`,
    /// or `None` if the function does no such thing. `is_sized_delete` tells whether a call's target is that operator.
    fn deleted_size(
        &self,
        image: &Image,
        function: Range<u64>,
        is_sized_delete: &dyn Fn(Word) -> bool,
    ) -> Option<u64>;

    // A thread that is being single-stepped.

    /// Returns the address of the next instruction to execute.
    fn program_counter(&self, registers: &[u64]) -> u64;

    /// Changes a stopped thread's registers so that, once resumed, it calls `function` with three integer arguments
    /// and then goes to `return_address`. The result says what must be written to the stack for that.
    fn prepare_call(
        &self,
        registers: &mut [u64],
        function: u64,
        arguments: [u64; 3],
        return_address: u64,
    ) -> CallStack;

    /// Tells what memory the first instruction of `code` will read, when it executes with these registers.
    fn memory_read(&self, code: &[u8], registers: &[u64]) -> Option<MemoryRead>;
}

/// Unwinds the stack frames of one file's code. [`Executable::caller_registers`] describes the arguments.
pub trait Unwinder: Send {
    fn caller_registers(
        &mut self,
        executable: &Executable,
        address: FrameAddress,
        registers: FrameRegisters,
        read_stack: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<FrameRegisters>;
}

/// Returns the processor of an architecture, or `None` if it isn't supported.
pub fn for_architecture(architecture: Architecture) -> Option<&'static dyn Processor> {
    match architecture {
        Architecture::X86_64 => Some(&x86_64::X86_64),
        _ => None,
    }
}

/// Returns the processor that this program was compiled for, or `None` if it isn't supported.
pub fn host_processor() -> Option<&'static dyn Processor> {
    match std::env::consts::ARCH {
        "x86_64" => for_architecture(Architecture::X86_64),
        _ => None,
    }
}
