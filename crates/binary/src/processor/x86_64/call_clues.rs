//! Reads the x86-64 code around one call, for signs of what the call is for.
//!
//! An allocator isn't told what its memory will hold, but the caller soon shows it. C++ stores a vtable pointer in the
//! memory, or passes it to a constructor. Rust pairs it with the address of a vtable. This module only gathers the
//! addresses. Whether one of them is a vtable is for the caller to decide.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use itertools::Itertools;

use super::decode::named_address;
use super::flow::FlowGraph;
use crate::processor::CallClues;

/// How many instructions after a call are searched for the uses of its result.
const MAX_RESULT_DISTANCE: usize = 100;
/// How many instructions on each side of a call count as nearby.
const MAX_NEARBY_DISTANCE: usize = 100;
/// The most instructions from the drop of a trait object to its freeing. An `Arc` checks its weak count in between.
const MAX_DROP_DISTANCE: usize = 48;
/// The offset in a Rust vtable of the object's size.
const VTABLE_SIZE_OFFSET: u64 = 8;
/// The offsets in a Rust vtable of the functions that end an object's life: its drop, and `FnOnce::call_once`.
const DROPPING_SLOTS: [u64; 2] = [0, 24];
/// The registers that a call may overwrite.
const CALLER_SAVED: [Register; 9] = [
    Register::RAX,
    Register::RCX,
    Register::RDX,
    Register::RSI,
    Register::RDI,
    Register::R8,
    Register::R9,
    Register::R10,
    Register::R11,
];

/// Returns the clues of the call or the tail call at `address`, or `None` if no instruction starts there.
pub fn find(flow: &mut FlowGraph, address: u64) -> Option<CallClues> {
    let call = flow.index_of(address)?;
    let mut clues = CallClues {
        constant_arguments: [Register::RDI, Register::RSI]
            .map(|register| flow.constant_in_register(call, register)),
        nearby_addresses: nearby_addresses(flow, call),
        follows_trait_object_drop: follows_trait_object_drop(flow, call),
        ..CallClues::default()
    };
    if flow.instructions[call].mnemonic() == Mnemonic::Call {
        follow_result(flow, call, &mut clues);
    }
    Some(clues)
}

/// Follows the pointer that a call returns through the registers, until the memory has been filled in.
fn follow_result(flow: &mut FlowGraph, call: usize, clues: &mut CallClues) {
    let mut copies = vec![Register::RAX];
    let mut addresses = Vec::new();
    let mut has_stored = false;

    for index in flow.straight_path(call + 1).take(MAX_RESULT_DISTANCE).collect_vec() {
        let instruction = flow.instructions[index];
        if instruction.mnemonic() == Mnemonic::Call {
            if copies.contains(&Register::RDI) {
                clues.receiver = fixed_call_target(flow, index);
                break;
            }
            if has_stored {
                break;
            }
            // This call computes an argument of the constructor.
            copies.retain(|register| !CALLER_SAVED.contains(register));
            addresses.clear();
            continue;
        }

        addresses.extend(address_used(flow, index));
        // A compiler loads a constant once, ahead of a loop.
        if instruction.op1_kind() == OpKind::Register && instruction.op1_register().is_gpr64() {
            addresses.extend(flow.constant_operand(index, 1));
        }
        has_stored |= instruction.op0_kind() == OpKind::Memory && copies.contains(&instruction.memory_base());

        let is_copy = match instruction.mnemonic() {
            Mnemonic::Mov => copies.contains(&instruction.op1_register()),
            // `make_shared` puts the object just after its reference counts.
            Mnemonic::Lea => copies.contains(&instruction.memory_base()),
            _ => false,
        };
        copies.retain(|&register| !flow.writes_register(index, register));
        if is_copy && instruction.op0_kind() == OpKind::Register {
            copies.push(instruction.op0_register());
        }
    }
    if has_stored {
        clues.stored_addresses = addresses;
    }
}

fn fixed_call_target(flow: &mut FlowGraph, call: usize) -> Option<u64> {
    let instruction = flow.instructions[call];
    if instruction.is_call_near() { Some(instruction.near_branch_target()) } else { flow.fixed_target(call) }
}

fn nearby_addresses(flow: &FlowGraph, call: usize) -> Vec<u64> {
    let after = flow.straight_path(call).take(MAX_NEARBY_DISTANCE);
    let before = (0..call).rev().take(MAX_NEARBY_DISTANCE);
    after.interleave(before).filter_map(|index| address_used(flow, index)).unique().collect()
}

/// Returns the address that an instruction computes, reads from, or moves.
fn address_used(flow: &FlowGraph, index: usize) -> Option<u64> {
    let instruction = flow.instructions[index];
    if !matches!(instruction.mnemonic(), Mnemonic::Lea | Mnemonic::Mov | Mnemonic::Movq | Mnemonic::Movhps) {
        return None;
    }
    named_address(flow.executable, &instruction)
}

/// Whether the code before a call makes a dynamic call through a table, and then reads the second word of that table.
fn follows_trait_object_drop(flow: &mut FlowGraph, call: usize) -> bool {
    let earliest = call.saturating_sub(MAX_DROP_DISTANCE);
    let is_call = |&index: &usize| flow.instructions[index].mnemonic() == Mnemonic::Call;
    let Some(drop) = (earliest..call).rfind(is_call) else { return false };
    if fixed_call_target(flow, drop).is_some() {
        return false;
    }

    let before_drop = &flow.instructions[earliest..=drop];
    let Some(table) = table_of_call(before_drop) else { return false };
    // Only a register that the call preserves can still point to the table afterwards.
    let copies =
        before_drop.iter().filter(|copy| copy.mnemonic() == Mnemonic::Mov && copy.op1_register() == table);
    let mut holders = copies.map(Instruction::op0_register).chain([table]).collect_vec();
    holders.retain(|register| {
        register.is_gpr64() && *register != Register::RSP && !CALLER_SAVED.contains(register)
    });

    let reads_size = |instruction: &Instruction| {
        holders.contains(&instruction.memory_base())
            && instruction.memory_displacement64() == VTABLE_SIZE_OFFSET
    };
    flow.instructions[drop + 1..call].iter().any(reads_size)
}

/// Returns the register that points to the vtable, if the last of these instructions could be the call that drops a
/// Rust trait object.
fn table_of_call(instructions: &[Instruction]) -> Option<Register> {
    let (call, earlier) = instructions.split_last()?;
    let loads_target = |instruction: &&Instruction| {
        instruction.mnemonic() == Mnemonic::Mov && instruction.op0_register() == call.op0_register()
    };
    let reads_slot =
        if call.op0_kind() == OpKind::Memory { call } else { earlier.iter().rfind(loads_target)? };
    let table = reads_slot.memory_base();
    (table.is_gpr64() && DROPPING_SLOTS.contains(&reads_slot.memory_displacement64())).then_some(table)
}
