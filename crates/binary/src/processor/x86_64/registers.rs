//! Reads and sets the registers of a stopped x86-64 thread.
//!
//! The registers come as the words of Linux's `user_regs_struct`. The constants are positions in that, and have the
//! names and the values that glibc's `<sys/reg.h>` gives them.

use iced_x86::{InstructionInfoFactory, OpAccess, Register};

use super::decode::decode;
use super::frame::RETURN_ADDRESS_BYTES;
use crate::processor::{CallStack, MemoryRead};

const R15: usize = 0;
const R14: usize = 1;
const R13: usize = 2;
const R12: usize = 3;
const RBP: usize = 4;
const RBX: usize = 5;
const R11: usize = 6;
const R10: usize = 7;
const R9: usize = 8;
const R8: usize = 9;
const RAX: usize = 10;
const RCX: usize = 11;
const RDX: usize = 12;
const RSI: usize = 13;
const RDI: usize = 14;
/// The number of the system call that the thread is in.
const ORIG_RAX: usize = 15;
const RIP: usize = 16;
const RSP: usize = 19;
const FS_BASE: usize = 21;

/// The general-purpose registers, in the order in which instructions number them.
const GENERAL_PURPOSE: [usize; 16] =
    [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15];

/// The room that is left below the stopped code's stack pointer. It covers the 128-byte red zone, which may be in use.
const STACK_GAP_BYTES: u64 = 256;
/// The ABI requires the stack pointer to be a multiple of this just before a call.
const STACK_ALIGNMENT: u64 = 16;

const READS: [OpAccess; 4] =
    [OpAccess::Read, OpAccess::CondRead, OpAccess::ReadWrite, OpAccess::ReadCondWrite];

pub fn program_counter(registers: &[u64]) -> u64 {
    registers[RIP]
}

/// Sets the registers as they would be just after a `call` to `function`.
pub fn prepare_call(registers: &mut [u64], function: u64, arguments: [u64; 3]) -> CallStack {
    let before_call = (registers[RSP] - STACK_GAP_BYTES) & !(STACK_ALIGNMENT - 1);
    let top = before_call - RETURN_ADDRESS_BYTES;
    registers[RSP] = top;
    registers[RIP] = function;
    for (register, argument) in [RDI, RSI, RDX].into_iter().zip(arguments) {
        registers[register] = argument;
    }
    // A value of -1 keeps Linux from restarting the system call in which the thread stopped.
    registers[ORIG_RAX] = u64::MAX;
    CallStack { top, needs_return_address: true }
}

/// Returns the first read that an instruction makes. An implicit one counts too, such as that of `pop` or `ret`.
pub fn memory_read(code: &[u8], registers: &[u64]) -> Option<MemoryRead> {
    let instruction = decode(code, registers[RIP]).next()?;
    let mut info_factory = InstructionInfoFactory::new();
    let accesses = info_factory.info(&instruction).used_memory();
    let read = accesses.iter().find(|memory| READS.contains(&memory.access()))?;

    let address = read.virtual_address(0, |register, _, _| value_of(register, registers))?;
    Some(MemoryRead { address, base: value_of(read.base(), registers) })
}

/// Returns the value of a general-purpose register, or the base address of a segment.
fn value_of(register: Register, registers: &[u64]) -> Option<u64> {
    if register == Register::FS {
        // Thread-local variables are reached through this segment.
        Some(registers[FS_BASE])
    } else if register.is_segment_register() {
        Some(0)
    } else if register.is_gpr() {
        Some(registers[GENERAL_PURPOSE[register.full_register().number()]])
    } else {
        None
    }
}
