//! From a source and a compiler to the executables that a race runs.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use iced_x86::Mnemonic;
use itertools::Itertools;

use super::cargo::Package;
use super::hash::hash;
use super::link::{Compiled, Driver, Links, lld_folder, with_remedy};
use super::native::Native;
use super::profile::{self, Profile};
use super::rust::RustFile;
use super::source::Source;
use super::terms::Terms;
use super::toolchain::{Compiler, Toolchain};
use crate::data::Built;
use vtable_binary::{Executable, decode};
use vtable_core::{Language, Reading};
use vtable_stats::listed;

/// The size of an empty rival, by the command that builds it. With LTO, that takes rustc seconds.
type EmptyBytes = HashMap<Vec<String>, Arc<OnceLock<Option<u64>>>>;
static EMPTY_BYTES: LazyLock<Mutex<EmptyBytes>> = LazyLock::new(Mutex::default);

/// One build of a rival, yet to be made.
pub struct Recipe<'a> {
    pub name: String,
    pub source: &'a Source,
    pub compiler: Compiler,
    /// As the record may show it.
    pub command: String,
    pub is_trained: bool,
}

/// Runs a program that counts its own branches.
type Train<'a> = &'a (dyn Fn(&Path) -> Result<()> + Sync);

enum Project<'a> {
    /// With the files that are compiled.
    Native(Native<'a>, Vec<PathBuf>),
    Rust(RustFile<'a>),
    Package(Package<'a>),
}

struct Builder<'a> {
    recipe: &'a Recipe<'a>,
    toolchain: &'a Toolchain,
    project: Project<'a>,
    terms: Terms,
    out: &'a Path,
}

impl Recipe<'_> {
    pub fn add_flag(&mut self, flag: &str) {
        self.compiler.flags.push(flag.into());
        self.command += &format!(" {flag}");
        self.compiler.text += &format!(" {flag}");
    }

    /// `out` is a new folder. The inner error is the reason that a trained build is skipped.
    pub fn build(
        &self,
        out: &Path,
        driver: Driver,
        terms: Terms,
        seed: u64,
        train: Train,
    ) -> Result<Result<(Links, Built)>> {
        fs::create_dir(out)?;
        let failed = || format!("can't build {}", self.name);
        let folder = if self.source.is_package() { self.source.folder() } else { Path::new(".") };
        let toolchain = Toolchain::find(&self.compiler, folder, out).with_context(failed)?;
        let builder = Builder::new(self, &toolchain, driver, terms, out).with_context(failed)?;
        let built = match self.is_trained {
            false => Ok(builder.plain().with_context(failed)?),
            true => builder.trained(train)?,
        };
        match built {
            Ok((compiled, empty_bytes)) => {
                builder.finish(compiled, empty_bytes, seed).with_context(failed).map(Ok)
            }
            Err(reason) => Ok(Err(reason)),
        }
    }
}

impl<'a> Builder<'a> {
    fn new(
        recipe: &'a Recipe<'a>,
        toolchain: &'a Toolchain,
        driver: Driver,
        terms: Terms,
        out: &'a Path,
    ) -> Result<Self> {
        let source = recipe.source;
        let project = match source.language {
            Language::Rust if source.is_package() => {
                Project::Package(Package::open(toolchain, driver, !terms.is_study, out)?)
            }
            Language::Rust => Project::Rust(RustFile::open(&source.path, toolchain, driver, out)?),
            Language::C | Language::Cpp => {
                let native = Native { source, toolchain, driver };
                let files =
                    source.files.iter().filter(|file| !native.is_other_program(file, out)).cloned().collect();
                Project::Native(native, files)
            }
        };
        Ok(Self { recipe, toolchain, project, terms, out })
    }

    fn compile(&self, flags: &[String]) -> Result<Compiled> {
        let compiled = match &self.project {
            Project::Native(native, files) => native.build(files, flags, self.out),
            Project::Rust(file) => file.build(flags, self.out),
            Project::Package(package) => package.build(flags),
        };
        compiled.map_err(with_remedy).map_err(|error| match listed(self.left_out()) {
            names if names.is_empty() => error,
            names => error.context(format!("without its files that define main ({names})")),
        })
    }

    fn files(&self) -> &[PathBuf] {
        if let Project::Native(_, files) = &self.project { files } else { &self.recipe.source.files }
    }

