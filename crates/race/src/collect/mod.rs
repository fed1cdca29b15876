//! A race: builds the user's rivals, tries each alone, and times them side by side at each size.

mod board;
mod build;
mod cargo;
pub mod commands;
mod counts;
mod field;
mod fresh;
mod guard;
mod hash;
mod link;
mod memory;
mod mirror;
mod names;
mod native;
mod process;
mod profile;
mod rehearsal;
mod rust;
mod source;
mod starters;
mod terms;
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use itertools::{Either, Itertools, iproduct};
use rayon::prelude::*;

use super::data::{Built, Race};
pub use build::Recipe;
use counts::Counter;
use field::check_sums;
pub use link::Driver;
use link::Links;
pub use names::recipes;
use process::Start;
use rehearsal::Rehearsal;
pub use source::Source;
pub use starters::Starters;
use starters::{Entered, Trial, wants_fresh_states};
pub use terms::Terms;
pub use toolchain::Compiler;
use vtable_core::{Machine, without_folders, without_secrets};
use vtable_stats::items;
use vtable_system::{Progress, scratch};
use vtable_timing::data::{ENOUGH_LINKS, Skipped};
use vtable_timing::schedule::{Aim, Budget, Check, Sitting, is_hurried};

/// For each size, unless the user gives a budget.
const USUAL_TIME: Duration = Duration::from_secs(6);

pub struct Request<'a> {
    pub recipes: Vec<Recipe<'a>>,
    /// In rising order.
    pub sizes: Vec<u64>,
    pub timeout: Duration,
    pub seed: u64,
    pub terms: Terms,
    pub driver: Driver,
}

struct Entrant {
    links: Arc<Links>,
    built: Built,
    /// Its first link, which is the one that is tried alone.
    program: PathBuf,
}

pub struct Prepared {
    /// One for each size.
    pub heats: Vec<Entered>,
    has_constant_checksum: bool,
}

