//! A file's functions, and the addresses that each of them mentions.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use itertools::Itertools;
use rayon::prelude::*;

use vtable_binary::{Image, Word, decode};
use vtable_core::index_over;

/// From a C++ vtable's start to where its objects point, unless it has virtual bases.
const VTABLE_HEAD: u64 = 16;

#[derive(Default)]
pub struct Code {
    /// By address, and never overlapping. Code that no function claims makes pieces of its own.
    functions: Vec<Range<u64>>,
    /// The functions that each calls or takes the address of.
    links: Vec<Vec<u32>>,
    /// The data that code or other data has the address of, in order.
    pub taken: Vec<u64>,
    /// Of that, what code loads the address of, and what it indexes as an array.
    mentioned: Vec<u64>,
    indexed: Vec<u64>,
}

pub fn instructions<'a>(image: &Image<'a>, code: Range<u64>) -> impl Iterator<Item = Instruction> + 'a {
    let bytes = image.bytes_from(code.start);
    let bytes = bytes.get(..(code.end - code.start) as usize).unwrap_or(bytes);
    decode(bytes, code.start)
}

impl Code {
    pub fn of(image: &Image, functions: impl Iterator<Item = Range<u64>>, pointers: &[(u64, Word)]) -> Self {
        let sections = image.sections.iter().filter(|each| each.is_code).map(|each| each.addresses.clone());
        let known = functions.sorted_unstable_by_key(|function| function.start).collect_vec();
        let pointed = pointers.iter().filter_map(|(_, word)| word.address());
        // Where neither symbols nor unwinding tables tell of functions, the pointers to them must.
        let is_unclaimed = |&at: &u64| index_over(&known, at, Range::clone).is_none();
        let unclaimed = pointed.clone().filter(|&at| image.is_code(at)).filter(is_unclaimed);
        let ends = known.iter().cloned().chain(sections).flat_map(|range| [range.start, range.end]);
        let cuts = ends.chain(unclaimed).sorted_unstable();
        let pieces = cuts.dedup().tuple_windows().filter(|&(start, _)| image.is_code(start));
        let functions = pieces.map(|(start, end)| start..end).collect();
        let mut code = Self { functions, ..Self::default() };
        let sorted = |function: &Range<u64>| {
            let [mentioned, indexed] = mentions(image, function.clone());
            let (links, data): (Vec<_>, Vec<_>) =
                mentioned.into_iter().partition(|&address| image.is_code(address));
            let links = links.into_iter().filter_map(|address| Some(code.index(address)? as u32));
            (links.collect(), (data, indexed))
        };
        let (links, (data, indexed)): (_, (Vec<_>, Vec<_>)) = code.functions.par_iter().map(sorted).unzip();
        [code.mentioned, code.indexed] =
            [data, indexed].map(|all| all.into_iter().flatten().sorted_unstable().dedup().collect());
        code.taken = code
            .mentioned
            .iter()
            .chain(&code.indexed)
            .copied()
            .chain(pointed)
            .sorted_unstable()
            .dedup()
            .collect();
        Self { links, ..code }
    }

    fn index(&self, address: u64) -> Option<usize> {
        index_over(&self.functions, address, Range::clone)
    }

    /// From this address to its function's end.
    pub fn function(&self, address: u64) -> Range<u64> {
        address..self.index(address).map_or(address, |index| self.functions[index].end)
    }

    pub fn is_taken(&self, address: u64) -> bool {
        self.taken.binary_search(&address).is_ok()
    }

    pub fn is_mentioned(&self, address: u64) -> bool {
        self.mentioned.binary_search(&address).is_ok()
    }

    pub fn is_indexed(&self, address: u64) -> bool {
        self.indexed.binary_search(&address).is_ok()
    }

    /// Of the functions that `more` leads to, and `roots` doesn't.
    pub fn bytes_kept(&self, roots: impl Iterator<Item = u64>, more: impl Iterator<Item = u64>) -> u64 {
        let mut is_reached = vec![false; self.functions.len()];
        let mut reach = |addresses: Vec<u64>| {
            let (mut next, mut bytes) = (addresses.iter().filter_map(|&at| self.index(at)).collect_vec(), 0);
            while let Some(index) = next.pop() {
                if !std::mem::replace(&mut is_reached[index], true) {
                    bytes += self.functions[index].end - self.functions[index].start;
                    next.extend(self.links[index].iter().map(|&link| link as usize));
                }
            }
            bytes
        };
        reach(roots.collect());
        reach(more.collect())
    }
}

/// The addresses that it loads or goes to, and those that it indexes.
fn mentions(image: &Image, function: Range<u64>) -> [Vec<u64>; 2] {
    let mut indexed = Vec::new();
    // Code often takes a vtable's start, and adds the rest later.
    let (mut found, mut loaded) = (Vec::new(), [0; 16]);
    for each in instructions(image, function.clone()) {
        let number = |register: Register| register.is_gpr().then(|| register.full_register().number());
        let beyond_head = |register, added| {
            let start = number(register).map(|number| loaded[number]);
            start.filter(|&start| start != 0 && added == VTABLE_HEAD).map(|start| start + added)
        };
        let (at, is_lea) = (each.memory_displacement64(), each.mnemonic() == Mnemonic::Lea);
        let address = match each.op1_kind() {
            _ if each.op0_kind() == OpKind::NearBranch64 => Some(each.near_branch64()),
            _ if each.is_ip_rel_memory_operand() && is_lea => Some(at),
            _ if each.is_ip_rel_memory_operand() && image.is_offset_table(at) => {
                image.word(at).and_then(Word::address)
            }
            OpKind::Memory if is_lea => beyond_head(each.memory_base(), at),
            OpKind::Immediate8to64 if each.mnemonic() == Mnemonic::Add => {
                beyond_head(each.op0_register(), each.immediate(1))
            }
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 if image.is_fixed => {
                Some(each.immediate(1)).filter(|&address| image.section(address).is_some())
            }
            _ => None,
        };
        let is_indexed =
            image.is_fixed && each.memory_index() != Register::None && image.section(at).is_some();
        indexed.extend(is_indexed.then_some(at));
        if let Some(number) = number(each.op0_register()) {
            loaded[number] = address.unwrap_or(0);
        }
        found.extend(address.filter(|address| !function.contains(address)));
    }
    found.sort_unstable();
    found.dedup();
    [found, indexed]
}
