//! A file's functions, and the addresses that each of them refers to.
//!
//! This serves two purposes. The references to data show where a vtable without a symbol may start, and where it must
//! have ended. The references between functions show which code nothing but a vtable leads to.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use vtable_binary::{Image, Processor, Word};
use vtable_core::index_containing;

pub struct CodeGraph {
    /// The functions, sorted by address and never overlapping. Code that no function claims makes pieces of its own.
    functions: Vec<Range<u64>>,
    /// The indices of the functions that each one calls or takes the address of.
    edges: Vec<Vec<u32>>,
    /// The sorted addresses of the data that code computes the address of.
    taken_by_code: Vec<u64>,
    /// The sorted addresses of the data that code indexes as an array.
    indexed_by_code: Vec<u64>,
    /// The sorted addresses of both of those, and of everything that a pointer in the data points to.
    pub referenced: Vec<u64>,
}

/// What one function refers to.
#[derive(Default)]
struct FunctionReferences {
    functions: Vec<u32>,
    taken_data: Vec<u64>,
    indexed_data: Vec<u64>,
}

impl CodeGraph {
    /// Decodes all the code, in parallel. `known_functions` may overlap, and needn't cover it.
    ///
    /// Without a `processor`, the graph has the functions and what data refers to, but nothing that code refers to.
    pub fn new(
        image: &Image,
        processor: Option<&dyn Processor>,
        known_functions: impl Iterator<Item = Range<u64>>,
        pointers: &[(u64, Word)],
    ) -> Self {
        let pointer_targets = pointers.iter().filter_map(|(_, word)| word.address());
        let functions = split_into_functions(image, known_functions, pointer_targets.clone());

        let references: Vec<_> = functions
            .par_iter()
            .map(|function| match processor {
                Some(processor) => find_references(image, processor, &functions, function),
                None => FunctionReferences::default(),
            })
            .collect();
        let mut edges = Vec::with_capacity(functions.len());
        let mut taken_by_code = Vec::new();
        let mut indexed_by_code = Vec::new();
        for of_function in references {
            edges.push(of_function.functions);
            taken_by_code.extend(of_function.taken_data);
            indexed_by_code.extend(of_function.indexed_data);
        }

        let taken_by_code = sorted_set(taken_by_code);
        let indexed_by_code = sorted_set(indexed_by_code);
        let by_code = taken_by_code.iter().chain(&indexed_by_code).copied();
        let referenced = sorted_set(by_code.chain(pointer_targets).collect());
        Self { functions, edges, taken_by_code, indexed_by_code, referenced }
    }

    /// Returns the addresses from `address` to the end of its function. The range is empty if that isn't code.
    pub fn rest_of_function(&self, address: u64) -> Range<u64> {
        let end = function_index(&self.functions, address).map_or(address, |index| self.functions[index].end);
        address..end
    }

    /// Whether any code or data refers to exactly this address.
    pub fn is_referenced(&self, address: u64) -> bool {
        self.referenced.binary_search(&address).is_ok()
    }

    pub fn is_taken_by_code(&self, address: u64) -> bool {
        self.taken_by_code.binary_search(&address).is_ok()
    }

    pub fn is_indexed_by_code(&self, address: u64) -> bool {
        self.indexed_by_code.binary_search(&address).is_ok()
    }

    /// Returns the total size of the functions that can be reached from `extra_roots`, but not from `roots`.
    pub fn bytes_reached_only_from(
        &self,
        extra_roots: impl Iterator<Item = u64>,
        roots: impl Iterator<Item = u64>,
    ) -> u64 {
        let mut is_reached = vec![false; self.functions.len()];
        self.mark_reachable(roots, &mut is_reached);
        self.mark_reachable(extra_roots, &mut is_reached)
    }

    /// Marks the functions that can be reached from `roots`, and returns the total size of those that are newly marked.
    fn mark_reachable(&self, roots: impl Iterator<Item = u64>, is_reached: &mut [bool]) -> u64 {
        let mut pending = roots.filter_map(|address| function_index(&self.functions, address)).collect_vec();
        let mut bytes = 0;
        while let Some(index) = pending.pop() {
            if !is_reached[index] {
                is_reached[index] = true;
                bytes += self.functions[index].end - self.functions[index].start;
                pending.extend(self.edges[index].iter().map(|&callee| callee as usize));
            }
        }
        bytes
    }
}

/// Cuts the sections of code at the start and the end of every known function.
fn split_into_functions(
    image: &Image,
    known_functions: impl Iterator<Item = Range<u64>>,
    pointer_targets: impl Iterator<Item = u64>,
) -> Vec<Range<u64>> {
    let known = known_functions.sorted_unstable_by_key(|function| function.start).collect_vec();
    let sections = image.sections.iter().filter(|section| section.is_code).map(|section| &section.addresses);
    let bounds = known.iter().chain(sections).flat_map(|range| [range.start, range.end]);

    // Where neither the symbols nor the unwind table tell of a function, a pointer to it still shows its start.
    let unknown_starts = pointer_targets
        .filter(|&address| image.is_code(address) && function_index(&known, address).is_none());

    let cuts = sorted_set(bounds.chain(unknown_starts).collect());
    let pieces = cuts.into_iter().tuple_windows().map(|(start, end)| start..end);
    pieces.filter(|piece| image.is_code(piece.start)).collect()
}

fn find_references(
    image: &Image,
    processor: &dyn Processor,
    all_functions: &[Range<u64>],
    function: &Range<u64>,
) -> FunctionReferences {
    let references = processor.references(image, function.clone());
    let mut functions = Vec::new();
    let mut taken_data = Vec::new();
    for address in references.taken {
        if !image.is_code(address) {
            taken_data.push(address);
        } else if let Some(index) = function_index(all_functions, address) {
            functions.push(index as u32);
        }
    }
    FunctionReferences { functions, taken_data, indexed_data: references.indexed }
}

fn function_index(functions: &[Range<u64>], address: u64) -> Option<usize> {
    index_containing(functions, address, Range::clone)
}

fn sorted_set(mut addresses: Vec<u64>) -> Vec<u64> {
    addresses.sort_unstable();
    addresses.dedup();
    addresses.shrink_to_fit();
    addresses
}
