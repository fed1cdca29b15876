//! The layout of an x86-64 stack frame. `call` pushes the return address, which therefore lies just below the CFA.

use gimli::{CfaRule, RegisterRule, UnwindTableRow, X86_64};

use crate::Executable;
use crate::processor::FrameLayout;

pub const RETURN_ADDRESS_BYTES: i64 = 8;

/// The frame just after a call, which holds nothing but the return address.
pub const ENTRY_FRAME: FrameLayout = FrameLayout {
    uses_frame_pointer: false,
    cfa_offset: RETURN_ADDRESS_BYTES,
    return_address_offset: -RETURN_ADDRESS_BYTES,
    saved_frame_pointer_offset: None,
};

/// Interprets a row of the unwind table, if it reckons the CFA from `rsp` or `rbp`.
pub fn layout(row: &UnwindTableRow<usize>) -> Option<FrameLayout> {
    let &CfaRule::RegisterAndOffset { register: base @ (X86_64::RSP | X86_64::RBP), offset } = row.cfa()
    else {
        return None;
    };
    let saved_at = |register| match row.register(register) {
        Some(RegisterRule::Offset(offset)) => Some(offset),
        _ => None,
    };

    // A thread's first function has no return address.
    let has_return_address = saved_at(X86_64::RA).is_some();
    has_return_address.then(|| FrameLayout {
        uses_frame_pointer: base == X86_64::RBP,
        cfa_offset: offset,
        return_address_offset: -RETURN_ADDRESS_BYTES,
        saved_frame_pointer_offset: saved_at(X86_64::RBP),
    })
}

/// Whether the function has nothing on the stack but its return address, at the instruction at `address`.
pub fn is_frameless(executable: &Executable, address: u64) -> bool {
    let frame = executable.frame_at(address);
    frame.is_some_and(|frame| !frame.uses_frame_pointer && frame.cfa_offset == RETURN_ADDRESS_BYTES)
}
