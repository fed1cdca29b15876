//! The one reader of executables and libraries: their symbols, sections, relocations, lines and code.

mod debug;
mod fingerprint;
mod frames;
mod image;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use anyhow::Result;
use iced_x86::{Decoder, DecoderOptions, Instruction};
use itertools::Itertools;
use memmap2::Mmap;
use object::elf::{R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_RELATIVE};
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, SectionKind,
    SymbolKind,
};

pub use debug::Described;
pub use frames::Frame;
use frames::Frames;
pub use image::{Image, Word};

/// Where a distribution installs the debug information that it splits from its programs.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Executable {
    pub path: PathBuf,
    /// As it was when it was opened.
    pub metadata: Metadata,
    bytes: Mmap,
    /// The file that has its symbols and its lines, which may be itself.
    debug: (PathBuf, Mmap),
    /// The addresses of each section of code, and where it starts in the file.
    code: Vec<(Range<u64>, u64)>,
    constants: Vec<(Range<u64>, u64)>,
    /// The sections of the PLT.
    stubs: Vec<Range<u64>>,
    offset_tables: Vec<Range<u64>>,
    imports: OnceCell<HashMap<u64, Import>>,
    frames: OnceCell<Frames>,
    lines: OnceCell<Option<Loader>>,
    pub is_x86_64: bool,
    pub is_stripped: bool,
}

pub struct Symbol {
    pub address: u64,
    /// 0 where the file format keeps no sizes.
    pub size: u64,
    /// Where it ends, or failing that, where the next one starts.
    pub end: u64,
    pub mangled: String,
    pub is_code: bool,
}

impl Symbol {
    /// As the source spells it, less its modules and parameters.
    pub fn name(&self) -> String {
        let mangled =
            self.mangled.strip_prefix('_').filter(|_| cfg!(target_os = "macos")).unwrap_or(&self.mangled);
        vtable_core::without_modules(&vtable_core::demangled(mangled))
    }
}

/// What an entry of the GOT will hold.
pub enum Import {
    /// An address in the same file.
    Own(u64),
    Named(String),
}

/// As x86-64 code that starts at this address.
pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: a linker makes a new file rather than change this one.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

fn parsed(bytes: &Mmap) -> object::File<'_> {
    object::File::parse(&**bytes).expect("it parsed when it was opened")
}

fn addresses(section: &object::Section) -> Range<u64> {
    section.address()..section.address().saturating_add(section.size())
}

