//! Finds the vtables in one file, groups them by type, and adds up what they cost.
//!
//! 1. `parsed` gathers what is known beforehand: symbols, pointers, debug information, and the `code_graph` of which
//!    function refers to which address.
//! 2. `cpp`, `msvc`, `rust` and `c` each find the vtables of one language or ABI. Where C++'s have no symbols, `rtti`
//!    and `by_shape` find them.
//! 3. `sizes` adds the sizes of C++'s classes, and `hierarchy` their bases, with the help of `described`.
//!    `wrappers` finds what may share an allocation with an object.
//! 4. `costs` adds up what the vtables take in the file, and `methods` measures the code that they lead to.
//!
//! The result serves both `weigh FILE` and the weighing of a process, which recognises objects by their vtables.

mod by_shape;
mod c;
mod code_graph;
mod costs;
mod cpp;
mod described;
mod hierarchy;
mod methods;
mod msvc;
mod parsed;
mod recorded_name;
mod rtti;
mod rust;
mod rust_names;
mod sizes;
mod vtable;
mod wrappers;

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use vtable_binary::{FileContents, Symbol, TypeLayout, Word};
use vtable_core::Language;

use crate::data::{UNNAMED_PREFIX, VtableTotals, WeighedFile, WeighedType};
use costs::Duplicates;
use described::DescribedClasses;
use hierarchy::Hierarchy;
use parsed::ParsedFile;
use recorded_name::recorded_name;
use vtable::{FoundVtables, Vtable, mangling};
use wrappers::Wrappers;
pub use wrappers::Wrapping;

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
    /// The type's name in full, which tells it from others that have the same name in the record.
    pub full_name: String,
    /// The layout of an object without its vtable pointers, if the file tells it.
    pub plain_layout: Option<TypeLayout>,
    pub wrapping: Wrapping,
    /// The addresses of the type's first vtable.
    pub vtable_addresses: Range<u64>,
    /// The vtable addresses that its objects or handles hold, each followed by the offset in the object at which it is
    /// held. An abstract class has none.
    pub address_points: Vec<(u64, u64)>,
    /// Whether the vtable is empty in this file, and the dynamic loader copies a library's into it.
    pub is_copy_relocated: bool,
}

/// Reads only what it takes to recognise a library's objects, since their process may be held waiting meanwhile.
pub fn read_library(contents: FileContents, name: &str) -> FileTypes {
    let file = ParsedFile::new(contents);
    let classes = DescribedClasses::new(&file);
    let found = find_vtables(&file, &classes);
    let describer = TypeDescriber::new(&file, &classes, &found.vtables, name);

    let mut types = Vec::new();
    for of_type in group_by_type(&file, &found.vtables) {
        let totals = VtableTotals { vtables: of_type.len() as u64, ..VtableTotals::default() };
        types.push(describer.describe(&of_type, totals));
    }
    file_types(&file, types)
}

/// Reads what it takes to recognise a program's objects, and also what its vtables cost in the file.
pub fn read_program(contents: FileContents, name: &str) -> (FileTypes, WeighedFile) {
    let file = ParsedFile::new(contents);
    let classes = DescribedClasses::new(&file);
    let found = find_vtables(&file, &classes);
    let describer = TypeDescriber::new(&file, &classes, &found.vtables, name);
    let duplicates = Duplicates::find(&file, &found.vtables);

    let by_type = group_by_type(&file, &found.vtables);
    let mut types = Vec::new();
    for (of_type, code_bytes) in by_type.iter().zip(methods::own_code_bytes(&file, &by_type)) {
        let mut totals = VtableTotals { code_bytes, ..VtableTotals::default() };
        for vtable in of_type {
            totals = totals.plus(costs::of_vtable(&file, vtable, &duplicates));
        }
        types.push(describer.describe(of_type, totals));
    }

    let findings = describer.hierarchy.findings(&found.vtables);
    let costs = WeighedFile { hierarchy: Some(findings), ..costs::of_file(&file, name, &found, &duplicates) };
    (file_types(&file, types), costs)
}

