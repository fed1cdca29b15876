//! Builds one rival from its source, and describes the build for the record.
//!
//! The rival is compiled once, by the user's own command, in the way that its kind of source needs (`native`, `rust` or
//! `cargo`). That gives an executable, and a link command from which `link` makes the many link orders.
//!
//! A *trained* build uses profile-guided optimisation (PGO), and so is compiled twice. The first build counts its own
//! branches while it runs, and the second is optimised with those counts. If the tools for that are missing, the
//! trained build is skipped, and the race goes on without it.
//!
//! Every executable also holds the driver and its language's runtime. So an empty rival is built by the same command,
//! and its size is subtracted from the rival's.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use vtable_binary::{Executable, InstructionClass, TargetSource};
use vtable_core::{Language, Reading};
use vtable_stats::join_with_and;

use super::cargo::Package;
use super::hash::hash;
use super::link::{CompilerOutput, Driver, LinkOrders, lld_folder, with_remedy};
use super::native::Native;
use super::pgo::{self, PgoProfile};
use super::rules::RaceRules;
use super::rust::RustFile;
use super::source::RivalSource;
use super::toolchain::{CompilerCommand, Toolchain};
use crate::data::RivalBuild;

/// The size of an empty rival, for each command that builds one. It is cached because, with LTO, rustc takes seconds.
type EmptyBytes = HashMap<Vec<String>, Arc<OnceLock<Option<u64>>>>;
static EMPTY_BYTES: LazyLock<Mutex<EmptyBytes>> = LazyLock::new(Mutex::default);

/// The plan for one build of a rival: its source, and the command that is to compile it.
pub struct RivalRecipe<'a> {
    pub name: String,
    pub source: &'a RivalSource,
    pub compiler: CompilerCommand,
    /// The compiler's command as the record may show it, without the user's folders and secrets.
    pub command: String,
    /// Whether the build uses profile-guided optimisation.
    pub is_trained: bool,
}

/// A function that runs the instrumented program at a path, so that the program writes its profile.
type Train<'a> = &'a (dyn Fn(&Path) -> Result<()> + Sync);

/// A rival's source, opened for the kind of build that it needs.
enum OpenedSource<'a> {
    /// C or C++, with those of the source's files that are to be compiled.
    Native(Native<'a>, Vec<PathBuf>),
    Rust(RustFile<'a>),
    Package(Package<'a>),
}

struct RivalBuilder<'a> {
    recipe: &'a RivalRecipe<'a>,
    toolchain: &'a Toolchain,
    project: OpenedSource<'a>,
    rules: RaceRules,
    /// The folder that holds all the files of this build.
    out: &'a Path,
}

impl RivalRecipe<'_> {
    pub fn add_flag(&mut self, flag: &str) {
        self.compiler.flags.push(flag.into());
        self.command += &format!(" {flag}");
        self.compiler.text += &format!(" {flag}");
    }

    /// Builds the rival in `out`, which is a new folder.
    ///
    /// The outer error is a failed build. The inner one is the reason that a trained build has to be skipped.
    pub fn build(
        &self,
        out: &Path,
        driver: Driver,
        rules: RaceRules,
        seed: u64,
        train: Train,
    ) -> Result<Result<(LinkOrders, RivalBuild)>> {
        fs::create_dir(out)?;
        let failed = || format!("can't build {}", self.name);
        let folder = if self.source.is_package() { self.source.folder() } else { Path::new(".") };
        let toolchain = Toolchain::find(&self.compiler, folder, out).with_context(failed)?;
        let builder = RivalBuilder::new(self, &toolchain, driver, rules, out).with_context(failed)?;
        let built = if self.is_trained {
            builder.build_trained(train)?
        } else {
            Ok(builder.build_plain().with_context(failed)?)
        };
        match built {
            Ok((compiled, empty_bytes)) => {
                builder.finish(compiled, empty_bytes, seed).with_context(failed).map(Ok)
            }
            Err(reason) => Ok(Err(reason)),
        }
    }
}

