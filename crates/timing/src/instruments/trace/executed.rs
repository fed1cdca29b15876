//! What the stepper records about each instruction that it sees execute.

use crate::data::{InstructionKind, LoadTarget};

/// Enough bytes for any one instruction. The longest, on x86-64, has 15.
pub type InstructionBytes = [u8; 16];

pub struct ExecutedInstruction {
    pub(super) address: u64,
    /// The machine code that starts at `address`, from which a listing is disassembled.
    pub(super) code: InstructionBytes,
    pub(super) kind: InstructionKind,
    /// The number of calls in progress, not counting that of the traced function itself.
    pub(super) depth: u8,
    /// Where the instruction went, if it is an indirect branch.
    pub(super) indirect_target: Option<u64>,
    pub(super) load: Option<ObservedLoad>,
}

/// A read of memory.
pub struct ObservedLoad {
    pub address: u64,
    /// The word that was at the address.
    pub value: u64,
    /// The value of the base register, if the address was computed from one.
    pub base: Option<u64>,
    /// What was read. The stepper tells only the stack from the rest, and the module `label` tells the rest apart.
    pub label: LoadTarget,
}
