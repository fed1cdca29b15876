//! x86-64 with the System V ABI, decoded by the `iced_x86` crate.
//!
//! This file only routes each of [`Processor`]'s questions to the module that answers it. Two terms recur:
//!
//! - A *RIP-relative* operand is at a fixed distance from its instruction. Position-independent code reaches the GOT
//!   and its own data in that way.
//! - The *large code model* (`-mcmodel=large`) doesn't assume that anything is within 2 GiB. It builds each address in
//!   a register, so every call is indirect.

mod branches;
mod call_clues;
mod decode;
mod destructor;
mod disassemble;
mod flow;
mod frame;
mod guard;
mod jump_table;
mod references;
mod registers;
mod retpoline;

use std::ops::Range;

use framehop::Module;

use super::{
    AddressOperand, CallClues, CallStack, FunctionBranches, Instruction, MemoryRead, ObservedPaths,
    Processor, References, StubJump, Unwinder,
};
use crate::{Executable, Image, Word};
use flow::FlowGraph;

pub struct X86_64;

impl Processor for X86_64 {
    fn unwinder(&self, module: Module<Vec<u8>>) -> Box<dyn Unwinder> {
        Box::new(frame::FrameUnwinder::new(module))
    }

    fn instructions<'a>(&self, code: &'a [u8], address: u64) -> Box<dyn Iterator<Item = Instruction> + 'a> {
        Box::new(decode::decode(code, address).map(|instruction| decode::summarise(&instruction)))
    }

    fn disassemble(&self, code: &[u8], address: u64, name_of: fn(AddressOperand) -> String) -> String {
        disassemble::disassemble(code, address, name_of)
    }

    fn stub_jump(&self, code: &[u8], address: u64) -> Option<StubJump> {
        decode::stub_jump(code, address)
    }

    fn is_retpoline_tail(&self, code: &[u8]) -> bool {
        retpoline::is_tail(code)
    }

    fn is_in_retpoline(&self, executable: &Executable, address: u64) -> bool {
        retpoline::words_pushed_at(executable, address).is_some()
    }

    fn function_branches(&self, executable: &Executable, function: Range<u64>) -> FunctionBranches {
        branches::find(executable, function)
    }

    fn call_clues(&self, executable: &Executable, function: Range<u64>, calls: &[u64]) -> Vec<CallClues> {
        let (mut flow, _) = FlowGraph::guessed(executable, function);
        calls.iter().map(|&call| call_clues::find(&mut flow, call).unwrap_or_default()).collect()
    }

    fn are_branches_fixed(
        &self,
        executable: &Executable,
        function: Range<u64>,
        branches: &[u64],
        observed: &ObservedPaths,
    ) -> Vec<bool> {
        let mut flow = FlowGraph::observed(executable, function, observed);
        let is_fixed =
            |&branch| flow.index_of(branch).is_some_and(|index| flow.fixed_target(index).is_some());
        branches.iter().map(is_fixed).collect()
    }

    fn references(&self, image: &Image, function: Range<u64>) -> References {
        references::find(image, function)
    }

    fn deleted_size(
        &self,
        image: &Image,
        function: Range<u64>,
        is_sized_delete: &dyn Fn(Word) -> bool,
    ) -> Option<u64> {
        destructor::deleted_size(image, function, is_sized_delete)
    }

    fn program_counter(&self, registers: &[u64]) -> u64 {
        registers::program_counter(registers)
    }

    fn prepare_call(
        &self,
        registers: &mut [u64],
        function: u64,
        arguments: [u64; 3],
        _return_address: u64,
    ) -> CallStack {
        registers::prepare_call(registers, function, arguments)
    }

    fn memory_read(&self, code: &[u8], registers: &[u64]) -> Option<MemoryRead> {
        registers::memory_read(code, registers)
    }
}
