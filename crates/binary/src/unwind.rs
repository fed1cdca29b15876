//! Reads the unwind table (`.eh_frame`), which exceptions need and stripping therefore leaves.
//!
//! The table has one frame description entry (FDE) for each function. That gives the function's bounds, even where it
//! has no symbol. It also says how to find the function's caller, and the `framehop` crate interprets that part.

use std::cell::RefCell;
use std::ops::Range;

use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module};
use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::{Object, ObjectSection};
use vtable_core::item_containing;

use crate::processor::{FrameRegisters, Unwinder};
use crate::{Executable, section_addresses};

impl Executable {
    /// Returns the bounds of every function in the unwind table, sorted by address.
    pub fn functions(&self) -> impl Iterator<Item = Range<u64>> {
        self.function_bounds().iter().cloned()
    }

    /// Returns the bounds of the function that holds `address`, according to the unwind table.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        item_containing(self.function_bounds(), address, Range::clone).cloned()
    }

    fn function_bounds(&self) -> &[Range<u64>] {
        self.functions.get_or_init(|| read_function_bounds(&self.parsed()).unwrap_or_default())
    }

    /// Unwinds one stack frame. It returns the caller's registers, whose instruction pointer is the return address.
    ///
    /// `address` is where this file has the frame's instruction pointer. `is_return_address` is false only for a
    /// thread's innermost frame. `read_stack` returns the word at an address of the thread's stack, if that is known.
    pub fn caller_registers(
        &self,
        address: u64,
        is_return_address: bool,
        registers: FrameRegisters,
        read_stack: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<FrameRegisters> {
        let frame_address = if is_return_address {
            FrameAddress::from_return_address(address)?
        } else {
            FrameAddress::from_instruction_pointer(address)
        };
        let unwinder = self.unwinder.get_or_init(|| self.make_unwinder().map(RefCell::new)).as_ref()?;
        unwinder.borrow_mut().caller_registers(self, frame_address, registers, read_stack)
    }

    /// The unwinder works with the file's own addresses, so that one serves every process that has mapped the file.
    fn make_unwinder(&self) -> Option<Box<dyn Unwinder>> {
        let file = self.parsed();
        let addresses_of = |name| file.section_by_name(name).as_ref().map(section_addresses);
        let bytes_of = |name| Some(file.section_by_name(name)?.data().ok()?.to_vec());

        let functions = self.function_bounds();
        let code = functions.first()?.start..functions.last()?.end;
        let sections = ExplicitModuleSectionInfo {
            base_svma: code.start,
            eh_frame_svma: addresses_of(".eh_frame"),
            eh_frame: bytes_of(".eh_frame"),
            eh_frame_hdr_svma: addresses_of(".eh_frame_hdr"),
            eh_frame_hdr: bytes_of(".eh_frame_hdr"),
            ..ExplicitModuleSectionInfo::default()
        };
        Some(self.processor?.unwinder(Module::new(String::new(), code.clone(), code.start, sections)))
    }
}

fn read_function_bounds(file: &object::File) -> Option<Vec<Range<u64>>> {
    let section = file.section_by_name(".eh_frame")?;
    let mut table = EhFrame::new(section.data().ok()?, LittleEndian);
    table.set_address_size(if file.is_64() { 8 } else { 4 });
    let bases = BaseAddresses::default().set_eh_frame(section.address());

    let mut functions = Vec::new();
    let mut entries = table.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(unparsed) = entry
            && let Ok(fde) = unparsed.parse(EhFrame::cie_from_offset)
        {
            functions.push(fde.initial_address()..fde.end_address());
        }
    }
    functions.sort_by_key(|function| function.start);
    Some(functions)
}
