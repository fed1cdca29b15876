//! Documents, tables, plots, CSV files and the folder that they go to. Nothing here knows a feature.

mod about;
pub mod address;
mod document;
mod folder;
pub mod plot;
mod sheet;
mod text;

use anyhow::Result;
use serde_json::Value;

pub use about::*;
pub use document::*;
pub use folder::*;
pub use sheet::*;
pub use text::*;

/// What a feature has found in a record, in each form that it is shown in.
pub trait Report {
    fn about(&self) -> About<'_>;
    /// For the terminal.
    fn text(&self, all_claims: bool) -> String;
    /// An object, which gets the command and the warnings later.
    fn json(&self) -> Value;
    fn sheets(&self) -> Vec<Filled>;
    /// What lies between the warnings and the section on the machine.
    fn page(&self, out: &mut Document) -> Result<()>;

    /// Whether the text ends with who won, so that nothing may follow it.
    fn ends_with_its_answer(&self) -> bool {
        true
    }
}

/// All of a run's folder but its record.
pub fn files(report: &dyn Report, about: &About) -> Result<Vec<File>> {
    let mut out = Document::new(about.title);
    about.warnings.iter().for_each(|warning| out.prose(format!("> **Warning.** {}", escape(warning))));
    report.page(&mut out)?;
    about.section(&mut out);
    out.glossary();
    let sheets = report.sheets().into_iter().map(|filled| Ok(File::new(filled.sheet.name, filled.csv()?)));
    sheets.chain(out.files([MARKDOWN, PAGE])).collect()
}

pub fn json(report: &dyn Report, about: &About) -> String {
    let mut document = report.json();
    document["command"] = about.context.command.into();
    document["warnings"] = about.warnings.clone().into();
    format!("{document:#}")
}

/// Converts one of the typed structs of a command's output to JSON, whose keys are then in alphabetical order.
pub fn to_json(output: &impl serde::Serialize) -> Value {
    serde_json::to_value(output).expect("the structs of the output have only strings as keys")
}
