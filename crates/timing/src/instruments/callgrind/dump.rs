//! Reads what callgrind wrote of one counted call.

use std::collections::HashMap;
use std::iter;

use itertools::Itertools;

use super::format::Dump;
use crate::data::{Pass, Simulated};

/// Each event's count in a line of costs, from which callgrind leaves out the zeros at the end.
fn by_event<'a>(events: &'a str, costs: &str) -> Option<HashMap<&'a str, u64>> {
    let costs: Vec<u64> = costs.split_whitespace().map(str::parse).try_collect().ok()?;
    Some(events.split_whitespace().zip(costs.into_iter().chain(iter::repeat(0))).collect())
}

fn field<'a>(dump: &'a str, key: &str) -> Option<&'a str> {
    dump.lines().find_map(|line| line.strip_prefix(key))
}

pub fn simulated(dump: &str, calls: u64) -> Option<Simulated> {
    let totals = by_event(field(dump, "events:")?, field(dump, "totals:")?)?;
    let per_call = |names: &[&str]| {
        Some(names.iter().map(|name| totals.get(name)).sum::<Option<u64>>()? as f64 / calls as f64)
    };
    Some(Simulated {
        instructions: per_call(&["Ir"]).filter(|&count| count > 0.0)?,
        loads: per_call(&["Dr"])?,
        l1d_misses: per_call(&["D1mr", "D1mw"])?,
        llc_misses: per_call(&["DLmr", "DLmw"])?,
    })
}

/// What one instruction did.
#[derive(Default)]
struct Site {
    executed: u64,
    repeats: u64,
    indirect_branches: u64,
    /// Callgrind takes a jump into another function for a call too.
    calls_to_own: u64,
}

/// From a dump with a line for each instruction. `is_own` tells the subject's file from the others.
pub fn pass(dump: &str, is_own: impl Fn(&str) -> bool) -> Option<Pass> {
    let mut sites: HashMap<_, Site> = HashMap::new();
    for function in Dump::parse(dump)?.functions().filter(|function| !function.name.starts_with("vb_counted"))
    {
        for step in function.steps {
            let site = sites.entry((function.object, step.address)).or_default();
            site.executed += step.executed;
            site.indirect_branches += step.indirect_branches;
        }
        // Callgrind runs an instruction with a `rep` prefix again for each repeat.
        for jump in function.jumps.iter().filter(|jump| jump.from == jump.to) {
            sites.entry((function.object, jump.from)).or_default().repeats += jump.count;
        }
        for call in function.calls.iter().filter(|call| is_own(call.object)) {
            sites.entry((function.object, call.from)).or_default().calls_to_own += call.count;
        }
    }
    let total = |part: fn(&Site) -> u64| sites.values().map(part).sum();
    Some(Pass {
        is_traced: false,
        instructions: Some(total(|site| site.executed.saturating_sub(site.repeats)))
            .filter(|&count| count > 0)?,
        indirect_branches: total(|site| site.indirect_branches),
        indirect_calls: total(|site| site.indirect_branches.min(site.calls_to_own)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instruments::callgrind::format::dump_of;

    #[test]
    fn misses_add_reads_and_writes_and_an_empty_dump_is_no_reading() {
        let events = "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n";
        let counts = simulated(&format!("{events}totals: 1000 400 200 3 25 100\n"), 100).unwrap();
        assert_eq!(
            [counts.instructions, counts.loads, counts.l1d_misses, counts.llc_misses],
            [10.0, 4.0, 1.25, 0.0]
        );
        assert!(simulated(&format!("{events}totals: 0\n"), 100).is_none());
    }

    #[test]
    fn only_an_indirect_branch_to_an_own_function_is_an_indirect_call() {
        let dump = [
            "ob=harness\nfn=vb_counted\n0x10 0 1 0 0 1\ncob=own\ncfn=race_run\ncalls=1 0x20 0\n0x10 0 999",
            "ob=own\nfn=race_run",
            "0x20 0 10 0 0 10\ncfn=method\ncalls=10 0x90 0\n0x20 0 999",
            "0x24 0 20\ncfn=method\ncalls=20 0x90 0\n0x24 0 999",
            "0x28 0 40 0 0 40\ncob=libc\ncfn=malloc\ncalls=40 0x5 0\n0x28 0 999",
            "0x2c 0 80 0 0 80 3",
            "fn=method\n0x90 0 30\nob=libc\nfn=malloc\n0x5 0 40",
        ];
        let counted = pass(&dump_of("suite", &dump), |object| object == "own").unwrap();
        assert_eq!([counted.instructions, counted.indirect_branches, counted.indirect_calls], [220, 130, 10]);
    }
}
