//! Opens a stored record, which may come from anyone.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::tame::{as_written, tamed};
use super::{FORMAT, Record, migrations};
use vtable_core::{SUITE, remove_paths};
use vtable_stats::bytes;

/// Several times a full run with hardware counters.
const LARGEST_FILE: u64 = 16 << 20;
const LARGEST_INDENTED_FILE: u64 = 256 << 20;
const DEEPEST_INDENTATION: usize = 128;

impl Record {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = read(path).and_then(|json| Self::parse(&json));
        opened.with_context(|| format!("can't open the run {}", path.display()))
    }

    /// Whether the file is a record of any format, however it has been laid out since.
    pub fn is_stored_in(path: &Path) -> bool {
        read(path).is_ok_and(|json| text_and_format(&json).is_ok())
    }

    /// The record as it will open again, so that a run and its redrawing show the same.
    pub fn as_stored(&self) -> Result<Self> {
        let mut json = serde_json::to_value(self)?;
        remove_paths(&mut json);
        Self::parse(&serde_json::to_vec(&json)?)
    }

    /// No step builds a tree of the JSON, which would take 80 times the room of a file of tiny objects.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let (text, format) = text_and_format(json)?;
        let record = match format {
            0 => bail!("it gives no valid format number"),
            format if format > u64::from(FORMAT) => {
                bail!("it has the newer format {format}, and this version reads {FORMAT}: upgrade {SUITE}")
            }
            format if format < u64::from(FORMAT) => migrations::read(text),
            _ => as_written(text),
        };
        let record = record.and_then(tamed).and_then(|mut record| record.data.settle().map(|()| record));
        record.context("it is damaged")
    }
}

/// Indentation is left out, since a pretty-printer can make a full run ten times as large.
fn read(path: &Path) -> Result<Vec<u8>> {
    let too_large = || anyhow!("it is larger than the limit of {}", bytes(LARGEST_FILE));
    let size = path.metadata()?;
    ensure!(size.is_file(), "it isn't a file");
    ensure!(size.len() <= LARGEST_INDENTED_FILE, too_large());
    let (mut file, mut json, mut line) = (BufReader::new(File::open(path)?), Vec::new(), Vec::new());
    while file.by_ref().take(LARGEST_FILE + 1).read_until(b'\n', &mut line)? > 0 {
        let indentation =
            line.iter().take(DEEPEST_INDENTATION).take_while(|byte| b" \t".contains(byte)).count();
        json.extend_from_slice(&line[indentation..]);
        ensure!(json.len() as u64 <= LARGEST_FILE, too_large());
        line.clear();
    }
    Ok(json)
}

/// The format is 0 if it isn't given.
fn text_and_format(json: &[u8]) -> Result<(&str, u64)> {
    #[derive(Deserialize)]
    struct Part<'a> {
        suite: String,
        #[serde(borrow)]
        format: Option<&'a RawValue>,
    }
    // An editor on Windows may have added a byte-order mark.
    let text = str::from_utf8(json).context("it isn't JSON in UTF-8")?.trim_start_matches('\u{feff}');
    match serde_json::from_str(text) {
        Ok(Part { suite, format }) if suite == SUITE => {
            Ok((text, format.and_then(|raw| raw.get().parse().ok()).unwrap_or(0)))
        }
        _ => match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => bail!("it is some other JSON, and not a record of {SUITE}"),
            Err(error) if error.is_eof() => bail!("it is empty or truncated: {error}"),
            Err(error) => bail!("it isn't JSON in UTF-8: {error}"),
        },
    }
}
