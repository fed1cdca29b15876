//! Builds the studies, which are races between programs that ship with the suite.
//!
//! A study has several variants, and each variant is one race. Its programs are written to a temporary folder, and
//! then go through the same preparation as the files of a user's `race`. The result is one plan for each size, ready
//! for the timer. A variant that can't be built doesn't fail the run: its plans are marked unmeasured, with the reason.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use strum::IntoEnumIterator;
use tempfile::TempDir;
use vtable_core::{Language, Machine, Reading};
use vtable_race::collect::{
    CompilerCommand, RaceRules, RivalRecipe, RivalSource, RivalsAtSize, SourceRaceRequest, recipes,
};
use vtable_system::{Progress, scratch};
use vtable_timing::data::SweepParameter;
use vtable_timing::schedule::ScenarioPlan;

use super::programs::{Lineup, StudyProgram, enforcement_probes, lineup};
use crate::built::{RACE_DRIVER, this_build};
use crate::suite::data::{EnforcementCheck, Study, StudyVariant, Violation};

/// The studies need C++17 for `std::variant`, and clang 14 defaults to C++14.
const CPP_STANDARD_FLAG: &str = "-std=c++17";

const QUICK_RUN_REASON: &str = "--quick leaves the studies out: run without it, or use `vtable-bench study`";

/// A variant of a study, with those of its programs and sizes that are to be run.
pub struct StudyPart {
    variant: StudyVariant,
    pub lineup: Lineup,
    sizes: Vec<u64>,
}

/// The studies that a command is to run, and how to build them.
pub struct StudyRequest {
    pub parts: Vec<StudyPart>,
    /// Each program is built by every one of these that is for its language, or else by the usual compiler.
    pub compilers: Vec<CompilerCommand>,
    /// Whether each program also gets a build with profile-guided optimisation.
    pub pgo: bool,
    pub timeout: Duration,
    pub seed: u64,
}

/// Studies that are ready to be timed.
#[derive(Default)]
pub(super) struct BuiltStudies {
    /// The plans, of which each size of each variant has one.
    pub plans: Vec<ScenarioPlan<RivalsAtSize>>,
    /// The folders that hold the plans' executables. Dropping one deletes it, so they must outlive the timing.
    folders: Vec<TempDir>,
}

impl StudyPart {
    /// Selects all the programs of `variant`. If `sizes` is empty, the variant's own sizes are used.
    pub fn whole(variant: StudyVariant, sizes: &[u64]) -> Self {
        let lineup = lineup(variant);
        let sizes = if sizes.is_empty() { lineup.sizes } else { sizes };
        Self { variant, sizes: sizes.to_vec(), lineup }
    }

    /// Selects the programs that a claim or the report's guide needs, from every variant that has any.
    pub fn for_main_job() -> impl Iterator<Item = Self> {
        StudyVariant::iter().map(Self::needed_by_main_job).filter(|part| !part.lineup.programs.is_empty())
    }

    fn needed_by_main_job(variant: StudyVariant) -> Self {
        let mut part = Self::whole(variant, &[]);
        let needed = part.lineup.in_main_job;
        part.lineup.programs.retain(|program| needed.contains(&program.design));
        part
    }

    /// Returns the plans that a quick run records: they have their names and descriptions, but nothing to time.
    pub fn quick_run_plans(&self) -> Vec<ScenarioPlan<RivalsAtSize>> {
        self.unmeasured_plans(QUICK_RUN_REASON)
    }

    fn unmeasured_plans(&self, reason: &str) -> Vec<ScenarioPlan<RivalsAtSize>> {
        let mut plans = self.sizes.iter().map(|&size| RivalsAtSize::unmeasured(size, reason)).collect_vec();
        self.name_scenarios(&mut plans);
        plans
    }

    /// Makes `plans`, which has one for each size, the steps of a sweep that is named after the variant.
    fn name_scenarios(&self, plans: &mut [ScenarioPlan<RivalsAtSize>]) {
        for (plan, &size) in plans.iter_mut().zip(&self.sizes) {
            plan.scenario.name = self.variant.to_string();
            plan.scenario.description = self.variant.setting_at_size(size);
            plan.scenario.make_sweep_step(SweepParameter::Objects, size as f64);
        }
    }
}

