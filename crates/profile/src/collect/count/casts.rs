//! Charges each cast to the user's call that asked for it.
//!
//! Callgrind sees a `dynamic_cast` as a direct call, followed by several indirect ones inside the C++ run-time library.
//! The user can change only the first. So each call into a cast becomes a site, and the branches inside a cast go.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;

use super::classify::ClassifiedBranch;
use super::totals::{IndirectBranch, ObjectAddress, ProgramTotals, TargetTotals};
use crate::collect::role::FunctionRole;
use crate::data::SiteKind;

/// Replaces the branches that are part of a cast with a site of the kind `cast` for each call into one.
pub fn charge_casts(program: &ProgramTotals, branches: &mut Vec<ClassifiedBranch>) {
    let is_cast_by_name =
        |function| program.symbol(function).map(FunctionRole::of_symbol) == Some(FunctionRole::Cast);
    let is_cast = (0..program.functions.len()).map(is_cast_by_name).collect_vec();
    let leads_to_cast = |branch: &IndirectBranch| {
        branch.targets.values().filter_map(|target| target.function).any(|target| is_cast[target])
    };

    // A call to a shared library first goes to a stub in the PLT, which callgrind takes for a function without a name.
    let mut cast_behind_stub = HashMap::new();
    for site in branches.iter().filter(|site| site.kind == SiteKind::Import) {
        if program.symbol(site.branch.function).is_none() && program.is_outside_text(site.place) {
            let mut targets =
                site.branch.targets.iter().filter_map(|(&to, target)| Some((to, target.function?)));
            cast_behind_stub.extend(
                targets.find(|&(_, target)| is_cast[target]).map(|cast| (site.branch.function, cast)),
            );
        }
    }
    let is_part_of_cast = |function| is_cast[function] || cast_behind_stub.contains_key(&function);

    branches.retain(|site| !is_part_of_cast(site.branch.function));
    // Rust's `downcast_ref` is a dynamic call itself, and with `-fno-plt` so is the call of `__dynamic_cast`.
    for site in branches.iter_mut().filter(|site| leads_to_cast(&site.branch)) {
        site.kind = SiteKind::Cast;
    }

    for (&place, call) in &program.calls {
        let is_direct = program.branch_at(place).is_none();
        if !is_direct || call.count == 0 || is_part_of_cast(call.caller) || !is_part_of_cast(call.callee) {
            continue;
        }
        let (to, cast): (ObjectAddress, usize) =
            cast_behind_stub.get(&call.callee).copied().unwrap_or((call.to, call.callee));
        let totals = TargetTotals {
            count: call.count,
            function: Some(cast),
            inclusive_instructions: call.inclusive_instructions,
        };
        let branch = Cow::Owned(IndirectBranch::with_one_target(call.caller, to, totals));
        branches.push(ClassifiedBranch { kind: SiteKind::Cast, place, branch });
    }
}
