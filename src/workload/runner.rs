//! Cuts a subject's items into batches, and proves that every call in them was made.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::Method;
use crate::mechanism::abi::Kernel;
use crate::mechanism::native;

/// A kernel, and the items to give it.
#[derive(Clone, Copy)]
pub struct Call {
    pub kernel: Kernel,
    pub items: *const c_void,
    pub count: usize,
    pub work_steps: u32,
}

/// Something that an instrument can run: a mechanism's fixture, or a probe.
pub trait Subject {
    fn items(&self) -> usize;
    /// A call over `items`, which is valid until the next is asked for.
    fn call(&mut self, method: Method, placement: usize, items: Range<usize>) -> Call;
    /// What one lap over `items` adds to the checksum.
    fn expected(&self, method: Method, items: Range<usize>) -> u64;
    /// The part of the checksum that calls have left in the objects.
    fn left_in_objects(&self) -> u64;
    fn regions(&self) -> Regions;
}

/// The addresses of a subject's data, by which the tracer labels loads.
pub struct Regions {
    pub handles: Range<u64>,
    pub objects: Vec<Range<u64>>,
}

pub struct Runner {
    pub name: String,
    pub subject: Box<dyn Subject>,
    planted_percent: usize,
    cursor: usize,
    laps_run: HashMap<(Method, Range<usize>), u64>,
    returned: u64,
}

/// One crossing into native code.
#[must_use]
pub struct Batch<'a> {
    pub calls: u64,
    call: Call,
    laps: usize,
    returned: &'a mut u64,
}

impl Batch<'_> {
    #[inline]
    pub fn run(self) {
        let Call { kernel, items, count, .. } = self.call;
        // SAFETY: the batch borrows the runner, so the subject's call is still valid.
        let sum = unsafe { kernel(items, count, self.laps) };
        self.finish(sum);
    }

    /// As `run`, where callgrind counts it.
    pub fn run_counted(self) {
        let Call { kernel, items, count, .. } = self.call;
        // SAFETY: as in `run`.
        let sum = unsafe { native::counted(kernel, items, count, self.laps) };
        self.finish(sum);
    }

    fn finish(self, sum: u64) {
        *self.returned = self.returned.wrapping_add(sum).wrapping_add(native::take_line_bytes());
    }
}

impl Runner {
    pub fn new(name: &str, subject: impl Subject + 'static) -> Self {
        Self {
            name: name.into(),
            subject: Box::new(subject),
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

    /// About `calls` calls: whole laps of few items, or the slice of many that follows the last one.
    pub fn next_batch(&mut self, method: Method, placement: usize, calls: usize) -> Batch<'_> {
        let items = self.subject.items();
        let (length, laps) = self.length_and_laps(calls);
        if self.cursor + length > items {
            self.cursor = 0;
        }
        let start = self.cursor;
        self.cursor += length;
        self.batch(method, placement, start..start + length, laps)
    }

    /// The calls that a batch of about `calls` really has.
    pub fn calls_in_batch(&self, calls: usize) -> u64 {
        let (length, laps) = self.length_and_laps(calls);
        (length * laps) as u64
    }

    fn length_and_laps(&self, calls: usize) -> (usize, usize) {
        let items = self.subject.items();
        (items / (items / calls).max(1), calls.div_ceil(items))
    }

    /// One whole lap, which leaves the caches as they would be if this subject ran alone.
    pub fn warm_up(&mut self, method: Method, placement: usize) {
        for items in [self.cursor..self.subject.items(), 0..self.cursor] {
            if !items.is_empty() {
                self.batch(method, placement, items, 1).run();
            }
        }
    }

    fn batch(&mut self, method: Method, placement: usize, items: Range<usize>, laps: usize) -> Batch<'_> {
        let calls = (items.len() * laps) as u64;
        let laps = laps + laps * self.planted_percent / 100;
        *self.laps_run.entry((method, items.clone())).or_default() += laps as u64;
        let call = self.subject.call(method, placement, items);
        native::configure(call.work_steps, false);
        Batch { calls, call, laps, returned: &mut self.returned }
    }

    pub fn verify(&self) -> Result<()> {
        let expected = self.laps_run.iter().fold(0u64, |sum, ((method, items), laps)| {
            sum.wrapping_add(self.subject.expected(*method, items.clone()).wrapping_mul(*laps))
        });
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
