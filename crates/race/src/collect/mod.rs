//! Builds the rivals of a race of source files, and times them side by side at each size.
//!
//! A race of commands is in [`commands`]. Here, a rival goes through these stages, with a type for each:
//!
//! 1. A `RivalRecipe` pairs its source with a compiler (`names`).
//! 2. A `CompiledRival` has been built, and can be linked in any number of link orders (`build`, `link`).
//! 3. A `RehearsedRival` has run alone at one size. That gave its checksum, its memory and its rough times
//!    (`rehearsal`), and its instructions have been counted (`counts`).
//! 4. A `PlannedRival` is part of a plan that the scheduler can time (`plans`).
//! 5. A `RunningRival` has a process that takes turns with the others' (`timing`, `process`, `board`).
//!
//! Each size is first timed on a planned number of link orders, with passes that repeat on one state and, where it may
//! matter, with passes on fresh states. One of the two kinds is then chosen for the verdict (`fresh`), and that kind is
//! timed on further link orders until the answer is clear or the time is spent.

mod board;
mod build;
mod cargo;
pub mod commands;
mod counts;
mod fresh;
mod guard;
mod hash;
mod link;
mod memory;
mod mirror;
mod names;
mod native;
mod pgo;
mod plans;
mod process;
mod rehearsal;
mod rules;
mod rust;
mod source;
mod timing;
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use itertools::{Either, Itertools, iproduct};
use rayon::prelude::*;
use vtable_core::{Machine, redact_folders, redact_secrets};
use vtable_stats::format_items;
use vtable_system::{Progress, scratch};
use vtable_timing::data::{MIN_LINK_ORDERS, SkippedRival};
use vtable_timing::schedule::{RaceGoal, SelfCheckEffort, TimeBudget, TimingSession, is_hurried};

use super::data::{RivalBuild, SourceRace};
pub use build::RivalRecipe;
use counts::PassCounter;
pub use link::Driver;
use link::LinkOrders;
pub use names::recipes;
pub use plans::RivalsAtSize;
use plans::{PlansAtSize, RehearsedRival, wants_fresh_states};
use process::RivalLaunch;
use rehearsal::Rehearsal;
pub use rules::RaceRules;
pub use source::RivalSource;
use timing::check_sums;
pub use toolchain::CompilerCommand;

/// The time that a race may spend on each size, unless the user gives a budget.
const USUAL_TIME: Duration = Duration::from_secs(6);

/// A race of source files that has been asked for.
pub struct SourceRaceRequest<'a> {
    /// The recipe of each rival. The first is the baseline.
    pub recipes: Vec<RivalRecipe<'a>>,
    /// The numbers of items to race at, in rising order.
    pub sizes: Vec<u64>,
    /// How long a set-up or a pass may take.
    pub timeout: Duration,
    pub seed: u64,
    pub rules: RaceRules,
    pub driver: Driver,
}

/// A rival whose source has been built.
struct CompiledRival {
    link_orders: Arc<LinkOrders>,
    built: RivalBuild,
    /// The executable of the first link order, which is the one that is rehearsed.
    program: PathBuf,
}

/// A race that is ready to be timed.
pub struct PreparedRace {
    /// The plans for each size, starting with the smallest.
    pub sizes: Vec<PlansAtSize>,
    has_constant_checksum: bool,
}

