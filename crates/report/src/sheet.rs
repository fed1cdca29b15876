//! CSV files. A [`Sheet`] defines one, and a [`FilledSheet`] holds its rows.
//!
//! A cell is a JSON value, so that one struct can serve as a row of the CSV file and as an object in the JSON output.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::render::to_json;

/// A spreadsheet takes a cell that starts with one of these for a formula, and runs it. That is CSV injection.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// The definition of a CSV file. Users' scripts read these files, so a column never changes once it has been released.
#[derive(Clone, Copy)]
pub struct Sheet {
    /// The name of the file.
    pub name: &'static str,
    /// The file's first line, which is the names of the columns with commas between them.
    pub header: &'static str,
    /// The number of decimals that numbers are rounded to in the file.
    pub decimals: i32,
}

/// A sheet with its rows.
pub struct FilledSheet {
    pub sheet: Sheet,
    /// The cells of each row, in the order of the header's columns.
    rows: Vec<Vec<Value>>,
}

impl Sheet {
    /// Returns this sheet with these rows. A row is a struct that has a field for each column of the header.
    pub fn with_rows(self, rows: impl IntoIterator<Item = impl Serialize>) -> FilledSheet {
        let rows = rows.into_iter().map(|row| self.cells_of(&row)).collect();
        FilledSheet { sheet: self, rows }
    }

    fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.header.split(',')
    }

    /// Takes the fields of a row's struct in the order of the columns.
    fn cells_of(&self, row: &impl Serialize) -> Vec<Value> {
        let fields = to_json(row);
        let cell_in = |column| fields.get(column).expect("a row has a field for each column").clone();
        self.columns().map(cell_in).collect()
    }

    /// Returns the text of a cell. Anything but a string or a number leaves the cell empty.
    fn format_cell(&self, cell: &Value) -> String {
        if let Some(text) = cell.as_str() {
            // A leading apostrophe makes a spreadsheet treat the cell as text.
            let is_like_formula = text.trim_start().starts_with(FORMULA_STARTS);
            return if is_like_formula { format!("'{text}") } else { text.into() };
        }

        match cell.as_f64() {
            Some(whole_number) if whole_number.fract() == 0.0 => whole_number.to_string(),
            Some(number) => {
                let scale = 10f64.powi(self.decimals);
                ((number * scale).round() / scale).to_string()
            }
            None => String::new(),
        }
    }
}

impl FilledSheet {
    pub(crate) fn to_csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.sheet.columns())?;
        for row in &self.rows {
            writer.write_record(row.iter().map(|cell| self.sheet.format_cell(cell)))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}
