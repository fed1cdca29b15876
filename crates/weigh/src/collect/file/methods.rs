//! The code that vtables lead to.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::rust::{split, type_and_trait};
use super::source::{Source, Vtable};
use crate::data::{LONGEST_NAME, Repeated};
use vtable_core::{Language, demangled, index_over, shortened, to_depth};

const MOST_REPEATED: usize = 100;

fn bytes(source: &Source, function: u64) -> u64 {
    source.code.function(function).end - function
}

/// For each type, of the methods that no other has, or that are named for it.
pub fn own_bytes(source: &Source, types: &[Vec<&Vtable>]) -> Vec<u64> {
    let functions = |vtables: &[&Vtable]| vtables.iter().flat_map(|it| it.functions()).unique().collect_vec();
    let users = types.iter().flat_map(|vtables| functions(vtables)).counts();
    let shared = users.into_par_iter().filter(|&(_, users)| users > 1);
    let owners: HashMap<_, _> = shared.map(|(at, _)| (at, source.names_at(at).collect_vec())).collect();
    let own = |vtables: &Vec<&Vtable>| {
        let class = vtables[0].name.as_deref().unwrap_or_default();
        let is_its = |name: &String| name.strip_prefix(class).is_some_and(|method| method.starts_with("::"));
        let is_own = |function: &u64| owners.get(function).is_none_or(|names| names.iter().any(is_its));
        functions(vtables).into_iter().filter(is_own).map(|function| bytes(source, function)).sum()
    };
    types.iter().map(own).collect()
}

/// Those that nothing else leads to.
pub fn kept_bytes(source: &Source, vtables: &[Vtable], exports: impl Iterator<Item = u64>) -> u64 {
    let tables = vtables.iter().map(|vtable| vtable.addresses.clone());
    let construction = source.named(&["_ZTC"]).into_iter().map(|symbol| symbol.address..symbol.end);
    let tables = tables.chain(construction).sorted_by_key(|table| table.start).collect_vec();
    let is_slot = |at| index_over(&tables, at, Range::clone).is_some();
    let others = source.pointers.iter().filter(|&&(at, _)| !is_slot(at) && !source.image.is_offset_table(at));
    let roots = others.filter_map(|(_, word)| word.address()).chain(exports).chain([source.image.entry]);
    source.code.bytes_kept(roots, vtables.iter().flat_map(Vtable::functions))
}

pub fn repeated(source: &Source, vtables: &[Vtable]) -> Vec<Repeated> {
    let functions = vtables.iter().flat_map(|vtable| vtable.functions().map(|at| (at, vtable.language)));
    let copy = |(function, language)| {
        let mangled = &source.symbols_at(function).next()?.mangled;
        let name = demangled(mangled);
        let generic = match language {
            Language::Rust if mangled.starts_with("_RNvY") => {
                let (path, method) = split(&name, "::")?;
                format!("{}::{method}", to_depth(type_and_trait(path)?.1, 0))
            }
            Language::Rust => to_depth(&name, usize::from(name.starts_with('<') || name.contains("<impl "))),
            _ => {
                Some(to_depth(&name, 0)).filter(|generic| *generic != name && !mangled.starts_with("_ZT"))?
            }
        };
        // A C++ class has two destructors of one name, and a Rust default has one name for every type.
        Some((generic, (if language == Language::Rust { function.to_string() } else { name }, function)))
    };
    let copies: Vec<_> = functions.unique().collect_vec().into_par_iter().filter_map(copy).collect();
    let repeated = copies.into_iter().into_group_map().into_iter().map(|(name, copies)| Repeated {
        name: shortened(&name, LONGEST_NAME),
        copies: copies.iter().map(|(name, _)| name).unique().count() as u64,
        bytes: copies.iter().map(|&(_, function)| bytes(source, function)).sum(),
    });
    let repeated = repeated.filter(|each| each.copies > 1);
    repeated.sorted_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name))).take(MOST_REPEATED).collect()
}
