//! Who wins a race of commands, and what could have decided it other than their code.

use itertools::Itertools;

use crate::data::{Commands, Contestant, Pieces};
use vtable_core::Context;
use vtable_stats::{Interval, RISK, Speed};
use vtable_timing::data::Metric;
use vtable_timing::judge::{Comparison, Figure, Source, Summary, Timings};

/// The factor by which two links of one program may differ. docs/race.md has the figure.
pub const LINKERS_LUCK: f64 = 1.3;

pub struct Judged<'a> {
    pub timings: Timings<'a>,
    pub race: &'a Commands,
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, race: &'a Commands) -> Self {
        let summary = |scenario| {
            let mut summary = Summary::of_commands(scenario, context.machine);
            for (contender, contestant) in summary.rivals.iter_mut().zip(&race.contestants) {
                contender.further = contestant.figures(race.is_of_benchmarks);
            }
            summary
        };
        let summaries = race.scenarios.iter().map(summary).collect();
        Self { timings: Timings::new(context, &race.session, summaries, Summary::of), race }
    }

    /// Each with its name.
    pub fn contestants(&self) -> impl Iterator<Item = (&'a str, &'a Contestant)> + Clone {
        self.race.scenarios[0].rivals.iter().map(|rival| rival.name.as_str()).zip(&self.race.contestants)
    }

    /// The rivals that always print the same, if that isn't the same for them all.
    pub fn differing(&self) -> Vec<&'a str> {
        let steady = self.contestants().filter_map(|(name, each)| Some((name, each.runs.output?)));
        let (names, outputs): (Vec<_>, Vec<_>) = steady.unzip();
        if outputs.iter().all_equal() { Vec::new() } else { names }
    }

    /// The first rivals whose builds made the very same executables.
    pub fn twins(&self) -> Option<[&'a str; 2]> {
        let built = self.contestants().filter(|(_, each)| each.pieces().is_some());
        built
            .array_combinations()
            .find(|[a, b]| a.1.programs == b.1.programs)
            .map(|pair| pair.map(|(name, _)| name))
    }

    /// Whether some gap is small enough to be the doing of a link that was never varied.
    pub fn may_be_luck(&self) -> bool {
        let is_fixed =
            |name: &str| self.contestants().any(|(each, it)| each == name && it.pieces().is_none());
        self.timings.summaries.iter().any(|step| {
            let pairs = self.contestants().map(|(name, _)| name).array_combinations();
            let mut ratios = pairs
                .filter(|pair| pair.iter().any(|name| is_fixed(name)))
                .flat_map(|[a, b]| step.compare(a, b));
            ratios.any(|each| each.ratio.lies_in(&(LINKERS_LUCK.recip()..=LINKERS_LUCK)) != Some(false))
        })
    }

    /// The scenarios in which a rival has this verdict against the baseline, the largest gap first.
    pub fn with_verdict(&self, name: &str, speed: Speed) -> Vec<(&'a str, Comparison)> {
        let all = self.timings.summaries.iter().filter_map(|step| {
            Some((step.scenario.name.as_str(), step.compare(name, &step.scenario.baseline).ok()?))
        });
        let gap = |(_, each): &(&str, Comparison)| each.ratio.value.ln().abs();
        all.filter(|(_, each)| each.speed == speed).sorted_by(|a, b| gap(b).total_cmp(&gap(a))).collect()
    }
}

impl Contestant {
    pub fn pieces(&self) -> Option<Pieces> {
        self.shuffled.as_ref()?.get().ok().copied()
    }

    /// What a harness's process takes says nothing of one benchmark.
    fn figures(&self, is_of_benchmarks: bool) -> Vec<Figure> {
        let usage = [(Metric::CpuNs, &self.runs.cpu_nanos), (Metric::PeakBytes, &self.runs.peak_bytes)];
        let usage = usage.into_iter().filter(|(_, runs)| !is_of_benchmarks && runs.len() > 1).map(
            |(metric, runs)| {
                let interval = Interval::of_all_positive(runs.iter().map(|&each| each.max(1) as f64), RISK);
                Figure { metric, source: Source::System, interval }
            },
        );
        let size = self.programs.iter().map(|program| program.bytes as f64).sum1().map(Interval::exact);
        usage
            .chain(size.map(|interval| Figure {
                metric: Metric::CodeBytes,
                source: Source::Layout,
                interval,
            }))
            .collect()
    }
}