impl StudyRequest {
    /// Builds nothing, and returns plans that say why they are unmeasured.
    pub(super) fn skip_for_quick_run(&self) -> BuiltStudies {
        BuiltStudies {
            plans: self.parts.iter().flat_map(StudyPart::quick_run_plans).collect(),
            folders: Vec::new(),
        }
    }

    /// Builds the parts in parallel. The plans are in the order of the parts.
    pub(super) fn build(&self, machine: &Machine, progress: &Progress) -> BuiltStudies {
        if !self.parts.is_empty() {
            progress.start_stage("building the studies".into(), self.parts.len());
        }
        let build_and_report = |part| {
            let result = self.build_part(part, machine);
            progress.advance();
            result
        };
        let results: Vec<_> = self.parts.par_iter().map(build_and_report).collect();

        let mut built = BuiltStudies::default();
        for (part, result) in self.parts.iter().zip(results) {
            match result {
                Ok(built_part) => {
                    built.folders.extend(built_part.folders);
                    built.plans.extend(built_part.plans);
                }
                Err(error) => built.plans.extend(part.unmeasured_plans(&format!("{error:#}"))),
            }
        }
        built
    }

    fn build_part(&self, part: &StudyPart, machine: &Machine) -> Result<BuiltStudies> {
        ensure!(cfg!(target_os = "linux"), "a study can be built only on Linux");

        let folder = scratch::folder()?;
        let programs = &part.lineup.programs;
        let sources = write_sources(programs, folder.path()).map_err(scratch::blame_full_disk)?;
        let race = self.race_of(part, programs, &sources, folder.path());

        let prepared = race.prepare(folder.path(), machine, &Progress::hidden())?;
        let mut plans = prepared.sizes.into_iter().map(|at_size| at_size.plan).collect_vec();

        for plan in &mut plans {
            if plan.scenario.rivals.is_empty() {
                let reasons = plan.scenario.skipped.iter().map(|skipped| &skipped.reason).unique().join("; ");
                plan.cancel_timing(reasons);
            }
        }
        part.name_scenarios(&mut plans);
        Ok(BuiltStudies { plans, folders: vec![folder] })
    }

    /// Finds out which violations each build of the `hardening` study stops. No other study has any checks.
    pub(super) fn check_enforcement(&self) -> Result<Vec<EnforcementCheck>> {
        let Some(part) = self.parts.iter().find(|part| part.variant.study() == Study::Hardening) else {
            return Ok(Vec::new());
        };
        let folder = scratch::folder()?;
        let probes = enforcement_probes();
        let sources = write_sources(&probes, folder.path()).map_err(scratch::blame_full_disk)?;
        let checksums = self.race_of(part, &probes, &sources, folder.path()).run_each_once(folder.path())?;

        let mut checks = Vec::new();
        for (rival, checksum) in checksums {
            let stopped = match checksum {
                Ok(bits) => Reading::Measured(violations_in(bits)),
                // The error could quote the program's output, which doesn't belong in the record.
                Err(_) => Reading::Missing("the program that tests it failed".into()),
            };
            checks.push(EnforcementCheck { rival, stopped });
        }
        Ok(checks)
    }

