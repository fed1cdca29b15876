//! Keeps each of a record's texts to one visible line, and each number in bounds, so that no renderer has to.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem::take;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};

use super::{Data, Record};

/// No size, count or time comes near this, and sums and ratios of such numbers stay finite.
const LARGEST_NUMBER: f64 = 1e15;

/// Writing the record out and reading it back reaches every field, and only those that this version knows.
pub fn tamed(mut record: Record) -> Result<Record> {
    // A demo's bytes are compared and never shown, and a seed is any number.
    let (demos, seed) = (demos_of(&mut record).map(take), take(&mut record.seed));
    let (mut json, has_changed) = (Vec::new(), Cell::new(false));
    serde_path_to_error::serialize(&record, &mut Serializer::with_formatter(&mut json, Tame(&has_changed)))?;
    if has_changed.get() {
        record = as_written(str::from_utf8(&json)?)?;
    }
    demos_of(&mut record).zip(demos).into_iter().for_each(|(place, demos)| *place = demos);
    Ok(Record { seed, ..record })
}

fn demos_of(record: &mut Record) -> Option<&mut BTreeMap<String, String>> {
    if let Data::Run(run) = &mut record.data { Some(&mut run.layout.demos) } else { None }
}

/// An error says which field is at fault.
pub fn as_written<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))?)
}

/// Notes whether it has changed any text.
struct Tame<'a>(&'a Cell<bool>);

impl Formatter for Tame<'_> {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let visible = text.replace(is_invisible, " ");
        self.0.set(self.0.get() || visible != text);
        out.write_all(visible.as_bytes())
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, out: &mut W, escape: CharEscape) -> io::Result<()> {
        match escape {
            CharEscape::Quote | CharEscape::ReverseSolidus => CompactFormatter.write_char_escape(out, escape),
            _ => out.write_all(b" ").inspect(|()| self.0.set(true)),
        }
    }

    fn write_u64<W: ?Sized + Write>(&mut self, out: &mut W, number: u64) -> io::Result<()> {
        check_size(number as f64).and_then(|()| CompactFormatter.write_u64(out, number))
    }

    fn write_i64<W: ?Sized + Write>(&mut self, out: &mut W, number: i64) -> io::Result<()> {
        check_size(number as f64).and_then(|()| CompactFormatter.write_i64(out, number))
    }

    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        check_size(number).and_then(|()| CompactFormatter.write_f64(out, number))
    }
}

fn check_size(number: f64) -> io::Result<()> {
    match number.abs() <= LARGEST_NUMBER {
        true => Ok(()),
        false => Err(io::Error::other(format!("{number:e} is too large"))),
    }
}

/// Control codes, the marks that reorder or break a line, and what XML forbids.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
