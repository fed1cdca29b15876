//! Links a build's executables again with their code shuffled, and puts them where its command will run them.
//!
//! A relinked file must be the same program. So a file is relinked only if repeating its link gives
//! just what the build left, and the originals are kept, to be put back if a relinked one misbehaves.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use vtable_binary::Executable;
use vtable_report::replace_control_codes;

use super::catch::CaughtLink;
use super::file_kinds::library_name;
use super::link_map;
use super::paths::walk_without_git;
use super::repeat::{repeat, response_file};
use crate::collect::link::shuffling;
use crate::collect::toolchain::run;
use crate::data::{RivalBinary, ShuffledSections};

/// The length of the hash that Cargo adds to a file's name.
const CARGOS_HASH: usize = 16;
/// GNU's linkers allow these things by themselves, and lld has to be told to.
const LENIENT: [&str; 4] =
    ["--undefined-version", "-znostart-stop-gc", "--allow-shlib-undefined", "--no-fatal-warnings"];

/// A program or a shared library whose link was caught.
pub struct LinkedFile {
    caught: CaughtLink,
    /// Every name that it has in the copy. The build may have copied it since the link, or stripped it.
    pub places: Vec<PathBuf>,
}

pub struct Relinker {
    lld: PathBuf,
    files: Vec<Relinkable>,
    /// Where each new file is made, before it takes its place.
    folder: PathBuf,
    seed: u64,
    /// How finely the code can be moved.
    pub pieces: ShuffledSections,
}

struct Relinkable {
    /// The folder that the build's linker ran in.
    working_folder: PathBuf,
    /// The arguments for lld.
    arguments: Vec<String>,
    places: Vec<Destination>,
}

/// A path at which a relinked file is put.
struct Destination {
    path: PathBuf,
    /// A second name of the file that the build left at `path`.
    original: PathBuf,
}

impl LinkedFile {
    /// Finds where the output of each link now is, within `folder`.
    pub fn find(links: Vec<CaughtLink>, folder: &Path) -> Vec<Self> {
        let entries = walk_without_git(folder);
        let mut by_checksum: HashMap<u32, Vec<PathBuf>> = HashMap::new();
        for entry in entries.flatten().filter(may_be_run) {
            if let Ok(executable) = Executable::open(entry.path()) {
                by_checksum.entry(executable.checksum()).or_default().push(entry.into_path());
            }
        }

        // Where several links made one file, the last one counts.
        let mut found = Vec::new();
        let mut unmatched = Vec::new();
        for caught in links.into_iter().rev() {
            match by_checksum.remove(&caught.checksum) {
                Some(places) => found.push(Self { caught, places }),
                None => unmatched.push(caught),
            }
        }
        // The build has patched these since their link, so they can only be known by their paths.
        for caught in unmatched {
            let output = caught.link.output.clone();
            let is_taken = found.iter().any(|file| file.places.contains(&output));
            if output.starts_with(folder) && !is_taken && Executable::open(&output).is_ok() {
                found.push(Self { caught, places: vec![output] });
            }
        }
        found.reverse();
        found
    }

    /// Whether the `other` link makes this program too. Cargo gives it another hash for other flags.
    pub fn is_remade_by(&self, other: &CaughtLink) -> bool {
        let [ours, theirs] = [&self.caught, other].map(|caught| {
            let name = caught.link.output.file_name()?.to_str()?;
            let hashed = name.rsplit_once('-').filter(|(_, hash)| hash.len() == CARGOS_HASH);
            Some(hashed.map_or(name, |(name, _)| name))
        });
        ours == theirs
    }

    pub fn program(&self) -> Option<RivalBinary> {
        let executable = Executable::open(&self.places[0]).ok()?;
        Some(RivalBinary {
            name: self.name(),
            bytes: executable.loaded_bytes(),
            checksum: executable.checksum(),
        })
    }

    /// Returns its shortest name, since Cargo's longer one ends in a hash.
    fn name(&self) -> String {
        let names = self.places.iter().filter_map(|place| Some(place.file_name()?.to_string_lossy()));
        names.min_by_key(|name| name.len()).unwrap_or_default().into()
    }
}

fn may_be_run(entry: &walkdir::DirEntry) -> bool {
    let is_executable = || entry.path().metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
    entry.file_type().is_file() && (library_name(entry.path()).is_some() || is_executable())
}

