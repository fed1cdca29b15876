//! Checks that any record that opens can be drawn, however sparse or damaged it is.
//!
//! Opening a record validates it, and the code that judges and shows it relies on that. The seeded fuzz tests here
//! search for gaps between the two: a record with random damage must be either refused, or drawn without a panic. They
//! also check that both happen, or the damage would be too slight or too heavy to test anything.

use fastrand::Rng;
use serde_json::Value;
use vtable_race::data::SourceRace;

use super::{
    PROGRAM_RECORDS, content_of, draw, main_job_record, open_record, race_of_two, race_record, visit_fields,
};
use crate::cli::output::judge_record;
use crate::record::Record;
use crate::testing::run_with_equal_times;

/// A number that is far larger than any real figure.
const HUGE: u64 = 10u64.pow(15);

/// The JSON pointers to the parts of a main job's record, of which each attempt damages one.
const MAIN_JOB_PARTS: [&str; 6] = [
    "/data/run/layout",
    "/data/run/layout/facts",
    "/data/run/listings",
    "/data/run/scenarios",
    "/data/run/studies",
    "/machine",
];

#[test]
fn equal_values_one_point_and_a_missing_series_are_drawn() {
    let mut run = run_with_equal_times();
    run.retain_scenarios(|scenario| {
        scenario.name == "types-random-4" || scenario.name == "map-random-log-256"
    });
    run.scenario_mut("types-random-4").rivals[1].name = "unheard-of".into();

    let files = draw(&main_job_record(&run));
    assert!(content_of(&files, "plots/types.svg").is_some());
    assert!(content_of(&files, "plots/map.svg").is_some());
    assert!(content_of(&files, "plots/working-set-log.svg").is_none());
}

#[test]
fn a_race_with_parts_missing_is_drawn() {
    let removals: [fn(&mut SourceRace); 3] = [
        |race| race.sizes.clear(),
        |race| race.sizes[0].scenario.timing = None,
        |race| race.sizes[0].scenario.baseline.clear(),
    ];
    for remove_part in removals {
        let mut race = race_of_two(["a", "b"]);
        remove_part(&mut race);

        let files = draw(&race_record(&race));
        assert!(content_of(&files, "index.html").is_some());
    }
}

#[test]
fn a_damaged_main_job_is_refused_or_drawn_and_never_panics() {
    const ATTEMPTS: usize = 24;
    let undamaged = serde_json::to_value(main_job_record(&run_with_equal_times())).unwrap();
    let mut rng = Rng::with_seed(9);

    let mut drawn = 0;
    for _ in 0..ATTEMPTS {
        let mut json = undamaged.clone();
        damage_main_job(&mut json, &mut rng);
        if let Ok(record) = open_record(&json)
            && !draw(&record).is_empty()
        {
            drawn += 1;
        }
    }
    assert!((1..ATTEMPTS).contains(&drawn), "{drawn} were drawn");
}

/// Damages some of the values in one part of a main job's record.
fn damage_main_job(json: &mut Value, rng: &mut Rng) {
    // Most elements of arrays are timing samples. They are so many that damage to them would hide any other damage.
    const ELEMENTS_RARER_BY: u32 = 30;
    let fields_per_damage = rng.choice([30, 300, 3000]).unwrap();
    let part = rng.choice(MAIN_JOB_PARTS).unwrap();

    visit_fields(json.pointer_mut(part).unwrap(), &mut |key, value| {
        let is_array_element = key.is_empty();
        let one_in = if is_array_element { fields_per_damage * ELEMENTS_RARER_BY } else { fields_per_damage };
        if rng.u32(..one_in) > 0 {
            return;
        }

        match value {
            Value::Number(_) => *value = rng.choice([0, 1, 255, HUGE]).unwrap().into(),
            Value::Array(elements) => elements.truncate(rng.usize(..2)),
            Value::String(text) if ["name", "baseline", "series"].contains(&key) => text.clear(),
            _ => {}
        }
    });
}

#[test]
fn a_damaged_profile_or_weighing_is_refused_or_drawn_and_never_panics() {
    const ATTEMPTS: usize = 600;
    let undamaged = PROGRAM_RECORDS.map(|record| (record.to_json(), record.data_pointer));
    let mut rng = Rng::with_seed(3);

    let mut drawn = 0;
    for (original, data_pointer) in undamaged.iter().cycle().take(ATTEMPTS) {
        let mut json = original.clone();
        damage_program_data(json.pointer_mut(data_pointer).unwrap(), &mut rng);
        if let Ok(record) = open_record(&json) {
            let output = all_output_of_report(&record);
            assert!(!output.contains("NaN"), "{output}");
            drawn += 1;
        }
    }
    assert!((ATTEMPTS / 10..ATTEMPTS).contains(&drawn), "{drawn} were drawn");
}

/// Shortens the long lists in the data of `weigh` or `profile`, and damages some of the values that are left.
fn damage_program_data(data: &mut Value, rng: &mut Rng) {
    const MAX_LIST_LENGTH: usize = 3;
    const VALUES_PER_DAMAGE: u32 = 25;

    for key in ["sites", "functions", "types"] {
        if let Some(list) = data[key].as_array_mut() {
            list.truncate(MAX_LIST_LENGTH);
        }
    }

    visit_fields(data, &mut |_, value| {
        if rng.u32(..VALUES_PER_DAMAGE) > 0 {
            return;
        }

        match value {
            Value::Number(_) => *value = rng.choice([0, 1, HUGE]).unwrap().into(),
            Value::Array(elements) => elements.clear(),
            _ => {}
        }
    });
}

/// Returns the text, the JSON and the files of a record's report, as one string.
fn all_output_of_report(record: &Record) -> String {
    let report = judge_record(record);
    let with_claims = false;
    let mut output = report.text(with_claims) + &report.json().to_string();
    for file in vtable_report::render_files(&*report, &report.describe_run()).unwrap() {
        output += &file.content;
    }
    output
}
