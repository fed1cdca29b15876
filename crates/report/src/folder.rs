//! Writes a run's files into its output folder, without ever harming a file of the user's.
//!
//! `--out` may name any folder, even one that has an `index.html` of its own. A new run must also remove the plots and
//! CSV files of an earlier one, or they would seem to be part of it. So emptying the folder won't do, and nor will
//! simply overwriting files by name.
//!
//! Instead, each file that vtable-bench writes can be recognised by how it starts:
//!
//! | File | Starts with |
//! | --- | --- |
//! | A page, a Markdown file or a plot | a comment that names vtable-bench and the file's own path |
//! | A CSV file | the first columns of its header |
//! | The record, which holds the run's measurements as JSON | the key `suite`, with vtable-bench's name |
//!
//! Only such files are replaced or removed. Any other file that is in the way is an error.
//!
//! The folder shouldn't be left with half of one run and half of another, either. So the new files are first written to
//! a temporary folder inside it, and are then renamed into place. Signals are blocked meanwhile, and a [`FolderLock`]
//! keeps other runs out.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vtable_core::SUITE_NAME;

use crate::sheet::Sheet;

/// The record of a run's measurements, from which `vtable-bench report` can generate all the other files again.
pub const RECORD_FILE: &str = "results.json";
pub const MARKDOWN_FILE: &str = "report.md";
/// The complete Markdown. This file exists only if the one in [`MARKDOWN_FILE`] is abridged.
pub const EVIDENCE_FILE: &str = "evidence.md";
pub const PAGE_FILE: &str = "index.html";
pub(crate) const PLOTS_FOLDER: &str = "plots";
/// A release may add columns at the end of a CSV file, so only this many are compared.
const IDENTIFYING_COLUMNS: usize = 11;

/// What is needed to recognise vtable-bench's own CSV files and records. The caller supplies it, because this crate
/// knows neither the commands nor the record's format.
pub struct OwnFileSigns {
    /// The CSV files of every command, and not only of the one that is running.
    pub sheets: &'static [&'static [Sheet]],
    /// Tests whether a file is a record. It is needed for one that has been reformatted, and so starts differently.
    pub is_record: fn(&Path) -> bool,
}

impl OwnFileSigns {
    fn all_sheets(&self) -> impl Iterator<Item = &'static Sheet> {
        self.sheets.iter().copied().flatten()
    }

    /// Returns the text that a file of this name starts with if vtable-bench wrote it.
    fn expected_start(&self, name: &str) -> String {
        if let Some(sheet) = self.all_sheets().find(|sheet| sheet.name == name) {
            sheet.header.split(',').take(IDENTIFYING_COLUMNS).collect::<Vec<_>>().join(",")
        } else if name == RECORD_FILE {
            format!("{{\"suite\":\"{SUITE_NAME}\"")
        } else {
            signature(name)
        }
    }
}

/// A file that is yet to be written.
pub struct OutputFile {
    /// The path within the output folder. It is never taken from a record, since a crafted record could then name a
    /// path outside the folder.
    pub path: String,
    pub content: String,
}

impl OutputFile {
    pub fn new(path: &str, content: String) -> Self {
        Self { path: path.into(), content }
    }

    /// Makes an HTML, Markdown or SVG file that starts with the comment by which a later run recognises it.
    pub(crate) fn signed(path: &str, content: &str) -> Self {
        Self::new(path, format!("{}\n{content}", signature(path)))
    }
}

/// Returns the comment that marks a file as ours. It includes the path, so that a copy which the user has kept under
/// another name counts as theirs.
fn signature(path: &str) -> String {
    format!("<!-- {SUITE_NAME} wrote {path} -->")
}

/// An advisory lock (`flock`) on an output folder. Until it is dropped, no other run changes the files there.
pub struct FolderLock {
    /// The open folder. Closing it releases the lock.
    _locked_folder: Option<fs::File>,
}

impl FolderLock {
    /// Waits until no other run holds the lock, and takes it.
    ///
    /// If the folder can't be locked, the run goes on without. Some network file systems have no locks, and they can
    /// still take a report.
    pub fn acquire(folder: &Path) -> Self {
        let open_and_lock = || -> io::Result<fs::File> {
            let open_folder = fs::File::open(folder)?;
            open_folder.lock()?;
            Ok(open_folder)
        };
        Self { _locked_folder: open_and_lock().ok() }
    }
}

