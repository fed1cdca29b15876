//! Whether `final`, LTO and PGO remove a call, as a table by compiler.

use itertools::Itertools;
use regex_lite::Regex;

use crate::suite::data::Design::{self, *};
use crate::suite::data::Variant::{self, DevirtualiseOneType as OneType, DevirtualiseTwoTypes as TwoTypes};
use crate::suite::judge::{Compiled, Evidence, builds_of};
use vtable_report::{Document, Table, wrap};

const QUESTION: &str = "Do final, LTO or PGO remove a virtual call?";
const KEY: &str = "A call is \"guarded\" if the code first tests for the likely type's method, and keeps the call for \
    any other. PGO is optimisation with a profile. Except for the leaf class, the types are in another file or crate.";

const ROWS: [(&str, Variant, &[Design]); 9] = [
    ("One type", OneType, &[CppVirtual, RustDyn]),
    ("One type, final", OneType, &[CppFinal]),
    ("One type, LTO", OneType, &[CppLto, RustLto]),
    ("A pointer to the leaf class", OneType, &[CppLeaf]),
    ("A pointer to the leaf class, final", OneType, &[CppLeafFinal]),
    ("Two types at 90 to 10", TwoTypes, &[CppVirtual, RustDyn]),
    ("Two types, LTO", TwoTypes, &[CppLto, RustLto]),
    ("Two types, PGO", TwoTypes, &[CppPgo]),
    ("Two types, LTO and PGO", TwoTypes, &[CppLtoPgo, RustLtoPgo]),
];

/// `None` if the run built none of these.
pub fn table(evidence: &Evidence) -> Option<Table> {
    let rows = ROWS.map(|(title, variant, designs)| {
        let builds = designs.iter().flat_map(|&design| builds_of(evidence, variant, design));
        (title, builds.map(|each| (column(&each), each.fate)).collect_vec())
    });
    let columns = rows.iter().flat_map(|(_, builds)| builds).map(|(column, _)| column).unique().collect_vec();
    let mut table = Table::new([""].into_iter().chain(columns.iter().map(|column| column.as_str())));
    for (title, builds) in rows.iter().filter(|(_, builds)| !builds.is_empty()) {
        let cell = |&wanted: &&String| match builds.iter().find(|(column, _)| column == wanted) {
            Some((_, Some(fate))) => fate.to_string(),
            Some((_, None)) => "unmeasured".into(),
            None => "not tried".into(),
        };
        table.row([title.to_string()].into_iter().chain(columns.iter().map(cell)));
    }
    (!table.rows.is_empty()).then_some(table)
}

pub fn text(table: &Table) -> String {
    [QUESTION.into(), vtable_report::table(table), wrap("", KEY)].join("\n")
}

pub fn write(table: &Table, out: &mut Document) {
    out.heading(QUESTION);
    out.table(table);
    out.paragraph(KEY);
}

/// "gcc 12.2". That compiler calls itself by whatever name it was started with.
fn column(Compiled { compiler, build, .. }: &Compiled) -> String {
    let versions = [
        ("clang", r"clang version (\d+\.\d+)"),
        ("rustc", r"^rustc (\d+\.\d+)"),
        ("gcc", r"^\S+ \(.*\) (\d+\.\d+)"),
    ];
    let short = versions.into_iter().find_map(|(name, version)| {
        Some(format!("{name} {}", &Regex::new(version).ok()?.captures(compiler)?[1]))
    });
    short.unwrap_or_else(|| compiler.to_string()) + build
}
