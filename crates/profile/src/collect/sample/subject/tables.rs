//! Reads the vtables of one file, to name the interface that a function or a vtable belongs to.
//!
//! A C++ vtable has a pointer to its class's `type_info`, and then the methods. A Rust vtable has the function that
//! drops the object, the object's size and its alignment, and then the methods.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;
use vtable_binary::{Image, Word, demangle_class};
use vtable_core::demangle;

use super::names;
use crate::collect::redact::redacted_name;
use crate::collect::sample::mapped_file::MappedFile;
use crate::data::samples::Subject;

const WORD_BYTES: u64 = 8;
/// The words in a Rust vtable before its first method.
const RUST_HEADER_WORDS: u64 = 3;
/// The bytes from the start of a C++ vtable's symbol to where its objects point, unless the class has virtual bases.
const CPP_HEADER_BYTES: u64 = 16;
/// A search for the start of a vtable gives up after this many slots.
const MAX_SLOTS: u64 = 1024;
/// A method may be in many vtables, of which this many are tried.
const MAX_VTABLES_TRIED: usize = 8;

pub struct FileTables<'a> {
    file: &'a MappedFile,
    pub image: Image<'a>,
    /// The constant words that point to each function, by the function's start.
    slots: OnceCell<HashMap<u64, Vec<u64>>>,
    /// The address of each polymorphic class's `type_info`, if it has one, by the class's name without its spaces.
    classes: OnceCell<HashMap<String, Option<u64>>>,
}

pub struct RustVtable {
    pub object_bytes: u64,
    pub interface: Subject,
}

impl<'a> FileTables<'a> {
    pub fn read(file: &'a MappedFile) -> Option<Self> {
        let image = file.executable()?.image().ok()?;
        Some(Self { file, image, slots: OnceCell::new(), classes: OnceCell::new() })
    }

    /// Returns the interface of a vtable that holds the function which starts at `method`.
    pub fn interface_holding(&self, method: u64) -> Option<Subject> {
        let slots = self.slots.get_or_init(|| self.read_slots()).get(&method)?;
        let by_vtable = slots.iter().take(MAX_VTABLES_TRIED).find_map(|&slot| self.interface_with_slot(slot));
        by_vtable.or_else(|| self.method_without_rtti(method))
    }

    fn read_slots(&self) -> HashMap<u64, Vec<u64>> {
        let image = &self.image;
        let pointers = image.pointers().into_iter().filter_map(|(slot, word)| Some((word.address()?, slot)));
        pointers
            .filter(|&(target, slot)| {
                image.is_code(target) && image.is_constant(slot) && !image.is_in_got(slot)
            })
            .into_group_map()
    }

    fn interface_with_slot(&self, slot: u64) -> Option<Subject> {
        // The slot may be the first word of a Rust vtable, with the function that drops the object.
        if let Some(vtable) = self.rust_vtable_at(slot) {
            return Some(vtable.interface);
        }
        let earlier_slots = (0..MAX_SLOTS).map_while(|steps| slot.checked_sub(steps * WORD_BYTES));
        let first_slot = earlier_slots.take_while(|&earlier| self.holds_function(earlier)).last()?;
        let in_rust = || self.rust_vtable_at(first_slot.checked_sub(RUST_HEADER_WORDS * WORD_BYTES)?);
        self.hierarchy_of_vtable(first_slot).or_else(|| Some(in_rust()?.interface))
    }

    fn holds_function(&self, slot: u64) -> bool {
        match self.image.word(slot) {
            Some(Word::Address(target)) => self.image.is_code(target),
            Some(Word::Import(symbol)) => !symbol.starts_with("_ZTI"),
            _ => false,
        }
    }

    /// Names a C++ method without its class, which is all that the overrides of one method have in common.
    fn method_without_rtti(&self, method: u64) -> Option<Subject> {
        let symbol = self.file.symbol(method).filter(|symbol| symbol.starts_with("_ZN"))?;
        let name = demangle(symbol);
        let (_, unqualified) = name.rsplit_once("::").filter(|_| !self.image.may_have_rust)?;
        let shared = if unqualified.starts_with('~') { "~" } else { unqualified };
        Some(Subject::Method(redacted_name(shared)))
    }

