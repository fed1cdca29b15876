//! Finds the table behind an indirect x86-64 jump, and reads its cases.
//!
//! Compilers make two forms. Position-independent code has 32-bit offsets from the table's own start, and code at a
//! fixed address has whole addresses:
//!
//! ```text
//! lea    rdx, [rip + table]                 jmp [table + rdi * 8]
//! movsxd rax, [rdx + rdi * 4]
//! add    rax, rdx
//! jmp    rax
//! ```
//!
//! A table's length is stored nowhere. So it is read for as long as its entries lead to code, up to the next table.

use iced_x86::{Instruction, Register};

use super::flow::{FlowGraph, MAX_LOAD_DISTANCE};
use crate::Executable;

const MAX_CASES: usize = 4096;

/// The place and the form of what may be a jump table.
#[derive(Clone, Copy)]
pub struct TableLayout {
    pub start: u64,
    /// The size of one entry, which is 4 or 8.
    entry_bytes: usize,
}

impl TableLayout {
    /// Finds the array that was last indexed before a jump, or by the jump itself, if its address is constant.
    pub fn behind_jump(flow: &mut FlowGraph, jump: usize) -> Option<Self> {
        let mut nearby = jump.saturating_sub(MAX_LOAD_DISTANCE)..=jump;
        let index = nearby.rfind(|&index| may_load_entry(&flow.instructions[index]))?;
        let load = flow.instructions[index];

        // If the index has been scaled beforehand, either register may be the one that holds the table's address.
        let base = match load.memory_base() {
            Register::None => 0,
            base => flow
                .constant_in_register(index, base)
                .or_else(|| flow.constant_in_register(index, load.memory_index()))?,
        };
        Some(Self {
            start: base.wrapping_add(load.memory_displacement64()),
            entry_bytes: load.memory_size().size(),
        })
    }

    /// Returns the indices of the instructions that the table leads to, sorted and without duplicates.
    pub fn read_cases(
        self,
        executable: &Executable,
        flow: &FlowGraph,
        next_table: Option<u64>,
    ) -> Vec<usize> {
        let max_entries = match next_table {
            Some(next_table) => MAX_CASES.min((next_table - self.start) as usize / self.entry_bytes),
            None => MAX_CASES,
        };
        let bytes = executable.constants_from(self.start).unwrap_or_default();

        let mut cases = Vec::new();
        for entry in bytes.chunks_exact(self.entry_bytes).take(max_entries) {
            let Some(target) = self.target_of(executable, entry) else { break };
            // A rare case may have been moved out of the function, and a jump to its start is a call.
            if !flow.function.contains(&target) || target == flow.function.start {
                continue;
            }
            let Some(case) = flow.index_of(target) else { break };
            cases.push(case);
        }
        cases.sort_unstable();
        cases.dedup();
        cases
    }

    /// Returns the code that an entry leads to, as an address if it is wide enough for one, or else as an offset.
    fn target_of(self, executable: &Executable, entry: &[u8]) -> Option<u64> {
        let is_code = |address| executable.code_from(address).is_some();
        let offset = match entry.try_into().map(u64::from_le_bytes) {
            Ok(address) if is_code(address) => return Some(address),
            Ok(wide_offset) => wide_offset as i64,
            Err(_) => i32::from_le_bytes(entry.try_into().ok()?).into(),
        };
        let target = self.start.wrapping_add_signed(offset);
        is_code(target).then_some(target)
    }
}

fn may_load_entry(instruction: &Instruction) -> bool {
    instruction.memory_index() != Register::None && matches!(instruction.memory_size().size(), 4 | 8)
}
