//! Samples that are laid on known instructions.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use itertools::Itertools;

use super::processes::{Event, Sample};
use super::{Tally, sites};
use crate::data::samples::Site;
use vtable_system::proc::Mapping;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/programs");

#[track_caller]
fn assert_charges(build: &str, cases: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sites");
    let built = Command::new("cc")
        .args(build.split(' '))
        .args(["-nostdlib", "-o"])
        .arg(&path)
        .current_dir(PROGRAMS)
        .status();
    assert!(built.unwrap().success());
    let listing = String::from_utf8(Command::new("nm").arg(&path).output().unwrap().stdout).unwrap();
    let symbols = listing.lines().filter_map(|line| line.split(' ').collect_tuple());
    let labels: HashMap<_, _> =
        symbols.filter_map(|(at, _, name)| Some((name, u64::from_str_radix(at, 16).ok()?))).collect();
    let start = labels["main"] & !0xfff;
    let mapping = Mapping {
        addresses: start..start + 0x1000,
        permissions: procfs::process::MMPermissions::EXECUTE,
        offset: 0x1000,
        inode: path.metadata().unwrap().ino(),
        path,
    };

    // Each sample is an instruction, and then the words on the stack.
    let charged = |samples: &str| {
        let mut tally = Tally::default();
        tally.add(Event::Mapped(1, mapping.clone()));
        tally.add(Event::Started { process: 2, parent: 1 });
        tally.add(Event::Ended(1));
        for sample in samples.split(", ") {
            let mut words = sample.split(' ').map(|label| labels[label]);
            let (instruction, top) = (words.next().unwrap(), words.flat_map(u64::to_ne_bytes).collect());
            tally.add(Event::Sample(Sample { process: 2, instruction, stack: 0x7000, frame: 0, top }));
        }
        let (programs, sites, functions) = sites::of(tally);
        let own: u64 = sites.iter().map(|site| site.hits.own()).sum();
        assert_eq!(
            own + functions.iter().map(|each| each.samples).sum::<u64>(),
            programs[0].samples,
            "{samples}"
        );
        let label = |address| {
            labels.iter().filter(|(_, at)| **at == address).map(|(name, _)| *name).min().unwrap_or("-")
        };
        let hits = |site: &Site| [site.hits.waiting, site.hits.turning, site.hits.body];
        sites.iter().map(|site| format!("{} {} {:?}", site.kind, label(site.address), hits(site))).join(", ")
    };
    for (samples, expected) in cases {
        assert_eq!(charged(samples), *expected, "{samples}, by {build}");
    }
}

#[test]
fn a_sample_is_charged_to_the_site_that_it_waited_for() {
    let cases = [
        ("virtual, argument, after_virtual, main, idle", "dispatch virtual [2, 1, 0]"),
        ("method after_virtual, loaded after_virtual, body after_virtual", "dispatch virtual [1, 1, 1]"),
        ("pushed main after_virtual", "dispatch virtual [0, 1, 0]"),
        ("spinning after_virtual", "dispatch virtual [0, 0, 1]"),
        ("method after_direct, method after_import, hoisted, method after_hoisted, joined", ""),
        ("method after_forwarder, forwarder after_forwarder", "dispatch tail [0, 1, 0]"),
        ("method after_import, tail after_import", "dispatch tail [1, 1, 0]"),
        ("body within_cast after_cast, __dynamic_cast after_cast", "cast cast [2, 0, 0]"),
        ("wrappers after_wrapped, method within_wrapper after_wrapped", "dispatch wrapped [1, 1, 0]"),
        ("hop main after_guarded, thunk after_guarded, method after_guarded", "dispatch guarded [0, 3, 0]"),
        ("first_jump, first_case, second_case", "switch first_jump [1, 1, 0], switch long_case [0, 1, 0]"),
        ("goto, label", "switch goto [1, 1, 0]"),
        ("bare after_virtual", "unknown - [1, 0, 0]"),
    ];
    assert_charges("sites.s -no-pie -emain", &cases);
}

#[test]
fn a_tail_call_behind_an_import_is_found_with_no_sample_in_its_function() {
    let cases = [
        ("method after_stub", "dispatch tail [0, 1, 0]"),
        ("method after_entry", "dispatch tail [0, 1, 0]"),
        ("method after_register", "dispatch tail [0, 1, 0]"),
        ("method after_relay", "dispatch tail [0, 1, 0]"),
        ("method after_own", "dispatch tail [0, 1, 0]"),
        ("sequel after_stub, sequel after_relay, method after_missing", ""),
    ];
    for stubs in ["lazy", "ibtplt"] {
        assert_charges(&format!("imports.s -shared -Wl,--no-relax,-z,{stubs}"), &cases);
    }
}
