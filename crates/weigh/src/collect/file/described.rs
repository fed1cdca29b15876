//! Finds the debug information's description of a C++ class, given the class's demangled name.
//!
//! A compiler and a demangler spell many names differently: gcc writes `long unsigned int` where a demangler has
//! `unsigned long`. So a class is also listed under the name that follows from the symbol of one of its methods.

use std::collections::HashMap;

use rayon::prelude::*;
use vtable_binary::{CppClass, CppClasses, TypeLayout};
use vtable_core::demangle;

use super::parsed::ParsedFile;
use super::rust_names::split_at_last;

pub struct DescribedClasses<'a> {
    all: Option<&'a CppClasses>,
    /// The classes by their names without spaces. A name that several classes share has `None`.
    by_name: HashMap<String, Option<&'a CppClass>>,
}

impl<'a> DescribedClasses<'a> {
    pub fn new(file: &'a ParsedFile) -> Self {
        let all = file.debug_types.as_ref().map(|types| &types.cpp_classes);
        let classes: Vec<&CppClass> = all.into_iter().flat_map(CppClasses::iter).collect();
        let names: Vec<String> =
            classes.par_iter().map(|class| demangled_name(class).replace(' ', "")).collect();

        let mut by_name = HashMap::new();
        for (name, class) in names.into_iter().zip(classes) {
            by_name.entry(name).and_modify(|namesake| *namesake = None).or_insert(Some(class));
        }
        Self { all, by_name }
    }

    pub fn get(&self, demangled_name: &str) -> Option<&'a CppClass> {
        *self.by_name.get(&demangled_name.replace(' ', ""))?
    }

    pub fn plain_layout(&self, class: &CppClass) -> Option<TypeLayout> {
        self.all?.plain_layout(class)
    }

    /// Returns the demangled names of a class's direct bases, without those that are known to have no vtable.
    pub fn base_names(&self, class: &CppClass) -> Vec<String> {
        let name_of =
            |name: &String| self.all.and_then(|all| all.get(name)).map_or(name.clone(), demangled_name);
        class.bases.iter().map(|base| name_of(&base.name)).collect()
    }
}

/// Returns a class's name as a demangler spells it. If it has no method with a symbol, the compiler's spelling serves.
fn demangled_name(class: &CppClass) -> String {
    let method = class.method_symbol.as_deref().map(demangle).unwrap_or_default();
    split_at_last(&method, "::").map_or(class.name.as_str(), |(scope, _)| scope).into()
}
