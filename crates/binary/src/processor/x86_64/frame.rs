//! Unwinds x86-64 stack frames with `framehop`, except in the two kinds of code that the unwind table gets wrong.
//!
//! Some linkers write no unwind table for the PLT, and a retpoline moves its own return address. In both, the return
//! address is at a known distance from the stack pointer.

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module, Unwinder as _};

use super::retpoline;
use crate::Executable;
use crate::processor::{FrameRegisters, Unwinder};

pub const RETURN_ADDRESS_BYTES: u64 = 8;

pub struct FrameUnwinder {
    unwinder: UnwinderX86_64<Vec<u8>>,
    cache: CacheX86_64,
}

impl FrameUnwinder {
    pub fn new(module: Module<Vec<u8>>) -> Self {
        let mut unwinder = UnwinderX86_64::new();
        unwinder.add_module(module);
        Self { unwinder, cache: CacheX86_64::new() }
    }
}

impl Unwinder for FrameUnwinder {
    fn caller_registers(
        &mut self,
        executable: &Executable,
        address: FrameAddress,
        registers: FrameRegisters,
        read_stack: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<FrameRegisters> {
        let FrameRegisters { instruction_pointer, stack_pointer, frame_pointer } = registers;

        if let FrameAddress::InstructionPointer(address) = address
            && let Some(words) = words_above_return_address(executable, address)
        {
            let slot = stack_pointer.checked_add(words * RETURN_ADDRESS_BYTES)?;
            return Some(FrameRegisters {
                instruction_pointer: read_stack(slot)?,
                stack_pointer: slot + RETURN_ADDRESS_BYTES,
                frame_pointer,
            });
        }

        let mut caller = UnwindRegsX86_64::new(instruction_pointer, stack_pointer, frame_pointer);
        let mut read = |address| read_stack(address).ok_or(());
        let return_address =
            self.unwinder.unwind_frame(address, &mut caller, &mut self.cache, &mut read).ok()??;
        Some(FrameRegisters {
            instruction_pointer: return_address,
            stack_pointer: caller.sp(),
            frame_pointer: caller.bp(),
        })
    }
}

/// Returns the number of words that lie on top of the return address, if `address` is in the PLT or a retpoline.
fn words_above_return_address(executable: &Executable, address: u64) -> Option<u64> {
    if executable.plt_section_at(address).is_some() {
        return Some(0);
    }
    retpoline::words_pushed_at(executable, address)
}

/// Whether the function has nothing on the stack but its return address, at the instruction at `address`.
///
/// This unwinds a made-up stack, and checks that doing so pops exactly one word.
pub fn is_frameless(executable: &Executable, address: u64) -> bool {
    let made_up =
        FrameRegisters { instruction_pointer: address, stack_pointer: 1 << 20, frame_pointer: 1 << 30 };
    let caller = executable.caller_registers(address, false, made_up, &|_| Some(1));
    caller.is_some_and(|caller| caller.stack_pointer == made_up.stack_pointer + RETURN_ADDRESS_BYTES)
}