impl Relinker {
    /// The error says why the files can't be relinked. It goes into the record, and so holds no path.
    pub fn new(lld: PathBuf, linked: &[LinkedFile], folder: &Path, seed: u64) -> Result<Self> {
        let mut files = Vec::new();
        for (number, file) in linked.iter().enumerate() {
            files.push(Relinkable::new(file, &folder.join(format!("link-{number}")))?);
        }
        let pieces = ShuffledSections { count: 0, bytes: 0, largest_bytes: 0 };
        let mut relinker = Self { lld, files, folder: folder.into(), seed, pieces };
        relinker.pieces = relinker.count_pieces().map_err(told_as("lld couldn't relink the executable"))?;
        Ok(relinker)
    }

    /// Makes a first link, and reads the sections of code from its map.
    fn count_pieces(&self) -> Result<ShuffledSections> {
        let map = self.folder.join("map");
        let mut map_text = String::new();
        for file in &self.files {
            self.make(file, 0, &map)?;
            map_text += &String::from_utf8_lossy(&fs::read(&map)?);
        }
        Ok(link_map::code_sections(&map_text))
    }

    /// Replaces the files by those of one link order.
    pub fn put_in_place(&self, link_order: usize) -> Result<()> {
        for file in &self.files {
            let made = self.make(file, link_order, Path::new("/dev/null"))?;
            let originals: Vec<_> =
                file.places.iter().map(|place| place.original.metadata()).try_collect()?;
            let times: Vec<_> = originals.iter().map(fs::Metadata::modified).try_collect()?;
            // The command may be Cargo or Make, which must find nothing to build again.
            let latest = times.into_iter().max().context("the executable's path is unknown")?;
            File::open(&made)?.set_modified(latest)?;
            for place in &file.places {
                replace(&place.path, &made)?;
            }
            fs::remove_file(made)?;
        }
        Ok(())
    }

    pub fn restore_originals(&self) -> Result<()> {
        let mut places = self.files.iter().flat_map(|file| &file.places);
        places.try_for_each(|place| replace(&place.path, &place.original))
    }

    fn make(&self, file: &Relinkable, link_order: usize, map: &Path) -> Result<PathBuf> {
        let made = self.folder.join("linked");
        let mut command = Command::new(&self.lld);
        command.current_dir(&file.working_folder);
        command.arg(response_file(&self.folder.join("arguments"), &file.arguments)?);
        command.args(shuffling(self.seed, link_order));
        run(command.args(["--strip-debug", "-Map"]).arg(map).arg("-o").arg(&made))?;
        Ok(made)
    }
}

impl Relinkable {
    fn new(file: &LinkedFile, folder: &Path) -> Result<Self> {
        let link = &file.caught.link;
        let repeated =
            repeat(link, folder).map_err(told_as("the build's linker command couldn't be repeated"))?;
        let mut places = Vec::new();
        for (number, path) in file.places.iter().enumerate() {
            let fingerprint = Executable::open(path).ok().and_then(|executable| executable.fingerprint());
            ensure!(
                fingerprint.is_some() && fingerprint == repeated.fingerprint,
                "the build changed {}, or a file that it was linked from, after linking it",
                file.name()
            );
            let original = folder.join(format!("original-{number}"));
            fs::hard_link(path, &original)?;
            places.push(Destination { path: path.clone(), original });
        }

        let mut arguments = repeated.arguments;
        if !link.linker.executable.file_name().is_some_and(|name| name.to_string_lossy().contains("lld")) {
            arguments.extend(LENIENT.map(String::from));
        }
        Ok(Self { working_folder: link.linker.folder.clone(), arguments, places })
    }
}

/// Makes `place` another name of `file`.
fn replace(place: &Path, file: &Path) -> Result<()> {
    fs::remove_file(place)?;
    Ok(fs::hard_link(file, place)?)
}

/// A linker's own words may name the user's symbols. They go to the terminal, and only `reason` to the record.
fn told_as(reason: &'static str) -> impl Fn(Error) -> Error {
    move |error| {
        let message = format!("A rival will be timed in only one link order, since {reason}: {error:#}");
        vtable_system::print_to_stderr(&replace_control_codes(&message));
        anyhow!(reason)
    }
}
