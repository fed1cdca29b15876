//! A counted profile as the record stores it, with the timings that format 4 added to it.
//!
//! That release estimated what a program's calls cost by timing a model of each kind of call, and multiplying the
//! counts by those "prices". The estimate was often wrong, and is no longer made. But a record opens whole, so the
//! timings stay in it, and its page has a section for them.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_core::Context;
use vtable_profile::data::counts::Profile;
use vtable_profile::judge::JudgedCounts;
use vtable_profile::show::TITLE;
use vtable_report::{About, Document, Filled, Report, address};
use vtable_stats::opening;
use vtable_timing::data::{Scenario, Session, few_scenarios, settle_scenarios};
use vtable_timing::judge::{Summary, Timings};
use vtable_timing::show::{own_builds, own_code_warnings, times};

const ABOUT_PRICES: &str = "The version that took this profile multiplied its counts by these timings of a model. That \
    was often wrong, and is left out.";

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCounts {
    counts: Profile,
    /// The session in which the prices were timed, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Session>,
    #[serde(default, deserialize_with = "few_scenarios", skip_serializing_if = "Vec::is_empty")]
    prices: Vec<Scenario>,
}

impl StoredCounts {
    pub fn new(counts: Profile) -> Self {
        Self { counts, session: None, prices: Vec::new() }
    }

    pub(super) fn with_prices(counts: Profile, session: Session, prices: Vec<Scenario>) -> Self {
        Self { counts, session: Some(session), prices }
    }

    pub(in crate::record) fn sort_and_validate(&mut self) -> Result<()> {
        if let Some(session) = &self.session {
            session.check()?;
        }
        settle_scenarios(&mut self.prices)?;
        self.counts.validate()
    }

    /// Judges the profile. `typed_words` is the profiled command with its arguments, if it has just run.
    pub fn findings<'a>(
        &'a self,
        context: Context<'a>,
        typed_words: Option<&'a [String]>,
    ) -> Box<dyn Findings + 'a> {
        let counts = JudgedCounts::of(context, &self.counts, typed_words);
        let Some(session) = &self.session else { return Box::new(counts) };

        let summaries = self.prices.iter().map(|scenario| Summary::of(scenario, context.machine)).collect();
        Box::new(PricedProfile { counts, prices: Timings::new(context, session, summaries, Summary::of) })
    }
}

/// The report of a counted profile, with the prices added to its warnings and its page.
struct PricedProfile<'a> {
    counts: JudgedCounts<'a>,
    prices: Timings<'a>,
}

impl Report for PricedProfile<'_> {
    fn about(&self) -> About<'_> {
        let builds = own_builds(self.counts.context.build);
        self.prices.about(TITLE, self.counts.warnings(), own_code_warnings(&self.prices), builds)
    }

    fn text(&self, all_claims: bool) -> String {
        self.counts.text(all_claims)
    }

    fn json(&self) -> Value {
        self.counts.json()
    }

    fn sheets(&self) -> Vec<Filled> {
        self.counts.sheets()
    }

    fn page(&self, page: &mut Document) -> Result<()> {
        // The stored command had no `--count`. Today it would take samples, so it doesn't reproduce this profile.
        self.counts.add_findings(Context { command: None, ..self.counts.context }, page)?;

        page.section("Prices", "The timings behind the prices");
        page.paragraph(ABOUT_PRICES);
        for summary in &self.prices.summaries {
            let anchor = address::scenario(&summary.scenario.name);
            page.fold(&anchor, &opening(&summary.scenario.setting()), |page| {
                if let Some(table) = times(summary) {
                    page.table(&table);
                }
            });
        }

        self.counts.add_race_suggestion(page);
        Ok(())
    }
}

impl Findings for PricedProfile<'_> {
    fn side(&self) -> Side<'_> {
        Side { timings: Some(&self.prices), ..self.counts.side() }
    }
}
