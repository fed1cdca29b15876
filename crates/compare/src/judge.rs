//! What changed between two runs. Only ratios are judged, since times belong to their machine and their moment.

use indexmap::IndexMap;
use itertools::Itertools;

use vtable_stats::{Interval, Verdict};
use vtable_timing::data::{Scenario, measure_flags};
use vtable_timing::judge::{Comparison, Summary, Timings};

/// Each flag, with its value.
pub type Flags = Vec<(&'static str, String)>;

/// What is compared of one run.
#[derive(Default)]
pub struct Side<'a> {
    pub timings: Option<&'a Timings<'a>>,
    /// Those that decide which scenarios it has.
    pub flags: Flags,
    pub verdicts: Vec<(&'static str, Verdict)>,
    pub is_quick: bool,
    /// Whether a scenario's name stands for any workload that the user asks for.
    pub is_custom: bool,
    /// Why it has little to compare.
    pub note: Option<&'static str>,
    /// Of a sampled command, with its parts.
    pub cpu_ms: Option<f64>,
    pub times: Vec<Time>,
    /// Of a weighed program.
    pub amounts: Vec<Amount<'a>>,
}

/// What an amount is of, unless it is of one type.
pub const WHOLE: &str = "the whole program";

pub struct Amount<'a> {
    pub name: &'a str,
    pub measure: &'static str,
    pub value: u64,
}

pub struct Growth<'a> {
    pub name: &'a str,
    pub measure: &'static str,
    pub values: [u64; 2],
}

#[derive(Clone)]
pub struct Time {
    pub group: &'static str,
    pub name: String,
    /// What it has in common with its counterpart in another run.
    pub key: String,
    pub ms: Interval,
}

impl<'a> Side<'a> {
    pub fn new(timings: &'a Timings<'a>, flags: Flags) -> Self {
        Self { timings: Some(timings), flags, ..Self::default() }
    }

    fn summaries(&self) -> &'a [Summary<'a>] {
        self.timings.map_or(&[], |timings| &timings.summaries)
    }
}

pub struct Changes<'a> {
    pub shared_scenarios: usize,
    /// The scenarios that each run has and the other hasn't.
    pub unshared: [usize; 2],
    /// What the runs were asked for, where that differs.
    pub settings: Vec<Setting<'a>>,
    /// Of those that both runs measured.
    pub claims: Vec<(&'static str, [Verdict; 2])>,
    pub ratios: Vec<Ratio<'a>>,
    /// Whether each run's timer is to blame for a ratio that isn't judged.
    pub is_doubted: [bool; 2],
    /// If both runs were sampled.
    pub cpu_ms: Option<[f64; 2]>,
    /// Each group's longest first. A run that doesn't list one has `None`.
    pub times: Vec<(Time, [Option<Interval>; 2])>,
    /// The totals that both runs have, and then what changed of each type, the most first.
    pub growths: Vec<Growth<'a>>,
}

pub struct Setting<'a> {
    /// `None` for a whole run.
    pub scenario: Option<&'a str>,
    pub flag: &'static str,
    pub values: [String; 2],
}

/// One ratio that both runs measured.
pub struct Ratio<'a> {
    pub scenario: &'a str,
    pub name: &'a str,
    pub baseline: &'a str,
    pub runs: [Comparison; 2],
    /// By more than both intervals and a shared core explain, and than the 5% that one machine drifts.
    /// `None` where a run's timer can't vouch for it.
    pub moved: Option<bool>,
}

impl Ratio<'_> {
    /// The larger estimate over the smaller.
    pub fn shift(&self) -> f64 {
        let [first, second] = self.runs.map(|run| run.ratio.value);
        first.max(second) / first.min(second)
    }
}

impl<'a> Changes<'a> {
    pub fn between(runs: &[Side<'a>; 2]) -> Self {
        let [first, second] = runs.each_ref().map(Side::summaries);
        // The catalogue scales a scenario to each machine's cache, and it stays the same scenario.
        let catalogued = runs.iter().all(|run| !run.is_custom);
        let counterpart = |ours: &'a Summary| {
            let theirs = second.iter().find(|theirs| theirs.scenario.name == ours.scenario.name)?;
            let [old, new] =
                [ours, theirs].map(|run| run.scenario.workload.map(|workload| workload.normalised()));
            (catalogued || old == new).then_some([ours, theirs])
        };
        let shared: Vec<_> = first.iter().filter_map(counterpart).collect();
        let settings = shared.iter().flat_map(|pair| sizes(pair.map(|run| run.scenario)));
        let claims =
            runs[0].verdicts.iter().zip(&runs[1].verdicts).map(|(&(id, old), &(_, new))| (id, [old, new]));
        let claims = claims.filter(|(_, verdicts)| !verdicts.contains(&Verdict::Unmeasured));
        Self {
            shared_scenarios: shared.len(),
            unshared: [first, second].map(|run| run.len().saturating_sub(shared.len())),
            claims: claims.collect(),
            settings: differing(None, runs.each_ref().map(|run| run.flags.clone())).chain(settings).collect(),
            ratios: shared.iter().copied().flat_map(ratios).collect(),
            is_doubted: [0, 1].map(|run| shared.iter().any(|pair| pair[run].doubt.is_some())),
            cpu_ms: runs[0].cpu_ms.zip(runs[1].cpu_ms).map(Into::into),
            times: times(runs),
            growths: growths(runs),
        }
    }

