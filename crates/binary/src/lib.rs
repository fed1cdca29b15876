//! Reads executables and shared libraries: their symbols, sections, relocations, debug information and machine code.
//!
//! Everything starts from [`Executable::open`], which maps an ELF or a Mach-O file. The larger tables are parsed only
//! when they are first needed. Unless a function says otherwise, an address is the one that the file itself gives,
//! before ASLR moves it.
//!
//! | To learn | Call | Which reads |
//! | --- | --- | --- |
//! | What is at an address | [`Executable::symbols`] | The symbol table, as [`Symbol`]s |
//! | Where a function begins and ends | [`Executable::function_at`] | The unwind table, which stripping leaves |
//! | How to find a function's caller | [`Executable::caller_registers`] | The same table, through `framehop` |
//! | Which line of source made an instruction | [`Executable::inlined_frames`] | DWARF, maybe in a separate file |
//! | The names and sizes of types | [`Executable::debug_types`] | DWARF, as [`DebugTypes`] |
//! | What a call through the GOT reaches | [`Executable::got_entry_at`] | The dynamic relocations |
//! | Which words of data are pointers | [`Executable::image`] | The relocated sections, as an [`Image`] |
//! | Which classes share a hierarchy | [`Image::root_class`] | C++'s run-time type information |
//! | All that a search for vtables needs | [`Executable::contents`] | Most of the above, as [`FileContents`] |
//! | The same of objects that aren't linked | [`ObjectFiles::contents`] | ELF, Mach-O, COFF or wasm, maybe in an archive |
//! | Whether two files are one program | [`Executable::fingerprint`] | All that can affect a run |
//!
//! # Machine code
//!
//! Whatever the machine code means is behind the trait [`Processor`]: instructions, registers and the unwind
//! table's register numbers. [`Executable::processor`] gives the one for a file, and [`host_processor`] the
//! one that this program runs on. Only x86-64 is implemented. For a file of another [`Target`], all but the machine
//! code can still be read.

mod contents;
mod dwarf;
mod fingerprint;
mod format;
mod got;
mod hierarchy;
mod image;
mod loader;
mod objects;
mod processor;
mod split_debug;
mod symbols;
mod target;
mod unwind;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memmap2::Mmap;
use object::{Object, ObjectKind, ObjectSection, SectionKind};

pub use contents::FileContents;
pub use dwarf::{CppBase, CppClass, CppClasses, DebugTypes, InlinedFrame, TypeLayout};
pub use format::FileFormat;
pub use got::GotEntry;
pub use hierarchy::{BaseClass, demangle_class};
pub use image::{Image, LoadedSection, RelocationTotals, Word};
pub use objects::ObjectFiles;
pub use processor::{
    AddressOperand, BranchKind, CallClues, CallStack, FlowInstruction, FrameRegisters, FunctionBranch,
    FunctionBranches, Guard, Instruction, InstructionClass, JumpTable, MemoryRead, ObservedPaths, Processor,
    References, StubJump, TargetSource, host_processor,
};
pub use symbols::Symbol;
pub use target::Target;

use format::map_file;
use processor::Unwinder;

/// The folder where a distribution installs the debug information that it splits from its programs.
const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";
const PLT_SECTIONS: [&str; 4] = [".plt", ".plt.got", ".plt.sec", ".iplt"];
const GOT_SECTIONS: [&str; 2] = [".got", ".got.plt"];

/// An executable, a shared library or an object file, mapped into memory.
pub struct Executable {
    pub path: PathBuf,
    /// The file's metadata at the time that it was opened.
    pub metadata: Metadata,
    /// Whether there is no full symbol table, either in the file or in a separate debug file.
    pub is_stripped: bool,
    /// Whether the file is always loaded at the same address, so that its code may hold addresses as plain numbers.
    has_fixed_address: bool,
    bytes: Mmap,
    debug_file: DebugFile,
    processor: Option<&'static dyn Processor>,
    code_sections: Vec<StoredSection>,
    constant_sections: Vec<StoredSection>,
    plt_sections: Vec<Range<u64>>,
    got_sections: Vec<Range<u64>>,
    got_entries: OnceCell<HashMap<u64, GotEntry>>,
    /// The bounds of each function in the unwind table, sorted by address.
    functions: OnceCell<Vec<Range<u64>>>,
    unwinder: OnceCell<Option<RefCell<Box<dyn Unwinder>>>>,
    line_table: OnceCell<Option<addr2line::Loader>>,
}

