//! Works out which base class or trait each type belongs to, and finds the dispatch that a file doesn't need.
//!
//! A C++ class's bases come from its RTTI or, with `-fno-rtti`, from the debug information. RTTI also lists the bases
//! that have no vtable. Those are told apart by where they lie, since a base with a vtable lies at a vtable pointer.
//! An empty base lies there too. Without debug information, it is recognised by its name, or by another
//! base that has a vtable and lies at the same offset.
//!
//! A Rust vtable is for one trait. A trait's implementations are counted only from the debug information, because the
//! compiler may merge the vtables of two types into one.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use vtable_binary::{BaseClass, Word, demangle_class};
use vtable_core::Language;

use super::cpp::is_abstract;
use super::described::DescribedClasses;
use super::parsed::ParsedFile;
use super::recorded_name::recorded_name;
use super::rust_names::type_and_trait;
use super::vtable::Vtable;
use crate::data::{HierarchyFindings, LeafClass, MAX_TYPES, SoleImplementation, is_standard_name};

/// The most bases of one class that are followed. A damaged file may have a circle of them.
const MAX_ANCESTORS: usize = 256;
/// No class is listed if the bases of more than one class in this many are unknown.
const MAX_CLASSES_PER_UNPLACED: usize = 20;

pub struct Hierarchy<'a, 'b> {
    file: &'b ParsedFile<'a>,
    classes: &'b DescribedClasses<'b>,
    /// The `type_info` of each class whose own vtable is in the file.
    classes_with_vtables: HashSet<Word<'a>>,
}

/// A direct or an indirect base of a class.
struct Ancestor {
    name: String,
    /// Whether it is reached by taking the first base of each class on the way.
    is_primary: bool,
    /// Whether another file defines it.
    is_imported: bool,
}

