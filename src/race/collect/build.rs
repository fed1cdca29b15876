//! From a source and a compiler to the links that a race loads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::link::{self, AbsentFunction, Linker};
use super::native::{self, EXECUTABLE_CODE, LIBRARY_CODE};
use super::profile::{self, Profile};
use super::source::Source;
use super::toolchain::{Compiler, Toolchain};
use super::{cargo, weigh};
use crate::core::Language;
use crate::race::data::Built;

/// One build of a rival, yet to be made.
pub struct Recipe<'a> {
    pub name: String,
    pub source: &'a Source,
    pub compiler: Compiler,
    /// As the record may show it.
    pub command: String,
    pub is_trained: bool,
}

/// A build's shared libraries, which differ only in where its functions are.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub name: String,
    folder: PathBuf,
    pub(super) count: usize,
}

impl Links {
    /// The numbers go round, for a build that has fewer than its rivals.
    pub fn path(&self, link: usize) -> PathBuf {
        link::path_of(&self.folder, link % self.count)
    }
}

/// Runs a build that counts its own branches.
type Train<'a> = &'a (dyn Fn(&Links) -> Result<()> + Sync);

struct Builder<'a> {
    recipe: &'a Recipe<'a>,
    toolchain: Toolchain,
    /// What links: the rival's own compiler, or for Rust, the system's.
    driver: Toolchain,
    out: &'a Path,
}

/// A build that the user's own linker has accepted.
struct Linked<'a> {
    linker: Linker<'a>,
    library: PathBuf,
    is_library_code: bool,
}

impl Recipe<'_> {
    pub fn add_flag(&mut self, flag: &str) {
        self.compiler.flags.push(flag.into());
        self.command += &format!(" {flag}");
    }

    /// `out` is a new folder. The inner error is the reason that a trained build is skipped.
    pub fn build(&self, out: &Path, links: usize, seed: u64, train: Train) -> Result<Result<(Links, Built)>> {
        fs::create_dir(out)?;
        let failed = || format!("can't build {}", self.name);
        let builder = Builder::new(self, out).with_context(failed)?;
        let linked = match self.is_trained {
            false => Ok(builder.link(&[]).with_context(failed)?),
            true => builder.trained(train)?,
        };
        match linked {
            Ok(linked) => builder.finish(linked, links, seed).with_context(failed).map(Ok),
            Err(reason) => Ok(Err(reason)),
        }
    }
}

impl<'a> Builder<'a> {
    fn new(recipe: &'a Recipe<'a>, out: &'a Path) -> Result<Self> {
        let here = Path::new(".");
        let folder = if recipe.source.is_package() { recipe.source.folder() } else { here };
        let toolchain = Toolchain::find(&recipe.compiler, folder, out)?;
        let driver = match recipe.source.language {
            Language::Rust => Toolchain::find(&Compiler::usual(Language::C), here, out)
                .ok()
                .context("Rust is linked by `cc`, which doesn't run: install gcc")?,
            _ => toolchain.clone(),
        };
        Ok(Self { recipe, toolchain, driver, out })
    }

    fn is_rust(&self) -> bool {
        self.recipe.source.language == Language::Rust
    }

    fn link(&self, flags: &[String]) -> Result<Linked<'_>> {
        match Linked::of(self.compile(flags, false)?, false) {
            Err(error) if !self.is_rust() && !error.is::<AbsentFunction>() => {
                Linked::of(self.compile(flags, true)?, true)
            }
            linked => linked,
        }
    }

    /// rustc has only one kind of code.
    fn compile(&self, flags: &[String], is_library_code: bool) -> Result<Linker<'_>> {
        let (source, toolchain, out) = (self.recipe.source, &self.toolchain, self.out);
        let mut compiled = match source.language {
            Language::Rust if source.is_package() => cargo::package(toolchain, flags, out),
            Language::Rust => native::rust(source, toolchain, flags, out),
            _ => {
                let kind_of_code = if is_library_code { LIBRARY_CODE } else { EXECUTABLE_CODE };
                let flags: Vec<_> =
                    kind_of_code.iter().map(|&flag| flag.into()).chain(flags.to_vec()).collect();
                native::c_or_cpp(source, toolchain, &flags, out)
            }
        }?;
        if flags.iter().any(|flag| flag.starts_with("-Cprofile-generate")) {
            // Nothing else refers to the part of rustc's archive that writes the counts.
            compiled.link_flags.push("-Wl,-u,__llvm_profile_runtime".into());
        }
        Ok(Linker { driver: &self.driver, compiled, out })
    }

    /// The outer error is the rival's own, and the inner one a tool's.
    fn trained(&self, train: Train) -> Result<Result<Linked<'_>>> {
        let counting = Profile::prepare(&self.toolchain, self.out).and_then(|profile| {
            let remedy = "a build that counts its branches failed: install the compiler's profiling library \
                (for clang, `apt install libclang-rt-dev`)";
            Ok((self.link(&profile.flags_to_count()).context(remedy)?, profile))
        });
        let (counting, profile) = match counting {
            Ok(counting) => counting,
            Err(reason) => return Ok(Err(reason)),
        };
        let folder = counting.library.parent().expect("it is in a folder").into();
        train(&Links { name: self.recipe.name.clone(), folder, count: 1 })?;
        let optimise = || {
            let flags = profile.flags_to_use()?;
            // gcc's counts fit only the kind of code that they were taken on.
            let linker = self.compile(&flags, counting.is_library_code)?;
            profile::check_used(&linker.compiled.warnings)?;
            Linked::of(linker, counting.is_library_code)
        };
        Ok(optimise()
            .context("its profile couldn't be used: check that the compiler's own tools are installed"))
    }

    fn finish(
        &self,
        Linked { linker, library, is_library_code }: Linked,
        links: usize,
        seed: u64,
    ) -> Result<(Links, Built)> {
        let Recipe { name, source, command, is_trained, .. } = self.recipe;
        let rustc = match self.is_rust() {
            true => Ok(self.toolchain.clone()),
            false => Toolchain::find(&Compiler::usual(Language::Rust), Path::new("."), self.out),
        };
        let libraries = rustc.and_then(|rustc| rustc.rust_libraries()).ok();
        let lld =
            libraries.as_ref().map(|folder| folder.join("../bin/gcc-ld")).filter(|folder| folder.is_dir());
        let shuffled = lld.and_then(|lld| linker.shuffled(&lld, links, seed).ok());
        let links = shuffled.map_or_else(|| linker.padded(), Ok)?;
        let code_bytes = weigh::code_bytes(&library, libraries.as_deref().filter(|_| self.is_rust()));
        let built = Built {
            language: source.language,
            hash: weigh::hash(&source.files, &linker.compiled.dependency_lists, self.out),
            command: command.clone(),
            compiler: self.toolchain.version().into(),
            is_package: source.is_package(),
            is_trained: *is_trained,
            is_library_code,
            links,
            is_shuffled: shuffled.is_some(),
            code_bytes: code_bytes.map_err(|error| error.to_string()).into(),
        };
        Ok((Links { name: name.clone(), folder: self.out.into(), count: links }, built))
    }
}

impl<'a> Linked<'a> {
    fn of(mut linker: Linker<'a>, is_library_code: bool) -> Result<Self> {
        Ok(Self { library: linker.first()?, linker, is_library_code })
    }
}
