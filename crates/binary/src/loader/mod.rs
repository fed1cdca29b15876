//! Makes an [`Image`] of a linked file by doing the dynamic loader's work: it lays out the sections and applies the
//! relocations. `elf` and `macho` each read one format's relocations.
//!
//! The file is one that a user named, and may be damaged. Its layout is checked here, so that readers of the image can
//! add offsets to addresses without overflow, and can search the sections by address.

mod elf;
mod macho;

use anyhow::{Context, Result, bail, ensure};
use object::macho::MH_BUNDLE;
use object::read::macho::MachHeader;
use object::{BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSegment, SectionFlags, SectionKind};

use crate::image::{Image, LoadedSection};
use crate::{Executable, Target, is_name_of_constants, section_addresses};

/// All of a process's addresses lie below this, so the sum of a few of them can't overflow.
pub(crate) const ADDRESS_LIMIT: u64 = 1 << 47;
const DAMAGED: &str = "it is damaged: a section lies outside the file, or overlaps another";

/// Names that only a file with some C++ in it imports.
const CPP_IMPORTS: [&str; 4] = ["\0_Z", "__cxa_pure_virtual", "__gxx_personality", "libstdc++.so"];

impl Executable {
    /// Returns the code and data of a linked file as they are once loaded.
    pub fn image(&self) -> Result<Image<'_>> {
        let file = self.parsed();
        let target = Target::of(&file)?;
        // A bundle is a Mach-O library for `dlopen`, such as an extension of Python.
        let is_bundle = match &file {
            object::File::MachO64(macho) => macho.macho_header().filetype(macho.endian()) == MH_BUNDLE,
            _ => false,
        };
        let is_linked = is_bundle || matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
        ensure!(is_linked, "it is neither a program nor a library, and may be a core dump");

        let sections = loaded_sections(&file)?;
        check_layout(&sections, self.bytes.len())?;

        let mut image = Image::new(target, sections);
        // A Mach-O program is always position-independent.
        image.has_fixed_address = self.has_fixed_address && file.format() == BinaryFormat::Elf;
        image.entry_point = file.entry();
        if let Some(code) = file.segments().find(|segment| segment.permissions().executable()) {
            image.code_shift = code.address().wrapping_sub(code.file_range().0);
        }
        image.may_have_rust |= self.section_contains(".comment", "rustc");
        image.may_have_cpp |= CPP_IMPORTS.iter().any(|name| self.section_contains(".dynstr", name));

        let relocated = match &file {
            object::File::Elf32(elf) => elf::relocated_words(&image, &file, elf)?,
            object::File::Elf64(elf) => elf::relocated_words(&image, &file, elf)?,
            object::File::MachO64(macho) => macho::relocated_words(&image, macho)?,
            _ => bail!("a linked file must be ELF, or 64-bit Mach-O"),
        };
        image.set_relocated(relocated);
        Ok(image)
    }
}

/// Whether a section is part of the running program, and takes up addresses there.
pub(crate) fn takes_addresses(section: &object::Section) -> bool {
    // Thread-local zeros (`.tbss`) have an address, but take no room there.
    if section.size() == 0 || section.kind() == SectionKind::UninitializedTls {
        return false;
    }
    match section.flags() {
        // Firmware may start at the address 0, so the address doesn't tell.
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(object::elf::SHF_ALLOC),
        SectionFlags::MachO { .. } => {
            !matches!(section.segment_name(), Ok(Some("__DWARF" | "__LD" | "__LLVM")))
        }
        _ => !matches!(section.kind(), SectionKind::Other | SectionKind::Linker | SectionKind::Debug),
    }
}

/// Describes a section that [`takes_addresses`], at the addresses that its file gives.
pub(crate) fn describe_section<'a>(section: &object::Section<'a, '_>) -> Result<LoadedSection<'a>> {
    let name = section.name().unwrap_or_default();
    let bytes = section.data().ok().context(DAMAGED)?;
    // The loader's own tables are read-only too, but have other types.
    let is_read_only = matches!(section.kind(), SectionKind::ReadOnlyData | SectionKind::ReadOnlyString);
    let is_unwind_table = ["eh_frame", "except_tab", "ARM.ex"].iter().any(|part| name.contains(part));
    let is_mach_o_code = ["__stubs", "__auth_stubs"].contains(&name);
    Ok(LoadedSection {
        addresses: section_addresses(section),
        bytes,
        is_code: (section.kind() == SectionKind::Text || is_mach_o_code) && !bytes.is_empty(),
        is_constant: (is_read_only && !is_unwind_table) || is_name_of_constants(name) || name == "__const",
        is_got: name.starts_with(".got") || ["__got", "__auth_got", "__la_symbol_ptr"].contains(&name),
    })
}

/// Returns the sections that take up addresses, sorted by address.
fn loaded_sections<'a>(file: &object::File<'a>) -> Result<Vec<LoadedSection<'a>>> {
    let mut sections = Vec::new();
    for section in file.sections().filter(takes_addresses) {
        sections.push(describe_section(&section)?);
    }

    // A firmware's linker script may reserve a stack or a heap over other sections. Such a section holds nothing.
    sections.sort_by_key(|section| (section.addresses.start, section.bytes.is_empty()));
    sections.dedup_by(|next, previous| {
        let overlaps = next.addresses.start < previous.addresses.end;
        if overlaps && previous.bytes.is_empty() && !next.bytes.is_empty() {
            std::mem::swap(next, previous);
        }
        overlaps && next.bytes.is_empty()
    });

    // Such a script may also put all the constants among the code.
    let has_constants_of_its_own = file.sections().any(|section| {
        let name = section.name().unwrap_or_default();
        name.contains("rodata") || name == "__const"
    });
    let is_static_elf = file.format() == BinaryFormat::Elf && file.dynamic_symbol_table().is_none();
    if is_static_elf && !has_constants_of_its_own {
        for section in &mut sections {
            section.is_constant |= section.is_code;
        }
    }
    Ok(sections)
}

fn check_layout(sections: &[LoadedSection], file_bytes: usize) -> Result<()> {
    let bounds = sections.iter().flat_map(|section| [section.addresses.start, section.addresses.end]);
    let stored_bytes: usize = sections.iter().map(|section| section.bytes.len()).sum();
    ensure!(bounds.clone().is_sorted() && stored_bytes <= file_bytes, DAMAGED);
    ensure!(bounds.max() <= Some(ADDRESS_LIMIT), "it is damaged, or is a kernel: its addresses are too high");

    ensure!(
        !sections.is_empty(),
        "it has no section headers, as after `sstrip` or packing: name the file as it was before that"
    );

    let has_content =
        sections.iter().any(|section| (section.is_code || section.is_constant) && !section.bytes.is_empty());
    ensure!(has_content, "it holds neither code nor constants: if it is a debug file, name its program");
    Ok(())
}
