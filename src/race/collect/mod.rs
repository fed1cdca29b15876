//! A race: builds the user's rivals, tries each alone, and makes a plan for each size.

mod beacon;
mod build;
mod cargo;
mod counts;
mod errand;
mod field;
mod guard;
mod heap;
mod link;
mod loaded;
mod names;
mod native;
mod profile;
mod source;
mod terms;
mod toolchain;
mod weigh;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use itertools::{Either, Itertools};
use rayon::prelude::*;
use vtable_timer::{Job, Rhythm, Timed};

use super::data::{Built, Entry, Heat, Race};
use super::judge::summarise;
use crate::core::{Machine, Reading, items, without_folders};
use crate::system::{Progress, child, scratch};
use crate::timing::data::{ENOUGH_LINKS, ENOUGH_OWN, Rival, Scenario, Skipped};
use crate::timing::judge::Summary;
use crate::timing::schedule::{Budget, Check, Contest, Effort, Plan, Sitting, is_hurried};
use build::Links;
pub use build::Recipe;
use counts::{Counted, Counter};
use errand::Solo;
pub use errand::{RIVALS, serve};
use field::{Field, Lane, check_sums};
use loaded::Rehearsal;
pub use names::recipes;
pub use source::Source;
pub use terms::Terms;
pub use toolchain::Compiler;

/// Links differ more than rounds do, so the time goes on processes.
const ROUNDS: usize = 2;
/// For each size, when the wait for a free core ends: from the start, and however long the rivals took to build.
const LIMIT: Duration = Duration::from_secs(9);
const LEAST_TIME: Duration = Duration::from_secs(4);
const OVERTIME: Duration = Duration::from_secs(20);

pub struct Request<'a> {
    pub recipes: Vec<Recipe<'a>>,
    /// In rising order.
    pub sizes: Vec<u64>,
    pub timeout: Duration,
    pub seed: u64,
    pub terms: Terms,
}

/// A build, with what it did alone at each size.
struct Entrant {
    solo: Solo,
    built: Built,
    rehearsals: Vec<Rehearsal>,
}

/// The rivals at one size, as the timer meets them.
pub struct Starters {
    field: Field,
    entries: Vec<Entry>,
}

impl Contest for Starters {
    fn time(&self, link: usize, job: Job) -> Result<Timed> {
        errand::time(Field { link, ..self.field.clone() }, job)
    }

    fn rhythm(&self, _: &Machine) -> Rhythm {
        self.field.rhythm()
    }

    fn fixture_bytes(&self, _: u64) -> Vec<u64> {
        self.entries.iter().map(|entry| entry.memory_bytes).collect()
    }

    fn summary<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> Summary<'a> {
        summarise(scenario, &self.entries, self.field.size, machine)
    }

    fn links(&self) -> Option<usize> {
        Some(self.field.links())
    }
}

impl Plan<Starters> {
    pub fn unmeasured(size: u64, reason: &str) -> Self {
        let scenario = Scenario { timing: Some(Reading::Missing(reason.into())), ..Scenario::default() };
        Self::new(scenario, Starters { field: Field { size, ..Field::default() }, entries: Vec::new() })
    }

    pub fn into_heat(self) -> Heat {
        Heat { size: self.contest.field.size, entries: self.contest.entries, scenario: self.scenario }
    }
}

