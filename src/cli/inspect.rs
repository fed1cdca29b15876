//! The commands that show the code under test, and time nothing.

use anyhow::{Result, anyhow};
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{Misuse, values};
use crate::suite::collect::layout;
use crate::suite::show::{diagram, listing};
use vtable_report::{Table, wrap};
use vtable_timing::data::{CORE, Listing, Load, Method, RUST_DYN, Style, Workload};
use vtable_timing::logger::{Mechanism, family_for, tracing};

const GUESSES: &str = "Where types are met in random order, the processor can guess wrong at each indirect branch, and at \
    each test of the type. To time that:";

/// The mechanism that the user named, or the four core ones.
fn chosen(name: Option<&str>) -> Vec<&'static Mechanism> {
    name.map_or(CORE.to_vec(), |name| vec![name]).into_iter().map(Mechanism::named).collect()
}

pub fn demo(name: Option<&str>) -> Result<String> {
    let demo = |mechanism: &Mechanism| {
        let name = mechanism.name;
        mechanism
            .demo()
            .ok_or(Misuse(format!("{name} has one type, and the demo needs two: choose any other mechanism")))
    };
    let printed: Vec<_> = chosen(name).into_iter().map(demo).try_collect()?;
    printed
        .into_iter()
        .all_equal_value()
        .map_err(|_| anyhow!("the mechanisms print different bytes: run each by name"))
}

pub fn explain(name: Option<&str>, method: Method, types: u64) -> Result<String> {
    let workload = Workload { method, types, handles: Some(Workload::DEFAULT.objects), ..Workload::DEFAULT };
    let mut blocks = Vec::new();
    let mut loads = Table::new(["loads to reach the method", "handle in registers", "handle from an array"]);
    for mechanism in chosen(name) {
        let name = mechanism.name;
        let family = family_for(mechanism, &workload)
            .map_err(|reason| Misuse(format!("{name} can't have {types} types: {reason}")))?;
        let calls = tracing::logger_listings(mechanism, method.into(), &workload)?;
        let set = (mechanism.style == Style::ClosedSet)
            .then(|| format!(", with room for {} types", family.type_count));
        blocks.push(format!("{name}, calling {method}: {}{}", mechanism.summary, set.unwrap_or_default()));
        blocks.extend(paths(&calls, method));
        let call = &calls[0];
        let from_array =
            format!("{} + {} = {}", call.loads(Load::Handle), call.dispatch_loads(), call.loads_to_method());
        loads.row([name.into(), call.dispatch_loads().to_string(), from_array]);
    }
    blocks.push(vtable_report::table(&loads));
    blocks.push(format!("> marks {}, where there are any.", listing::counted_steps(method.into()).0));
    if types > 1 {
        let rivals = name.map(|name| format!(" --mechanisms {}", [name, RUST_DYN].iter().unique().join(",")));
        let command =
            format!("vtable-bench measure --types {types} --method {method}{}", rivals.unwrap_or_default());
        blocks.push(format!("{}\n  {command}", wrap("", GUESSES)));
    }
    Ok(blocks.join("\n\n"))
}

/// One listing for each length of path that the types take.
fn paths(calls: &[Listing], method: Method) -> Vec<String> {
    let tally = |call: &Listing| {
        (
            call.steps.len(),
            call.counts().indirect_branches as u64,
            Load::iter().map(|label| call.loads(label)).collect_vec(),
        )
    };
    let totals = calls.iter().map(tally).collect_vec();
    let path = |(first, own): (usize, &_)| {
        let lines = listing::lines(&calls[first], method.into()).iter().join("\n");
        let alike = totals.iter().filter(|each| *each == own).count();
        let share = (calls.len() > 1).then(|| format!(", for {alike} of the {} types", calls.len()));
        format!("{lines}\n= {}{}", listing::totals(&calls[first]), share.unwrap_or_default())
    };
    totals.iter().enumerate().unique_by(|(_, own)| *own).map(path).collect()
}

pub fn layout(name: Option<&str>) -> Result<String> {
    let diagrams = layout::survey().diagrams;
    let Some(name) = name.map(values::name) else {
        let mut table = Table::new(["name", "what `layout NAME` draws"]);
        diagrams.iter().for_each(|diagram| table.row([&diagram.name, &diagram.title]));
        return Ok(vtable_report::table(&table));
    };
    let found = diagrams.iter().find(|diagram| diagram.name == name).ok_or_else(|| {
        let names = diagrams.iter().map(|diagram| &diagram.name).join(", ");
        Misuse(format!("there is no layout called `{name}`: choose from {names}"))
    })?;
    Ok(diagram::text(found))
}
