//! A race: builds the user's rivals, tries each alone, and makes a plan for each size.

mod counts;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::{Either, Itertools};
use rayon::prelude::*;

use super::contest::Contest;
use super::worker::{self, Solo};
use super::{Effort, Plan, Progress};
use crate::platform::child;
use crate::record::{Built, ENOUGH_LINKS, Entry, Machine, Record, Rival, Scenario, Scope, Skipped};
use crate::rival::{Field, LINKS, Lane, Links, Recipe, Rehearsal, check_sums};
use crate::units::items;
use counts::{Counted, Counter};

/// Links differ more than rounds do, so the time goes on processes.
const ROUNDS: usize = 2;
/// Slow rivals get fewer links, so that a size takes about this long on a quiet machine.
const TIME_FOR_A_SIZE: Duration = Duration::from_secs(5);

pub struct Race<'a> {
    pub recipes: Vec<Recipe<'a>>,
    /// In rising order.
    pub sizes: Vec<u64>,
    pub timeout: Duration,
    pub seed: u64,
}

/// A build, with what it did alone at each size.
struct Entrant {
    solo: Solo,
    built: Built,
    rehearsals: Vec<Rehearsal>,
}

impl Race<'_> {
    pub fn run(&self, machine: Machine) -> Result<Record> {
        let (start, progress) = (Instant::now(), Progress::new(false));
        child::tidily(|| {
            let folder = tempfile::tempdir().context("can't make a folder to build in: check TMPDIR")?;
            let (mut entrants, skipped) = self.build(&std::path::absolute(&folder)?, &progress)?;
            self.rehearse(&mut entrants, &progress)?;
            progress.stage("counting instructions".into(), entrants.len());
            let count = |Entrant { solo, built, rehearsals }: &Entrant| {
                Counter { solo, built, cpu: machine.pinned_cpu }.count(&self.sizes, rehearsals)
            };
            let counts: Vec<_> = entrants.par_iter().map(count).inspect(|_| progress.step()).collect();
            let plans = (0..self.sizes.len()).map(|step| self.plan(step, &entrants, &counts, &skipped));
            super::run_since(start, &progress, plans.collect(), Scope::Race, machine, self.seed)
        })
    }

    fn solo(&self, links: &Links, seed: u64) -> Solo {
        Solo { links: links.clone(), seed, timeout: self.timeout }
    }

    fn build(&self, folder: &Path, progress: &Progress) -> Result<(Vec<Entrant>, Vec<Skipped>)> {
        progress.stage("compiling and linking".into(), self.recipes.len());
        // A profile of the very items that are then measured would flatter the build.
        let train = |links: &Links| {
            let at = |&size| {
                worker::train(&self.solo(links, !self.seed), size)
                    .with_context(|| format!("training at {}", items(size)))
            };
            self.sizes.iter().try_for_each(at)
        };
        let build = |(index, recipe): (usize, &Recipe)| {
            Ok(match recipe.build(&folder.join(index.to_string()), self.seed, &train)? {
                Ok((links, built)) => Either::Left(Entrant {
                    solo: self.solo(&links, self.seed),
                    built,
                    rehearsals: Vec::new(),
                }),
                // The causes behind it name files.
                Err(reason) => {
                    Either::Right(Skipped { name: recipe.name.clone(), reason: reason.to_string() })
                }
            })
        };
        self.recipes.par_iter().enumerate().map(build).inspect(|_| progress.step()).collect()
    }

    /// Finds most faults within moments, and with only one rival to blame.
    fn rehearse(&self, entrants: &mut [Entrant], progress: &Progress) -> Result<()> {
        progress.stage("trying each rival alone".into(), self.sizes.len());
        for (step, &size) in self.sizes.iter().enumerate() {
            let at_size = || format!("at {}", items(size));
            for entrant in entrants.iter_mut() {
                entrant.rehearsals.push(worker::rehearse(&entrant.solo, size).with_context(at_size)?);
            }
            let sums =
                entrants.iter().map(|each| (each.solo.links.name.as_str(), each.rehearsals[step].checksum));
            check_sums(sums, self.seed).with_context(at_size)?;
            progress.step();
        }
        Ok(())
    }

    fn plan(&self, step: usize, entrants: &[Entrant], counts: &[Vec<Counted>], skipped: &[Skipped]) -> Plan {
        let size = self.sizes[step];
        let enter = |(entrant, counts): (&Entrant, &Vec<Counted>)| {
            let Rehearsal { heap_bytes, memory_bytes, pass_time, .. } = entrant.rehearsals[step];
            let heap_bytes =
                heap_bytes.ok_or_else(|| "only glibc 2.33 and later tell of the heap".into()).into();
            let (links, Counted { pass, work }) = (entrant.solo.links.clone(), counts[step].clone());
            let entry = Some(Entry { built: entrant.built.clone(), heap_bytes, memory_bytes, pass, work });
            (
                Rival { name: links.name.clone(), entry, ..Rival::default() },
                Lane { links, pass_time, memory_bytes },
            )
        };
        let (rivals, lanes): (Vec<_>, _) = entrants.iter().zip(counts).map(enter).unzip();
        let field = Field { lanes, size, link: 0, timeout: self.timeout };
        let effort = effort(&field, &entrants.iter().map(|entrant| entrant.rehearsals[step]).collect_vec());
        let scenario = Scenario {
            name: format!("race-{size}"),
            description: items(size),
            size: Some(size),
            baseline: rivals[0].name.clone(),
            rivals,
            skipped: skipped.into(),
            ..Scenario::default()
        };
        Plan {
            is_made_up: field.rhythm().can_wait(),
            ..Plan::new(scenario, Contest::Race(field)).timed(effort)
        }
    }
}

fn effort(field: &Field, rehearsals: &[Rehearsal]) -> Effort {
    let cost = |each: &Rehearsal| each.start_time + field.rhythm().turn_time(each.pass_time) * ROUNDS as u32;
    let processes = TIME_FOR_A_SIZE.div_duration_f64(rehearsals.iter().map(cost).sum()) as usize;
    Effort { processes: processes.clamp(ENOUGH_LINKS, LINKS), rounds: ROUNDS }
}
