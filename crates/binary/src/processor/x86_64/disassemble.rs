//! Writes an x86-64 instruction as text, in Intel syntax.

use iced_x86::{Formatter, Instruction, IntelFormatter, OpKind, SymbolResolver, SymbolResult};

use super::decode::decode;
use crate::processor::AddressOperand;

/// The column at which the operands start, so that those of a listing line up.
const OPERAND_COLUMN: u32 = 6;

pub fn disassemble(code: &[u8], address: u64, name_of: fn(AddressOperand) -> String) -> String {
    let mut formatter = IntelFormatter::with_options(Some(Box::new(AddressNamer { name_of })), None);
    let options = formatter.options_mut();
    options.set_first_operand_char_index(OPERAND_COLUMN);
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_show_branch_size(false);

    let mut text = String::new();
    if let Some(instruction) = decode(code, address).next() {
        formatter.format(&instruction, &mut text);
    }
    text
}

/// Gives the formatter a name for each branch target and each RIP-relative operand.
struct AddressNamer {
    name_of: fn(AddressOperand) -> String,
}

impl SymbolResolver for AddressNamer {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _formatted_operand: u32,
        instruction_operand: Option<u32>,
        address: u64,
        _address_size: u32,
    ) -> Option<SymbolResult<'_>> {
        let operand = match instruction.op_kind(instruction_operand?) {
            OpKind::NearBranch64 => {
                AddressOperand::BranchTarget { branch: instruction.ip(), target: address }
            }
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => AddressOperand::Data(address),
            _ => return None,
        };
        Some(SymbolResult::with_string(address, (self.name_of)(operand)))
    }
}
