//! Counts the indirect branches of a user's own command, and tells what kind each is.

mod bodies;
mod counts;
mod flow;
mod job;
mod kind;
mod prices;
mod sites;
mod source;
mod valgrind;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::data::Profile;
use crate::core::Reading;
use crate::system::{scratch, tell};
use counts::Programs;
use job::Job;
pub use prices::price;
use valgrind::Valgrind;

pub struct Request {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    /// Whether to run it again, natively.
    pub is_timed: bool,
    /// Whether its standard output goes to standard error.
    pub is_diverted: bool,
}

/// A command that exists, with the valgrind to run it.
pub struct Ready<'a> {
    request: &'a Request,
    valgrind: Valgrind,
}

pub fn prepare(request: &Request) -> Result<Ready<'_>> {
    job::check_runnable(Path::new(&request.words[0]))?;
    Ok(Ready { request, valgrind: Valgrind::prepare()? })
}

impl Ready<'_> {
    /// It has no programs if valgrind gathered nothing.
    pub fn take(self) -> Result<Profile> {
        let (Self { request, mut valgrind }, mut programs) = (self, Programs::default());
        let mut job = Job::new(request)?;
        let again = if request.is_timed { ", and then once more natively" } else { "" };
        tell(&format!(
            "Running it under callgrind, some 50 times slower than usual{again}. Ctrl-C stops it early."
        ));
        let run = job.run_under(valgrind.command()?, || valgrind.set_parts_aside())?;
        let mut gaps = valgrind.read(|dump| programs.add(dump));
        if !gaps.is_empty() {
            scratch::check_room()?;
        }
        // Before a second run can build the program again.
        let (programs, sites, unseen) = sites::of(&programs);
        gaps.extend(unseen);

        let unfit = match job.has_leftovers() {
            true => Some("the first run left processes running"),
            false if run.is_interrupted => Some("the first run was interrupted"),
            false => programs.is_empty().then_some("nothing was counted"),
        };
        if job.has_leftovers() {
            valgrind.leave_folder();
        }
        let native = request.is_timed.then(|| match unfit {
            Some(reason) => Reading::Missing(reason.into()),
            // The rest of an error may have the program's path.
            None => job.run_natively().map_err(|error| error.root_cause().to_string()).into(),
        });
        Ok(Profile { run, native, programs, sites, gaps })
    }
}
