//! Cuts a subject's items into batches, and proves afterwards that every call in them was made.
//!
//! A batch has a roughly fixed number of calls. A subject with few items makes several whole laps in each batch. A
//! subject with many items is cut into slices, and each batch takes the slice that follows the last one. So data that
//! should be out of cache is never reused early.
//!
//! A compiler may remove work whose result isn't used. So every kernel returns a checksum, and the runner notes how
//! many laps it has run over each slice. `verify` compares the total with one that the subject works
//! out without any dispatch.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::subject::{KernelCall, Subject, TaskIndex};

/// A rival's subject, with its position among the items and the account of all that it has run.
pub struct BatchRunner {
    /// The rival's name.
    pub name: String,
    pub subject: Box<dyn Subject>,
    /// Roughly how many calls a batch should have. [`Self::calls_in_batch`] gives the exact number.
    pub target_batch_calls: usize,
    /// The extra laps in each batch, as a percentage. It is 0 except in the self-check.
    planted_percent: usize,
    /// The index of the item at which the next batch starts.
    next_item: usize,
    /// The number of laps that each task has run over each slice of the items.
    laps_run: HashMap<(TaskIndex, Range<usize>), u64>,
    /// The wrapping sum of all the checksums that the kernels have returned.
    returned_checksum: u64,
}

/// A batch that is ready to run. All the bookkeeping is done, so that only one call into native code is left to time.
#[must_use]
pub struct Batch<'a> {
    call: KernelCall<'a>,
    laps: usize,
    returned_checksum: &'a mut u64,
}

impl Batch<'_> {
    pub fn run(self) {
        *self.returned_checksum = self.returned_checksum.wrapping_add(self.call.run(self.laps));
    }

    /// Runs the batch between the markers at which callgrind starts and stops counting.
    pub fn run_counted(self) {
        *self.returned_checksum = self.returned_checksum.wrapping_add(self.call.run_counted(self.laps));
    }
}

impl BatchRunner {
    pub fn new(name: &str, subject: impl Subject + 'static, target_calls: usize) -> Self {
        Self {
            name: name.into(),
            subject: Box::new(subject),
            target_batch_calls: target_calls,
            planted_percent: 0,
            next_item: 0,
            laps_run: HashMap::new(),
            returned_checksum: 0,
        }
    }

    /// Makes every batch run `planted_percent` percent more laps than [`Self::calls_in_batch`] reports. The self-check
    /// uses this to plant a slowdown of known size.
    pub fn with_planted_laps(self, planted_percent: usize) -> Self {
        Self { planted_percent, ..self }
    }

    /// Prepares the next batch: whole laps if the items are few, and otherwise the slice that follows the last one.
    pub fn next_batch(&mut self, task: TaskIndex, placement: usize) -> Batch<'_> {
        let slice_length = self.slice_length();
        if self.next_item + slice_length > self.subject.item_count() {
            self.next_item = 0;
        }
        let slice = self.next_item..self.next_item + slice_length;
        self.next_item = slice.end;
        self.prepare_batch(task, placement, slice, self.laps_per_batch())
    }

    /// Returns the exact number of calls in a batch, apart from any planted ones.
    pub fn calls_in_batch(&self) -> u64 {
        (self.slice_length() * self.laps_per_batch()) as u64
    }

    /// Returns the number of items in a batch. All slices have this length, so a few items at the end may be left out.
    fn slice_length(&self) -> usize {
        let item_count = self.subject.item_count();
        let slice_count = (item_count / self.target_batch_calls).max(1);
        item_count / slice_count
    }

    fn laps_per_batch(&self) -> usize {
        self.target_batch_calls.div_ceil(self.subject.item_count())
    }

    /// Runs one whole lap, which leaves the caches as they would be if this subject ran alone. The lap ends just before
    /// the item at which the next batch starts.
    pub fn warm_up(&mut self, task: TaskIndex, placement: usize) {
        for slice in [self.next_item..self.subject.item_count(), 0..self.next_item] {
            if !slice.is_empty() {
                self.prepare_batch(task, placement, slice, 1).run();
            }
        }
    }

    /// Enters a batch in the account of laps. The caller must run it, or the checksums won't match.
    fn prepare_batch(
        &mut self,
        task: TaskIndex,
        placement: usize,
        slice: Range<usize>,
        laps: usize,
    ) -> Batch<'_> {
        let laps = laps + laps * self.planted_percent / 100;
        *self.laps_run.entry((task, slice.clone())).or_default() += laps as u64;
        let call = self.subject.call(task, placement, slice);
        Batch { call, laps, returned_checksum: &mut self.returned_checksum }
    }

    /// Fails if the checksum shows that some call wasn't made. A subject that can't predict its checksum passes.
    pub fn verify(&self) -> Result<()> {
        let mut expected = 0u64;
        for ((task, slice), &laps) in &self.laps_run {
            let Some(lap_checksum) = self.subject.lap_checksum(*task, slice.clone()) else {
                return Ok(());
            };
            expected = expected.wrapping_add(lap_checksum.wrapping_mul(laps));
        }
        let observed = self.returned_checksum.wrapping_add(self.subject.checksum_in_objects());

        // The objects' counts wrap at 32 bits, so only the low 32 bits can be compared.
        let expected = expected as u32;
        let observed = observed as u32;
        ensure!(
            expected == observed,
            "{} didn't do the work that was measured: its checksum is {observed}, and should be {expected}",
            self.name
        );
        Ok(())
    }
}
