//! What a reader must know of a race's rivals, beyond their figures.

use itertools::Itertools;

use super::{RARE_CALLS, Race};
use crate::record::{Built, Language};
use crate::units::{counted, listed};

const MOST_NAMED: usize = 3;

impl Race<'_> {
    pub fn notes(&self) -> Vec<String> {
        self.without_dispatch().into_iter().chain(self.caveats()).collect()
    }

    /// On how the rivals were built, and on the figures that they lack.
    pub fn caveats(&self) -> Vec<String> {
        let named = |is: &dyn Fn(&Built) -> bool, say: &dyn Fn(String) -> String| {
            let names = listed(self.builds().filter(|(_, built)| is(built)).map(|(name, _)| name));
            (!names.is_empty()).then(|| say(names))
        };
        let padded =
            self.builds().filter(|(_, built)| !built.is_shuffled).map(|(_, built)| built.links).min();
        let of_builds = [
            named(&is_unoptimised, &|names| {
                format!("The command for {names} doesn't turn the optimiser on.")
            }),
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
        let readings =
            self.steps.iter().flat_map(|step| step.scenario.entries()).flat_map(|(name, entry)| {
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

    fn without_dispatch(&self) -> Option<String> {
        let calls = self.steps.iter().flat_map(|step| {
            let size = step.scenario.size.unwrap_or(1) as f64;
            step.scenario.entries().filter_map(move |(name, entry)| {
                Some((name, entry.pass.get().ok()?.indirect_calls as f64 / size))
            })
        });
        let calls = calls.into_group_map();
        let most = |name: &str| calls.get(name)?.iter().copied().reduce(f64::max);
        let rare =
            self.builds().filter_map(|(name, _)| Some((name, most(name).filter(|&most| most < RARE_CALLS)?)));
        let (names, most): (Vec<_>, Vec<_>) = rare.unzip();
        let amount = if most.iter().all(|&most| most == 0.0) { "no" } else { "almost no" };
        (!names.is_empty()).then(|| {
            format!(
                "There are {amount} indirect calls in {}. If the source has dynamic dispatch, the compiler removed it.",
                listed(names)
            )
        })
    }
}

/// A package has its release profile, and a file of flags may hold any.
fn is_unoptimised(built: &Built) -> bool {
    let sets_level = |word: &&str| {
        word.starts_with("-O")
            || word.starts_with('@')
            || (built.language == Language::Rust && word.contains("opt-level"))
    };
    let last = built.command.split_whitespace().rfind(sets_level);
    last.map_or(!built.is_package, |flag| flag == "-O0" || flag.ends_with("opt-level=0"))
}