/// The folder that `--out` names.
pub struct OutputFolder {
    root: PathBuf,
    /// The files that this command may write, apart from plots and [`EVIDENCE_FILE`]. Any other file that it supplies
    /// is skipped without an error. That is how a run that is reported again in its own folder keeps its record.
    allowed_names: Vec<&'static str>,
    own_file_signs: &'static OwnFileSigns,
    /// A lock that is held for as long as this value lives. Without one, each operation takes the lock for itself.
    lasting_lock: Option<FolderLock>,
}

impl OutputFolder {
    /// Makes the folder, and checks that the `allowed_names` can be written there. A command calls this first, so that
    /// it doesn't fail after minutes of measuring.
    ///
    /// `lasting_lock` is for a caller that has already read the folder, and needs it to stay as it was.
    pub fn prepare(
        path: &Path,
        allowed_names: &[&'static str],
        own_file_signs: &'static OwnFileSigns,
        lasting_lock: Option<FolderLock>,
    ) -> Result<Self> {
        let folder =
            Self { root: path.into(), allowed_names: allowed_names.into(), own_file_signs, lasting_lock };
        let _lock = folder.create_and_lock()?;
        for name in allowed_names {
            folder.check_free(name)?;
        }
        Ok(folder)
    }

    /// Returns the path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Fails if writing a file of this name would overwrite something that vtable-bench didn't write.
    pub fn check_free(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        ensure!(
            !is_taken(&path) || self.is_ours(name),
            "{} wasn't written by {SUITE_NAME}, and would be overwritten: move it, or choose another --out",
            path.display()
        );
        Ok(())
    }

    /// Writes a run's `files`, and removes the plots and the CSV files of any earlier run.
    ///
    /// If a record is about to be overwritten, `worth_keeping` gets its path. It can return a phrase that describes the
    /// record, such as "a race". A copy is then kept, and this function returns a warning that says so.
    pub fn replace(
        &self,
        files: Vec<OutputFile>,
        worth_keeping: impl Fn(&Path) -> Option<String>,
    ) -> Result<Option<String>> {
        let _lock = self.create_and_lock()?;
        let warning = self.keep_earlier_record(worth_keeping)?;
        self.write(files, &self.stale_files()?)?;
        Ok(warning)
    }

    /// Writes `files` beside any run that is already here, and removes nothing.
    pub fn add(&self, files: Vec<OutputFile>) -> Result<()> {
        let _lock = self.create_and_lock()?;
        self.write(files, &[])
    }

    /// Makes sure that the folder exists and is writable, and locks it unless there is a lasting lock. Each operation
    /// does this anew, since the folder may have been removed during the run.
    fn create_and_lock(&self) -> Result<Option<FolderLock>> {
        for folder in [&self.root, &self.path(PLOTS_FOLDER)] {
            fs::create_dir_all(folder).with_context(|| cannot_write_to(folder))?;
            tempfile::tempfile_in(folder).with_context(|| cannot_write_to(folder))?;
        }

        match self.lasting_lock {
            Some(_) => Ok(None),
            None => Ok(Some(FolderLock::acquire(&self.root))),
        }
    }

    /// Returns whether vtable-bench wrote the file of this name. A symbolic link is never ours.
    fn is_ours(&self, name: &str) -> bool {
        let path = self.path(name);
        let is_regular_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        if !is_regular_file {
            return false;
        }
        file_starts_with(&path, &self.own_file_signs.expected_start(name))
            || (name == RECORD_FILE && (self.own_file_signs.is_record)(&path))
    }

    /// Lists the files of an earlier run that the new run might not overwrite: other commands' CSV files, the evidence,
    /// and all the plots.
    fn stale_files(&self) -> Result<Vec<PathBuf>> {
        let mut candidates = Vec::new();
        for sheet in self.own_file_signs.all_sheets() {
            if !self.allowed_names.contains(&sheet.name) {
                candidates.push(sheet.name.to_string());
            }
        }
        candidates.push(EVIDENCE_FILE.to_string());
        for entry in fs::read_dir(self.path(PLOTS_FOLDER))? {
            candidates.push(format!("{PLOTS_FOLDER}/{}", entry?.file_name().to_string_lossy()));
        }

        Ok(candidates.iter().filter(|name| self.is_ours(name)).map(|name| self.path(name)).collect())
    }

    /// Copies the record that is about to be overwritten, if it is worth keeping, and returns a warning that says so.
    /// The earlier run's other files needn't be kept, since they can be generated again from its record.
    fn keep_earlier_record(&self, worth_keeping: impl Fn(&Path) -> Option<String>) -> Result<Option<String>> {
        let will_be_overwritten = self.allowed_names.contains(&RECORD_FILE) && self.is_ours(RECORD_FILE);
        if !will_be_overwritten {
            return Ok(None);
        }
        let record = self.path(RECORD_FILE);
        let Some(earlier_run) = worth_keeping(&record) else {
            return Ok(None);
        };

        let mut numbered_paths = (1..).map(|number| self.path(&format!("earlier-{number}.json")));
        let copy = numbered_paths.find(|path| !is_taken(path)).expect("the numbers never end");
        fs::copy(record, &copy).with_context(|| cannot_write_to(&self.root))?;
        Ok(Some(format!(
            "The folder held {earlier_run}, which this one has replaced. Its record is kept as {}. To get its report \
             back, give that file to `{SUITE_NAME} report`, with another --out.",
            copy.display()
        )))
    }

    /// Writes those of the `files` that this command may write, and removes the `stale` ones.
    fn write(&self, mut files: Vec<OutputFile>, stale: &[PathBuf]) -> Result<()> {
        files.retain(|file| self.may_write(&file.path));
        for file in &files {
            self.check_free(&file.path)?;
        }

        let result = vtable_system::with_signals_blocked(|| self.stage_and_rename(&files, stale))?;
        result.with_context(|| cannot_write_to(&self.root))
    }

    fn may_write(&self, name: &str) -> bool {
        name.starts_with(PLOTS_FOLDER) || name == EVIDENCE_FILE || self.allowed_names.contains(&name)
    }

    fn stage_and_rename(&self, files: &[OutputFile], stale: &[PathBuf]) -> io::Result<()> {
        // A full disk stops us in this first step, while the earlier run is still whole.
        let staging_folder = tempfile::tempdir_in(&self.root)?;
        let staged_path = |index: usize| staging_folder.path().join(index.to_string());
        for (index, file) in files.iter().enumerate() {
            fs::write(staged_path(index), &file.content)?;
        }

        for path in stale {
            fs::remove_file(path)?;
        }
        for (index, file) in files.iter().enumerate() {
            fs::rename(staged_path(index), self.path(&file.path))?;
        }
        Ok(())
    }
}

/// Returns whether anything has this path. Unlike [`Path::exists`], it counts a dangling symbolic link.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn file_starts_with(path: &Path, expected: &str) -> bool {
    let Ok(mut file) = fs::File::open(path) else {
        return false;
    };
    let mut start = vec![0; expected.len()];
    file.read_exact(&mut start).is_ok() && start == expected.as_bytes()
}

