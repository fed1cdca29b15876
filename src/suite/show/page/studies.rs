//! What the studies show, and the main job's section on them.

use itertools::Itertools;

use super::Page;
use crate::suite::data::Variant;
use crate::suite::judge::{Account, Aside, Duel, Evidence, Standing, Studied, duels};
use crate::suite::show::plot::Section;
use vtable_race::judge::{Raced, builds};
use vtable_report::Document;
use vtable_stats::{Speed, listed, opening};
use vtable_timing::judge::CoreState;

pub const LEARNING: &str = "A study goes over the same items again and again, so a branch predictor can learn a short \
    sequence by heart, which your program may never let it do. A larger size shows the cost without that.";

/// For each variant, a phrase that says what was done, and the sentences on it.
pub fn conclusions(studied: &Studied, evidence: &Evidence) -> Vec<(String, Vec<String>)> {
    let conclusion = |(variant, steps): &(Variant, Vec<Raced>)| {
        let told = |duel: Duel| {
            duel.accounts(evidence).into_iter().map(move |(build, account)| told(duel, build, account))
        };
        let mut sentences = duels(*variant).flat_map(told).collect_vec();
        if sentences.is_empty() {
            let obstacle = |duel: Duel| duel.bouts(evidence).and_then(|bouts| bouts[0].compare()).err();
            sentences.push(match steps.iter().find_map(|step| step.doubt.as_ref()) {
                Some(doubt) if builds(steps).count() > 0 => format!("there is no verdict, since {doubt}"),
                _ => format!("it is unmeasured: {}", duels(*variant).filter_map(obstacle).take(1).format("")),
            });
        }
        (opening(variant.setting()), sentences.iter().map(|sentence| opening(sentence) + ".").collect())
    };
    studied.variants.iter().map(conclusion).collect()
}

/// "against X, Y is 20% faster at 256 nodes and …".
fn told(Duel(variant, design, other): Duel, build: &str, Account { standings, aside }: Account) -> String {
    let times = standings.chunk_by(|a, b| a.0 == b.0).map(|alike| {
        let standing = match alike[0].0 {
            Standing(speed, Some(margin)) => format!("{margin} {speed}"),
            Standing(Speed::Same, _) => "as fast".into(),
            _ => "not clearly faster or slower".into(),
        };
        format!(
            "{standing} at {}",
            listed(alike.iter().map(|&(_, size, core)| core.label(variant.items(size))))
        )
    });
    let aside = aside.map(|aside| match aside {
        Aside::Fates([ours, theirs]) if ours == theirs => format!("the call is {ours} in both"),
        Aside::Fates([ours, theirs]) => format!("its call is {ours}, where the other's is {theirs}"),
        Aside::Memory(ratio @ 1.0..) => format!("takes {ratio:.1} times the memory"),
        Aside::Memory(ratio) => format!("takes {:.0}% of the memory", ratio * 100.0),
    });
    let told = [listed(times)].into_iter().chain(aside).join(", and ");
    format!("against {}{build}, {} is {told}", other.words(), design.words())
}

impl Page<'_> {
    pub fn study(&self, studied: &Studied, out: &mut Document) {
        for (setting, sentences) in conclusions(studied, self.evidence) {
            out.paragraph(&format!("{setting}:"));
            out.list(sentences);
        }
        self.plots_of(Section::Study(studied.study)).for_each(|plot| out.open_plot(plot));
    }

    /// The main job's section.
    pub fn studies(&self, studies: &[Studied], out: &mut Document) {
        out.section("Studies", "Studies");
        out.assume(&["study"]);
        out.prose(match studies {
        [] => "This run has none. `vtable-bench study` lists them.",
        _ => {
            "A *study* is a small, natural program, written in several ways, built with the optimiser left alone, and timed at the typical \
             placement. This run has only the designs that a claim needs, and `vtable-bench study NAME` has them all."
        }
    });
        if studies.iter().any(Studied::is_timed) {
            out.paragraph(LEARNING);
        }
        if studies.iter().flat_map(Studied::steps).any(|step| step.core == CoreState::TooLong) {
            out.prose(
            "A long timing can't wait for a core to itself. Where its figures are marked \"shared core\", they hold \
             for a busy machine, and may differ on a quiet one.",
        );
        }
        for studied in studies {
            out.fold(&format!("study-{}", studied.study), studied.study.question(), |out| {
                self.study(studied, out)
            });
        }
    }
}
