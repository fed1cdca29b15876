//! One language's compiler, with the flags that make the comparison fair.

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

/// Every method starts a cache line, and a loop stays where its placement puts it, in one piece.
const NATIVE_FLAGS: &str = "-O2 -fPIE -fvisibility=hidden \
    -falign-functions=64 -falign-loops=1 -fno-unroll-loops -fno-stack-protector -ffp-contract=off";

/// gcc would merge equal methods, guess a call's target, pad inside loops, and stop inlining partway
/// through a file of many kernels. From 14.2, only the threshold keeps it from padding before a short loop.
const GCC_FLAGS: &str = "-fno-ipa-icf -fno-devirtualize-speculatively -falign-jumps=1 -falign-labels=1 \
    --param=align-threshold=1 --param=inline-unit-growth=1000";

/// LTO pulls what the code needs of `core` into the object. With partial RELRO, calls into C are
/// direct, as they are from C, and not through the global offset table.
const RUST_FLAGS: &str = "--edition=2024 -Copt-level=2 -Cpanic=abort -Clto=fat -Ccodegen-units=1 \
    -Crelro-level=partial -Csymbol-mangling-version=v0 -Cno-vectorize-loops \
    -Cllvm-args=-align-all-functions=6 -Cllvm-args=-align-loops=1 \
    -Cllvm-args=-unroll-runtime=false";

/// The one source of the Rust under test that is in `OUT_DIR`, and not in `rsrc`.
pub const RUST_ABI: &str = "abi.rs";

/// The `main` of the rivals in a race. It is in `csrc`, but is not linked into this program.
const RACE_DRIVER: &str = "csrc/driver/main.c";

pub struct Toolchain {
    language: Language,
    pub program: PathBuf,
    flags: Vec<String>,
    version: String,
}

impl Toolchain {
    pub fn find(language: Language, extra_flags: &[String]) -> Result<Self> {
        let (program, mut flags) = match language {
            Language::Rust => {
                let flags = format!("{RUST_FLAGS} --target={}", env::var("TARGET")?);
                (env::var("RUSTC")?.into(), words(&flags).collect())
            }
            _ => native_compiler(language).map_err(|error| missing(language, error))?,
        };
        flags.extend_from_slice(extra_flags);
        let version = stdout_of(Command::new(&program).args(&flags).arg("--version"))
            .map_err(|error| missing(language, error))?;
        let version = version.lines().next().unwrap_or_default().into();
        Ok(Self { language, program, flags, version })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags);
        command
    }

    pub fn units(&self) -> impl Iterator<Item = PathBuf> + use<> {
        files(match self.language {
            Language::C => "csrc/**/*.c",
            Language::Cpp => "csrc/**/*.cpp",
            Language::Rust => "rsrc/lib.rs",
        })
        .filter(|unit| unit != Path::new(RACE_DRIVER))
        // A lesson is a program of its own, and comes in through its namesake in csrc/stamped.
        .filter(|unit| {
            !unit.strip_prefix("csrc").is_ok_and(|name| Path::new("csrc/stamped").join(name).exists())
        })
    }

    /// Compiles `unit` to an object, unless nothing that it could depend on has changed.
    pub fn compile(&self, unit: &Path, out: &Path) -> Result<PathBuf> {
        let object = object_of(unit, out);
        let stamp = object.with_extension("hash");
        let fingerprint = self.fingerprint(unit, out)?;
        if fs::read_to_string(&stamp).is_ok_and(|stored| stored == fingerprint) {
            return Ok(object);
        }
        fs::write(&stamp, "")?;
        let mut command = self.command();
        command.arg(unit).args(unit.ends_with("without_exceptions.cpp").then_some("-fno-exceptions"));
        if self.language == Language::Rust {
            // rustc runs LTO only when it is asked to link as well.
            command
                .args(["--crate-type=staticlib", "--emit=obj,link", "--crate-name"])
                .args(object.file_stem());
            command.arg("--out-dir").arg(out);
        } else {
            command.arg("-c").arg("-o").arg(&object);
        }
        stdout_of(&mut command)?;
        fs::write(stamp, fingerprint)?;
        Ok(object)
    }

    /// The `main` of a race's rivals. Their own compilers link it, so it gets no extra flag but those for warnings.
    pub fn compile_driver(&self, extra_flags: &[String], out: &Path) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(&self.flags[..self.flags.len() - extra_flags.len()]);
        command.args(extra_flags.iter().filter(|flag| flag.starts_with("-W")));
        command.args(words("-fno-lto -U_FORTIFY_SOURCE -Icsrc/harness -c"));
        command.args([RACE_DRIVER, "-o"]);
        stdout_of(command.arg(out.join("driver.o"))).map(drop)
    }

    fn fingerprint(&self, unit: &Path, out: &Path) -> Result<String> {
        let included = match self.language {
            Language::C => "csrc/**/*.[ch]",
            Language::Cpp => "csrc/**/*.h*",
            Language::Rust => "rsrc/**/*.rs",
        };
        let mut hasher = DefaultHasher::new();
        (&self.program, &self.flags, &self.version).hash(&mut hasher);
        for file in files(included).chain([unit.into()]) {
            fs::read(file)?.hash(&mut hasher);
        }
        if self.language == Language::Rust {
            fs::read(out.join(RUST_ABI))?.hash(&mut hasher);
        }
        Ok(hasher.finish().to_string())
    }

    pub fn describe(&self) -> Value {
        json!({
            "language": self.language.name(),
            "path": self.program,
            "version": self.version,
            "flags": self.flags,
        })
    }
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

