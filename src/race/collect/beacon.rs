//! A word that a worker shares with its parent, which so knows whose code crashed or hung.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use memmap2::MmapRaw;
use strum::{Display, FromRepr};
use tempfile::NamedTempFile;

use crate::system::scratch;

#[derive(Clone, Copy, Display, FromRepr)]
#[repr(u8)]
pub enum Stage {
    #[strum(to_string = "while it was being loaded")]
    Loading = 1,
    #[strum(to_string = "in race_setup")]
    SettingUp,
    #[strum(to_string = "in race_run")]
    Running,
    #[strum(to_string = "as its program ended")]
    Ending,
}

/// What the worker last did. It changes with every call into a rival.
#[derive(Clone, Copy, PartialEq)]
pub struct Sighting(u64);

impl Sighting {
    /// Which of `rivals` was running, unless the suite's own code was.
    pub fn inside<T>(self, rivals: &[T]) -> Option<(&T, Stage)> {
        let [stage, rival, ..] = self.0.to_le_bytes();
        rivals.get(usize::from(rival)).zip(Stage::from_repr(stage))
    }
}

fn word(memory: &MmapRaw) -> &AtomicU64 {
    // SAFETY: the mapping starts a page, holds a word, and is reached in no other way.
    unsafe { AtomicU64::from_ptr(memory.as_mut_ptr().cast()) }
}

/// The parent's side.
pub struct Beacon {
    file: NamedTempFile,
    memory: MmapRaw,
}

impl Beacon {
    pub fn new() -> Result<Self> {
        let file = scratch::file()?;
        std::fs::write(&file, [0; size_of::<u64>()])
            .map_err(|error| scratch::or_lack_of_room(error.into()))?;
        Ok(Self { memory: MmapRaw::map_raw(file.as_file())?, file })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn look(&self) -> Sighting {
        Sighting(word(&self.memory).load(Ordering::Relaxed))
    }
}

static SHARED: OnceLock<MmapRaw> = OnceLock::new();

/// The worker's side.
pub fn connect(path: &Path) -> Result<()> {
    let memory = MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?;
    SHARED.get_or_init(|| memory);
    Ok(())
}

/// `None` is for the suite's own code.
pub fn show(rival: u8, stage: Option<Stage>) {
    if let Some(word) = SHARED.get().map(word) {
        let calls = (word.load(Ordering::Relaxed) >> 16) + 1;
        word.store(
            calls << 16 | u64::from(rival) << 8 | stage.map_or(0, |stage| stage as u64),
            Ordering::Relaxed,
        );
    }
}

pub fn during<T>(rival: u8, stage: Stage, action: impl FnOnce() -> T) -> T {
    show(rival, Some(stage));
    let result = action();
    show(rival, None);
    result
}
