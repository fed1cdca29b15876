//! Reads the unwind table (`.eh_frame`), which exceptions need and stripping therefore leaves.
//!
//! The table has one frame description entry (FDE) for each function. That gives the function's bounds, even where it
//! has no symbol, and the layout of its stack frame at each of its instructions.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameOffset, LittleEndian, UnwindContext, UnwindSection};
use object::{Object, ObjectSection};
use vtable_core::item_containing;

use crate::Executable;
use crate::processor::FrameLayout;

/// Where the unwind table is, and where each function's FDE is within it.
#[derive(Default)]
pub struct UnwindIndex {
    section_address: u64,
    section_in_file: Range<usize>,
    /// The functions, sorted by address.
    functions: Vec<IndexedFunction>,
}

struct IndexedFunction {
    addresses: Range<u64>,
    fde_offset: EhFrameOffset,
}

impl UnwindIndex {
    fn read(file: &object::File) -> Option<Self> {
        let section = file.section_by_name(".eh_frame")?;
        let (file_offset, size) = section.file_range()?;
        let mut table = EhFrame::new(section.data().ok()?, LittleEndian);
        table.set_address_size(if file.is_64() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(section.address());

        let mut functions = Vec::new();
        let mut entries = table.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(unparsed) = entry
                && let Ok(fde) = unparsed.parse(EhFrame::cie_from_offset)
            {
                let addresses = fde.initial_address()..fde.end_address();
                functions.push(IndexedFunction { addresses, fde_offset: EhFrameOffset(fde.offset()) });
            }
        }
        functions.sort_by_key(|function| function.addresses.start);

        let section_in_file = file_offset as usize..(file_offset + size) as usize;
        Some(Self { section_address: section.address(), section_in_file, functions })
    }

    fn function_at(&self, address: u64) -> Option<&IndexedFunction> {
        item_containing(&self.functions, address, |function| function.addresses.clone())
    }
}

impl Executable {
    fn unwind_index(&self) -> &UnwindIndex {
        self.unwind_index.get_or_init(|| UnwindIndex::read(&self.parsed()).unwrap_or_default())
    }

    /// Returns the bounds of every function in the unwind table, sorted by address.
    pub fn functions(&self) -> impl Iterator<Item = Range<u64>> {
        self.unwind_index().functions.iter().map(|function| function.addresses.clone())
    }

    /// Returns the bounds of the function that holds `address`, according to the unwind table.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(self.unwind_index().function_at(address)?.addresses.clone())
    }

    /// Returns the layout of the stack frame just before the instruction at `address` executes.
    ///
    /// It returns `None` where the table gives a DWARF expression instead of offsets, as it does for a signal's frame.
    pub fn frame_at(&self, address: u64) -> Option<FrameLayout> {
        let index = self.unwind_index();
        let table = EhFrame::new(self.bytes.get(index.section_in_file.clone())?, LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(index.section_address);

        let fde_offset = index.function_at(address)?.fde_offset;
        let fde = table.fde_from_offset(&bases, fde_offset, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = fde.unwind_info_for_address(&table, &bases, &mut context, address).ok()?;
        self.processor?.frame_layout(row)
    }
}
