//! A probe's own items, so that it can be timed and traced as a fixture is.

use std::ops::Range;

use anyhow::Result;

use super::abi::{PROBE_ITEMS, PROBE_OBJECT_BYTES, Probe};
use super::memory::Slots;
use crate::native;
use crate::subject::{Call, Regions, Subject, Task};

pub struct Prepared {
    probe: &'static Probe,
    items: Slots,
    objects: Slots,
    lap_checksum: u64,
}

impl Prepared {
    pub fn new(probe: &'static Probe) -> Result<Self> {
        let room = || Slots::spaced(PROBE_ITEMS, PROBE_OBJECT_BYTES);
        let (items, objects) = (room()?, room()?);
        let prepare = probe.prepare.expect("only the end of a list has none");
        // SAFETY: both have the room that every probe is promised.
        let lap_checksum = unsafe { prepare(items.at(0), objects.at(0)) };
        Ok(Self { probe, items, objects, lap_checksum })
    }
}

/// A probe has one task, and always starts at its first item.
impl Subject for Prepared {
    fn items(&self) -> usize {
        PROBE_ITEMS
    }

    fn placements(&self) -> usize {
        self.probe.kernels.iter().flatten().count()
    }

    fn call(&mut self, _: Task, placement: usize, items: Range<usize>) -> Call<'_> {
        assert!(items.end <= PROBE_ITEMS);
        let kernel = self.probe.kernels[placement].expect("it is one of the probe's placements");
        // Only a probe that is traced prints, and formatting would fill its trace.
        native::configure(0, true);
        // SAFETY: the probe made these items for its kernels, and the call borrows them.
        unsafe { Call::new(kernel, self.items.at(0), items.len()) }
    }

    fn expected(&self, _: Task, items: Range<usize>) -> Option<u64> {
        assert_eq!(items, 0..PROBE_ITEMS, "a probe is timed in whole laps");
        Some(self.lap_checksum)
    }

    fn regions(&self) -> Regions {
        Regions { handles: self.items.addresses(), objects: vec![self.objects.addresses()] }
    }
}
