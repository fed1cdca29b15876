//! A system call as it appears in the registers of x86-64, and the results that mean that it was interrupted.
//!
//! Stopping a thread with ptrace interrupts the call that it is blocked in, and the program could then see an `EINTR`
//! or a short count that it would never get alone. The `repair` module prevents that. It uses this module to read the
//! call from the thread's registers, and to have the kernel make it again.

use super::ptrace::Registers;

/// The kernel's own results for an interrupted call, from include/linux/errno.h. A tracer sees them, and a program
/// doesn't: the kernel either makes the call again, or turns them into `EINTR` because a signal's handler is to run.
const ERESTARTSYS: i64 = -512;
const ERESTARTNOINTR: i64 = -513;
pub const ERESTARTNOHAND: i64 = -514;
pub const EINTR: i64 = -libc::EINTR as i64;

/// The libc crate has no number for this call.
pub const SYS_IO_PGETEVENTS: i64 = 333;

/// A function may use this many bytes below the stack pointer without moving it (System V ABI, section 3.2.2).
pub const RED_ZONE_BYTES: u64 = 128;

/// The code segment of 64-bit programs, `__USER_CS`. The calls of 32-bit programs have other numbers.
const CODE_SEGMENT_64: u64 = 0x33;

/// The value of `orig_rax` in a thread that entered the kernel for another reason than a system call. A tracer
/// also writes it there to make the result in `rax` final, since the kernel then has no call to restart.
pub const NO_CALL: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
pub struct SystemCall {
    pub number: i64,
    pub arguments: [u64; 6],
}

impl SystemCall {
    /// Returns the 64-bit call from which a stopped thread is about to return, with its result in `rax`.
    pub fn returning(registers: &Registers) -> Option<Self> {
        // The `syscall` instruction saves its return address in `rcx`. If `rip` differs, the kernel has already turned
        // the thread towards a restart or a signal's handler, and `rax` is no result.
        let is_returning = is_in_system_call(registers) && registers.rip == registers.rcx;
        if !is_returning || !is_64_bit(registers) {
            return None;
        }
        let Registers { rdi, rsi, rdx, r10, r8, r9, .. } = *registers;
        Some(Self { number: registers.orig_rax as i64, arguments: [rdi, rsi, rdx, r10, r8, r9] })
    }

    /// Returns registers with which the kernel makes this call as the thread goes on, as it would restart one.
    ///
    /// With `ERESTARTNOHAND`, the kernel makes the call only if no signal's handler is to run first.
    pub fn as_restart(&self, registers: &Registers) -> Registers {
        let [rdi, rsi, rdx, r10, r8, r9] = self.arguments;
        let orig_rax = self.number as u64;
        Registers { orig_rax, rax: ERESTARTNOHAND as u64, rdi, rsi, rdx, r10, r8, r9, ..*registers }
    }

    /// Returns an argument whose type is `int`. The upper half of its register may hold anything.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    pub fn has_flag(&self, index: usize, flag: i32) -> bool {
        self.int(index) & flag != 0
    }
}

pub fn is_in_system_call(registers: &Registers) -> bool {
    registers.orig_rax as i64 >= 0
}

pub fn is_64_bit(registers: &Registers) -> bool {
    registers.cs == CODE_SEGMENT_64
}

/// Whether a result says that the call was interrupted before it had done anything.
///
/// `ERESTART_RESTARTBLOCK` doesn't count. The kernel continues such a call by itself, with its original deadline.
pub fn is_interruption(result: i64) -> bool {
    matches!(result, EINTR | ERESTARTSYS | ERESTARTNOINTR | ERESTARTNOHAND)
}
