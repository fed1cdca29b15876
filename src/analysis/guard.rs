//! Decides from what was executed whether a timing means what it says.

use itertools::Itertools;

use crate::record::{Dispatch, LEAST_WORK, MANY_ITEMS, Placement, Scenario, Traced};
use crate::units::{count, counted};

/// No processor visits [`MANY_ITEMS`] in this time.
const LEAST_PASS_NANOS: f64 = 40.0;

/// Says so if a race's rival doesn't visit its items.
pub fn idleness(scenario: &Scenario, index: usize) -> Option<String> {
    let (rival, size) = (&scenario.rivals[index], scenario.size?);
    let entry = rival.entry.as_ref()?;
    let sign = match (entry.pass.get().ok(), entry.work) {
        (Some(pass), _) if pass.instructions >= LEAST_WORK => None,
        (_, Some(work)) => (work < LEAST_WORK).then(|| format!("executes {}", counted(work, "instruction"))),
        (_, None) => {
            let samples = &scenario.processes().first()?.rivals[index];
            let pass_nanos = samples.nanos[0][0] as f64 * size as f64 / samples.calls as f64;
            (size >= MANY_ITEMS && pass_nanos < LEAST_PASS_NANOS)
                .then(|| format!("takes under {LEAST_PASS_NANOS} ns"))
        }
    };
    Some(format!(
        "{} does no work on its items: a pass over {} or more {}",
        rival.name,
        count(MANY_ITEMS),
        sign?
    ))
}

/// How the compiler defeated the kernel, if it did.
pub fn defeat(traced: &Traced) -> Option<&'static str> {
    let anywhere = |fault: fn(&Placement) -> bool| traced.placements.iter().any(fault);
    let faults = [
        (anywhere(|placed| placed.instructions == 0), "its loop was folded away"),
        (
            traced.dispatch == Dispatch::Indirect && anywhere(|placed| placed.indirect_branches == 0),
            "no indirect branch executes",
        ),
        (traced.dispatch == Dispatch::Direct && anywhere(|placed| placed.calls == 0), "its call was inlined"),
        (traced.distinct_paths < traced.types, "different types reach the same code"),
        (anywhere(|placed| placed.padding > 0), "padding executes in its loop or its method"),
        (
            !traced.placements.iter().map(|placed| placed.loop_offset / 8).all_unique(),
            "its placements coincide",
        ),
        (
            !traced.placements.iter().map(|placed| placed.instructions).all_equal(),
            "its placements are different code",
        ),
    ];
    faults.into_iter().find(|(found, _)| *found).map(|(_, fault)| fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_defeat_a_kernel_is_seen() {
        let placed = |index: u8| Placement {
            loop_offset: index * 8 + 3,
            instructions: 9,
            calls: 1,
            indirect_branches: 1,
            padding: 0,
        };
        let after = |change: fn(&mut Traced)| {
            let placements = (0..8).map(placed).collect();
            let mut traced = Traced {
                dispatch: Dispatch::Indirect,
                counts: None,
                placements,
                types: 4,
                distinct_paths: 4,
            };
            change(&mut traced);
            defeat(&traced).unwrap_or("sound")
        };
        assert_eq!(after(|_| ()), "sound");
        assert!(after(|traced| traced.placements[5].instructions = 0).contains("folded"));
        assert!(after(|traced| traced.placements[5].indirect_branches = 0).contains("indirect"));
        assert!(after(|traced| traced.placements[5].padding = 2).contains("padding"));
        assert!(after(|traced| traced.placements[5].loop_offset = 0).contains("coincide"));
        assert!(after(|traced| traced.placements[5].instructions = 12).contains("different code"));
        assert!(after(|traced| traced.distinct_paths = 3).contains("same code"));
        assert!(
            after(|traced| (traced.dispatch, traced.placements[0].calls) = (Dispatch::Direct, 0))
                .contains("inlined")
        );
    }
}