    /// Returns the race between `programs`, whose `sources` have been written into `folder`.
    fn race_of<'a>(
        &self,
        part: &StudyPart,
        programs: &[StudyProgram],
        sources: &'a [RivalSource],
        folder: &Path,
    ) -> SourceRaceRequest<'a> {
        let recipes = programs
            .iter()
            .zip(sources)
            .flat_map(|(program, source)| self.recipes_for(program, source, folder));
        SourceRaceRequest {
            driver: RACE_DRIVER,
            recipes: recipes.collect(),
            sizes: part.sizes.clone(),
            timeout: self.timeout,
            seed: self.seed,
            // These are tighter than a race's. A study has several times as many builds and sizes, and must end
            // within a minute.
            rules: RaceRules {
                link_orders: part.lineup.link_orders,
                time_for_a_size: part.lineup.time_per_size,
                longest_simulated: Duration::from_millis(10),
                longest_traced: Duration::from_micros(15),
                is_study: true,
            },
        }
    }

    /// Returns the builds that a race would make of `source`, with the flags that the program's design calls for.
    fn recipes_for<'a>(
        &self,
        program: &StudyProgram,
        source: &'a RivalSource,
        folder: &Path,
    ) -> Vec<RivalRecipe<'a>> {
        let mut recipes = recipes(std::slice::from_ref(source), &self.compilers, self.pgo);

        // A design that always uses PGO gets no second build from `--pgo`.
        if program.uses_pgo() {
            recipes.retain(|recipe| !recipe.is_trained);
            for recipe in &mut recipes {
                recipe.is_trained = true;
            }
        }

        for recipe in &mut recipes {
            let has_standard = recipe.compiler.flags.iter().any(|flag| flag.starts_with("-std="));
            if program.language == Language::Cpp && !has_standard {
                recipe.add_flag(CPP_STANDARD_FLAG);
            }
            let is_clang = program.chooses_its_defence() && recipe.compiler.is_clang(folder);
            for flag in program.flags(is_clang) {
                recipe.add_flag(flag);
            }
        }
        recipes
    }
}

/// Decodes the checksum of `violations.cpp`, which has a bit for each violation that was stopped.
fn violations_in(bits: u64) -> Vec<Violation> {
    Violation::iter().filter(|&violation| bits & (1 << violation as u32) != 0).collect()
}

fn write_sources(programs: &[StudyProgram], folder: &Path) -> Result<Vec<RivalSource>> {
    programs.iter().map(|program| RivalSource::find(&program.write(folder)?)).collect()
}

/// Returns the compilers with which the main job builds its studies: those that built the suite itself.
pub fn suite_compilers() -> Vec<CompilerCommand> {
    [Language::C, Language::Cpp, Language::Rust].into_iter().filter_map(suite_compiler).collect()
}

/// Returns the compiler that built the suite's code in `language`, or the usual one if that is no longer installed.
/// It has a race's usual flags and, in C and C++, any extra flags that the user built the suite with.
fn suite_compiler(language: Language) -> Option<CompilerCommand> {
    let build = this_build();
    let recorded = build.compilers.iter().find(|compiler| compiler.language == language.to_string())?;
    let path = match recorded.path.strip_prefix("~/") {
        Some(under_home) => std::env::home_dir()?.join(under_home),
        None => PathBuf::from(&recorded.path),
    };

    let mut compiler = CompilerCommand::usual(language);
    if which::which(&path).is_ok() {
        compiler.head = vec![path.to_str()?.to_string()];
        // If `path` is a wrapper such as ccache, the real compiler was recorded in front of the flags.
        let wrapped = recorded.flags.iter().take_while(|word| !word.starts_with('-'));
        compiler.head.extend(wrapped.cloned());
    }
    if language != Language::Rust {
        compiler.flags.extend(build.extra_flags.iter().cloned());
    }

    let names_without_folders = compiler.head.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
    compiler.text = names_without_folders.chain(compiler.flags.iter().map(String::as_str)).join(" ");
    Some(compiler)
}

/// Returns clang for C++ at `-O2`, if it is installed.
pub fn installed_clang() -> Option<CompilerCommand> {
    which::which("clang++").ok()?;
    Some(CompilerCommand::parse(Language::Cpp, "clang++ -O2").expect("it is a command"))
}

/// Returns gcc and clang at `-O2`, for each language for which both are installed.
pub fn gcc_and_clang() -> impl Iterator<Item = CompilerCommand> {
    let mut compilers = Vec::new();
    for (language, names) in [(Language::C, ["gcc", "clang"]), (Language::Cpp, ["g++", "clang++"])] {
        if names.iter().all(|name| which::which(name).is_ok()) {
            for name in names {
                compilers
                    .push(CompilerCommand::parse(language, &format!("{name} -O2")).expect("it is a command"));
            }
        }
    }
    compilers.into_iter()
}