/// The file that holds an executable's symbols and DWARF. It may be the executable itself.
struct DebugFile {
    path: PathBuf,
    bytes: Mmap,
}

/// A section whose content is stored in the file.
struct StoredSection {
    addresses: Range<u64>,
    file_offset: u64,
}

impl Executable {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with_debug_folder(path, Path::new(SYSTEM_DEBUG_FOLDER))
    }

    /// Opens a file of a process that has another view of the file system, such as one in a container. `root` leads to
    /// that view, and `path` is absolute within it. Nothing is read through `root` later, so it may vanish.
    pub fn open_under_root(root: &Path, path: &Path) -> Result<Self> {
        let under_root = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
        let debug_folder = under_root(Path::new(SYSTEM_DEBUG_FOLDER));
        let executable = Self::open_with_debug_folder(&under_root(path), &debug_folder)?;
        executable.line_table();
        Ok(executable)
    }

    fn open_with_debug_folder(path: &Path, debug_folder: &Path) -> Result<Self> {
        let bytes = map_file(path)?;
        let file = object::File::parse(&*bytes)?;
        let debug_file = match split_debug::find(path, &file, debug_folder) {
            Some(separate) => separate,
            None => DebugFile { path: path.into(), bytes: map_file(path)? },
        };

        Ok(Self {
            path: path.into(),
            metadata: path.metadata()?,
            is_stripped: object::File::parse(&*debug_file.bytes)?.symbol_table().is_none(),
            has_fixed_address: file.kind() == ObjectKind::Executable,
            processor: processor::for_architecture(file.architecture()),
            code_sections: stored_sections(&file, |section| section.kind() == SectionKind::Text),
            constant_sections: stored_sections(&file, is_constant),
            plt_sections: sections_named(&file, &PLT_SECTIONS),
            got_sections: sections_named(&file, &GOT_SECTIONS),
            got_entries: OnceCell::new(),
            functions: OnceCell::new(),
            unwinder: OnceCell::new(),
            line_table: OnceCell::new(),
            debug_file,
            bytes,
        })
    }

    /// Returns the processor that the file's code is for, or `None` if its architecture isn't supported.
    pub fn processor(&self) -> Option<&'static dyn Processor> {
        self.processor
    }

    /// Whether the path still leads to the file that was opened, with the same content.
    fn is_unchanged_on_disk(&self) -> bool {
        let version = |file: &Metadata| (file.ino(), file.size(), file.mtime(), file.mtime_nsec());
        self.path.metadata().is_ok_and(|now| version(&now) == version(&self.metadata))
    }

    /// Whether the file has been rewritten in place since it was opened, so that it must not be read any more.
    ///
    /// `cp` writes into the old file, which changes what is mapped here. A linker makes a new file, which is harmless.
    pub fn is_overwritten(&self) -> bool {
        let has_same_inode = self.path.metadata().is_ok_and(|now| now.ino() == self.metadata.ino());
        has_same_inode && !self.is_unchanged_on_disk()
    }

    /// Returns the total size of the file's code and data, as `size` adds them up.
    ///
    /// Data that starts as zeros (`.bss`) takes no room in the file, and isn't counted.
    pub fn loaded_bytes(&self) -> u64 {
        let file = self.parsed();
        let stored = file.sections().filter(is_loaded).filter_map(|section| section.file_range());
        stored.map(|(_offset, size)| size).sum()
    }

    /// Returns a checksum of the file's code and data, which stripping leaves the same.
    pub fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for section in self.parsed().sections().filter(is_loaded) {
            hasher.update(section.data().unwrap_or_default());
        }
        hasher.finalize()
    }

    /// Whether this is an object file from `gcc -flto`, whose code is compiled only when it is linked.
    pub fn is_gcc_lto_object(&self) -> bool {
        self.parsed().sections().any(|section| section.name().is_ok_and(|name| name.starts_with(".gnu.lto_")))
    }

    /// Whether the file has a section of this name, with `text` somewhere in it.
    pub fn section_contains(&self, section: &str, text: &str) -> bool {
        let file = self.parsed();
        let bytes = file.section_by_name(section).and_then(|section| section.data().ok());
        bytes.is_some_and(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }

    /// Returns the machine code from `address` to the end of its section.
    pub fn code_from(&self, address: u64) -> Option<&[u8]> {
        self.rest_of_section(&self.code_sections, address)
    }

    /// Returns the read-only data from `address` to the end of its section.
    fn constants_from(&self, address: u64) -> Option<&[u8]> {
        self.rest_of_section(&self.constant_sections, address)
    }

    fn rest_of_section(&self, sections: &[StoredSection], address: u64) -> Option<&[u8]> {
        let section = sections.iter().find(|section| section.addresses.contains(&address))?;
        let Range { start, end } = section.addresses;
        let from_start = self.bytes.get(section.file_offset as usize..)?;
        from_start.get((address - start) as usize..(end - start) as usize)
    }

    /// Returns the address of the code that lies `file_offset` bytes into the file.
    pub fn code_address_at_offset(&self, file_offset: u64) -> Option<u64> {
        self.code_sections.iter().find_map(|section| {
            let offset_in_section = file_offset.checked_sub(section.file_offset)?;
            let address = section.addresses.start.checked_add(offset_in_section)?;
            section.addresses.contains(&address).then_some(address)
        })
    }

    /// Returns the addresses of the PLT section that holds `address`, if one does.
    pub fn plt_section_at(&self, address: u64) -> Option<Range<u64>> {
        self.plt_sections.iter().find(|section| section.contains(&address)).cloned()
    }

    fn parsed(&self) -> object::File<'_> {
        object::File::parse(&*self.bytes).expect("it parsed when it was opened")
    }

    fn parsed_debug_file(&self) -> object::File<'_> {
        object::File::parse(&*self.debug_file.bytes).expect("it parsed when it was opened")
    }
}