impl<'a, 'b> Hierarchy<'a, 'b> {
    pub fn new(file: &'b ParsedFile<'a>, classes: &'b DescribedClasses<'b>, vtables: &[Vtable<'a>]) -> Self {
        let classes_with_vtables = vtables.iter().filter_map(|vtable| vtable.type_info).collect();
        Self { file, classes, classes_with_vtables }
    }

    /// Returns the name that a type is grouped under, given all its vtables: its most distant base, or its traits.
    /// A class with no base is its own.
    pub fn base_of(&self, vtables: &[&Vtable<'a>]) -> Option<String> {
        let first = vtables[0];
        if first.language == Language::Cpp {
            let root = self.ancestors(first)?.into_iter().rfind(|ancestor| ancestor.is_primary);
            return root.map(|ancestor| ancestor.name).or_else(|| first.type_name.clone());
        }

        // Many types implement `Debug` besides the trait that they are used through.
        let traits = vtables.iter().filter_map(|vtable| vtable.interface.as_deref()).sorted().dedup();
        let (standard, own): (Vec<_>, Vec<_>) =
            traits.partition(|name| is_standard_name(name, Language::Rust));
        let chosen = if own.is_empty() { standard } else { own };
        (!chosen.is_empty()).then(|| chosen.join(" + "))
    }

    /// Returns the bases of a C++ class that have vtables, each after the class that it is a base of.
    /// Returns `None` if nothing tells them.
    fn ancestors(&self, vtable: &Vtable<'a>) -> Option<Vec<Ancestor>> {
        let name = vtable.type_name.as_deref()?;
        match vtable.type_info {
            Some(type_info) => Some(self.ancestors_by_rtti(vtable, name, type_info)),
            None if vtable.is_described => Some(self.ancestors_by_debug_information(name)),
            None => None,
        }
    }

    fn ancestors_by_rtti(&self, vtable: &Vtable, name: &str, type_info: Word<'a>) -> Vec<Ancestor> {
        let mut ancestors = Vec::new();
        // Each entry is a class's name, its `type_info`, its offset if that is fixed, and whether it is primary.
        let mut pending = vec![(name.to_owned(), type_info, Some(0), true)];
        while let Some((name, type_info, offset, is_primary)) = pending.pop()
            && ancestors.len() < MAX_ANCESTORS
        {
            let Some(address) = type_info.address() else { continue };
            let mut is_first = true;
            let bases = self.file.image.base_classes(address);
            for base in &bases {
                let BaseClass { type_info, mangled, offset: offset_in_class, .. } = *base;
                let base_offset = offset.zip(offset_in_class).map(|(outer, inner): (u64, u64)| outer + inner);
                let lies_at_vptr = match base_offset {
                    Some(offset) => vtable.points.iter().any(|point| point.offset_in_object == offset),
                    None => !vtable.slots.is_empty(),
                };
                let Some(base_name) = demangle_class(mangled) else { continue };
                if !lies_at_vptr
                    || self.is_described_as_plain_base(&name, &base_name)
                    || self.seems_empty(base, &base_name, &name, &bases)
                {
                    continue;
                }

                let is_primary = is_primary && is_first;
                is_first = false;
                ancestors.push(Ancestor {
                    name: base_name.clone(),
                    is_primary,
                    is_imported: type_info.address().is_none(),
                });
                pending.push((base_name, type_info, base_offset, is_primary));
            }
        }
        ancestors
    }

    /// Whether the debug information shows that a base has no vtable. An empty one lies at a vtable pointer all the
    /// same.
    fn is_described_as_plain_base(&self, class_name: &str, base_name: &str) -> bool {
        let Some(class) = self.classes.get(class_name) else { return false };
        let bare = |name: &str| name.split('<').next().unwrap_or_default().to_owned();
        !class.bases.iter().any(|base| bare(&base.name) == bare(base_name))
            && self.classes.get(base_name).is_none()
    }

    /// Whether one of a class's `bases` has no sign of a vtable, and some sign of being an empty helper.
    fn seems_empty(
        &self,
        base: &BaseClass<'a>,
        base_name: &str,
        class_name: &str,
        bases: &[BaseClass<'a>],
    ) -> bool {
        let has_vtable = |base: &BaseClass<'a>| self.classes_with_vtables.contains(&base.type_info);
        if has_vtable(base) || self.classes.get(base_name).is_some() {
            return false;
        }
        // In the curiously recurring template pattern (CRTP), a base has its subclass as an argument.
        let is_crtp = base_name.split_once('<').is_some_and(|(_, arguments)| arguments.contains(class_name));
        let shares_its_place = base.offset.is_some()
            && bases.iter().any(|other| other.offset == base.offset && has_vtable(other));
        base.is_named_like_mixin() || shares_its_place || (is_crtp && !self.has_bases_in_rtti(base.type_info))
    }

    fn has_bases_in_rtti(&self, type_info: Word<'a>) -> bool {
        type_info.address().is_some_and(|address| !self.file.image.base_classes(address).is_empty())
    }

    /// Whether a class has any base at all that could have a vtable, even one that seems empty.
    fn may_have_base(&self, vtable: &Vtable<'a>, ancestors: &[Ancestor]) -> bool {
        let has_base_in_rtti = vtable.type_info.is_some_and(|type_info| self.has_bases_in_rtti(type_info));
        // A vtable with no slots is there for a virtual base.
        !ancestors.is_empty() || vtable.slots.is_empty() || (has_base_in_rtti && !vtable.is_described)
    }

    fn ancestors_by_debug_information(&self, name: &str) -> Vec<Ancestor> {
        let mut ancestors = Vec::new();
        let mut pending = vec![(name.to_owned(), true)];
        while let Some((name, is_primary)) = pending.pop()
            && ancestors.len() < MAX_ANCESTORS
        {
            let Some(class) = self.classes.get(&name) else { continue };
            for (position, name) in self.classes.base_names(class).into_iter().enumerate() {
                let is_primary = is_primary && position == 0;
                let is_imported = self.classes.get(&name).is_none();
                ancestors.push(Ancestor { name: name.clone(), is_primary, is_imported });
                pending.push((name, is_primary));
            }
        }
        ancestors
    }

    /// Lists the interfaces that have one implementation, and the classes that have no subclass. The standard library's
    /// are left out.
    pub fn findings(&self, vtables: &[Vtable<'a>]) -> HierarchyFindings {
        let mut findings = self.cpp_findings(vtables);
        findings.sole_implementations.extend(self.sole_implementations_in_rust(vtables));

        let is_undescribed_trait = |vtable: &&Vtable| {
            let is_own_trait =
                vtable.interface.as_deref().is_some_and(|name| !is_standard_name(name, Language::Rust));
            vtable.language == Language::Rust && is_own_trait && !vtable.is_described
        };
        findings.unplaced_types += vtables.iter().filter(is_undescribed_trait).count() as u64;

        findings.sole_implementations.truncate(MAX_TYPES);
        findings.leaf_classes.truncate(MAX_TYPES);
        findings
    }

    fn cpp_findings(&self, vtables: &[Vtable<'a>]) -> HierarchyFindings {
        let mut findings = HierarchyFindings::default();
        // Whether each class that can have objects has a base.
        let mut concrete_classes = BTreeMap::new();
        let mut bases = HashSet::new();
        // Private classes of different source files may share a name, so they are told apart by their vtables.
        let mut implementations = BTreeMap::<String, BTreeMap<u64, &str>>::new();

        for vtable in
            vtables.iter().filter(|vtable| vtable.language == Language::Cpp && !vtable.is_empty_copy())
        {
            let name = vtable.type_name.as_deref().unwrap_or_default();
            let Some(ancestors) = self.ancestors(vtable) else {
                findings.unplaced_types += u64::from(!is_standard_name(name, Language::Cpp));
                continue;
            };
            let is_concrete = !is_abstract(self.file, vtable);
            if is_concrete {
                concrete_classes.insert(name, self.may_have_base(vtable, &ancestors));
            }
            for ancestor in ancestors {
                bases.insert(ancestor.name.clone());
                if is_concrete && !ancestor.is_imported {
                    implementations.entry(ancestor.name).or_default().insert(vtable.addresses.start, name);
                }
            }
        }

        // Any class whose bases are unknown could be a subclass or a second implementation.
        if findings.unplaced_types > 0
            && findings.unplaced_types as usize * MAX_CLASSES_PER_UNPLACED > concrete_classes.len()
        {
            return findings;
        }
        for (interface, classes) in implementations {
            if let Ok(class) = classes.values().exactly_one()
                && !concrete_classes.contains_key(interface.as_str())
                && !is_standard_name(&interface, Language::Cpp)
            {
                findings.sole_implementations.push(sole_implementation(&interface, class));
            }
        }
        for (name, has_base) in concrete_classes {
            if !bases.contains(name) && !is_standard_name(name, Language::Cpp) {
                findings.leaf_classes.push(LeafClass { name: recorded_name(name), has_base });
            }
        }
        findings
    }

    fn sole_implementations_in_rust(&self, vtables: &[Vtable]) -> Vec<SoleImplementation> {
        let Some(debug_types) = &self.file.debug_types else { return Vec::new() };
        let traits_in_file: HashSet<_> =
            vtables.iter().filter_map(|vtable| vtable.interface.as_deref()).collect();

        let all = debug_types.rust_vtable_names.iter().filter_map(|name| type_and_trait(name));
        let types_by_trait = all.map(|(type_name, trait_name)| (trait_name, type_name)).into_group_map();
        let mut found = Vec::new();
        for (trait_name, types) in types_by_trait.into_iter().sorted() {
            if let [type_name] = types[..]
                && traits_in_file.contains(trait_name)
                && !is_standard_name(trait_name, Language::Rust)
            {
                found.push(sole_implementation(trait_name, type_name));
            }
        }
        found
    }
}

fn sole_implementation(interface: &str, implementation: &str) -> SoleImplementation {
    SoleImplementation { interface: recorded_name(interface), implementation: recorded_name(implementation) }
}