impl SourceRaceRequest<'_> {
    /// Runs the whole race, and returns its part of the record.
    pub fn run(&self, machine: &mut Machine, aim: RaceGoal) -> Result<SourceRace> {
        let began = Instant::now();
        let progress = Progress::of_unknown_length();
        let folder = scratch::folder()?;
        let PreparedRace { mut sizes, has_constant_checksum } =
            self.prepare(folder.path(), machine, &progress)?;

        // Time the planned link orders, with both kinds of passes.
        let stopping_rule = aim.start_clock(USUAL_TIME * self.sizes.len() as u32);
        let budget = TimeBudget { start: began, ..TimeBudget::from_now(stopping_rule.deadline - began) };
        let timing = TimingSession {
            machine,
            seed: self.seed,
            progress,
            budget,
            selfcheck_effort: SelfCheckEffort::WithoutWaiting,
        };
        let plans =
            sizes.iter_mut().flat_map(|size| [&mut size.plan].into_iter().chain(&mut size.other_passes));
        let mut session = timing.run(&mut [], plans.map(|plan| plan as _).collect())?;

        // Go on with the kind that gives the verdict, until the race is decided.
        for size in &mut sizes {
            size.choose_kind_of_passes(machine);
        }
        let plans = sizes.iter_mut().map(|size| &mut size.plan as _).collect();
        stopping_rule.time_until_decided(plans, machine, self.seed, &mut session)?;

        let sizes = sizes.into_iter().map(PlansAtSize::into_race_at_size).collect();
        Ok(SourceRace { session, sizes, has_constant_checksum })
    }

    /// Builds the rivals in `folder`, rehearses them, and plans how to time them at each size.
    pub fn prepare(&self, folder: &Path, machine: &Machine, progress: &Progress) -> Result<PreparedRace> {
        let (rivals, skipped) = self.build(folder, progress)?;

        progress.start_stage("trying each rival alone".into(), self.sizes.len());
        let mut rehearsals_by_size = Vec::new();
        for &size in &self.sizes {
            let rehearsals =
                self.rehearse(&rivals, size).with_context(|| format!("at {}", format_items(size)));
            progress.advance();
            rehearsals_by_size.push(rehearsals?);
        }
        let has_constant_checksum =
            !self.rules.is_study && self.has_constant_checksum(&rivals, &rehearsals_by_size)?;

        progress.start_stage("linking, and counting instructions".into(), rivals.len() * self.sizes.len());
        let plan_size = |(&size, rehearsals): (&u64, &Vec<Rehearsal>)| {
            let rehearsed = self.finish_rehearsals(&rivals, rehearsals, size, machine, progress);
            PlansAtSize::new(rehearsed, size, &skipped, self.timeout, self.rules)
        };
        let plan_sizes = || self.sizes.par_iter().zip(&rehearsals_by_size).map(plan_size).collect();
        let (sizes, linked) = rayon::join(plan_sizes, || self.make_planned_link_orders(&rivals));
        linked.map_err(scratch::blame_full_disk)?;
        Ok(PreparedRace { sizes, has_constant_checksum })
    }

    /// Builds the rivals in `folder`, and runs one pass of each at the first size, without timing it.
    ///
    /// Returns the name of each rival that could be built, with the checksum of its pass.
    pub fn run_each_once(&self, folder: &Path) -> Result<Vec<(String, Result<u64>)>> {
        let (rivals, _skipped) = self.build(folder, &Progress::hidden())?;
        let checksum = |rival| self.launch(rival, self.sizes[0]).spawn()?.checksum(self.seed);
        Ok(rivals.iter().map(|rival| (rival.link_orders.name.clone(), checksum(rival))).collect())
    }

    /// Counts each rival's instructions at one size and, if fresh states are wanted, finds how many it can make.
    fn finish_rehearsals(
        &self,
        rivals: &[CompiledRival],
        rehearsals: &[Rehearsal],
        size: u64,
        machine: &Machine,
        progress: &Progress,
    ) -> Vec<RehearsedRival> {
        let is_fresh = !self.rules.is_study && wants_fresh_states(rehearsals);
        let finish = |(rival, rehearsal): (&CompiledRival, &Rehearsal)| {
            let launch = self.launch(rival, size);
            let fresh_states = is_fresh.then(|| rehearsal.fresh_states(launch, self.seed));
            let counter = PassCounter {
                launch,
                command: &rival.built.command,
                rehearsal,
                seed: self.seed,
                cpu: machine.pinned_cpu,
                rules: self.rules,
            };
            let counts = counter.count();
            progress.advance();
            RehearsedRival {
                link_orders: rival.link_orders.clone(),
                built: rival.built.clone(),
                rehearsal: rehearsal.clone(),
                counts,
                fresh_states,
            }
        };
        rivals.par_iter().zip(rehearsals).map(finish).collect()
    }

    /// Makes, in parallel, the link orders that every size starts with.
    fn make_planned_link_orders(&self, rivals: &[CompiledRival]) -> Result<()> {
        let planned = if is_hurried() { MIN_LINK_ORDERS } else { self.rules.link_orders };
        let wanted = iproduct!(rivals, 0..planned)
            .filter(|(rival, link_order)| *link_order < rival.link_orders.count());
        wanted
            .collect_vec()
            .into_par_iter()
            .try_for_each(|(rival, link_order)| rival.link_orders.make(link_order).map(drop))
    }

    fn launch<'a>(&self, rival: &'a CompiledRival, size: u64) -> RivalLaunch<'a> {
        RivalLaunch {
            name: &rival.link_orders.name,
            program: &rival.program,
            size,
            link_order: 0,
            timeout: self.timeout,
        }
    }

    /// Builds every recipe, in parallel. Returns the rivals that were built, and the reasons that others were skipped.
    fn build(&self, folder: &Path, progress: &Progress) -> Result<(Vec<CompiledRival>, Vec<SkippedRival>)> {
        progress.start_stage("compiling".into(), self.recipes.len());
        let build = |(index, recipe): (usize, &RivalRecipe)| {
            let train = |program: &Path| {
                self.sizes.iter().try_for_each(|&size| {
                    let launch = RivalLaunch {
                        name: &recipe.name,
                        program,
                        size,
                        link_order: 0,
                        timeout: self.timeout,
                    };
                    // A profile of the very items that are then measured would flatter the build.
                    rehearsal::train(launch, !self.seed)
                        .with_context(|| format!("in the PGO training run at {}", format_items(size)))
                })
            };
            let skipped = |reason: String| {
                let reason = redact_secrets(&reason, &recipe.compiler.text);
                Either::Right(SkippedRival { name: recipe.name.clone(), reason })
            };
            let built =
                recipe.build(&folder.join(index.to_string()), self.driver, self.rules, self.seed, &train);
            progress.advance();
            Ok(match built.map_err(scratch::blame_full_disk) {
                Ok(Ok((link_orders, built))) => Either::Left(CompiledRival {
                    program: link_orders.path(0),
                    link_orders: link_orders.into(),
                    built,
                }),
                // Only the outermost reason is kept, because the causes behind it name the user's files.
                Ok(Err(reason)) => skipped(scratch::blame_full_disk(reason).to_string()),
                Err(error) if self.rules.is_study => skipped(brief_cause(&error, folder)),
                Err(error) => return Err(error),
            })
        };
        self.recipes.par_iter().enumerate().map(build).collect()
    }

    /// Runs each rival alone at one size, and fails unless their checksums agree.
    fn rehearse(&self, rivals: &[CompiledRival], size: u64) -> Result<Vec<Rehearsal>> {
        let rehearse = |rival| Rehearsal::of(self.launch(rival, size), self.seed, self.rules.is_study);
        let rehearsals: Vec<_> = rivals.iter().map(rehearse).try_collect()?;
        let names = rivals.iter().map(|rival| rival.link_orders.name.as_str());
        check_sums(names.zip(rehearsals.iter().map(|rehearsal| rehearsal.checksum)), self.seed)?;
        Ok(rehearsals)
    }

    /// Returns whether the checksum is the same for every seed and size that is tried, and fails if it is always 0.
    ///
    /// Only the first rival is tried, since the others have to agree with it on every link order's seed.
    fn has_constant_checksum(&self, rivals: &[CompiledRival], by_size: &[Vec<Rehearsal>]) -> Result<bool> {
        let first = &rivals[0];
        let rehearsal = &by_size[0][0];
        let is_constant = by_size.iter().map(|rehearsals| rehearsals[0].checksum).all_equal()
            && rehearsal.has_constant_checksum(self.launch(first, self.sizes[0]), self.seed);
        ensure!(
            !(is_constant && rehearsal.checksum == 0),
            "the checksum is always 0: the race_run of {} returned 0 for every seed and size that was tried. Such a \
             checksum can't show that the rivals do the same work, and it lets the compiler remove that work. Return \
             a number that depends on every item, such as their sum, and build the items from the seed",
            first.link_orders.name
        );
        Ok(is_constant)
    }
}

/// Says why a build failed, in one line that is fit for the record.
fn brief_cause(error: &Error, folder: &Path) -> String {
    let cause = error.chain().nth(1).unwrap_or(error.as_ref()).to_string();
    let mut lines = cause.lines();
    let shown = lines.next().into_iter().chain(lines.find(|line| line.contains("error")));
    redact_folders(&shown.format(" ").to_string(), &[(folder.into(), "…")])
}
