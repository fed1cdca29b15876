//! A counted profile as the record stores it, with the timings that format 4 added to it.
//!
//! That release estimated what a program's calls cost by timing a model of each kind of call, and multiplying the
//! counts by those "prices". The estimate was often wrong, and is no longer made. But a record opens whole, so the
//! timings stay in it, and its page has a section for them.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vtable_compare::judge::ComparedRun;
use vtable_compare::show::ComparableReport;
use vtable_core::RecordContext;
use vtable_profile::data::counts::CountedProfile;
use vtable_profile::judge::JudgedCounts;
use vtable_profile::show::TITLE;
use vtable_report::{Document, FilledSheet, Report, RunDescription, address};
use vtable_stats::capitalise;
use vtable_timing::data::{Scenario, SessionRecord, bounded_scenarios, sort_and_validate_scenarios};
use vtable_timing::judge::{RunTimings, ScenarioSummary};
use vtable_timing::show::{builtin_code_warnings, builtin_compiler_facts, times_table};

const ABOUT_PRICES: &str = "The version that took this profile multiplied its counts by these timings of a model. That \
    was often wrong, and is left out.";

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCounts {
    pub(super) counts: CountedProfile,
    /// The session in which the prices were timed, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<SessionRecord>,
    #[serde(default, deserialize_with = "bounded_scenarios", skip_serializing_if = "Vec::is_empty")]
    prices: Vec<Scenario>,
}

impl StoredCounts {
    pub fn new(counts: CountedProfile) -> Self {
        Self { counts, session: None, prices: Vec::new() }
    }

    pub(super) fn with_prices(counts: CountedProfile, session: SessionRecord, prices: Vec<Scenario>) -> Self {
        Self { counts, session: Some(session), prices }
    }

    pub(in crate::record) fn sort_and_validate(&mut self) -> Result<()> {
        if let Some(session) = &self.session {
            session.validate()?;
        }
        sort_and_validate_scenarios(&mut self.prices)?;
        self.counts.validate()
    }

    /// Judges the profile. `typed_words` is the profiled command with its arguments, if it has just run.
    pub fn findings<'a>(
        &'a self,
        context: RecordContext<'a>,
        typed_words: Option<&'a [String]>,
    ) -> Box<dyn ComparableReport + 'a> {
        let counts = JudgedCounts::of(context, &self.counts, typed_words);
        let Some(session) = &self.session else { return Box::new(counts) };

        let summaries = self
            .prices
            .iter()
            .map(|scenario| ScenarioSummary::of_kernels(scenario, context.machine))
            .collect();
        Box::new(PricedProfile {
            counts,
            prices: RunTimings::new(context, session, summaries, ScenarioSummary::of_kernels),
        })
    }
}

/// The report of a counted profile, with the prices added to its warnings and its page.
struct PricedProfile<'a> {
    counts: JudgedCounts<'a>,
    prices: RunTimings<'a>,
}

impl Report for PricedProfile<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        let builds = builtin_compiler_facts(self.counts.context.build);
        self.prices.describe_run(TITLE, self.counts.warnings(), builtin_code_warnings(&self.prices), builds)
    }

    fn text(&self, all_claims: bool) -> String {
        self.counts.text(all_claims)
    }

    fn json(&self) -> Value {
        self.counts.json()
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        self.counts.sheets()
    }

    fn page(&self, page: &mut Document) -> Result<()> {
        // The stored command had no `--count`. Today it would take samples, so it doesn't reproduce this profile.
        self.counts.add_findings(RecordContext { command: None, ..self.counts.context }, page)?;

        page.section("Prices", "The timings behind the prices");
        page.paragraph(ABOUT_PRICES);
        for summary in &self.prices.summaries {
            let anchor = address::scenario(&summary.scenario.name);
            page.fold(&anchor, &capitalise(&summary.scenario.describe_setting()), |page| {
                if let Some(table) = times_table(summary) {
                    page.table(&table);
                }
            });
        }

        self.counts.add_race_suggestion(page);
        Ok(())
    }
}

impl ComparableReport for PricedProfile<'_> {
    fn to_compared_run(&self) -> ComparedRun<'_> {
        ComparedRun { timings: Some(&self.prices), ..self.counts.to_compared_run() }
    }
}
