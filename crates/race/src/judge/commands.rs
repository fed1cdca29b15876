//! Judges a race of commands: who wins, and what could have decided it other than the rivals' code.

use itertools::Itertools;
use vtable_core::RecordContext;
use vtable_stats::{Interval, SIGNIFICANCE_LEVEL, SpeedVerdict};
use vtable_timing::data::Metric;
use vtable_timing::judge::{Comparison, Figure, FigureSource, RunTimings, ScenarioSummary};

use crate::data::{CommandRace, RivalResult, ShuffledSections};

/// The factor by which two link orders of one program may differ in speed. docs/race.md has the figure.
pub const LINKERS_LUCK: f64 = 1.3;

/// A race of commands, with the statistics of each of its scenarios.
pub struct JudgedCommandRace<'a> {
    pub timings: RunTimings<'a>,
    pub race: &'a CommandRace,
}

impl<'a> JudgedCommandRace<'a> {
    pub fn new(context: RecordContext<'a>, race: &'a CommandRace) -> Self {
        let summarise = |scenario| {
            let mut summary = ScenarioSummary::of_commands(scenario, context.machine);
            for (rival, result) in summary.rivals.iter_mut().zip(&race.rivals) {
                rival.extra_figures = result.figures(race.is_of_benchmarks);
            }
            summary
        };
        let summaries = race.scenarios.iter().map(summarise).collect();
        Self {
            timings: RunTimings::new(context, &race.session, summaries, ScenarioSummary::of_kernels),
            race,
        }
    }

    /// Returns each rival's name, with what the race found out about it.
    pub fn named_rivals(&self) -> impl Iterator<Item = (&'a str, &'a RivalResult)> + Clone {
        self.race.scenarios[0].rivals.iter().map(|rival| rival.name.as_str()).zip(&self.race.rivals)
    }

    /// Returns the rivals that each print the same in every run, unless they all print the same as one another.
    pub fn rivals_with_differing_output(&self) -> Vec<&'a str> {
        let steady = self.named_rivals().filter_map(|(name, rival)| Some((name, rival.runs.output?)));
        let (names, outputs): (Vec<_>, Vec<_>) = steady.unzip();
        if outputs.iter().all_equal() { Vec::new() } else { names }
    }

    /// Returns the first two rivals whose builds made the very same executables.
    pub fn twins(&self) -> Option<[&'a str; 2]> {
        let relinked = self.named_rivals().filter(|(_, rival)| rival.shuffled_sections().is_some());
        let [(first, _), (second, _)] =
            relinked.array_combinations().find(|[(_, a), (_, b)]| a.programs == b.programs)?;
        Some([first, second])
    }

    /// Returns whether some gap is small enough to be the effect of a link order that was never varied.
    pub fn may_be_luck(&self) -> bool {
        let has_one_link_order = |wanted: &str| {
            self.named_rivals().any(|(name, rival)| name == wanted && rival.shuffled_sections().is_none())
        };
        let lucky_ratios = LINKERS_LUCK.recip()..=LINKERS_LUCK;
        for summary in &self.timings.summaries {
            for [a, b] in self.named_rivals().map(|(name, _)| name).array_combinations() {
                if (has_one_link_order(a) || has_one_link_order(b))
                    && let Ok(comparison) = summary.compare(a, b)
                    && comparison.ratio.lies_in(&lucky_ratios) != Some(false)
                {
                    return true;
                }
            }
        }
        false
    }

    /// Returns the scenarios in which a rival has this verdict against the baseline, starting with the largest gap.
    pub fn with_verdict(&self, name: &str, speed: SpeedVerdict) -> Vec<(&'a str, Comparison)> {
        let all = self.timings.summaries.iter().filter_map(|summary| {
            Some((summary.scenario.name.as_str(), summary.compare(name, &summary.scenario.baseline).ok()?))
        });
        let gap = |(_, comparison): &(&str, Comparison)| comparison.ratio.value.ln().abs();
        all.filter(|(_, comparison)| comparison.speed == speed)
            .sorted_by(|a, b| gap(b).total_cmp(&gap(a)))
            .collect()
    }
}

impl RivalResult {
    /// Returns the sections that the rival's link orders moved, or `None` if its link order wasn't varied.
    pub fn shuffled_sections(&self) -> Option<ShuffledSections> {
        self.shuffled.as_ref()?.get().ok().copied()
    }

    /// Returns the rival's CPU time, peak memory and code size, as far as they are known.
    fn figures(&self, is_of_benchmarks: bool) -> Vec<Figure> {
        let mut figures = Vec::new();
        for (metric, runs) in
            [(Metric::CpuNs, &self.runs.cpu_nanos), (Metric::PeakBytes, &self.runs.peak_bytes)]
        {
            // What a harness's whole process uses says nothing of one benchmark.
            if !is_of_benchmarks && runs.len() > 1 {
                let interval = Interval::geometric_mean(
                    runs.iter().map(|&amount| amount.max(1) as f64),
                    SIGNIFICANCE_LEVEL,
                );
                figures.push(Figure { metric, source: FigureSource::System, interval });
            }
        }
        if let Some(bytes) = self.programs.iter().map(|program| program.bytes as f64).sum1() {
            figures.push(Figure {
                metric: Metric::CodeBytes,
                source: FigureSource::Layout,
                interval: Interval::exact(bytes),
            });
        }
        figures
    }
}
