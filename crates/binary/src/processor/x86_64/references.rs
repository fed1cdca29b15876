//! Finds the addresses that an x86-64 function refers to, in one pass over its instructions.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::decode::decode;
use crate::processor::References;
use crate::{Image, Word};

/// The distance from the start of a C++ vtable to where its objects point, unless the class has virtual bases.
///
/// Code often loads a vtable's start, and adds this later. No other arithmetic on addresses is followed.
const VTABLE_HEADER_BYTES: u64 = 16;

/// The address that each general-purpose register was last given, or 0 if it was given anything else.
#[derive(Default)]
struct LoadedAddresses([u64; 16]);

impl LoadedAddresses {
    fn set(&mut self, register: Register, address: Option<u64>) {
        if register.is_gpr() {
            self.0[register.full_register().number()] = address.unwrap_or(0);
        }
    }

    /// Returns the sum, if `register` holds an address and `added` would step over a vtable's header.
    fn past_vtable_header(&self, register: Register, added: u64) -> Option<u64> {
        if !register.is_gpr() || added != VTABLE_HEADER_BYTES {
            return None;
        }
        let start = self.0[register.full_register().number()];
        (start != 0).then(|| start + added)
    }
}

pub fn find(image: &Image, function: Range<u64>) -> References {
    let mut taken = Vec::new();
    let mut indexed = Vec::new();
    let mut loaded = LoadedAddresses::default();
    for instruction in decode(image.bytes_in(function.clone()), function.start) {
        let address = referenced_address(image, &instruction, &loaded);
        loaded.set(instruction.op0_register(), address);
        if let Some(address) = address
            && !function.contains(&address)
        {
            taken.push(address);
        }

        // Only code at a fixed address can write `[array + index * scale]`.
        let array = instruction.memory_displacement64();
        let has_index = instruction.memory_index() != Register::None;
        if image.has_fixed_address && has_index && image.section_at(array).is_some() {
            indexed.push(array);
        }
    }
    taken.sort_unstable();
    taken.dedup();
    References { taken, indexed }
}

/// Returns the address that an instruction branches to, computes, or loads from the GOT.
fn referenced_address(image: &Image, instruction: &Instruction, loaded: &LoadedAddresses) -> Option<u64> {
    if instruction.op0_kind() == OpKind::NearBranch64 {
        return Some(instruction.near_branch64());
    }

    // For a RIP-relative operand, the decoder gives the whole address as the displacement.
    let displacement = instruction.memory_displacement64();
    let is_lea = instruction.mnemonic() == Mnemonic::Lea;
    if instruction.is_ip_rel_memory_operand() {
        if is_lea {
            return Some(displacement);
        }
        if image.is_in_got(displacement) {
            return image.word(displacement).and_then(Word::address);
        }
    }

    match instruction.op1_kind() {
        OpKind::Memory if is_lea => loaded.past_vtable_header(instruction.memory_base(), displacement),
        OpKind::Immediate8to64 if instruction.mnemonic() == Mnemonic::Add => {
            loaded.past_vtable_header(instruction.op0_register(), instruction.immediate(1))
        }
        OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 if image.has_fixed_address => {
            let value = instruction.immediate(1);
            image.section_at(value).is_some().then_some(value)
        }
        _ => None,
    }
}
