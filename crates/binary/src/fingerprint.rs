//! Tells whether two ELF files are the same program, when one of them may have been stripped.

use object::Endianness;
use object::elf::{PT_GNU_STACK, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};

use crate::Executable;

/// The prefixes of the names of sections that hold only debug information, or notes about the build.
const DESCRIPTIVE_SECTIONS: [&str; 7] =
    [".debug", ".zdebug", ".gdb_index", ".gnu_debug", ".comment", ".gnu.build", ".note.gnu.build-id"];

impl Executable {
    /// Returns a checksum of everything in the file that can affect how the program runs.
    ///
    /// Unlike [`Self::checksum`], it covers sections that aren't loaded and data that was appended
    /// to the file, since a program can read those from its own file.
    pub fn fingerprint(&self) -> Option<u32> {
        let bytes: &[u8] = &self.bytes;
        let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
        let endian = file.endian();
        let header = file.elf_header();
        let sections = file.elf_section_table();

        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&header.e_entry(endian).to_le_bytes());
        for segment in file.elf_program_headers() {
            if segment.p_type(endian) == PT_GNU_STACK {
                hasher.update(object::bytes_of(&segment.p_flags));
            }
        }

        let table_bytes = sections.len() as u64 * u64::from(header.e_shentsize(endian));
        let mut end_of_elf = header.e_shoff(endian).saturating_add(table_bytes);
        for section in sections.iter() {
            let (offset, size) = section.file_range(endian).unwrap_or_default();
            end_of_elf = end_of_elf.max(offset.saturating_add(size));

            let name = sections.section_name(endian, section).ok()?;
            let is_loaded = section.sh_addr(endian) != 0;
            let is_for_tools = [SHT_SYMTAB, SHT_STRTAB, SHT_REL, SHT_RELA].contains(&section.sh_type(endian));
            let is_descriptive =
                DESCRIPTIVE_SECTIONS.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
            if is_descriptive || (is_for_tools && !is_loaded) {
                continue;
            }
            hasher.update(name);
            hasher.update(section.data(endian, bytes).ok()?);
        }

        let appended = bytes.get(end_of_elf as usize..).unwrap_or_default();
        hasher.update(appended);
        Some(hasher.finalize())
    }
}
