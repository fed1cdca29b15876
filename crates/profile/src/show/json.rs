//! The columns of `sites.csv` and the keys of the JSON, which are the same for both kinds of profile.
//!
//! What one kind doesn't measure is `null`. A field of the type `()` is a documented key that is always `null`.

use serde::Serialize;
use vtable_core::CommandOutcome;
use vtable_report::Sheet;

use super::race_suggestion::RaceSuggestion;
use crate::data::{Location, SiteKind};
use crate::judge::ProfileVerdict;

pub const SITES: Sheet = Sheet {
    name: "sites.csv",
    header: "program,site,function,kind,calls,targets,top-share,changes,callee-instructions,low-ms,high-ms",
    decimals: 9,
};

/// One row of `sites.csv`. A site in the JSON has these keys too.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SiteRow<'a> {
    pub program: &'a str,
    /// The file, the address and the line.
    pub site: String,
    pub function: String,
    pub kind: SiteKind,
    pub calls: Option<u64>,
    pub targets: Option<u64>,
    /// The fraction of the calls that went to the commonest target.
    pub top_share: Option<f64>,
    /// The fraction of the calls that went to another target than the call before.
    pub changes: Option<f64>,
    /// The mean number of instructions in one call.
    pub callee_instructions: Option<f64>,
    /// The range of the CPU time that removing the site could save.
    pub low_ms: Option<f64>,
    pub high_ms: Option<f64>,
}

impl<'a> SiteRow<'a> {
    /// Returns a row that says which site it is, and has no figure yet.
    pub fn without_figures(program: &'a str, location: Location, kind: SiteKind) -> Self {
        Self {
            program,
            site: location.unique_name(),
            function: location.function_or_address(),
            kind,
            calls: None,
            targets: None,
            top_share: None,
            changes: None,
            callee_instructions: None,
            low_ms: None,
            high_ms: None,
        }
    }
}

/// The totals of the whole command, or of one program.
#[derive(Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProfileTotals {
    pub instructions: Option<u64>,
    /// The counted branches of each kind.
    pub dispatch: Option<u64>,
    pub cast: Option<u64>,
    pub switch: Option<u64>,
    pub import: Option<u64>,
    pub unknown: Option<u64>,
    /// The dynamic calls for each 1,000 instructions.
    pub per_1000_instructions: Option<f64>,
    /// The range of the CPU time that removing all dispatch could save.
    pub low_ms: Option<f64>,
    pub high_ms: Option<f64>,
}

/// The keys that say how the profile went.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProfileStatus {
    verdict: &'static str,
    /// The assumptions on which the figures rest.
    provisos: Vec<&'static str>,
    exit_status: i32,
    interrupted: bool,
    /// The command that would test a change.
    race: String,
    /// The command that must be run before the change is made, if that race needs one.
    before_race: Option<String>,
    prices: (),
}

impl ProfileStatus {
    pub fn new(race: &RaceSuggestion, run: CommandOutcome, verdict: ProfileVerdict) -> Self {
        let is_partial = run.is_interrupted || run.has_failed();
        Self {
            verdict: verdict.into(),
            provisos: if is_partial { vec!["part-is-typical"] } else { Vec::new() },
            exit_status: run.ending.shell_status(),
            interrupted: run.is_interrupted,
            race: race.command().into(),
            before_race: race.preparation().map(String::from),
            prices: (),
        }
    }
}
