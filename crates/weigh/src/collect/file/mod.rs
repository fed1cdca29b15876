//! Finds the vtables in one executable or shared library, groups them by type, and adds up what they cost.
//!
//! 1. `parsed` gathers what is known beforehand: symbols, pointers, debug information, and the `code_graph` of which
//!    function refers to which address.
//! 2. `cpp`, `rust` and `c` each find one language's vtables. Where C++'s have lost their symbols, `rtti` and
//!    `stripped` find them by their shape. `sizes` adds the sizes of C++'s classes.
//! 3. `methods` measures the code that the vtables lead to.
//!
//! The result serves both `weigh FILE` and the weighing of a process, which recognises objects by their vtables.

mod c;
mod code_graph;
mod cpp;
mod methods;
mod parsed;
mod rtti;
mod rust;
mod rust_names;
mod sizes;
mod stripped;
mod vtable;

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use vtable_binary::{Executable, Image, Symbol, Word};
use vtable_core::{Language, shorten_symbol};

use crate::data::{MAX_NAME_CHARS, UNNAMED_PREFIX, VtableTotals, WeighedFile, WeighedType};
use parsed::ParsedFile;
use vtable::{Vtable, mangling};

/// The size of the pointer, with its relocation, through which one of clang's relative vtables reaches its RTTI.
const RTTI_PROXY_BYTES: i64 = 32;

/// An allocator takes at least this much memory at a time, so a smaller block isn't taken for one of its pools.
pub const MIN_POOL_BYTES: u64 = 32 << 10;

/// What it takes to recognise the objects of one file's types in a process. Every address is the file's own.
pub struct FileTypes {
    pub types: Vec<DynamicType>,
    /// The words of the file's variables that hold a vtable's address. Each marks an object that was built at compile
    /// time. The ABI's own tables hold such addresses too, and are left out.
    pub static_vptrs: Vec<u64>,
    /// The file's large variables, if it replaces `operator new`, which may then allocate from them.
    pub pools: Option<Vec<Range<u64>>>,
}

/// A type that has one or more vtables.
pub struct DynamicType {
    /// The type's row in the record.
    pub row: WeighedType,
    pub alignment: u64,
    /// The address at which the type's first vtable starts.
    pub vtable_address: u64,
    /// The vtable addresses that its objects or handles hold, each followed by the offset in the object at which it is
    /// held. An abstract class has none.
    pub address_points: Vec<(u64, u64)>,
    /// Whether the vtable is empty in this file, and the dynamic loader copies a library's into it.
    pub is_copy_relocated: bool,
}

/// Reads only what it takes to recognise a library's objects, since their process may be held waiting meanwhile.
pub fn read_library(executable: &Executable, image: Image, name: &str) -> FileTypes {
    let file = ParsedFile::new(executable, image);
    let (vtables, _rtti) = find_vtables(&file);

    let mut types = Vec::new();
    for of_type in group_by_type(&file, &vtables) {
        let totals = VtableTotals { vtables: of_type.len() as u64, ..VtableTotals::default() };
        types.push(describe_type(&file, &of_type, name, totals));
    }
    file_types(&file, types)
}

