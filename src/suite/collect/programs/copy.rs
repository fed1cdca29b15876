//! Gives the user a study's files, as the start of a race of their own.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::table::lineup;
use super::{Lineup, Program};
use crate::suite::data::{Study, Variant};
use vtable_race::collect::Compiler;

/// Writes a folder for each variant, and returns the commands that race them. It replaces no file.
pub fn copy(study: Study, to: &Path) -> Result<Vec<(Variant, Vec<String>)>> {
    let variants = study.variants().map(|variant| (variant, lineup(variant), to.join(variant.to_string())));
    let variants = variants.collect_vec();
    let all =
        || variants.iter().flat_map(|(_, lineup, folder)| sources(lineup).map(move |each| (each, folder)));
    for (path, text) in all().flat_map(|(program, folder)| program.files_in(folder)) {
        ensure!(
            path.symlink_metadata().is_err() || (path.is_file() && fs::read(&path)? == text.as_bytes()),
            "{} is already there, and differs from the study's: name another folder",
            path.display()
        );
    }
    for (program, folder) in all() {
        program.write(folder).with_context(|| format!("can't write to {}", folder.display()))?;
    }
    variants.iter().map(|(variant, lineup, folder)| Ok((*variant, commands(lineup, folder)?))).collect()
}

fn sources(lineup: &Lineup) -> impl Iterator<Item = &Program> {
    lineup.programs.iter().filter(|program| program.rebuild.is_none())
}

/// One for all the sources, and one for each that the study also builds in other ways.
fn commands(lineup: &Lineup, folder: &Path) -> Result<Vec<String>> {
    // A leading hyphen would make a flag of it.
    let folder =
        if folder.to_string_lossy().starts_with('-') { &Path::new(".").join(folder) } else { folder };
    let folder = shlex::try_quote(&folder.to_string_lossy())?.into_owned();
    let race = |words| {
        format!("(cd {folder} && vtable-bench race {words} --size {})", lineup.sizes.iter().join(","))
    };
    let mut commands = vec![race(sources(lineup).map(Program::name).join(" "))];
    for source in sources(lineup) {
        let rebuilds = lineup.programs.iter().filter_map(|program| program.rebuild);
        let Some(lto) = rebuilds.filter(|each| each.of == source.design).find_map(|each| each.lto) else {
            continue;
        };
        let usual = Compiler::usual(source.language);
        let (flag, text) = (usual.flag(), &usual.text);
        commands.push(race(format!("{} {flag} '{text}' {flag} '{text} {lto}' --pgo", source.name())));
    }
    Ok(commands)
}