fn find_vtables<'a>(file: &ParsedFile<'a>, classes: &DescribedClasses) -> FoundVtables<'a> {
    let mut vtables = cpp::named_vtables(file);
    let type_infos = if file.image.may_have_cpp { rtti::find_type_infos(file) } else { Default::default() };
    // A file of Rust alone has no such vtables, and an object file has symbols for all of them.
    let may_have_nameless = file.is_linked && (file.image.may_have_cpp || !file.image.may_have_rust);
    let unconfirmed_bytes =
        if may_have_nameless { by_shape::add_vtables(file, &type_infos, &mut vtables) } else { 0 };
    let runtime_rtti_bytes = rtti::runtime_bytes(file, &type_infos);

    // Where both tell the bounds of a part of the RTTI, the more reliable comes first and is kept.
    let named_rtti = file.data_symbols(&[mangling::TYPE_INFO, mangling::TYPE_NAME, msvc::RTTI_PREFIX]);
    let by_symbol = named_rtti.iter().map(|symbol| symbol.address..symbol.end);
    let by_shape = type_infos.into_values().flat_map(|type_info| [type_info.object, type_info.name_string]);
    let mut rtti = if file.has_symbol_sizes {
        by_symbol.chain(by_shape).collect_vec()
    } else {
        by_shape.chain(by_symbol).collect()
    };
    rtti.sort_by_key(|part| part.start);
    rtti.dedup_by_key(|part| part.start);

    let mut vtables = vtables.into_values().collect_vec();
    sizes::fill_in_sizes(file, classes, &mut vtables);
    vtables.extend(msvc::find_vtables(file));
    vtables.extend(rust::find_vtables(file));
    vtables.extend(c::find_vtables(file));
    FoundVtables { vtables, rtti, runtime_rtti_bytes, unconfirmed_bytes }
}

/// Groups the vtables that belong to one type, in the order in which the types first appear.
fn group_by_type<'a, 'b>(file: &ParsedFile<'a>, vtables: &'b [Vtable<'a>]) -> Vec<Vec<&'b Vtable<'a>>> {
    let mut types = IndexMap::<_, Vec<_>>::new();
    for vtable in vtables {
        // Nameless Rust vtables of the same content are taken for one type's, since the content includes the type's
        // size. Two C++ classes may have the same vtable, so there each stands alone.
        let identity_if_nameless = match (&vtable.type_name, vtable.language) {
            (Some(_), _) => None,
            (None, Language::Rust) => Some(file.words(vtable.addresses.clone()).collect()),
            (None, _) => Some(vec![Word::Address(vtable.addresses.start)]),
        };
        let key = (vtable.language, &vtable.type_name, vtable.object_size, identity_if_nameless);
        types.entry(key).or_default().push(vtable);
    }
    types.into_values().collect()
}

/// What it takes to describe each of one file's types.
struct TypeDescriber<'a, 'b> {
    file: &'b ParsedFile<'a>,
    file_name: &'b str,
    hierarchy: Hierarchy<'a, 'b>,
    wrappers: Wrappers,
}

impl<'a, 'b> TypeDescriber<'a, 'b> {
    fn new(
        file: &'b ParsedFile<'a>,
        classes: &'b DescribedClasses<'b>,
        vtables: &[Vtable<'a>],
        file_name: &'b str,
    ) -> Self {
        Self {
            file,
            file_name,
            hierarchy: Hierarchy::new(file, classes, vtables),
            wrappers: Wrappers::find(file),
        }
    }

    /// Describes one type from its vtables, of which there is at least one.
    fn describe(&self, vtables: &[&Vtable<'a>], totals: VtableTotals) -> DynamicType {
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

        let concrete = vtables.iter().filter(|vtable| !cpp::is_abstract(self.file, vtable));
        let points =
            concrete.flat_map(|vtable| &vtable.points).map(|point| (point.address, point.offset_in_object));
        DynamicType {
            row: WeighedType {
                program: self.file_name.into(),
                name: recorded_name(&name),
                base: self.hierarchy.base_of(vtables).map(|base| recorded_name(&base)),
                language: first.language,
                size: first.object_size,
                tables: Some(totals),
                live: None,
            },
            full_name: name,
            plain_layout: first.plain_layout,
            wrapping: self.wrappers.wrapping_of(vtables),
            vtable_addresses: first.addresses.clone(),
            address_points: points.collect(),
            is_copy_relocated: first.is_empty_copy(),
        }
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
