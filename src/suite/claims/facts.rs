//! Looks up what the main job read from the compiled code: sizes, offsets, diagrams and traces.
//!
//! A record may lack any of these. It may be from `study`, from an older version, or from a machine that can't trace.
//! So every lookup can fail, and its error is a clause that completes "It is unmeasured, since". These methods are
//! here, and not in `judge` with the rest of [`Evidence`], because they write those words.

use std::collections::HashSet;

use itertools::Itertools;
use vtable_stats::count_with_noun;
use vtable_timing::data::{Listing, Operation};

use crate::suite::data::{DefaultMethod, DemoProgramSize, Diagram, DiagramBlock, LayoutSurvey, MainJobData};
use crate::suite::judge::Evidence;

/// How many copies of a default method a mechanism has.
pub struct DefaultCopies {
    /// The number of distinct functions that serve as the method.
    pub functions: usize,
    /// The number of types whose vtables were read.
    pub types: usize,
}

impl<'a> Evidence<'a> {
    fn main_job_data(&self) -> Result<&'a MainJobData, String> {
        self.main_job.ok_or_else(|| "only the main job reads the compiled code".into())
    }

    /// Returns the whole layout survey.
    pub fn layout(&self) -> Result<&'a LayoutSurvey, String> {
        Ok(&self.main_job_data()?.layout)
    }

    /// Returns the traces of all the operations.
    pub fn listings(&self) -> Result<&'a Vec<Listing>, String> {
        self.main_job_data()?.listings.get()
    }

    /// Returns the instructions that a mechanism or a probe executed for one operation. There is at least one.
    pub fn listing(&self, subject: &str, operation: Operation) -> Result<&'a Listing, String> {
        let name = format!("{subject}/{operation}");
        let Some(listing) = self.listings()?.iter().find(|listing| listing.name == name) else {
            return Err(format!("{name} wasn't traced"));
        };
        if listing.steps.is_empty() {
            return Err(format!("the compiler folded {name} away"));
        }
        Ok(listing)
    }

    /// Returns a number from the layout survey, such as a size or an offset. The code under test chooses the names, so
    /// a search of `csrc/` and `rsrc/` for one shows how it was measured.
    pub fn fact(&self, name: &str) -> Result<i64, String> {
        let value = self.layout()?.facts.get(name);
        value.copied().ok_or_else(|| format!("the record doesn't give {name}"))
    }

    /// Returns a number that the layout survey has about one mechanism or probe.
    pub fn fact_of(&self, subject: &str, name: &str) -> Result<i64, String> {
        self.fact(&format!("{subject}.{name}"))
    }

    /// Returns a fact that is a yes or a no.
    pub fn observed(&self, name: &str) -> Result<bool, String> {
        Ok(self.fact(name)? != 0)
    }

    pub fn diagram(&self, name: &str) -> Result<&'a Diagram, String> {
        let diagram = self.layout()?.diagrams.iter().find(|diagram| diagram.name == name);
        diagram.ok_or_else(|| format!("the record has no diagram of {name}"))
    }

    /// Returns one object, handle or vtable from a diagram.
    pub fn block(&self, diagram: &str, name: &str) -> Result<&'a DiagramBlock, String> {
        let block = self.diagram(diagram)?.blocks.iter().find(|block| block.name == name);
        block.ok_or_else(|| format!("the diagram of {diagram} has no {name}"))
    }

    /// Returns the offset, in bytes, of the first field with this name in a block of a diagram.
    pub fn field_offset(&self, diagram: &str, block: &str, field: &str) -> Result<u64, String> {
        let cell = self.block(diagram, block)?.cells.iter().find(|cell| cell.name == field);
        cell.map(|cell| cell.offset).ok_or_else(|| format!("no {field} was found in {block}"))
    }

    /// Returns the size of one build of the demo as a program of its own.
    pub fn demo_program(&self, name: &str) -> Result<&'a DemoProgramSize, String> {
        let programs = &self.layout()?.weights.programs;
        let Some((_, size)) = programs.iter().find(|(program, _)| program == name) else {
            return Err(format!("the demo wasn't built as {name}"));
        };
        size.get()
    }

    /// Returns the size of a pointer on the machine that was measured.
    pub fn word_bytes(&self) -> Result<i64, String> {
        self.fact("word-bytes")
    }

    /// Gives a size as "2 words", or as "15 bytes" if it isn't a whole number of machine words.
    pub fn size_in_words(&self, bytes: i64) -> String {
        match self.word_bytes() {
            Ok(word_bytes) if word_bytes > 0 && bytes % word_bytes == 0 => {
                count_with_noun(bytes / word_bytes, "word")
            }
            _ => count_with_noun(bytes, "byte"),
        }
    }

    /// Returns the size of a Logger object, including whatever the mechanism adds to it.
    pub fn object_bytes(&self, mechanism: &str) -> Result<i64, String> {
        self.fact_of(mechanism, "object-bytes")
    }

    /// Returns the bytes that a mechanism adds to a plain struct of a Logger's fields.
    pub fn instance_overhead(&self, mechanism: &str) -> Result<i64, String> {
        Ok(self.object_bytes(mechanism)? - self.fact_of(mechanism, "bare-bytes")?)
    }

    /// Returns the size of an object that implements one, two and three unrelated interfaces.
    pub fn sizes_by_interfaces(&self, mechanism: &str) -> Result<[i64; 3], String> {
        let size_with = |interfaces| self.fact_of(mechanism, &format!("bytes-with-{interfaces}-interfaces"));
        Ok([size_with(1)?, size_with(2)?, size_with(3)?])
    }

    /// Returns the function that each type's vtable gives for the default method `info`. There are at least two types,
    /// since fewer couldn't show whether the function is shared.
    fn default_methods(&self, mechanism: &str) -> Result<&'a [DefaultMethod], String> {
        match self.layout()?.defaults.get(mechanism) {
            Some(functions) if functions.len() > 1 => Ok(functions),
            _ => Err(format!("the default method wasn't found in the vtables of {mechanism}")),
        }
    }

    /// Returns how many functions serve as the default method, and for how many types.
    pub fn default_copies(&self, mechanism: &str) -> Result<DefaultCopies, String> {
        let by_type = self.default_methods(mechanism)?;
        let functions = by_type.iter().unique_by(|function| function.offset).count();
        Ok(DefaultCopies { functions, types: by_type.len() })
    }

    /// Returns the total size of the default method's code for the first type, for the first two, and so on. A function
    /// that several types share is counted once.
    pub fn default_code_bytes(&self, mechanism: &str) -> Result<Vec<u64>, String> {
        let mut counted_offsets = HashSet::new();
        let mut total = 0u64;
        let mut running_totals = Vec::new();
        for function in self.default_methods(mechanism)? {
            if counted_offsets.insert(function.offset) {
                let Some(bytes) = function.bytes else {
                    return Err("the program's symbols give no sizes: it is stripped, or isn't ELF".into());
                };
                total = total.saturating_add(bytes);
            }
            running_totals.push(total);
        }
        Ok(running_totals)
    }
}
