//! `race`: the user's own code, built and timed side by side.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Misuse, arguments, publish, warn};
use crate::analysis::Findings;
use crate::platform;
use crate::record::MOST_RIVALS;
use crate::report::folder::{Folder, RUN_FILES};
use crate::report::{json, text};
use crate::rival::{Source, recipes};
use crate::suite::race::Race;

const MOST_SIZES: usize = 16;

pub fn race(arguments: arguments::Race) -> Result<String> {
    let arguments::Race { rivals, sizes, cc, cxx, rustc, pgo, timeout, out, seed, json } = arguments;
    ensure!(cfg!(target_os = "linux"), "a race needs Linux, and its linkers");
    let sizes = sizes.into_iter().flat_map(|sizes| sizes.0).sorted().dedup().collect_vec();
    ensure!(sizes.len() <= MOST_SIZES, Misuse(format!("a race takes at most {MOST_SIZES} sizes")));
    let too_many =
        || Misuse(format!("a race takes at most {MOST_RIVALS} builds, of all its rivals together"));
    ensure!(rivals.len() <= MOST_RIVALS, too_many());

    let sources: Vec<_> = rivals.iter().map(|path| Source::find(path)).try_collect()?;
    let compilers = [cc, cxx, rustc].concat();
    for unused in
        compilers.iter().filter(|each| sources.iter().all(|source| source.language != each.language))
    {
        let warning = format!("No rival is in {}, so \"{}\" builds nothing.", unused.language, unused.text);
        warn(&text::harmless(&warning));
    }
    let recipes = recipes(&sources, &compilers, pgo);
    ensure!(recipes.len() <= MOST_RIVALS, too_many());

    let folder = out.map(|out| Folder::prepare(&out, RUN_FILES)).transpose()?;
    let record = Race { recipes, sizes, timeout, seed }.run(platform::machine())?;
    let findings = Findings::of(&record);
    let text = publish(&findings, folder)?;
    Ok(if json { json::document(&findings) } else { text })
}
