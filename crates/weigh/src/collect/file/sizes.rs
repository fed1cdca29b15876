//! Finds the size of each C++ class, which its vtable doesn't give, and its layout without a vtable pointer.
//!
//! A class with a virtual destructor has a deleting destructor in its vtable, which passes the size to
//! `operator delete`. That works even in a stripped file, if its code can be decoded. Failing that, the debug
//! information may have the size. Nothing else has the layout.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use vtable_binary::Word;

use super::described::DescribedClasses;
use super::parsed::ParsedFile;
use super::vtable::{Vtable, mangling};

/// No object is believed to be this large.
const SIZE_LIMIT: u64 = 1 << 32;

pub fn fill_in_sizes(file: &ParsedFile, classes: &DescribedClasses, vtables: &mut [Vtable]) {
    // Nothing says which slot has the deleting destructor, so every function is tried.
    let functions = vtables.iter().flat_map(Vtable::functions).sorted_unstable().dedup().collect_vec();
    let deleted_sizes: HashMap<u64, u64> = functions
        .into_par_iter()
        .filter_map(|function| Some((function, deleted_size(file, function)?)))
        .collect();

    for vtable in vtables {
        let by_destructor =
            vtable.functions().filter_map(|function| deleted_sizes.get(&function)).max().copied();
        // A class of another size is only a namesake.
        let described = vtable.type_name.as_deref().and_then(|name| classes.get(name));
        let described = described.filter(|class| by_destructor.is_none_or(|size| size == class.size));

        let size = by_destructor.or(described.map(|class| class.size));
        vtable.object_size = size.filter(|size| (file.word_bytes..SIZE_LIMIT).contains(size));
        vtable.is_described = described.is_some();
        vtable.plain_layout = described.and_then(|class| classes.plain_layout(class));
    }
}

/// Returns the size that a function passes to `operator delete` along with `this`, if it does.
fn deleted_size(file: &ParsedFile, function: u64) -> Option<u64> {
    let leads_to_delete = |target: Word| {
        is_sized_delete(file, target)
            || target_of_stub(file, target).is_some_and(|behind| is_sized_delete(file, behind))
    };
    file.processor?.deleted_size(&file.image, file.code.rest_of_function(function), &leads_to_delete)
}

fn is_sized_delete(file: &ParsedFile, function: Word) -> bool {
    match function {
        Word::Import(name) => name.starts_with(mangling::SIZED_DELETE),
        Word::Address(address) => {
            file.symbols_at(address).any(|symbol| symbol.mangled.starts_with(mangling::SIZED_DELETE))
        }
        Word::Number(_) => false,
    }
}

/// Returns where `function` leads, if it is only a stub that jumps through the GOT.
fn target_of_stub<'a>(file: &ParsedFile<'a>, function: Word) -> Option<Word<'a>> {
    let start = function.address()?;
    let code = file.image.bytes_in(file.code.rest_of_function(start));
    let jump = file.processor?.stub_jump(code, start).filter(|jump| jump.only_jumps)?;
    file.image.word(jump.got_entry)
}
