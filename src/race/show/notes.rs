//! What a reader must know of a race's rivals, beyond their figures.

use itertools::Itertools;

use crate::core::{counted, listed};
use crate::race::data::Built;
use crate::race::judge::{Raced, builds, is_unoptimised, without_dispatch};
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