/// Reads what it takes to recognise a program's objects, and also what its vtables cost in the file.
pub fn read_program(executable: &Executable, image: Image, name: &str) -> (FileTypes, WeighedFile) {
    let file = ParsedFile::new(executable, image);
    let (vtables, rtti) = find_vtables(&file);

    // A duplicate has the same content as an earlier vtable.
    let originals = vtables.iter().unique_by(|vtable| content(&file, vtable));
    let original_starts: HashSet<_> = originals.map(|vtable| vtable.addresses.start).collect();
    let is_duplicate =
        |vtable: &Vtable| !vtable.slots.is_empty() && !original_starts.contains(&vtable.addresses.start);

    let by_type = group_by_type(&file, &vtables);
    let mut types = Vec::new();
    for (of_type, code_bytes) in by_type.iter().zip(methods::own_code_bytes(&file, &by_type)) {
        let mut totals = VtableTotals { code_bytes, ..VtableTotals::default() };
        for vtable in of_type {
            totals = totals.plus(cost_of_vtable(&file, vtable, is_duplicate(vtable)));
        }
        types.push(describe_type(&file, of_type, name, totals));
    }

    let construction_tables = file.data_symbols(&[mangling::CONSTRUCTION_VTABLE, mangling::VTT]);
    let duplicates = vtables.iter().filter(|vtable| is_duplicate(vtable));
    let exports = executable.exports().into_iter().map(|(_name, address)| address);
    let costs = WeighedFile {
        name: name.into(),
        loaded_bytes: executable.loaded_bytes(),
        is_stripped: file.is_stripped,
        has_debug_information: file.debug_types.is_some(),
        relocations: file.image.relocations_in(0..u64::MAX).count,
        rtti_bytes: rtti.iter().map(length).sum(),
        rtti_relocations: rtti.iter().map(|part| file.image.relocations_in(part.clone()).count).sum(),
        construction_bytes: construction_tables.iter().map(|symbol| symbol.size).sum(),
        duplicate_bytes: duplicates.map(|vtable| length(&vtable.addresses)).sum(),
        kept_code_bytes: methods::code_bytes_kept_by_vtables(&file, &vtables, exports),
        relative_saving_bytes: saving_of_relative_vtables(&file, &vtables),
        repeated: methods::repeated_methods(&file, &vtables),
    };
    (file_types(&file, types), costs)
}

/// Returns the vtables of all three languages, and the addresses of C++'s RTTI.
fn find_vtables<'a>(file: &ParsedFile<'a>) -> (Vec<Vtable<'a>>, Vec<Range<u64>>) {
    let mut vtables = cpp::named_vtables(file);
    let named_rtti = file.data_symbols(&[mangling::TYPE_INFO, mangling::TYPE_NAME]);
    let mut rtti = named_rtti.iter().map(|symbol| symbol.address..symbol.end).collect_vec();

    if file.is_stripped && file.image.may_have_cpp {
        let type_infos = rtti::find_type_infos(file);
        stripped::add_vtables_by_shape(file, &type_infos, &mut vtables);
        rtti.extend(type_infos.into_values().flat_map(|type_info| [type_info.object, type_info.name_string]));
    }
    rtti.sort_by_key(|part| part.start);
    rtti.dedup_by_key(|part| part.start);

    let mut vtables = vtables.into_values().collect_vec();
    sizes::fill_in_sizes(file, &mut vtables);
    vtables.extend(rust::find_vtables(file));
    vtables.extend(c::find_vtables(file));
    (vtables, rtti)
}

fn content<'a>(file: &ParsedFile<'a>, vtable: &Vtable) -> Vec<Word<'a>> {
    file.words(vtable.addresses.clone()).collect()
}

/// Groups the vtables that belong to one type, in the order in which the types first appear.
fn group_by_type<'a, 'b>(file: &ParsedFile, vtables: &'b [Vtable<'a>]) -> Vec<Vec<&'b Vtable<'a>>> {
    let mut types = IndexMap::<_, Vec<_>>::new();
    for vtable in vtables {
        // Nameless Rust vtables of the same content are taken for one type's, since the content includes the type's
        // size. Two C++ classes may have the same vtable, so there each stands alone.
        let identity_if_nameless = match (&vtable.type_name, vtable.language) {
            (Some(_), _) => None,
            (None, Language::Rust) => Some(content(file, vtable)),
            (None, _) => Some(vec![Word::Address(vtable.addresses.start)]),
        };
        let key = (vtable.language, &vtable.type_name, vtable.object_size, identity_if_nameless);
        types.entry(key).or_default().push(vtable);
    }
    types.into_values().collect()
}

fn length(addresses: &Range<u64>) -> u64 {
    addresses.end - addresses.start
}

