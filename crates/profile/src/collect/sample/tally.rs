//! Charges each sample to a site or to a function as it comes, so that no sample has to be kept.
//!
//! A sample on one of a site's own instructions (see `site_map`) is charged at once, and so is one anywhere inside a
//! cast. Any other sample belongs to a site if its function was entered by a dynamic call, which the return address
//! shows.
//!
//! # Tail calls
//!
//! A dynamic tail call leaves no return address. If `main` calls `forward`, which jumps through a vtable to `method`,
//! the stack of a sample in `method` shows only the fixed call in `main`. So samples are first grouped by the call that
//! they ran under. At the end, the code is followed from each fixed call's target, through any fixed jumps, to a
//! dynamic tail call. The functions that ran under the call, and aren't on that path, must be the targets of that tail
//! call.

use std::collections::HashMap;
use std::sync::Arc;
use std::{mem, slice};

use itertools::Itertools;

use super::event::{SamplerEvent, ThreadSample};
use super::linker::ExportIndex;
use super::mapped_file::{FileAddress, FunctionRole, StackEntry};
use super::processes::ProcessTable;
use super::site_map::{BODY, CallInstruction, SiteMap, TURNING, WAITING};
use crate::data::SiteKind;
use crate::data::samples::SiteSamples;

/// How many functions have their fixed jumps followed, in the search from a call to the tail call that it leads to.
const MAX_FOLLOWED_FUNCTIONS: usize = 8;

/// The samples of a whole command. A program is known by the index of its executable's file.
#[derive(Default)]
pub struct SampleTally {
    pub processes: ProcessTable,
    /// The number of samples that the kernel dropped.
    pub lost: u64,
    pub samples_by_program: HashMap<usize, u64>,
    pub sites: HashMap<SiteKey, SiteTally>,
    /// The samples that are no site's own, by the start of the function that they fell in.
    pub samples_by_function: HashMap<FileAddress, u64>,
    /// The functions that ran under each call, which [`Self::finish`] has yet to charge.
    callees: HashMap<CallKey, HashMap<FileAddress, CalleeTally>>,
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
}

/// A call that a sample's return address pointed to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallKey {
    program: usize,
    /// The file that the call is in.
    file: usize,
    call: CallInstruction,
    /// The call as the user's own code makes it. That is this call, unless this is inside a wrapper.
    user_call: FileAddress,
}

/// The samples in one function, under one call.
struct CalleeTally {
    role: FunctionRole,
    hits: SiteSamples,
}

/// The dynamic branch by which a call's callees were entered.
struct DynamicEntry {
    site: FileAddress,
    /// The callees that the call reaches without that branch.
    reached_directly: Vec<FileAddress>,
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
        let stack = self.processes.unwind(sample);

        // All the time inside a cast, and in whatever that calls, belongs to the call that asked for the cast.
        if let Some(outermost_cast) = stack.iter().rposition(|entry| entry.role == FunctionRole::Cast) {
            let place =
                self.user_call(&stack[outermost_cast + 1..]).unwrap_or(stack[outermost_cast].function);
            self.site(SiteKind::Cast, program, place).hits += WAITING;
            return;
        }

