//! Stands in for the stepper where there is none.

use anyhow::{Result, bail};
use iced_x86::Instruction;
use nix::unistd::Pid;
use vtable_timer::Call;

use super::Executed;

const UNSUPPORTED: &str = "the tracer works only on x86-64 Linux";

pub fn run(_: &Call, _: usize) -> Result<Vec<Executed>> {
    bail!(UNSUPPORTED)
}

pub fn run_in(_: Pid, _: [u64; 2], _: usize, _: usize) -> Result<Vec<Vec<Executed>>> {
    bail!(UNSUPPORTED)
}

pub fn disassemble(instruction: &Instruction) -> String {
    format!("{:#x}", instruction.ip())
}
