//! Tells what kind of file some bytes are, and maps a file into memory.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::{Mmap, MmapOptions};
use object::read::macho::{FatArch, MachOFatFile32};
use object::{Architecture, FileKind, Object, ObjectKind};

use crate::objects::wasm_format;

/// How LLVM's bitcode starts, bare and in the wrapper that Apple's platforms use.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

#[derive(Clone, Copy, PartialEq)]
pub enum FileFormat {
    /// A linked file in ELF or Mach-O, which [`crate::Executable`] opens.
    Linked,
    /// An object file, which [`crate::ObjectFiles`] opens.
    Object,
    /// A static library, which [`crate::ObjectFiles`] opens too.
    Archive,
    /// A Windows program or DLL.
    LinkedPe,
    LinkedWasm,
    /// LLVM's intermediate code, which `-flto` writes in place of an object file.
    Bitcode,
    /// A file that starts as ELF, Mach-O or wasm does, but can't be parsed.
    Damaged,
    Script,
    Empty,
    Unknown,
}

impl FileFormat {
    pub fn of_file(path: &Path) -> Result<Self> {
        Ok(Self::of(&map_file(path)?))
    }

    pub(crate) fn of(bytes: &[u8]) -> Self {
        if let Some(format) = wasm_format(bytes) {
            return format;
        }
        match FileKind::parse(bytes) {
            Ok(FileKind::Archive) => Self::Archive,
            Ok(FileKind::Coff | FileKind::CoffBig) => Self::Object,
            Ok(FileKind::Elf32 | FileKind::Elf64 | FileKind::MachO32 | FileKind::MachO64) => {
                match object::File::parse(bytes) {
                    Ok(file) if file.kind() == ObjectKind::Relocatable => Self::Object,
                    Ok(_) => Self::Linked,
                    Err(_) => Self::Damaged,
                }
            }
            _ if bytes.is_empty() => Self::Empty,
            _ if bytes.starts_with(b"#!") => Self::Script,
            _ if bytes.starts_with(b"MZ") => Self::LinkedPe,
            _ if bytes.starts_with(&object::archive::MAGIC) => Self::Archive,
            _ if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) => Self::Bitcode,
            _ => Self::Unknown,
        }
    }
}

/// Maps a file. A universal Mach-O file holds one for each of several processors, and only one of those is mapped:
/// that for Apple silicon, or else the first.
pub(crate) fn map_file(path: &Path) -> Result<Mmap> {
    let file = File::open(path)?;
    let whole = map(&file, &MmapOptions::new())?;
    let Ok(universal) = MachOFatFile32::parse(&*whole) else { return Ok(whole) };

    let slices = universal.arches();
    let slice = slices.iter().find(|slice| slice.architecture() == Architecture::Aarch64).or(slices.first());
    let slice = slice.context("it is a universal Mach-O file with nothing in it")?;
    let length = slice.data(&*whole).context("it is cut short or damaged")?.len();
    map(&file, MmapOptions::new().offset(slice.offset().into()).len(length))
}

fn map(file: &File, options: &MmapOptions) -> Result<Mmap> {
    // SAFETY: the mapping is sound while nothing writes to the file, and a linker makes a new file rather than change
    // this one. A caller that keeps the file open while a user's command runs checks `is_overwritten`.
    Ok(unsafe { options.map(file) }?)
}
