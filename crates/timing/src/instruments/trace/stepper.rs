//! Steps through one call of a kernel in a child, with ptrace, on x86-64 Linux.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, bail, ensure};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, Instruction, InstructionInfoFactory, IntelFormatter,
    Mnemonic, OpAccess, OpKind, Register, SymbolResolver, SymbolResult,
};
use libc::user_regs_struct as Registers;
use nix::sys::ptrace;
use nix::sys::signal::{Signal, killpg, raise};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use vtable_timer::Call;

use super::{Executed, Read};
use crate::data::{Kind, Load};
use crate::instruments::symbols;
use vtable_system::supervisor::Child;

/// The kernel returns here, where there is no code.
const FINISH: u64 = 0x1000;
const STACK_BYTES: u64 = 1 << 16;

/// A stopped child that this thread traces.
struct Tracee(Pid);

/// Starts a stopped copy of this process. It has the same code, and the same objects at the same places.
fn start_copy() -> Result<Child> {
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

impl Tracee {
    fn step(&self) -> Result<Registers> {
        loop {
            ptrace::step(self.0, None)?;
            match waitpid(self.0, None)? {
                WaitStatus::Stopped(_, Signal::SIGTRAP) => return Ok(ptrace::getregs(self.0)?),
                // These report job control, and no instruction has executed.
                WaitStatus::Stopped(_, Signal::SIGCONT) | WaitStatus::PtraceEvent(..) => {}
                status => bail!("a traced loop stopped: {status:?}"),
            }
        }
    }

    /// An instruction takes 15 bytes at most.
    fn decode(&self, address: u64) -> Instruction {
        let code = [address, address + 8].map(|at| self.word(at).unwrap_or(0).to_le_bytes());
        Decoder::with_ip(64, code.as_flattened(), address, DecoderOptions::NONE).decode()
    }

    fn word(&self, address: u64) -> Option<u64> {
        ptrace::read(self.0, address as _).ok().map(|word| word as u64)
    }
}

pub fn run(call: &Call, most_steps: usize) -> Result<Vec<Executed>> {
    let (kernel, items, count) = call.parts();
    let copy = start_copy()?;
    step_through(&Tracee(copy.id()), [kernel as *const () as u64, items as u64, count as u64], most_steps)
}

/// Calls a function in a stopped child, so many times.
pub fn run_in(
    id: Pid,
    [function, argument]: [u64; 2],
    calls: usize,
    most_steps: usize,
) -> Result<Vec<Vec<Executed>>> {
    let child = Tracee(id);
    ptrace::seize(id, ptrace::Options::empty())?;
    waitpid(id, None)?;
    // The function may wait for the child's other threads, or for its own children.
    killpg(id, Signal::SIGCONT)?;
    (0..calls).map(|_| step_through(&child, [function, argument, 0], most_steps)).collect()
}

fn step_through(child: &Tracee, [rip, rdi, rsi]: [u64; 3], most_steps: usize) -> Result<Vec<Executed>> {
    let stopped = ptrace::getregs(child.0)?;
    // Below the red zone, and aligned as it is after a call.
    let stack_top = ((stopped.rsp - 256) & !15) - 8;
    ptrace::write(child.0, stack_top as _, FINISH as _)?;
    // An `orig_rax` of -1 keeps the system from restarting the call that stopped the child.
    let mut before = Registers { rip, rdi, rsi, rdx: 1, rsp: stack_top, orig_rax: u64::MAX, ..stopped };
    ptrace::setregs(child.0, before)?;

    let mut info = InstructionInfoFactory::new();
    let (mut trace, mut returns) = (Vec::new(), vec![FINISH]);
    let (mut steps, mut decoded) = (0..most_steps, HashMap::new());
    while before.rip != FINISH {
        ensure!(steps.next().is_some(), "a traced loop ran past {most_steps} instructions");
        let instruction = *decoded.entry(before.rip).or_insert_with(|| child.decode(before.rip));
        let reads = [OpAccess::Read, OpAccess::CondRead, OpAccess::ReadWrite, OpAccess::ReadCondWrite];
        let memory =
            info.info(&instruction).used_memory().iter().find(|memory| reads.contains(&memory.access()));
        let read = memory.and_then(|memory| {
            let address = memory.virtual_address(0, |register, _, _| value_of(register, &before))?;
            let on_stack = (stack_top - STACK_BYTES..=stack_top).contains(&address);
            let value = child.word(address).unwrap_or(0);
            Some(Read {
                address,
                value,
                base: value_of(memory.base(), &before),
                label: if on_stack { Load::Stack } else { Load::Other },
            })
        });
        let after = child.step()?;
        // The processor stops after each repeat of an instruction with a `rep` prefix.
        if after.rip == before.rip && instruction.is_string_instruction() {
            before = after;
            continue;
        }

        let (kind, depth) = (kind_of(&instruction), returns.len().saturating_sub(1) as u8);
        let indirect = match kind {
            // A retpoline branches by returning to somewhere that didn't call.
            Kind::Return => returns.pop() != Some(after.rip),
            _ => {
                matches!(instruction.flow_control(), FlowControl::IndirectCall | FlowControl::IndirectBranch)
            }
        };
        returns.extend((kind == Kind::Call).then(|| instruction.next_ip()));
        trace.push(Executed {
            address: before.rip,
            instruction,
            kind,
            depth,
            indirect_target: indirect.then_some(after.rip),
            read,
        });
        before = after;
    }
    Ok(trace)
}

fn kind_of(instruction: &Instruction) -> Kind {
    let is_move = instruction.mnemonic() == Mnemonic::Mov;
    match instruction.flow_control() {
        FlowControl::Call | FlowControl::IndirectCall => Kind::Call,
        FlowControl::Return => Kind::Return,
        // A library may pad its own code as it likes.
        _ if instruction.mnemonic() == Mnemonic::Nop && symbols::containing(instruction.ip()).is_some() => {
            Kind::Padding
        }
        _ if instruction.is_ip_rel_memory_operand()
            && (is_move || instruction.mnemonic() == Mnemonic::Lea) =>
        {
            Kind::Address
        }
        _ if is_move && instruction.op_kinds().all(|kind| kind == OpKind::Register) => Kind::Copy,
        _ if instruction.mnemonic() == Mnemonic::Endbr64 => Kind::Copy,
        _ => Kind::Other,
    }
}

fn value_of(register: Register, r: &Registers) -> Option<u64> {
    let general = [
        r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
        r.r14, r.r15,
    ];
    match register {
        Register::FS => Some(r.fs_base),
        _ if register.is_segment_register() => Some(0),
        _ => register.is_gpr().then(|| general[register.full_register().number()]),
    }
}

/// Writes names in place of addresses, which differ from run to run.
struct Names;

impl SymbolResolver for Names {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let symbol = symbols::containing(address);
        let name = match instruction.op_kind(operand?) {
            OpKind::NearBranch64 => match symbol.filter(|symbol| symbol.address == address) {
                Some(function) => function.name(),
                None => format!(".{:+}", address as i64 - instruction.ip() as i64),
            },
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => symbol
                .map(|symbol| symbol.name())
                .filter(|name| !name.starts_with("anon."))
                .unwrap_or("constant".into()),
            _ => return None,
        };
        Some(SymbolResult::with_string(address, name))
    }
}

pub fn disassemble(instruction: &Instruction) -> String {
    let mut formatter = IntelFormatter::with_options(Some(Box::new(Names)), None);
    let options = formatter.options_mut();
    options.set_first_operand_char_index(6);
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_show_branch_size(false);
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text
}
