//! Charges the samples that `tally` has set aside, once the command has ended.
//!
//! # Samples in a call's target
//!
//! A sample belongs to a site if its function was entered by a dynamic call, which the return address shows. But a
//! dynamic tail call leaves no return address. If `main` calls `forward`, which jumps through a vtable to `method`, the
//! stack of a sample in `method` shows only the fixed call in `main`. So the code is followed from each fixed call's
//! target, through any fixed jumps, to a dynamic tail call. The functions that ran under the call, and aren't on that
//! path, must be the targets of that tail call.
//!
//! In a chain of decorators, each one's tail call leads to the next, and the stack shows only the dynamic call that
//! entered the chain. A function that does nothing but forward has already been given to its tail call, by `site_map`.
//! One that does more is given to its tail call here, if that has more samples of its own than the outer call.
//!
//! # Samples in the allocator
//!
//! These go to a site of the kind `allocation` if `subject` finds that the memory is for a type-erased object.

use std::collections::HashMap;
use std::{mem, slice};

use itertools::Itertools;

use super::linker::Linker;
use super::mapped_file::FileAddress;
use super::subject::{AllocationPurpose, SubjectFinder};
use super::tally::{AllocatorPath, CallKey, CalleeTally, CallerTally, SampleCounts, SiteKey};
use crate::collect::role::{FunctionRole, is_rust_symbol};
use crate::data::SiteKind;
use crate::data::samples::Subject;

/// What became of the samples in the allocator.
#[derive(Default)]
pub struct ChargedAllocations {
    /// What each site of the kind `allocation` is for, where that is known.
    pub subjects: HashMap<SiteKey, Subject>,
    /// The samples that no site has.
    pub other: CallerTally,
    /// The samples that may have been for type-erased objects all the same, in code without symbols.
    pub unexplained: u64,
}

/// The dynamic branch by which a call's callees were entered.
struct DynamicEntry {
    site: FileAddress,
    /// The callees that the call reaches without that branch.
    reached_directly: Vec<FileAddress>,
}

impl SampleCounts {
    /// Charges all the samples that were set aside. It must be called once, after the last event.
    pub fn charge_the_rest(&mut self, linker: &Linker, subjects: &SubjectFinder) -> ChargedAllocations {
        let mut allocations = self.charge_allocations(linker, subjects);
        self.charge_callees(linker);
        self.merge_inlined_casts();
        allocations.unexplained += self.samples_that_may_be_allocator(linker, subjects);
        allocations
    }

    /// Returns the samples in those files of C++ or Rust whose own allocator can't be told from the rest of their code.
    fn samples_that_may_be_allocator(&self, linker: &Linker, subjects: &SubjectFinder) -> u64 {
        let by_file = self.functions.iter().map(|(function, tally)| (function.file, tally.samples));
        let samples_by_file = by_file.into_grouping_map().sum();
        let is_doubtful = |&(file, _): &(usize, u64)| {
            linker.files[file].hides_an_allocator() && subjects.may_erase_types(file)
        };
        samples_by_file.into_iter().filter(is_doubtful).map(|(_, samples)| samples).sum()
    }

    fn charge_allocations(&mut self, linker: &Linker, subjects: &SubjectFinder) -> ChargedAllocations {
        let mut callees_by_call = HashMap::<_, Vec<_>>::new();
        for (key, callees) in &self.callees {
            let with_samples = callees.iter().map(|(&function, callee)| (callee.all_samples, function));
            callees_by_call.entry(key.call.place).or_default().extend(with_samples);
        }
        // The busiest path comes last, so that its subject stays where several paths lead to one site.
        let paths =
            mem::take(&mut self.allocations).into_iter().map(|(path, samples)| (samples, path)).sorted();
        let branches = |path: &AllocatorPath| branches_to_allocator(linker, path, &callees_by_call);
        let paths = paths.map(|(samples, path)| (branches(&path), path, samples)).collect_vec();
        subjects.read_calls(paths.iter().flat_map(|(branches, _, _)| branches).copied());

        let mut charged = ChargedAllocations::default();
        for (branches, AllocatorPath { program, place, .. }, samples) in paths {
            match subjects.purpose_of_allocation(&branches) {
                AllocationPurpose::TypeErased(subject) => {
                    let key = SiteKey { kind: SiteKind::Allocation, program, place };
                    self.sites.entry(key).or_default().hits.waiting += samples;
                    charged.subjects.extend(subject.map(|subject| (key, subject)));
                }
                AllocationPurpose::Other => charged.other.add(samples, Some(place)),
                AllocationPurpose::Unknown => {
                    charged.other.add(samples, Some(place));
                    charged.unexplained += samples;
                }
            }
        }
        charged
    }

