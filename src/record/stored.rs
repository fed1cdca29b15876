//! Opens a stored record, which may come from anyone.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Design, FORMAT, Language, Record, SUITE, Style};
use crate::units::bytes;

/// Several times a full run with hardware counters.
const LARGEST_FILE: u64 = 16 << 20;
/// No size, count or time comes near this, and sums and ratios of such numbers stay finite.
const LARGEST_NUMBER: f64 = 1e15;

impl Record {
    pub fn open(path: &Path) -> Result<Self> {
        let read = || {
            ensure!(path.metadata()?.is_file(), "it isn't a file");
            let mut json = Vec::new();
            File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut json)?;
            ensure!(
                json.len() as u64 <= LARGEST_FILE,
                "it is larger than the limit of {}",
                bytes(LARGEST_FILE)
            );
            Self::parse(&json)
        };
        read().with_context(|| format!("can't open the run {}", path.display()))
    }

    /// The record as it will open again, so that a run and its redrawing show the same.
    pub fn as_stored(&self) -> Result<Self> {
        Self::parse(&serde_json::to_vec(self)?)
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        // An editor on Windows may have added a byte-order mark.
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let mut value: Value = serde_json::from_slice(json).map_err(|error| match error.is_eof() {
            true => anyhow!("it is empty or truncated: {error}"),
            false => anyhow!("it isn't JSON in UTF-8: {error}"),
        })?;
        ensure!(value["suite"] == SUITE, "it is some other JSON, and not a record of {SUITE}");
        match value["format"].as_u64() {
            Some(format) if (1..=u64::from(FORMAT)).contains(&format) => migrate(&mut value, format),
            Some(format @ 1..) => {
                bail!("it has the newer format {format}, and this version reads {FORMAT}: upgrade {SUITE}")
            }
            _ => bail!("it gives no valid format number"),
        }
        let mut whole = || {
            tame(&mut value)?;
            let record = Self::deserialize(&value)?;
            record.check_shape().map(|()| record)
        };
        whole().context("it is damaged")
    }
}

/// Supplies what an older format lacks, apart from the fields that have defaults.
fn migrate(record: &mut Value, format: u64) {
    use Language::*;
    use Style::*;
    if format < 3 {
        let mechanisms = [
            ("c-embedded", C, Embedded),
            ("c-fat", C, Fat),
            ("cpp-virtual", Cpp, Embedded),
            ("rust-dyn", Rust, Fat),
            ("rust-thin", Rust, Embedded),
            ("cpp-fat", Cpp, Fat),
            ("c-inline", C, OtherModel),
            ("c-table-driven", C, OtherModel),
            ("c-footer", C, OtherModel),
            ("c-class-id", C, OtherModel),
            ("rust-enum", Rust, ClosedSet),
            ("cpp-variant", Cpp, ClosedSet),
            ("c-switch", C, ClosedSet),
            ("rust-generic", Rust, PerType),
            ("c-direct", C, Direct),
        ];
        record["mechanisms"] =
            json!(mechanisms.map(|(name, language, style)| Design { name: name.into(), language, style }));
    }
    record["format"] = FORMAT.into();
}

/// Keeps each text to one visible line, and each number in bounds, so that no renderer has to.
fn tame(value: &mut Value) -> Result<()> {
    match value {
        Value::String(text) => *text = text.replace(is_invisible, " "),
        Value::Number(number) => {
            ensure!(number.as_f64().is_some_and(|size| size.abs() <= LARGEST_NUMBER), "{number} is too large")
        }
        Value::Array(items) => items.iter_mut().try_for_each(tame)?,
        Value::Object(fields) => {
            // A demo's bytes are compared and never shown, and a seed is any number.
            let checked = fields.iter_mut().filter(|(name, _)| !["demos", "seed"].contains(&name.as_str()));
            checked.map(|(_, field)| field).try_for_each(tame)?
        }
        Value::Null | Value::Bool(_) => {}
    }
    Ok(())
}

/// Control codes, the marks that reorder or break a line, and what XML forbids.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
