//! Where the time went, and whether dispatch matters, in words.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::data::Kind;
use crate::data::samples::{Function, Site};
use crate::judge::{Gain, Judged, KINDS, Line, Remedy, Verdict};
use crate::show::naming_notes;
use vtable_stats::{Interval, count, counted, listed, opening, percent, rough, time};

/// The part of a run that a command may wait for before that is worth a note.
const MUCH_WAITING: f64 = 0.5;
/// A site with this many times more samples that wait is said to.
const MOSTLY: u64 = 10;

impl Kind {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Dispatch => "dynamic call",
            Self::Cast => "cast",
            Self::Switch => "jump table",
            Self::Import | Self::Unknown => "branch",
        }
    }
}

impl Remedy {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::InlineTheTarget => {
                "Only one target was seen. If its code can be inlined here, try testing for that type and calling it by name."
            }
            Self::ComputedGoto => {
                "If this is the one switch of an interpreter's loop, try a computed goto at the end of each case."
            }
        }
    }
}

/// "12 to 15%".
fn between(low: f64, high: f64) -> String {
    let [from, to] = [low, high].map(|end| percent(if end >= 0.995 { 1.0 } else { end }));
    match high {
        ..0.00095 => to,
        _ if low < 0.00095 => format!("0 to {to}"),
        _ => format!("{} to {to}", from.trim_end_matches('%')),
    }
}

/// "13% (12 to 15%)".
pub fn with_error(share: Interval) -> String {
    match share.high {
        ..0.00095 => percent(share.value),
        _ => format!("{} ({})", percent(share.value), between(share.low, share.high)),
    }
}

