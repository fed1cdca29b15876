//! Claims about what the features of C++ cost.

use itertools::Itertools;

use super::Exhibit::{Plot, Trace};
use super::outcome::*;
use super::{Claim, Source};
use crate::analysis::stats::SLOWER;
use crate::analysis::timing::Timing;
use crate::analysis::{At, Chart, Evidence};
use crate::record::{Case, Operation};
use crate::units::counted;

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "member-access-free",
        statement: "A field inherited from an ordinary base, behind an inline getter, takes one load, as in a C struct.",
        source: Source::Lippman,
        needs: &[],
        exhibits: &[Trace(Operation::Field)],
        decide: |evidence| {
            for_each(&["cpp-inherited", "c-struct"], |name| {
                let loads = evidence.listing(name, Operation::Field)?.callee_loads();
                holds_if(loads == 1, counted(loads, "load"))
            })
        },
    },
    Claim {
        id: "virtual-base-access-costs",
        statement: "Reading a field of a virtual base takes extra loads, where the object's own class isn't known.",
        source: Source::Lippman,
        needs: &[],
        exhibits: &[Trace(Operation::Field)],
        decide: |evidence| {
            let loads = |name| evidence.listing(name, Operation::Field).map(|read| read.callee_loads());
            let (shared, plain) = (loads("cpp-virtual-base")?, loads("cpp-inherited")?);
            holds_if(
                shared > plain,
                format!("{}, against {plain} for an ordinary base", counted(shared, "load")),
            )
        },
    },
    Claim {
        id: "member-call-free",
        statement: "For a 3-D cross product that isn't inlined, calls to a friend, a static member and an ordinary member cost the same, within 5%.",
        source: Source::Lippman,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            all_of([("friend", "a friend"), ("static", "a static member")].into_iter().flat_map(
                |(name, called)| {
                    [
                        (format!("{called}'s instructions"), same_instructions(evidence, name)),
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
        needs: &[Case::CallCosts, Case::BodySize],
        exhibits: &[Plot(Chart::CallCosts), Plot(Chart::BodySize)],
        decide: |evidence| time_ratio(evidence, Case::CallCosts, ["virtual", "member"], 1.05..=1.15),
    },
    Claim {
        id: "inheritance-slows-calls",
        statement: "For a 3-D cross product, a virtual call through a second base or a virtual base is slower than an ordinary virtual call.",
        source: Source::Lippman,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            let slower = |name| {
                let outcome = time_ratio(evidence, Case::CallCosts, [name, "virtual"], SLOWER)?;
                let steps =
                    evidence.listing(name, Operation::Cross).into_iter().flat_map(|call| call.callee());
                let thunk = steps.map(|step| &step.function).find(|function| function.contains("thunk"));
                Ok(thunk
                    .into_iter()
                    .fold(outcome, |outcome, thunk| outcome.note(format!("it runs a {thunk}"))))
            };
            all_of([("a second base", slower("second-base")), ("a virtual base", slower("virtual-base"))])
        },
    },
    Claim {
        id: "inline-tenfold",
        statement: "Inlining makes a 3-D cross product at least ten times faster, when its arguments never change.",
        source: Source::Lippman,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            time_ratio(
                evidence,
                Case::CallCosts,
                ["member-invariant", "inline-invariant"],
                10.0..=f64::INFINITY,
            )
        },
    },
    Claim {
        id: "inline-gain-is-hoisting",
        statement: "With arguments that vary, the speed-up from inlining a 3-D cross product is under half of what it is with constant ones.",
        source: Source::Lippman,
        needs: &[Case::CallCosts],
        exhibits: &[Plot(Chart::CallCosts), Trace(Operation::Cross)],
        decide: |evidence| {
            let calls = evidence.scenario(Case::CallCosts)?;
            let varying = [calls.timing("member")?, calls.timing("inline")?];
            let invariant = [calls.timing("member-invariant")?, calls.timing("inline-invariant")?];
            let share = [At::Best, At::Typical]
                .map(|at| calls.weigh(Timing::ratio_of_ratios(varying, invariant, at), false));
            let speed_ups = format!(
                "the speed-up is {} with varying arguments, and {} with constant ones",
                calls.compare("member", "inline")?,
                calls.compare("member-invariant", "inline-invariant")?
            );
            let mut outcome = timed(calls, "the first ÷ the second", share, &(0.0..=0.5));
            outcome.evidence.insert(0, speed_ups);
            Ok(outcome)
        },
    },
    Claim {
        id: "exceptions-slow-normal-path",
        statement: "In a function whose locals have destructors, being ready to unwind costs instructions, even when nothing throws.",
        source: Source::Lippman,
        needs: &[],
        exhibits: &[Trace(Operation::Guarded)],
        decide: |evidence| {
            let count = |name| evidence.listing(name, Operation::Guarded).map(|call| call.callee().count());
            let (with, without) = (count("with-exceptions")?, count("without-exceptions")?);
            holds_if(with > without, format!("{with} instructions, against {without} with -fno-exceptions"))
        },
    },
    Claim {
        id: "exceptions-grow-code",
        statement: "In a function whose locals have destructors, being ready to unwind costs bytes.",
        source: Source::Lippman,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let weights = &evidence.record.layout.weights;
            let (with, without) = (weights.with_exceptions.get()?, weights.without_exceptions.get()?);
            let [total, bare] =
                [with, without].map(|object| object.code_bytes.saturating_add(object.table_bytes));
            let sizes = [with, without].map(|object| {
                format!("{} bytes of code and {} of tables", object.code_bytes, object.table_bytes)
            });
            holds_if(total > bare, sizes.iter().join(", against ") + " with -fno-exceptions")
        },
    },
];

fn same_instructions(evidence: &Evidence, name: &str) -> Decision {
    let count = |name| evidence.listing(name, Operation::Cross).map(|call| call.steps.len());
    let (ours, member) = (count(name)?, count("member")?);
    holds_if(ours == member, format!("{name} executes {ours} instructions, and member {member}"))
}
