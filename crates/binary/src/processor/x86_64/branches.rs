//! Finds the calls, tail calls and jump tables of one x86-64 function, from its code alone.
//!
//! The form of an instruction doesn't say whether a branch is dynamic. An indirect call may go to an import, which the
//! linker chose (see `flow`), and a direct call may go to a retpoline, which then branches to a register (see
//! `retpoline`). The first pass over the function settles those. The second reads the jump tables, because each table
//! can only be bounded once the starts of all of them are known.

use std::collections::BTreeMap;
use std::ops::Range;

use iced_x86::{FlowControl, Mnemonic, OpKind};
use itertools::Itertools;

use super::flow::FlowGraph;
use super::frame::is_frameless;
use super::jump_table::TableLayout;
use super::{guard, retpoline};
use crate::Executable;
use crate::processor::{BranchKind, FlowInstruction, FunctionBranch, FunctionBranches, JumpTable};

/// A dynamic `jmp`, before the tables have been read.
struct PendingJump {
    index: usize,
    table: Option<TableLayout>,
}

/// What the first pass makes of a branch.
enum FirstPass {
    Settled(BranchKind),
    DynamicJump,
}

pub fn find(executable: &Executable, function: Range<u64>) -> FunctionBranches {
    let (mut flow, mut unexplained_targets) = FlowGraph::guessed(executable, function);

    let mut kinds = BTreeMap::new();
    let mut jumps = Vec::new();
    for index in 0..flow.instructions.len() {
        match classify(executable, &mut flow, index) {
            Some(FirstPass::Settled(kind)) => _ = kinds.insert(index, kind),
            Some(FirstPass::DynamicJump) => {
                jumps.push(PendingJump { index, table: TableLayout::behind_jump(&mut flow, index) })
            }
            None => {}
        }
    }

    let (table_starts, jump_tables): (Vec<_>, Vec<_>) =
        read_tables(executable, &flow, &jumps).into_iter().unzip();
    for jump in jumps {
        let kind = match jump.table.and_then(|table| table_starts.binary_search(&table.start).ok()) {
            Some(table) => BranchKind::TableJump { table },
            None => BranchKind::DynamicJump {
                is_frameless: is_frameless(executable, flow.instructions[jump.index].ip()),
            },
        };
        kinds.insert(jump.index, kind);
    }
    unexplained_targets
        .retain(|target| jump_tables.iter().all(|table| table.cases.binary_search(target).is_err()));

    let mut branches = Vec::new();
    for (index, kind) in kinds {
        let target_wait_start = match kind {
            BranchKind::FixedCall { .. } | BranchKind::FixedJump { .. } => index,
            _ => target_wait_start(&mut flow, index),
        };
        branches.push(FunctionBranch { index, target_wait_start, kind });
    }
    let guards = guard::find_all(&mut flow);
    let instructions = (0..flow.instructions.len()).map(|index| flow_instruction(&flow, index)).collect();
    FunctionBranches { instructions, branches, jump_tables, unexplained_targets, guards }
}

/// Tells what kind of branch an instruction is. It returns `None` if it is none, or a direct one within the function.
fn classify(executable: &Executable, flow: &mut FlowGraph, index: usize) -> Option<FirstPass> {
    let instruction = flow.instructions[index];
    let is_call = instruction.mnemonic() == Mnemonic::Call;
    let is_indirect_jump = instruction.is_jmp_near_indirect();
    let direct_target =
        (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target());

    // A call to a retpoline's tail is the first instruction of an inlined retpoline. It never returns, and where the
    // function has no frame, it stands for a tail call.
    let inlined_retpoline = match direct_target {
        Some(target) if is_call => retpoline::tail_register(executable, target),
        _ => None,
    };
    let retpoline_register = direct_target
        .and_then(|target| retpoline::thunk_register(executable, target))
        .or(inlined_retpoline.filter(|_| is_frameless(executable, instruction.ip())));

    let is_indirect = retpoline_register.is_some() || instruction.is_call_near_indirect() || is_indirect_jump;
    let fixed_target = match retpoline_register {
        Some(register) => flow.constant_in_register(index, register),
        None if is_indirect => flow.fixed_target(index),
        None => direct_target,
    };
    let is_dynamic = is_indirect && fixed_target.is_none();

    let kind = if is_dynamic && is_indirect_jump {
        return Some(FirstPass::DynamicJump);
    } else if is_call && inlined_retpoline.is_none() {
        if is_dynamic { BranchKind::DynamicCall } else { BranchKind::FixedCall { target: fixed_target } }
    } else if is_dynamic {
        BranchKind::RetpolineTailCall
    } else if is_indirect_jump || direct_target.is_some_and(|target| !flow.function.contains(&target)) {
        BranchKind::FixedJump { target: fixed_target? }
    } else {
        return None;
    };
    Some(FirstPass::Settled(kind))
}

/// Reads the tables behind some jumps, and returns those that have cases, by their addresses.
fn read_tables(executable: &Executable, flow: &FlowGraph, jumps: &[PendingJump]) -> BTreeMap<u64, JumpTable> {
    let starts = jumps.iter().filter_map(|jump| Some(jump.table?.start)).collect_vec();
    let mut tables = BTreeMap::new();
    for jump in jumps {
        let Some(layout) = jump.table else { continue };
        tables.entry(layout.start).or_insert_with(|| {
            let next_table = starts.iter().copied().filter(|&start| start > layout.start).min();
            JumpTable { first_jump: jump.index, cases: layout.read_cases(executable, flow, next_table) }
        });
    }
    tables.retain(|_, table| !table.cases.is_empty());
    tables
}

/// Walks back from a dynamic branch over the two steps that made its target, and returns the index after the earlier.
///
/// In a virtual call, the steps are the loads of the vtable pointer and of the slot. A branch with a memory operand,
/// such as `call [rax + 16]`, makes the second step itself.
fn target_wait_start(flow: &mut FlowGraph, index: usize) -> usize {
    let branch = flow.instructions[index];
    if branch.op0_kind() == OpKind::Memory {
        flow.start_of_loads(index, branch.memory_base(), 1)
    } else {
        flow.start_of_loads(index, branch.op0_register(), 2)
    }
}

fn flow_instruction(flow: &FlowGraph, index: usize) -> FlowInstruction {
    let instruction = &flow.instructions[index];
    FlowInstruction {
        address: instruction.ip(),
        next_address: instruction.next_ip(),
        falls_through: instruction.flow_control() == FlowControl::Next,
        is_branched_to: flow.is_branched_to(index),
        accesses_memory: instruction.mnemonic() != Mnemonic::Lea
            && instruction.op_kinds().contains(&OpKind::Memory),
        is_branch_target_mark: instruction.mnemonic() == Mnemonic::Endbr64,
    }
}