    fn left_out(&self) -> Vec<String> {
        let others = self.recipe.source.files.iter().filter(|file| !self.files().contains(file));
        others.filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned())).collect()
    }

    /// With the size of an empty rival.
    fn plain(&self) -> Result<(Compiled, Option<u64>)> {
        let (compiled, returns_64_bits) = match &self.project {
            _ if self.terms.is_study => (self.compile(&[])?, None),
            Project::Native(..) => {
                let compiled = self.compile(&["-g".into()])?;
                let program = Executable::open(&compiled.program)?;
                (compiled, program.returns_64_bit_integer("race_run"))
            }
            Project::Rust(file) => (self.compile(&[])?, file.returns_64_bits(&self.folder("outline")?)),
            Project::Package(package) => {
                let returns_64_bits = package.returns_64_bits();
                (self.compile(&[])?, returns_64_bits)
            }
        };
        ensure!(
            returns_64_bits != Some(false),
            "its race_run doesn't return a 64-bit integer, so it has no checksum to compare: return a uint64_t, or in \
             Rust a u64. For a floating-point result, return its bits"
        );
        Ok((compiled, self.empty_bytes(&[])))
    }

    /// As `plain`. The outer error is the rival's own, and the inner one a tool's.
    fn trained(&self, train: Train) -> Result<Result<(Compiled, Option<u64>)>> {
        let counting = Profile::prepare(self.toolchain, self.out).and_then(|profile| {
            let remedy = "a build that counts its branches failed: install the compiler's profiling library \
                (for clang, `apt install libclang-rt-dev`)";
            let (linker, program) =
                (self.compile(&profile.flags_to_count()).context(remedy)?.linker, self.out.join("counting"));
            linker.link(None, &[], &program).context(remedy)?;
            Ok((program, profile))
        });
        let (counting, profile) = match counting {
            Ok(counting) => counting,
            Err(reason) => return Ok(Err(reason)),
        };
        profile.forget();
        train(&counting)?;
        let optimise = || {
            let flags = profile.flags_to_use()?;
            let compiled = self.compile(&flags)?;
            profile::check_used(&compiled.warnings)?;
            anyhow::Ok((compiled, self.empty_bytes(&flags)))
        };
        Ok(optimise()
            .context("its profile couldn't be used: check that the compiler's own tools are installed"))
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.out.join(name);
        Ok(fs::create_dir(&folder).map(|()| folder)?)
    }

    /// A package needs the `flags` that its dependencies were built with.
    fn empty_bytes(&self, flags: &[String]) -> Option<u64> {
        let weigh = || {
            let out = self.folder("empty").ok()?;
            let program = match &self.project {
                Project::Native(native, _) => native.empty(&out),
                Project::Rust(file) => file.empty(&out),
                Project::Package(package) => package.empty(flags, &out),
            };
            Some(Executable::open(&program.ok()?).ok()?.loaded_bytes())
        };
        if self.recipe.source.is_package() {
            return weigh();
        }
        let Compiler { head, flags, .. } = &self.recipe.compiler;
        let known = EMPTY_BYTES.lock().ok()?.entry([&head[..], flags].concat()).or_default().clone();
        *known.get_or_init(weigh)
    }

    fn finish(&self, compiled: Compiled, empty_bytes: Option<u64>, seed: u64) -> Result<(Links, Built)> {
        let Recipe { name, source, command, is_trained, .. } = self.recipe;
        let rustc = match source.language {
            Language::Rust => Ok(self.toolchain.clone()),
            _ => Toolchain::find(&Compiler::usual(Language::Rust), Path::new("."), self.out),
        };
        let links = Links::new(name, compiled.linker, lld_folder(rustc), seed, self.terms.links, self.out);
        links.make(0)?;

        let program = Executable::open(&compiled.program)?;
        let built = Built {
            language: source.language,
            hash: hash(self.files(), &compiled.dependency_lists, self.out),
            command: command.clone(),
            compiler: self.toolchain.version().into(),
            is_package: source.is_package(),
            is_trained: *is_trained,
            is_library_code: None,
            caveat: None,
            left_out: self.left_out(),
            links: links.count(),
            is_shuffled: links.is_shuffled(),
            code_bytes: match empty_bytes {
                Some(empty) => Reading::Measured(program.loaded_bytes().saturating_sub(empty)),
                None => Reading::Missing("its command can't build an empty rival to compare with".into()),
            },
            keeps_indirect_call: keeps_indirect_call(&program),
        };
        Ok((links, built))
    }
}

/// A compiler that guesses a call's target keeps the call for a wrong guess, often in `race_run.cold`.
fn keeps_indirect_call(program: &Executable) -> Option<bool> {
    let mut parts = program.symbols();
    parts.retain(|each| cfg!(target_arch = "x86_64") && each.mangled.split('.').next() == Some("race_run"));
    let code = parts.iter().filter_map(|part| {
        Some(decode(program.code_from(part.address)?.get(..part.size as usize)?, part.address))
    });
    let calls = code.flatten().filter(|each| each.mnemonic() == Mnemonic::Call).collect_vec();
    // A call through a fixed address is to an import.
    let has_one = calls.iter().any(|call| call.is_call_near_indirect() && !call.is_ip_rel_memory_operand());
    (has_one || calls.is_empty() && !parts.is_empty()).then_some(has_one)
}
