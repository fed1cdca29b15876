//! Claims about what the features of C++ cost.

use itertools::Itertools;

use super::Claim;
use super::exhibit::Chart;
use super::exhibit::Exhibit::{Plot, Trace};
use super::outcome::*;
use super::source::{Ground, Source};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_stats::{SLOWER, counted};
use vtable_timing::data::Operation;
use vtable_timing::judge::{At, Timing};
use vtable_timing::show::takes;

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "member-access-free",
        statement: "A field inherited from an ordinary base, behind an inline getter, takes one load, as in a C struct.",
        source: Source::Lippman,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::Field)],
        decide: |evidence| {
            for_each_called(
                &[("cpp-inherited", "an inherited field"), ("c-struct", "a C struct's field")],
                |name| {
                    evidence
                        .listing(name, Operation::Field)
                        .map(|read| (read.callee_loads() == 1, read.callee_loads()))
                },
                |loads| format!("a read takes {}", counted(loads, "load")),
            )
        },
    },
    Claim {
        id: "virtual-base-access-costs",
        statement: "Reading a field of a virtual base takes extra loads, where the object's own class isn't known.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Field)],
        decide: |evidence| {
            let loads = |name| evidence.listing(name, Operation::Field).map(|read| read.callee_loads());
            let (shared, plain) = (loads("cpp-virtual-base")?, loads("cpp-inherited")?);
            holds_if(
                shared > plain,
                format!("The read takes {}, against {plain} for an ordinary base", counted(shared, "load")),
            )
        },
    },
    Claim {
        id: "member-call-free",
        statement: "For a 3-D cross product that isn't inlined, calls to a friend, a static member and an ordinary member cost the same, within 5%.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            all_of([("friend", "a friend"), ("static", "a static member")].into_iter().flat_map(
                |(name, called)| {
                    [
                        (format!("{called}'s instructions"), same_instructions(evidence, name, called)),
                        (
                            format!("{called}'s time"),
                            time_ratio(evidence, Case::CallCosts, [name, "member"], 0.95..=1.05),
                        ),
                    ]
                },
            ))
        },
    },
    Claim {
        id: "virtual-costs-ten-percent",
        statement: "For a 3-D cross product, a predictable virtual call costs about 10% (5 to 15) more than a member call.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::CallCosts, Case::BodySize],
        exhibits: &[Plot(Chart::CallCosts), Plot(Chart::BodySize)],
        decide: |evidence| time_ratio(evidence, Case::CallCosts, ["virtual", "member"], 1.05..=1.15),
    },
    Claim {
        id: "inheritance-slows-calls",
        statement: "For a 3-D cross product, a virtual call through a second base or a virtual base is slower than an ordinary virtual call.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            let slower = |name| {
                let outcome = time_ratio(evidence, Case::CallCosts, [name, "virtual"], SLOWER)?;
                let steps =
                    evidence.listing(name, Operation::Cross).into_iter().flat_map(|call| call.callee());
                let thunk = steps.map(|step| &step.function).find(|function| function.contains("thunk"));
                Ok(outcome.notes(thunk.map(|thunk| format!("That call runs a {thunk}"))))
            };
            all_of([("a second base", slower("second-base")), ("a virtual base", slower("virtual-base"))])
        },
    },
    Claim {
        id: "inline-tenfold",
        statement: "Inlining makes a 3-D cross product at least ten times faster, when its arguments never change.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            time_ratio(evidence, Case::CallCosts, ["inline-invariant", "member-invariant"], 0.0..=0.1)
        },
    },
    Claim {
        id: "inline-gain-is-hoisting",
        statement: "With arguments that vary, the speed-up from inlining a 3-D cross product is under half of what it is with constant ones.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            let calls = evidence.scenario(Case::CallCosts)?;
            let varying = [calls.timing("member")?, calls.timing("inline")?];
            let invariant = [calls.timing("member-invariant")?, calls.timing("inline-invariant")?];
            let share = [At::Best, At::Typical]
                .map(|at| calls.weigh(Timing::ratio_of_ratios(varying, invariant, at), false));
            let inlined = |pair: [&str; 2]| calls.compare(pair[0], pair[1]).map(|each| takes(pair, each));
            let speed_ups = [
                format!("With arguments that vary, {}.", inlined(["inline", "member"])?),
                format!("With constant ones, {}.", inlined(["inline-invariant", "member-invariant"])?),
            ];
            let say = |share| format!("The first speed-up is {share} of the second");
            let mut outcome = timed(calls, say, share, &(0.0..=0.5));
            outcome.evidence.splice(..0, speed_ups);
            Ok(outcome)
        },
    },
    Claim {
        id: "exceptions-slow-normal-path",
        statement: "In a function whose locals have destructors, being ready to unwind costs instructions, even when nothing throws.",
        source: Source::Lippman,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::Guarded)],
        decide: |evidence| {
            let count = |name| evidence.listing(name, Operation::Guarded).map(|call| call.callee().count());
            let (with, without) = (count("with-exceptions")?, count("without-exceptions")?);
            holds_if(
                with > without,
                format!("The function executes {with} instructions, against {without} with -fno-exceptions"),
            )
        },
    },
    Claim {
        id: "exceptions-grow-code",
        statement: "In a function whose locals have destructors, being ready to unwind costs bytes.",
        source: Source::Lippman,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let weights = &evidence.layout()?.weights;
            let (with, without) = (weights.with_exceptions.get()?, weights.without_exceptions.get()?);
            let [total, bare] =
                [with, without].map(|object| object.code_bytes.saturating_add(object.table_bytes));
            let sizes = [with, without].map(|object| {
                format!("{} bytes of code and {} of tables", object.code_bytes, object.table_bytes)
            });
            holds_if(
                total > bare,
                format!("The function takes {} with -fno-exceptions", sizes.iter().join(", against ")),
            )
        },
    },
];

fn same_instructions(evidence: &Evidence, name: &str, called: &str) -> Decision {
    let count = |name| evidence.listing(name, Operation::Cross).map(|call| call.steps.len());
    let (ours, member) = (count(name)?, count("member")?);
    holds_if(
        ours == member,
        format!("A call to {called} executes {ours} instructions, and one to an ordinary member {member}"),
    )
}
