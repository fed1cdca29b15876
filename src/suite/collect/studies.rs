//! The studies: races between programs that the suite brings with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use strum::IntoEnumIterator;
use tempfile::TempDir;

use super::programs::{Lineup, Program, lineup};
use crate::built::{RACE_DRIVER, this_build};
use crate::suite::data::Variant;
use vtable_core::{Language, Machine};
use vtable_race::collect::{Compiler, Recipe, Request, Source, Starters, Terms, recipes};
use vtable_system::{Progress, scratch};
use vtable_timing::data::Parameter;
use vtable_timing::schedule::Plan;

/// clang 14 would take C++14, which has no `std::variant`.
const STANDARD: &str = "-std=c++17";

const TOO_QUICK: &str = "--quick leaves the studies out: run without it, or use `vtable-bench study`";

/// The part of a variant that is to be run.
pub struct Part {
    variant: Variant,
    pub lineup: Lineup,
    sizes: Vec<u64>,
}

pub struct Studies {
    pub parts: Vec<Part>,
    pub compilers: Vec<Compiler>,
    pub pgo: bool,
    pub timeout: Duration,
    pub seed: u64,
}

impl Part {
    /// With no `sizes`, it has its own.
    pub fn whole(variant: Variant, sizes: &[u64]) -> Self {
        let lineup = lineup(variant);
        Self { variant, sizes: if sizes.is_empty() { lineup.sizes } else { sizes }.into(), lineup }
    }

    /// What the claims need.
    pub fn of_main_job() -> impl Iterator<Item = Self> {
        Variant::iter().filter_map(|variant| {
            let mut part = Self::whole(variant, &[]);
            part.lineup.programs.retain(|program| part.lineup.deciding.contains(&program.design));
            (!part.lineup.programs.is_empty()).then_some(part)
        })
    }

    /// Its scenarios, as a quick run has them.
    pub fn left_out(&self) -> Vec<Plan<Starters>> {
        self.unmeasured(TOO_QUICK)
    }

    fn unmeasured(&self, reason: &str) -> Vec<Plan<Starters>> {
        self.named(self.sizes.iter().map(|&size| Starters::unmeasured(size, reason)).collect())
    }

    fn named(&self, mut plans: Vec<Plan<Starters>>) -> Vec<Plan<Starters>> {
        for (Plan { scenario, .. }, &size) in plans.iter_mut().zip(&self.sizes) {
            (scenario.name, scenario.description) = (self.variant.to_string(), self.variant.at(size));
            scenario.make_step(Parameter::Objects, size as f64);
        }
        plans
    }
}

impl Studies {
    pub fn left_out(&self) -> Vec<Plan<Starters>> {
        self.parts.iter().flat_map(Part::left_out).collect()
    }

    /// The plans, and the folders that hold their links.
    pub fn build(
        &self,
        machine: &Machine,
        progress: &Progress,
    ) -> Result<(Vec<TempDir>, Vec<Plan<Starters>>)> {
        if !self.parts.is_empty() {
            progress.stage("building the studies".into(), self.parts.len());
        }
        let prepare = |part| (part, self.prepare(part, machine));
        let prepared: Vec<_> = self.parts.par_iter().map(prepare).inspect(|_| progress.step()).collect();
        let (mut folders, mut plans) = (Vec::new(), Vec::new());
        for (part, prepared) in prepared {
            match prepared {
                Ok((folder, prepared)) => {
                    folders.push(folder);
                    plans.extend(prepared);
                }
                Err(error) => plans.extend(part.unmeasured(&format!("{error:#}"))),
            }
        }
        Ok((folders, plans))
    }

    fn prepare(&self, part: &Part, machine: &Machine) -> Result<(TempDir, Vec<Plan<Starters>>)> {
        ensure!(cfg!(target_os = "linux"), "a study needs Linux, and its linkers");
        let (folder, programs) = (scratch::folder()?, &part.lineup.programs);
        let source = |program: &Program| Source::find(&program.write(folder.path())?);
        let sources: Vec<_> = programs.iter().map(source).try_collect().map_err(scratch::or_lack_of_room)?;
        let race = Request {
            driver: RACE_DRIVER,
            recipes: programs.iter().zip(&sources).flat_map(|each| self.recipes(each)).collect(),
            sizes: part.sizes.clone(),
            timeout: self.timeout,
            seed: self.seed,
            // A study has several times a race's builds and sizes, and must end within a minute.
            terms: Terms {
                links: part.lineup.links,
                time_for_a_size: part.lineup.time_for_a_size,
                longest_simulated: Duration::from_millis(10),
                longest_traced: Duration::from_micros(15),
                is_study: true,
            },
        };
        let heats = race.prepare(folder.path(), machine, &Progress::hidden())?.heats;
        let mut plans = heats.into_iter().map(|heat| heat.plan).collect_vec();
        for plan in plans.iter_mut().filter(|plan| plan.scenario.rivals.is_empty()) {
            plan.forgo(plan.scenario.skipped.iter().map(|each| &each.reason).unique().join("; "));
        }
        Ok((folder, part.named(plans)))
    }

    fn recipes<'a>(&self, (program, source): (&Program, &'a Source)) -> Vec<Recipe<'a>> {
        let mut recipes = recipes(std::slice::from_ref(source), &self.compilers, self.pgo);
        let is_trained = program.rebuild.is_some_and(|rebuild| rebuild.is_trained);
        recipes.retain(|recipe| !(is_trained && recipe.is_trained));
        for recipe in &mut recipes {
            let has_standard = recipe.compiler.flags.iter().any(|flag| flag.starts_with("-std="));
            let standard = (program.language == Language::Cpp && !has_standard).then_some(STANDARD);
            let lto = program.rebuild.and_then(|rebuild| rebuild.lto);
            standard.into_iter().chain(lto).for_each(|flag| recipe.add_flag(flag));
            recipe.is_trained |= is_trained;
        }
        recipes
    }
}

/// Those that built the suite and are still there, with a race's usual flags and the user's extra ones.
pub fn own_compilers() -> Vec<Compiler> {
    let build = this_build();
    let compiler = |language: Language| {
        let own = build.compilers.iter().find(|own| own.language == language.to_string())?;
        let path = match own.path.strip_prefix("~/") {
            Some(rest) => std::env::home_dir()?.join(rest),
            None => PathBuf::from(&own.path),
        };
        let mut compiler = Compiler::usual(language);
        if which::which(&path).is_ok() {
            // A wrapper such as ccache has the compiler as its first word.
            let wrapped = own.flags.iter().take_while(|word| !word.starts_with('-')).cloned();
            compiler.head = [path.to_str()?.into()].into_iter().chain(wrapped).collect();
        }
        compiler.flags.extend(build.extra_flags.iter().filter(|_| language != Language::Rust).cloned());
        let names = compiler.head.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
        compiler.text = names.chain(compiler.flags.iter().map(String::as_str)).join(" ");
        Some(compiler)
    };
    [Language::C, Language::Cpp, Language::Rust].into_iter().filter_map(compiler).collect()
}

/// gcc and clang, for each language that both are installed for.
pub fn both_compilers() -> impl Iterator<Item = Compiler> {
    let pairs = [(Language::C, ["gcc", "clang"]), (Language::Cpp, ["g++", "clang++"])].into_iter();
    pairs.filter(|(_, names)| names.iter().all(|name| which::which(name).is_ok())).flat_map(
        |(language, names)| {
            names.map(|name| Compiler::parse(language, &format!("{name} -O2")).expect("it is a command"))
        },
    )
}