fn cannot_write_to(folder: &Path) -> String {
    format!("can't write to {}", folder.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_SHEETS_OR_RECORDS: OwnFileSigns = OwnFileSigns { sheets: &[], is_record: |_| false };

    fn prepare(path: &Path) -> Result<OutputFolder> {
        OutputFolder::prepare(path, &[MARKDOWN_FILE, PAGE_FILE], &NO_SHEETS_OR_RECORDS, None)
    }

    #[test]
    fn stale_plots_go_and_the_users_files_stay() {
        let root = tempfile::tempdir().unwrap();
        let folder = prepare(root.path()).unwrap();
        let first_run =
            vec![OutputFile::signed("plots/old.svg", "old"), OutputFile::signed(MARKDOWN_FILE, "old")];
        folder.replace(first_run, |_| None).unwrap();
        fs::copy(folder.path("plots/old.svg"), folder.path("plots/kept.svg")).unwrap();

        folder.replace(vec![OutputFile::signed(MARKDOWN_FILE, "new")], |_| None).unwrap();
        assert!(!folder.path("plots/old.svg").exists());
        assert!(folder.path("plots/kept.svg").exists());
        assert!(fs::read_to_string(folder.path(MARKDOWN_FILE)).unwrap().ends_with("new"));
    }

    #[test]
    fn a_csv_file_is_still_ours_after_a_release_adds_a_column() {
        const SHEET: Sheet = Sheet { name: "rows.csv", header: "a,b,c,d,e,f,g,h,i,j,k,added", decimals: 0 };
        const SIGNS: OwnFileSigns = OwnFileSigns { sheets: &[&[SHEET]], is_record: |_| false };
        let root = tempfile::tempdir().unwrap();

        for (header, is_ours) in [("a,b,c,d,e,f,g,h,i,j,k\n", true), ("a,b,c,mine\n", false)] {
            fs::write(root.path().join(SHEET.name), header).unwrap();
            assert_eq!(OutputFolder::prepare(root.path(), &[SHEET.name], &SIGNS, None).is_ok(), is_ours);
        }
    }

    #[test]
    fn a_users_file_with_one_of_our_names_is_refused() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join(PAGE_FILE), "my home page").unwrap();

        let error = prepare(root.path()).err().unwrap();
        assert!(error.to_string().contains("index.html wasn't written by"));
    }
}
