//! Finds each language's compiler, and runs it with the flags that make the comparison fair.
//!
//! Left to their defaults, gcc, clang and rustc align, unroll and harden the same loop differently, and those
//! differences cost more than dispatch does. The flags here remove them, so that the rivals differ only in how they
//! dispatch. Each flag is explained where it is listed.
//!
//! Cargo runs the build script again after any change to the suite. So each object is stored with a hash of all that it
//! could depend on, and is compiled again only when that hash changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

impl Language {
    fn name(self) -> &'static str {
        match self {
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Rust => "Rust",
        }
    }
}

/// The flags for C and C++, with any compiler.
const C_FAMILY_FLAGS: &[&str] = &[
    "-O2",
    "-fPIE",
    "-fvisibility=hidden",
    // Every method starts a cache line.
    "-falign-functions=64",
    // A loop stays where its placement puts it, and in one piece.
    "-falign-loops=1",
    "-fno-unroll-loops",
    // Rust has no stack canaries, and never fuses a multiplication with an addition unasked.
    "-fno-stack-protector",
    "-ffp-contract=off",
];

/// The flags that only gcc gets.
const GCC_FLAGS: &[&str] = &[
    // Don't merge methods whose code is equal (identical code folding).
    "-fno-ipa-icf",
    // Don't guess the target of a virtual call.
    "-fno-devirtualize-speculatively",
    // Don't pad inside loops.
    "-falign-jumps=1",
    "-falign-labels=1",
    // From gcc 14.2, only this threshold prevents padding before a short loop.
    "--param=align-threshold=1",
    // Don't stop inlining partway through a file of many kernels.
    "--param=inline-unit-growth=1000",
];

const RUST_FLAGS: &[&str] = &[
    "--edition=2024",
    "-Copt-level=2",
    "-Cpanic=abort",
    // LTO pulls whatever the code needs of `core` into the one object.
    "-Clto=fat",
    "-Ccodegen-units=1",
    // With partial RELRO, calls into C are direct, as they are from C, and don't go through the GOT.
    "-Crelro-level=partial",
    // The v0 mangling keeps generic arguments, so a symbol shows which type a method belongs to.
    "-Csymbol-mangling-version=v0",
    // As in C, every function starts a cache line (2^6 bytes), and a loop stays where it is put, in one piece.
    "-Cno-vectorize-loops",
    "-Cllvm-args=-align-all-functions=6",
    "-Cllvm-args=-align-loops=1",
    "-Cllvm-args=-unroll-runtime=false",
];

/// The one source file of the Rust under test that is in `OUT_DIR`, and not in `rsrc`.
pub const RUST_ABI: &str = "abi.rs";

/// The `main` of the rivals in a race. It is in `csrc`, but is not linked into this program.
const RACE_DRIVER: &str = "csrc/driver/main.c";

/// A language's compiler, with the flags that it is always given.
pub struct Toolchain {
    language: Language,
    pub program: PathBuf,
    /// The fixed flags, followed by the user's extra ones.
    flags: Vec<String>,
    /// The first line that `--version` prints.
    version: String,
}

impl Toolchain {
    /// Finds the compiler for `language`, and checks that it runs.
    pub fn find(language: Language, extra_flags: &[String]) -> Result<Self> {
        let (program, mut flags) = match language {
            Language::Rust => rust_compiler()?,
            Language::C | Language::Cpp => {
                c_family_compiler(language).map_err(|error| missing_compiler_message(language, error))?
            }
        };
        flags.extend_from_slice(extra_flags);

        let version_text = stdout_of(Command::new(&program).args(&flags).arg("--version"))
            .map_err(|error| missing_compiler_message(language, error))?;
        let version = version_text.lines().next().unwrap_or_default().into();
        Ok(Self { language, program, flags, version })
    }

    /// Returns a command that runs the compiler with all its flags.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags);
        command
    }

    /// Returns the translation units in this language that are linked into the program.
    pub fn sources(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let pattern = match self.language {
            Language::C => "csrc/**/*.c",
            Language::Cpp => "csrc/**/*.cpp",
            Language::Rust => "rsrc/lib.rs",
        };
        files_matching(pattern).filter(|source| source != Path::new(RACE_DRIVER) && !is_lesson(source))
    }

    /// Compiles `source`, unless nothing that it could depend on has changed, and returns the path of its object.
    pub fn compile(&self, source: &Path, out_dir: &Path) -> Result<PathBuf> {
        let object = object_path(source, out_dir);
        let hash_path = object.with_extension("hash");
        let input_hash = self.input_hash(source, out_dir)?;
        if fs::read_to_string(&hash_path).is_ok_and(|stored_hash| stored_hash == input_hash) {
            return Ok(object);
        }
        // If the compiler is interrupted, the old hash must not vouch for a half-written object.
        fs::write(&hash_path, "")?;

        let mut command = self.command();
        command.arg(source);
        // The probes of unwinding compare the same code with and without exceptions.
        if source.ends_with("without_exceptions.cpp") {
            command.arg("-fno-exceptions");
        }
        if self.language == Language::Rust {
            // rustc runs LTO only when it is asked to link as well. It names the object after the crate.
            command.args(["--crate-type=staticlib", "--emit=obj,link"]);
            command.arg("--crate-name").args(object.file_stem());
            command.arg("--out-dir").arg(out_dir);
        } else {
            command.arg("-c").arg("-o").arg(&object);
        }
        stdout_of(&mut command)?;

        fs::write(hash_path, input_hash)?;
        Ok(object)
    }

    /// Compiles the `main` of a race's rivals to `driver.o`.
    ///
    /// The rivals' own compilers will link that object, so it must be plain machine code that needs no special runtime.
    /// Of the user's `extra_flags`, it therefore gets only those for warnings.
    pub fn compile_driver(&self, extra_flags: &[String], out_dir: &Path) -> Result<()> {
        let fixed_flags = &self.flags[..self.flags.len() - extra_flags.len()];
        let warning_flags = extra_flags.iter().filter(|flag| flag.starts_with("-W"));

        let mut command = Command::new(&self.program);
        command.args(fixed_flags).args(warning_flags);
        command.args(["-fno-lto", "-U_FORTIFY_SOURCE", "-Icsrc/harness", "-c", RACE_DRIVER]);
        command.arg("-o").arg(out_dir.join("driver.o"));
        stdout_of(&mut command)?;
        Ok(())
    }

    /// Returns a hash of the compiler, its flags, `source`, and every file that `source` could include.
    fn input_hash(&self, source: &Path, out_dir: &Path) -> Result<String> {
        let includable = match self.language {
            // Some C files include other C files.
            Language::C => "csrc/**/*.[ch]",
            Language::Cpp => "csrc/**/*.h*",
            Language::Rust => "rsrc/**/*.rs",
        };

        let mut hasher = DefaultHasher::new();
        (&self.program, &self.flags, &self.version).hash(&mut hasher);
        for file in files_matching(includable).chain([source.into()]) {
            fs::read(file)?.hash(&mut hasher);
        }
        if self.language == Language::Rust {
            fs::read(out_dir.join(RUST_ABI))?.hash(&mut hasher);
        }
        Ok(hasher.finish().to_string())
    }

    /// Returns the record's description of this compiler.
    pub fn describe(&self) -> Value {
        json!({
            "language": self.language.name(),
            "path": self.program,
            "version": self.version,
            "flags": self.flags,
        })
    }
}

