//! Reads the sentences on a sweep as a user would, and checks them against the table that is printed with them.
//!
//! The sentences merge many steps into ranges, so their possible forms are too many to list. This module parses the
//! English instead, and so shares no logic with the code that wrote it. Each paragraph compares one rival with the
//! sweep's *reference*, in time or in memory, and has one of these forms:
//!
//! ```text
//! TITLE: RIVAL is faster than REFERENCE PLACES. It is slower than REFERENCE PLACES. At STEP, it is VERDICT.
//! TITLE: no step decides between RIVAL and REFERENCE.
//! TITLE: beyond VALUE, RIVAL takes less than RIVAL.
//! ```
//!
//! `PLACES` is a list of ranges, such as `at 1 type and from 4 types on`. The title starts with `Break-even` if the
//! finding changes from one step to another.

use bytesize::ByteSize;
use itertools::Itertools;
use vtable_stats::Interval;

use crate::suite::judge::SweepResults;
use crate::suite::show::measure;

/// One rival at one step, as the printed table shows it.
struct SweepRow {
    /// The value of the swept parameter.
    step: f64,
    rival: String,
    /// The cell that compares the rival's time with the reference's.
    comparison: String,
    /// The rival's time divided by the reference's. This alone is taken from the figures, and not from the table.
    ratio: Option<Interval>,
    memory: ByteSize,
}

impl SweepRow {
    fn has_verdict(&self, verdict: &str) -> bool {
        self.comparison.ends_with(verdict) && !self.comparison.starts_with("unclear")
    }

    fn is_decided(&self) -> bool {
        ["faster", "within 2%", "slower"].iter().any(|verdict| self.has_verdict(verdict))
    }
}

/// A function that returns whether a rival's row, beside the reference's, supports a finding.
type IsSupported = fn(&SweepRow, &SweepRow) -> bool;

/// The phrase for each finding that a sentence can state, with what the table must show for it.
const FINDINGS: [(&str, IsSupported); 9] = [
    ("is faster than", |row, _| row.has_verdict("faster")),
    ("is as fast as", |row, _| row.has_verdict("within 2%")),
    ("is slower than", |row, _| row.has_verdict("slower")),
    ("adds under 5% to", |row, _| row.ratio.unwrap().high <= 1.05),
    ("adds 5% or more to", |row, _| row.ratio.unwrap().low >= 1.05),
    ("takes less than", |row, reference| row.memory < reference.memory),
    ("takes as much as", |row, reference| row.memory == reference.memory),
    ("takes about as much as", |row, reference| row.memory == reference.memory),
    ("takes more than", |row, reference| row.memory > reference.memory),
];

/// The printed table of a sweep, read back into values.
pub struct SweepTable {
    rows: Vec<SweepRow>,
    /// The value of the swept parameter at each step.
    steps: Vec<f64>,
    /// The name of the rival with which the others are compared.
    reference: String,
}

impl SweepTable {
    pub fn new(sweep: &SweepResults) -> Self {
        // The table has a row for each rival of each step.
        let summary_of_each_row = sweep.steps.iter().flat_map(|step| step.rivals.iter().map(move |_| step));

        let mut rows = Vec::new();
        for (cells, summary) in measure::sweep_table(sweep).rows.into_iter().zip(summary_of_each_row) {
            let [step, rival, _, _, comparison, _, memory] =
                cells.into_iter().map(|cell| cell.text).collect_array().unwrap();
            let ratio = summary.compare(&rival, sweep.reference).ok().map(|comparison| comparison.ratio);
            let memory = memory.parse().unwrap();
            rows.push(SweepRow { step: leading_number(&step), rival, comparison, ratio, memory });
        }

        let steps = rows.iter().map(|row| row.step).dedup().collect();
        Self { rows, steps, reference: sweep.reference.into() }
    }

