//! Who wins a race and by how much, and what a reader must know of its rivals beyond their figures.

use itertools::Itertools;

use crate::data::Built;
use crate::judge::{Judged, Raced, builds, is_unoptimised, without_dispatch};
use vtable_stats::{count, counted, figure, items, listed, opening, small};
use vtable_timing::data::Scenario;
use vtable_timing::judge::{Comparison, Finish, Ranking, Summary, Timings, margin};
use vtable_timing::show::{omissions, takes};

const MOST_NAMED: usize = 3;

pub fn race_notes(steps: &[Raced]) -> Vec<String> {
    let (names, most): (Vec<_>, Vec<_>) = without_dispatch(steps).into_iter().unzip();
    let amount = if most.iter().all(|&most| most == 0.0) { "no" } else { "almost no" };
    let removed = (!names.is_empty()).then(|| {
        format!(
            "There are {amount} indirect calls in {}. If the source has dynamic dispatch, the compiler removed it.",
            listed(names)
        )
    });
    let summaries = steps.iter().map(|step| step.summary).collect_vec();
    let open = if_undecided(&summaries, "links");
    omissions(&summaries).into_iter().chain(removed).chain(open).chain(caveats(steps)).collect()
}

pub fn if_undecided(steps: &[&Summary], more: &str) -> Option<String> {
    let is_open = steps.iter().any(|step| step.doubt.is_none() && !step.is_decided(None));
    is_open.then(|| format!("A longer --budget takes more {more}, which may decide what is unclear."))
}

pub fn idle_warnings(steps: &[Raced]) -> Vec<String> {
    let warning = |idle| {
        format!(
            "{idle}, so it gets no verdict. The compiler has probably removed the work: make the checksum \
             depend on every item, and the items on the seed."
        )
    };
    steps.iter().copied().flat_map(Raced::idle).unique().map(warning).collect()
}

/// On how the rivals were built, and on the figures that they lack.
pub fn caveats(steps: &[Raced]) -> Vec<String> {
    let named = |is: &dyn Fn(&Built) -> bool, say: &dyn Fn(String) -> String| {
        let names = listed(builds(steps).filter(|(_, built)| is(built)).map(|(name, _)| name));
        (!names.is_empty()).then(|| say(names))
    };
    let padded = builds(steps).filter(|(_, built)| !built.is_shuffled).map(|(_, built)| built.links).min();
    let of_builds = [
        named(&is_unoptimised, &|names| format!("The command for {names} doesn't turn the optimiser on.")),
        builds(steps).find_map(|(_, built)| built.caveat).map(String::from),
        named(&|built| !built.is_shuffled, &|names| {
            format!(
                "Rust's linker, lld, couldn't be used for {names}. So there are only {}, which move all the \
                     functions together.",
                counted(padded.unwrap_or_default(), "placement")
            )
        }),
    ];
    let readings = steps.iter().flat_map(|step| step.heat.entries()).flat_map(|(name, entry)| {
        let reasons = [
            ("Instructions and indirect calls", entry.pass.get().err()),
            ("Bytes of memory", entry.heap_bytes.get().err()),
            ("Sizes", entry.built.code_bytes.get().err()),
        ];
        reasons.into_iter().filter_map(move |(what, reason)| Some(((what, reason?), name)))
    });
    let missing = readings.sorted_by(|a, b| a.0.cmp(&b.0)).unique().collect_vec();
    let missing = missing.chunk_by(|a, b| a.0 == b.0).map(|alike| {
        let ((what, reason), names) = (&alike[0].0, listed(alike.iter().map(|(_, name)| name)));
        let is_of_many = alike.len() > MOST_NAMED;
        let place = if is_of_many { "where the tables say so".into() } else { format!("for {names}") };
        format!("{what} are unmeasured {place}, since {reason}.")
    });
    let left_out = builds(steps).filter(|(_, built)| !built.left_out.is_empty()).map(|(name, built)| {
        let verb = if built.left_out.len() > 1 { "define" } else { "defines" };
        format!("Left out of {name}: {}, which {verb} main.", listed(&built.left_out))
    });
    of_builds.into_iter().flatten().chain(left_out).chain(missing).collect()
}

/// For `--fail-if-slower`: the rivals whose whole intervals lie above the limit, and those that may lie on either side.
pub fn against_limit(timings: &Timings, percent: f64) -> (Option<String>, Option<String>) {
    let all = timings.summaries.iter().flat_map(|step| {
        let others = step.scenario.rivals.iter().filter(|rival| rival.name != step.scenario.baseline);
        others.map(move |rival| (step, &rival.name, step.compare(&rival.name, &step.scenario.baseline).ok()))
    });
    let with = |is_within: Option<bool>| {
        let placed = |each: &Option<Comparison>| each.as_ref()?.is_within(1.0 + percent / 100.0);
        let cases = all.clone().filter(|(.., each)| placed(each) == is_within).map(|(step, name, each)| {
            let Scenario { name: scenario, baseline, .. } = step.scenario;
            let time = each.map_or(format!("{name} has no ratio"), |each| takes([name, baseline], each));
            format!("in {scenario}, {time}")
        });
        Some(cases.collect_vec().join("; ")).filter(|cases| !cases.is_empty())
    };
    (
        with(Some(false))
            .map(|cases| format!("a rival is over {percent}% slower than the baseline: {cases}")),
        with(None)
            .map(|cases| format!("The run doesn't show whether these are over {percent}% slower: {cases}.")),
    )
}

