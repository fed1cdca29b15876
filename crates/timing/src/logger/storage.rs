//! How a mechanism holds a workload's objects, and the memory that takes.

use vtable_timer::logger::abi::{Body, Family, Storage};
use vtable_timer::logger::malloc_stride;

use super::mechanism::Mechanism;
use crate::data::{Dispatch, Footprint, Spacing, Style, Visit, Workload};
use vtable_stats::{count, counted};

fn body_of(workload: &Workload) -> Body {
    match workload {
        Workload { printing: true, .. } => Body::Printing,
        Workload { advances_early: true, .. } => Body::Early,
        Workload { work: 0, .. } => Body::Quiet,
        _ => Body::Busy,
    }
}

/// The leanest of the mechanism's families that can express the workload, or the reason that none can.
pub fn family_for(mechanism: &Mechanism, workload: &Workload) -> Result<&'static Family, String> {
    // The floor has one type, and stands beside a workload of any number.
    let workload = &if mechanism.style == Style::Direct { workload.with_one_type() } else { *workload };
    let families = mechanism.families().iter().filter(|family| family.body == body_of(workload));
    let most_types = families.clone().map(|family| family.type_count as u64).max();
    match most_types {
        None => return Err("it has no such loggers".into()),
        Some(most) if most < workload.types => {
            return Err(format!("it can call only {}", counted(most, "type")));
        }
        Some(_) => {}
    }
    let in_order = workload.visit == Visit::Sequential && workload.spacing == Spacing::Packed;
    let fits = |family: &&Family| match family.storage {
        Storage::Handles => true,
        Storage::InPlace => in_order && workload.handles() == workload.objects,
        // It has no sequence of types to learn, so it does without the handles that lengthen one.
        Storage::PerType => in_order && workload.handles.is_none_or(|handles| handles == workload.objects),
    };
    let large_enough = families.filter(|family| family.type_count as u64 >= workload.types);
    let best = large_enough.filter(fits).min_by_key(|family| (family.type_count, family.handle_size));
    best.ok_or_else(|| {
        "it keeps no handles, so it needs packed objects, a sequential visit, \
         and --handles equal to --objects"
            .into()
    })
}

/// How an alternative to dynamic dispatch holds its objects.
pub fn storage_note(mechanism: &Mechanism, family: &Family, workload: &Workload) -> Option<String> {
    let mut storage = match family.storage {
        Storage::Handles => "reaches each tagged object through a pointer",
        Storage::InPlace => "keeps its tagged objects in one array",
        Storage::PerType => "visits one vector for each type in turn, whatever the mix",
    }
    .to_string();
    let one_each = Workload { handles: Some(workload.objects), ..*workload };
    let could_be_in_place =
        family_for(mechanism, &one_each).is_ok_and(|each| each.storage == Storage::InPlace);
    if family.storage == Storage::Handles && workload.handles.is_none() && could_be_in_place {
        let handles = workload.handles();
        storage += &format!(
            ". It is behind pointers only because a random mix gets {} handles by default: with --objects {handles} \
             or more, it is one array",
            count(handles)
        );
    }
    (mechanism.style.dispatch() == Dispatch::Inlined)
        .then(|| format!("may inline its methods, and {storage}"))
}

pub fn check_spacing(mechanism: &Mechanism, workload: &Workload) -> Result<(), String> {
    match (workload.spacing, family_for(mechanism, workload)) {
        (Spacing::Stride(stride), Ok(family)) if stride < family.object_size as u64 => Err(format!(
            "--spacing {stride} is smaller than a {name} object, which takes {size} bytes: \
             use packed, malloc, or a multiple of 8 from {size} up",
            name = mechanism.name,
            size = family.object_size,
        )),
        _ => Ok(()),
    }
}

pub fn footprint(family: &Family, workload: &Workload) -> Footprint {
    let size = family.object_size as u64;
    let (object_bytes, stride) = match workload.spacing {
        Spacing::Packed => (size, size),
        Spacing::Stride(stride) => (size, stride),
        Spacing::Malloc => [malloc_stride(family.object_size); 2].into(),
    };
    let (side, handle_bytes) = (family.side_size as u64, family.handle_size as u64);
    Footprint {
        object_bytes: object_bytes + side,
        handle_bytes,
        total_bytes: workload.objects * (stride + side) + workload.handles() * handle_bytes,
    }
}