        let sampled = stack[0];
        match sampled.role {
            FunctionRole::Unreadable => {
                self.site(SiteKind::Unknown, program, sampled.function).hits += WAITING
            }
            FunctionRole::System => self.charge_function(sampled.function, 1),
            _ => self.add_sample_in_program(program, sampled, &stack[1..]),
        }
    }

    /// Adds a sample in code that can be read, and that is the program's own or a library's.
    fn add_sample_in_program(&mut self, program: usize, sampled: StackEntry, callers: &[StackEntry]) {
        let map = self.site_map(sampled.function);

        // This is what the sample counts as for the function's caller, if that called it dynamically.
        let hits = if sampled.role == FunctionRole::Retpoline {
            TURNING
        } else if let Some(instruction) = map.site_instructions.get(&sampled.address) {
            let user_call =
                if sampled.role == FunctionRole::Wrapper { self.user_call(callers) } else { None };
            let place =
                user_call.unwrap_or(FileAddress { file: sampled.function.file, address: instruction.site });
            self.site(instruction.kind, program, place).hits += instruction.counts_as;
            // The sample is spent, but it still shows that this function ran under its caller.
            SiteSamples::default()
        } else {
            let landing = map.entry.iter().find(|landing| landing.address == sampled.address);
            landing.map_or(BODY, |landing| landing.counts_as)
        };

        match self.call_key(program, callers) {
            Some(call) => {
                let callees = self.callees.entry(call).or_default();
                let unsampled = CalleeTally { role: sampled.role, hits: SiteSamples::default() };
                callees.entry(sampled.function).or_insert(unsampled).hits += hits;
            }
            None => self.charge_function(sampled.function, hits.own() + hits.body),
        }
    }

    /// Identifies the call that the innermost of `callers` is making.
    fn call_key(&mut self, program: usize, callers: &[StackEntry]) -> Option<CallKey> {
        let caller = callers.first()?;
        let file = caller.function.file;
        let call = self.call_in_progress(caller)?;
        let user_call = self.user_call(callers).unwrap_or(FileAddress { file, address: call.address });
        Some(CallKey { program, file, call, user_call })
    }

    /// Returns the address of the innermost call on a stack that isn't inside a wrapper.
    fn user_call(&mut self, callers: &[StackEntry]) -> Option<FileAddress> {
        let caller = callers.iter().find(|caller| caller.role != FunctionRole::Wrapper)?;
        let call = self.call_in_progress(caller)?;
        Some(FileAddress { file: caller.function.file, address: call.address })
    }

    fn call_in_progress(&mut self, caller: &StackEntry) -> Option<CallInstruction> {
        self.site_map(caller.function).calls.get(&caller.address).copied()
    }

    fn site_map(&mut self, function: FileAddress) -> Arc<SiteMap> {
        self.processes.files[function.file].site_map(function.address)
    }

    fn site(&mut self, kind: SiteKind, program: usize, place: FileAddress) -> &mut SiteTally {
        self.sites.entry(SiteKey { kind, program, place }).or_default()
    }

    fn charge_function(&mut self, function: FileAddress, samples: u64) {
        *self.samples_by_function.entry(function).or_default() += samples;
    }

    /// Charges the samples that were grouped by their calls. It must be called once, after the last event.
    pub fn finish(&mut self) {
        let exports = ExportIndex::new(&self.processes.files);
        for (call, callees) in mem::take(&mut self.callees) {
            let entry = self.dynamic_entry(&exports, &call, &callees);
            for (function, callee) in callees {
                match &entry {
                    Some(entry) if !entry.reached_directly.contains(&function) => {
                        self.charge_target(call.program, entry.site, function, &callee);
                    }
                    _ => self.charge_function(function, callee.hits.own() + callee.hits.body),
                }
            }
        }
        self.merge_inlined_casts();
    }

    /// Charges the samples in a function to the site that dispatched to it. Those in its body stay the function's too.
    fn charge_target(
        &mut self,
        program: usize,
        place: FileAddress,
        function: FileAddress,
        callee: &CalleeTally,
    ) {
        self.charge_function(function, callee.hits.body);
        let site = self.site(SiteKind::Dispatch, program, place);
        site.hits += callee.hits;
        if callee.role != FunctionRole::Retpoline {
            *site.targets.entry(function).or_default() += callee.hits.own() + callee.hits.body;
        }
    }

    /// Moves the samples of a dispatch site to the cast at the same address, where there is one.
    ///
    /// An inlined `downcast_ref` is a dynamic call that shows itself only by its target, so it has been charged as
    /// both.
    fn merge_inlined_casts(&mut self) {
        let casts = self.sites.keys().filter(|key| key.kind == SiteKind::Cast).copied().collect_vec();
        for cast in casts {
            if let Some(dispatch) = self.sites.remove(&SiteKey { kind: SiteKind::Dispatch, ..cast }) {
                self.site(SiteKind::Cast, cast.program, cast.place).hits.waiting += dispatch.hits.own();
            }
        }
    }

    /// Finds the dynamic branch that led to a call's callees: the call itself, or a tail call behind it.
    fn dynamic_entry(
        &mut self,
        exports: &ExportIndex,
        call: &CallKey,
        callees: &HashMap<FileAddress, CalleeTally>,
    ) -> Option<DynamicEntry> {
        let Some(address) = call.call.fixed_target else {
            return Some(DynamicEntry { site: call.user_call, reached_directly: Vec::new() });
        };
        let target = exports.resolve(&self.processes.files, FileAddress { file: call.file, address });
        let functions = callees.iter().filter(|(_, callee)| callee.role != FunctionRole::Retpoline);
        let sampled = functions.map(|(&function, _)| function).sorted().collect_vec();

        // If the target can't be resolved, it is taken to be one of the functions that were sampled under the call.
        let possible_targets = target.as_ref().map_or(&sampled[..], slice::from_ref);
        let chains =
            possible_targets.iter().map(|&target| self.reached_by_fixed_jumps(exports, target)).collect_vec();
        let (forwarder, tail_call) = chains
            .iter()
            .flatten()
            .find_map(|&function| Some((function, self.site_map(function).tail_call?)))?;
        let mut reached_directly = chains.into_iter().filter(|chain| chain.contains(&forwarder)).concat();

        // A fixed jump that can't be resolved may have led to any function of another file.
        if reached_directly.iter().any(|&function| self.has_unresolved_jump(exports, function)) {
            reached_directly.extend(sampled.iter().filter(|function| function.file != forwarder.file));
        }
        // A function with such a jump may also have been the call's target, and have gone on to the tail call.
        for &target in possible_targets {
            if self.has_unresolved_jump(exports, target) {
                reached_directly.push(target);
            }
        }

        let is_wrapper =
            self.processes.files[forwarder.file].role(forwarder.address) == FunctionRole::Wrapper;
        let site = if is_wrapper {
            call.user_call
        } else {
            FileAddress { file: forwarder.file, address: tail_call }
        };
        Some(DynamicEntry { site, reached_directly })
    }

    /// Returns `first` and the functions that it goes on to by fixed jumps, in breadth-first order.
    fn reached_by_fixed_jumps(&mut self, exports: &ExportIndex, first: FileAddress) -> Vec<FileAddress> {
        let mut reached = vec![first];
        for next in 0..MAX_FOLLOWED_FUNCTIONS {
            let Some(&function) = reached.get(next) else { break };
            for target in self.fixed_jump_targets(exports, function).into_iter().flatten() {
                if !reached.contains(&target) {
                    reached.push(target);
                }
            }
        }
        reached
    }

    fn has_unresolved_jump(&mut self, exports: &ExportIndex, function: FileAddress) -> bool {
        self.fixed_jump_targets(exports, function).contains(&None)
    }

    /// Returns the function that each of a function's fixed jumps leads to, or `None` for one that can't be resolved.
    fn fixed_jump_targets(
        &mut self,
        exports: &ExportIndex,
        function: FileAddress,
    ) -> Vec<Option<FileAddress>> {
        let map = self.site_map(function);
        let resolve =
            |&address| exports.resolve(&self.processes.files, FileAddress { file: function.file, address });
        map.fixed_jump_targets.iter().map(resolve).collect()
    }
}