impl<'a> RivalBuilder<'a> {
    fn new(
        recipe: &'a RivalRecipe<'a>,
        toolchain: &'a Toolchain,
        driver: Driver,
        rules: RaceRules,
        out: &'a Path,
    ) -> Result<Self> {
        let source = recipe.source;
        let project = match source.language {
            Language::Rust if source.is_package() => {
                OpenedSource::Package(Package::open(toolchain, driver, !rules.is_study, out)?)
            }
            Language::Rust => OpenedSource::Rust(RustFile::open(&source.path, toolchain, driver, out)?),
            Language::C | Language::Cpp => {
                let native = Native { source, toolchain, driver };
                let files =
                    source.files.iter().filter(|file| !native.is_other_program(file, out)).cloned().collect();
                OpenedSource::Native(native, files)
            }
        };
        Ok(Self { recipe, toolchain, project, rules, out })
    }

    /// Compiles and links the rival, with `flags` after the user's own.
    fn compile(&self, flags: &[String]) -> Result<CompilerOutput> {
        let compiled = match &self.project {
            OpenedSource::Native(native, files) => native.build(files, flags, self.out),
            OpenedSource::Rust(file) => file.build(flags, self.out),
            OpenedSource::Package(package) => package.build(flags),
        };
        compiled.map_err(with_remedy).map_err(|error| match join_with_and(self.left_out()) {
            names if names.is_empty() => error,
            names => {
                error.context(format!("the build left out the files that define main ({names}), and failed"))
            }
        })
    }

    fn files(&self) -> &[PathBuf] {
        if let OpenedSource::Native(_, files) = &self.project { files } else { &self.recipe.source.files }
    }

