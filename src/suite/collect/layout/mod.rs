//! Reads sizes, offsets and addresses from the compiled code.

mod declarations;
mod drawing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};

use vtable_timer::logger::abi::{Note, Survey};
use vtable_timer::native::cycle_chain;

use crate::suite::data::{Function, Layout};
use drawing::Drawing;
use vtable_timing::instruments::symbols;
use vtable_timing::logger::{MECHANISMS, Mechanism, native};

#[derive(Default)]
struct Notebook {
    facts: BTreeMap<String, i64>,
    defaults: BTreeMap<String, Vec<Function>>,
    drawings: Vec<Drawing>,
    /// The mechanism that is describing itself, if one is.
    mechanism: Option<&'static Mechanism>,
}

pub fn survey() -> Layout {
    let mut notebook = Notebook::default();
    for mechanism in MECHANISMS {
        notebook.mechanism = Some(mechanism);
        let family = mechanism.families().last().expect("a mechanism has a family");
        notebook.fact("object-bytes", family.object_size as i64);
        notebook.fact("handle-bytes", family.handle_size as i64);
        notebook.survey(|survey| mechanism.describe(survey));
    }
    notebook.mechanism = None;
    for describe in native::SURVEYS {
        notebook.survey(|survey| describe(survey));
    }
    let weights = include_str!(concat!(env!("OUT_DIR"), "/weights.json"));
    Layout {
        facts: notebook.facts,
        demos: MECHANISMS
            .iter()
            .filter_map(|mechanism| Some((mechanism.name.into(), mechanism.demo()?)))
            .collect(),
        defaults: notebook.defaults,
        diagrams: notebook.drawings.into_iter().map(Drawing::finish).collect(),
        weights: serde_json::from_str(weights).expect("build.rs writes this type"),
    }
}

impl Notebook {
    fn survey(&mut self, describe: impl FnOnce(&mut Survey)) {
        // SAFETY: the survey ends with this call, which borrows the notebook.
        describe(&mut unsafe { Survey::new((&raw mut *self).cast(), take_note) });
    }

    fn fact(&mut self, name: &str, value: i64) {
        let name = self.mechanism.map_or(name.into(), |mechanism| format!("{}.{name}", mechanism.name));
        self.facts.insert(name, value);
    }

    fn default_slot(&mut self, address: u64) {
        let bytes = symbols::containing(address).map(|symbol| symbol.size).filter(|&size| size > 0);
        // From a landmark, since the program's own address changes from run to run.
        let offset = address as i64 - cycle_chain as *const () as i64;
        let slots = self
            .defaults
            .entry(self.mechanism.expect("only a mechanism has defaults").name.into())
            .or_default();
        slots.push(Function { offset, bytes });
    }
}

unsafe extern "C" fn take_note(
    context: *mut c_void,
    note: Note,
    name: *const c_char,
    at: *const c_void,
    number: i64,
) {
    // SAFETY: the context is the notebook that made the survey, and the probes pass C strings.
    let (notebook, name) = unsafe { (&mut *context.cast::<Notebook>(), native::text(name)) };
    match note {
        Note::Default => notebook.default_slot(at as u64),
        Note::Fact => notebook.fact(&name, number),
        Note::Diagram => notebook.drawings.push(match notebook.mechanism {
            Some(mechanism) => Drawing::new(mechanism.name.into(), mechanism.summary.into()),
            // SAFETY: a diagram's note points to its title.
            None => Drawing::new(name, unsafe { native::text(at.cast()) }),
        }),
        // SAFETY: a probe notes only memory that is alive while it does.
        _ => unsafe {
            notebook.drawings.last_mut().expect("a diagram was started").add(
                note,
                name,
                at as u64,
                number as u64,
            );
        },
    }
}
