//! Charges each cast to the user's call that asked for it.
//!
//! Callgrind sees a `dynamic_cast` as a direct call, followed by several indirect ones inside the C++ run-time library.
//! The user can change only the first. So each call into a cast becomes a site, and the branches inside a cast go.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::classify::{ClassifiedBranch, PLT_STUB_BYTES};
use super::totals::{CallTotals, IndirectBranch, ObjectAddress, ProgramTotals, TargetTotals};
use crate::collect::role::FunctionRole;
use crate::data::SiteKind;

/// A function that is part of a cast, with the address at which it is entered.
#[derive(Clone, Copy)]
struct CastEntry {
    function: usize,
    address: ObjectAddress,
}

/// Replaces the branches that are part of a cast with a site of the kind `cast` for each call into one.
pub fn charge_casts(program: &ProgramTotals, branches: &mut Vec<ClassifiedBranch>) {
    let role_of = |function| program.symbol(function).map(FunctionRole::of_symbol);
    let is_cast = (0..program.functions.len())
        .map(|function| role_of(function) == Some(FunctionRole::Cast))
        .collect_vec();
    let cast_reached_by = |branch: &IndirectBranch| {
        let mut entries = branch
            .targets
            .iter()
            .filter_map(|(&address, target)| Some(CastEntry { function: target.function?, address }));
        entries.find(|entry| is_cast[entry.function])
    };

    // The jumps of the PLT stubs that lead to a cast, by their addresses.
    let mut stubs = BTreeMap::new();
    branches.retain_mut(|site| {
        if is_cast[site.branch.function] {
            return false;
        }
        let Some(cast) = cast_reached_by(&site.branch) else { return true };
        if program.is_outside_text(site.place) {
            stubs.insert(site.place, cast);
            return false;
        }
        // Rust's `downcast_ref` is an indirect call itself, and with `-fno-plt` so is the call of `__dynamic_cast`.
        site.kind = SiteKind::Cast;
        true
    });

    let cast_called_by = |call: &CallTotals| {
        if is_cast[call.callee] {
            return Some(CastEntry { function: call.callee, address: call.to });
        }
        let end_of_stub =
            ObjectAddress { address: call.to.address.saturating_add(PLT_STUB_BYTES), ..call.to };
        stubs.range(call.to..end_of_stub).next().map(|(_, &cast)| cast)
    };
    for (&place, call) in &program.calls {
        let is_direct = program.branch_at(place).is_none();
        if is_direct
            && call.count > 0
            && !is_cast[call.caller]
            && let Some(cast) = cast_called_by(call)
        {
            let totals = TargetTotals {
                count: call.count,
                function: Some(cast.function),
                inclusive_instructions: call.inclusive_instructions,
            };
            let branch = IndirectBranch::with_one_target(call.caller, cast.address, totals);
            branches.push(ClassifiedBranch { kind: SiteKind::Cast, place, branch: Cow::Owned(branch) });
        }
    }
}
