//! What to use, each piece with the commands that test it on the reader's own code.

use super::Page;
use crate::suite::data::Case;
use crate::suite::judge::{Evidence, Studied};
use crate::suite::show::advice::{self, Advice};
use crate::suite::show::plot::{GRID_SCENARIOS, Section};
use crate::suite::show::{fates, notes};
use vtable_report::{Document, Table, anchor};
use vtable_timing::data::GRID;
use vtable_timing::judge::Summary;

impl Page<'_> {
    pub(super) fn advice(&self, out: &mut Document, studies: &[Studied]) {
        let (advice, evidence) = (&advice::of(self.evidence), self.evidence);
        out.section("Advice", "What to use");
        for plot in self.plots_of(Section::Map) {
            out.open_plot(plot);
            out.paragraph(
                "The opening answer counts these cases, two more from its own table, and any of the list study. A win there \
                 must be clear at both placements.",
            );
        }
        if let Some(table) = fates::table(evidence) {
            out.at("can-the-compiler-remove-the-call", |out| {
                fates::write(&table, out);
                out.prose("`vtable-bench study devirtualise` tries both gcc and clang, and PGO in Rust.");
            });
        }
        out.heading("Questions of design");
        out.prose(match advice[..] {
            [] => {
                "This run gives no advice. That takes a whole run, in which the timer passes its self-check."
            }
            _ if studies.iter().any(Studied::is_timed) => {
                "This advice is for this machine and its compilers. A *case* is one program at one size."
            }
            _ => {
                "This run timed no study, so it has no advice on enums, sorting, callbacks or compiler flags."
            }
        });
        for Advice { question, points, study, race } in advice {
            out.fold(&anchor(question), question, |out| {
                for (sentence, cases) in points {
                    out.paragraph(sentence);
                    cases.iter().for_each(|cases| out.table(cases));
                }
                out.prose(
                    "To test your own code, copy a study's files into a folder, edit them, and race them:",
                );
                out.code(&format!("vtable-bench study {study} --copy mine\nvtable-bench race {race}"));
            });
        }
        if let Some(grid) = grid(evidence) {
            let question = "The language, or the layout?";
            out.fold(&anchor(question), question, |out| {
                out.prose("Each language is built with both layouts. Where the layout is what matters, a row is level.");
                out.table(&grid);
                out.paragraph(notes::SHARED_DEFAULTS);
            });
        }
        self.plots_of(Section::Choices).for_each(|plot| out.folded_plot(plot));
        if let Ok(summary) = evidence.scenario(Case::ThreeTypes) {
            out.fold("storage", "How the alternatives store their objects", |out| {
                out.list(notes::of(&[summary]))
            });
        }
    }
}

pub fn your_own_program(out: &mut Document) {
    out.section("Your code", "Your own program");
    out.prose(
        "These figures come from small programs. For yours, `profile` says whether dispatch matters in it, and where, \
         `weigh` what its vtables take in memory, and `race` whether a change helped.",
    );
    out.code(
        "vtable-bench profile -- ./app\nvtable-bench weigh -- ./app\nvtable-bench race --rev main --rev . --build make --run ./app",
    );
}

/// Cycles for two layouts by three languages. `None` if the run timed none of them.
fn grid(evidence: &Evidence) -> Option<Table> {
    let mut table = Table::new(["", "vtable pointer", "cycles in C", "in C++", "in Rust"]);
    for (scenario, title) in GRID_SCENARIOS {
        let Ok(summary) = evidence.scenario(scenario) else { continue };
        let title = summary.core.label(title);
        for (layout, lead) in [[&title, "in the object"], [&title, "in the handle"]].into_iter().enumerate() {
            let cycles = GRID.map(|pair| cycles(summary, pair[layout]));
            table.row(lead.map(String::from).into_iter().chain(cycles));
        }
    }
    (!table.rows.is_empty()).then_some(table)
}

fn cycles(summary: &Summary, name: &str) -> String {
    summary.timing(name).map_or("unmeasured".into(), |timing| timing.cycles.to_string())
}
