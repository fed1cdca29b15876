//! The page of the main job, section by section. `measure` and `study` use some of those too.

mod advice;
mod claims;
mod exhibits;
mod scenarios;
mod studies;

use itertools::Itertools;

use super::answers;
use super::plot::Section;
use crate::suite::claims::{Exhibit, Judgement, table};
use crate::suite::judge::{Evidence, Studied};
pub use studies::{LEARNING, conclusions};
use vtable_report::plot::Plot;
use vtable_report::{Cell, Document, Table, conditions};
use vtable_timing::data::{CORE, Mechanics};

pub struct Page<'a> {
    pub evidence: &'a Evidence<'a>,
    pub claims: &'a [Judgement],
    pub plots: Vec<(Section, Plot)>,
}

impl Page<'_> {
    pub fn main_job(&self, out: &mut Document) {
        let studies = Studied::all(self.evidence);
        out.abridge();
        self.name_mechanisms(out);
        conditions(self.evidence.context, out);
        self.opening(out);
        self.comparison(out);
        self.advice(out, &studies);
        self.studies(&studies, out);
        advice::your_own_program(out);
        self.claims(out);
        self.exhibits(out);
        self.scenarios_and_method(out);
    }

    fn plots_of(&self, wanted: Section) -> impl Iterator<Item = &Plot> {
        self.plots.iter().filter(move |(section, _)| *section == wanted).map(|(_, plot)| plot)
    }

    pub fn name_mechanisms(&self, out: &mut Document) {
        for Mechanics { name, summary, .. } in self.evidence.mechanisms {
            summary.iter().for_each(|summary| out.define(name, &format!("{summary}.")));
        }
    }
}

const INTRODUCTION: &str = "A *dynamic call*, such as C++'s `virtual` or Rust's `dyn`, finds its method at run time in a \
    *vtable*: the table of one type's methods. C++ keeps the pointer to that table in the object. Rust keeps it in the \
    *handle*, which is what the caller holds. This report compares those two layouts, on one machine.";
const DESIGNS: &str = "One small interface, a Logger, is built four ways. `c-embedded` and `cpp-virtual` embed the vtable \
    pointer in the object, by hand in C and with `virtual` in C++. `c-fat` and `rust-dyn` have it in the handle, by hand \
    in C and with `dyn` in Rust. Each cell was measured, and leads to its evidence.";

impl Page<'_> {
    fn opening(&self, out: &mut Document) {
        out.assume(&["vtable", "handle", "thin pointer", "fat pointer", "word", "PGO"]);
        out.group("opening", |out| {
            out.group("answers", |out| {
                let answers = answers::of(self.evidence);
                answers.iter().for_each(|answer| answer.write(out));
                if answers.is_empty() {
                    out.prose(
                        "This run has no timings to say which is faster. `vtable-bench run` takes them all.",
                    );
                }
            });
            out.group("introduction", |out| {
                out.heading("What is being compared?");
                out.prose(INTRODUCTION);
                self.plots_of(Section::Opening)
                    .for_each(|plot| out.at(&plot.address, |out| out.picture(plot)));
            });
        });
    }

    fn comparison(&self, out: &mut Document) {
        out.section("Table", "Four designs, side by side");
        out.assume(&CORE);
        let rows = table::rows(self.evidence);
        out.group("comparison", |out| {
            out.prose(DESIGNS);
            out.table(&comparison_table(&rows, |exhibit| Some(self.find(exhibit)?.address)));
        });
        let cells = rows.iter().flat_map(|row| &row.cells);
        for reason in cells.filter_map(|cell| cell.as_ref().err()).unique() {
            out.paragraph(&format!("Some cells are unmeasured, since {reason}."));
        }
    }
}

/// `address_of` says where in the report an exhibit is, if it is there.
pub fn comparison_table(rows: &[table::Row], address_of: impl Fn(Exhibit) -> Option<String>) -> Table {
    let mut table = Table::new([""].into_iter().chain(CORE));
    for row in rows {
        let cells = row.cells.iter().zip(row.exhibits).map(|(cell, exhibit)| match cell {
            Ok(text) => Cell { text: text.clone(), link: address_of(exhibit) },
            Err(_) => "unmeasured".into(),
        });
        table.row([row.title.into()].into_iter().chain(cells));
    }
    table
}
