//! Looks up what the main job read from the compiled code. Whatever is absent comes back as the reason for it.

use std::collections::HashSet;

use itertools::Itertools;

use crate::suite::data::{Block, Catalogue, Diagram, Function, Layout, Program};
use crate::suite::judge::Evidence;
use vtable_stats::counted;
use vtable_timing::data::{Listing, Operation};

impl<'a> Evidence<'a> {
    fn main_job(&self) -> Result<&'a Catalogue, String> {
        self.catalogue.ok_or_else(|| "only the main job reads the compiled code".into())
    }

    pub fn layout(&self) -> Result<&'a Layout, String> {
        Ok(&self.main_job()?.layout)
    }

    pub fn listings(&self) -> Result<&'a Vec<Listing>, String> {
        self.main_job()?.listings.get()
    }

    pub fn listing(&self, subject: &str, operation: Operation) -> Result<&'a Listing, String> {
        let name = format!("{subject}/{operation}");
        let found = self.listings()?.iter().find(|listing| listing.name == name);
        let listing = found.ok_or_else(|| format!("{name} wasn't traced"))?;
        if listing.steps.is_empty() { Err(format!("the compiler folded {name} away")) } else { Ok(listing) }
    }

    pub fn fact(&self, name: &str) -> Result<i64, String> {
        let found = self.layout()?.facts.get(name);
        found.copied().ok_or_else(|| format!("the record doesn't give {name}"))
    }

    pub fn fact_of(&self, subject: &str, name: &str) -> Result<i64, String> {
        self.fact(&format!("{subject}.{name}"))
    }

    pub fn observed(&self, name: &str) -> Result<bool, String> {
        Ok(self.fact(name)? != 0)
    }

    pub fn diagram(&self, name: &str) -> Result<&'a Diagram, String> {
        let found = self.layout()?.diagrams.iter().find(|diagram| diagram.name == name);
        found.ok_or_else(|| format!("the record has no diagram of {name}"))
    }

    pub fn block(&self, diagram: &str, name: &str) -> Result<&'a Block, String> {
        let found = self.diagram(diagram)?.blocks.iter().find(|block| block.name == name);
        found.ok_or_else(|| format!("the diagram of {diagram} has no {name}"))
    }

    pub fn offset(&self, diagram: &str, block: &str, field: &str) -> Result<u64, String> {
        let found = self.block(diagram, block)?.cells.iter().find(|cell| cell.name == field);
        found.map(|cell| cell.offset).ok_or_else(|| format!("no {field} was found in {block}"))
    }

    pub fn program(&self, name: &str) -> Result<&'a Program, String> {
        let found = self.layout()?.weights.programs.iter().find(|(each, _)| each == name);
        found.ok_or_else(|| format!("the demo wasn't built as {name}"))?.1.get()
    }

    pub fn word_bytes(&self) -> Result<i64, String> {
        self.fact("word-bytes")
    }

    /// "2 words", or "15 bytes" for a size that is no whole number of them.
    pub fn words(&self, bytes: i64) -> String {
        match self.word_bytes() {
            Ok(word @ 1..) if bytes % word == 0 => counted(bytes / word, "word"),
            _ => counted(bytes, "byte"),
        }
    }

    /// An object's size with one, two and three interfaces.
    pub fn sizes_by_interfaces(&self, mechanism: &str) -> Result<[i64; 3], String> {
        let size = |count| self.fact_of(mechanism, &format!("bytes-with-{count}-interfaces"));
        Ok([size(1)?, size(2)?, size(3)?])
    }

    fn defaults(&self, mechanism: &str) -> Result<&'a [Function], String> {
        let slots = self.layout()?.defaults.get(mechanism).filter(|slots| slots.len() > 1);
        Ok(slots.ok_or_else(|| format!("the default method wasn't found in the vtables of {mechanism}"))?)
    }

    /// How many functions serve as the default method, and for how many types.
    pub fn default_copies(&self, mechanism: &str) -> Result<(usize, usize), String> {
        let slots = self.defaults(mechanism)?;
        Ok((slots.iter().unique_by(|function| function.offset).count(), slots.len()))
    }

    /// The bytes of default-method code for one type, for two, and so on.
    pub fn default_code_bytes(&self, mechanism: &str) -> Result<Vec<u64>, String> {
        let (mut seen, mut total) = (HashSet::new(), 0u64);
        let running = self.defaults(mechanism)?.iter().map(|function| {
            total = total.saturating_add(if seen.insert(function.offset) { function.bytes? } else { 0 });
            Some(total)
        });
        running
            .collect::<Option<_>>()
            .ok_or("the program's symbols give no sizes: it is stripped, or isn't ELF".into())
    }

    /// The bytes that a mechanism adds to a Logger's own fields.
    pub fn instance_overhead(&self, mechanism: &str) -> Result<i64, String> {
        Ok(self.fact_of(mechanism, "object-bytes")? - self.fact_of(mechanism, "bare-bytes")?)
    }
}
