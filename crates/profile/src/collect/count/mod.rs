//! Counts a command's indirect branches under callgrind, and tells what kind of site each is.
//!
//! 1. `valgrind` runs the command, and gathers the dumps that its processes leave.
//! 2. `totals` adds up the dumps of each program, and builds its `call_graph`.
//! 3. `classify` tells dispatch from jump tables and from calls to imports.
//! 4. `summary` names the busiest sites, for the record.

mod call_graph;
mod classify;
mod summary;
mod totals;
mod valgrind;

use anyhow::Result;
use vtable_system::supervisor::foreground::Foreground;
use vtable_system::{Request, scratch, tell};

use crate::data::counts::{Gap, Profile};
use summary::CountSummary;
use totals::CommandTotals;
pub use valgrind::Valgrind;

impl Valgrind {
    /// Runs the command under callgrind. The profile has no programs if valgrind gathered nothing.
    pub fn count(mut self, request: &Request) -> Result<Profile> {
        let mut foreground = Foreground::new()?;
        tell("Running it under callgrind, some 50 times slower than usual. Ctrl-C stops it early.");
        let command = request.command(Some(self.command()?));
        let run = foreground.run(command, &mut self)?;

        let mut totals = CommandTotals::default();
        let mut gaps = self.read_dumps(|dump| totals.add_dump(dump));
        let CountSummary { programs, sites, retpoline_calls } = summary::summarise(&totals);
        if programs.is_empty() {
            // A full disk may be the reason.
            scratch::check_room()?;
        }
        if retpoline_calls > 0 {
            gaps.push(Gap::Retpolines(retpoline_calls));
        }

        if foreground.has_leftovers {
            self.keep_folder();
        }
        Ok(Profile { run, native: None, programs, sites, gaps })
    }
}
