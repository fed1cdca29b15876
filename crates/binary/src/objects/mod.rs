//! Reads object files and static libraries, by doing as much of the linker's work as it takes to make an [`Image`].
//!
//! `native` reads one object in ELF, Mach-O or COFF, and `wasm` one in WebAssembly. Both give an [`ObjectUnit`]. `link`
//! then gives the units' sections addresses, resolves their symbols, and fills in the pointers in their data.
//!
//! [`Image`]: crate::Image

mod link;
mod native;
mod wasm;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use object::read::archive::ArchiveFile;

use crate::image::LoadedSection;
use crate::{FileContents, FileFormat, Target, map_file};

const ONLY_INTERMEDIATE_CODE: &str = "it was compiled for link-time optimisation, and has no vtables until it is linked: \
    name the linked program, or build without LTO";

/// An object file or a static library, mapped into memory.
pub struct ObjectFiles {
    bytes: Mmap,
    /// The name and the content of each member of a thin archive, which holds only their paths.
    thin_members: Vec<(String, Mmap)>,
}

/// What one object file defines and refers to.
struct ObjectUnit<'a> {
    target: Target,
    has_symbol_sizes: bool,
    /// The sections that would be loaded. Only the lengths of their addresses count.
    sections: Vec<LoadedSection<'a>>,
    definitions: Vec<Definition<'a>>,
    pointers: Vec<Pointer<'a>>,
}

/// A place in one of an [`ObjectUnit`]'s sections.
#[derive(Clone, Copy)]
struct Place {
    section: usize,
    offset: u64,
}

struct Definition<'a> {
    name: &'a str,
    place: Place,
    size: u64,
    is_global: bool,
}

/// A word of data that the linker would fill in with an address.
struct Pointer<'a> {
    place: Place,
    destination: Destination<'a>,
    addend: i64,
}

#[derive(Clone, Copy)]
enum Destination<'a> {
    Local(Place),
    /// A global symbol, which any object or none may define.
    Global(&'a str),
}

impl ObjectFiles {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = map_file(path)?;
        let mut thin_members = Vec::new();
        if let Ok(archive) = ArchiveFile::parse(&*bytes)
            && archive.is_thin()
        {
            for member in archive.members() {
                let name = str::from_utf8(member?.name())?;
                let member_path = path.with_file_name("").join(name);
                ensure!(member_path.is_file(), "it is a thin archive, and its member {name} is missing");
                thin_members.push((name.into(), map_file(&member_path)?));
            }
        }
        Ok(Self { bytes, thin_members })
    }

    /// Links all the objects. As in a real link, a vtable or a function that several of them define is kept once.
    pub fn contents(&self) -> Result<FileContents<'_>> {
        if FileFormat::of(&self.bytes) != FileFormat::Archive {
            return link::link(vec![read_unit(&self.bytes)?]);
        }

        let mut members: Vec<(String, &[u8])> = Vec::new();
        let archive = ArchiveFile::parse(&*self.bytes).context("it is cut short or damaged")?;
        if archive.is_thin() {
            members.extend(self.thin_members.iter().map(|(name, bytes)| (name.clone(), &bytes[..])));
        } else {
            for member in archive.members() {
                let member = member.context("it is cut short or damaged")?;
                let bytes = member.data(&*self.bytes).context("it is cut short or damaged")?;
                members.push((String::from_utf8_lossy(member.name()).into(), bytes));
            }
        }

        // An archive may hold other things too, such as Rust's metadata or the stubs of a DLL's imports.
        let mut units = Vec::new();
        for (name, bytes) in members {
            if matches!(FileFormat::of(bytes), FileFormat::Object | FileFormat::Bitcode | FileFormat::Damaged)
            {
                units.push(read_unit(bytes).with_context(|| format!("can't read its member {name}"))?);
            }
        }
        link::link(units)
    }
}

fn read_unit(bytes: &[u8]) -> Result<ObjectUnit<'_>> {
    ensure!(FileFormat::of(bytes) != FileFormat::Bitcode, ONLY_INTERMEDIATE_CODE);
    let unit = if bytes.starts_with(wasm::MAGIC) {
        wasm::read(bytes).context("it is cut short or damaged")?
    } else {
        native::read(bytes)?
    };
    let stored_bytes: usize = unit.sections.iter().map(|section| section.bytes.len()).sum();
    ensure!(stored_bytes <= bytes.len(), "it is damaged: its sections overlap");
    Ok(unit)
}

/// Returns the format of some bytes if they start as a WebAssembly module does.
pub(crate) fn wasm_format(bytes: &[u8]) -> Option<FileFormat> {
    bytes.starts_with(wasm::MAGIC).then(|| match wasm::has_linking_section(bytes) {
        Ok(true) => FileFormat::Object,
        Ok(false) => FileFormat::LinkedWasm,
        Err(_) => FileFormat::Damaged,
    })
}
