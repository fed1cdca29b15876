//! Finds Rust's vtables, which have no symbols, and works out their types and traits.
//!
//! A vtable is found by its shape, at an address that something refers to:
//!
//! ```text
//! drop function    0 if the type needs none.
//! size
//! alignment
//! methods ...      Those of supertraits come first. Pointers to supertraits' vtables may be among them.
//! ```
//!
//! Where the code can't be decoded, nothing shows what it refers to. A vtable is then sought around each pointer to a
//! function, and its shape has to be less ambiguous.
//!
//! The debug information names each vtable. Without that, the names of its functions are the only clues, and they can
//! mislead: identical functions of different types are merged, and keep any or all of their names. So the clues vote.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use vtable_binary::{TypeLayout, Word};
use vtable_core::Language;

use super::parsed::ParsedFile;
use super::rust_names::{ImplNames, type_and_trait};
use super::vtable::{Vtable, VtablePoint};

/// The drop function, the size and the alignment.
const HEADER_WORDS: u64 = 3;
// Numbers beyond the next two aren't believed to be an alignment and a size.
const MAX_ALIGNMENT: u64 = 1 << 12;
const SIZE_LIMIT: u64 = 1 << 32;
/// How much more the vote of a drop function counts. Only its name has the arguments of a generic type.
const DROP_VOTE_FACTOR: f64 = 1.5;

/// What one name of one of a vtable's functions suggests.
struct Clue {
    names: ImplNames,
    weight: f64,
}

pub fn find_vtables<'a>(file: &ParsedFile<'a>) -> Vec<Vtable<'a>> {
    if !file.image.may_have_rust {
        return Vec::new();
    }
    let mut vtables =
        possible_starts(file).into_iter().filter_map(|start| vtable_at(file, start)).collect_vec();

    let weights = vote_weights(&vtables);
    vtables.par_iter_mut().for_each(|vtable| {
        let described = names_from_debug_information(file, vtable);
        vtable.is_described = described.is_some();
        let names = described.unwrap_or_else(|| names_by_vote(file, vtable, &weights));
        vtable.type_name = names.type_name;
        vtable.interface = names.trait_name;
    });
    vtables
}

/// Returns the addresses at which a vtable may start, in order.
fn possible_starts(file: &ParsedFile) -> Vec<u64> {
    if file.processor.is_some() {
        return file.code.referenced.clone();
    }
    // A pointer to a function may be a vtable's drop function, or its first method.
    let slots = file.pointers.iter().filter(|&&(_, word)| file.is_function(word));
    let starts = slots.flat_map(|&(slot, _)| [slot.saturating_sub(HEADER_WORDS * file.word_bytes), slot]);
    starts.sorted_unstable().dedup().filter(|&start| is_unambiguous_start(file, start)).collect()
}

/// Whether a vtable's header is at `start`, and isn't just the last method of another, with a zero after it.
fn is_unambiguous_start(file: &ParsedFile, start: u64) -> bool {
    let Some(layout) = header_at(file, start) else { return false };
    let first_method = file.image.word(start + HEADER_WORDS * file.word_bytes);
    layout.size > 0 || first_method.is_some_and(|word| file.is_function(word))
}

/// Returns the size and the alignment, if the three words at `start` could be the header of a vtable.
fn header_at(file: &ParsedFile, start: u64) -> Option<TypeLayout> {
    if !file.image.is_constant(start) || !start.is_multiple_of(file.word_bytes) {
        return None;
    }
    let size = file.image.number(start + file.word_bytes)?;
    let alignment = file.image.number(start + 2 * file.word_bytes)?;
    let is_alignment = alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT;
    let is_size = size.is_multiple_of(alignment) && size < SIZE_LIMIT;
    if !is_alignment || !is_size {
        return None;
    }
    let drop = file.image.word(start)?;
    (drop == Word::Number(0) || file.is_function(drop)).then_some(TypeLayout { size, alignment })
}