    /// Returns the names of the source's files that aren't compiled, because they are programs of their own.
    fn left_out(&self) -> Vec<String> {
        let others = self.recipe.source.files.iter().filter(|file| !self.files().contains(file));
        others.filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned())).collect()
    }

    /// Builds the rival without PGO, and checks the return type of its `race_run`. Also returns the size of an empty
    /// rival.
    fn build_plain(&self) -> Result<(CompilerOutput, Option<u64>)> {
        let (compiled, returns_64_bits) = match &self.project {
            _ if self.rules.is_study => (self.compile(&[])?, None),
            OpenedSource::Native(..) => {
                let compiled = self.compile(&["-g".into()])?;
                let program = Executable::open(&compiled.program)?;
                (compiled, program.returns_64_bit_integer("race_run"))
            }
            OpenedSource::Rust(file) => (self.compile(&[])?, file.returns_64_bits(&self.folder("outline")?)),
            OpenedSource::Package(package) => {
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

    /// Builds the rival with PGO. Also returns the size of an empty rival.
    ///
    /// The outer error is a failure of the rival itself during its training, and the inner one is a failure of a tool.
    fn build_trained(&self, train: Train) -> Result<Result<(CompilerOutput, Option<u64>)>> {
        let instrumented = PgoProfile::prepare(self.toolchain, self.out).and_then(|profile| {
            let remedy = "the instrumented build for PGO failed: install the compiler's profiling library \
                (for clang, `apt install libclang-rt-dev`)";
            let compiled = self.compile(&profile.instrumentation_flags()).context(remedy)?;
            let program = self.out.join("counting");
            compiled.linker.link(None, &[], &program).context(remedy)?;
            Ok((program, profile))
        });
        let (program, profile) = match instrumented {
            Ok(instrumented) => instrumented,
            Err(reason) => return Ok(Err(reason)),
        };

        profile.discard_counts();
        train(&program)?;

        let optimise = || {
            let flags = profile.merge_and_get_flags()?;
            let compiled = self.compile(&flags)?;
            pgo::check_used(&compiled.warnings)?;
            anyhow::Ok((compiled, self.empty_bytes(&flags)))
        };
        let remedy = "the profile from the PGO training run couldn't be used: check that the compiler's \
            profiling tools are installed";
        Ok(optimise().context(remedy))
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.out.join(name);
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// Returns the size of an empty rival from the same command, if one can be built. A package needs the `flags` that
    /// its dependencies were built with.
    fn empty_bytes(&self, flags: &[String]) -> Option<u64> {
        let weigh = || {
            let out = self.folder("empty").ok()?;
            let program = match &self.project {
                OpenedSource::Native(native, _) => native.empty(&out),
                OpenedSource::Rust(file) => file.empty(&out),
                OpenedSource::Package(package) => package.empty(flags, &out),
            };
            Some(Executable::open(&program.ok()?).ok()?.loaded_bytes())
        };
        if self.recipe.source.is_package() {
            return weigh();
        }
        let CompilerCommand { head, flags, .. } = &self.recipe.compiler;
        let known = EMPTY_BYTES.lock().ok()?.entry([&head[..], flags].concat()).or_default().clone();
        *known.get_or_init(weigh)
    }

    /// Makes the first link order, and describes the build.
    fn finish(
        &self,
        compiled: CompilerOutput,
        empty_bytes: Option<u64>,
        seed: u64,
    ) -> Result<(LinkOrders, RivalBuild)> {
        let RivalRecipe { name, source, command, is_trained, .. } = self.recipe;
        let rustc = match source.language {
            Language::Rust => Ok(self.toolchain.clone()),
            _ => Toolchain::find(&CompilerCommand::usual(Language::Rust), Path::new("."), self.out),
        };
        let link_orders =
            LinkOrders::new(name, compiled.linker, lld_folder(rustc), seed, self.rules.link_orders, self.out);
        link_orders.make(0)?;

        let program = Executable::open(&compiled.program)?;
        let built = RivalBuild {
            language: source.language,
            hash: hash(self.files(), &compiled.dependency_lists, self.out),
            command: command.clone(),
            compiler: self.toolchain.version().into(),
            is_package: source.is_package(),
            is_trained: *is_trained,
            is_library_code: None,
            caveat: None,
            left_out: self.left_out(),
            max_link_orders: link_orders.count(),
            is_shuffled: link_orders.is_shuffled(),
            code_bytes: match empty_bytes {
                Some(empty) => Reading::Measured(program.loaded_bytes().saturating_sub(empty)),
                None => Reading::Missing(
                    "the compiler command couldn't build the empty program whose size is subtracted".into(),
                ),
            },
            keeps_indirect_call: keeps_indirect_call(&program),
        };
        Ok((link_orders, built))
    }
}

/// Whether `race_run` still makes a dynamic call, or `None` if its own code doesn't tell.
///
/// It doesn't tell if it makes only fixed calls, since any of those may lead to a dynamic one. A compiler that guesses
/// a call's target keeps the call for a wrong guess, often in `race_run.cold`, so such parts are read too.
fn keeps_indirect_call(program: &Executable) -> Option<bool> {
    let processor = program.processor()?;
    let mut parts = program.symbols();
    parts.retain(|symbol| symbol.mangled.split('.').next() == Some("race_run"));
    if parts.is_empty() {
        return None;
    }

    let mut has_fixed_call = false;
    for part in parts {
        let Some(code) = program.code_from(part.address).and_then(|code| code.get(..part.size as usize))
        else {
            continue;
        };
        let instructions = processor.instructions(code, part.address);
        for call in instructions.filter(|instruction| instruction.class == InstructionClass::Call) {
            match call.indirect_target {
                Some(TargetSource::Computed | TargetSource::BehindPointer) => return Some(true),
                // A call through a word at a fixed address is to an import.
                Some(TargetSource::StaticWord(_)) | None => has_fixed_call = true,
            }
        }
    }
    if has_fixed_call { None } else { Some(false) }
}
