//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::tell;

pub struct Progress {
    bar: ProgressBar,
    plain_lines: bool,
}

impl Progress {
    /// A short job prints no lines.
    pub fn new(long_job: bool) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { plain_lines: long_job && bar.is_hidden(), bar }
    }

    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), plain_lines: false }
    }

    pub fn stage(&self, title: String, steps: usize) {
        if self.plain_lines {
            tell(&format!("[{:>3} s] {title}", self.bar.elapsed().as_secs()));
        }
        self.bar.set_message(title);
        self.bar.set_length(steps as u64);
        self.bar.set_position(0);
    }

    pub fn reach(&self, step: u64) {
        self.bar.set_position(step);
    }

    pub fn step(&self) {
        self.bar.inc(1);
    }
}
