//! Stands in for the stepper where there is none.

use anyhow::{Result, bail};
use vtable_timer::Call;

use super::Executed;

pub fn run(_: &Call, _: usize) -> Result<Vec<Executed>> {
    bail!("the tracer works only on x86-64 Linux")
}

pub fn disassemble(address: u64) -> String {
    format!("{address:#x}")
}
