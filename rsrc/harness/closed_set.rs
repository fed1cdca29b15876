//! Makes the types and kernels of an enum of quiet loggers.

use core::ffi::c_void;

use super::super::logger::Logger;
use super::abi::{Body, Family, LoggerType, Storage};
use super::kernel::logger_kernels;
use super::quiet::{QuietLogger, Specimen};

pub trait ClosedSet: Logger + 'static {
    const BUSY: bool;
    const TYPES: &[LoggerType];

    fn variant(index: usize) -> Self;
    fn count(&self) -> u32;
}

// SAFETY, for the three adapters: as for those in export.rs.

unsafe extern "C" fn make<S: ClosedSet, const K: usize>(object: *mut c_void, _: *mut c_void) {
    unsafe { object.cast::<S>().write(S::variant(K)) }
}

unsafe extern "C" fn point_to(handle: *mut c_void, object: *mut c_void) {
    unsafe { handle.cast::<*mut c_void>().write(object) }
}

unsafe extern "C" fn count<S: ClosedSet>(object: *const c_void) -> u32 {
    unsafe { &*object.cast::<S>() }.count()
}

pub const fn row<S: ClosedSet, const K: usize>() -> LoggerType {
    LoggerType {
        make: make::<S, K>,
        erase: point_to,
        count: count::<S>,
        name: QuietLogger::<K, false>::NAME.as_ptr(),
    }
}

pub const fn in_place<S: ClosedSet>() -> Family {
    Family {
        body: if S::BUSY { Body::Busy } else { Body::Quiet },
        storage: Storage::InPlace,
        object_size: size_of::<S>(),
        side_size: 0,
        handle_size: 0,
        type_count: S::TYPES.len(),
        types: S::TYPES.as_ptr(),
        kernels: const { &logger_kernels::<S>() },
    }
}

pub const fn by_pointer<S: ClosedSet>() -> Family {
    Family {
        storage: Storage::Handles,
        handle_size: size_of::<&S>(),
        kernels: const { &logger_kernels::<&S>() },
        ..in_place::<S>()
    }
}
