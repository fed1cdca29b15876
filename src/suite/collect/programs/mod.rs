//! The programs in `studies/`, as a part of this one.

mod copy;
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use crate::suite::data::Design;
pub use copy::copy;
pub use table::lineup;
use vtable_core::Language;

/// A variant's programs.
pub struct Lineup {
    /// The first is the baseline.
    pub programs: Vec<Program>,
    /// Those that a claim needs, and so the main job runs.
    pub deciding: &'static [Design],
    pub sizes: &'static [u64],
    pub links: usize,
    /// Fewer links are timed if they would take longer than this.
    pub time_for_a_size: Duration,
}

#[derive(Clone)]
pub struct Program {
    pub design: Design,
    pub language: Language,
    /// Each file's path and text. One without a path is the whole program.
    files: Vec<(&'static str, String)>,
    /// Where it is only another design's source, built in another way.
    pub rebuild: Option<Rebuild>,
}

#[derive(Clone, Copy)]
pub struct Rebuild {
    pub of: Design,
    pub lto: Option<&'static str>,
    pub is_trained: bool,
}

impl Program {
    /// Its file or its folder.
    fn name(&self) -> String {
        let extension = match self.language {
            _ if self.files.len() > 1 => "",
            Language::C => ".c",
            Language::Cpp => ".cpp",
            Language::Rust => ".rs",
        };
        format!("{}{extension}", self.design)
    }

    fn files_in(&self, folder: &Path) -> impl Iterator<Item = (PathBuf, &str)> {
        let own = folder.join(self.name());
        self.files.iter().map(move |(path, text)| (own.join(path).components().collect(), text.as_str()))
    }

    /// Returns what a race takes as the rival.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        for (path, text) in self.files_in(folder) {
            fs::create_dir_all(path.parent().expect("it is in the folder"))?;
            fs::write(path, text)?;
        }
        Ok(folder.join(self.name()))
    }

    fn edited(mut self, edit: impl Fn(&str) -> String) -> Self {
        let edited = self.files.iter().map(|(path, text)| (*path, edit(text))).collect_vec();
        assert!(edited != self.files, "the source of {} has nothing to edit", self.design);
        self.files = edited;
        self
    }

    /// Gives a constant another value, as a user would.
    fn with(self, constant: &str, value: u64) -> Self {
        self.edited(|text| {
            let name = text.find(constant).unwrap_or(text.len());
            let Some((declaration, rest)) = text[name..].split_once("= ") else { return text.into() };
            let rest = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            format!("{}{declaration}= {value}{rest}", &text[..name])
        })
    }

    /// The same source, in which every implementation is `final`.
    fn finalised(&self, design: Design) -> Self {
        Self { design, ..self.clone() }.edited(|text| text.replace(" : Filter {", " final : Filter {"))
    }

    fn rebuilt(&self, design: Design, has_lto: bool, is_trained: bool) -> Self {
        let lto = has_lto.then_some(if self.language == Language::Rust { "-Clto" } else { "-flto" });
        Self { design, rebuild: Some(Rebuild { of: self.design, lto, is_trained }), ..self.clone() }
    }
}