/// Whether a section is part of the running program. Symbols and debug information have no address.
fn is_loaded(section: &object::Section) -> bool {
    section.address() != 0
}

fn section_addresses(section: &object::Section) -> Range<u64> {
    section.address()..section.address().saturating_add(section.size())
}

/// Whether a section is for data that never changes once it is loaded.
///
/// The name is tested too, since the flags don't always tell. lld merges strings into `.rodata` and marks all of it as
/// strings, and `.data.rel.ro` is writable until it has been relocated.
fn is_constant(section: &object::Section) -> bool {
    let name = section.name().unwrap_or_default();
    section.kind() == SectionKind::ReadOnlyData || is_name_of_constants(name)
}

fn is_name_of_constants(section_name: &str) -> bool {
    section_name.starts_with(".rodata") || section_name.starts_with(".data.rel.ro")
}

fn stored_sections(file: &object::File, is_wanted: fn(&object::Section) -> bool) -> Vec<StoredSection> {
    let mut sections = Vec::new();
    for section in file.sections().filter(is_wanted) {
        if let Some((file_offset, _size)) = section.file_range() {
            sections.push(StoredSection { addresses: section_addresses(&section), file_offset });
        }
    }
    sections
}

fn sections_named(file: &object::File, names: &[&str]) -> Vec<Range<u64>> {
    let sections = names.iter().filter_map(|name| file.section_by_name(name));
    sections.map(|section| section_addresses(&section)).collect()
}
