//! Finds what a site deals with: the interface that it calls, the hierarchy that it casts within, or the kind of object
//! that it allocates. A report groups the sites by that.
//!
//! | Site | Its subject comes from |
//! | --- | --- |
//! | A dynamic call | The name of a target, or the vtable that holds the target |
//! | A guard | The same, for the function or the vtable that it expects |
//! | A cast | The `type_info` that it passes to `__dynamic_cast` |
//! | An allocation | The functions that it passes through (`frames`), or the code around it (`allocation`) |
//!
//! `names` reads demangled names, and `tables` reads a file's vtables. A site whose subject isn't found has none.

mod allocation;
mod frames;
mod names;
mod tables;

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use vtable_binary::CallClues;
use vtable_core::demangle;

use super::linker::Linker;
use super::mapped_file::FileAddress;
use super::tally::{Call, SiteKey, SiteTally};
use crate::collect::role::FunctionRole;
use crate::data::samples::Subject;
use crate::data::{MAX_NAMED_TARGETS, SiteKind};
pub use allocation::AllocationPurpose;
use tables::FileTables;

pub struct SubjectFinder<'a> {
    linker: &'a Linker<'a>,
    /// The vtables of each file, which are read when they are first needed.
    tables: Vec<OnceCell<Option<FileTables<'a>>>>,
    /// What the code around each call shows, for the calls that have been passed to [`Self::read_calls`].
    clues: RefCell<HashMap<FileAddress, CallClues>>,
}

impl<'a> SubjectFinder<'a> {
    pub fn new(linker: &'a Linker<'a>) -> Self {
        let tables = linker.files.iter().map(|_| OnceCell::new()).collect();
        Self { linker, tables, clues: RefCell::default() }
    }

    fn tables(&self, file: usize) -> Option<&FileTables<'a>> {
        self.tables[file].get_or_init(|| FileTables::read(&self.linker.files[file])).as_ref()
    }

    /// Reads the code around some calls. A large function may have many of them, and this decodes it only once.
    pub fn read_calls(&self, calls: impl Iterator<Item = FileAddress>) {
        let function_of = |call: &FileAddress| {
            Some((call.file, self.linker.files[call.file].executable()?.function_at(call.address)?))
        };
        for (function, calls) in calls.unique().into_group_map_by(function_of) {
            let Some((file, function)) = function else { continue };
            let Some(executable) = self.linker.files[file].executable() else { continue };
            let Some(processor) = executable.processor() else { continue };

            let addresses = calls.iter().map(|call| call.address).collect_vec();
            let clues = processor.call_clues(executable, function, &addresses);
            self.clues.borrow_mut().extend(calls.into_iter().zip(clues));
        }
    }

    /// Returns the subject of each of these calls, guards and casts that has one.
    pub fn subjects_of(&self, sites: &[(&SiteKey, &SiteTally)]) -> HashMap<SiteKey, Subject> {
        let casts = sites.iter().filter(|(key, _)| key.kind == SiteKind::Cast);
        self.read_calls(casts.filter_map(|(_, site)| Some(self.branch_into_cast(site.instruction?))));

        let mut subjects = HashMap::new();
        for &(&key, site) in sites {
            let subject = match (key.kind, site.instruction) {
                (SiteKind::Dispatch, _) => self.subject_of_call(key.place, site),
                (SiteKind::Guard, Some(guard)) => self.subject_of_guard(guard.place),
                (SiteKind::Cast, Some(call)) => self.subject_of_cast(self.branch_into_cast(call)),
                _ => None,
            };
            subjects.extend(subject.map(|subject| (key, subject)));
        }
        subjects
    }

    fn subject_of_call(&self, place: FileAddress, site: &SiteTally) -> Option<Subject> {
        let busiest_first =
            site.targets.iter().sorted_by_key(|&(target, &samples)| (Reverse(samples), target));
        let mut methods = busiest_first.take(MAX_NAMED_TARGETS).map(|(&target, _)| target).collect_vec();
        // A forwarding function's targets aren't on the stack. It nearly always has the same interface as they do.
        if site.is_forwarding {
            methods.extend(self.function_holding(place));
        }
        methods.into_iter().find_map(|method| self.subject_of_method(method))
    }

    /// Returns the interface through which the function that starts here is called.
    fn subject_of_method(&self, method: FileAddress) -> Option<Subject> {
        let name = self.linker.files[method.file].symbol(method.address).map(demangle);
        let by_name = name.as_deref().and_then(names::interface_of_method);
        by_name.or_else(|| self.tables(method.file)?.interface_holding(method.address))
    }

    fn subject_of_guard(&self, guard: FileAddress) -> Option<Subject> {
        let map = self.linker.files[guard.file].site_map(self.function_holding(guard)?.address);
        let expected = guard.with_address(*map.expected_by_guard.get(&guard.address)?);
        match self.linker.resolve(expected) {
            Some(method) => self.subject_of_method(method),
            None => self.tables(guard.file)?.hierarchy_of_vtable_near(expected.address),
        }
    }

    /// Returns the instruction that passes a cast its arguments: a call, or a tail call behind it.
    fn branch_into_cast(&self, call: Call) -> FileAddress {
        let tail_call =
            call.fixed_target.and_then(|target| self.linker.tail_call_behind(FunctionRole::Cast, target));
        tail_call.unwrap_or(call.place)
    }

    /// The second argument of `__dynamic_cast` is the `type_info` of the class that the pointer is known to have.
    fn subject_of_cast(&self, branch: FileAddress) -> Option<Subject> {
        let tables = self.tables(branch.file)?;
        let [_, type_info] = self.clues.borrow().get(&branch)?.constant_arguments;
        match type_info.and_then(|address| tables.hierarchy_of_type_info(address)) {
            Some(hierarchy) => Some(hierarchy),
            None => tables.image.may_have_rust.then_some(Subject::Downcast),
        }
    }

    fn function_holding(&self, place: FileAddress) -> Option<FileAddress> {
        let function = self.linker.files[place.file].executable()?.function_at(place.address)?;
        Some(place.with_address(function.start))
    }
}
