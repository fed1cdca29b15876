//! Says what each load in a trace read: a handle, a vtable pointer, a slot of a vtable, or a field.
//!
//! The fixture knows where its handles and its objects are, so the address of a load identifies those. Nothing knows
//! where the vtables are. They are recognised by following the values: a vtable is memory outside the fixture that was
//! read through a word which came from a handle or an object.

use vtable_timer::DataRegions;

use super::executed::{ExecutedInstruction, ObservedLoad};
use crate::data::LoadTarget;

/// Sets the label of every load in `trace`.
pub fn label_loads(trace: &mut [ExecutedInstruction], regions: &DataRegions) {
    let labeller = LoadLabeller { trace, regions };
    let labels: Vec<_> = labeller.loads().map(|load| labeller.label(load)).collect();

    let loads = trace.iter_mut().filter_map(|executed| executed.load.as_mut());
    for (load, label) in loads.zip(labels) {
        load.label = label;
    }
}

struct LoadLabeller<'a> {
    trace: &'a [ExecutedInstruction],
    regions: &'a DataRegions,
}

impl LoadLabeller<'_> {
    fn loads(&self) -> impl Iterator<Item = &ObservedLoad> {
        self.trace.iter().filter_map(|executed| executed.load.as_ref())
    }

    fn label(&self, load: &ObservedLoad) -> LoadTarget {
        if load.label == LoadTarget::Stack {
            LoadTarget::Stack
        } else if self.is_in_handle(load) {
            LoadTarget::Handle
        } else if self.is_in_vtable(load) || self.is_function_pointer(load) {
            LoadTarget::Slot
        } else if !self.is_in_object(load) {
            LoadTarget::Other
        } else if self.leads_to_vtable(load) {
            LoadTarget::Vptr
        } else {
            LoadTarget::Field
        }
    }

    fn is_in_handle(&self, load: &ObservedLoad) -> bool {
        self.regions.handles.contains(&load.address)
    }

    fn is_in_object(&self, load: &ObservedLoad) -> bool {
        self.regions.objects.iter().any(|region| region.contains(&load.address))
    }

    fn is_in_fixture(&self, load: &ObservedLoad) -> bool {
        self.is_in_handle(load) || self.is_in_object(load)
    }

    fn is_in_vtable(&self, load: &ObservedLoad) -> bool {
        let gave_base = |other: &ObservedLoad| self.is_in_fixture(other) && load.base == Some(other.value);
        load.label != LoadTarget::Stack && !self.is_in_fixture(load) && self.loads().any(gave_base)
    }

    /// Whether the value was branched to. A load with no base register doesn't count, as it is of the GOT or a
    /// constant.
    fn is_function_pointer(&self, load: &ObservedLoad) -> bool {
        load.base.is_some() && self.trace.iter().any(|executed| executed.indirect_target == Some(load.value))
    }

    fn leads_to_vtable(&self, load: &ObservedLoad) -> bool {
        self.loads().any(|other| other.base == Some(load.value) && self.is_in_vtable(other))
    }
}
