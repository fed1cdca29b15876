//! Counts a command's indirect branches under callgrind, and tells what kind of site each is.
//!
//! 1. `valgrind` runs the command, and gathers the dumps that its processes leave.
//! 2. `totals` adds up the dumps of each program, and builds its `call_graph`.
//! 3. `classify` tells dispatch from jump tables and from calls to imports.
//! 4. `casts` charges the branches inside each cast to the user's call.
//! 5. `summary` names the busiest sites, for the record.

mod call_graph;
mod casts;
mod classify;
mod summary;
mod totals;
mod valgrind;

use std::time::SystemTime;

use anyhow::Result;
use vtable_system::supervisor::foreground::Foreground;
use vtable_system::{UserCommand, print_to_stderr, scratch};

use super::recipe::find_recipe;
use crate::data::counts::{CountedProfile, CountingGap};
use summary::CountSummary;
use totals::CommandTotals;
pub use valgrind::CallCounter;

impl CallCounter {
    /// Runs the command under callgrind. The profile has no programs if valgrind gathered nothing.
    pub fn count(mut self, request: &UserCommand) -> Result<CountedProfile> {
        let mut foreground = Foreground::new()?;
        print_to_stderr(
            "Running it under callgrind, some 50 times slower than usual. Ctrl-C stops it early.",
        );
        let command = request.to_command(Some(self.command()?));
        let started_at = SystemTime::now();
        let run = foreground.run(command, &mut self)?;

        let mut totals = CommandTotals::default();
        let mut gaps = self.read_dumps(|dump| totals.add_dump(dump));
        let CountSummary { programs, sites, retpoline_calls } = summary::summarise(&totals);
        if programs.is_empty() {
            // A full disk may be the reason.
            scratch::check_room()?;
        }
        if retpoline_calls > 0 {
            gaps.push(CountingGap::Retpolines(retpoline_calls));
        }

        if foreground.has_leftovers {
            self.keep_folder();
        }
        Ok(CountedProfile {
            run,
            native: None,
            programs,
            sites,
            gaps,
            recipe: find_recipe(&request.argv, started_at),
            caveat: None,
        })
    }
}
