//! Decodes x86-64 instructions, and answers the questions that need only one or a few of them.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind, Register};

use crate::Executable;
use crate::processor::{Instruction, InstructionClass, StubJump, TargetSource};

const BITNESS: u32 = 64;

/// Decodes `code`, whose first byte is at `address`. Bytes that make no sense give an invalid instruction.
pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = iced_x86::Instruction> {
    Decoder::with_ip(BITNESS, code, address, DecoderOptions::NONE).into_iter()
}

/// Describes an instruction in terms that hold for any processor.
pub fn summarise(instruction: &iced_x86::Instruction) -> Instruction {
    Instruction {
        next_address: instruction.next_ip(),
        class: class_of(instruction),
        indirect_target: target_source(instruction),
        may_repeat: instruction.is_string_instruction(),
    }
}

fn class_of(instruction: &iced_x86::Instruction) -> InstructionClass {
    let has_only_registers = || instruction.op_kinds().all(|kind| kind == OpKind::Register);
    match instruction.mnemonic() {
        // The decoder gives `syscall` the control flow of a call too, but no `ret` belongs to that.
        Mnemonic::Call => InstructionClass::Call,
        _ if instruction.flow_control() == FlowControl::Return => InstructionClass::Return,
        Mnemonic::Nop => InstructionClass::NoOp,
        Mnemonic::Mov | Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => {
            InstructionClass::PcRelativeMove
        }
        Mnemonic::Mov if has_only_registers() => InstructionClass::RegisterCopy,
        Mnemonic::Endbr64 => InstructionClass::BranchTargetMark,
        _ => InstructionClass::Other,
    }
}

fn target_source(instruction: &iced_x86::Instruction) -> Option<TargetSource> {
    if !matches!(instruction.flow_control(), FlowControl::IndirectCall | FlowControl::IndirectBranch) {
        None
    } else if instruction.is_ip_rel_memory_operand() {
        Some(TargetSource::StaticWord(instruction.ip_rel_memory_address()))
    } else if instruction.op0_kind() == OpKind::Register || instruction.memory_index() != Register::None {
        Some(TargetSource::Computed)
    } else {
        Some(TargetSource::BehindPointer)
    }
}

/// Returns the address that an instruction names as an operand, if it may name one.
///
/// In a position-independent file, a plain number is never an address, even if it equals one by chance.
pub fn named_address(executable: &Executable, instruction: &iced_x86::Instruction) -> Option<u64> {
    if instruction.is_ip_rel_memory_operand() {
        Some(instruction.ip_rel_memory_address())
    } else if executable.has_fixed_address {
        instruction.try_immediate(1).ok()
    } else {
        None
    }
}

/// Finds the first branch in `code`. In a PLT stub, that is `jmp [rip + offset]`.
pub fn stub_jump(code: &[u8], address: u64) -> Option<StubJump> {
    let mut does_other_work = false;
    for instruction in decode(code, address) {
        if instruction.flow_control() != FlowControl::Next {
            return instruction.is_ip_rel_memory_operand().then(|| StubJump {
                got_entry: instruction.ip_rel_memory_address(),
                only_jumps: !does_other_work && instruction.is_jmp_near_indirect(),
            });
        }
        does_other_work |= instruction.mnemonic() != Mnemonic::Endbr64;
    }
    None
}
