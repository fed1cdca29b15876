//! Profile-guided optimisation (PGO), as gcc does it and as clang and rustc do.
//!
//! A rival is built with instrumentation, run on the race's own work (the *training*), and then built again with the
//! profile. The instrumented build writes its counts when it exits. gcc reads those `.gcda` files as they are. LLVM's
//! `.profraw` files must first be merged by `llvm-profdata`. A compiler only warns of a profile that it can't use, so
//! its warnings are checked. Otherwise a build that had no profile could be timed and reported as one with PGO.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use vtable_core::Language;
use walkdir::{DirEntry, WalkDir};

use super::toolchain::{Toolchain, run};

const MERGED: &str = "merged.profdata";
/// The phrases with which compilers warn of a profile that they can't use.
const SIGNS_OF_AN_UNUSED_PROFILE: [&str; 5] =
    ["missing-profile", "coverage-mismatch", "hash mismatch", "profile-instr", MERGED];

/// The profile of one rival's build, and the tools that make it.
pub struct PgoProfile<'a> {
    toolchain: &'a Toolchain,
    /// The path of `llvm-profdata`. It is `None` for gcc, which reads its counts as they are written, beside each
    /// object.
    merger: Option<PathBuf>,
    /// The folder that holds all the files of this build, including the counts.
    out: &'a Path,
}

impl<'a> PgoProfile<'a> {
    /// Finds the tools that the compiler needs for PGO. The error says how to install one that is missing.
    pub fn prepare(toolchain: &'a Toolchain, out: &'a Path) -> Result<Self> {
        Ok(Self { toolchain, merger: toolchain.is_llvm().then(|| merger(toolchain)).transpose()?, out })
    }

    fn llvm_flag(&self, verb: &str, file: &str) -> Vec<String> {
        let prefix = if self.toolchain.compiler.language == Language::Rust { "-C" } else { "-f" };
        vec![format!("{prefix}profile-{verb}={}", self.out.join(file).display())]
    }

    /// Returns the compiler's flags for the instrumented build.
    pub fn instrumentation_flags(&self) -> Vec<String> {
        if self.merger.is_some() {
            self.llvm_flag("generate", "counts")
        } else {
            vec!["-fprofile-generate".into()]
        }
    }

    /// Deletes the counts that were written before the training. A Cargo package's build scripts are instrumented too,
    /// and write counts when they run during the build.
    pub fn discard_counts(&self) {
        // The folder exists only if a build script has run.
        let _ = std::fs::remove_dir_all(self.out.join("counts"));
    }

    /// Gathers the counts that the training wrote, and returns the flags with which the compiler uses them.
    pub fn merge_and_get_flags(&self) -> Result<Vec<String>> {
        let is_counts =
            |file: &PathBuf| file.extension().is_some_and(|ending| ending == "gcda" || ending == "profraw");
        let counts = WalkDir::new(self.out)
            .max_depth(2)
            .into_iter()
            .flatten()
            .map(DirEntry::into_path)
            .filter(is_counts)
            .collect_vec();
        ensure!(!counts.is_empty(), "the training run wrote no profile data");
        let Some(merger) = &self.merger else {
            return Ok(vec!["-fprofile-use".into(), "-Wmissing-profile".into()]);
        };
        let merged = self.out.join(MERGED);
        run(self.toolchain.tool(merger).arg("merge").args(counts).arg("-o").arg(&merged))?;
        // `race_run` is the rival's timed function, so a profile without it would optimise nothing that matters.
        let shown = run(self.toolchain.tool(merger).args(["show", "--function=race_run"]).arg(merged))?;
        ensure!(shown.printed.contains("race_run"), "the profile has no data for race_run");
        Ok(self.llvm_flag("use", MERGED))
    }
}

/// Fails if the compiler's warnings show that it didn't use the profile.
pub fn check_used(warnings: &str) -> Result<()> {
    let sign =
        warnings.lines().find(|line| SIGNS_OF_AN_UNUSED_PROFILE.iter().any(|sign| line.contains(sign)));
    ensure!(sign.is_none(), "the compiler didn't use the profile: {}", sign.unwrap_or_default());
    Ok(())
}

/// Finds the `llvm-profdata` of the compiler's own LLVM, since the format changes from one version to the next.
fn merger(toolchain: &Toolchain) -> Result<PathBuf> {
    const TOOL: &str = "llvm-profdata";
    let version = llvm_version(&toolchain.about)
        .context("PGO needs the compiler's LLVM version, which the compiler doesn't print")?;
    let (own, remedy) = match toolchain.compiler.language {
        Language::Rust => {
            (toolchain.rust_libraries()?.join("../bin").join(TOOL), "rustup component add llvm-tools".into())
        }
        _ => (
            toolchain.ask(&format!("-print-prog-name={TOOL}"))?.into(),
            format!("apt install llvm-{version}"),
        ),
    };
    let matches = |tool: &PathBuf| {
        run(toolchain.tool(tool).args(["merge", "--version"]))
            .is_ok_and(|said| llvm_version(&said.printed) == Some(version))
    };
    let mut candidates = [own, format!("{TOOL}-{version}").into(), TOOL.into()].into_iter();
    candidates.find(matches).with_context(|| format!("PGO needs {TOOL} from LLVM {version}: run `{remedy}`"))
}

fn llvm_version(about: &str) -> Option<u32> {
    let (_, rest) = about.split_once("LLVM version").or(about.split_once("clang version"))?;
    rest.trim_start_matches([':', ' ']).split('.').next()?.parse().ok()
}
