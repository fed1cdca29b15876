//! Lays made-up samples on labelled instructions of the programs in `tests/programs`, and checks where they are
//! charged.
//!
//! A case is a pair of texts. The first lists samples, with commas between them. Each sample is the label of its
//! instruction, followed by a label for each word on its stack. The second lists the sites that should get the samples,
//! each as its kind, its label, and its counts of `[waiting, turning, body]`.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use procfs::process::MMPermissions;
use vtable_binary::FrameRegisters;
use vtable_system::proc::Mapping;

use super::event::{SamplerEvent, ThreadSample};
use super::summary::{SampleSummary, summarise};
use super::tally::SampleTally;
use crate::data::samples::SampledSite;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/programs");
const PAGE_BYTES: u64 = 0x1000;
const PARENT: u32 = 1;
const CHILD: u32 = 2;

/// A program that has been assembled, but is never run.
struct LabelledProgram {
    labels: HashMap<String, u64>,
    mapping: Mapping,
}

impl LabelledProgram {
    fn build(arguments: &str, path: &Path) -> Self {
        let mut compiler = Command::new("cc");
        compiler.args(arguments.split(' ')).args(["-nostdlib", "-o"]).arg(path).current_dir(PROGRAMS);
        assert!(compiler.status().unwrap().success());

        let symbols = String::from_utf8(Command::new("nm").arg(path).output().unwrap().stdout).unwrap();
        let mut labels = HashMap::new();
        for line in symbols.lines() {
            if let Some((address, _type, name)) = line.split(' ').collect_tuple()
                && let Ok(address) = u64::from_str_radix(address, 16)
            {
                labels.insert(name.to_string(), address);
            }
        }

        // All the code is on the second page of the file.
        let start = labels["main"] & !(PAGE_BYTES - 1);
        let mapping = Mapping {
            addresses: start..start + PAGE_BYTES,
            permissions: MMPermissions::EXECUTE,
            offset: PAGE_BYTES,
            inode: path.metadata().unwrap().ino(),
            path: path.into(),
        };
        Self { labels, mapping }
    }

    /// Tallies some samples of a forked child, which must inherit its mapping from a parent that has already ended.
    fn summarise_samples(&self, samples: &str) -> SampleSummary {
        let mut tally = SampleTally::default();
        tally.add(SamplerEvent::Mapped { process: PARENT, mapping: self.mapping.clone() });
        tally.add(SamplerEvent::Started { process: CHILD, parent: PARENT });
        tally.add(SamplerEvent::ThreadEnded { process: PARENT });
        for sample in samples.split(", ") {
            let mut addresses = sample.split(' ').map(|label| self.labels[label]);
            tally.add(SamplerEvent::Sample(ThreadSample {
                process: CHILD,
                registers: FrameRegisters {
                    instruction_pointer: addresses.next().unwrap(),
                    stack_pointer: 0x7000,
                    frame_pointer: 0,
                },
                stack: addresses.flat_map(u64::to_ne_bytes).collect(),
            }));
        }
        summarise(tally)
    }

    fn describe(&self, site: &SampledSite) -> String {
        let labels = self.labels.iter().filter(|&(_, &address)| address == site.address);
        let label = labels.map(|(name, _)| name.as_str()).min().unwrap_or("-");
        format!("{} {label} {:?}", site.kind, [site.hits.waiting, site.hits.turning, site.hits.body])
    }
}

#[track_caller]
fn assert_charges(compiler_arguments: &str, cases: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let program = LabelledProgram::build(compiler_arguments, &folder.path().join("sites"));
    for (samples, expected) in cases {
        let summary = program.summarise_samples(samples);

        // Every sample is charged exactly once.
        let in_sites: u64 = summary.sites.iter().map(|site| site.hits.own()).sum();
        let in_functions: u64 = summary.functions.iter().map(|function| function.samples).sum();
        assert_eq!(in_sites + in_functions, summary.programs[0].samples, "{samples}");

        let charged = summary.sites.iter().map(|site| program.describe(site)).join(", ");
        assert_eq!(charged, *expected, "{samples}, by {compiler_arguments}");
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
        ("method after_forwarder, forwarder after_forwarder", "dispatch tail [0, 2, 0]"),
        (
            "decorator after_virtual, inner_object after_virtual, passes_on after_virtual",
            "dispatch passes_on [1, 2, 0], dispatch virtual [0, 0, 0]",
        ),
        ("filter after_virtual", "dispatch virtual [0, 1, 0]"),
        (
            "filter after_virtual, filtered after_virtual",
            "dispatch filtered [1, 1, 0], dispatch virtual [0, 0, 0]",
        ),
        ("slot, tests, inlined, protected, speculates, at_end", "guard tests [2, 1, 1]"),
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
