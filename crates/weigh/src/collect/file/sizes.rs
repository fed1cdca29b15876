//! The size of a C++ class, which its deleting destructor passes to `operator delete`.

use std::collections::HashMap;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::code::instructions;
use super::source::{Source, Vtable};
use vtable_binary::Word;

const SIZED_DELETE: &str = "_ZdlPvm";
const LONGEST_DESTRUCTOR: usize = 10_000;
/// A callee may change these.
const SCRATCH: [Register; 7] =
    [Register::RAX, Register::RCX, Register::RDX, Register::RSI, Register::RDI, Register::R8, Register::R9];

pub fn fill_in(source: &Source, vtables: &mut [Vtable]) {
    let functions = vtables.iter().flat_map(Vtable::functions).sorted_unstable().dedup().collect_vec();
    let deleted = functions.into_par_iter().filter_map(|at| Some((at, deleted_size(source, at)?)));
    let deleted: HashMap<_, _> = deleted.collect();
    let described = source.described.iter().flat_map(|all| &all.classes);
    let described = described.map(|(name, size)| (name.as_str(), *size)).into_group_map();
    for vtable in vtables {
        let name = vtable.name.as_deref().unwrap_or_default().replace(' ', "");
        let declared = described.get(name.as_str()).and_then(|sizes| sizes.iter().exactly_one().ok());
        let size = vtable.functions().filter_map(|function| deleted.get(&function)).max().or(declared);
        vtable.size = size.copied().filter(|size| (8..1 << 32).contains(size));
    }
}

/// Follows `this` through registers and the stack, in the order that the code lies.
fn deleted_size(source: &Source, function: u64) -> Option<u64> {
    let (mut holders, mut second) = (FxHashSet::from_iter([(Register::RDI, None)]), None);
    for each in instructions(&source.image, source.code.function(function)).take(LONGEST_DESTRUCTOR) {
        if holders.is_empty() {
            break;
        }
        let place = |operand| match each.op_kind(operand) {
            OpKind::Register => Some((each.op_register(operand).full_register(), None)),
            OpKind::Memory => Some((each.memory_base(), Some(each.memory_displacement64()))),
            _ => None,
        };
        match (each.mnemonic(), place(0)) {
            (Mnemonic::Call | Mnemonic::Jmp, _)
                if second.is_some()
                    && holders.contains(&(Register::RDI, None))
                    && is_delete(source, &each, 1) =>
            {
                return second;
            }
            (Mnemonic::Call, _) => {
                holders.retain(|(register, _)| !SCRATCH.contains(register));
                second = None;
            }
            // What follows a return is reached from before its pops.
            (Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push | Mnemonic::Pop, _) | (_, None) => {}
            (mnemonic, Some(written)) => {
                let is_move = mnemonic == Mnemonic::Mov;
                match is_move && place(1).is_some_and(|read| holders.contains(&read)) {
                    true => holders.insert(written),
                    false => holders.remove(&written),
                };
                if written == (Register::RSI, None) {
                    second = each.try_immediate(1).ok().filter(|_| is_move);
                }
            }
        }
    }
    None
}

/// Through at most this many stubs of the PLT.
fn is_delete(source: &Source, branch: &Instruction, stubs: u8) -> bool {
    let target = match branch.is_ip_rel_memory_operand() {
        true => source.image.word(branch.memory_displacement64()),
        false => Some(Word::Address(branch.near_branch_target())),
    };
    let is_stub = |at| {
        let first = instructions(&source.image, source.code.function(at))
            .find(|each| each.mnemonic() != Mnemonic::Endbr64);
        first.is_some_and(|jump| jump.is_jmp_near_indirect() && is_delete(source, &jump, stubs - 1))
    };
    match target {
        Some(Word::Import(name)) => name.starts_with(SIZED_DELETE),
        Some(Word::Address(at)) => {
            source.symbols_at(at).any(|symbol| symbol.mangled.starts_with(SIZED_DELETE))
                || stubs > 0 && is_stub(at)
        }
        _ => false,
    }
}
