//! Cuts a subject's items into batches, and proves that every call in them was made.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::subject::{Call, Subject, Task};

pub struct Runner {
    pub name: String,
    pub subject: Box<dyn Subject>,
    /// About how many calls make a batch.
    pub batch_calls: usize,
    planted_percent: usize,
    cursor: usize,
    laps_run: HashMap<(Task, Range<usize>), u64>,
    returned: u64,
}

/// One crossing into native code.
#[must_use]
pub struct Batch<'a> {
    call: Call<'a>,
    laps: usize,
    returned: &'a mut u64,
}

impl Batch<'_> {
    pub fn run(self) {
        *self.returned = self.returned.wrapping_add(self.call.run(self.laps));
    }

    /// As `run`, where callgrind counts it.
    pub fn run_counted(self) {
        *self.returned = self.returned.wrapping_add(self.call.run_counted(self.laps));
    }
}

impl Runner {
    pub fn new(name: &str, subject: impl Subject + 'static, batch_calls: usize) -> Self {
        Self {
            name: name.into(),
            subject: Box::new(subject),
            batch_calls,
            planted_percent: 0,
            cursor: 0,
            laps_run: HashMap::new(),
            returned: 0,
        }
    }

    /// Runs more laps than it owns up to. The self-check plants a known difference with this.
    pub fn with_secret_laps(self, planted_percent: usize) -> Self {
        Self { planted_percent, ..self }
    }

    /// Whole laps of few items, or the slice of many that follows the last one.
    pub fn next_batch(&mut self, task: Task, placement: usize) -> Batch<'_> {
        let (length, laps) = self.length_and_laps();
        if self.cursor + length > self.subject.items() {
            self.cursor = 0;
        }
        let start = self.cursor;
        self.cursor += length;
        self.batch(task, placement, start..start + length, laps)
    }

    /// The calls that a batch really has.
    pub fn calls_in_batch(&self) -> u64 {
        let (length, laps) = self.length_and_laps();
        (length * laps) as u64
    }

    fn length_and_laps(&self) -> (usize, usize) {
        let items = self.subject.items();
        (items / (items / self.batch_calls).max(1), self.batch_calls.div_ceil(items))
    }

    /// One whole lap, which leaves the caches as they would be if this subject ran alone.
    pub fn warm_up(&mut self, task: Task, placement: usize) {
        for items in [self.cursor..self.subject.items(), 0..self.cursor] {
            if !items.is_empty() {
                self.batch(task, placement, items, 1).run();
            }
        }
    }

    fn batch(&mut self, task: Task, placement: usize, items: Range<usize>, laps: usize) -> Batch<'_> {
        let laps = laps + laps * self.planted_percent / 100;
        *self.laps_run.entry((task, items.clone())).or_default() += laps as u64;
        Batch { call: self.subject.call(task, placement, items), laps, returned: &mut self.returned }
    }

    pub fn verify(&self) -> Result<()> {
        let expected = self.laps_run.iter().try_fold(0u64, |sum, ((task, items), laps)| {
            Some(sum.wrapping_add(self.subject.expected(*task, items.clone())?.wrapping_mul(*laps)))
        });
        let Some(expected) = expected else { return Ok(()) };
        let observed = self.returned.wrapping_add(self.subject.left_in_objects());
        // The objects count in 32 bits.
        let (expected, observed) = (expected as u32, observed as u32);
        ensure!(
            expected == observed,
            "{} didn't do the work that was measured: its checksum is {observed}, and should be {expected}",
            self.name
        );
        Ok(())
    }
}
