//! Stands in for the stepper on the platforms that it doesn't support.

use anyhow::{Result, bail};
use nix::unistd::Pid;
use vtable_timer::KernelCall;

use super::executed::ExecutedInstruction;

const UNSUPPORTED: &str = "the tracer works only on x86-64 Linux";

pub fn step_kernel(_call: &KernelCall, _max_steps: usize) -> Result<Vec<ExecutedInstruction>> {
    bail!(UNSUPPORTED)
}

pub fn step_calls_in_child(
    _child: Pid,
    _function: u64,
    _argument: u64,
    _call_count: usize,
    _max_steps: usize,
) -> Result<Vec<Vec<ExecutedInstruction>>> {
    bail!(UNSUPPORTED)
}
