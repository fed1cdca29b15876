//! Turns notes on live memory into a diagram: its blocks, their cells and padding, and where each pointer leads.
//!
//! The code under test notes blocks (such as a handle, an object or a hand-written vtable) and fields, each by its
//! address and size. A field is drawn in the block that contains it, and bytes that no field covers are padding.
//!
//! C++ code can't name its own vtables, so it notes none. They are found here instead, by looking up the target of
//! every pointer in the symbol table. By section 2.5 of the Itanium C++ ABI ("Virtual Table Layout"), a vtable
//! holds these words, in this order:
//!
//! 1. any virtual call offsets and virtual base offsets;
//! 2. the offset to top;
//! 3. a pointer to the type information (RTTI);
//! 4. the pointers to the virtual functions. A vptr points at the first of these.
//!
//! With multiple inheritance, one symbol holds several such tables, one after another.

use itertools::Itertools;
use vtable_timer::logger::abi::Note;
use vtable_timing::instruments::symbols;
use vtable_timing::logger::native;

use super::declarations::declarations_for;
use crate::suite::data::{Diagram, DiagramBlock, DiagramCell, PADDING, PointerTarget, TYPE_INFORMATION};

const WORD_BYTES: u64 = size_of::<usize>() as u64;

/// A diagram whose notes are still coming in.
pub struct DiagramBuilder {
    name: String,
    title: String,
    blocks: Vec<MemoryRegion>,
    fields: Vec<NotedField>,
}

/// A named range of this process's addresses.
struct MemoryRegion {
    name: String,
    start: u64,
    bytes: u64,
}

struct NotedField {
    region: MemoryRegion,
    value: FieldValue,
}

/// What a field held when it was noted.
enum FieldValue {
    /// The text to show, which is empty if the value is of no interest.
    Text(String),
    /// An address. Its target is looked up last, since it may lie in a block that is yet to be noted.
    Pointer(u64),
}

impl MemoryRegion {
    fn contains(&self, address: u64) -> bool {
        (self.start..self.start + self.bytes).contains(&address)
    }
}

impl DiagramBuilder {
    pub fn new(name: String, title: String) -> Self {
        Self { name, title, blocks: Vec::new(), fields: Vec::new() }
    }

    /// Adds a block or a field. A field's value is read at once, while its object is alive.
    ///
    /// # Safety
    /// `bytes` bytes must be readable at `start`, and hold the kind of value that `note` says.
    pub unsafe fn add(&mut self, note: Note, name: String, start: u64, bytes: u64) {
        let region = MemoryRegion { name, start, bytes };
        if let Note::Block = note {
            // A table that lies inside an object is drawn as part of that object.
            if self.block_containing(start).is_none() {
                self.blocks.push(region);
            }
            return;
        }

        // SAFETY: the caller promises that the field is readable, and of this kind.
        let value = unsafe { read_field(note, start) };
        if let FieldValue::Pointer(address) = value {
            self.add_cpp_vtable_at(address);
        }
        self.fields.push(NotedField { region, value });
    }

    /// If `pointer` is the vptr of a C++ vtable that the diagram lacks, adds the vtable's whole symbol as a block.
    fn add_cpp_vtable_at(&mut self, pointer: u64) {
        // The word before the target is looked up, since a vptr points past the end of a vtable that has no functions.
        let Some(symbol) = symbols::containing(pointer.wrapping_sub(WORD_BYTES)) else { return };
        let name = symbol.short_name();
        if !name.starts_with("vtable for") || self.block_containing(symbol.address).is_some() {
            return;
        }
        self.blocks.push(MemoryRegion { name, start: symbol.address, bytes: symbol.end - symbol.address });

        let addresses = (symbol.address..symbol.end).step_by(WORD_BYTES as usize);
        // SAFETY: the symbol's words are constant data of this program.
        let words = addresses.map(|address| unsafe { read_word(address) }).collect_vec();
        self.fields.extend(cpp_vtable_fields(symbol.address, &words));
    }

    /// Returns the index of the block that `address` lies in.
    fn block_containing(&self, address: u64) -> Option<usize> {
        self.blocks.iter().position(|block| block.contains(address))
    }

    pub fn finish(mut self) -> Diagram {
        self.fields.sort_by_key(|field| field.region.start);
        let blocks = self.blocks.iter().map(|block| self.divide_into_cells(block)).collect();
        Diagram { declarations: declarations_for(&self.name), name: self.name, title: self.title, blocks }
    }

