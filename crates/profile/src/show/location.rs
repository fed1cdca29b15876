//! The names by which a report refers to a site or a function, and the notes that explain a missing name.

use std::fmt;

use itertools::Itertools;
use vtable_core::{elide_template_arguments, shorten_symbol};
use vtable_stats::join_with_and;

use crate::data::{Location, UNNAMED_CODE};

/// A function's name is shortened to this many characters.
const NAME_WIDTH: usize = 64;

impl Location<'_> {
    /// Returns the file and the address, such as `shapes+0x1262`.
    fn file_and_address(self) -> String {
        format!("{}+{:#x}", self.object, self.address)
    }

    /// Returns a name that no other site of the program has, followed by the line if that is known.
    pub(super) fn unique_name(self) -> String {
        match self.line {
            Some(line) => format!("{} {line}", self.file_and_address()),
            None => self.file_and_address(),
        }
    }

    pub(super) fn function_or_address(self) -> String {
        self.function.map_or_else(|| self.file_and_address(), String::from)
    }

    /// Returns the line, or failing that the function, since a plot has no room for both.
    pub(super) fn plot_label(self) -> String {
        self.line.map_or_else(|| self.function_or_address(), String::from)
    }

    pub(super) fn short_name(self) -> String {
        short_function_name(&self.function_or_address())
    }
}

/// Shortens a function's name. Where even its outermost template arguments don't fit, they all go.
fn short_function_name(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let short = shorten_symbol(&name, NAME_WIDTH);
    let is_cut_in_middle = short.replace("<…>", "").contains('…') && short != name;
    // In Rust's `<Circle as Shape>::area`, the brackets hold what matters most.
    if is_cut_in_middle && !name.starts_with('<') {
        return shorten_symbol(&elide_template_arguments(&name, 0), NAME_WIDTH);
    }
    short
}

/// Writes "file:line, in function". An address stands in for a line that isn't known.
impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => f.write_str(line)?,
            None => f.write_str(&self.file_and_address())?,
        }
        if let Some(function) = self.function {
            write!(f, ", in {}", short_function_name(function))?;
        }
        Ok(())
    }
}

/// Returns notes on how to get the names and the lines that these sites and their targets lack.
pub(super) fn notes_on_missing_names(sites: &[Location], targets: &[Location]) -> Vec<String> {
    let unnamed = sites.iter().chain(targets).filter(|location| location.function.is_none());
    let stripped_files = unnamed.map(|location| location.object).collect_vec();
    let unlined = sites.iter().filter(|site| site.line.is_none() && !stripped_files.contains(&site.object));
    let files_without_lines = unlined.map(|site| site.object).collect_vec();

    let mut notes = Vec::new();
    if let Some(files) = list_of_real_files(&stripped_files) {
        notes.push(format!(
            "Addresses stand for the names that were stripped from {files}. To get names, build without -s or \
             strip (in Cargo, set strip = false), or install the package's debug symbols."
        ));
    }
    if let Some(files) = list_of_real_files(&files_without_lines) {
        notes.push(format!("For files and lines, build {files} with -g (in Cargo, set debug = true)."));
    }
    notes
}

/// Lists each file once, and leaves out code that has no file, since the user can't rebuild that.
fn list_of_real_files(files: &[&str]) -> Option<String> {
    let list = join_with_and(files.iter().filter(|&&file| file != UNNAMED_CODE).unique());
    (!list.is_empty()).then_some(list)
}
