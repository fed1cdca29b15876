//! The record of a weighing: a file's vtables and a process's objects, as counts and names.
//!
//! It holds none of the contents of the process's memory. The names of the fields are the keys in `results.json`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::{CommandOutcome, Language};

/// The size of a pointer in the processes that can be weighed, in bytes.
pub const WORD: u64 = 8;

/// The most types in a record. With the limit on names, this keeps any program's record small enough to be opened
/// again.
pub const MAX_TYPES: usize = 20_000;
/// A longer name of a type or a method is shortened.
pub const MAX_NAME_CHARS: usize = 160;
/// How the recorded name starts of a type that nothing in the file names. Its vtable's address follows.
pub const UNNAMED_PREFIX: &str = "unnamed";

/// The bytes before the owned object or pointer in a `shared_ptr`'s control block under libstdc++: a vtable pointer and
/// two 32-bit counts (`_Sp_counted_base` in bits/shared_ptr_base.h).
pub const LIBSTDCXX_CONTROL_BLOCK_BYTES: u64 = 16;
/// The same under libc++, whose two counts have 64 bits each (`__shared_weak_count`).
pub const LIBCXX_CONTROL_BLOCK_BYTES: u64 = 24;

/// Everything that one use of `weigh` found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weighing {
    pub file: WeighedFile,
    /// All the file's types, and those of its libraries' types that have objects or handles.
    pub types: Vec<WeighedType>,
    /// The process, or `None` if only a file was weighed.
    pub process: Option<WeighedProcess>,
}

/// The figures for a file as a whole. A field with a default is one that the earliest weighings lack.
#[derive(Clone, Serialize, Deserialize)]
pub struct WeighedFile {
    pub name: String,
    /// The file's format and processor, such as "ELF for aarch64".
    pub target: Option<String>,
    /// The size of the file's code and data, without symbols and debug information.
    pub loaded_bytes: u64,
    /// Whether it is an object file or a static library. Such a file has no figures about relocations.
    #[serde(default)]
    pub is_unlinked: bool,
    pub is_stripped: bool,
    /// Whether nothing tells where its functions end. The sizes of methods are then unknown, and are recorded as 0.
    #[serde(default)]
    pub lacks_function_bounds: bool,
    pub has_debug_information: bool,
    /// The number of compilation units whose debug information is in `.dwo` files that weren't found.
    #[serde(default)]
    pub missing_debug_units: u64,
    /// The number of all the file's relocations, whether or not they are in vtables.
    pub relocations: u64,
    /// The pages that the vtables' relocations write to.
    pub relocated_pages: Option<RelocatedPages>,
    /// The size of those of the vtables' relocations that the linker could pack into next to nothing (RELR).
    #[serde(default)]
    pub packable_relocation_bytes: u64,
    /// The size of C++'s run-time type information (RTTI).
    pub rtti_bytes: u64,
    /// The size of the RTTI that comes with a statically linked C++ runtime, which `-fno-rtti` can't remove.
    #[serde(default)]
    pub runtime_rtti_bytes: u64,
    /// The number of relocations within the RTTI.
    pub rtti_relocations: u64,
    /// The size of C++'s construction vtables and VTTs, which serve to build objects with virtual bases.
    pub construction_bytes: u64,
    /// The size of the vtables that have the same contents as an earlier one.
    pub duplicate_bytes: u64,
    /// The size of the tables that may be vtables, and aren't counted because only a decoder could confirm them.
    #[serde(default)]
    pub unconfirmed_bytes: u64,
    /// The size of the functions that nothing but vtables refers to, or `None` if the code can't be decoded.
    pub kept_code_bytes: Option<u64>,
    /// What relative vtables would save, which hold 32-bit offsets in place of pointers.
    pub relative_saving_bytes: u64,
    /// Whether clang offers relative vtables for the file's target.
    #[serde(default)]
    pub can_have_relative_vtables: bool,
    /// The methods that are compiled again for each type, the largest first.
    pub repeated: Vec<RepeatedMethod>,
    pub hierarchy: Option<HierarchyFindings>,
}

/// Pages that the dynamic loader writes to, so that each process needs its own copy of them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RelocatedPages {
    pub count: u64,
    pub page_bytes: u64,
}

/// The dynamic dispatch that a file could do without, as far as the file itself shows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HierarchyFindings {
    pub sole_implementations: Vec<SoleImplementation>,
    pub leaf_classes: Vec<LeafClass>,
    /// The number of vtables whose place in a hierarchy the file doesn't tell.
    pub unplaced_types: u64,
}

/// An abstract class or a trait, and the only type that implements it in the file.
#[derive(Clone, Serialize, Deserialize)]
pub struct SoleImplementation {
    pub interface: String,
    pub implementation: String,
}

/// A C++ class that has a vtable, and no subclass in the file.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeafClass {
    pub name: String,
    /// Whether the class gets its vtable from a base. If not, it needs no virtual function at all.
    pub has_base: bool,
}