    /// Reads a Rust vtable, if one starts at `address` and its methods have names.
    pub fn rust_vtable_at(&self, address: u64) -> Option<RustVtable> {
        let object_bytes = self.rust_object_size(address)?;
        let slots = (RUST_HEADER_WORDS..MAX_SLOTS).map(|index| address + index * WORD_BYTES);
        let own_slots =
            slots.take_while(|&slot| self.holds_function(slot) && self.rust_object_size(slot).is_none());
        let methods =
            own_slots.filter_map(|slot| self.function_name(self.image.word(slot)?.address()?)).collect_vec();

        // A trait's own methods come after those of its supertraits.
        let interface = match methods.iter().rev().find_map(|name| names::interface_of_method(name)) {
            Some(interface) => interface,
            // Only an `async` block has a closure for its one method, since a closure's vtable starts with a shim.
            None if methods.len() == 1 && methods[0].contains("{closure") => Subject::Future,
            None => return None,
        };
        Some(RustVtable { object_bytes, interface })
    }

    /// Returns the size in the header of a Rust vtable, if the words at `address` have the shape of such a header.
    fn rust_object_size(&self, address: u64) -> Option<u64> {
        if !self.image.may_have_rust || !self.image.is_constant(address) {
            return None;
        }
        // A type with nothing to drop has a null pointer.
        let has_drop = self.holds_function(address) || self.image.word(address)? == Word::Number(0);
        let Word::Number(size) = self.image.word(address + WORD_BYTES)? else { return None };
        let Word::Number(alignment) = self.image.word(address + 2 * WORD_BYTES)? else { return None };
        // A vtable's last method, and the next vtable's null pointer and size, look like the header for an empty type.
        let first_method = address + RUST_HEADER_WORDS * WORD_BYTES;
        let is_illusion = size == 0 && !self.holds_function(first_method);
        (has_drop && alignment.is_power_of_two() && size % alignment == 0 && !is_illusion).then_some(size)
    }

    /// Returns the demangled name of the function that starts at `address`, or that the word there points to.
    pub fn function_name(&self, address: u64) -> Option<String> {
        let function =
            if self.image.is_code(address) { address } else { self.image.word(address)?.address()? };
        self.file.symbol(function).map(demangle)
    }

    fn hierarchy_of_vtable(&self, address_point: u64) -> Option<Subject> {
        if !self.image.is_constant(address_point) {
            return None;
        }
        self.image.root_class_of_vtable(address_point).map(hierarchy)
    }

    /// Returns the hierarchy of the C++ vtable that code refers to by `address`.
    ///
    /// Code may name the vtable's first slot or the start of its symbol, or may load either from a constant word.
    pub fn hierarchy_of_vtable_near(&self, address: u64) -> Option<Subject> {
        self.image.section_at(address)?;
        let loaded = match self.image.word(address) {
            Some(Word::Import(symbol)) if symbol.starts_with("_ZTV") => {
                return demangle_class(symbol.strip_prefix("_ZTV")?).map(hierarchy);
            }
            word => word.and_then(Word::address),
        };
        let starts = [Some(address), loaded].into_iter().flatten();
        let mut address_points = starts.flat_map(|start| [start, start + CPP_HEADER_BYTES]);
        address_points.find_map(|address_point| self.hierarchy_of_vtable(address_point))
    }

    /// Returns the hierarchy of the class whose `type_info`, or its GOT entry, is at `address`.
    pub fn hierarchy_of_type_info(&self, address: u64) -> Option<Subject> {
        let word =
            if self.image.is_in_got(address) { self.image.word(address)? } else { Word::Address(address) };
        self.image.root_class(word, 0).map(hierarchy)
    }

    /// Returns the hierarchy of the class of this name, or `None` if the file has no such polymorphic class.
    pub fn hierarchy_of_class(&self, class: &str) -> Option<Subject> {
        let class = class.trim_end_matches(['*', ' ']).trim_end_matches(" const");
        let type_info = self.classes.get_or_init(|| self.read_classes()).get(&class.replace(' ', ""))?;
        let by_rtti = type_info.and_then(|address| self.hierarchy_of_type_info(address));
        Some(by_rtti.unwrap_or_else(|| hierarchy(class.into())))
    }

    /// An abstract class may have a `type_info` and no vtable, and without RTTI a class has only a vtable.
    fn read_classes(&self) -> HashMap<String, Option<u64>> {
        let mut classes = HashMap::new();
        for symbol in self.file.executable().map(|executable| executable.symbols()).unwrap_or_default() {
            let type_info = symbol.mangled.strip_prefix("_ZTI");
            let Some(mangled_class) = type_info.or(symbol.mangled.strip_prefix("_ZTV")) else { continue };
            let Some(class) = demangle_class(mangled_class) else { continue };

            let known = classes.entry(class.replace(' ', "")).or_default();
            if type_info.is_some() {
                *known = Some(symbol.address);
            }
        }
        classes
    }
}

fn hierarchy(root_class: String) -> Subject {
    Subject::Hierarchy(redacted_name(&root_class))
}