    /// Gives `block` a cell for each of its fields, and a cell of padding for each gap. The fields must be sorted.
    fn divide_into_cells(&self, block: &MemoryRegion) -> DiagramBlock {
        let mut cells = Vec::new();
        let mut covered_bytes = 0;
        for field in self.fields.iter().filter(|field| block.contains(field.region.start)) {
            let offset = field.region.start - block.start;
            if covered_bytes < offset {
                cells.push(padding_cell(covered_bytes, offset));
            }
            cells.push(self.field_cell(field, offset));
            covered_bytes = offset + field.region.bytes;
        }
        if covered_bytes < block.bytes {
            cells.push(padding_cell(covered_bytes, block.bytes));
        }
        DiagramBlock { name: block.name.clone(), bytes: block.bytes, cells }
    }

    fn field_cell(&self, field: &NotedField, offset: u64) -> DiagramCell {
        let MemoryRegion { name, bytes, .. } = &field.region;
        let mut cell = DiagramCell { offset, bytes: *bytes, name: name.clone(), ..DiagramCell::default() };
        match &field.value {
            FieldValue::Text(text) => cell.value = text.clone(),
            FieldValue::Pointer(address) => {
                cell.target = self.find_target(*address, name == "vptr");
                if cell.target.is_none() {
                    cell.value = describe_address(*address);
                }
            }
        }
        cell
    }

    /// Returns where in the diagram a pointer to `address` leads, or `None` if it leads outside.
    fn find_target(&self, address: u64, is_vptr: bool) -> Option<PointerTarget> {
        let block = match self.block_containing(address) {
            Some(block) => block,
            // A vptr points past the end of a vtable that has no functions.
            None if is_vptr => self.block_containing(address.wrapping_sub(WORD_BYTES))?,
            None => return None,
        };
        Some(PointerTarget { block, offset: address - self.blocks[block].start })
    }
}

/// # Safety
/// A word must be readable at `address`.
unsafe fn read_word(address: u64) -> u64 {
    // SAFETY: the caller promises that it is readable, and the read needs no alignment.
    unsafe { (address as *const u64).read_unaligned() }
}

/// # Safety
/// The field at `address` must be readable, and hold the kind of value that `note` says.
unsafe fn read_field(note: Note, address: u64) -> FieldValue {
    // SAFETY: a field of each of these three kinds is one word, and that of a text points to a C string.
    unsafe {
        match note {
            Note::Pointer => FieldValue::Pointer(read_word(address)),
            Note::Number => FieldValue::Text(read_word(address).to_string()),
            Note::Text => FieldValue::Text(format!("\"{}\"", native::string_from_c(read_word(address) as _))),
            _ => FieldValue::Text(String::new()),
        }
    }
}

/// Names each of the `words` of the C++ vtable at `start`.
///
/// Nothing in a vtable says where its parts begin, so each word is told by what it points to. The offset to top is
/// the word before a pointer to type information, and any other word that points to no symbol is a virtual offset.
fn cpp_vtable_fields(start: u64, words: &[u64]) -> Vec<NotedField> {
    let mut fields = Vec::new();
    let mut next_slot = 0;
    for (index, &word) in words.iter().enumerate() {
        let signed_offset = FieldValue::Text((word as i64).to_string());
        let (name, value) = if points_to_type_information(word) {
            // Each table of the symbol numbers its slots from 0.
            next_slot = 0;
            (TYPE_INFORMATION.to_string(), FieldValue::Pointer(word))
        } else if words.get(index + 1).is_some_and(|&next| points_to_type_information(next)) {
            ("offset to top".to_string(), signed_offset)
        } else if symbols::containing(word).is_none() {
            ("virtual base or call offset".to_string(), signed_offset)
        } else {
            let name = format!("slot {next_slot}");
            next_slot += 1;
            (name, FieldValue::Pointer(word))
        };

        let region = MemoryRegion { name, start: start + index as u64 * WORD_BYTES, bytes: WORD_BYTES };
        fields.push(NotedField { region, value });
    }
    fields
}

fn points_to_type_information(word: u64) -> bool {
    symbols::containing(word).is_some_and(|symbol| symbol.short_name().starts_with("typeinfo"))
}

fn padding_cell(start: u64, end: u64) -> DiagramCell {
    DiagramCell { offset: start, bytes: end - start, name: PADDING.into(), ..DiagramCell::default() }
}

/// Says what lies at an address outside the diagram.
fn describe_address(address: u64) -> String {
    match symbols::containing(address) {
        Some(symbol) => symbol.short_name(),
        None if address == 0 => "null".into(),
        None => "an address with no symbol".into(),
    }
}