/// A method that is compiled again for each type.
#[derive(Clone, Serialize, Deserialize)]
pub struct RepeatedMethod {
    pub name: String,
    pub copies: u64,
    /// The size of all the copies together.
    pub bytes: u64,
}

/// A type that has a vtable.
#[derive(Clone, Serialize, Deserialize)]
pub struct WeighedType {
    /// The name of the executable or the library that has the type's vtables.
    pub program: String,
    pub name: String,
    /// The class at the root of the type's hierarchy, or the traits that it implements, if the file tells.
    pub base: Option<String>,
    pub language: Language,
    /// The size of one object in bytes, if the file tells it.
    pub size: Option<u64>,
    /// The totals of the type's vtables, or `None` for a type from one of the program's libraries.
    pub tables: Option<VtableTotals>,
    /// The type's objects and handles, or `None` if it had neither or no process was weighed.
    pub live: Option<LiveCounts>,
}

/// The sums over some vtables, such as those of one type.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct VtableTotals {
    /// The number of vtables.
    pub vtables: u64,
    /// The size of the vtables themselves.
    pub bytes: u64,
    pub slots: u64,
    /// The number of relocations within the vtables.
    pub relocations: u64,
    /// The size of those relocations' entries in the file.
    pub relocation_bytes: u64,
    /// The size of the methods in the slots, without those that are inherited.
    pub code_bytes: u64,
    /// The number of vtables that have the same contents as an earlier one.
    pub duplicates: u64,
}

/// The objects of one type that were alive in a process, and the handles to them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LiveCounts {
    /// The best estimate of the number of living objects.
    pub objects: u64,
    /// How many of those objects may be dead, since nothing shows that they are alive.
    #[serde(default)]
    pub unproven: u64,
    /// How many more objects may be alive. They are in memory that isn't known to be free, and weren't counted.
    #[serde(default)]
    pub uncounted: u64,
    /// How many of the objects have a block of glibc's malloc to themselves. The key is the number of bytes before the
    /// object in its block, which may hold reference counts, a control block, and the state of a cell or a lock.
    pub boxed: BTreeMap<u64, u64>,
    /// Whether those blocks may hold a word more than their keys say, which malloc's rounding would hide.
    #[serde(default)]
    pub may_hide_word: bool,
    /// How many of the objects lie in memory that another allocator manages.
    pub foreign: u64,
    pub handles: u64,
    /// How many of the handles lie inside counted objects of any type, and so are part of those objects' bytes.
    pub held: u64,
    /// The size of one object in bytes. If no file tells it, this is the most that it can be, judging by the room that
    /// the objects had. If nothing bounds it either, this is the size of the vtable pointers alone.
    #[serde(rename = "room")]
    pub size_or_bound: u64,
    /// The size of one object without its own vtable pointers, if the file tells the type's layout.
    pub plain_size: Option<u64>,
    /// The alignment that goes with `plain_size`. Without that, it is the greatest that the objects' addresses allow.
    pub alignment: u64,
    /// The number of vtable pointers in one object, which is 0 in Rust.
    #[serde(rename = "pointers")]
    pub vptrs_per_object: u64,
    /// The number of fields in one object that hold handles.
    pub fields: u64,
    /// The total size of the counted objects that are direct members of these objects.
    pub member_bytes: u64,
    /// The total number of vtable pointers in the counted objects that lie inside these, at any depth. A Rust member
    /// counts as having one.
    pub member_pointers: u64,
}

/// The figures for a process as a whole, at the moment when it was weighed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WeighedProcess {
    pub resident_bytes: u64,
    /// How much of that memory glibc's malloc had free.
    pub free_bytes: u64,
    /// How much of that memory was *foreign*: neither glibc's malloc's, nor a stack, nor static data.
    pub foreign_bytes: u64,
    /// How many apparent objects in foreign memory were left out, because nothing reachable pointed to them.
    pub unreached: u64,
    /// The number of control blocks of `shared_ptr`, which have vtable pointers but aren't counted as objects.
    pub control_blocks: u64,
    /// The number of vtables in the process's shared libraries.
    pub library_vtables: u64,
    /// The names of the libraries that couldn't be read, so that their types are missing.
    pub unread: Vec<String>,
    /// Where all the resident memory was.
    pub account: Option<MemoryAccount>,
    pub census: Option<WordCensus>,
    /// The warning that goes with a record from a version that didn't check its counts.
    #[serde(skip)]
    pub caveat: Option<&'static str>,
    /// How long the process was stopped for, in all.
    pub stopped_seconds: f64,
    /// The command that we ran, or `None` for a process that was running already.
    pub command: Option<WatchedCommand>,
}

/// A process's resident memory by its place, in bytes. The parts add up to the whole.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct MemoryAccount {
    /// The blocks that glibc's malloc has given out.
    pub malloc_in_use: u64,
    pub malloc_free: u64,
    /// Memory that the program or another allocator manages. It was searched, but nothing marks what is free in it.
    pub foreign: u64,
    pub stacks: u64,
    pub static_data: u64,
    /// Code, and the other pages of files that the process can't write to or hasn't.
    pub files: u64,
    /// Memory that could hold objects, and wasn't searched.
    pub unread: u64,
}

