//! `profile`: whether dispatch matters in the user's own program, and where.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::arguments::{self, Form};
use super::output::Output;
use super::print;
use crate::core::Ending;
use crate::profile::collect::{self, Request};
use crate::profile::data::{Gap, Profile};
use crate::profile::show::{SITES, gap};
use crate::record::Data;
use crate::system;

pub fn profile(arguments: arguments::Profile, typed: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "a profile needs Linux, and valgrind");
    let request = Request { words: arguments.command, is_timed: arguments.time, is_diverted: arguments.json };
    let ready = collect::prepare(&request)?;
    let output = Output::new(arguments.out.as_deref(), &[SITES], Form::json_if(arguments.json))?;
    let profile = ready.take()?;
    let outcome = check_valgrind(&profile);
    if profile.programs.is_empty() {
        return outcome.and_then(|()| bail!(why_nothing(&profile)));
    }

    system::tell("Timing this machine's prices, for a few seconds.\n");
    let (mut machine, seed) = (system::machine(), 1);
    let data = collect::price(profile, &mut machine, seed)?;
    let text = output.publish_new(typed, machine, seed, Data::Profile(data))?;
    match outcome {
        Ok(()) => Ok(text),
        Err(error) => print(text).and(Err(error)),
    }
}

/// A command's own failure is a result. One that valgrind brought about is an error.
fn check_valgrind(profile: &Profile) -> Result<()> {
    let is_valgrinds =
        |gap: &&Gap| !matches!(gap, Gap::Unfinished(_) | Gap::Inheriting(_) | Gap::Retpolines(_));
    let causes = profile.gaps.iter().filter(is_valgrinds).map(gap).join(" ");
    ensure!(
        causes.is_empty() || profile.run.ending == Ending::Exit(0),
        "the command didn't run to its end. {causes}"
    );
    Ok(())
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
