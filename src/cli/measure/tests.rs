//! Every sentence on a sweep is read back, and checked against the table that is printed with it.

use bytesize::ByteSize;
use clap::Parser;
use fastrand::Rng;
use itertools::Itertools;

use crate::cli::arguments::{Arguments, Command};
use crate::suite::data::Custom;
use crate::suite::judge::{Evidence, Sweep};
use crate::suite::show::measure;
use crate::testing::set_cycles;
use vtable_core::Reading;
use vtable_report::Report;
use vtable_stats::Interval;
use vtable_timing::logger::Mechanism;
use vtable_timing::testing::{Made, SHARED, processes, set_core, sound};

/// The real steps and sizes of a sweep, with times that are drawn at random.
fn record(flags: &str, rng: &mut Rng) -> Option<Made<Custom>> {
    let words = ["vtable-bench", "measure"].into_iter().chain(flags.split(' '));
    let Some(Command::Measure(arguments)) = Arguments::parse_from(words).command else { unreachable!() };
    let mut scenarios =
        super::plans(&arguments, 1 << 20).ok()?.into_iter().map(|plan| plan.scenario).collect_vec();
    for scenario in &mut scenarios {
        let cycles =
            scenario.rivals.iter().map(|_| rng.choice([10.0, 10.0, 10.3, 13.0]).unwrap()).collect_vec();
        let spread = rng.choice([0.0, 0.0, 0.5]).unwrap();
        let timed = (0..3).map(|_| {
            let luck = cycles.iter().map(|cycles| cycles * (1.0 + spread * rng.f64())).collect_vec();
            processes(cycles.len(), |rival, _, _| luck[rival]).remove(0)
        });
        scenario.timing = Some(Reading::Measured(timed.collect()));
        match rng.u8(..10) {
            0 => scenario.timing = Some(Reading::Missing("no room".into())),
            1 => set_core(scenario, SHARED),
            _ => {}
        }
    }
    Some(sound(|session| Custom { session, mechanisms: Vec::new(), scenarios }))
}

fn number(text: &str) -> f64 {
    let word = text.split(' ').next().unwrap().replace(',', "");
    word.strip_prefix("1/")
        .map_or_else(|| word.parse().expect(text), |part| part.parse::<f64>().unwrap().recip())
}

struct Row {
    step: f64,
    name: String,
    /// What the table says of it, against the reference.
    against: String,
    ratio: Option<Interval>,
    bytes: ByteSize,
}

impl Row {
    fn is(&self, verdict: &str) -> bool {
        self.against.ends_with(verdict) && !self.against.starts_with("unclear")
    }
}

fn rows(sweep: &Sweep) -> Vec<Row> {
    let steps = sweep.steps.iter().flat_map(|step| step.rivals.iter().map(move |_| step));
    let rows = measure::sweep(sweep).rows.into_iter().zip(steps).map(|(row, step)| {
        let [label, name, _, _, against, _, memory] =
            row.into_iter().map(|cell| cell.text).collect_array().unwrap();
        let ratio = step.compare(&name, sweep.reference).ok().map(|each| each.ratio);
        Row { step: number(&label), name, against, ratio, bytes: memory.parse().unwrap() }
    });
    rows.collect()
}

/// Whether a rival's row bears a finding out, beside the reference's.
type Test = fn(&Row, &Row) -> bool;

const FINDINGS: [(&str, Test); 9] = [
    ("is faster than", |row, _| row.is("faster")),
    ("is as fast as", |row, _| row.is("within 2%")),
    ("is slower than", |row, _| row.is("slower")),
    ("adds under 5% to", |row, _| row.ratio.unwrap().high <= 1.05),
    ("adds 5% or more to", |row, _| row.ratio.unwrap().low >= 1.05),
    ("takes less than", |row, other| row.bytes < other.bytes),
    ("takes as much as", |row, other| row.bytes == other.bytes),
    ("takes about as much as", |row, other| row.bytes == other.bytes),
    ("takes more than", |row, other| row.bytes > other.bytes),
];

fn steps_in(places: &str, steps: &[f64]) -> Vec<f64> {
    let steps_of = |place: &str| {
        let (from, to) = match place.split_once(' ').unwrap() {
            ("at", "every step") => (0.0, f64::INFINITY),
            ("at", step) => (number(step), number(step)),
            ("from", rest) if rest.ends_with(" on") => (number(rest), f64::INFINITY),
            ("from", rest) => (number(rest), number(rest.split_once(" to ").unwrap().1)),
            _ => panic!("{place}"),
        };
        let named =
            steps.iter().copied().filter(|step| (from * 0.995..=to * 1.005).contains(step)).collect_vec();
        assert!(!named.is_empty(), "{place} is no step");
        named
    };
    places.split(" and ").flat_map(|part| part.split(", ")).flat_map(steps_of).collect()
}

