//! A made-up race whose answer is known, for tests.

use vtable_core::{Language, Reading};
use vtable_stats::items;
use vtable_timing::data::Pass;
use vtable_timing::testing::{Made, sound, timed};

use crate::data::{Built, Entry, Heat, Race};

/// A race on a sound timer, with each size and the cycles that the rivals take at it.
pub fn race(names: &[&str], steps: &[(u64, &[f64])]) -> Made<Race> {
    let built = Built {
        language: Language::C,
        hash: "0".repeat(64),
        command: "cc -O2".into(),
        compiler: "cc 1.0".into(),
        is_package: false,
        is_trained: false,
        is_library_code: None,
        caveat: None,
        left_out: Vec::new(),
        links: 48,
        is_shuffled: true,
        code_bytes: Reading::Measured(100),
        keeps_indirect_call: None,
    };
    let step = |&(size, cycles): &(u64, &[f64])| {
        let mut scenario = timed(&format!("race-{size}"), names.iter().copied().zip(cycles.iter().copied()));
        scenario.description = items(size);
        let pass = Pass {
            is_traced: false,
            instructions: 100 * size,
            indirect_branches: size,
            indirect_calls: size,
        };
        let (pass, heap_bytes) = (Reading::Measured(pass), Reading::Measured(64));
        let entry = Entry {
            built: built.clone(),
            heap_bytes,
            memory_bytes: 64,
            changes_state: false,
            pass,
            work: None,
        };

        if let Some(Reading::Measured(processes)) = &mut scenario.timing {
            processes.iter_mut().enumerate().for_each(|(link, process)| process.link = Some(link));
        }
        Heat { size, entries: vec![entry; names.len()], scenario, is_fresh: false, aside: None }
    };
    sound(|session| Race { session, heats: steps.iter().map(step).collect(), has_constant_checksum: false })
}