impl Judged<'_> {
    pub fn answer(&self) -> String {
        let share = |kind: Kind| {
            format!("{}s {}", kind.noun(), with_error(self.share(self.sampled.of_kind(kind).own())))
        };
        let (cpu, samples) = (time(self.cpu_ms * 1e6), counted(count(self.sampled.samples()), "sample"));
        let shares = listed(KINDS.map(share)).replacen("calls", "calls took", 1);
        match self.sampled.samples() {
            0 => format!("The command took {cpu} of CPU time, and gave no samples."),
            _ if self.is_incomplete => format!("Of {cpu} of CPU time, as far as {samples} show, {shares}."),
            _ => format!("Of {cpu} of CPU time, {shares}, in {samples}."),
        }
    }

    /// The verdict, and where to start.
    pub fn advice(&self) -> String {
        let Gain { low, high } = self.gain().unwrap_or(Gain { low: 0.0, high: 1.0 });
        let proviso = if self.sampled.run.is_interrupted { "if the part that ran is typical, " } else { "" };
        let gain = format!(
            "{proviso}removing them could gain {} of that time, inlining included",
            between(low, high)
        );
        let elsewhere = self.rest().next().map(|(name, samples)| {
            format!(
                " More of the rest goes to {name} than to anything else: {}.",
                percent(self.share(samples).value)
            )
        });
        let unread = percent(self.share(self.sampled.of_kind(Kind::Unknown).own()).value);
        opening(&match self.verdict() {
            Verdict::Failed => "there is no verdict, since the command failed.".into(),
            Verdict::Incomplete => "there is no verdict, since much of the command wasn't sampled.".into(),
            Verdict::TooFewSamples | Verdict::Untimed => {
                "that is too few for a verdict. Give it more work.".into()
            }
            Verdict::Negligible => format!("{gain}: look elsewhere.{}", elsewhere.unwrap_or_default()),
            Verdict::Small => format!("{gain}, which is little.{}", elsewhere.unwrap_or_default()),
            Verdict::Unclear => {
                format!("{gain}. But {unread} of it is in code that couldn't be read, which may have more.")
            }
            Verdict::Large => format!("{gain}.{}", self.start().unwrap_or_default()),
        })
    }

    fn start(&self) -> Option<String> {
        let (line, part, leads) = self.lead()?;
        let (place, part, noun) = (self.place(line), percent(part), line.sites[0].kind.noun());
        Some(match leads {
            true => format!(" Start at {place}: that {noun} has {part} of their time."),
            false => format!(" Many lines would have to change: the dearest has only {part} of their time."),
        })
    }

    pub fn place(&self, line: &Line) -> String {
        let site = line.sites[0];
        let others = line.sites.iter().map(|site| &site.function).unique().count() - 1;
        let others = (others > 0).then(|| format!(" and {}", counted(others, "more function")));
        let program = (self.sampled.programs.len() > 1).then(|| format!(" ({})", site.program));
        format!("{}{}", site.location(), others.into_iter().chain(program).join(""))
    }

    pub fn figures(&self, line: &Line) -> String {
        let (own, noun) = (line.hits.own(), line.sites[0].kind.noun());
        let took = format!(
            "This {noun} took {}, or {} ms.",
            with_error(self.share(own)),
            rough(self.milliseconds(own).value)
        );
        let gain = self
            .gain_at(&line.sites)
            .map(|gain| format!("Removing it could gain {}.", between(gain.low, gain.high)));
        let waits = (line.sites[0].kind == Kind::Dispatch && line.hits.waiting >= MOSTLY * line.hits.turning.max(1))
            .then(|| "Nearly all of its time follows a load, so it may be waiting for the object, as a rewrite would too.".into());
        let targets =
            (!self.targets(line).is_empty()).then(|| "The time in its targets, less what they call:".into());
        [took]
            .into_iter()
            .chain(gain)
            .chain(waits)
            .chain(self.remedy(&line.sites).map(|remedy| remedy.words().into()))
            .chain(targets)
            .join(" ")
    }

    /// Each of the busiest with its samples, and then the rest together.
    pub fn targets(&self, line: &Line) -> Vec<(String, u64)> {
        let all = line
            .sites
            .iter()
            .flat_map(|site| &site.busiest)
            .map(|target| (target.location().short_name(), target.samples));
        let named = all
            .into_grouping_map()
            .sum()
            .into_iter()
            .sorted_by_key(|(name, samples)| (Reverse(*samples), name.clone()));
        let named = named.take(4).collect_vec();
        let all: u64 = line.sites.iter().map(|site| site.in_targets).sum();
        let rest = all.saturating_sub(named.iter().map(|(_, samples)| samples).sum());
        named.into_iter().chain((rest > 0).then(|| ("the others".into(), rest))).collect()
    }

    /// What has the samples that are no site's, the most first.
    pub fn rest(&self) -> impl Iterator<Item = (String, u64)> {
        let named = |function: &Function| match function.address {
            0 => (function.object.clone(), function.samples),
            _ => (function.location().short_name(), function.samples),
        };
        let unread = self.sampled.sites.iter().filter(|site| site.kind == Kind::Unknown);
        let unread = unread.map(|site| (format!("{}, unread", site.object), site.hits.own()));
        let unseen = if self.is_incomplete { "the kernel, and what wasn't sampled" } else { "the kernel" };
        let all =
            self.sampled.functions.iter().map(named).chain(unread).chain([(unseen.into(), self.unseen())]);
        all.filter(|(_, samples)| *samples > 0).sorted_by_key(|(_, samples)| Reverse(*samples))
    }

    pub fn warnings(&self) -> Vec<String> {
        let sampled = self.sampled;
        let mishap = sampled
            .run
            .mishap()
            .map(|mishap| format!("The command {mishap}: these are its samples until then."));
        let incomplete = self.is_incomplete.then(|| {
            let [seen, spent] = [sampled.samples() as f64 * sampled.sample_ms * 1e6, sampled.run.user_seconds * 1e9].map(time);
            format!("The samples cover {seen} of the {spent} that it spent outside the kernel. A thread that runs for under a \
                 millisecond may give none. Nor does a setuid program such as sudo: put that in front of vtable-bench.")
        });
        let lost = (sampled.lost * 100 > sampled.samples()).then(|| {
            format!("{} came faster than they could be read.", counted(count(sampled.lost), "sample"))
        });
        mishap.into_iter().chain(incomplete).chain(lost).collect()
    }

    /// For a reader who is shown these lines.
    pub fn notes(&self, shown: &[Line]) -> Vec<String> {
        let traced = self.sampled.refusal.as_ref().map(|reason| {
            format!(
                "It was sampled by ptrace, which slows it more, since perf_event_open was refused: {reason}."
            )
        });
        let elapsed_ms = self.sampled.elapsed_seconds * 1e3;
        let waited = (self.gain().is_some() && self.cpu_ms < elapsed_ms * (1.0 - MUCH_WAITING)).then(|| {
            format!(
                "The run lasted {}. For most of that it waited, which is in no share.",
                time(elapsed_ms * 1e6)
            )
        });
        let unread = self
            .sampled
            .sites
            .iter()
            .filter(|site| site.kind == Kind::Unknown && self.share(site.hits.own()).value >= 0.01);
        let unread = Some(listed(unread.map(|site| &site.object).unique())).filter(|all| !all.is_empty()).map(|objects| {
            format!("Branches in {objects} couldn't be read. That is so of a JIT's code, of a file that has gone or changed, and of code without unwinding tables.")
        });
        let sites = shown.iter().map(|line| line.sites[0]);
        let targets = sites.clone().flat_map(|site| &site.busiest).map(Function::location);
        let naming = naming_notes(&sites.map(Site::location).collect_vec(), targets);
        traced.into_iter().chain(waited).chain(unread).chain(naming).collect()
    }
}