    fn charge_callees(&mut self, linker: &Linker) {
        // So far, a site has only the samples on the instructions of its own function.
        let samples_at_branch: HashMap<_, _> =
            self.sites.iter().map(|(&key, site)| (key, site.hits.own())).collect();
        let samples_at = |site: SiteKey| samples_at_branch.get(&site).copied().unwrap_or(0);

        for (key, callees) in mem::take(&mut self.callees) {
            let dispatch_at = |place| SiteKey { kind: SiteKind::Dispatch, program: key.program, place };
            let entry = dynamic_entry(linker, &key, &callees);
            for (function, callee) in callees {
                match &entry {
                    Some(entry) if !entry.reached_directly.contains(&function) => {
                        // The samples in a target's body stay the function's too.
                        self.charge_function(function, callee.hits.body, key.user_call);
                        let site = dispatch_at(entry.site);
                        let tail_call = dynamic_tail_call(linker, function).map(dispatch_at);
                        let busier_tail_call =
                            tail_call.filter(|&tail_call| samples_at(tail_call) > samples_at(site));
                        self.charge_target(site, function, callee, busier_tail_call);
                    }
                    _ => self.charge_function(function, callee.hits.own() + callee.hits.body, key.user_call),
                }
            }
        }
    }

    /// Records a function as a target of `site`. Its samples go to that site, or else to its own `tail_call`.
    fn charge_target(
        &mut self,
        site: SiteKey,
        function: FileAddress,
        callee: CalleeTally,
        tail_call: Option<SiteKey>,
    ) {
        let mut hits = callee.hits;
        if let Some(tail_call) = tail_call {
            let forwarding_site = self.sites.entry(tail_call).or_default();
            forwarding_site.hits += mem::take(&mut hits);
            forwarding_site.is_forwarding = true;
        }

        let site = self.sites.entry(site).or_default();
        site.hits += hits;
        if callee.role != FunctionRole::Retpoline {
            *site.targets.entry(function).or_default() += hits.own() + hits.body;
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
}

/// Returns the addresses of the branches that led to the allocator, from the innermost outwards.
///
/// Those are the path's calls, and before them any tail call, which the stack doesn't show. A deleting destructor ends
/// in one. `callees_by_call` has the functions that were sampled under each call, each after its number of samples.
fn branches_to_allocator(
    linker: &Linker,
    path: &AllocatorPath,
    callees_by_call: &HashMap<FileAddress, Vec<(u64, FileAddress)>>,
) -> Vec<FileAddress> {
    let Some(&innermost) = path.calls.first() else { return Vec::new() };
    let behind_sampled_callee = || {
        let mut busiest_first = callees_by_call.get(&innermost.place)?.iter().sorted().rev();
        busiest_first.find_map(|&(_, callee)| linker.tail_call_into(FunctionRole::Allocator, callee))
    };
    let behind_fixed_target =
        innermost.fixed_target.and_then(|target| linker.tail_call_behind(FunctionRole::Allocator, target));
    let tail_call = behind_fixed_target.or_else(behind_sampled_callee);

    // C++ frees an object by a dynamic call. Rust makes one to drop the object's fields, and frees the object itself.
    let is_hidden_by_rust = tail_call.is_none()
        && innermost.fixed_target.is_none()
        && linker.files[innermost.place.file].symbol(innermost.place.address).is_some_and(is_rust_symbol);
    if is_hidden_by_rust {
        return Vec::new();
    }
    tail_call.into_iter().chain(path.calls.iter().map(|call| call.place)).collect()
}

fn dynamic_tail_call(linker: &Linker, function: FileAddress) -> Option<FileAddress> {
    let address = linker.files[function.file].site_map(function.address).tail_call?;
    Some(function.with_address(address))
}

/// Finds the dynamic branch that led to a call's callees: the call itself, or a tail call behind it.
fn dynamic_entry(
    linker: &Linker,
    key: &CallKey,
    callees: &HashMap<FileAddress, CalleeTally>,
) -> Option<DynamicEntry> {
    let Some(fixed_target) = key.call.fixed_target else {
        return Some(DynamicEntry { site: key.site, reached_directly: Vec::new() });
    };
    let target = linker.resolve(fixed_target);
    let functions = callees.iter().filter(|(_, callee)| callee.role != FunctionRole::Retpoline);
    let sampled = functions.map(|(&function, _)| function).sorted().collect_vec();

    // If the target can't be resolved, it is taken to be one of the functions that were sampled under the call.
    let possible_targets = target.as_ref().map_or(&sampled[..], slice::from_ref);
    let chains = possible_targets.iter().map(|&target| linker.reached_by_fixed_jumps(target)).collect_vec();
    let (forwarder, tail_call) = chains
        .iter()
        .flatten()
        .find_map(|&function| Some((function, dynamic_tail_call(linker, function)?)))?;
    let mut reached_directly = chains.into_iter().filter(|chain| chain.contains(&forwarder)).concat();

    // A fixed jump that can't be resolved may have led to any function of another file.
    if reached_directly.iter().any(|&function| linker.has_unresolved_jump(function)) {
        reached_directly.extend(sampled.iter().filter(|function| function.file != forwarder.file));
    }
    // A function with such a jump may also have been the call's target, and have gone on to the tail call.
    reached_directly.extend(possible_targets.iter().filter(|&&target| linker.has_unresolved_jump(target)));

    let file = &linker.files[forwarder.file];
    let role = file.role(forwarder.address);
    let is_in_library = role == FunctionRole::StandardLibrary && !file.is_users_code(role, tail_call.address);
    let site = if is_in_library { key.user_call.unwrap_or(tail_call) } else { tail_call };
    Some(DynamicEntry { site, reached_directly })
}