fn cost_of_vtable(file: &ParsedFile, vtable: &Vtable, is_duplicate: bool) -> VtableTotals {
    let relocations = file.image.relocations_in(vtable.addresses.clone());
    VtableTotals {
        vtables: 1,
        bytes: length(&vtable.addresses),
        slots: vtable.slots.len() as u64,
        relocations: relocations.count,
        relocation_bytes: relocations.bytes,
        code_bytes: 0,
        duplicates: is_duplicate.into(),
    }
}

/// Returns the bytes that would be saved if vtables held 32-bit offsets, which need no relocations, in place of
/// pointers.
fn saving_of_relative_vtables(file: &ParsedFile, vtables: &[Vtable]) -> u64 {
    let mut saving = 0;
    for vtable in vtables.iter().filter(|vtable| !vtable.slots.is_empty()) {
        let relocation_bytes = file.image.relocations_in(vtable.addresses.clone()).bytes;
        saving += (length(&vtable.addresses) / 2 + relocation_bytes) as i64;
        if vtable.has_rtti {
            saving -= RTTI_PROXY_BYTES;
        }
    }
    saving.max(0) as u64
}

/// Describes one type from its vtables, of which there is at least one.
fn describe_type(file: &ParsedFile, vtables: &[&Vtable], program: &str, totals: VtableTotals) -> DynamicType {
    let first = vtables[0];
    let mut name = first
        .type_name
        .clone()
        .unwrap_or_else(|| format!("{UNNAMED_PREFIX} at {:#x}", first.addresses.start));
    let interfaces =
        vtables.iter().filter_map(|vtable| vtable.interface.as_deref()).sorted().dedup().join(" + ");
    if !interfaces.is_empty() {
        name = format!("{name} as {interfaces}");
    }

    let concrete = vtables.iter().filter(|vtable| !cpp::is_abstract(file, vtable));
    let points =
        concrete.flat_map(|vtable| &vtable.points).map(|point| (point.address, point.offset_in_object));
    DynamicType {
        row: WeighedType {
            program: program.into(),
            name: shorten_symbol(&name, MAX_NAME_CHARS),
            language: first.language,
            size: first.object_size,
            tables: Some(totals),
            live: None,
        },
        alignment: first.alignment,
        vtable_address: first.addresses.start,
        address_points: points.collect(),
        is_copy_relocated: first.language == Language::Cpp
            && first.slots.is_empty()
            && first.points.is_empty(),
    }
}

fn file_types(file: &ParsedFile, types: Vec<DynamicType>) -> FileTypes {
    FileTypes { static_vptrs: find_static_vptrs(file, &types), types, pools: find_pools(file) }
}

/// Returns the addresses of the words in the file's variables that point to one of the types' vtables.
fn find_static_vptrs(file: &ParsedFile, types: &[DynamicType]) -> Vec<u64> {
    let all_points = types.iter().flat_map(|dynamic_type| &dynamic_type.address_points);
    let points: HashSet<_> = all_points.map(|&(address, _offset)| Word::Address(address)).collect();
    let is_variable = |symbol: &Symbol| !symbol.mangled.starts_with(mangling::SPECIAL_TABLE);

    let holders = file.pointers.iter().filter(|(_, word)| points.contains(word)).map(|&(address, _)| address);
    holders.filter(|&address| file.symbol_over(address).is_some_and(is_variable)).collect()
}

/// Returns the addresses of the file's large variables, if it has an `operator new` of its own.
fn find_pools(file: &ParsedFile) -> Option<Vec<Range<u64>>> {
    let defines = |name| file.symbols.iter().any(|symbol| symbol.mangled == name);
    // A file that also defines `__cxa_throw` holds the C++ runtime, whose `operator new` is the usual one.
    if !defines(mangling::OPERATOR_NEW) || defines("__cxa_throw") {
        return None;
    }
    let is_large_variable =
        |symbol: &&Symbol| !symbol.is_code && symbol.size >= MIN_POOL_BYTES && file.fits_in_section(symbol);
    Some(file.symbols.iter().filter(is_large_variable).map(|symbol| symbol.address..symbol.end).collect())
}