impl Executable {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, Path::new(DEBUG_FOLDER))
    }

    fn open_with(path: &Path, debug_folder: &Path) -> Result<Self> {
        let bytes = map(path)?;
        let file = object::File::parse(&*bytes)?;
        let debug = match split_debug_file(path, &file, debug_folder) {
            Some(debug) => debug,
            None => (path.into(), map(path)?),
        };
        let of_kind = |kind| {
            let sections = file.sections().filter(|section| section.kind() == kind);
            sections.filter_map(|section| Some((addresses(&section), section.file_range()?.0))).collect()
        };
        let named = |names: &[&str]| {
            names.iter().filter_map(|name| file.section_by_name(name)).map(|each| addresses(&each)).collect()
        };
        Ok(Self {
            path: path.into(),
            metadata: path.metadata()?,
            code: of_kind(SectionKind::Text),
            constants: of_kind(SectionKind::ReadOnlyData),
            stubs: named(&[".plt", ".plt.got", ".plt.sec", ".iplt"]),
            offset_tables: named(&[".got", ".got.plt"]),
            imports: OnceCell::new(),
            frames: OnceCell::new(),
            lines: OnceCell::new(),
            is_x86_64: file.architecture() == object::Architecture::X86_64,
            is_stripped: object::File::parse(&*debug.1)?.symbol_table().is_none(),
            debug,
            bytes,
        })
    }

    /// Whether its path leads to the same file still, with the same content.
    pub fn is_in_place(&self) -> bool {
        let version = |file: &Metadata| (file.ino(), file.size(), file.mtime(), file.mtime_nsec());
        self.path.metadata().is_ok_and(|now| version(&now) == version(&self.metadata))
    }

    /// `cp` writes into the old file, which then can't be read any more. A linker makes a new one.
    pub fn is_overwritten(&self) -> bool {
        self.path.metadata().is_ok_and(|now| now.ino() == self.metadata.ino()) && !self.is_in_place()
    }

    /// Those that it defines, by address. A stripped file still has those that it exports.
    pub fn symbols(&self) -> Vec<Symbol> {
        let file = parsed(if self.is_stripped { &self.bytes } else { &self.debug.1 });
        let all = if self.is_stripped { file.dynamic_symbols() } else { file.symbols() };
        let defined = all.filter(|each| each.is_definition() && each.kind() != SymbolKind::Tls);
        let symbols = defined.map(|each| Symbol {
            address: each.address(),
            size: each.size(),
            end: each.address().saturating_add(each.size()),
            mangled: each.name().unwrap_or_default().into(),
            is_code: each.kind() == SymbolKind::Text,
        });
        let mut symbols = symbols.sorted_by_key(|symbol| (symbol.address, symbol.size)).collect_vec();
        if file.format() == object::BinaryFormat::MachO {
            (1..symbols.len()).for_each(|index| symbols[index - 1].end = symbols[index].address);
        }
        symbols
    }

    /// Of its code and data, as `size` adds them up. What starts as zeros takes no room in the file.
    pub fn loaded_bytes(&self) -> u64 {
        let file = parsed(&self.bytes);
        let loaded = file.sections().filter(|section| section.address() != 0);
        loaded.filter_map(|section| Some(section.file_range()?.1)).sum()
    }

    /// Of its code and data too, so stripping leaves it the same.
    pub fn checksum(&self) -> u32 {
        let (file, mut hasher) = (parsed(&self.bytes), crc32fast::Hasher::new());
        let loaded = file.sections().filter(|section| section.address() != 0);
        loaded.for_each(|section| hasher.update(section.data().unwrap_or_default()));
        hasher.finalize()
    }

    /// Whether it is an object that gcc left for the link to compile.
    pub fn is_for_gccs_lto(&self) -> bool {
        parsed(&self.bytes).sections().any(|each| each.name().is_ok_and(|name| name.starts_with(".gnu.lto_")))
    }

    /// The words that the dynamic loader fills in, each with its address.
    pub fn relocations(&self) -> Vec<(u64, object::Relocation)> {
        parsed(&self.bytes).dynamic_relocations().into_iter().flatten().collect()
    }

    /// A linker script may put the GOT in any section, and then only the relocations show it.
    pub fn is_in_offset_table(&self, address: u64) -> bool {
        self.is_in_offset_section(address) || self.import_at(address).is_some()
    }

    fn is_in_offset_section(&self, address: u64) -> bool {
        self.offset_tables.iter().any(|table| table.contains(&address))
    }

    pub fn import_at(&self, address: u64) -> Option<&Import> {
        let read = || {
            let file = parsed(&self.bytes);
            let name = |target| {
                let RelocationTarget::Symbol(index) = target else { return None };
                file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()
            };
            let import = |(at, relocation): (u64, object::Relocation)| match relocation.flags() {
                RelocationFlags::Elf { r_type: R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT } => {
                    Some((at, Import::Named(name(relocation.target()).unwrap_or_default().into())))
                }
                RelocationFlags::Elf { r_type: R_X86_64_RELATIVE } if self.is_in_offset_section(at) => {
                    Some((at, Import::Own(relocation.addend() as u64)))
                }
                _ => None,
            };
            self.relocations().into_iter().filter_map(import).collect()
        };
        self.imports.get_or_init(read).get(&address)
    }

    /// The names that other files can import, each with its address.
    pub fn exports(&self) -> Vec<(&str, u64)> {
        let file = parsed(&self.bytes);
        let defined = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
        defined.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect()
    }

    /// The file and the line of an instruction, and then those of each call that it was inlined into.
    pub fn lines(&self, address: u64) -> impl Iterator<Item = (&str, u64)> {
        let loader =
            self.lines.get_or_init(|| self.is_in_place().then(|| Loader::new(&self.debug.0).ok())?);
        let mut frames = loader.as_ref().and_then(|loader| loader.find_frames(address).ok());
        let places =
            std::iter::from_fn(move || frames.as_mut()?.next().ok()?).filter_map(|frame| frame.location);
        places.filter_map(|place| Some((place.file?, place.line?.into())))
    }

    /// To the end of its section.
    pub fn code_from(&self, address: u64) -> Option<&[u8]> {
        self.bytes_from(&self.code, address)
    }

    /// Likewise.
    pub fn constants_from(&self, address: u64) -> Option<&[u8]> {
        self.bytes_from(&self.constants, address)
    }

    fn bytes_from(&self, sections: &[(Range<u64>, u64)], address: u64) -> Option<&[u8]> {
        let (section, offset) = sections.iter().find(|(section, _)| section.contains(&address))?;
        let from_start = self.bytes.get(*offset as usize..)?;
        from_start.get((address - section.start) as usize..(section.end - section.start) as usize)
    }

    /// Of the code that lies this far into the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.code.iter().find_map(|(section, start)| {
            section.start.checked_add(offset.checked_sub(*start)?).filter(|address| section.contains(address))
        })
    }

    /// The section of the PLT that has this address.
    pub fn stubs_at(&self, address: u64) -> Option<Range<u64>> {
        self.stubs.iter().find(|stubs| stubs.contains(&address)).cloned()
    }
}

