//! The commands that show the code under test, and time nothing.

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::{Misuse, values};
use crate::mechanism::{Mechanism, layout};
use crate::record::{CORE, Load, Method};
use crate::report::tables::Table;
use crate::report::{diagram, listing, text};
use crate::suite::counts;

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

pub fn explain(name: Option<&str>, method: Method) -> Result<String> {
    let mut blocks = Vec::new();
    let mut loads = Table::new(["loads to reach the method", "handle in registers", "handle from an array"]);
    for mechanism in chosen(name) {
        let call = counts::explain(mechanism, method)?;
        let (text, totals) = (listing::text(&call), listing::totals(&call));
        blocks.push(format!(
            "{}, calling {method}: {}\n\n{text}\n= {totals}",
            mechanism.name, mechanism.summary
        ));
        let from_array =
            format!("{} + {} = {}", call.loads(Load::Handle), call.dispatch_loads(), call.loads_to_method());
        loads.row([mechanism.name.into(), call.dispatch_loads().to_string(), from_array]);
    }
    blocks.push(text::table(&loads));
    Ok(blocks.join("\n\n"))
}

pub fn layout(name: Option<&str>) -> Result<String> {
    let diagrams = layout::survey().diagrams;
    let Some(name) = name.map(values::name) else {
        let mut table = Table::new(["name", "what `layout NAME` draws"]);
        diagrams.iter().for_each(|diagram| table.row([&diagram.name, &diagram.title]));
        return Ok(text::table(&table));
    };
    let found = diagrams.iter().find(|diagram| diagram.name == name).ok_or_else(|| {
        let names = diagrams.iter().map(|diagram| &diagram.name).join(", ");
        Misuse(format!("there is no layout called `{name}`: choose from {names}"))
    })?;
    Ok(diagram::text(found))
}
