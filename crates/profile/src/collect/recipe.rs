//! Finds how the profiled program is built, so that a profile can end with a race that works as it is printed.
//!
//! A race of revisions builds each in a fresh copy of the git repository. So there is a recipe only if the current
//! folder is in a repository that has a commit, and one of Cargo, CMake and Make is seen to build this very program.
//! A recipe goes into the record, so its paths are relative, and stay within the repository.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use cargo_metadata::{Metadata, MetadataCommand};
use itertools::Itertools;

use crate::data::BuildRecipe;

/// Returns the recipe for the program that these words have run since `start`, if there is one.
pub fn find_recipe(words: &[OsString], start: SystemTime) -> Option<BuildRecipe> {
    let project = Project::around_current_folder()?;
    let (program, arguments) = words.split_first()?;
    let Build { command, program } = if program == "cargo" {
        build_for_cargo_run(arguments)?
    } else {
        // A name without a slash was found on the PATH.
        let program = program.to_str().filter(|name| name.contains('/'))?;
        let program = Path::new(program).canonicalize().ok()?;
        project
            .cargo_build(&program)
            .or_else(|| project.cmake_build(&program))
            .or_else(|| project.make_build(&program))?
    };
    let uncommitted_inputs = arguments
        .iter()
        .positions(|argument| project.is_uncommitted_input(Path::new(argument), start))
        .collect();
    Some(BuildRecipe { build: command, program, uncommitted_inputs })
}

/// The fields of a [`BuildRecipe`] that depend on the build system.
struct Build {
    command: String,
    program: Option<String>,
}

/// Whether the last commit has this file or folder. The path is from the current folder.
fn is_committed(path: &Path) -> bool {
    let mut in_commit = OsString::from("HEAD:./");
    in_commit.push(path);
    Command::new("git")
        .args(["cat-file", "-e"])
        .arg(in_commit)
        .output()
        .is_ok_and(|output| output.status.success())
}

struct Project {
    repository: PathBuf,
    current_folder: PathBuf,
}

impl Project {
    fn around_current_folder() -> Option<Self> {
        let output = Command::new("git").args(["rev-parse", "--show-toplevel", "HEAD"]).output().ok()?;
        let printed = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        let repository = Path::new(printed.lines().next()?).canonicalize().ok()?;
        Some(Self { repository, current_folder: env::current_dir().ok()?.canonicalize().ok()? })
    }

    /// Returns the way from the current folder to `path`, if that is in the repository. It always has a slash.
    fn relative(&self, path: &Path) -> Option<String> {
        if !path.starts_with(&self.repository) {
            return None;
        }
        let (steps_up, above) =
            self.current_folder.ancestors().find_position(|above| path.starts_with(above))?;
        let way_up = if steps_up == 0 { "./".into() } else { "../".repeat(steps_up) };
        Some(way_up + path.strip_prefix(above).ok()?.to_str()?)
    }

