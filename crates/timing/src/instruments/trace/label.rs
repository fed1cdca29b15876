//! Says what each load read, from its real address and from what became of its value.

use vtable_timer::Regions;

use super::{Executed, Read};
use crate::data::Load;

pub fn loads(trace: &mut [Executed], regions: &Regions) {
    let reads = || trace.iter().filter_map(|executed| executed.read.as_ref());
    let in_handle = |read: &Read| regions.handles.contains(&read.address);
    let in_object = |read: &Read| regions.objects.iter().any(|region| region.contains(&read.address));
    // A vtable is memory outside the fixture that a word of a handle or of an object leads to.
    let in_vtable = |read: &Read| {
        let led_here =
            |other: &Read| (in_handle(other) || in_object(other)) && read.base == Some(other.value);
        read.label != Load::Stack && !in_handle(read) && !in_object(read) && reads().any(led_here)
    };
    let label = |read: &Read| {
        let branched_to = trace.iter().any(|executed| executed.indirect_target == Some(read.value));
        let leads_to_vtable = || reads().any(|other| other.base == Some(read.value) && in_vtable(other));
        match () {
            () if read.label == Load::Stack => Load::Stack,
            () if in_handle(read) => Load::Handle,
            // An address with no base register is in the dynamic linker's table, or is a constant's.
            () if in_vtable(read) || (branched_to && read.base.is_some()) => Load::Slot,
            () if in_object(read) && leads_to_vtable() => Load::Vptr,
            () if in_object(read) => Load::Field,
            () => Load::Other,
        }
    };
    let labels: Vec<_> = reads().map(label).collect();
    for (read, label) in trace.iter_mut().filter_map(|executed| executed.read.as_mut()).zip(labels) {
        read.label = label;
    }
}