/// Reads the vtable at `start`, if there is one. A header with neither a drop function nor a method isn't believed.
fn vtable_at<'a>(file: &ParsedFile<'a>, start: u64) -> Option<Vtable<'a>> {
    let layout = header_at(file, start)?;

    let first_method = start + HEADER_WORDS * file.word_bytes;
    let is_slot = |address, word: Word<'a>| {
        let is_supertrait = || word.address().is_some_and(|target| header_at(file, target).is_some());
        let starts_next = file.processor.is_none() && is_unambiguous_start(file, address);
        !starts_next && (file.is_function(word) || is_supertrait())
    };
    let end = if file.code.is_referenced(first_method) {
        // Something else starts here, so the trait has no methods.
        first_method
    } else {
        file.end_of_slots(first_method, is_slot)
    };

    let slots = file.words(start..end).filter(|&word| file.is_function(word)).collect_vec();
    if slots.is_empty() {
        return None;
    }
    Some(Vtable {
        object_size: Some(layout.size),
        plain_layout: Some(layout),
        points: vec![VtablePoint { address: start, offset_in_object: 0 }],
        slots,
        ..Vtable::new(Language::Rust, start..end, None)
    })
}

/// Returns the weight of each function's vote, which is shared out among the slots that hold the function.
///
/// A function that types of different sizes share was surely merged. Its name may be any of theirs, so it has no vote.
fn vote_weights(vtables: &[Vtable]) -> HashMap<u64, f64> {
    let uses =
        vtables.iter().flat_map(|vtable| vtable.functions().map(|function| (function, vtable.object_size)));
    let mut weights = HashMap::new();
    for (function, sizes) in uses.into_group_map() {
        let weight = if sizes.iter().all_equal() { 1.0 / sizes.len() as f64 } else { 0.0 };
        weights.insert(function, weight);
    }
    weights
}

fn names_from_debug_information(file: &ParsedFile, vtable: &Vtable) -> Option<ImplNames> {
    let path = file.debug_types.as_ref()?.rust_vtables.get(&vtable.addresses.start)?;
    let (type_name, trait_name) = type_and_trait(path)?;
    // rustc writes `_` for a `dyn` type that has only auto traits, such as `dyn Send`.
    let trait_name = (trait_name != "_").then(|| trait_name.into());
    Some(ImplNames { type_name: Some(type_name.into()), trait_name })
}

fn names_by_vote(file: &ParsedFile, vtable: &Vtable, weights: &HashMap<u64, f64>) -> ImplNames {
    let mut clues = Vec::new();
    for function in vtable.functions() {
        for name in file.names_at(function) {
            clues.push(Clue { names: ImplNames::of_function(&name), weight: weights[&function] });
        }
    }
    let type_name = elect_type(&clues);
    ImplNames { type_name: type_name.map(String::from), trait_name: choose_trait(&clues, type_name) }
}

/// Returns the type that has the most votes. Of several that tie, the one that first appeared latest wins.
fn elect_type(clues: &[Clue]) -> Option<&str> {
    let mut votes = IndexMap::<&str, f64>::new();
    for Clue { names, weight } in clues {
        if let Some(type_name) = &names.type_name {
            // A clue without a trait is a drop function, or a closure.
            let factor = if names.trait_name.is_none() { DROP_VOTE_FACTOR } else { 1.0 };
            *votes.entry(type_name).or_default() += weight * factor;
        }
    }
    let winner = votes.into_iter().filter(|&(_, votes)| votes > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    winner.map(|(type_name, _)| type_name)
}

/// Returns the trait of the last method that fits the type, since a trait's own methods follow those of its
/// supertraits. If none fits, it returns the first trait of any.
fn choose_trait(clues: &[Clue], type_name: Option<&str>) -> Option<String> {
    let fits_type = |clue: &&Clue| match &clue.names.type_name {
        Some(named) => Some(without_arguments(named)) == type_name.map(without_arguments),
        None => true,
    };
    let trait_of = |clue: &Clue| clue.names.trait_name.clone();
    clues.iter().rev().filter(fits_type).find_map(trait_of).or_else(|| clues.iter().find_map(trait_of))
}

fn without_arguments(type_name: &str) -> &str {
    type_name.split_once('<').map_or(type_name, |(bare, _)| bare)
}
