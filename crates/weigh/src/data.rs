//! A file's vtables and a process's objects, as counts and names. Nothing that was in its memory is here.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use vtable_core::{Language, Run};

pub const WORD: u64 = 8;
/// These keep the record of any program within the size that opens again.
pub const MOST_TYPES: usize = 20_000;
pub const LONGEST_NAME: usize = 160;
/// How the name starts of a type that nothing in the file names.
pub const UNNAMED: &str = "unnamed";

#[derive(Clone, Serialize, Deserialize)]
pub struct Weighed {
    pub file: File,
    /// All of the file's, and those of its libraries that have objects or handles.
    pub types: Vec<Type>,
    pub process: Option<Process>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    /// Of its code and data, without symbols and debug information.
    pub loaded_bytes: u64,
    pub is_stripped: bool,
    pub has_debug_information: bool,
    /// Of every kind.
    pub relocations: u64,
    pub rtti_bytes: u64,
    pub rtti_relocations: u64,
    /// C++'s tables for building an object with virtual bases.
    pub construction_bytes: u64,
    pub duplicate_bytes: u64,
    /// Of the functions that nothing but vtables leads to.
    pub kept_code_bytes: u64,
    /// With 32-bit offsets in place of pointers.
    pub relative_saving_bytes: u64,
    /// The largest first.
    pub repeated: Vec<Repeated>,
}

/// A method that is compiled again for each type.
#[derive(Clone, Serialize, Deserialize)]
pub struct Repeated {
    pub name: String,
    pub copies: u64,
    pub bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Type {
    pub program: String,
    pub name: String,
    pub language: Language,
    /// Of one object, if the file tells.
    pub size: Option<u64>,
    /// `None` for a library's type.
    pub tables: Option<Tables>,
    pub live: Option<Live>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tables {
    pub vtables: u64,
    pub bytes: u64,
    pub slots: u64,
    pub relocations: u64,
    /// Of those relocations' entries in the file.
    pub relocation_bytes: u64,
    /// Of the methods in its slots, less those that it inherits.
    pub code_bytes: u64,
    /// The vtables that hold just what an earlier one does.
    pub duplicates: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Live {
    pub objects: u64,
    /// The objects that have a block of glibc's malloc to themselves, by the bytes of counts that come before them.
    pub boxed: BTreeMap<u64, u64>,
    /// The objects in memory that another allocator manages.
    pub foreign: u64,
    pub handles: u64,
    /// The handles that lie inside counted objects, whose bytes are those objects'.
    pub held: u64,
    /// Its size, or failing that, the most that it can be.
    pub room: u64,
    pub alignment: u64,
    /// The vtable pointers in each object, and the handles that each has a field for.
    pub pointers: u64,
    pub fields: u64,
    /// Of the counted objects that lie inside these, in all.
    pub member_bytes: u64,
    pub member_pointers: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Process {
    pub resident_bytes: u64,
    /// Of those: what glibc's malloc had free, and what lay in memory that it doesn't manage.
    pub free_bytes: u64,
    pub foreign_bytes: u64,
    /// What looked like objects there, and nothing reachable pointed to.
    pub unreached: u64,
    /// Those of `shared_ptr`.
    pub control_blocks: u64,
    pub library_vtables: u64,
    /// The libraries whose types couldn't be looked for.
    pub unread: Vec<String>,
    pub stopped_seconds: f64,
    /// `None` for a process that was running already.
    pub command: Option<Watched>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Watched {
    pub run: Run,
    /// From its start to its weighing, less the time that it was stopped.
    pub seconds: f64,
    /// The most that it was seen to have resident. `None` if the user chose the moment.
    pub peak_bytes: Option<u64>,
    /// How often it was stopped.
    pub stops: u64,
}

/// What glibc's malloc takes to give this much.
pub fn block_bytes(asked: u64) -> u64 {
    (asked + WORD).next_multiple_of(16).max(32)
}

impl Weighed {
    pub fn settle(&mut self) -> Result<()> {
        ensure!(self.types.len() <= MOST_TYPES, "it has over {MOST_TYPES} types");
        let is_sound = |live: &Live| {
            let placed = live.boxed.values().fold(live.foreign, |sum, &count| sum.saturating_add(count));
            placed <= live.objects && live.held <= live.handles
        };
        let mut lives = self.types.iter().filter_map(|each| each.live.as_ref());
        ensure!(lives.all(is_sound), "a type's counts don't add up");
        ensure!(self.process.as_ref().is_none_or(|it| it.resident_bytes > 0), "its process has no memory");
        Ok(())
    }
}

impl Type {
    /// If it is a block in which libstdc++ or libc++ counts a `shared_ptr`'s owners: the bytes before what it owns.
    pub fn counts(&self) -> Option<u64> {
        let name = self.name.trim_start_matches("std::").trim_start_matches("__1::");
        [("_Sp_counted_", 16), ("__shared_ptr_", 24)]
            .into_iter()
            .find(|it| name.starts_with(it.0))
            .map(|it| it.1)
    }

    /// Its objects are counted with the file.
    pub fn is_rtti(&self) -> bool {
        self.name.starts_with("__cxxabiv1::")
    }
}

impl Tables {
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
