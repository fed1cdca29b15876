//! Links a compiled rival many times, since where its functions fall can matter more than what they do.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow};
use itertools::Itertools;
use rayon::prelude::*;

use super::native::Compiled;
use super::toolchain::{Toolchain, run};
use crate::core::listed;

/// Padding can only move all the functions together, so more of these would show nothing new.
const PADDED_LINKS: usize = 16;
/// A cache line, and the usual alignment of a function.
const PADDING_STEP: usize = 64 + 16;
/// The one symbol that a link exports, so that no other can be shared or replaced. It holds the addresses
/// of [`FUNCTIONS`], which works even if the user's flags hide those.
pub const TABLE: &str = "vb_rival";
const FUNCTIONS: [&str; 2] = ["race_setup", "race_run"];

pub fn path_of(folder: &Path, link: usize) -> PathBuf {
    folder.join(format!("{link}.so"))
}

pub struct Linker<'a> {
    /// A C or C++ compiler.
    pub driver: &'a Toolchain,
    pub compiled: Compiled,
    pub out: &'a Path,
}

impl Linker<'_> {
    /// Links as the user's own command would. If that optimises, the later links start from its machine code.
    pub fn first(&mut self) -> Result<PathBuf> {
        fs::write(self.out.join("exports"), format!("{{ global: {TABLE}; local: *; }};"))?;
        let folder = tempfile::tempdir_in(self.out)?.keep();
        let uses_lto =
            self.compiled.link_flags.iter().rfind(|flag| flag.starts_with("-flto") || *flag == "-fno-lto");
        let keeping = match uses_lto {
            Some(flag) if flag != "-fno-lto" && self.driver.is_llvm() => Some("-Wl,-plugin-opt=save-temps"),
            Some(flag) if flag != "-fno-lto" => Some("-save-temps"),
            _ => None,
        };
        let library = path_of(&folder, 0);
        self.link(&self.table(0)?, keeping.as_slice(), &library).map_err(naming_absent_functions)?;

        let kept: Vec<_> = fs::read_dir(&folder)?.map_ok(|entry| entry.path()).try_collect()?;
        let is_machine_code = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".ltrans.o") || name.ends_with(".debug.temp.o") || name.contains(".lto.o")
        };
        let optimised = kept.into_iter().filter(is_machine_code).sorted().collect_vec();
        if !optimised.is_empty() {
            self.compiled.objects = optimised;
            self.compiled.link_flags.push("-fno-lto".into());
        }
        Ok(library)
    }

    /// `lld` is the folder of rustc's linker. Returns the number of links.
    pub fn shuffled(&self, lld: &Path, links: usize, seed: u64) -> Result<usize> {
        let (table, folder) = (self.table(0)?, format!("-B{}", lld.display()));
        // lld takes 0 to mean a new order every time.
        let first_seed = fastrand::Rng::with_seed(seed).usize(1..1 << 30);
        let link = |index: usize| {
            let shuffle = format!(
                "-Wl,--shuffle-sections=*={0},--randomize-section-padding={0},--threads=1",
                first_seed + index
            );
            self.link(&table, &[&folder, "-fuse-ld=lld", &shuffle], &path_of(self.out, index))
        };
        (0..links).into_par_iter().try_for_each(link).map(|()| links)
    }

    /// As [`Linker::shuffled`], for any linker.
    pub fn padded(&self) -> Result<usize> {
        let link = |index| self.link(&self.table(index * PADDING_STEP)?, &[], &path_of(self.out, index));
        (0..PADDED_LINKS).into_par_iter().try_for_each(link).map(|()| PADDED_LINKS)
    }

    /// An object with the table, and with padding in the section that linkers put first.
    fn table(&self, padding: usize) -> Result<PathBuf> {
        let source = self.out.join(format!("table-{padding}.s"));
        let lines = [
            format!(".section .text.unlikely,\"ax\",%progbits\npadding: .fill {padding}, 1, 0"),
            format!(".data\n.p2align 3\n.globl {TABLE}\n{TABLE}: .quad {}, padding", FUNCTIONS.join(", ")),
            ".section .note.GNU-stack,\"\",%progbits\n".into(),
        ];
        fs::write(&source, lines.join("\n"))?;
        let object = source.with_extension("o");
        run(self.driver.bare().arg("-c").arg(&source).arg("-o").arg(&object))?;
        Ok(object)
    }

    fn link(&self, table: &Path, flags: &[&str], library: &Path) -> Result<()> {
        let mut command = self.driver.bare();
        // A library that the user's flags name must follow the objects that need it.
        command.arg(table).args(&self.compiled.objects).args(&self.compiled.link_flags).args(flags);
        command.args(["-shared", "-Wl,--gc-sections,--strip-debug,-z,defs,-z,now", "-Xlinker"]);
        command.arg(format!("--version-script={}", self.out.join("exports").display()));
        run(command.arg("-o").arg(library)).map(drop)
    }
}

#[derive(Debug)]
pub struct AbsentFunction(String);

impl std::fmt::Display for AbsentFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "it doesn't export {}. A rival defines race_setup and race_run: not static, with extern \"C\" in C++, \
             and as #[unsafe(no_mangle)] pub extern \"C\" fn in Rust",
            self.0
        )
    }
}

fn naming_absent_functions(error: Error) -> Error {
    let complaint = error.to_string();
    let undefined = complaint.lines().filter_map(|line| Some(line.split_once("undefined")?.1));
    let words =
        undefined.flat_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_')).collect_vec();
    match listed(FUNCTIONS.iter().filter(|function| words.contains(function))) {
        absent if absent.is_empty() => error,
        absent => anyhow!(AbsentFunction(absent)),
    }
}
