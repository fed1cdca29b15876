//! Who wins a race and by how much, and what a reader must know of its rivals beyond their figures.

use itertools::Itertools;

use crate::core::{count, counted, figure, items, listed, opening};
use crate::race::data::Built;
use crate::race::judge::{Judged, Raced, builds, is_unoptimised, without_dispatch};
use crate::timing::judge::{Finish, Ranking, margin};
use crate::timing::show::omissions;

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
    omissions(&summaries).into_iter().chain(removed).chain(caveats(steps)).collect()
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
        named(&|built| built.is_library_code, &|names| {
            format!(
                "The code of {names} uses a library's data or thread-local variables, so it was compiled with \
                     -fPIC, and may take an instruction more than an executable would to reach those."
            )
        }),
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
            ("Heap bytes", entry.heap_bytes.get().err()),
            ("Code bytes", entry.built.code_bytes.get().err()),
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
    of_builds.into_iter().flatten().chain(missing).collect()
}

/// How one size ended.
type End<'a> = (u64, Option<Ranking<'a>>);

fn finish<'a>((_, ranking): &'a End) -> Option<&'a Finish<'a>> {
    ranking.as_ref().map(|ranking| &ranking.finish)
}

/// The race in one sentence.
pub fn conclusion(race: &Judged) -> String {
    let steps = race.steps();
    let doubts: Option<Vec<_>> = steps.iter().map(|step| step.doubt.as_ref()).collect();
    if let Some([doubt, ..]) = doubts.as_deref() {
        return format!("There is no verdict, since {doubt}.");
    }
    let ends = steps.iter().map(|step| (step.heat.size, step.ranking())).collect_vec();
    let clauses = ends.chunk_by(|a, b| finish(a) == finish(b)).map(clause).join("; ");
    let changes = race.changes_of_lead().into_iter();
    let changes = listed(changes.map(|[from, to]| format!("between {} and {}", count(from), items(to))));
    let lead = if changes.is_empty() { changes } else { format!(", so the lead changes hands {changes}") };
    match ends.first().map(finish) {
        // A rival's name keeps its letter case.
        Some(Some(Finish::Unclear(_)) | None) => format!("{}{lead}.", opening(&clauses)),
        _ => format!("{clauses}{lead}."),
    }
}

/// For sizes that ended alike.
fn clause(ends: &[End]) -> String {
    let at = |(size, ranking): &End| match ranking {
        None => format!("at {}", items(*size)),
        Some(ranking) => format!("at {} ({})", items(*size), figures(ranking)),
    };
    let outcome = finish(&ends[0]).map_or("there is no verdict".into(), Finish::words);
    format!("{outcome} {}", listed(ends.iter().map(at)))
}

/// What bears the outcome out.
fn figures(ranking: &Ranking) -> String {
    let next = ranking.beaten.first().map(|(name, each)| (name, margin(each.ratio)));
    let lead = match (ranking.gap(), next) {
        (Some(gap), Some((name, margin))) => format!("{gap}; {name} is {margin} slower than the quickest"),
        (Some(gap), None) => gap,
        (None, Some((name, margin))) => format!("{margin} faster than {name}"),
        (None, None) => format!("{} cycles an item", figure(ranking.cycles)),
    };
    [lead].into_iter().chain(ranking.sharing()).join("; ")
}
