//! Shows the progress of a run on standard error.
//!
//! A terminal gets a bar, which is erased at the end. A pipe or a log file can't have one, so there a long job prints a
//! plain line at the start of each stage.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::stderr::print_to_stderr;

/// The progress of a job that has one or more stages, each of them with a known number of steps.
pub struct Progress {
    bar: ProgressBar,
    prints_plain_lines: bool,
}

impl Progress {
    /// Starts to show progress. Where there is no terminal, only a long job shows anything.
    pub fn new(is_long_job: bool) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {wide_msg}")
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
        // indicatif hides the bar if standard error isn't a terminal.
        Self { prints_plain_lines: is_long_job && bar.is_hidden(), bar }
    }

    /// Returns a value that shows nothing, for work whose progress is of no interest.
    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), prints_plain_lines: false }
    }

    /// Begins the next stage, with an empty bar.
    pub fn start_stage(&self, title: String, step_count: usize) {
        if self.prints_plain_lines {
            print_to_stderr(&format!("[{:>3} s] {title}", self.bar.elapsed().as_secs()));
        }
        self.bar.set_message(title);
        self.bar.set_length(step_count as u64);
        self.bar.set_position(0);
    }

    /// Sets how many of this stage's steps are done.
    pub fn set_position(&self, steps_done: u64) {
        self.bar.set_position(steps_done);
    }

    /// Counts one more step as done.
    pub fn advance(&self) {
        self.bar.inc(1);
    }
}
