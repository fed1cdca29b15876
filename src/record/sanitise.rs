//! Keeps each text of a record to one visible line, and refuses absurdly large numbers, so that no renderer has to.
//!
//! A record has hundreds of fields, and code that visited each by hand would miss the next one to be added. Instead,
//! the record is serialised through a `serde_json` formatter that checks every string and number as it is written.
//! That reaches all the fields that this version knows, and no others. If the formatter changed any text, its output
//! is parsed to give the clean record.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem::take;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};

use super::{Record, RecordData};

/// No size, count or time comes near this, and sums and ratios of smaller numbers stay finite.
const LARGEST_NUMBER: f64 = 1e15;

pub fn sanitise(mut record: Record) -> Result<Record> {
    // Two fields are exempt, and are taken out meanwhile. A seed can be any number. A demo's output has line breaks,
    // and is only compared, never shown.
    let seed = take(&mut record.seed);
    let demos = demo_outputs(&mut record).map(take).unwrap_or_default();

    let mut json = Vec::new();
    let has_changed_text = Cell::new(false);
    let formatter = SanitisingFormatter { has_changed_text: &has_changed_text };
    serde_path_to_error::serialize(&record, &mut Serializer::with_formatter(&mut json, formatter))?;
    if has_changed_text.get() {
        record = parse_json(str::from_utf8(&json)?)?;
    }

    record.seed = seed;
    if let Some(emptied) = demo_outputs(&mut record) {
        *emptied = demos;
    }
    Ok(record)
}

/// Returns what each mechanism's demo printed, if this is a record of the main job.
fn demo_outputs(record: &mut Record) -> Option<&mut BTreeMap<String, String>> {
    match &mut record.data {
        RecordData::Run(run) => Some(&mut run.layout.demos),
        _ => None,
    }
}

/// Parses JSON as it stands. An error names the field that is at fault.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    Ok(serde_path_to_error::deserialize(&mut deserializer)?)
}

/// Writes compact JSON with a space for each invisible character, and fails on a number that is too large.
struct SanitisingFormatter<'a> {
    has_changed_text: &'a Cell<bool>,
}

impl Formatter for SanitisingFormatter<'_> {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let visible = text.replace(is_invisible, " ");
        if visible != text {
            self.has_changed_text.set(true);
        }
        out.write_all(visible.as_bytes())
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, out: &mut W, escape: CharEscape) -> io::Result<()> {
        if matches!(escape, CharEscape::Quote | CharEscape::ReverseSolidus) {
            return CompactFormatter.write_char_escape(out, escape);
        }
        // Every other character that serde_json escapes is a control code.
        self.has_changed_text.set(true);
        out.write_all(b" ")
    }

    fn write_u64<W: ?Sized + Write>(&mut self, out: &mut W, number: u64) -> io::Result<()> {
        check_magnitude(number as f64)?;
        CompactFormatter.write_u64(out, number)
    }

    fn write_i64<W: ?Sized + Write>(&mut self, out: &mut W, number: i64) -> io::Result<()> {
        check_magnitude(number as f64)?;
        CompactFormatter.write_i64(out, number)
    }

    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        check_magnitude(number)?;
        CompactFormatter.write_f64(out, number)
    }
}

fn check_magnitude(number: f64) -> io::Result<()> {
    if number.abs() <= LARGEST_NUMBER {
        Ok(())
    } else {
        Err(io::Error::other(format!("{number:e} is too large")))
    }
}

fn is_invisible(character: char) -> bool {
    let is_separator = matches!(character, '\u{2028}' | '\u{2029}');
    let changes_text_direction = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // The plots are SVG, and XML forbids these two.
    let is_noncharacter = matches!(character, '\u{fffe}' | '\u{ffff}');
    character.is_control() || is_separator || changes_text_direction || is_noncharacter
}