    /// Panics unless the table supports all that `paragraph` says. Returns the number of findings that it checked.
    pub fn check_paragraph(&self, paragraph: &str) -> usize {
        // The table writes "one handle to 16 objects" as 1/16.
        let text = paragraph.replace("one handle to ", "1/");
        let (title, body) = text.trim_end_matches('.').split_once(": ").expect(paragraph);
        if let Some(crossing) = body.strip_prefix("beyond ") {
            self.check_memory_crossing(crossing, paragraph);
            return 1;
        }

        let rival = body.strip_prefix("no step shows whether ").unwrap_or(body).split(' ').next().unwrap();
        let mut findings = 0;
        let mut steps_with_finding = 0;
        for sentence in body.split(". ") {
            if let Some((phrase, is_supported)) =
                FINDINGS.iter().find(|(phrase, _)| sentence.contains(phrase))
            {
                let (_, places) =
                    sentence.split_once(&format!("{phrase} {} ", self.reference)).expect(paragraph);
                for step in self.steps_in_places(places) {
                    let row = self.row(rival, step, paragraph);
                    let reference_row = self.row(&self.reference, step, paragraph);
                    assert!(is_supported(row, reference_row), "{paragraph}: not at {step}");
                    steps_with_finding += 1;
                }
                findings += 1;
            } else if let Some(quotation) = sentence.strip_prefix("At ") {
                self.check_quoted_comparison(rival, quotation, paragraph);
            } else {
                let is_undecided =
                    sentence.starts_with("no step shows") || sentence.ends_with("give no verdict");
                assert!(is_undecided, "{sentence} wasn't understood");
            }
        }

        let claims_break_even = title.starts_with("Break-even");
        let does_finding_change = findings >= 2;
        assert!(does_finding_change || !claims_break_even, "{paragraph}");

        // A paragraph on time must also be complete. One that compares with the direct call may be about a limit of 5%,
        // on which the table gives no verdict.
        if title.contains("in time") && self.reference != "c-direct" {
            let decided_steps = self.rows.iter().filter(|row| row.rival == rival && row.is_decided()).count();
            assert_eq!(decided_steps, steps_with_finding, "{paragraph} leaves a verdict out");
            assert_eq!(does_finding_change, claims_break_even, "{paragraph}");
        }
        findings
    }

    /// Checks `VALUE, RIVAL takes less than RIVAL`, which must hold at every step beyond that value, and at no other.
    fn check_memory_crossing(&self, text: &str, paragraph: &str) {
        let crossing_point = leading_number(text);
        let (_, statement) = text.split_once(", ").unwrap();
        let (smaller, larger) = statement.split_once(" takes less than ").unwrap();

        for &step in &self.steps {
            let takes_less =
                self.row(smaller, step, paragraph).memory < self.row(larger, step, paragraph).memory;
            assert_eq!(takes_less, step > crossing_point, "{paragraph}");
        }
    }

    /// Checks `STEP, it is VERDICT`, which must quote the table's comparison for `rival` at that step.
    fn check_quoted_comparison(&self, rival: &str, text: &str, paragraph: &str) {
        let (step, quoted) = text.split_once(", it is ").unwrap();
        let step = self.steps_in_range(&format!("at {step}"))[0];
        assert!(quoted.starts_with(&self.row(rival, step, paragraph).comparison), "{paragraph}");
    }

    /// Returns the row that `paragraph` refers to. The paragraph is the message of the panic if there is no such row.
    fn row(&self, rival: &str, step: f64, paragraph: &str) -> &SweepRow {
        self.rows.iter().find(|row| row.rival == rival && row.step == step).expect(paragraph)
    }

    /// Returns the steps in a list of ranges that are joined by commas and "and".
    fn steps_in_places(&self, places: &str) -> Vec<f64> {
        let ranges = places.split(" and ").flat_map(|part| part.split(", "));
        ranges.flat_map(|range| self.steps_in_range(range)).collect()
    }

    /// Returns the steps in `at every step`, `at A`, `from A on` or `from A to B`. There must be at least one.
    fn steps_in_range(&self, range: &str) -> Vec<f64> {
        let (first, last) = match range.split_once(' ').unwrap() {
            ("at", "every step") => (0.0, f64::INFINITY),
            ("at", step) => (leading_number(step), leading_number(step)),
            ("from", start) if start.ends_with(" on") => (leading_number(start), f64::INFINITY),
            ("from", bounds) => {
                let (start, end) = bounds.split_once(" to ").unwrap();
                (leading_number(start), leading_number(end))
            }
            _ => panic!("{range}"),
        };

        // A sentence may round a step's value, so each bound is widened by half a percent.
        let bounds = first * 0.995..=last * 1.005;
        let steps = self.steps.iter().copied().filter(|step| bounds.contains(step)).collect_vec();
        assert!(!steps.is_empty(), "{range} is no step");
        steps
    }
}

/// Parses the first word of `text`, which is a number such as `16,384` or `1/16`.
fn leading_number(text: &str) -> f64 {
    let word = text.split(' ').next().unwrap().replace(',', "");
    match word.strip_prefix("1/") {
        Some(denominator) => denominator.parse::<f64>().unwrap().recip(),
        None => word.parse().expect(text),
    }
}