    /// Whether an argument is the relative path of an input that a fresh copy of the repository would lack. A file that
    /// has changed since the command started is an output.
    fn is_uncommitted_input(&self, argument: &Path, start: SystemTime) -> bool {
        let is_input =
            argument.metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified < start);
        let is_in_repository =
            || argument.canonicalize().is_ok_and(|path| path.starts_with(&self.repository));
        argument.is_relative() && is_input && is_in_repository() && !is_committed(argument)
    }

    /// Returns the build if Cargo made the program.
    ///
    /// Cargo leaves a program at `[TRIPLE/]PROFILE/[examples/]NAME` in its target folder.
    fn cargo_build(&self, program: &Path) -> Option<Build> {
        let metadata = MetadataCommand::new().no_deps().exec().ok()?;
        let target_folder = metadata.target_directory.canonicalize().ok()?;
        let in_target_folder = program.strip_prefix(&target_folder).ok()?;

        let mut parts: Vec<&str> =
            in_target_folder.iter().map(|part| part.to_str()).collect::<Option<_>>()?;
        let name = parts.pop()?;
        let is_example = parts.pop_if(|folder| *folder == "examples").is_some();
        let mut build = vec!["cargo", "build"];
        match parts.pop()? {
            "debug" => {}
            "release" => build.push("--release"),
            profile => build.extend(["--profile", profile]),
        }
        match parts[..] {
            [] => {}
            [triple] => build.extend(["--target", triple]),
            _ => return None,
        }
        let selection = cargo_selection(&metadata, name, is_example)?;
        build.extend(selection.iter().map(String::as_str));

        // A race builds in the workspace's own `target`, if the user's is elsewhere or is set by the environment.
        let is_kept =
            target_folder.starts_with(&self.repository) && env::var_os("CARGO_TARGET_DIR").is_none();
        let folder_in_race =
            if is_kept { target_folder } else { metadata.workspace_root.canonicalize().ok()?.join("target") };
        let program = self.relative(&folder_in_race.join(in_target_folder))?;
        Some(Build { command: shlex::try_join(build).ok()?, program: Some(program) })
    }

    /// Returns the build if CMake made the program.
    ///
    /// A CMake build folder has a cache, which names the source folder and the type of build.
    fn cmake_build(&self, program: &Path) -> Option<Build> {
        let read_cache = |folder: &Path| fs::read_to_string(folder.join("CMakeCache.txt")).ok();
        let (build_folder, cache) =
            program.ancestors().find_map(|folder| Some((folder, read_cache(folder)?)))?;
        let value_of = |variable: &str| {
            let line = cache.lines().find(|line| line.split(':').next() == Some(variable))?;
            Some(line.split_once('=')?.1)
        };

        let source_folder =
            self.relative(&Path::new(value_of("CMAKE_HOME_DIRECTORY")?).canonicalize().ok()?)?;
        let build_folder = self.relative(build_folder)?;
        let mut configure = shlex::try_join(["cmake", "-S", &source_folder, "-B", &build_folder]).ok()?;
        if let Some(build_type) = value_of("CMAKE_BUILD_TYPE").filter(|name| !name.is_empty()) {
            configure += &format!(" -DCMAKE_BUILD_TYPE={}", shlex::try_quote(build_type).ok()?);
        }
        let build = shlex::try_join(["cmake", "--build", &build_folder]).ok()?;
        Some(Build { command: format!("{configure} && {build}"), program: Some(self.relative(program)?) })
    }

    /// Returns the build if the Makefile has a rule that names the program.
    ///
    /// This only reads the text, since running Make to ask could have side effects.
    fn make_build(&self, program: &Path) -> Option<Build> {
        let makefile = fs::read_to_string("Makefile").ok().filter(|_| is_committed(Path::new("Makefile")))?;
        let path = self.relative(program)?;
        let target = path.strip_prefix("./")?;
        let is_rule = |line: &str| {
            line.split_once(':').is_some_and(|(targets, _)| targets.split(' ').contains(&target))
        };
        let build = shlex::try_join(["make", target]).ok()?;
        makefile.lines().any(is_rule).then_some(Build { command: build, program: Some(path) })
    }
}

/// Returns the flags with which Cargo builds the program of this name, from any folder of its workspace.
fn cargo_selection(metadata: &Metadata, name: &str, is_example: bool) -> Option<Vec<String>> {
    for package in metadata.workspace_packages() {
        for target in &package.targets {
            let is_of_kind = if is_example { target.is_example() } else { target.is_bin() };
            if target.name != name || !is_of_kind {
                continue;
            }
            let kind_flag = if is_example { "--example" } else { "--bin" };
            let mut flags = vec!["-p".into(), package.name.to_string(), kind_flag.into(), name.into()];
            for feature in &target.required_features {
                flags.extend(["--features".into(), feature.clone()]);
            }
            return Some(flags);
        }
    }
    None
}

/// Returns the `cargo build` that has the same flags as a `cargo run`. The result goes into the record, so there is
/// none if any flag might hold a path or a secret.
fn build_for_cargo_run(arguments: &[OsString]) -> Option<Build> {
    const SWITCHES: [&str; 7] =
        ["--release", "-r", "--quiet", "-q", "--all-features", "--no-default-features", "--locked"];
    const WITH_VALUE: [&str; 7] = ["--package", "-p", "--bin", "--example", "--profile", "--features", "-F"];

    let mut words = arguments.iter().map_while(|word| word.to_str());
    if words.next()? != "run" {
        return None;
    }
    let mut build = vec!["cargo", "build"];
    // The program's own arguments start after `--`, or at the first word that is no flag.
    while let Some(word) = words.next().filter(|word| word.starts_with('-') && *word != "--") {
        build.push(word);
        let (flag, value) = word.split_once('=').unzip();
        if WITH_VALUE.contains(&flag.unwrap_or(word)) {
            build.extend(if value.is_none() { words.next() } else { None });
        } else if !SWITCHES.contains(&word) {
            return None;
        }
    }
    Some(Build { command: shlex::try_join(build).ok()?, program: None })
}
