//! Finds the debug information that `-gsplit-dwarf` leaves outside a program.
//!
//! The program then has only a *skeleton* of each compilation unit. The rest is in a `.dwo` file beside the unit's
//! object file, or in a package that `dwp` has made of all those. An id in the skeleton tells which build it belongs
//! to.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gimli::{DebugAddr, Dwarf, DwarfPackage, DwarfPackageSections, DwarfSections, Section, SectionId};
use memmap2::Mmap;

use super::{DwarfBytes, Unit, as_dwarf_bytes, section_data};
use crate::map_file;

/// Lends `read` the package that lies beside a program, if there is one.
pub fn with_package<T>(program: &Path, read: impl FnOnce(Option<&DwarfPackage<DwarfBytes>>) -> T) -> T {
    let bytes = map_if_file(&program.with_added_extension("dwp"));
    let file = bytes.as_ref().and_then(|bytes| object::File::parse(&bytes[..]).ok());
    let sections = file.and_then(|file| DwarfPackageSections::load(|id| split_section(&file, id)).ok());
    let package = sections
        .as_ref()
        .and_then(|sections| sections.borrow(|section| as_dwarf_bytes(section), as_dwarf_bytes(&[])).ok());
    read(package.as_ref())
}

/// Calls `read` with the full unit that a skeleton stands for. Returns `None` if that can't be found.
pub fn read_full_unit<'a: 'b, 'b>(
    skeleton: Unit<'a>,
    program: &Path,
    package: Option<&DwarfPackage<DwarfBytes<'b>>>,
    read: &mut dyn FnMut(Unit),
) -> Option<()> {
    let addresses = skeleton.dwarf.debug_addr.reader().slice();
    if let Some(package) = package
        && let Ok(Some(dwarf)) = package.find_cu(skeleton.dwo_id?, &as_parent(addresses))
    {
        return read_matching_unit(skeleton, &dwarf, read);
    }

    possible_paths(skeleton, program)?.iter().find_map(|path| {
        let bytes = map_if_file(path)?;
        let file = object::File::parse(&*bytes).ok()?;
        let sections = DwarfSections::load(|id| split_section(&file, id)).ok()?;
        let mut dwarf = sections.borrow(|section| as_dwarf_bytes(section));
        dwarf.make_dwo(&as_parent(addresses));
        read_matching_unit(skeleton, &dwarf, read)
    })
}

/// Returns where a unit's `.dwo` file was written, and where it would be if it had been moved along with the program.
fn possible_paths(skeleton: Unit, program: &Path) -> Option<[PathBuf; 2]> {
    let name = Path::new(skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?.to_string().ok()?);
    let build_folder = skeleton.comp_dir.and_then(|folder| folder.to_string().ok()).unwrap_or_default();
    Some([Path::new(build_folder).join(name), program.with_file_name(name.file_name()?)])
}

/// Returns the part of a program's own debug information that its split units need, which is the table of addresses.
fn as_parent(addresses: &[u8]) -> Dwarf<DwarfBytes<'_>> {
    Dwarf { debug_addr: DebugAddr::from(as_dwarf_bytes(addresses)), ..Dwarf::default() }
}

fn read_matching_unit(skeleton: Unit, dwarf: &Dwarf<DwarfBytes>, read: &mut dyn FnMut(Unit)) -> Option<()> {
    let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
    let mut unit = units.find(|unit| unit.dwo_id == skeleton.dwo_id)?;
    unit.addr_base = skeleton.addr_base;
    read(unit.unit_ref(dwarf));
    Some(())
}

fn split_section<'a>(file: &object::File<'a>, id: SectionId) -> anyhow::Result<Cow<'a, [u8]>> {
    section_data(file, id.dwo_name().unwrap_or(id.name()))
}

/// A path that a file names may lead to anything, and opening a pipe would wait for ever.
fn map_if_file(path: &Path) -> Option<Mmap> {
    if path.is_file() { map_file(path).ok() } else { None }
}