pub fn object_of(unit: &Path, out: &Path) -> PathBuf {
    out.join(unit.to_string_lossy().replace(['/', '.'], "_") + ".o")
}

fn native_compiler(language: Language) -> Result<(PathBuf, Vec<String>)> {
    let mut build = cc::Build::new();
    build
        .cpp(language == Language::Cpp)
        .std(if language == Language::Cpp { "c++17" } else { "c11" })
        .opt_level(2)
        .debug(false)
        .pic(false)
        .warnings(true)
        .extra_warnings(true)
        .inherit_rustflags(false)
        .cargo_warnings(false);
    for flag in unhardening_flags()? {
        build.flag_if_supported(flag);
    }
    let tool = build.try_get_compiler()?;
    let command = tool.to_command();
    let given = command.get_args().map(|flag| flag.to_string_lossy().into_owned());
    let mut flags: Vec<String> = given.collect();
    flags.extend(words(NATIVE_FLAGS));
    if !tool.is_like_clang() {
        flags.extend(words(GCC_FLAGS));
    }
    Ok((command.get_program().into(), flags))
}

/// These undo what some distributions add to every C function, and Rust has none of. A compiler that doesn't
/// know one can't have it on.
fn unhardening_flags() -> Result<Vec<&'static str>> {
    let own: &[_] = match (&*env::var("CARGO_CFG_TARGET_ARCH")?, &*env::var("CARGO_CFG_TARGET_OS")?) {
        // Only here does Rust do without a frame pointer.
        ("x86_64", "linux") => &["-fcf-protection=none", "-fomit-frame-pointer"],
        ("x86_64", _) => &["-fcf-protection=none"],
        _ => &["-mbranch-protection=none"],
    };
    Ok([own, &["-fzero-call-used-regs=skip", "-ftrivial-auto-var-init=uninitialized"]].concat())
}

fn missing(language: Language, error: impl std::fmt::Display) -> String {
    format!(
        "the {} compiler doesn't run: {error}\nvtable-bench needs a C and a C++ compiler. Install \
         g++ or clang (Debian and Ubuntu: `apt install g++`; Fedora: `dnf install gcc-c++`; macOS: \
         `xcode-select --install`), or name yours in CC and CXX.",
        language.name()
    )
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(String::from)
}

fn files(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(pattern).expect("the pattern is valid").flatten()
}

/// Runs `command`, and passes its warnings on to Cargo.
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
