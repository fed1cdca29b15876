//! The JSON of a race, which is the same for source files and for commands.

use serde::Serialize;
use vtable_timing::judge::{Ranking, RunTimings, ScenarioSummary};
use vtable_timing::show::TimingsJson;

#[derive(Serialize)]
pub struct RaceJson<'a> {
    /// The keys that every timed command has, `conclusion` among them.
    #[serde(flatten)]
    timings: TimingsJson,
    winners: Vec<WinnerJson<'a>>,
}

#[derive(Serialize)]
struct WinnerJson<'a> {
    scenario: &'a str,
    /// The rival that was faster than every other, if there is one.
    winner: Option<&'a str>,
}

impl<'a> RaceJson<'a> {
    pub fn new(timings: &'a RunTimings, conclusion: String, notes: Vec<String>) -> Self {
        Self {
            timings: TimingsJson::new(timings, vec![conclusion], notes, Vec::new()),
            winners: timings.summaries.iter().map(WinnerJson::of).collect(),
        }
    }
}

impl<'a> WinnerJson<'a> {
    fn of(summary: &'a ScenarioSummary) -> Self {
        let ranking = Ranking::among(summary, |_| true);
        Self { scenario: &summary.scenario.name, winner: ranking.and_then(|ranking| ranking.winner()) }
    }
}
