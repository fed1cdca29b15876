//! The vtables of one executable or shared library, by type.

mod code;
mod cpp;
mod methods;
mod rust;
mod sizes;
mod source;

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::data::{File, LONGEST_NAME, Tables, Type, UNNAMED, WORD};
use source::{Source, Vtable};
use vtable_binary::{Executable, Image, Word};
use vtable_core::{Language, shortened};

/// Under clang's relative ABI, a class's RTTI is reached through a pointer, which has its relocation.
const RTTI_PROXY_BYTES: u64 = 32;

/// An allocator takes at least this much at a time.
pub const SMALLEST_ARENA: u64 = 32 << 10;

pub struct Contents {
    pub classes: Vec<Class>,
    /// Where its constants hold a vtable's address, and are objects rather than parts of the code.
    pub constants: Vec<u64>,
    /// Its large variables, if it replaces `operator new`.
    pub arenas: Option<Vec<Range<u64>>>,
}

/// A type, with what it takes to know its objects.
pub struct Class {
    pub row: Type,
    pub alignment: u64,
    /// Where its first vtable starts.
    pub address: u64,
    /// As a vtable's. An abstract class has none.
    pub points: Vec<(u64, u64)>,
    /// Whether the dynamic loader fills its vtable in from a library's.
    pub is_copy: bool,
}

/// Only what it takes to know a library's objects, since their process may be waiting.
pub fn library(executable: &Executable, image: Image, name: &str) -> Contents {
    let source = Source::of(executable, image);
    let (vtables, _) = vtables(&source);
    let class = |vtables: &Vec<&Vtable>| {
        class(&source, vtables, name, Tables { vtables: vtables.len() as u64, ..Tables::default() })
    };
    contents(&source, by_type(&source, &vtables).iter().map(class).collect())
}

/// The same, with what its vtables cost.
pub fn program(executable: &Executable, image: Image, name: &str) -> (Contents, File) {
    let source = Source::of(executable, image);
    let (vtables, rtti) = vtables(&source);
    let firsts = vtables.iter().unique_by(|vtable| content(&source, vtable));
    let firsts: HashSet<_> = firsts.map(|vtable| vtable.addresses.start).collect();
    let is_duplicate =
        |vtable: &Vtable| !vtable.slots.is_empty() && !firsts.contains(&vtable.addresses.start);
    let types = by_type(&source, &vtables);
    let classes = types.iter().zip(methods::own_bytes(&source, &types)).map(|(vtables, code_bytes)| {
        let each = vtables.iter().map(|vtable| tables(&source, vtable, is_duplicate(vtable)));
        class(&source, vtables, name, each.fold(Tables { code_bytes, ..Tables::default() }, Tables::plus))
    });
    let classes = classes.collect_vec();

    let relative = vtables.iter().filter(|vtable| !vtable.slots.is_empty()).map(|vtable| {
        let Tables { bytes, relocation_bytes, .. } = tables(&source, vtable, false);
        (bytes / 2 + relocation_bytes) as i64 - if vtable.has_rtti { RTTI_PROXY_BYTES as i64 } else { 0 }
    });
    let exports = executable.exports().into_iter().map(|(_, address)| address);
    let file = File {
        name: name.into(),
        loaded_bytes: executable.loaded_bytes(),
        is_stripped: source.is_stripped,
        has_debug_information: source.described.is_some(),
        relocations: source.image.relocations(0..u64::MAX).0,
        rtti_bytes: rtti.iter().map(length).sum(),
        rtti_relocations: rtti.iter().map(|part| source.image.relocations(part.clone()).0).sum(),
        construction_bytes: source.named(&["_ZTC", "_ZTT"]).iter().map(|symbol| symbol.size).sum(),
        duplicate_bytes: vtables.iter().filter(|it| is_duplicate(it)).map(|it| length(&it.addresses)).sum(),
        kept_code_bytes: methods::kept_bytes(&source, &vtables, exports),
        relative_saving_bytes: relative.sum::<i64>().max(0) as u64,
        repeated: methods::repeated(&source, &vtables),
    };
    (contents(&source, classes), file)
}

/// With C++'s type information.
fn vtables<'a>(source: &Source<'a>) -> (Vec<Vtable<'a>>, Vec<Range<u64>>) {
    let cpp::Classes { mut vtables, rtti } = cpp::classes(source);
    sizes::fill_in(source, &mut vtables);
    vtables.extend(rust::vtables(source));
    vtables.extend(c_tables(source));
    (vtables, rtti)
}

