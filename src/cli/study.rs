//! `study`: lists the studies, runs one, or copies it.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::arguments::{self, RaceFlags, USUAL_TIMEOUT};
use super::race::check_builds;
use crate::record::Data;
use crate::suite::collect::programs::{self, Program, lineup};
use crate::suite::collect::studies::{Part, Studies, both_compilers};
use crate::suite::collect::{self};
use crate::suite::data::Study;
use vtable_report::{harmless, wrap};

pub fn study(arguments: arguments::Study, typed: String) -> Result<String> {
    match (arguments.name, arguments.copy) {
        (None, _) => Ok(list()),
        (Some(study), Some(folder)) => copy(study, &folder),
        (Some(study), None) => run(study, &arguments.flags, typed),
    }
}

fn list() -> String {
    let entry = |study: Study| {
        let programs = study.variants().flat_map(|variant| lineup(variant).programs);
        let designs = programs.map(|program| program.design.to_string()).unique().join(", ");
        let details = [("variants", study.variants().join(", ")), ("designs", designs)];
        let details = details.map(|(title, names)| wrap(&format!("{:14}{title}: ", ""), &names));
        format!("{study:14}{}\n{}\n", study.question(), details.join("\n"))
    };
    Study::iter().map(entry).join("")
        + "\nRun one with `vtable-bench study NAME`. Add `--copy DIR` to get its files for a race of your own."
}

fn copy(study: Study, folder: &Path) -> Result<String> {
    let copied = programs::copy(study, folder)?
        .into_iter()
        .map(|(variant, commands)| format!("# {variant}: {}\n{}", variant.setting(), commands.join("\n")));
    let advice = "# Put your own types and work into these files, and then race them.";
    Ok(harmless(&[advice.into()].into_iter().chain(copied).join("\n\n")))
}

fn run(study: Study, flags: &RaceFlags, typed: String) -> Result<String> {
    let sizes = flags.sizes()?;
    let parts = study.variants().map(|variant| Part::whole(variant, &sizes)).collect_vec();
    let languages = |part: &Part| part.lineup.programs.iter().map(|program| program.language).collect_vec();
    let mut compilers = flags.compilers(&parts.iter().flat_map(languages).collect_vec());
    if study == Study::Devirtualise {
        let given = compilers.clone();
        compilers
            .extend(both_compilers().filter(|each| given.iter().all(|own| own.language != each.language)));
    }
    for part in &parts {
        let builds = |language| compilers.iter().filter(|each| each.language == language).count().max(1);
        // A design that is trained already gets no second build from --pgo.
        let twice =
            |program: &Program| flags.pgo && !program.rebuild.is_some_and(|rebuild| rebuild.is_trained);
        check_builds(
            part.lineup.programs.iter().map(|each| builds(each.language) << u8::from(twice(each))).sum(),
        )?;
    }
    for used in compilers.iter().filter(|each| parts.iter().flat_map(languages).contains(&each.language)) {
        used.find()?;
    }
    let timeout = flags.timeout.unwrap_or(USUAL_TIMEOUT);
    let studies = Studies { parts, compilers, pgo: flags.pgo, timeout, seed: flags.seed };
    flags.publish(typed, |machine| collect::study(&studies, machine, flags.aim()).map(Data::Study))
}
