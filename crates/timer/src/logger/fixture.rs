//! One mechanism's objects and handles for a workload.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;

use super::abi::{Family, PLACEMENTS, Span, Storage};
use super::memory::{Slots, deal_pages};
use super::order::Order;
use crate::data::{Method, Mix, Spacing, Workload};
use crate::native;
use crate::subject::{Call, Regions, Subject, Task};

pub struct Fixture {
    pub family: &'static Family,
    workload: Workload,
    order: Rc<Order>,
    objects: Slots,
    sides: Slots,
    handles: Slots,
    /// The last call's items, where each type has a vector of its own.
    spans: Vec<Span>,
    muted: bool,
}

/// In the order of a family's kernels.
const METHODS: [Method; 3] = [Method::Name, Method::Log, Method::Info];

impl From<Method> for Task {
    fn from(method: Method) -> Self {
        Self(method as usize)
    }
}

impl Fixture {
    /// A fixture for each family, all with the same sequence of calls. A family of one type makes them all on that.
    pub fn rivals(families: &[&'static Family], workload: Workload, seed: u64) -> Result<Vec<Self>> {
        let order = Rc::new(Order::new(&workload, seed));
        let mut rng = Rng::with_seed(seed);
        // What can't be dealt out, such as malloc's pages, favours a different rival in each process.
        let mut queue = (0..families.len()).collect_vec();
        rng.shuffle(&mut queue);

        let empty = |&rival: &usize| match families[rival] {
            direct if direct.type_count == 1 && workload.types > 1 => {
                let workload = workload.with_one_type();
                Self::empty(direct, workload, Rc::new(Order::new(&workload, seed)))
            }
            family => Self::empty(family, workload, order.clone()),
        };
        let mut fixtures: Vec<_> = queue.iter().map(empty).try_collect()?;
        deal_pages(fixtures.iter().flat_map(|each| [&each.objects, &each.sides, &each.handles]), &mut rng);
        fixtures.iter_mut().for_each(Self::fill);
        let as_asked = queue.into_iter().zip(fixtures).sorted_by_key(|&(rival, _)| rival);
        Ok(as_asked.map(|(_, fixture)| fixture).collect())
    }

    pub fn alone(family: &'static Family, workload: Workload) -> Result<Self> {
        Ok(Self::rivals(&[family], workload, 0)?.remove(0))
    }

    /// Its loggers format nothing, which keeps a trace short.
    pub fn muted(self) -> Self {
        Self { muted: true, ..self }
    }

    fn empty(family: &'static Family, workload: Workload, order: Rc<Order>) -> Result<Self> {
        let order = match family.storage {
            Storage::PerType => {
                let sorted = Workload { mix: Mix::Sorted, handles: None, ..workload };
                Rc::new(Order::new(&sorted, 0))
            }
            _ => order,
        };
        let count = order.object_types.len();
        let objects = match workload.spacing {
            Spacing::Packed => Slots::spaced(count, family.object_size),
            Spacing::Stride(stride) => Slots::spaced(count, family.object_size.max(stride as usize)),
            Spacing::Malloc => Slots::malloced(count, family.object_size),
        }?;
        let sides = Slots::spaced(count, family.side_size)?;
        let handles = Slots::spaced(order.handle_types().len(), family.handle_size)?;
        Ok(Self { family, workload, order, objects, sides, handles, spans: Vec::new(), muted: false })
    }

    fn fill(&mut self) {
        let types = self.family.logger_types();
        for (object, &kind) in self.order.object_types.iter().enumerate() {
            // SAFETY: both slots have the sizes that the family states.
            unsafe { (types[kind as usize].make)(self.objects.at(object), self.sides.at(object)) };
        }
        if self.family.storage == Storage::Handles {
            for (handle, (kind, object)) in self.order.targets().enumerate() {
                // SAFETY: the object was made as this type, and lives as long as the handle.
                unsafe { (types[kind].erase)(self.handles.at(handle), self.objects.at(object)) };
            }
        }
    }

    /// The part of each type's vector that lies within `items`.
    fn spans_of(&self, items: &Range<usize>) -> Vec<Span> {
        let types = &self.order.object_types[items.clone()];
        let start = |kind| items.start + types.partition_point(|&each| u64::from(each) < kind);
        let span =
            |kind| Span { objects: self.objects.at(start(kind)), count: start(kind + 1) - start(kind) };
        (0..self.workload.types).map(span).collect()
    }

    /// What one call on a type adds to the checksum, worked out with no dispatch.
    fn weight(&self, method: Method, kind: usize) -> u64 {
        // SimpleLogger also counts the call.
        const PRINTED: [usize; 2] =
            ["Nya~ simple logger INFO: starts\n".len() + 1, "Nya~ color logger INFO: starts\n".len()];
        match method {
            Method::Name => self.family.logger_types()[kind].name as u64,
            _ if self.workload.printing => PRINTED[kind] as u64,
            _ => kind as u64 + 2 + self.workload.work,
        }
    }
}

impl Subject for Fixture {
    fn items(&self) -> usize {
        self.order.handle_types().len()
    }

    fn placements(&self) -> usize {
        PLACEMENTS
    }

    fn call(&mut self, task: Task, placement: usize, items: Range<usize>) -> Call<'_> {
        assert!(!items.is_empty() && items.end <= self.items());
        let (items, count) = match self.family.storage {
            Storage::Handles => (self.handles.at(items.start), items.len()),
            Storage::InPlace => (self.objects.at(items.start), items.len()),
            Storage::PerType => {
                self.spans = self.spans_of(&items);
                (self.spans.as_mut_ptr().cast(), self.spans.len())
            }
        };
        native::configure(self.workload.work as u32, self.muted);
        // SAFETY: the items were made for this family's kernels, and the call borrows them.
        unsafe { Call::new(self.family.kernels[task.0][placement], items, count) }
            .with_rest(native::take_line_bytes)
    }

    fn expected(&self, task: Task, items: Range<usize>) -> Option<u64> {
        let weights: Vec<_> =
            (0..self.workload.types as usize).map(|kind| self.weight(METHODS[task.0], kind)).collect();
        let kinds = &self.order.handle_types()[items];
        Some(kinds.iter().fold(0, |sum, &kind| sum.wrapping_add(weights[kind as usize])))
    }

    fn left_in_objects(&self) -> u64 {
        let types = self.family.logger_types();
        let counts = self.order.object_types.iter().enumerate().map(|(object, &kind)| {
            // SAFETY: the object was made as this type.
            u64::from(unsafe { (types[kind as usize].count)(self.objects.at(object)) })
        });
        counts.sum()
    }

    fn regions(&self) -> Regions {
        Regions {
            handles: self.handles.addresses(),
            objects: vec![self.objects.addresses(), self.sides.addresses()],
        }
    }
}