/// Looks where gdb does. A file that another build left there would give wrong lines, and so is passed over.
fn split_debug_file(path: &Path, file: &object::File, debug_folder: &Path) -> Option<(PathBuf, Mmap)> {
    if file.has_debug_symbols() {
        return None;
    }
    let (id, link) = (file.build_id().ok()?, file.gnu_debuglink().ok()?);
    let by_id = id.and_then(<[u8]>::split_first).map(|(first, rest)| {
        debug_folder.join(format!(".build-id/{first:02x}/{:02x}.debug", rest.iter().format("")))
    });
    let by_name = link.and_then(|(name, _)| {
        let (own, name) = (path.canonicalize().ok()?.with_file_name(""), str::from_utf8(name).ok()?);
        let installed = debug_folder.join(own.strip_prefix("/").ok()?);
        Some([own.join(name), own.join(".debug").join(name), installed.join(name)])
    });
    let mut candidates = by_id.into_iter().chain(by_name.into_iter().flatten()).filter(|each| each.is_file());
    candidates.find_map(|path| {
        let bytes = map(&path).ok()?;
        let is_of_this_build = match (id, object::File::parse(&*bytes).ok()?.build_id().ok()?) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => link?.1 == crc32fast::hash(&bytes),
        };
        is_of_this_build.then_some((path, bytes))
    })
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    /// The line of `main` in a program whose debug information `script` has put somewhere.
    fn line_of_main(build_id: &str, script: &str) -> Option<u64> {
        let folder = tempfile::tempdir().unwrap();
        let script = format!(
            "build() {{ printf \"$1int main() {{}}\" | cc -g -xc - -Wl,--build-id={build_id} -o $2; }}
            build '\\n' app; objcopy --only-keep-debug app app.debug; strip app
            objcopy --add-gnu-debuglink=app.debug app; mkdir -p .debug debug/.build-id/ab debug$PWD; {script}"
        );
        let shell = std::process::Command::new("sh").args(["-ec", &script]).current_dir(&folder).status();
        assert!(shell.unwrap().success());
        let app = Executable::open_with(&folder.path().join("app"), &folder.path().join("debug")).unwrap();
        let main = app.symbols().into_iter().find(|symbol| symbol.mangled == "main")?;
        assert_eq!(app.function_at(main.address), Some(main.address..main.end));
        app.lines(main.address).next().map(|(_, line)| line)
    }

    #[test]
    fn split_debug_information_is_found_by_its_link_or_its_build_id_unless_it_is_another_builds() {
        for script in [":", "mv app.debug .debug", "mv app.debug debug$PWD"] {
            assert_eq!(line_of_main("none", script), Some(2), "{script}");
        }
        assert_eq!(line_of_main("0xabcd0123", "mv app.debug debug/.build-id/ab/cd0123.debug"), Some(2));
        assert_eq!(["none", "sha1"].map(|id| line_of_main(id, "build 'int a;' app.debug")), [None; 2]);
    }
}
