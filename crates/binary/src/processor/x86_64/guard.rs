//! Finds the guards in an x86-64 function: the tests by which a compiler avoids a dynamic call.
//!
//! ```text
//!         mov  rax, [rdi]          ; This is the vtable pointer,
//!         mov  rax, [rax + 16]     ; and this is the method.
//!         cmp  rax, r13            ; r13 holds the address of Square::area.
//!         jne  other
//!         ...                      ; Square::area has been inlined here.
//! other:  call rax
//! ```
//!
//! A guard makes no indirect branch while its guess is right, but its loads and its jump still run, and it keeps a loop
//! from being vectorised. A test for equality is taken for a guard on any of three signs:
//!
//! 1. One side is the address of a function. This finds a guard whose other path has been moved out of the function.
//! 2. The other path calls the tested register. This finds a guard whose constant has been spilled to the stack.
//! 3. One side is the address of constant data, and the other path calls through the tested register. That is a test of
//!    the vtable pointer itself.

use iced_x86::{FlowControl, Mnemonic, OpKind, Register};

use super::decode::named_address;
use super::flow::FlowGraph;
use crate::GotEntry;
use crate::processor::Guard;

/// The most instructions between a comparison and the jump that uses its result.
const MAX_DISTANCE_TO_JUMP: usize = 4;
/// The most instructions that the other path may run before it makes the dynamic call.
const MAX_DISTANCE_TO_CALL: usize = 12;

/// How the other path's dynamic call uses the register that was tested.
#[derive(PartialEq)]
enum FallbackCall {
    /// The register holds the target.
    ToRegister,
    /// The register points to the table that holds the target.
    ThroughRegister,
}

pub fn find_all(flow: &mut FlowGraph) -> Vec<Guard> {
    let named_functions = named_functions(flow);
    (0..flow.instructions.len()).filter_map(|index| guard_at(flow, index, &named_functions)).collect()
}

/// Returns the addresses of the functions, or of their GOT entries, that the code uses as values. Most code has none.
fn named_functions(flow: &FlowGraph) -> Vec<u64> {
    let executable = flow.executable;
    let is_function = |&address: &u64| {
        let code = match executable.got_entry_at(address) {
            Some(&GotEntry::Local(target)) => target,
            _ => address,
        };
        executable.code_from(code).is_some()
            && executable.function_at(code).is_some_and(|function| function.start == code)
    };
    let not_branches =
        flow.instructions.iter().filter(|instruction| instruction.flow_control() == FlowControl::Next);
    not_branches
        .filter_map(|instruction| named_address(executable, instruction))
        .filter(is_function)
        .collect()
}

/// Returns the guard whose comparison has this index, if there is one.
fn guard_at(flow: &mut FlowGraph, compare: usize, named_functions: &[u64]) -> Option<Guard> {
    let instruction = flow.instructions[compare];
    let compares_words = match instruction.op0_kind() {
        OpKind::Memory => instruction.memory_size().size() == size_of::<u64>(),
        _ => instruction.op0_register().is_gpr64(),
    };
    if instruction.mnemonic() != Mnemonic::Cmp || !compares_words {
        return None;
    }

    let jump = jump_after(flow, compare)?;
    let if_taken = flow.index_of(flow.instructions[jump].near_branch_target());
    let if_not_taken = flow.index_of(flow.instructions[jump].next_ip());
    let (expected_path, other_path) = match flow.instructions[jump].mnemonic() {
        Mnemonic::Je => (if_taken, if_not_taken),
        Mnemonic::Jne => (if_not_taken, if_taken),
        _ => return None,
    };

    // Either operand may be the one that is tested.
    for (tested, other) in [(0, 1), (1, 0)] {
        let is_in_memory = instruction.op_kind(tested) == OpKind::Memory;
        if !is_in_memory && instruction.op_kind(tested) != OpKind::Register {
            continue;
        }
        let register = if is_in_memory { instruction.memory_base() } else { instruction.op_register(tested) };
        let fallback = match other_path {
            Some(path) if !is_in_memory => fallback_call(flow, path, register),
            _ => None,
        };
        // The search for a constant can be slow, and most comparisons can do without it.
        if fallback.is_none() && named_functions.is_empty() {
            continue;
        }
        let expected = flow.constant_operand(compare, other);

        let is_guard = match expected {
            Some(address) if named_functions.contains(&address) => true,
            Some(address) if flow.executable.constants_from(address).is_some() => fallback.is_some(),
            Some(address) if !flow.executable.is_in_got(address) => false,
            _ => fallback == Some(FallbackCall::ToRegister),
        };
        if is_guard {
            let loads = if is_in_memory || fallback == Some(FallbackCall::ThroughRegister) { 1 } else { 2 };
            let wait_start = flow.start_of_loads(compare, register, loads);
            return Some(Guard { wait_start, jump, expected_path, other_path, expected });
        }
    }
    None
}

/// Returns the index of the conditional jump that uses a comparison's result.
fn jump_after(flow: &FlowGraph, compare: usize) -> Option<usize> {
    for (index, instruction) in
        flow.instructions.iter().enumerate().skip(compare + 1).take(MAX_DISTANCE_TO_JUMP)
    {
        if instruction.flow_control() == FlowControl::ConditionalBranch {
            return Some(index);
        }
        if instruction.flow_control() != FlowControl::Next || instruction.rflags_modified() != 0 {
            return None;
        }
    }
    None
}

/// Follows a path to its first call or indirect jump, and tells how that uses `register`, if it does.
fn fallback_call(flow: &mut FlowGraph, path: usize, register: Register) -> Option<FallbackCall> {
    let indices: Vec<usize> = flow.straight_path(path).take(MAX_DISTANCE_TO_CALL).collect();
    for index in indices {
        let instruction = flow.instructions[index];
        if instruction.is_call_near_indirect() || instruction.is_jmp_near_indirect() {
            return match instruction.op0_kind() {
                OpKind::Register if instruction.op0_register() == register => Some(FallbackCall::ToRegister),
                OpKind::Memory if instruction.memory_base() == register => {
                    Some(FallbackCall::ThroughRegister)
                }
                _ => None,
            };
        }
        if instruction.mnemonic() == Mnemonic::Call || flow.writes_register(index, register) {
            return None;
        }
    }
    None
}