fn content<'a>(source: &Source<'a>, vtable: &Vtable) -> Vec<Word<'a>> {
    source.words(vtable.addresses.clone()).collect()
}

fn by_type<'a, 'b>(source: &Source, vtables: &'b [Vtable<'a>]) -> Vec<Vec<&'b Vtable<'a>>> {
    let mut types = IndexMap::<_, Vec<_>>::new();
    for vtable in vtables {
        // Two C++ classes may have the same nameless vtable, but Rust's tells its type's size too.
        let unnamed = vtable.name.is_none().then(|| match vtable.language {
            Language::Rust => content(source, vtable),
            _ => vec![Word::Address(vtable.addresses.start)],
        });
        types.entry((vtable.language, &vtable.name, vtable.size, unnamed)).or_default().push(vtable);
    }
    types.into_values().collect()
}

fn contents(source: &Source, classes: Vec<Class>) -> Contents {
    let is_variable = |&at: &u64| source.symbol_over(at).is_some_and(|it| !it.mangled.starts_with("_ZT"));
    let points: HashSet<_> =
        classes.iter().flat_map(|class| &class.points).map(|point| Word::Address(point.0)).collect();
    let holders = source.pointers.iter().filter(|(_, word)| points.contains(word)).map(|&(at, _)| at);
    let defines = |name| source.symbols.iter().any(|symbol| symbol.mangled == name);
    let large =
        source.symbols.iter().filter(|it| !it.is_code && it.size >= SMALLEST_ARENA && source.is_whole(it));
    // The C++ library has the usual one.
    let arenas =
        (defines("_Znwm") && !defines("__cxa_throw")).then(|| large.map(|it| it.address..it.end).collect());
    Contents { constants: holders.filter(is_variable).collect(), classes, arenas }
}

fn length(addresses: &Range<u64>) -> u64 {
    addresses.end - addresses.start
}

fn tables(source: &Source, vtable: &Vtable, is_duplicate: bool) -> Tables {
    let (relocations, relocation_bytes) = source.image.relocations(vtable.addresses.clone());
    let (bytes, slots) = (length(&vtable.addresses), vtable.slots.len() as u64);
    Tables {
        vtables: 1,
        bytes,
        slots,
        relocations,
        relocation_bytes,
        code_bytes: 0,
        duplicates: is_duplicate.into(),
    }
}

fn class(source: &Source, vtables: &[&Vtable], program: &str, tables: Tables) -> Class {
    const PURE: &str = "__cxa_pure_virtual";
    let Vtable { language, addresses, name, size, alignment, slots, points, .. } = vtables[0];
    let name = name.clone().unwrap_or_else(|| format!("{UNNAMED} at {:#x}", addresses.start));
    let interfaces =
        vtables.iter().filter_map(|vtable| vtable.interface.as_deref()).sorted().dedup().join(" + ");
    let name = if interfaces.is_empty() { name } else { format!("{name} as {interfaces}") };
    let is_pure = |slot: &Word| match *slot {
        Word::Address(at) => source.symbols_at(at).any(|symbol| symbol.mangled == PURE),
        other => other == Word::Import(PURE),
    };
    let concrete = vtables.iter().filter(|vtable| !vtable.slots.iter().any(is_pure));
    let (name, program) = (shortened(&name, LONGEST_NAME), program.into());
    Class {
        row: Type { program, name, language: *language, size: *size, tables: Some(tables), live: None },
        alignment: *alignment,
        address: addresses.start,
        points: concrete.flat_map(|vtable| vtable.points.clone()).collect(),
        is_copy: *language == Language::Cpp && slots.is_empty() && points.is_empty(),
    }
}

/// C's static structs and arrays of which most is pointers to functions.
fn c_tables<'a>(source: &Source<'a>) -> Vec<Vtable<'a>> {
    let Some(described) = &source.described else { return Vec::new() };
    let variables = source.symbols.iter().dedup_by(|a, b| b.address < a.end || a.address == b.address);
    let tables = variables.filter(|symbol| source.is_whole(symbol) && symbol.address % WORD == 0).filter_map(
        |symbol| {
            let kind = described.aggregates.get(&symbol.address)?;
            let filled = source.words(symbol.address..symbol.end).filter(|&word| word != Word::Number(0));
            let (slots, others): (Vec<_>, Vec<_>) = filled.partition(|&word| source.is_function(word));
            let empty = Vtable::new(Language::C, symbol.address..symbol.end, Some(symbol.mangled.clone()));
            (!slots.is_empty() && slots.len() >= others.len()).then(|| Vtable {
                interface: kind.clone(),
                slots,
                ..empty
            })
        },
    );
    tables.collect()
}
