//! Counts each sample as it comes, so that no sample has to be kept, and memory doesn't grow with the length of a run.
//!
//! | A sample falls | It is counted for |
//! | --- | --- |
//! | Anywhere inside a cast | The user's call that asked for the cast |
//! | Anywhere inside the allocator | The calls from the user's code down to the allocator |
//! | On one of a site's own instructions (see `site_map`) | That site |
//! | Anywhere else | Its function, and the call that the function was running under |
//!
//! The second and the last need more thought than there is time for between two samples, so `charge` finishes them.

use std::collections::HashMap;

use super::event::{SamplerEvent, ThreadSample};
use super::mapped_file::{FileAddress, MappedFile, StackEntry};
use super::processes::ProcessTable;
use super::site_map::{BODY, TURNING, WAITING};
use crate::collect::role::FunctionRole;
use crate::data::SiteKind;
use crate::data::samples::SiteSamples;

/// The most calls that are kept of the way from the user's code to the allocator. The innermost ones say the most, and
/// a limit keeps a recursive destructor from making ever more ways.
const MAX_CALLS_TO_ALLOCATOR: usize = 8;

/// The samples of a whole command. A program is known by the index of its executable's file.
#[derive(Default)]
pub struct SampleTally {
    pub processes: ProcessTable,
    /// The number of samples that the kernel dropped.
    pub lost: u64,
    pub samples_by_program: HashMap<usize, u64>,
    pub counts: SampleCounts,
}

#[derive(Default)]
pub struct SampleCounts {
    pub sites: HashMap<SiteKey, SiteTally>,
    /// The samples that are no site's own, by the start of the function that they fell in.
    pub functions: HashMap<FileAddress, CallerTally>,
    /// The functions that ran under each call. Their samples have yet to be charged.
    pub callees: HashMap<CallKey, HashMap<FileAddress, CalleeTally>>,
    /// The samples in the allocator, which have yet to be charged.
    pub allocations: HashMap<AllocatorPath, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteKey {
    pub kind: SiteKind,
    pub program: usize,
    pub place: FileAddress,
}

#[derive(Default)]
pub struct SiteTally {
    pub hits: SiteSamples,
    /// The samples in each of the site's targets, by the start of the target.
    pub targets: HashMap<FileAddress, u64>,
    /// The instruction that does a cast's or a guard's work. It isn't at the site's place if it is in a library.
    pub instruction: Option<Call>,
    pub is_forwarding: bool,
}

/// Some samples, divided by the call in the user's code that led to them.
#[derive(Default)]
pub struct CallerTally {
    pub samples: u64,
    pub by_caller: HashMap<FileAddress, u64>,
}

/// A call instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call {
    pub place: FileAddress,
    /// The function, the PLT stub or the GOT entry that the call names. A dynamic call has none.
    pub fixed_target: Option<FileAddress>,
}

/// A call that a sample's return address pointed to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub program: usize,
    pub call: Call,
    /// The place of the site, should the call be dynamic. That is the user's call if this one is the standard
    /// library's.
    pub site: FileAddress,
    /// The innermost call in the user's own code, if the copy of the stack reached one.
    pub user_call: Option<FileAddress>,
}

/// The samples in one function, under one call.
pub struct CalleeTally {
    pub role: FunctionRole,
    /// The samples that no site of the function itself has taken.
    pub hits: SiteSamples,
    pub all_samples: u64,
}

/// The way by which a sample's thread entered the allocator.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AllocatorPath {
    pub program: usize,
    /// The innermost call in the user's own code or, failing that, the outermost code that is known.
    pub place: FileAddress,
    /// The calls from the allocator outwards, up to the user's.
    pub calls: Vec<Call>,
}

impl CallerTally {
    pub fn add(&mut self, samples: u64, user_call: Option<FileAddress>) {
        self.samples += samples;
        if let Some(call) = user_call {
            *self.by_caller.entry(call).or_default() += samples;
        }
    }
}

impl SampleTally {
    pub fn add(&mut self, event: SamplerEvent) {
        match event {
            SamplerEvent::Sample(sample) => self.add_sample(&sample),
            SamplerEvent::Lost { samples } => self.lost += samples,
            SamplerEvent::Mapped { process, mapping } => self.processes.add_mapping(process, &mapping),
            SamplerEvent::Started { process, parent } if process == parent => {
                self.processes.add_thread(process)
            }
            SamplerEvent::Started { process, parent } => self.processes.add_child(process, parent),
            SamplerEvent::Executed { process } => self.processes.forget(process),
            SamplerEvent::ThreadEnded { process } => self.processes.end_thread(process),
        }
    }

    fn add_sample(&mut self, sample: &ThreadSample) {
        let program = self.processes.program_of(sample.process);
        *self.samples_by_program.entry(program).or_default() += 1;
        let entries = self.processes.unwind(sample);
        let stack = SampledStack { files: &self.processes.files, program, entries: &entries };

        let outermost = |role| entries.iter().rposition(|entry| entry.role == role);
        if let Some(depth) = outermost(FunctionRole::Cast) {
            self.counts.add_sample_in_cast(&stack, depth);
        } else if let Some(depth) = outermost(FunctionRole::Allocator) {
            *self.counts.allocations.entry(stack.path_to_allocator(depth)).or_default() += 1;
        } else {
            self.counts.add_other_sample(&stack);
        }
    }
}