/// Returns whether `source` is a lesson: a standalone program, which its namesake in `csrc/stamped` includes.
fn is_lesson(source: &Path) -> bool {
    source.strip_prefix("csrc").is_ok_and(|name| Path::new("csrc/stamped").join(name).exists())
}

/// Returns where the object for `source` goes. For example, `csrc/direct.c` gives `csrc_direct_c.o`.
pub fn object_path(source: &Path, out_dir: &Path) -> PathBuf {
    out_dir.join(source.to_string_lossy().replace(['/', '.'], "_") + ".o")
}

/// Returns the rustc that Cargo is using, and its fixed flags.
fn rust_compiler() -> Result<(PathBuf, Vec<String>)> {
    let mut flags: Vec<String> = RUST_FLAGS.iter().map(ToString::to_string).collect();
    flags.push(format!("--target={}", env::var("TARGET")?));
    Ok((env::var("RUSTC")?.into(), flags))
}

/// Returns the C or C++ compiler, and its fixed flags. The `cc` crate finds it, and supplies the flags for the target.
fn c_family_compiler(language: Language) -> Result<(PathBuf, Vec<String>)> {
    let is_cpp = language == Language::Cpp;
    let mut build = cc::Build::new();
    build
        .cpp(is_cpp)
        .std(if is_cpp { "c++17" } else { "c11" })
        .opt_level(2)
        .debug(false)
        .pic(false)
        .warnings(true)
        .extra_warnings(true)
        .inherit_rustflags(false)
        .cargo_warnings(false);
    // A compiler that doesn't know one of these flags can't have that kind of hardening on.
    for flag in flags_against_hardening()? {
        build.flag_if_supported(flag);
    }
    let compiler = build.try_get_compiler()?;
    let command = compiler.to_command();

    let mut flags: Vec<String> = command.get_args().map(|flag| flag.to_string_lossy().into_owned()).collect();
    flags.extend(C_FAMILY_FLAGS.iter().map(ToString::to_string));
    if !compiler.is_like_clang() {
        flags.extend(GCC_FLAGS.iter().map(ToString::to_string));
    }
    Ok((command.get_program().into(), flags))
}

/// Returns the flags that undo what some distributions add to every C function, and Rust adds to none: landing pads for
/// indirect branches (x86's CET, Arm's BTI), frame pointers, and the zeroing of registers and variables.
fn flags_against_hardening() -> Result<Vec<&'static str>> {
    let architecture = env::var("CARGO_CFG_TARGET_ARCH")?;
    let system = env::var("CARGO_CFG_TARGET_OS")?;

    let mut flags = match (architecture.as_str(), system.as_str()) {
        // This is the only target on which Rust does without a frame pointer.
        ("x86_64", "linux") => vec!["-fcf-protection=none", "-fomit-frame-pointer"],
        ("x86_64", _) => vec!["-fcf-protection=none"],
        _ => vec!["-mbranch-protection=none"],
    };
    flags.extend(["-fzero-call-used-regs=skip", "-ftrivial-auto-var-init=uninitialized"]);
    Ok(flags)
}

fn missing_compiler_message(language: Language, error: impl std::fmt::Display) -> String {
    format!(
        "the {} compiler doesn't run: {error}\nvtable-bench needs a C and a C++ compiler. Install \
         g++ or clang (Debian and Ubuntu: `apt install g++`; Fedora: `dnf install gcc-c++`; macOS: \
         `xcode-select --install`), or name yours in CC and CXX.",
        language.name()
    )
}

fn files_matching(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(pattern).expect("the pattern is valid").flatten()
}

/// Runs `command`, and returns its standard output. Its standard error becomes Cargo's warnings if it succeeds, and the
/// error's message if it fails.
pub fn stdout_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;

    let stderr = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!("{program} failed:\n{stderr}").into());
    }
    for line in stderr.lines() {
        println!("cargo::warning={line}");
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
