//! The rows that a CSV file and a JSON document share.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

/// A CSV file. A released column never changes.
#[derive(Clone, Copy)]
pub struct Sheet {
    pub name: &'static str,
    pub header: &'static str,
    pub decimals: i32,
}

pub struct Filled {
    pub sheet: Sheet,
    rows: Vec<Vec<Value>>,
}

impl Sheet {
    /// Returns this sheet with these rows. A row is a struct that has a field for each column of the header.
    pub fn with_rows(self, rows: impl IntoIterator<Item = impl Serialize>) -> Filled {
        let cells_of = |row| {
            let fields = crate::to_json(&row);
            let cell = |column| fields.get(column).expect("a row has a field for each column").clone();
            self.header.split(',').map(cell).collect()
        };
        Filled { sheet: self, rows: rows.into_iter().map(cells_of).collect() }
    }

    pub fn with<const N: usize>(self, rows: impl IntoIterator<Item = [Value; N]>) -> Filled {
        Filled { sheet: self, rows: rows.into_iter().map(Vec::from).collect() }
    }
}

impl Filled {
    /// Each row, with the columns as its keys.
    pub fn objects(self) -> Vec<Value> {
        self.rows.into_iter().map(|row| self.sheet.header.split(',').zip(row).collect()).collect()
    }

    pub(super) fn csv(self) -> Result<String> {
        let Self { sheet: Sheet { header, decimals, .. }, rows } = self;
        let scale = 10f64.powi(decimals);
        let cell = |value: Value| match (value.as_str(), value.as_f64()) {
            // A spreadsheet would run text that starts like a formula.
            (Some(text), _) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            (Some(text), _) => text.into(),
            (_, Some(number)) if number.fract() == 0.0 => number.to_string(),
            (_, Some(number)) => ((number * scale).round() / scale).to_string(),
            _ => String::new(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(header.split(','))?;
        rows.into_iter().try_for_each(|row| writer.write_record(row.into_iter().map(cell)))?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}