impl Request<'_> {
    pub fn run(&self, machine: &mut Machine) -> Result<Race> {
        let (start, progress, sizes) = (Instant::now(), Progress::new(false), self.sizes.len() as u32);
        child::tidily(|| {
            let folder = scratch::folder()?;
            let mut plans = self.plans(folder.path(), machine, &progress)?;
            let limit = (LIMIT * sizes).max(start.elapsed() + LEAST_TIME * sizes);
            let budget = Budget { start, overtime: OVERTIME, ..Budget::from_now(limit) };
            let sitting =
                Sitting { machine, seed: self.seed, progress, budget, check: Check::WithoutWaiting };
            let session = sitting.run(&mut [], plans.iter_mut().map(|plan| plan as _).collect())?;
            Ok(Race { session, heats: plans.into_iter().map(Plan::into_heat).collect() })
        })
    }

    /// One for each size. They load their links from `folder`.
    pub fn plans(
        &self,
        folder: &Path,
        machine: &Machine,
        progress: &Progress,
    ) -> Result<Vec<Plan<Starters>>> {
        let (mut entrants, skipped) = self.build(folder, progress)?;
        self.rehearse(&mut entrants, progress)?;
        let (sizes, terms, cpu) = (&self.sizes, self.terms, machine.pinned_cpu);
        let counters = entrants.iter().map(|Entrant { solo, built, rehearsals }| Counter {
            solo,
            built,
            sizes,
            rehearsals,
            cpu,
            terms,
        });
        let counters = counters.collect_vec();
        let together = counters.len().div_ceil(rayon::current_num_threads()).clamp(1, terms.counted_together);
        progress.stage("counting instructions".into(), counters.len());
        let counts = counters.par_chunks(together).flat_map_iter(counts::count);
        let counts: Vec<_> = counts.inspect(|_| progress.step()).collect();
        Ok((0..self.sizes.len()).map(|step| self.plan(step, &entrants, &counts, &skipped)).collect())
    }

    fn solo(&self, links: &Links, seed: u64) -> Solo {
        Solo { links: links.clone(), seed, timeout: self.timeout }
    }

    fn build(&self, folder: &Path, progress: &Progress) -> Result<(Vec<Entrant>, Vec<Skipped>)> {
        progress.stage("compiling and linking".into(), self.recipes.len());
        // A profile of the very items that are then measured would flatter the build.
        let train = |links: &Links| {
            let at = |&size| {
                errand::train(&self.solo(links, !self.seed), size)
                    .with_context(|| format!("training at {}", items(size)))
            };
            self.sizes.iter().try_for_each(at)
        };
        let links = if is_hurried() { ENOUGH_OWN } else { self.terms.links };
        let build = |(index, recipe): (usize, &Recipe)| {
            let skipped = |reason| Either::Right(Skipped { name: recipe.name.clone(), reason });
            let built = recipe.build(&folder.join(index.to_string()), links, self.seed, &train);
            Ok(match built.map_err(scratch::or_lack_of_room) {
                Ok(Ok((links, built))) => Either::Left(Entrant {
                    solo: self.solo(&links, self.seed),
                    built,
                    rehearsals: Vec::new(),
                }),
                // The causes behind it name files.
                Ok(Err(reason)) => skipped(scratch::or_lack_of_room(reason).to_string()),
                Err(error) if self.terms.skips_failures => skipped(brief_cause(&error, folder)),
                Err(error) => return Err(error),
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
                entrant.rehearsals.push(errand::rehearse(&entrant.solo, size).with_context(at_size)?);
            }
            let sums =
                entrants.iter().map(|each| (each.solo.links.name.as_str(), each.rehearsals[step].checksum));
            check_sums(sums, self.seed).with_context(at_size)?;
            progress.step();
        }
        Ok(())
    }

    fn plan(
        &self,
        step: usize,
        entrants: &[Entrant],
        counts: &[Vec<Counted>],
        skipped: &[Skipped],
    ) -> Plan<Starters> {
        let size = self.sizes[step];
        let enter = |(entrant, counts): (&Entrant, &Vec<Counted>)| {
            let Rehearsal { heap_bytes, memory_bytes, pass_time, .. } = entrant.rehearsals[step];
            let heap_bytes =
                heap_bytes.ok_or_else(|| "only glibc 2.33 and later tell of the heap".into()).into();
            let (links, Counted { pass, work }) = (entrant.solo.links.clone(), counts[step].clone());
            let entry = Entry { built: entrant.built.clone(), heap_bytes, memory_bytes, pass, work };
            (Rival { name: links.name.clone(), ..Rival::default() }, entry, Lane { links, pass_time })
        };
        let (rivals, entries, lanes): (Vec<_>, _, _) = entrants.iter().zip(counts).map(enter).multiunzip();
        let field = Field { lanes, size, link: 0, timeout: self.timeout };
        let rehearsals = entrants.iter().map(|entrant| entrant.rehearsals[step]).collect_vec();
        let effort = effort(&field, &rehearsals, self.terms.time_for_a_size);
        let scenario = Scenario {
            name: format!("race-{size}"),
            description: items(size),

            baseline: rivals.first().map(|rival| rival.name.clone()).unwrap_or_default(),
            rivals,
            skipped: skipped.into(),
            ..Scenario::default()
        };
        Plan {
            is_made_up: field.rhythm().can_wait(),
            ..Plan::new(scenario, Starters { field, entries }).timed(effort)
        }
    }
}

/// Why a build failed, in a line that is fit for the record.
fn brief_cause(error: &Error, folder: &Path) -> String {
    let cause = error.chain().nth(1).unwrap_or(error.as_ref()).to_string();
    let mut lines = cause.lines();
    let shown = lines.next().into_iter().chain(lines.find(|line| line.contains("error")));
    without_folders(&shown.format(" ").to_string(), &[(folder.into(), "…")])
}

fn effort(field: &Field, rehearsals: &[Rehearsal], time: Duration) -> Effort {
    let cost = |each: &Rehearsal| each.start_time + field.rhythm().turn_time(each.pass_time) * ROUNDS as u32;
    let processes = time.div_duration_f64(rehearsals.iter().map(cost).sum()) as usize;
    Effort { processes: processes.min(field.links()).max(ENOUGH_LINKS), rounds: ROUNDS }
}
