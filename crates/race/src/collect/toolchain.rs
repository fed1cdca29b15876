//! A compiler's command as the user gave it, and what that compiler says of itself.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use vtable_core::Language;
use vtable_system::supervisor;

/// A compiler's first errors are the ones that matter.
const MOST_LINES: usize = 60;
const CARGO: &str = "cargo build --release";

#[derive(Clone)]
pub struct Compiler {
    pub language: Language,
    pub text: String,
    /// The words before the first flag, such as `ccache g++` or `rustc +nightly`.
    pub head: Vec<String>,
    pub flags: Vec<String>,
}

impl Compiler {
    pub fn parse(language: Language, text: &str) -> Result<Self, String> {
        let mut head = shlex::split(text).ok_or("it has an unclosed quote")?;
        let flags = head.split_off(head.iter().take_while(|word| !word.starts_with('-')).count());
        if head.is_empty() {
            return Err(format!("it must start with a compiler, as in \"{}\"", Self::usual(language).text));
        }
        Ok(Self { language, text: text.trim().into(), head, flags })
    }

    pub fn usual(language: Language) -> Self {
        let text = match language {
            Language::C => "cc -O2",
            Language::Cpp => "c++ -O2",
            Language::Rust => "rustc -Copt-level=3",
        };
        Self::parse(language, text).expect("it is a command")
    }

    /// For a package whose user names no command. It adds nothing to what Cargo chooses.
    pub fn cargos() -> Self {
        Self { text: CARGO.into(), flags: Vec::new(), ..Self::usual(Language::Rust) }
    }

    pub fn is_cargos(&self) -> bool {
        self.text == CARGO
    }

    /// Its program, in full.
    pub fn find(&self) -> Result<PathBuf> {
        let (name, language, flag) = (&self.head[0], self.language, self.flag());
        let program = which::which(name).ok().with_context(|| {
            format!("the {language} compiler `{name}` wasn't found: install it, or name another with {flag} in `race` or `study`")
        })?;
        Ok(std::path::absolute(program)?)
    }

    /// The flag of ours that names it.
    pub fn flag(&self) -> &'static str {
        match self.language {
            Language::C => "--cc",
            Language::Cpp => "--cxx",
            Language::Rust => "--rustc",
        }
    }
}

/// A compiler that is known to run.
#[derive(Clone)]
pub struct Toolchain {
    pub compiler: Compiler,
    pub program: PathBuf,
    /// All that it prints of its version.
    pub about: String,
    /// Where it runs. A package's folder may choose its toolchain.
    pub folder: PathBuf,
    /// Where it puts temporary files, so that they go with ours.
    temporary: PathBuf,
}

impl Toolchain {
    pub fn find(compiler: &Compiler, folder: &Path, temporary: &Path) -> Result<Self> {
        let (program, folder, temporary) = (compiler.find()?, folder.into(), temporary.into());
        let mut toolchain =
            Self { compiler: compiler.clone(), program, about: String::new(), folder, temporary };
        toolchain.about =
            toolchain.ask(if compiler.language == Language::Rust { "-vV" } else { "--version" })?;
        Ok(toolchain)
    }

    pub fn version(&self) -> &str {
        self.about.lines().next().unwrap_or_default()
    }

    pub fn is_llvm(&self) -> bool {
        self.compiler.language == Language::Rust || self.version().contains("clang")
    }

    /// Another program, in this one's surroundings.
    pub fn tool(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        // A linker's complaints are read, so they must be in English.
        command.current_dir(&self.folder).env("TMPDIR", &self.temporary).env("LC_ALL", "C");
        command
    }

    /// The compiler, without the user's flags.
    pub fn bare(&self) -> Command {
        let mut command = self.tool(&self.program);
        command.args(&self.compiler.head[1..]);
        command
    }

    pub fn ask(&self, flag: &str) -> Result<String> {
        Ok(run(self.bare().arg(flag))?.printed.trim().into())
    }

    /// Where rustc keeps its standard library.
    pub fn rust_libraries(&self) -> Result<PathBuf> {
        self.ask("--print=target-libdir").map(Into::into)
    }
}

pub struct Said {
    pub printed: String,
    pub warnings: String,
}

/// An error has the tool's own words.
pub fn run(command: &mut Command) -> Result<Said> {
    let output = supervisor::run(command, &[], || Ok(()))?;
    let [printed, warnings] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if !output.status.success() {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        bail!("{program} failed ({}):\n{}", output.status, first_errors(&warnings));
    }
    Ok(Said { printed, warnings })
}

/// Warnings and progress may come first in what a tool `said`, and fill the room.
pub fn first_errors(said: &str) -> String {
    let lines = said.trim_end().lines().map(|line| line.replace('\t', "    ")).collect_vec();
    let is_error = |line: &String| line.split([' ', ':', '[']).any(|word| word.eq_ignore_ascii_case("error"));
    let first_error = lines.iter().position(|line| is_error(line) || line.contains("undefined reference"));
    let start =
        first_error.map_or(lines.len().saturating_sub(MOST_LINES), |at| at.saturating_sub(MOST_LINES / 3));
    lines.iter().skip(start).take(MOST_LINES).join("\n")
}
