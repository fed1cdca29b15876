//! Prepares a probe's items, and presents them as a [`Subject`], so that a probe is timed and traced as a Logger is.

use std::ops::Range;

use anyhow::Result;

use super::abi::{PROBE_ITEMS, PROBE_OBJECT_BYTES, Probe};
use super::memory::Slots;
use crate::native;
use crate::subject::{DataRegions, KernelCall, Subject, TaskIndex};

/// A probe, with the items and objects that it has made for its kernels.
pub struct ProbeFixture {
    probe: &'static Probe,
    items: Slots,
    objects: Slots,
    /// What one lap over all the items adds to the checksum.
    lap_checksum: u64,
}

impl ProbeFixture {
    pub fn new(probe: &'static Probe) -> Result<Self> {
        let items = Slots::mapped(PROBE_ITEMS, PROBE_OBJECT_BYTES)?;
        let objects = Slots::mapped(PROBE_ITEMS, PROBE_OBJECT_BYTES)?;

        let prepare = probe.prepare.expect("only the end of a list has none");
        // SAFETY: both mappings have the room that `Probe::prepare` is promised.
        let lap_checksum = unsafe { prepare(items.at(0), objects.at(0)) };
        Ok(Self { probe, items, objects, lap_checksum })
    }
}

/// A probe has only one task. Only the probe knows the size of its items, so every call starts at the first item.
impl Subject for ProbeFixture {
    fn item_count(&self) -> usize {
        PROBE_ITEMS
    }

    fn placement_count(&self) -> usize {
        self.probe.kernels.iter().flatten().count()
    }

    fn call(&mut self, _: TaskIndex, placement: usize, slice: Range<usize>) -> KernelCall<'_> {
        assert!(slice.end <= PROBE_ITEMS);
        let kernel = self.probe.kernels[placement].expect("it is one of the probe's placements");

        // Printing is muted. The only probes that print are traced ones, and formatting would fill their traces.
        native::configure(0, true);
        // SAFETY: the probe made these items for its kernels, and the call borrows them.
        unsafe { KernelCall::new(kernel, self.items.at(0), slice.len()) }
    }

    fn lap_checksum(&self, _: TaskIndex, slice: Range<usize>) -> Option<u64> {
        assert_eq!(slice, 0..PROBE_ITEMS, "a probe is timed in whole laps");
        Some(self.lap_checksum)
    }

    fn regions(&self) -> DataRegions {
        DataRegions { handles: self.items.addresses(), objects: vec![self.objects.addresses()] }
    }
}
