//! Measures the code that vtables lead to.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use vtable_core::{Language, demangle, elide_template_arguments, index_containing, redact_strings_in_name};

use super::parsed::ParsedFile;
use super::recorded_name::recorded_name;
use super::rust_names::{split_at_last, type_and_trait};
use super::vtable::{Vtable, mangling};
use crate::data::RepeatedMethod;

/// The most repeated methods that the record keeps.
const MAX_REPEATED_METHODS: usize = 100;
/// How Rust's v0 mangling starts the name of a trait's default method, as compiled for one type.
const RUST_DEFAULT_METHOD: &str = "_RNvY";

/// A function that was compiled from a generic method.
struct MethodCopy {
    function: u64,
    /// What tells this copy from the method's others. Two functions with the same label count as one copy.
    label: String,
}

/// Returns the size of a function, or 0 if the file doesn't tell.
fn function_bytes(file: &ParsedFile, function: u64) -> u64 {
    if file.has_function_bounds { file.code.rest_of_function(function).end - function } else { 0 }
}

/// Returns, for each type, the total size of the methods that it doesn't inherit.
///
/// A method is a type's own if no other type's vtable has it, or if it is named for that type.
pub fn own_code_bytes(file: &ParsedFile, types: &[Vec<&Vtable>]) -> Vec<u64> {
    let type_counts = types.iter().flat_map(|vtables| distinct_functions(vtables)).counts();
    // Demangling is slow, so only the functions that several types share get their names.
    let shared = type_counts.into_par_iter().filter(|&(_, type_count)| type_count > 1);
    let names_of_shared: HashMap<_, _> =
        shared.map(|(function, _)| (function, file.names_at(function).collect_vec())).collect();

    let mut bytes_by_type = Vec::new();
    for vtables in types {
        let type_name = vtables[0].type_name.as_deref().unwrap_or_default();
        let is_own = |function: &u64| match names_of_shared.get(function) {
            Some(names) => names.iter().any(|name| is_method_of(name, type_name)),
            None => true,
        };
        let own = distinct_functions(vtables).filter(is_own);
        bytes_by_type.push(own.map(|function| function_bytes(file, function)).sum());
    }
    bytes_by_type
}

fn distinct_functions(vtables: &[&Vtable]) -> impl Iterator<Item = u64> {
    vtables.iter().flat_map(|vtable| vtable.functions()).unique()
}

fn is_method_of(function_name: &str, type_name: &str) -> bool {
    function_name.strip_prefix(type_name).is_some_and(|method| method.starts_with("::"))
}

/// Returns the total size of the functions that nothing but vtables leads to, or `None` if the code can't be decoded.
///
/// Every other function can be reached from the entry point, from an export, or from a pointer outside the vtables.
pub fn code_bytes_kept_by_vtables(file: &ParsedFile, vtables: &[Vtable]) -> Option<u64> {
    file.processor?;
    let mut tables = vtables.iter().map(|vtable| vtable.addresses.clone()).collect_vec();
    let construction_vtables = file.data_symbols(&[mangling::CONSTRUCTION_VTABLE]);
    tables.extend(construction_vtables.iter().map(|symbol| symbol.address..symbol.end));
    tables.sort_by_key(|table| table.start);

    // An entry of the GOT keeps a function only if some code loads it, which the code graph already shows.
    let is_root = |address| {
        index_containing(&tables, address, Range::clone).is_none() && !file.image.is_in_got(address)
    };
    let root_pointers = file.pointers.iter().filter(|&&(address, _)| is_root(address));
    let roots = root_pointers
        .filter_map(|(_, word)| word.address())
        .chain(file.exports.iter().copied())
        .chain([file.image.entry_point]);

    Some(file.code.bytes_reached_only_from(vtables.iter().flat_map(Vtable::functions), roots))
}

/// Returns the generic methods that vtables hold several copies of, with those that take the most code first.
pub fn repeated_methods(file: &ParsedFile, vtables: &[Vtable]) -> Vec<RepeatedMethod> {
    if !file.has_function_bounds {
        return Vec::new();
    }
    let slots =
        vtables.iter().flat_map(|vtable| vtable.functions().map(|function| (function, vtable.language)));
    let functions = slots.unique().collect_vec();
    let named_copies: Vec<_> = functions
        .into_par_iter()
        .filter_map(|(function, language)| as_copy(file, function, language))
        .collect();

    let mut repeated = Vec::new();
    for (generic_name, copies) in named_copies.into_iter().into_group_map() {
        let copy_count = copies.iter().map(|copy| &copy.label).unique().count() as u64;
        if copy_count > 1 {
            let bytes = copies.iter().map(|copy| function_bytes(file, copy.function)).sum();
            repeated.push(RepeatedMethod { name: recorded_name(&generic_name), copies: copy_count, bytes });
        }
    }
    repeated.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.name.cmp(&b.name)));
    repeated.truncate(MAX_REPEATED_METHODS);
    repeated
}

/// Returns the name of the generic method that a function may be a copy of, which is its own without type arguments.
fn as_copy(file: &ParsedFile, function: u64, language: Language) -> Option<(String, MethodCopy)> {
    let mangled = &file.symbols_at(function).next()?.mangled;
    let full_name = demangle(mangled);
    // Strings go first, because an angle bracket in one would be taken for the end of the arguments.
    let name = redact_strings_in_name(&full_name);

    if language == Language::Rust {
        // A default method may have one name for every type, so only the address tells its copies apart.
        return Some((
            generic_rust_name(mangled, &name)?,
            MethodCopy { function, label: function.to_string() },
        ));
    }
    let generic_name = elide_template_arguments(&name, 0);
    let is_thunk = mangled.starts_with(mangling::SPECIAL_TABLE);
    if generic_name == name || is_thunk {
        return None;
    }
    // A C++ class has two destructors of one name, which count as one copy.
    Some((generic_name, MethodCopy { function, label: full_name }))
}

fn generic_rust_name(mangled: &str, name: &str) -> Option<String> {
    if mangled.starts_with(RUST_DEFAULT_METHOD) {
        // `<Circle as Shape>::describe` becomes `Shape::describe`.
        let (path, method) = split_at_last(name, "::")?;
        let (_type_name, trait_name) = type_and_trait(path)?;
        return Some(format!("{}::{method}", elide_template_arguments(trait_name, 0)));
    }
    // The outermost brackets are kept where they name an `impl`, and not type arguments.
    let names_impl = name.starts_with('<') || name.contains("<impl ");
    Some(elide_template_arguments(name, usize::from(names_impl)))
}