/// Returns the number of statements that it checked.
fn check(paragraph: &str, rows: &[Row], reference: &str) -> usize {
    let steps = rows.iter().map(|row| row.step).dedup().collect_vec();
    let row =
        |name: &str, step| rows.iter().find(|row| (&*row.name, row.step) == (name, step)).expect(paragraph);
    let text = paragraph.replace("one handle to ", "1/");
    let (title, text) = text.trim_end_matches('.').split_once(": ").expect(paragraph);
    if let Some(rest) = text.strip_prefix("beyond ") {
        let (smaller, larger) = rest.split_once(", ").unwrap().1.split_once(" takes less than ").unwrap();
        for &step in &steps {
            assert_eq!(
                row(smaller, step).bytes < row(larger, step).bytes,
                step > number(rest),
                "{paragraph}"
            );
        }
        return 1;
    }
    let name = text.strip_prefix("no step decides between ").unwrap_or(text).split(' ').next().unwrap();
    let (mut named, mut findings) = (Vec::new(), 0);
    for sentence in text.split(". ") {
        if let Some((finding, is_true)) = FINDINGS.iter().find(|(finding, _)| sentence.contains(finding)) {
            let places = sentence.split_once(&format!("{finding} {reference} ")).expect(paragraph).1;
            named.extend(steps_in(places, &steps).into_iter().inspect(|&step| {
                assert!(is_true(row(name, step), row(reference, step)), "{paragraph}: not at {step}");
            }));
            findings += 1;
        } else if let Some(rest) = sentence.strip_prefix("At ") {
            let step = steps_in(&format!("at {}", rest.split_once(", it").unwrap().0), &steps)[0];
            assert!(
                rest.split_once(", it is ").unwrap().1.starts_with(&row(name, step).against),
                "{paragraph}"
            );
        } else {
            assert!(sentence.contains("step decides"), "{sentence} wasn't understood");
        }
    }
    assert!(findings >= 2 || !title.starts_with("Break-even"), "{paragraph}");
    if title.contains("in time") && reference != "c-direct" {
        let decided = rows.iter().filter(|row| {
            row.name == name && ["faster", "within 2%", "slower"].iter().any(|word| row.is(word))
        });
        assert_eq!(decided.count(), named.len(), "{paragraph} leaves a verdict out");
        assert_eq!(findings >= 2, title.starts_with("Break-even"), "{paragraph}");
    }
    findings
}

#[test]
fn every_sentence_on_a_sweep_follows_from_its_table() {
    let mut rng = Rng::with_seed(13);
    let known = [
        "--sweep types --types 2 --mechanisms c-fat,c-inline",
        "--sweep handles --handles 2048 --mechanisms rust-dyn,rust-enum",
        "--sweep objects --objects 65k --types 3",
        "--sweep types --mechanisms c-direct,rust-dyn,cpp-virtual",
    ];
    let names = Mechanism::names().collect_vec();
    let generated = (0..150).map(|_| {
        let parameter = rng.choice(["objects", "handles", "handles", "types", "work"]).unwrap();
        let flags = ["--types 3", "--objects 100", "--handles 3000", "--spacing malloc", "--spacing 4096"];
        let flags = flags.into_iter().filter(|_| rng.u8(..4) == 0).unique_by(|flag| &flag[..5]).join(" ");
        let mechanisms = rng.choose_multiple(&names, 3).into_iter().join(",");
        format!("--sweep {parameter} --mechanisms {mechanisms} {flags}").trim().to_string()
    });
    let mut checked = 0;
    for flags in known.map(String::from).into_iter().chain(generated).collect_vec() {
        let Some(record) = record(&flags, &mut rng) else { continue };
        let evidence = Evidence::of_measure(record.context(), &record);
        let sweep = Sweep::of(&evidence).unwrap();
        let paragraphs =
            sweep.sentences().into_iter().filter(|each| each.to_lowercase().contains("break-even"));
        for paragraph in paragraphs.filter(|_| !sweep.others().is_empty()) {
            checked += check(&paragraph, &rows(&sweep), sweep.reference);
        }
    }
    assert!(checked > 500, "{checked}");
}

/// What is said of a sweep whose rivals all take 10 cycles, and its table's header.
fn said_of(flags: &str) -> String {
    let mut record = record(flags, &mut Rng::with_seed(1)).unwrap();
    record.scenarios.iter_mut().for_each(|scenario| set_cycles(scenario, &[]));
    let evidence = Evidence::of_measure(record.context(), &record);
    let sweep = Sweep::of(&evidence).unwrap();
    [sweep.sentences(), measure::sweep(&sweep).header].concat().join("\n")
}

#[test]
fn a_point_between_steps_is_named_only_while_the_storage_stays_the_same() {
    let straight = said_of("--sweep handles --handles 1000 --mechanisms c-fat,c-embedded");
    assert!(straight.contains("beyond 1 handle for each object, c-embedded takes less"), "{straight}");
    let stepped = said_of("--sweep types --types 2 --mechanisms c-fat,c-inline");
    assert!(stepped.contains("more than c-fat at 1 type. It takes less than c-fat at 2 types."), "{stepped}");
}

#[test]
fn a_lone_mechanism_is_compared_with_nothing_and_a_baseline_that_drops_out_is_replaced() {
    let alone = said_of("--sweep objects --mechanisms c-fat");
    assert!(alone.contains("Only c-fat ran") && !alone.contains("against"), "{alone}");
    let replaced = said_of("--sweep handles --mechanisms rust-generic,rust-dyn,cpp-virtual");
    assert!(
        replaced.contains(
            "cpp-virtual is as fast as rust-dyn from one handle to 16 objects to 64 handles for each object"
        ),
        "{replaced}"
    );
    assert!(
        replaced.contains("rust-generic is as fast as rust-dyn at 1 handle for each object. No other step"),
        "{replaced}"
    );
}

#[test]
fn several_types_have_a_direct_call_beside_them_on_as_many_objects_and_handles() {
    let record = record("--shares 80,10,10 --objects 100", &mut Rng::with_seed(1)).unwrap();
    let evidence = Evidence::of_measure(record.context(), &record);
    assert_eq!(evidence.summaries[0].footprint("c-direct").unwrap().total_bytes, 100 * 16 + 16_384 * 8);
    assert!(measure::Measured(evidence).text(false).contains("A direct call has one target"));
}
