//! The variables that keep a rival's commands within its copy.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use cargo_metadata::MetadataCommand;
use itertools::Itertools;
use vtable_system::audit::{self, AuditScope};
use walkdir::WalkDir;

use super::copy::GIT_VARIABLES;
use super::file_kinds::CACHES;
use super::paths::resolve;
use super::seal::Seal;
use crate::collect::toolchain::run;

/// Each of these variables lists the folders in which a tool searches for code.
const SEARCH_PATHS: [&str; 12] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "PKG_CONFIG_PATH",
    "PYTHONPATH",
    "CLASSPATH",
    "NODE_PATH",
    "PERL5LIB",
    "RUBYLIB",
];
const CARGO_TARGET_FOLDER: &str = "CARGO_TARGET_DIR";
const CARGO_BUILD_FOLDER: &str = "CARGO_BUILD_BUILD_DIR";
const CARGO_FOLDERS: [&str; 3] = [CARGO_TARGET_FOLDER, CARGO_BUILD_FOLDER, "CARGO_BUILD_TARGET_DIR"];

pub struct Environment {
    /// The folder of the copy that the commands start in.
    pub folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Environment {
    pub fn new(seal: &Arc<Seal>, folder: PathBuf) -> Result<Self> {
        let temporary = seal.own_folder.join("tmp");
        std::fs::create_dir(&temporary)?;
        let variables = vec![
            ("PWD", folder.clone().into()),
            ("TMPDIR", temporary.into()),
            // With these two, ccache leaves the copy's place out of its hash, so the rivals share their hits.
            ("CCACHE_BASEDIR", seal.shadow.top().into()),
            ("CCACHE_NOHASHDIR", "1".into()),
        ];
        let mut environment = Self { folder, variables };
        environment.search_copy_first(seal)?;
        environment.move_caches_out_of_checkout(seal)?;
        environment.keep_cargo_within(seal)?;
        Ok(environment)
    }

    pub fn apply(&self, command: &mut Command) {
        for variable in GIT_VARIABLES.iter().chain(&CARGO_FOLDERS) {
            command.env_remove(variable);
        }
        command.current_dir(&self.folder).envs(self.variables.clone());
    }

    /// Puts the copy's folder before each folder of the checkout in a search path.
    ///
    /// The checkout's stays, since it may hold tools that git ignores, as a Python virtual environment does.
    fn search_copy_first(&mut self, seal: &Seal) -> Result<()> {
        for variable in SEARCH_PATHS {
            let Some(list) = env::var_os(variable) else { continue };
            let mut folders = Vec::new();
            for folder in env::split_paths(&list) {
                let real = resolve(&folder, true).path;
                if folder.is_absolute() && seal.is_protected(&real) {
                    folders.push(seal.shadow.path_of(&real));
                }
                folders.push(folder);
            }
            self.variables.push((variable, env::join_paths(folders)?));
        }
        Ok(())
    }

    /// A CI job often keeps its caches in the checkout. A rival reaches those through an outward link, so it
    /// gets their hits, and what it adds stays in its shadow.
    fn move_caches_out_of_checkout(&mut self, seal: &Seal) -> Result<()> {
        for (variable, _) in CACHES {
            let Some(folder) = env::var_os(variable).filter(|folder| Path::new(folder).is_absolute()) else {
                continue;
            };
            let real = resolve(Path::new(&folder), true).path;
            if seal.is_protected(&real) {
                let moved =
                    if real.exists() { seal.shadow.expose(&real)? } else { seal.shadow.path_of(&real) };
                self.variables.push((variable, moved.into()));
            }
        }
        Ok(())
    }

    /// A setting of the user's may send every build to one target folder, which is theirs.
    fn keep_cargo_within(&mut self, seal: &Arc<Seal>) -> Result<()> {
        let copy = &seal.shadow.copy();
        let Some(manifest) = self.nearest_manifest(copy) else { return Ok(()) };
        let mut command = Command::new("cargo");
        command.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(&manifest);
        self.apply(&mut command);
        audit::attach(&mut command, AuditScope::Changes, seal.clone())?;
        let metadata = run(&mut command).ok().and_then(|said| MetadataCommand::parse(said.printed).ok());
        let Some(metadata) = metadata else { return Ok(()) };

        let mut target = metadata.target_directory.into_std_path_buf();
        if !target.starts_with(copy) || env::var_os(CARGO_TARGET_FOLDER).is_some() {
            target = metadata.workspace_root.join("target").into();
            self.variables.push((CARGO_TARGET_FOLDER, target.clone().into()));
        }
        if metadata.build_directory.is_some_and(|folder| !folder.starts_with(copy)) {
            self.variables.push((CARGO_BUILD_FOLDER, target.into()));
        }
        Ok(())
    }

    /// Finds the Cargo.toml that Cargo would, or else the highest one in the copy.
    fn nearest_manifest(&self, copy: &Path) -> Option<PathBuf> {
        let is_manifest = |path: &PathBuf| path.ends_with("Cargo.toml") && path.is_file();
        let folders_above = self.folder.ancestors().take_while(|above| above.starts_with(copy));
        let above = folders_above.map(|folder| folder.join("Cargo.toml")).find(is_manifest);
        above.or_else(|| {
            let all = WalkDir::new(copy).into_iter().flatten().map(|entry| entry.into_path());
            all.filter(is_manifest).sorted().min_by_key(|path| path.components().count())
        })
    }
}
