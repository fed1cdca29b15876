//! Reads the size of a C++ class out of the x86-64 code of its deleting destructor.
//!
//! That destructor ends with `operator delete(this, sizeof(Class))`. It gets `this` in `rdi`, and makes the call with
//! `this` in `rdi` again and a constant in `rsi`. It may delete its members in the same way first, so `this` has to be
//! followed through registers and the stack. The instructions are read in the order that they lie, ignoring branches.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

use super::decode::decode;
use crate::{Image, Word};

/// The search gives up after this many instructions.
const MAX_INSTRUCTIONS: usize = 10_000;
/// The registers that a call is taken to overwrite.
const CALLER_SAVED: [Register; 7] =
    [Register::RAX, Register::RCX, Register::RDX, Register::RSI, Register::RDI, Register::R8, Register::R9];
const FIRST_ARGUMENT: ValueLocation = ValueLocation { register: Register::RDI, offset: None };
const SECOND_ARGUMENT: ValueLocation = ValueLocation { register: Register::RSI, offset: None };

/// A register, or the memory at an offset from the address in that register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ValueLocation {
    register: Register,
    offset: Option<u64>,
}

pub fn deleted_size(
    image: &Image,
    function: Range<u64>,
    is_sized_delete: &dyn Fn(Word) -> bool,
) -> Option<u64> {
    let mut copies_of_this = FxHashSet::from_iter([FIRST_ARGUMENT]);
    // The constant in the second argument's register, if it holds one.
    let mut size = None;

    for instruction in decode(image.bytes_in(function.clone()), function.start).take(MAX_INSTRUCTIONS) {
        if copies_of_this.is_empty() {
            break;
        }
        let mnemonic = instruction.mnemonic();
        if matches!(mnemonic, Mnemonic::Call | Mnemonic::Jmp)
            && size.is_some()
            && copies_of_this.contains(&FIRST_ARGUMENT)
            && branch_target(image, &instruction).is_some_and(is_sized_delete)
        {
            return size;
        }

        match mnemonic {
            Mnemonic::Call => {
                copies_of_this.retain(|location| !CALLER_SAVED.contains(&location.register));
                size = None;
            }
            // These don't write their first operand.
            Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push => {}
            // The code that follows a return is reached from before its pops, where the registers still held `this`.
            Mnemonic::Pop => {}
            _ => {
                let Some(written) = operand_location(&instruction, 0) else { continue };
                let is_move = mnemonic == Mnemonic::Mov;
                if is_move
                    && operand_location(&instruction, 1).is_some_and(|read| copies_of_this.contains(&read))
                {
                    copies_of_this.insert(written);
                } else {
                    copies_of_this.remove(&written);
                }
                if written == SECOND_ARGUMENT {
                    size = if is_move { instruction.try_immediate(1).ok() } else { None };
                }
            }
        }
    }
    None
}

fn operand_location(instruction: &Instruction, operand: u32) -> Option<ValueLocation> {
    match instruction.op_kind(operand) {
        OpKind::Register => {
            Some(ValueLocation { register: instruction.op_register(operand).full_register(), offset: None })
        }
        OpKind::Memory => Some(ValueLocation {
            register: instruction.memory_base(),
            offset: Some(instruction.memory_displacement64()),
        }),
        _ => None,
    }
}

/// Returns the target of a branch that is direct or goes through the GOT. Any other has the address 0.
fn branch_target<'a>(image: &Image<'a>, branch: &Instruction) -> Option<Word<'a>> {
    if branch.is_ip_rel_memory_operand() {
        image.word(branch.memory_displacement64())
    } else {
        Some(Word::Address(branch.near_branch_target()))
    }
}
