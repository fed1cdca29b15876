//! Single-steps one call of a function in a child process, with ptrace.
//!
//! The child never calls the function by itself. The stepper sets the registers of the stopped child as a call would,
//! with a return address at which there is no code, and steps until the child gets there. So the trace holds the
//! function's instructions and nothing else. What the registers and the instructions mean is left to the [`Processor`].

use std::collections::HashMap;
use std::mem;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, bail, ensure};
use libc::user_regs_struct;
use nix::sys::ptrace;
use nix::sys::signal::{Signal, killpg, raise};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use vtable_binary::{Instruction, InstructionClass, Processor, host_processor};
use vtable_system::supervisor::Child;
use vtable_timer::KernelCall;

use super::executed::{ExecutedInstruction, InstructionBytes, ObservedLoad};
use crate::data::{InstructionKind, LoadTarget};
use crate::instruments::symbols;

/// The address that the traced function returns to. There is no code there.
const FINISH_ADDRESS: u64 = 0x1000;
/// A load counts as one from the stack if it is at most this far below the traced function's first stack pointer.
const STACK_BYTES: u64 = 1 << 16;
const WORD_BYTES: usize = size_of::<u64>();

/// A thread's registers, in the form that a [`Processor`] takes.
type RegisterWords = [u64; size_of::<user_regs_struct>() / WORD_BYTES];

/// Steps through one lap of a kernel, in a copy of this process.
pub fn step_kernel(call: &KernelCall, max_steps: usize) -> Result<Vec<ExecutedInstruction>> {
    let (kernel, items, item_count) = call.parts();
    let laps = 1;
    let copy = fork_stopped_copy()?;
    let arguments = [items as u64, item_count as u64, laps];
    SteppedChild::new(copy.id()).step_call(kernel as *const () as u64, arguments, max_steps)
}

/// Steps through several calls of a function of one argument, in a child that has stopped itself.
pub fn step_calls_in_child(
    child: Pid,
    function: u64,
    argument: u64,
    call_count: usize,
    max_steps: usize,
) -> Result<Vec<Vec<ExecutedInstruction>>> {
    ptrace::seize(child, ptrace::Options::empty())?;
    waitpid(child, None)?;
    // The function may wait for the child's other threads, or for its own children, so those must run.
    killpg(child, Signal::SIGCONT)?;

    let child = SteppedChild::new(child);
    // The function ignores all but the first.
    let arguments = [argument, 0, 1];
    (0..call_count).map(|_| child.step_call(function, arguments, max_steps)).collect()
}

/// Starts a stopped, traced copy of this process. It has the same code, and the same objects at the same addresses.
fn fork_stopped_copy() -> Result<Child> {
    let stop = || ptrace::traceme().and_then(|()| raise(Signal::SIGSTOP));
    // SAFETY: the copy makes only system calls, and then runs only what the parent steps it through.
    let copy = unsafe { Child::fork(stop) }.context("the tracer can't start a process")?;
    ensure!(
        copy.wait().is_some_and(|status| status.stopped_signal().is_some()),
        "ptrace is forbidden here: leave any debugger, give the container --cap-add=SYS_PTRACE, \
         or set kernel.yama.ptrace_scope to 1"
    );
    Ok(copy)
}

/// A stopped child that this thread traces.
struct SteppedChild {
    id: Pid,
    processor: &'static dyn Processor,
}

impl SteppedChild {
    fn new(id: Pid) -> Self {
        Self { id, processor: host_processor().expect("the stepper is built only for a supported processor") }
    }