/// How one size ended.
type End<'a> = (u64, Option<Ranking<'a>>);

fn finish<'a>((_, ranking): &'a End) -> Option<&'a Finish<'a>> {
    ranking.as_ref().map(|ranking| &ranking.finish)
}

/// Who wins, and all that must be quoted with that.
pub fn conclusion(race: &Judged) -> String {
    let constant = race.race.has_constant_checksum.then(|| {
        "The checksum is the same for every seed and size that was tried, so nothing shows that the rivals do the same \
         work."
            .into()
    });
    let upsets = race.upsets().into_iter().map(|(size, ranking)| (size, Some(ranking))).collect_vec();
    let upsets = (!upsets.is_empty()).then(|| {
        format!(
            "That is for passes that repeat on one state, whose branches a predictor can learn. On fresh states, {}.",
            clauses(&upsets)
        )
    });
    [outcome(race)].into_iter().chain(fresh_states(race)).chain(upsets).chain(constant).join(" ")
}

fn fresh_states(race: &Judged) -> Option<String> {
    let fresh = race.race.heats.iter().zip(&race.asides).filter(|(heat, _)| heat.is_fresh).collect_vec();
    let changing = fresh.iter().flat_map(|(heat, _)| heat.entries()).filter(|(_, entry)| entry.changes_state);
    let later = fresh.iter().filter_map(|(heat, later)| {
        let later = later.as_ref()?;
        let time = |(name, _)| Some(format!("{} in {name}", small(later.timing(name).ok()?.cycles.value)));
        let times = Some(listed(heat.entries().filter_map(time))).filter(|times| !times.is_empty())?;
        Some(later.core.label(if fresh.len() > 1 {
            format!("{times} at {}", items(heat.size))
        } else {
            times
        }))
    });
    let later = Some(later.collect_vec().join("; ")).filter(|times| !times.is_empty());
    (!fresh.is_empty()).then(|| {
        format!(
            "A pass changes the state in {}, so the verdict at {} is from first passes on fresh states.{}",
            listed(changing.map(|(name, _)| name).unique()),
            listed(fresh.iter().map(|(heat, _)| items(heat.size))),
            later.map_or(String::new(), |times| format!(
                " Later passes on one state take, in cycles an item, {times}."
            ))
        )
    })
}

fn outcome(race: &Judged) -> String {
    let steps = race.steps();
    let doubts: Option<Vec<_>> = steps.iter().map(|step| step.doubt.as_ref()).collect();
    if let Some([doubt, ..]) = doubts.as_deref() {
        return format!("There is no verdict, since {doubt}.");
    }
    let ends = steps.iter().map(|step| (step.heat.size, step.ranking())).collect_vec();
    let clauses = clauses(&ends);
    let changes = race.changes_of_lead().into_iter();
    let changes = listed(changes.map(|[from, to]| format!("between {} and {}", count(from), items(to))));
    let lead = if changes.is_empty() { changes } else { format!(", so the lead changes hands {changes}") };
    match ends.first().map(finish) {
        // A rival's name keeps its letter case.
        Some(Some(Finish::Unclear(_)) | None) => format!("{}{lead}.", opening(&clauses)),
        _ => format!("{clauses}{lead}."),
    }
}

fn clauses(ends: &[End]) -> String {
    ends.chunk_by(|a, b| finish(a) == finish(b)).map(clause).join("; ")
}

/// For sizes that ended alike.
fn clause(ends: &[End]) -> String {
    let at = |(size, ranking): &End| match ranking {
        None => format!("at {}", items(*size)),
        Some(ranking) => format!(
            "at {} ({})",
            items(*size),
            figures(ranking, |cycles| format!("{} cycles an item", figure(cycles)))
        ),
    };
    let outcome = finish(&ends[0]).map_or("there is no verdict".into(), Finish::words);
    format!("{outcome} {}", listed(ends.iter().map(at)))
}

/// What bears the outcome out. A rival that has no other to beat gets its own time, as `alone` words it.
pub fn figures(ranking: &Ranking, alone: fn(f64) -> String) -> String {
    let next = ranking.beaten.first().map(|(name, each)| (name, margin(each.ratio)));
    let lead = match (ranking.gap(), next) {
        (Some(gap), Some((name, margin))) => format!("{gap}; {name} is {margin} slower than the quickest"),
        (Some(gap), None) => gap,
        (None, Some((name, margin))) => format!("{margin} faster than {name}"),
        (None, None) => alone(ranking.cycles),
    };
    [lead].into_iter().chain(ranking.sharing()).join("; ")
}
