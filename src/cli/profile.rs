//! `profile`: whether dispatch matters in the user's own program, and where.

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use super::arguments::{self, Form};
use super::output::{Output, findings, new_record};
use super::print;
use crate::record::Data;
use vtable_core::Run;
use vtable_profile::collect::{Valgrind, sample};
use vtable_profile::data::counts::{Counted, Gap, Profile};
use vtable_profile::show::{SITES, gap, race, race_of};
use vtable_report::harmless;
use vtable_system::Request;
use vtable_system::supervisor::presence;

pub fn profile(arguments: arguments::Profile, typed: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "a profile needs Linux");
    // Whether the samples will need ptrace isn't known until it is too late to fork.
    if !arguments.count {
        presence::start()?;
    }
    let words = arguments.command.iter().map(|word| word.to_string_lossy().into_owned()).collect_vec();
    let request = Request::new(arguments.command, arguments.json)?;
    let valgrind = arguments.count.then(Valgrind::prepare).transpose()?;
    let output = Output::new(arguments.out.as_deref(), &[SITES], Form::json_if(arguments.json))?;
    let machine = vtable_system::unpinned_machine();
    let (failure, data) = match valgrind {
        None => sample(&request).map(|sampled| (failure(sampled.run, &[]), Data::Samples(sampled)))?,
        Some(valgrind) => {
            let counts = valgrind.count(&request)?;
            ensure!(!counts.programs.is_empty(), why_nothing(&counts));
            (
                failure(counts.run, &counts.gaps),
                Data::Profile(Counted { counts, session: None, prices: Vec::new() }),
            )
        }
    };
    let record = new_record(typed, machine, 1, data)?;
    let mut text = output.publish(&record, &*findings(&record))?;
    // The arguments may hold secrets, so only the terminal gets them.
    if let Some(rest) = text.strip_suffix(&race(record.context())) {
        text = format!("{rest}{}", harmless(&race_of(&words)));
    }
    match failure {
        None => Ok(text),
        Some(error) => print(text).and(Err(error)),
    }
}

fn failure(run: Run, gaps: &[Gap]) -> Option<anyhow::Error> {
    let is_valgrinds =
        |gap: &&Gap| !matches!(gap, Gap::Unfinished(_) | Gap::Inheriting(_) | Gap::Retpolines(_));
    let causes = gaps.iter().filter(is_valgrinds).map(|each| format!(". {}", gap(each))).join("");
    run.mishap().filter(|_| run.has_failed()).map(|mishap| anyhow!("the command {mishap}{causes}"))
}

fn why_nothing(profile: &Profile) -> String {
    let mishap = profile.run.mishap().unwrap_or_else(|| "ended".into());
    let reason = match profile.gaps.first() {
        Some(first) => gap(first),
        None if profile.run.is_interrupted => "Give it longer.".into(),
        None => "Valgrind couldn't start it, and says why above: check that it runs by itself.".into(),
    };
    format!("the command {mishap}, and callgrind counted nothing. {reason}")
}