impl SampleCounts {
    pub fn site(&mut self, kind: SiteKind, program: usize, place: FileAddress) -> &mut SiteTally {
        self.sites.entry(SiteKey { kind, program, place }).or_default()
    }

    pub fn charge_function(&mut self, function: FileAddress, samples: u64, user_call: Option<FileAddress>) {
        self.functions.entry(function).or_default().add(samples, user_call);
    }

    /// `depth` is the position on the stack of the outermost function that is part of the cast.
    fn add_sample_in_cast(&mut self, stack: &SampledStack, depth: usize) {
        let call = stack.call_at(depth + 1);
        let caller = stack.user_call(depth + 1).or(call.map(|call| call.place));
        let site = self.site(SiteKind::Cast, stack.program, caller.unwrap_or(stack.entries[depth].function));
        site.hits += WAITING;
        site.instruction = site.instruction.or(call);
    }

    fn add_other_sample(&mut self, stack: &SampledStack) {
        let sampled = stack.entries[0];
        // This is what the sample counts as for the function's caller, if that called it dynamically.
        let hits = match sampled.role {
            FunctionRole::Unreadable => {
                self.site(SiteKind::Unknown, stack.program, sampled.function).hits += WAITING;
                return;
            }
            FunctionRole::System => return self.charge_function(sampled.function, 1, stack.user_call(1)),
            FunctionRole::Retpoline => TURNING,
            _ => self.charge_to_own_site(stack),
        };

        let Some(call) = stack.call_at(1) else {
            return self.charge_function(sampled.function, hits.own() + hits.body, None);
        };
        let site = stack.place_for_site(1, call.place);
        let key = CallKey { program: stack.program, call, site, user_call: stack.user_call(1) };
        let unsampled = CalleeTally { role: sampled.role, hits: SiteSamples::default(), all_samples: 0 };
        let callee = self.callees.entry(key).or_default().entry(sampled.function).or_insert(unsampled);
        callee.hits += hits;
        callee.all_samples += 1;
    }

    /// Charges the sample to a site of its own function, if one has that instruction. Otherwise it returns the sample.
    fn charge_to_own_site(&mut self, stack: &SampledStack) -> SiteSamples {
        let sampled = stack.entries[0];
        let map = stack.files[sampled.function.file].site_map(sampled.function.address);
        let Some(instruction) = map.site_instructions.get(&sampled.address) else {
            let landing = map.entry.iter().find(|landing| landing.address == sampled.address);
            return landing.map_or(BODY, |landing| landing.counts_as);
        };

        let own_place = sampled.function.with_address(instruction.site);
        // A jump table in the standard library is nothing that its caller could change.
        let place =
            if instruction.kind == SiteKind::Switch { own_place } else { stack.place_for_site(0, own_place) };
        let site = self.site(instruction.kind, stack.program, place);
        site.hits += instruction.counts_as;
        site.instruction.get_or_insert(Call { place: own_place, fixed_target: None });

        // A sample in a site's body stays its function's too.
        self.charge_function(sampled.function, instruction.counts_as.body, stack.user_call(1));
        SiteSamples::default()
    }
}

/// One sample's call stack. A depth is a position on it, and the sampled function has the depth 0.
struct SampledStack<'a> {
    files: &'a [MappedFile],
    program: usize,
    entries: &'a [StackEntry],
}

impl SampledStack<'_> {
    /// Returns the call that the function at this depth is making.
    fn call_at(&self, depth: usize) -> Option<Call> {
        let &StackEntry { address, function, .. } = self.entries.get(depth)?;
        let map = self.files[function.file].site_map(function.address);
        let call = map.calls.get(&address)?;
        Some(Call {
            place: function.with_address(call.address),
            fixed_target: call.fixed_target.map(|target| function.with_address(target)),
        })
    }

    fn is_users_code(&self, depth: usize, place: FileAddress) -> bool {
        self.files[place.file].is_users_code(self.entries[depth].role, place.address)
    }

    /// Returns the calls from this depth outwards, each with whether it is in the user's own code.
    fn calls_from(&self, depth: usize) -> impl Iterator<Item = (Call, bool)> {
        (depth..)
            .map_while(|depth| self.call_at(depth).map(|call| (call, self.is_users_code(depth, call.place))))
    }

    /// Returns the innermost call in the user's own code, from this depth outwards.
    fn user_call(&self, depth: usize) -> Option<FileAddress> {
        let (call, _) = self.calls_from(depth).find(|&(_, is_users)| is_users)?;
        Some(call.place)
    }

    /// Returns the place to charge for the site at `place`, which is in the function at this depth.
    fn place_for_site(&self, depth: usize, place: FileAddress) -> FileAddress {
        let is_in_library =
            self.entries[depth].role == FunctionRole::StandardLibrary && !self.is_users_code(depth, place);
        if is_in_library { self.user_call(depth + 1).unwrap_or(place) } else { place }
    }

    /// `depth` is that of the outermost function that is part of the allocator.
    fn path_to_allocator(&self, depth: usize) -> AllocatorPath {
        let mut path =
            AllocatorPath { program: self.program, place: self.entries[depth].function, calls: Vec::new() };
        for (call, is_users) in self.calls_from(depth + 1) {
            path.place = call.place;
            if path.calls.len() < MAX_CALLS_TO_ALLOCATOR {
                path.calls.push(call);
            }
            if is_users {
                break;
            }
        }
        path
    }
}
