//! Rust's vtables, which have no symbols. Each is a drop function or 0, a size, an alignment, and then methods.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::source::{Source, Vtable};
use crate::data::WORD;
use vtable_binary::Word;
use vtable_core::Language;

const HEAD: u64 = 3 * WORD;

pub fn vtables<'a>(source: &Source<'a>) -> Vec<Vtable<'a>> {
    let starts = source.code.taken.iter().filter(|_| source.image.may_have_rust);
    let mut vtables = starts.filter_map(|&start| vtable_at(source, start)).collect_vec();
    let users = vtables.iter().flat_map(|vtable| vtable.functions().map(|function| (function, vtable.size)));
    // A function that types of several sizes share was merged, and its name may be any of theirs.
    let weights = users.into_group_map().into_iter().map(|(function, sizes)| {
        (function, if sizes.iter().all_equal() { 1.0 / sizes.len() as f64 } else { 0.0 })
    });
    let weights = weights.collect();
    vtables
        .par_iter_mut()
        .for_each(|vtable| (vtable.name, vtable.interface) = names(source, vtable, &weights));
    vtables
}

/// The size and the alignment.
fn head_at(source: &Source, start: u64) -> Option<(u64, u64)> {
    source.image.section(start).filter(|section| section.is_constant && start.is_multiple_of(WORD))?;
    let (drop, Word::Number(size), Word::Number(alignment)) =
        source.words(start..start + HEAD).collect_tuple()?
    else {
        return None;
    };
    let is_layout = alignment.is_power_of_two()
        && alignment <= 1 << 12
        && size.is_multiple_of(alignment)
        && size < 1 << 32;
    (is_layout && (drop == Word::Number(0) || source.is_function(drop))).then_some((size, alignment))
}

fn vtable_at<'a>(source: &Source<'a>, start: u64) -> Option<Vtable<'a>> {
    let (size, alignment) = head_at(source, start)?;
    // A trait with several supertraits points at their vtables.
    let is_slot = |word: Word| {
        source.is_function(word) || word.address().is_some_and(|at| head_at(source, at).is_some())
    };
    let end = if source.code.is_taken(start + HEAD) {
        start + HEAD
    } else {
        source.end_of_slots(start + HEAD, is_slot)
    };
    let slots = source.words(start..end).filter(|&word| source.is_function(word)).collect_vec();
    let empty = Vtable::new(Language::Rust, start..end, None);
    (!slots.is_empty()).then(|| Vtable {
        size: Some(size),
        alignment,
        points: vec![(start, 0)],
        slots,
        ..empty
    })
}

/// Of its type and of its trait.
fn names(source: &Source, vtable: &Vtable, weights: &HashMap<u64, f64>) -> (Option<String>, Option<String>) {
    let described = source.described.as_ref().and_then(|all| all.rust_vtables.get(&vtable.addresses.start));
    if let Some((name, interface)) = described.and_then(|name| type_and_trait(name)) {
        return (Some(name.into()), Some(interface.into()).filter(|_| interface != "_"));
    }
    let clues =
        vtable.functions().flat_map(|at| source.names_at(at).map(move |name| (clue(&name), weights[&at])));
    let clues = clues.collect_vec();
    let mut votes = IndexMap::<_, f64>::new();
    for ((name, interface), weight) in &clues {
        // Only the drop function's name has a generic type's arguments.
        *votes.entry(name).or_default() += weight * if interface.is_none() { 1.5 } else { 1.0 };
    }
    let named = votes.into_iter().filter(|&(name, votes)| name.is_some() && votes > 0.0);
    let name = named.max_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(name, _)| name.clone());
    // A trait's own methods follow those of its supertraits.
    let bare =
        |name: &Option<String>| name.as_ref().and_then(|name| name.split('<').next().map(String::from));
    let own = clues.iter().rev().filter(|((of, _), _)| of.is_none() || bare(of) == bare(&name));
    (name.clone(), own.chain(&clues).find_map(|((_, interface), _)| interface.clone()))
}

/// The type and the trait that a function's name tells of.
fn clue(function: &str) -> (Option<String>, Option<String>) {
    let function = function.replace("::<", "<");
    let inside = |text: &str, opening| Some(text.split_once(opening)?.1.strip_suffix('>')?.to_string());
    let (path, last) = split(&function, "::").unwrap_or_default();
    let both = |(name, interface): (&str, &str)| (Some(name.into()), Some(interface.into()));
    if last.starts_with("drop_in_place<") {
        (inside(last, "drop_in_place<"), None)
    } else if last.starts_with("{{closure") || last.starts_with("{closure") {
        (Some(function.clone()), None)
    } else if let Some(pair) = inside(path, "<impl ").as_deref().and_then(|it| split(it, " for ")) {
        both((pair.1, pair.0))
    } else if let Some(pair) = type_and_trait(path) {
        both(pair)
    } else {
        // A default method. Modules start in lower case.
        let is_trait = path.rsplit("::").next().is_some_and(|name| name.starts_with(char::is_uppercase));
        (None, is_trait.then(|| path.into()))
    }
}

/// Of `<Circle as Shape>`.
pub fn type_and_trait(path: &str) -> Option<(&str, &str)> {
    split(path.strip_prefix('<')?.strip_suffix('>')?, " as ")
}

/// At the last `separator` that is within no angle brackets.
pub fn split<'a>(name: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0;
    let at = name.char_indices().rev().find(|&(at, character)| {
        depth += i32::from(character == '>' && !name[..at].ends_with('-')) - i32::from(character == '<');
        depth == 0 && name[at..].starts_with(separator)
    })?;
    Some((&name[..at.0], &name[at.0 + separator.len()..]))
}
