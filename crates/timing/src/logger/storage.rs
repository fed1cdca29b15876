//! Chooses how a mechanism holds a workload's objects, and works out the memory that this takes.
//!
//! A mechanism has several *families*, each a set of Logger types with the kernels that call them. They differ in what
//! the methods do, in the number of types, and in their [`Storage`]. An enum, for example, can be kept in one array or
//! be reached through pointers. Each mechanism is timed with the leanest family that can express the workload, as a
//! programmer would choose.

use itertools::Itertools;
use vtable_stats::{count_with_noun, format_count};
use vtable_timer::logger::abi::{Body, Family, Storage};
use vtable_timer::logger::malloc_stride;

use super::mechanism::Mechanism;
use crate::data::{DispatchStyle, ExpectedDispatch, Footprint, Spacing, Visit, Workload};

/// Returns the leanest of the mechanism's families that can express the workload, or the reason that none can.
pub fn family_for(mechanism: &Mechanism, workload: &Workload) -> Result<&'static Family, String> {
    // The direct call has only one type, and stands beside a workload of any number.
    let workload =
        if mechanism.style == DispatchStyle::Direct { workload.with_one_type() } else { *workload };

    let body = body_for(&workload);
    let suits_workload =
        |family: &&Family| family.body == body && family.kernels_for(workload.task()).is_some();
    let families = mechanism.families().iter().filter(suits_workload).collect_vec();
    let Some(most_types) = families.iter().map(|family| family.type_count as u64).max() else {
        return Err("it isn't implemented for this kind of method".into());
    };
    if most_types < workload.types {
        return Err(format!("it can call only {}", count_with_noun(most_types, "type")));
    }

    let leanest = families
        .into_iter()
        .filter(|family| family.type_count as u64 >= workload.types && can_hold(family.storage, &workload))
        .min_by_key(|family| (family.type_count, family.handle_size));
    leanest.ok_or_else(|| {
        "it stores its objects in arrays, with no pointers to them, so it needs --spacing packed, --visit \
         sequential, and --handles equal to --objects"
            .into()
    })
}

/// Returns the kind of methods that a workload needs.
fn body_for(workload: &Workload) -> Body {
    if workload.printing {
        Body::Printing
    } else if workload.work == 0 {
        Body::Quiet
    } else {
        Body::Busy
    }
}

/// Returns whether this kind of storage can make the workload's calls. One without handles can only walk an array.
fn can_hold(storage: Storage, workload: &Workload) -> bool {
    let is_array_walk = workload.visit == Visit::Sequential && workload.spacing == Spacing::Packed;
    match storage {
        Storage::Handles => true,
        Storage::InPlace => is_array_walk && workload.handles() == workload.objects,
        // A random mix gets extra handles by default, so that the branch predictor can't learn the sequence of types.
        // A vector for each type has no such sequence, so only handles that the user asked for rule it out.
        Storage::PerType => {
            is_array_walk && workload.handles.is_none_or(|handles| handles == workload.objects)
        }
    }
}

/// Says how an alternative to dynamic dispatch holds its objects, which a reader must know to compare it fairly.
/// Returns `None` for a mechanism that really makes a call.
pub fn storage_note(mechanism: &Mechanism, family: &Family, workload: &Workload) -> Option<String> {
    if mechanism.style.expected_dispatch() != ExpectedDispatch::Inlined {
        return None;
    }
    let storage = match family.storage {
        Storage::Handles => "reaches each tagged object through a pointer",
        Storage::InPlace => "keeps its tagged objects in one array",
        Storage::PerType => "visits one vector for each type in turn, whatever the mix",
    };
    let mut note = format!("may inline its methods, and {storage}");

    let with_one_handle_each = Workload { handles: Some(workload.objects), ..*workload };
    let could_be_in_place =
        family_for(mechanism, &with_one_handle_each).is_ok_and(|other| other.storage == Storage::InPlace);
    let has_default_handles = family.storage == Storage::Handles && workload.handles.is_none();
    if has_default_handles && could_be_in_place {
        let handles = workload.handles();
        note += &format!(
            ". It uses pointers only because a random mix gets {} handles by default. With --objects {handles} or \
             more, it keeps its objects in one array",
            format_count(handles)
        );
    }
    Some(note)
}

/// Checks that the mechanism's objects fit in the stride that the user gave, if they gave one.
pub fn check_spacing(mechanism: &Mechanism, workload: &Workload) -> Result<(), String> {
    if let Spacing::Stride(stride) = workload.spacing
        && let Ok(family) = family_for(mechanism, workload)
        && stride < family.object_size as u64
    {
        return Err(format!(
            "--spacing {stride} is smaller than a {name} object, which takes {size} bytes: \
             use packed, malloc, or a multiple of 8 from {size} up",
            name = mechanism.name,
            size = family.object_size,
        ));
    }
    Ok(())
}

/// Returns the memory that a family takes for a workload.
pub fn footprint(family: &Family, workload: &Workload) -> Footprint {
    // An object from malloc is charged for its whole chunk.
    let object_bytes = match workload.spacing {
        Spacing::Malloc => malloc_stride(family.object_size),
        Spacing::Packed | Spacing::Stride(_) => family.object_size as u64,
    };
    let stride = match workload.spacing {
        Spacing::Stride(stride) => stride,
        Spacing::Packed | Spacing::Malloc => object_bytes,
    };

    let bytes_outside_object = family.side_size as u64;
    let handle_bytes = family.handle_size as u64;
    Footprint {
        object_bytes: object_bytes + bytes_outside_object,
        handle_bytes,
        total_bytes: workload.objects * (stride + bytes_outside_object) + workload.handles() * handle_bytes,
    }
}
