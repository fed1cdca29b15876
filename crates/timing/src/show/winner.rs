//! The sentence that says who won one of the Logger's scenarios.

use itertools::Itertools;
use vtable_stats::{figure, listed};

use crate::judge::{Finish, Ranking, Summary, margin};

impl Summary<'_> {
    /// Who won one of the Logger's scenarios, and by how much. It lacks a capital and a full stop.
    pub fn winner(&self) -> String {
        match (self.ranking(), &self.doubt) {
            (Some(ranking), _) if self.leaves_floor_aside() => {
                format!("leaving the direct call aside, {}", ranking.clause())
            }
            (Some(ranking), _) => ranking.clause(),
            (None, Some(doubt)) => format!("there is no verdict, since {doubt}"),
            (None, None) => "there is no verdict, since nothing was timed".into(),
        }
    }
}

impl Ranking<'_> {
    /// Who won, and by how much over each of the rest.
    fn clause(&self) -> String {
        let provisos = self.gap().into_iter().chain(self.sharing()).join("; ");
        let provisos = if provisos.is_empty() { provisos } else { format!(" ({provisos})") };
        let margins = self.beaten.iter().map(|(name, each)| (margin(each.ratio), name)).collect_vec();
        let leads = margins.chunk_by(|a, b| a.0 == b.0).map(|alike| {
            format!("{} faster than {}", alike[0].0, listed(alike.iter().map(|(_, name)| name)))
        });
        let subject = if matches!(self.finish, Finish::Winner(_)) { "it" } else { self.first };
        let leads = match (&self.finish, leads.collect_vec().as_slice()) {
            (Finish::Alone(_), _) => format!(", at {} cycles a call", figure(self.cycles)),
            (_, []) => String::new(),
            (_, [only]) => format!(": {subject} ran {only}"),
            (_, [rest @ .., last]) => format!(": {subject} ran {}, and {last}", rest.join(", ")),
        };
        format!("{}{provisos}{leads}", self.finish.words())
    }
}

#[cfg(test)]
mod tests {

    use crate::judge::Summary;
    use crate::testing::{machine, timed};

    fn winner(cycles: &[(&str, f64)]) -> String {
        Summary::of(&timed("custom", cycles.iter().copied()), &machine()).winner()
    }

    #[test]
    fn the_sentence_gives_the_winner_and_its_lead_over_each_of_the_rest() {
        assert_eq!(
            winner(&[("a", 30.0), ("b", 10.0), ("c", 12.0), ("d", 12.0)]),
            "b wins: it ran 20% faster than c and d, and 3.0 times faster than a"
        );
        assert_eq!(
            winner(&[("a", 10.1), ("b", 10.0), ("c", 12.0)]),
            "a and b tie for first place (within 2%): b ran 20% faster than c"
        );
        assert_eq!(winner(&[("a", 10.0)]), "a runs unopposed, at 10.0 cycles a call");
    }

    #[test]
    fn the_direct_call_competes_only_against_a_lone_rival() {
        assert!(winner(&[("a", 10.0), ("b", 12.0), ("c-direct", 5.0)]).contains("aside, a wins"));
        assert!(winner(&[("a", 10.0), ("c-direct", 5.0)]).starts_with("c-direct wins"));
    }
}
