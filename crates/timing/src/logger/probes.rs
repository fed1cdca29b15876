//! Finds the probes in the native code. A probe is a kernel for one operation, such as a cast, with items of its own.
//!
//! A probe's name has the form `subject/operation`, as in `unique-ptr/owner-create`. The probes of one operation are
//! the rivals of a scenario, in which each is known by its subject.

use vtable_timer::logger::abi::Probe;

use super::mechanism::MECHANISMS;
use super::native;

/// Returns every probe with its name. The subject of a probe that belongs to a mechanism is the mechanism's name.
pub fn all() -> impl Iterator<Item = (String, &'static Probe)> {
    let of_mechanisms = MECHANISMS.iter().flat_map(|mechanism| {
        // SAFETY: a mechanism's `operations` is null, or a list of probes that the native code defines.
        let probes = unsafe { read_list(mechanism.native.operations) };
        probes.into_iter().map(|(operation, probe)| (format!("{}/{operation}", mechanism.name), probe))
    });
    // SAFETY: each of these is a list of probes that the native code defines.
    let others = native::probe_lists().into_iter().flat_map(|list| unsafe { read_list(list) });
    of_mechanisms.chain(others)
}

/// Returns the probes of one native list, each with the name that the list gives it.
///
/// # Safety
///
/// `list` must be null, or point to a constant array that ends with a probe whose name is null. Every other name must
/// be a C string.
unsafe fn read_list(list: *const Probe) -> Vec<(String, &'static Probe)> {
    let mut probes = Vec::new();
    if list.is_null() {
        return probes;
    }
    loop {
        // SAFETY: none of the earlier probes ended the list, so this one is within the array.
        let probe = unsafe { &*list.add(probes.len()) };
        if probe.name.is_null() {
            return probes;
        }
        // SAFETY: the caller guarantees that a name which isn't null is a C string.
        probes.push((unsafe { native::string_from_c(probe.name) }, probe));
    }
}

/// Looks up a name that the program itself wrote, and panics if it is unknown.
pub fn named(name: &str) -> &'static Probe {
    let Some((_, probe)) = all().find(|(candidate, _)| candidate == name) else {
        panic!("no probe is called {name}");
    };
    probe
}

/// Returns the probes of one operation, each with its subject.
pub fn for_operation(operation: &str) -> impl Iterator<Item = (String, &'static Probe)> {
    all().filter_map(move |(name, probe)| {
        let subject = name.strip_suffix(operation)?.strip_suffix('/')?;
        Some((subject.into(), probe))
    })
}
