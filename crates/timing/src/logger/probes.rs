//! The probes: kernels for one operation, with items of their own.

use vtable_timer::logger::abi::Probe;

use super::mechanism::MECHANISMS;
use super::native;

/// Every probe, by name. A mechanism's own are called `mechanism/operation`.
pub fn all() -> impl Iterator<Item = (String, &'static Probe)> {
    let own =
        MECHANISMS.iter().map(|mechanism| (format!("{}/", mechanism.name), mechanism.native.operations));
    let others = native::probe_lists().into_iter().map(|list| (String::new(), list));
    own.chain(others).filter(|(_, list)| !list.is_null()).flat_map(|(prefix, list)| {
        // SAFETY: a list is constant, and ends with a probe that has no name.
        let probes =
            (0..).map(move |index| unsafe { &*list.add(index) }).take_while(|probe| !probe.name.is_null());
        // SAFETY: a probe's name is a C string.
        probes.map(move |probe| (prefix.clone() + &unsafe { native::text(probe.name) }, probe))
    })
}

/// For names that the program itself wrote.
pub fn named(name: &str) -> &'static Probe {
    all().find(|(each, _)| each == name).unwrap_or_else(|| panic!("no probe is called {name}")).1
}

/// The probes called `subject/operation`, each with its subject.
pub fn of_operation(operation: &str) -> impl Iterator<Item = (String, &'static Probe)> {
    all().filter_map(move |(name, probe)| {
        Some((name.strip_suffix(operation)?.strip_suffix('/')?.into(), probe))
    })
}
