//! Turns blocks of live memory into a diagram: cells, padding, and where each pointer leads.

use vtable_timer::logger::abi::Note;

use super::declarations;
use crate::suite::data::{Block, Cell, Diagram, PADDING, TYPE_INFORMATION, Target};
use vtable_timing::instruments::symbols;
use vtable_timing::logger::native;

const WORD: u64 = size_of::<usize>() as u64;

pub struct Drawing {
    name: String,
    title: String,
    blocks: Vec<Region>,
    parts: Vec<Part>,
}

struct Region {
    name: String,
    start: u64,
    bytes: u64,
}

struct Part {
    region: Region,
    content: Content,
}

enum Content {
    Shown(String),
    Pointer(u64),
}

impl Region {
    fn contains(&self, address: u64) -> bool {
        (self.start..self.start + self.bytes).contains(&address)
    }
}

/// # Safety
/// A word can be read at `address`.
unsafe fn word_at(address: u64) -> u64 {
    unsafe { (address as *const u64).read_unaligned() }
}

impl Drawing {
    pub fn new(name: String, title: String) -> Self {
        Self { name, title, blocks: Vec::new(), parts: Vec::new() }
    }

    /// # Safety
    /// `bytes` can be read at `start`, and hold what `note` says.
    pub unsafe fn add(&mut self, note: Note, name: String, start: u64, bytes: u64) {
        let region = Region { name, start, bytes };
        let content = match note {
            // A table inside an object is drawn as part of it.
            Note::Block if self.block_at(start).is_some() => return,
            Note::Block => return self.blocks.push(region),
            Note::Pointer => Content::Pointer(unsafe { word_at(start) }),
            Note::Number => Content::Shown(unsafe { word_at(start) }.to_string()),
            Note::Text => Content::Shown(format!("\"{}\"", unsafe { native::text(word_at(start) as _) })),
            _ => Content::Shown(String::new()),
        };
        if let Content::Pointer(address) = content {
            self.add_cpp_vtable(address);
        }
        self.parts.push(Part { region, content });
    }

    fn block_at(&self, address: u64) -> Option<usize> {
        self.blocks.iter().position(|block| block.contains(address))
    }

    /// Draws the C++ vtable that `vptr` points into, if it does. The symbol gives its extent.
    fn add_cpp_vtable(&mut self, vptr: u64) {
        // A vptr points past the end of a vtable that has no functions.
        let symbol = symbols::containing(vptr.wrapping_sub(WORD))
            .filter(|symbol| symbol.name().starts_with("vtable for"));
        let Some(symbol) = symbol.filter(|symbol| self.block_at(symbol.address).is_none()) else { return };
        self.blocks.push(Region {
            name: symbol.name(),
            start: symbol.address,
            bytes: symbol.end - symbol.address,
        });

        let addresses = (symbol.address..symbol.end).step_by(WORD as usize);
        // SAFETY: the symbol's words are constant data of this program.
        let words: Vec<_> = addresses.clone().map(|address| unsafe { word_at(address) }).collect();
        let is_type =
            |word: &u64| symbols::containing(*word).is_some_and(|to| to.name().starts_with("typeinfo"));
        let mut slot = 0;
        for (index, (start, word)) in addresses.zip(&words).enumerate() {
            let number = Content::Shown((*word as i64).to_string());
            let (name, content) = if is_type(word) {
                slot = 0;
                (TYPE_INFORMATION.into(), Content::Pointer(*word))
            } else if words.get(index + 1).is_some_and(is_type) {
                ("offset to top".into(), number)
            } else if symbols::containing(*word).is_none() {
                ("virtual base or call offset".into(), number)
            } else {
                slot += 1;
                (format!("slot {}", slot - 1), Content::Pointer(*word))
            };
            self.parts.push(Part { region: Region { name, start, bytes: WORD }, content });
        }
    }

    pub fn finish(mut self) -> Diagram {
        self.parts.sort_by_key(|part| part.region.start);
        let blocks = self.blocks.iter().map(|block| self.block(block)).collect();
        Diagram { declarations: declarations::of(&self.name), name: self.name, title: self.title, blocks }
    }

    fn block(&self, block: &Region) -> Block {
        let padding = |from: u64, to: u64| {
            (from < to).then(|| Cell {
                offset: from,
                bytes: to - from,
                name: PADDING.into(),
                ..Cell::default()
            })
        };
        let (mut cells, mut end) = (Vec::new(), 0);
        for Part { region, content } in self.parts.iter().filter(|part| block.contains(part.region.start)) {
            let offset = region.start - block.start;
            let (value, target) = match content {
                Content::Shown(value) => (value.clone(), None),
                Content::Pointer(address) => self.follow(*address, region.name == "vptr"),
            };
            cells.extend(padding(end, offset));
            cells.push(Cell { offset, bytes: region.bytes, name: region.name.clone(), value, target });
            end = offset + region.bytes;
        }
        cells.extend(padding(end, block.bytes));
        Block { name: block.name.clone(), bytes: block.bytes, cells }
    }

    fn follow(&self, address: u64, is_vptr: bool) -> (String, Option<Target>) {
        let past_the_end = || self.block_at(address.wrapping_sub(WORD)).filter(|_| is_vptr);
        match (self.block_at(address).or_else(past_the_end), symbols::containing(address)) {
            (Some(block), _) => {
                (String::new(), Some(Target { block, offset: address - self.blocks[block].start }))
            }
            (None, Some(symbol)) => (symbol.name(), None),
            (None, None) if address == 0 => ("null".into(), None),
            (None, None) => ("an address with no symbol".into(), None),
        }
    }
}