impl Request<'_> {
    pub fn run(&self, machine: &mut Machine, aim: Aim) -> Result<Race> {
        let (start, progress) = (Instant::now(), Progress::new(false));
        let folder = scratch::folder()?;
        let Prepared { mut heats, has_constant_checksum } =
            self.prepare(folder.path(), machine, &progress)?;
        let pursuit = aim.counting_from_now(USUAL_TIME * self.sizes.len() as u32);
        let budget = Budget { start, ..Budget::from_now(pursuit.end - start) };
        let sitting = Sitting { machine, seed: self.seed, progress, budget, check: Check::WithoutWaiting };
        let plans = heats.iter_mut().flat_map(|heat| [&mut heat.plan].into_iter().chain(&mut heat.aside));
        let mut session = sitting.run(&mut [], plans.map(|plan| plan as _).collect())?;

        heats.iter_mut().for_each(|heat| heat.choose(machine));
        pursuit.follow(
            heats.iter_mut().map(|heat| &mut heat.plan as _).collect(),
            machine,
            self.seed,
            &mut session,
        )?;
        Ok(Race {
            session,
            heats: heats.into_iter().map(Entered::into_heat).collect(),
            has_constant_checksum,
        })
    }

    /// The executables are made in `folder`.
    pub fn prepare(&self, folder: &Path, machine: &Machine, progress: &Progress) -> Result<Prepared> {
        let (entrants, skipped) = self.build(folder, progress)?;
        progress.stage("trying each rival alone".into(), self.sizes.len());
        let rehearse =
            |&size: &u64| self.rehearse(&entrants, size).with_context(|| format!("at {}", items(size)));
        let rehearsals: Vec<_> =
            self.sizes.iter().map(rehearse).inspect(|_| progress.step()).try_collect()?;
        let has_constant_checksum =
            !self.terms.is_study && self.has_constant_checksum(&entrants, &rehearsals)?;

        progress.stage("linking, and counting instructions".into(), entrants.len() * self.sizes.len());
        let planned = if is_hurried() { ENOUGH_LINKS } else { self.terms.links };
        let link = || {
            let links =
                iproduct!(&entrants, 0..planned).filter(|(entrant, link)| *link < entrant.links.count());
            links
                .collect_vec()
                .into_par_iter()
                .try_for_each(|(entrant, link)| entrant.links.make(link).map(drop))
        };
        let trials = |(&size, rehearsals): (&u64, &Vec<Rehearsal>)| {
            let is_fresh = !self.terms.is_study && wants_fresh_states(rehearsals.iter());
            let trial = |(entrant, rehearsal): (&Entrant, &Rehearsal)| {
                let (start, Entrant { links, built, .. }) = (self.start(entrant, size), entrant);
                let (seed, cpu, terms) = (self.seed, machine.pinned_cpu, self.terms);
                let fresh_states = is_fresh.then(|| rehearsal.fresh_states(start, seed));
                let counted = Counter { start, command: &built.command, rehearsal, seed, cpu, terms }.count();
                progress.step();
                Trial {
                    links: links.clone(),
                    built: built.clone(),
                    rehearsal: rehearsal.clone(),
                    counted,
                    fresh_states,
                }
            };
            Entered::new(
                entrants.par_iter().zip(rehearsals).map(trial).collect(),
                size,
                &skipped,
                self.timeout,
                self.terms,
            )
        };
        let (heats, linked) =
            rayon::join(|| self.sizes.par_iter().zip(&rehearsals).map(trials).collect(), link);
        linked.map_err(scratch::or_lack_of_room).map(|()| Prepared { heats, has_constant_checksum })
    }

    fn start<'a>(&self, entrant: &'a Entrant, size: u64) -> Start<'a> {
        Start { name: &entrant.links.name, program: &entrant.program, size, link: 0, timeout: self.timeout }
    }

    fn build(&self, folder: &Path, progress: &Progress) -> Result<(Vec<Entrant>, Vec<Skipped>)> {
        progress.stage("compiling".into(), self.recipes.len());
        let build = |(index, recipe): (usize, &Recipe)| {
            let train = |program: &Path| {
                self.sizes.iter().try_for_each(|&size| {
                    let start = Start { name: &recipe.name, program, size, link: 0, timeout: self.timeout };
                    // A profile of the very items that are then measured would flatter the build.
                    rehearsal::train(start, !self.seed)
                        .with_context(|| format!("training at {}", items(size)))
                })
            };
            let skipped = |reason: String| {
                let reason = without_secrets(&reason, &recipe.compiler.text);
                Either::Right(Skipped { name: recipe.name.clone(), reason })
            };
            let built =
                recipe.build(&folder.join(index.to_string()), self.driver, self.terms, self.seed, &train);
            Ok(match built.map_err(scratch::or_lack_of_room) {
                Ok(Ok((links, built))) => {
                    Either::Left(Entrant { program: links.path(0), links: links.into(), built })
                }
                // The causes behind it name files.
                Ok(Err(reason)) => skipped(scratch::or_lack_of_room(reason).to_string()),
                Err(error) if self.terms.is_study => skipped(brief_cause(&error, folder)),
                Err(error) => return Err(error),
            })
        };
        self.recipes.par_iter().enumerate().map(build).inspect(|_| progress.step()).collect()
    }

    fn rehearse(&self, entrants: &[Entrant], size: u64) -> Result<Vec<Rehearsal>> {
        let rehearse = |entrant| Rehearsal::of(self.start(entrant, size), self.seed, self.terms.is_study);
        let rehearsals: Vec<_> = entrants.iter().map(rehearse).try_collect()?;
        let names = entrants.iter().map(|entrant| entrant.links.name.as_str());
        check_sums(names.zip(rehearsals.iter().map(|each| each.checksum)), self.seed).map(|()| rehearsals)
    }

    /// The first rival speaks for all, since they must agree on every link's seed.
    fn has_constant_checksum(&self, entrants: &[Entrant], by_size: &[Vec<Rehearsal>]) -> Result<bool> {
        let (first, rehearsal) = (&entrants[0], &by_size[0][0]);
        let is_constant = by_size.iter().map(|rehearsals| rehearsals[0].checksum).all_equal()
            && rehearsal.has_constant_checksum(self.start(first, self.sizes[0]), self.seed);
        ensure!(
            !(is_constant && rehearsal.checksum == 0),
            "the checksum is always 0: the race_run of {} returned it for every seed and size that was tried. That \
             can't show that rivals do the same work, and lets the compiler remove it. Return a number that depends \
             on every item, such as their sum, and build the items from the seed",
            first.links.name
        );
        Ok(is_constant)
    }
}

/// Why a build failed, in a line that is fit for the record.
fn brief_cause(error: &Error, folder: &Path) -> String {
    let cause = error.chain().nth(1).unwrap_or(error.as_ref()).to_string();
    let mut lines = cause.lines();
    let shown = lines.next().into_iter().chain(lines.find(|line| line.contains("error")));
    without_folders(&shown.format(" ").to_string(), &[(folder.into(), "…")])
}