    /// The claims whose verdict changed.
    pub fn verdicts(&self) -> impl Iterator<Item = &(&'static str, [Verdict; 2])> {
        self.claims.iter().filter(|(_, [old, new])| old != new)
    }

    pub fn has_unclear_verdict(&self) -> bool {
        self.verdicts().any(|(_, verdicts)| verdicts.contains(&Verdict::Inconclusive))
    }
}

fn times(runs: &[Side; 2]) -> Vec<(Time, [Option<Interval>; 2])> {
    let mut both = IndexMap::<_, (Time, [Option<Interval>; 2])>::new();
    for (which, run) in runs.iter().enumerate() {
        for time in &run.times {
            let (_, pair) = both.entry((time.group, &time.key)).or_insert((time.clone(), [None; 2]));
            pair[which] = Some(pair[which].map_or(time.ms, |earlier| earlier.plus(time.ms)));
        }
    }
    let longer = |pair: &[Option<Interval>; 2]| pair.iter().flatten().map(|ms| ms.value).fold(0.0, f64::max);
    both.into_values()
        .sorted_by(|(a, ours), (b, theirs)| {
            a.group.cmp(b.group).then(longer(theirs).total_cmp(&longer(ours)))
        })
        .collect()
}

fn growths<'a>(runs: &[Side<'a>; 2]) -> Vec<Growth<'a>> {
    let measures = runs.each_ref().map(|run| run.amounts.iter().map(|it| it.measure).unique().collect_vec());
    let mut both = IndexMap::<_, [u64; 2]>::new();
    for (which, run) in runs.iter().enumerate() {
        for amount in run.amounts.iter().filter(|amount| measures[1 - which].contains(&amount.measure)) {
            let sum = &mut both.entry((amount.name, amount.measure)).or_default()[which];
            *sum = sum.saturating_add(amount.value);
        }
    }
    let growths = both.into_iter().map(|((name, measure), values)| Growth { name, measure, values });
    let changed = growths.filter(|each| each.name == WHOLE || each.values[0] != each.values[1]);
    changed
        .sorted_by_key(|it| (it.name != WHOLE).then(|| (it.measure, !it.values[0].abs_diff(it.values[1]))))
        .collect()
}

pub fn workload_flags(scenario: &Scenario) -> Flags {
    scenario.workload.into_iter().flat_map(|workload| measure_flags(&workload.normalised())).collect()
}

fn sizes(pair: [&Scenario; 2]) -> impl Iterator<Item = Setting<'_>> {
    differing(Some(&pair[0].name), pair.map(workload_flags))
}

fn differing(scenario: Option<&str>, [first, second]: [Flags; 2]) -> impl Iterator<Item = Setting<'_>> {
    let value = |flags: &Flags, wanted| {
        flags.iter().find(|(flag, _)| *flag == wanted).map(|(_, value)| value.clone())
    };
    // By default, the handles only follow the objects.
    let has_one_each =
        [&first, &second].iter().all(|flags| value(flags, "--handles") == value(flags, "--objects"));
    first.into_iter().filter(move |(flag, _)| !has_one_each || *flag != "--handles").filter_map(
        move |(flag, old)| {
            let new = value(&second, flag).filter(|new| *new != old)?;
            Some(Setting { scenario, flag, values: [old, new] })
        },
    )
}

fn ratios<'a>([first, second]: [&'a Summary; 2]) -> impl Iterator<Item = Ratio<'a>> {
    let (scenario, baseline) = (&first.scenario.name, &first.scenario.baseline);
    first.comparisons().filter_map(move |(name, old)| {
        let new = second.compare(name, baseline).ok()?;
        let ratio = Ratio { scenario, name, baseline, runs: [old, new], moved: None };
        let is_sound = first.doubt.is_none() && second.doubt.is_none();
        Some(Ratio { moved: is_sound.then(|| old.is_apart_from(&new) && ratio.shift() > 1.05), ..ratio })
    })
}
