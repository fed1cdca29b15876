//! The table that says whether `final`, link-time optimisation (LTO) and profile-guided optimisation (PGO) remove a
//! dynamic call. It comes from the `devirtualise` study, and has a column for each compiler. A cell gives the call's
//! *fate*: removed, guarded or left.

use itertools::Itertools;
use regex_lite::Regex;
use vtable_report::{Document, Table, render_table, wrap};

use crate::suite::data::Design::{self, *};
use crate::suite::data::StudyVariant::{
    self, DevirtualiseOneType as OneType, DevirtualiseTwoTypes as TwoTypes,
};
use crate::suite::judge::{CompiledCall, Evidence, compiled_calls};

const QUESTION: &str = "Do final, LTO or PGO remove a virtual call?";
const LEGEND: &str = "A call is \"guarded\" if the code first tests for the likely type's method, and keeps \
    the call for any other. PGO is optimisation with a profile. Except for the leaf class, the types are in \
    another file or crate.";

/// Each row's title, and the variant and the designs that fill it.
const ROWS: [(&str, StudyVariant, &[Design]); 9] = [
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

/// Each compiler's name, and a pattern that finds its major and minor version in what `--version` prints. gcc calls
/// itself by whatever name it was started with, so its pattern has no name, and is tried last.
const VERSION_PATTERNS: [(&str, &str); 3] = [
    ("clang", r"clang version (\d+\.\d+)"),
    ("rustc", r"^rustc (\d+\.\d+)"),
    ("gcc", r"^\S+ \(.*\) (\d+\.\d+)"),
];

/// Returns the table, or `None` if the run built none of its designs.
pub fn fates_table(evidence: &Evidence) -> Option<Table> {
    let mut rows = Vec::new();
    for (title, variant, designs) in ROWS {
        let builds =
            designs.iter().flat_map(|&design| compiled_calls(evidence, variant, design)).collect_vec();
        if !builds.is_empty() {
            rows.push((title, builds));
        }
    }
    if rows.is_empty() {
        return None;
    }

    let columns = rows.iter().flat_map(|(_, builds)| builds).map(column_title).unique().collect_vec();
    let mut table = Table::new([""].into_iter().chain(columns.iter().map(String::as_str)));
    for (title, builds) in rows {
        let mut cells = vec![title.to_string()];
        cells.extend(columns.iter().map(|column| describe_fate(&builds, column)));
        table.add_row(cells);
    }
    Some(table)
}

/// Returns the table with its question and its legend.
pub fn for_terminal(fates: &Table) -> String {
    [QUESTION.into(), render_table(fates), wrap("", LEGEND)].join("\n")
}

/// Writes the table with its question and its legend.
pub fn write(fates: &Table, out: &mut Document) {
    out.heading(QUESTION);
    out.table(fates);
    out.paragraph(LEGEND);
}

/// Words the fate of the call in whichever of one row's `builds` belongs in `column`.
fn describe_fate(builds: &[CompiledCall], column: &str) -> String {
    match builds.iter().find(|build| column_title(build) == column) {
        Some(CompiledCall { fate: Some(fate), .. }) => fate.to_string(),
        Some(_) => "unmeasured".into(),
        None => "not tried".into(),
    }
}

/// Returns the compiler, followed by its command if each design has several builds.
fn column_title(compiled: &CompiledCall) -> String {
    short_compiler_name(compiled.compiler) + compiled.build_suffix
}

/// Shortens a compiler's version line, as in "gcc 12.2". The line of an unknown compiler is kept whole.
fn short_compiler_name(version_line: &str) -> String {
    for (name, pattern) in VERSION_PATTERNS {
        let pattern = Regex::new(pattern).expect("the patterns are valid");
        if let Some(captures) = pattern.captures(version_line) {
            return format!("{name} {}", &captures[1]);
        }
    }
    version_line.to_string()
}