/// The words that hold a vtable's address, counted by a scan of their own that knows nothing of objects.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct WordCensus {
    /// The words that could start a C++ object, or end a Rust handle.
    pub vtable_words: u64,
    /// How many of those are known to be leftovers, such as the ones in a free chunk.
    pub dead_words: u64,
    /// The further words that point to something like a vtable, which the reading of the files didn't find.
    pub unrecognised_words: u64,
}

/// What was seen of a command over its whole run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WatchedCommand {
    /// How the command ended.
    pub run: CommandOutcome,
    /// The time from the command's start until it was weighed, without the time that it was stopped for.
    pub seconds: f64,
    /// The most memory that the command was seen to have resident, or `None` if the user chose the moment.
    pub peak_bytes: Option<u64>,
    /// How often the command was stopped for a snapshot.
    pub stops: u64,
}

/// Returns the size of the chunk that glibc's malloc uses for a request: the request and a size field, rounded up to
/// `MALLOC_ALIGNMENT`, and at least `MINSIZE`. This is `request2size` in malloc/malloc.c.
pub fn chunk_bytes_for(requested_bytes: u64) -> u64 {
    (requested_bytes + WORD).next_multiple_of(16).max(32)
}

/// Whether a name is that of a type or a trait in a language's standard library.
pub fn is_standard_name(name: &str, language: Language) -> bool {
    let namespaces = match language {
        Language::Rust => ["std::", "core::", "alloc::"],
        _ => ["std::", "__gnu_", "__cxxabiv1::"],
    };
    namespaces.iter().any(|namespace| name.starts_with(namespace))
}

impl Weighing {
    /// Checks a record that has been read from a file, for what judging and showing rely on.
    pub fn validate(&mut self) -> Result<()> {
        ensure!(self.types.len() <= MAX_TYPES, "it has over {MAX_TYPES} types");
        for counts in self.types.iter().filter_map(|weighed_type| weighed_type.live.as_ref()) {
            ensure!(counts.is_consistent(), "a type's counts don't add up");
        }
        if let Some(process) = &self.process {
            ensure!(process.resident_bytes > 0, "its process has no memory");
        }
        Ok(())
    }
}

impl LiveCounts {
    /// Returns whether each count of a subset is within its total.
    fn is_consistent(&self) -> bool {
        let boxed_or_foreign =
            self.boxed.values().fold(self.foreign, |sum, &count| sum.saturating_add(count));
        boxed_or_foreign <= self.objects && self.unproven <= self.objects && self.held <= self.handles
    }
}

impl WeighedType {
    /// If this type is the control block of a `shared_ptr`, returns the number of bytes before what it owns.
    pub fn control_block_bytes(&self) -> Option<u64> {
        let name = self.name.trim_start_matches("std::").trim_start_matches("__1::");
        if name.starts_with("_Sp_counted_") {
            Some(LIBSTDCXX_CONTROL_BLOCK_BYTES)
        } else if name.starts_with("__shared_ptr_") {
            Some(LIBCXX_CONTROL_BLOCK_BYTES)
        } else {
            None
        }
    }

    /// Returns whether this is one of the C++ ABI's `type_info` classes. Their objects are the file's RTTI, and are
    /// counted with the file.
    pub fn is_rtti(&self) -> bool {
        self.name.starts_with("__cxxabiv1::")
    }

    /// Returns the name of the type's base or trait, or else its own.
    pub fn group_name(&self) -> &str {
        self.base.as_deref().unwrap_or(&self.name)
    }

    /// Whether the type is a class of the C++ standard library, or a Rust type that is used only through standard
    /// traits.
    pub fn is_standard(&self) -> bool {
        let is_in_runtime = ["libstdc++", "libc++"].iter().any(|runtime| self.program.starts_with(runtime));
        let name = if self.language == Language::Rust { self.group_name() } else { &self.name };
        is_standard_name(name, self.language) || (is_in_runtime && self.tables.is_none())
    }

    /// Returns whether nothing in the file names this type. The record says so only through the name.
    pub fn is_unnamed(&self) -> bool {
        self.name.starts_with(UNNAMED_PREFIX)
    }
}

impl VtableTotals {
    /// Returns the size of the vtables and of their types' own methods.
    pub fn file_bytes(self) -> u64 {
        self.bytes.saturating_add(self.code_bytes)
    }

    /// Adds two totals. The sums saturate, since a stored record may hold any number.
    pub fn plus(self, other: Self) -> Self {
        Self {
            vtables: self.vtables.saturating_add(other.vtables),
            bytes: self.bytes.saturating_add(other.bytes),
            slots: self.slots.saturating_add(other.slots),
            relocations: self.relocations.saturating_add(other.relocations),
            relocation_bytes: self.relocation_bytes.saturating_add(other.relocation_bytes),
            code_bytes: self.code_bytes.saturating_add(other.code_bytes),
            duplicates: self.duplicates.saturating_add(other.duplicates),
        }
    }
}