    /// Makes the child call `function`, and records every instruction until that returns.
    fn step_call(
        &self,
        function: u64,
        arguments: [u64; 3],
        max_steps: usize,
    ) -> Result<Vec<ExecutedInstruction>> {
        let mut registers = self.registers()?;
        let stack = self.processor.prepare_call(&mut registers, function, arguments, FINISH_ADDRESS);
        if stack.needs_return_address {
            ptrace::write(self.id, stack.top as _, FINISH_ADDRESS as _)?;
        }
        self.set_registers(registers)?;

        let mut trace = Vec::new();
        // The return address of each call in progress.
        let mut expected_returns = vec![FINISH_ADDRESS];
        let mut decoded = HashMap::new();
        let mut steps = 0;
        let mut address = function;
        while address != FINISH_ADDRESS {
            ensure!(steps < max_steps, "a traced loop ran past {max_steps} instructions");
            steps += 1;

            let (code, instruction) = *decoded.entry(address).or_insert_with(|| self.decode(address));
            let load = self.upcoming_load(&code, &registers, stack.top);
            registers = self.step()?;
            let next_address = self.processor.program_counter(&registers);
            // An instruction that repeats itself stops after each repeat, and is recorded only at its last.
            if next_address == address && instruction.may_repeat {
                continue;
            }

            let kind = kind_of(&instruction, address);
            let depth = expected_returns.len().saturating_sub(1) as u8;
            let mut is_indirect = instruction.indirect_target.is_some();
            match kind {
                InstructionKind::Call => expected_returns.push(instruction.next_address),
                // A retpoline makes its indirect branch by returning to somewhere that didn't call it.
                InstructionKind::Return => is_indirect = expected_returns.pop() != Some(next_address),
                _ => {}
            }
            let indirect_target = is_indirect.then_some(next_address);
            trace.push(ExecutedInstruction { address, code, kind, depth, indirect_target, load });
            address = next_address;
        }
        Ok(trace)
    }

    /// Executes one instruction, and returns the registers after it.
    fn step(&self) -> Result<RegisterWords> {
        loop {
            ptrace::step(self.id, None)?;
            match waitpid(self.id, None)? {
                WaitStatus::Stopped(_, Signal::SIGTRAP) => return self.registers(),
                // These report job control, and no instruction has executed.
                WaitStatus::Stopped(_, Signal::SIGCONT) | WaitStatus::PtraceEvent(..) => {}
                status => bail!("a traced loop stopped: {status:?}"),
            }
        }
    }

    fn decode(&self, address: u64) -> (InstructionBytes, Instruction) {
        let mut code = InstructionBytes::default();
        for (index, bytes) in code.chunks_exact_mut(WORD_BYTES).enumerate() {
            // A short instruction may lie at the very end of its mapping.
            let word = self.read_word(address + (index * WORD_BYTES) as u64).unwrap_or(0);
            bytes.copy_from_slice(&word.to_ne_bytes());
        }
        let instruction = self.processor.instructions(&code, address).next();
        (code, instruction.expect("any bytes decode, if only to an invalid instruction"))
    }

    /// Returns the load that the instruction in `code` is about to make, if it makes one.
    fn upcoming_load(&self, code: &[u8], registers: &RegisterWords, stack_top: u64) -> Option<ObservedLoad> {
        let read = self.processor.memory_read(code, registers)?;
        let is_on_stack = (stack_top - STACK_BYTES..=stack_top).contains(&read.address);
        Some(ObservedLoad {
            address: read.address,
            value: self.read_word(read.address).unwrap_or(0),
            base: read.base,
            label: if is_on_stack { LoadTarget::Stack } else { LoadTarget::Other },
        })
    }

    fn read_word(&self, address: u64) -> Option<u64> {
        ptrace::read(self.id, address as _).ok().map(|word| word as u64)
    }

    fn registers(&self) -> Result<RegisterWords> {
        let registers = ptrace::getregs(self.id)?;
        // SAFETY: the struct consists only of 64-bit integers, with no padding.
        Ok(unsafe { mem::transmute::<user_regs_struct, RegisterWords>(registers) })
    }

    fn set_registers(&self, words: RegisterWords) -> Result<()> {
        // SAFETY: the struct consists only of 64-bit integers, for which any value is valid.
        let registers = unsafe { mem::transmute::<RegisterWords, user_regs_struct>(words) };
        Ok(ptrace::setregs(self.id, registers)?)
    }
}

/// Returns the kind that the record gives to the instruction at `address`.
fn kind_of(instruction: &Instruction, address: u64) -> InstructionKind {
    match instruction.class {
        InstructionClass::Call => InstructionKind::Call,
        InstructionClass::Return => InstructionKind::Return,
        // Only this program's own no-ops count as padding. A library may pad its code as it likes.
        InstructionClass::NoOp if symbols::containing(address).is_some() => InstructionKind::Padding,
        InstructionClass::PcRelativeMove => InstructionKind::Address,
        InstructionClass::RegisterCopy | InstructionClass::BranchTargetMark => InstructionKind::Copy,
        InstructionClass::NoOp | InstructionClass::Other => InstructionKind::Other,
    }
}
