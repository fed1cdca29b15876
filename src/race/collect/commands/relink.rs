//! Links a build's executables again, shuffled, and puts them where its command will run them.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use walkdir::WalkDir;

use super::catch::{Caught, listed_in};
use crate::race::collect::link::shuffling;
use crate::race::collect::toolchain::run;
use crate::race::data::{Pieces, Program};
use crate::system::Executable;

const CARGOS_HASH: usize = 16;

/// A program or a shared library whose link was caught.
pub struct Linked {
    link: Caught,
    /// Every name that it has in the copy. A build may have copied it since, or stripped it.
    pub places: Vec<PathBuf>,
    bytes: u64,
}

pub struct Relinker {
    pub lld: PathBuf,
    pub files: Vec<Linked>,
    /// For the new ones, until they take their places.
    pub folder: PathBuf,
    pub seed: u64,
}

impl Linked {
    /// Those of the `links` whose code and data are still to be found in `copy`.
    pub fn find(links: Vec<Caught>, copy: &Path) -> Vec<Self> {
        let files =
            WalkDir::new(copy).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten();
        let may_run = |file: &walkdir::DirEntry| {
            file.path()
                .symlink_metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
                || (file.file_type().is_file() && file.file_name().to_string_lossy().contains(".so"))
        };
        let opened = files.filter(may_run).filter_map(|file| {
            let executable = Executable::open(file.path()).ok()?;
            Some((executable.checksum(), (file.into_path(), executable.loaded_bytes())))
        });
        let mut found = opened.into_group_map();
        let with_places = |link: Caught| {
            let (places, sizes): (Vec<_>, Vec<_>) = found.remove(&link.checksum)?.into_iter().unzip();
            Some(Self { link, places, bytes: sizes[0] })
        };
        links.into_iter().filter_map(with_places).collect()
    }

    /// Whether the `other` link makes this program too. Cargo gives it another hash for other flags.
    pub fn is_remade_by(&self, other: &Caught) -> bool {
        let [ours, theirs] = [&self.link, other].map(|link| {
            let name = link.output.file_name()?.to_str()?;
            let hashed = name.rsplit_once('-').filter(|(_, hash)| hash.len() == CARGOS_HASH);
            Some(hashed.map_or(name, |(name, _)| name))
        });
        ours == theirs
    }

    /// Cargo's longer name for it ends in a hash.
    pub fn program(&self) -> Program {
        let names = self.places.iter().filter_map(|place| Some(place.file_name()?.to_string_lossy()));
        let name = names.min_by_key(|name| name.len()).unwrap_or_default().into();
        Program { name, bytes: self.bytes, checksum: self.link.checksum }
    }
}

impl Relinker {
    /// Makes a first link, which shows how finely the code can be moved.
    pub fn try_out(&self) -> Result<Pieces> {
        let (map, mut sizes) = (self.folder.join("map"), Vec::new());
        for file in &self.files {
            self.make(file, 0, &map)?;
            let lines = String::from_utf8_lossy(&fs::read(&map)?).into_owned();
            let code = lines.lines().filter(|line| line.contains(":(.text"));
            sizes.extend(
                code.filter_map(|line| u64::from_str_radix(line.split_whitespace().nth(2)?, 16).ok()),
            );
        }
        sizes.retain(|&bytes| bytes > 0);
        let largest_bytes = sizes.iter().copied().fold(0, u64::max);
        Ok(Pieces { count: sizes.len() as u64, bytes: sizes.iter().sum(), largest_bytes })
    }

    pub fn put_in_place(&self, link: usize) -> Result<()> {
        for file in &self.files {
            let made = self.make(file, link, Path::new("/dev/null"))?;
            // The command may be Cargo or Make, which must find nothing to build again.
            let times: Vec<_> = file.places.iter().map(|place| place.metadata()?.modified()).try_collect()?;
            File::open(&made)?.set_modified(times.into_iter().max().context("it has no place")?)?;
            for place in &file.places {
                fs::remove_file(place).and_then(|()| fs::hard_link(&made, place))?;
            }
            fs::remove_file(made)?;
        }
        Ok(())
    }

    fn make(&self, Linked { link: caught, .. }: &Linked, link: usize, map: &Path) -> Result<PathBuf> {
        let made = self.folder.join("linked");
        let mut command = Command::new(&self.lld);
        command
            .current_dir(&caught.folder)
            .arg(listed_in(&self.folder.join("arguments"), &caught.arguments)?);
        // GNU's linkers allow these by themselves.
        let lenient =
            ["--undefined-version", "-znostart-stop-gc", "--allow-shlib-undefined", "--no-fatal-warnings"];
        command.args(lenient.iter().filter(|_| !caught.is_lld)).args(shuffling(self.seed, link));
        run(command.args(["--strip-debug", "-Map"]).arg(map).arg("-o").arg(&made)).map(|_| made)
    }
}
