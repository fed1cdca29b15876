//! The unwinding tables, which stripping leaves: where each function lies, and where it keeps its return address.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameOffset, EndianSlice, LittleEndian, RegisterRule,
    UnwindContext, UnwindSection, X86_64,
};
use object::{Object, ObjectSection};

use super::{Executable, parsed};
use vtable_core::item_over;

/// The stack at one x86-64 instruction. Its top is where the caller's stack pointer was, above the return address.
#[derive(Clone, Copy, PartialEq)]
pub struct Frame {
    /// Whether the top is reckoned from the frame pointer, and not from the stack pointer.
    pub uses_frame_pointer: bool,
    pub to_top: i64,
    /// From the top, if the caller's has been saved.
    pub to_frame_pointer: Option<i64>,
}

impl Frame {
    /// With nothing but the return address.
    pub const EMPTY: Self = Self { uses_frame_pointer: false, to_top: 8, to_frame_pointer: None };
}

#[derive(Default)]
pub(super) struct Frames {
    address: u64,
    in_file: Range<usize>,
    /// By address, each with its entry in the tables.
    functions: Vec<(Range<u64>, usize)>,
}

impl Frames {
    fn of(file: &object::File) -> Option<Self> {
        let section = file.section_by_name(".eh_frame")?;
        let (address, (start, size)) = (section.address(), section.file_range()?);
        let mut tables = EhFrame::new(section.data().ok()?, LittleEndian);
        tables.set_address_size(if file.is_64() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(address);
        let (mut entries, mut functions) = (tables.entries(&bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(frame) = partial.parse(EhFrame::cie_from_offset)
            {
                functions.push((frame.initial_address()..frame.end_address(), frame.offset()));
            }
        }
        functions.sort_by_key(|(function, _)| function.start);
        Some(Self { address, in_file: start as usize..(start + size) as usize, functions })
    }

    fn at(&self, address: u64) -> Option<&(Range<u64>, usize)> {
        item_over(&self.functions, address, |(function, _)| function.clone())
    }
}

impl Executable {
    fn frames(&self) -> &Frames {
        self.frames.get_or_init(|| Frames::of(&parsed(&self.bytes)).unwrap_or_default())
    }

    /// By address.
    pub fn functions(&self) -> impl Iterator<Item = Range<u64>> {
        self.frames().functions.iter().map(|(function, _)| function.clone())
    }

    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(self.frames().at(address)?.0.clone())
    }

    /// `None` where the tables give a formula, as they do for a signal's frame.
    pub fn frame_at(&self, address: u64) -> Option<Frame> {
        let frames = self.frames();
        let tables = EhFrame::from(EndianSlice::new(self.bytes.get(frames.in_file.clone())?, LittleEndian));
        let (bases, mut context) =
            (BaseAddresses::default().set_eh_frame(frames.address), UnwindContext::new());
        let entry =
            tables.fde_from_offset(&bases, EhFrameOffset(frames.at(address)?.1), EhFrame::cie_from_offset);
        let row = entry.ok()?.unwind_info_for_address(&tables, &bases, &mut context, address).ok()?;
        let &CfaRule::RegisterAndOffset { register: base @ (X86_64::RSP | X86_64::RBP), offset } = row.cfa()
        else {
            return None;
        };
        let saved = |register| match row.register(register) {
            Some(RegisterRule::Offset(offset)) => Some(offset),
            _ => None,
        };
        let to_frame_pointer = saved(X86_64::RBP);
        // A thread's first function has no return address.
        saved(X86_64::RA).map(|_| Frame {
            uses_frame_pointer: base == X86_64::RBP,
            to_top: offset,
            to_frame_pointer,
        })
    }
}
