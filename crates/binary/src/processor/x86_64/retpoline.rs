//! Recognises retpolines by their bytes.
//!
//! A retpoline is a defence against Spectre v2. It makes an indirect branch with a `ret`, so that the branch target
//! buffer (BTB) plays no part. A jump to the address in `rax` becomes:
//!
//! ```text
//! thunk:  call tail
//! trap:   pause              ; Only speculation comes here.
//!         jmp trap
//! tail:   mov [rsp], rax     ; This overwrites the return address that `call` pushed.
//!         ret
//! ```
//!
//! Code either calls or jumps to such a thunk, or has one inlined.

use iced_x86::Register;

use super::decode::decode;
use crate::Executable;

// The tail's `mov` is a REX prefix, an opcode, a ModRM byte and a SIB byte.
const REX_W: u8 = 0x48;
/// The prefix for a source from `r8` to `r15`.
const REX_WR: u8 = 0x4c;
const MOV_TO_MEMORY: u8 = 0x89;
/// The bits of the ModRM byte that describe the destination. The others name the source register.
const MODRM_DESTINATION_MASK: u8 = 0xc7;
const MODRM_SIB_FOLLOWS: u8 = 0x04;
const SIB_RSP: u8 = 0x24;
const MOV_BYTES: u64 = 4;
const RET: u8 = 0xc3;

/// The opcode of `call` with a 32-bit displacement.
const CALL: u8 = 0xe8;
const CALL_BYTES: u64 = 5;

/// Whether `code` starts with `mov [rsp], register; ret`.
pub fn is_tail(code: &[u8]) -> bool {
    let [REX_W | REX_WR, MOV_TO_MEMORY, modrm, SIB_RSP, RET, ..] = code else { return false };
    modrm & MODRM_DESTINATION_MASK == MODRM_SIB_FOLLOWS
}

/// Returns the register that holds the target, if a retpoline's tail starts at `address`.
pub fn tail_register(executable: &Executable, address: u64) -> Option<Register> {
    let code = executable.code_from(address).filter(|code| is_tail(code))?;
    Some(decode(code, address).next()?.op1_register())
}

/// Returns the register that holds the target, if a whole retpoline starts at `address`.
pub fn thunk_register(executable: &Executable, address: u64) -> Option<Register> {
    let [CALL, distance, 0, 0, 0, ..] = executable.code_from(address)? else { return None };
    tail_register(executable, address + CALL_BYTES + u64::from(*distance))
}

/// Returns the number of words on top of the return address, if `address` is a retpoline's `call`, `mov` or `ret`.
pub fn words_pushed_at(executable: &Executable, address: u64) -> Option<u64> {
    let starts_tail = |address| tail_register(executable, address).is_some();
    if starts_tail(address) || starts_tail(address.wrapping_sub(MOV_BYTES)) {
        // The thunk's own call has pushed a second return address.
        return Some(1);
    }
    thunk_register(executable, address).map(|_| 0)
}
