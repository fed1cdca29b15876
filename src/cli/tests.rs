//! Any record that opens can be drawn, and its text stays text.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::output::findings;
use crate::record::{Data, Record};
use crate::suite::claims::{self, Chart, Exhibit};
use crate::suite::show::plot::chart;
use crate::testing::{MadeRun, level_run, record_of, set_cycles};
use vtable_compare::show::SideBySide;
use vtable_core::Language;
use vtable_race::data::Race;
use vtable_race::testing::race;
use vtable_report::{File, Report};
use vtable_timing::data::{Mechanics, Operation, Style};
use vtable_timing::testing::{SHARED, set_core};

/// Records of users' own programs, each with the place of its data.
const PROFILES: [(&str, &str); 3] = [
    (include_str!("../../tests/records/weighed.json"), "/data/weigh"),
    (include_str!("../../tests/records/format-4-profile.json"), "/profile"),
    (include_str!("../../tests/records/sampled.json"), "/data/samples"),
];

/// Every file that `report` and `compare` write, and what they print. Each plot must be sound XML.
fn draw(record: &Record) -> Vec<File> {
    let level = level_run();
    let (findings, other) = (findings(record), level.findings());
    let comparison = SideBySide::of([&*findings, &other]);
    let mut drawn = vtable_report::files(&*findings, &findings.about()).unwrap();
    drawn.extend(comparison.files().unwrap());
    drawn.push(File::new("terminal", findings.text(true) + &comparison.text()));
    for plot in drawn.iter().filter(|file| file.path.ends_with(".svg")) {
        roxmltree::Document::parse(&plot.content).expect(&plot.path);
        assert!(!plot.content.contains("NaN"), "{}", plot.path);
    }
    drawn
}

fn stored(run: &MadeRun) -> Record {
    record_of(run, |run| Data::Run(run.into()))
}

/// Each plot of a main job, by its name.
fn plots(run: &MadeRun) -> BTreeMap<String, String> {
    let files = vtable_report::files(&run.findings(), &run.findings().about()).unwrap().into_iter();
    files
        .filter_map(|file| Some((file.path.strip_prefix("plots/")?.replace(".svg", ""), file.content)))
        .collect()
}

fn each_field(value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter_mut().map(|(name, field)| (name.as_str(), field)).collect(),
        Value::Array(items) => items.iter_mut().map(|item| ("", item)).collect(),
        _ => Vec::new(),
    };
    for (name, child) in children {
        visit(name, child);
        each_field(child, visit);
    }
}

#[test]
fn a_strangers_text_stays_text_and_chooses_no_path() {
    const TEXT: &str = "=1+1\n\n# <script>x</script> [a](javascript:x) [c](https://x.invalid) ![b](x) ``` | \x1b[2J ../../x\u{202e}";
    let shown = [
        "cpu",
        "kernel",
        "version",
        "description",
        "summary",
        "title",
        "text",
        "function",
        "note",
        "series",
        "command",
    ];
    let mut record = level_run();
    record.build.extra_flags = vec![TEXT.into()];
    record.layout.diagrams[0].declarations = vec![TEXT.into()];
    record.scenario_mut("upcasts").name = TEXT.into();
    record.scenario_mut("downcasts").rivals[1].name = TEXT.into();
    record.layout.diagrams.last_mut().unwrap().name = TEXT.into();
    let mut json = serde_json::to_value(stored(&record)).unwrap();
    json["command"] = TEXT.into();
    each_field(&mut json, &mut |name, field| {
        if shown.contains(&name) && field.is_string() {
            *field = TEXT.into();
        }
    });

    let long = TEXT.repeat(3);
    let raced = record_of(&race(&[TEXT, &long], &[(1, &[5.0, 6.0]), (2, &[6.0, 5.0])]), Data::Race)
        .as_stored()
        .unwrap();
    let stored = Record::parse(json.to_string().as_bytes()).unwrap();
    let profiled = PROFILES.map(|(json, own)| {
        let mut profiled: Value = serde_json::from_str(json).unwrap();
        each_field(profiled.pointer_mut(own).unwrap(), &mut |name, field| {
            if ["name", "program", "object", "function", "line", "source", "refusal"].contains(&name) {
                *field = TEXT.into();
            }
        });
        Record::parse(profiled.to_string().as_bytes()).unwrap()
    });
    for File { path, content } in [stored, raced].iter().chain(&profiled).flat_map(draw) {
        assert!(!path.contains("..") && !content.contains(['\x1b', '\u{202e}']), "{path}");
        match path.rsplit('.').next().unwrap() {
            "html" | "svg" => {
                assert!(!content.contains("<script") && !content.contains("=\"javascript"), "{path}")
            }
            "csv" => {
                let rows: Vec<_> =
                    csv::Reader::from_reader(content.as_bytes()).into_records().flatten().collect();
                // Only the main job and the studies judge claims.
                assert!(
                    (!rows.is_empty() || path == "claims.csv")
                        && rows.iter().flatten().all(|cell| !cell.starts_with('=')),
                    "{path}"
                );
            }
            "md" => Parser::new_ext(&content, Options::all()).for_each(|event| match event {
                Event::Html(html) | Event::InlineHtml(html) => assert!(!html.contains("<script"), "{html}"),
                Event::Start(Tag::Link { dest_url, .. }) => {
                    let is_ours = ["#", "evidence.md#"].iter().any(|start| dest_url.starts_with(start));
                    assert!(
                        is_ours || dest_url.starts_with("https://") && !TEXT.contains(&*dest_url),
                        "{dest_url}"
                    )
                }
                Event::Start(Tag::Image { dest_url, .. }) => {
                    assert!(dest_url.starts_with("plots/"), "{dest_url}")
                }
                _ => {}
            }),
            _ => {}
        }
    }
}

#[test]
fn equal_values_one_point_and_a_missing_series_are_drawn() {
    let mut record = level_run();
    record.keep(|scenario| ["types-random-4", "map-random-log-256"].contains(&&*scenario.name));
    record.scenario_mut("types-random-4").rivals[1].name = "unheard-of".into();
    let paths: Vec<_> = draw(&stored(&record)).into_iter().map(|file| file.path).collect();
    let has = |plot| paths.contains(&format!("plots/{plot}.svg"));
    assert_eq!(["types", "map", "working-set-log"].map(has), [true, true, false]);
}

#[test]
fn a_race_with_parts_missing_is_drawn() {
    let changes: [fn(&mut Race); 3] = [
        |run| run.heats.clear(),
        |run| run.heats[0].scenario.timing = None,
        |run| run.heats[0].scenario.baseline.clear(),
    ];
    for change in changes {
        let mut record = race(&["a", "b"], &[(1, &[5.0, 6.0]), (2, &[6.0, 5.0])]);
        change(&mut record);
        assert!(
            draw(&record_of(&record, Data::Race).as_stored().unwrap())
                .iter()
                .any(|file| file.path == "index.html")
        );
    }
}

#[test]
fn a_whole_run_has_every_exhibit_and_any_other_says_what_it_lacks() {
    let mut record = level_run();
    let plots = plots(&record);
    for chart in Chart::iter() {
        assert!(plots.contains_key(&chart.to_string()), "{chart}");
    }
    for claim in claims::all() {
        for case in claim.needs {
            assert!(record.every_scenario().any(|scenario| case.includes(scenario)), "{}: {case}", claim.id);
        }
        for exhibit in claim.exhibits {
            let Exhibit::Diagram(name, _) = exhibit else { continue };
            assert!(
                plots[&format!("{}-in-{name}", claim.id)].contains("#E6B800"),
                "{} marks nothing in {name}",
                claim.id
            );
        }
    }
    let listed = record.listings.get().unwrap().iter().filter_map(|each| each.name.split('/').nth(1));
    let known = Operation::iter().map(|operation| operation.to_string());
    assert_eq!(listed.map(String::from).collect::<BTreeSet<_>>(), known.collect());

    record.scenarios.retain(|scenario| !scenario.name.starts_with("ownership"));
    let report = draw(&stored(&record)).into_iter().find(|file| file.path == "report.md").unwrap();
    assert!(report.content.contains("has no figures for them: ownership."));
}

#[test]
fn a_new_mechanism_joins_the_plots_that_its_design_belongs_in() {
    let plots_with = |language, style| {
        let mut record = level_run();
        record.mechanisms.push(Mechanics { name: "newcomer".into(), summary: None, language, style });
        record.scenario_mut("three-types").rivals[8].name = "newcomer".into();
        plots(&record)
            .into_iter()
            .filter(|(_, svg)| svg.contains("newcomer"))
            .map(|(name, _)| name)
            .collect::<Vec<_>>()
    };
    assert_eq!(plots_with(Language::C, Style::OtherModel), ["models"]);
    assert_eq!(plots_with(Language::Cpp, Style::Fat), ["grid"]);
    assert_eq!(plots_with(Language::Rust, Style::ClosedSet), ["alternatives"]);
}

#[test]
fn each_claim_shows_plots_of_its_own_scenarios() {
    for claim in claims::all() {
        let mut record = level_run();
        record.keep(|scenario| claim.uses(scenario));
        for exhibit in claim.exhibits {
            let Exhibit::Plot(name) = exhibit else { continue };
            assert!(
                chart(*name, &record.evidence()).unwrap().is_some(),
                "{} has no data for {name}",
                claim.id
            );
        }
    }
}

#[test]
fn a_shared_cores_figure_says_so_wherever_it_appears() {
    let labelled = |run: &MadeRun| {
        let files = draw(&stored(run)).into_iter();
        let says_so = |file: &File| {
            let text = file.content.split("Method and limits").next().unwrap();
            ["(shared core)", "Ringed: shared core", ",own-core,timer,0,"]
                .iter()
                .any(|label| text.contains(label))
        };
        files.filter(says_so).map(|file| file.path).collect::<Vec<_>>()
    };
    let mut record = level_run();
    assert_eq!(labelled(&record), Vec::<String>::new());
    record.every_scenario().for_each(|scenario| set_core(scenario, SHARED));
    let (labelled, drawn) = (labelled(&record), draw(&stored(&record)));
    let timed = drawn.iter().filter(|file| file.path.ends_with(".svg") && file.content.contains("Timed"));
    let documents =
        ["report.md", "index.html", "measurements.csv", "claims.csv", "terminal", "plots/compare.svg"];
    for path in timed.map(|file| file.path.as_str()).chain(documents) {
        assert!(labelled.iter().any(|each| each == path), "{path}");
    }
}

#[test]
fn a_damaged_record_is_refused_or_drawn_and_never_panics() {
    let whole = serde_json::to_value(stored(&level_run())).unwrap();
    let (mut rng, mut drawn) = (fastrand::Rng::with_seed(9), 0);
    let rounds = 24;
    for _ in 0..rounds {
        // Damage to the many samples would hide damage to anything else.
        let (mut json, rarity) = (whole.clone(), rng.choice([30, 300, 3000]).unwrap());
        let parts = ["layout", "layout/facts", "listings", "scenarios", "studies"]
            .map(|part| format!("/data/run/{part}"));
        let part =
            rng.choice(parts.iter().map(String::as_str).chain(["/machine"]).collect::<Vec<_>>()).unwrap();
        each_field(json.pointer_mut(part).unwrap(), &mut |name, field| match field {
            _ if rng.u32(..if name.is_empty() { rarity * 30 } else { rarity }) > 0 => {}
            Value::Number(_) => *field = json!(rng.choice([0, 1, 255, 10u64.pow(15)])),
            Value::Array(items) => items.truncate(rng.usize(..2)),
            Value::String(text) if ["name", "baseline", "series"].contains(&name) => text.clear(),
            _ => {}
        });
        if let Ok(record) = Record::parse(json.to_string().as_bytes()) {
            drawn += usize::from(!draw(&record).is_empty());
        }
    }
    assert!((1..rounds).contains(&drawn), "{drawn} were drawn");
}

#[test]
fn a_damaged_profile_is_refused_or_drawn_and_never_panics() {
    let mut rng = fastrand::Rng::with_seed(3);
    let wholes = PROFILES.map(|(json, own)| (serde_json::from_str::<Value>(json).unwrap(), own));
    let damaged = |round: usize| {
        let (mut json, own) = wholes[round % 3].clone();
        let own = json.pointer_mut(own).unwrap();
        for list in ["sites", "functions", "types"] {
            own[list].as_array_mut().into_iter().for_each(|list| list.truncate(3));
        }
        each_field(own, &mut |_, field| match field {
            _ if rng.u32(..25) > 0 => {}
            Value::Number(_) => *field = json!(rng.choice([0, 1, 10u64.pow(15)])),
            Value::Array(items) => items.clear(),
            _ => {}
        });
        let record = Record::parse(json.to_string().as_bytes()).ok()?;
        let findings = findings(&record);
        let files =
            vtable_report::files(&*findings, &findings.about()).unwrap().into_iter().map(|file| file.content);
        Some(findings.text(false) + &findings.json().to_string() + &String::from_iter(files))
    };
    let drawn: Vec<_> = (0..600).filter_map(damaged).collect();
    assert!(
        (60..600).contains(&drawn.len()) && drawn.iter().all(|text| !text.contains("NaN")),
        "{}",
        drawn.len()
    );
}

#[test]
fn counted_misses_decide_only_without_the_simulation() {
    let files = |is_simulated: bool| {
        let mut record = level_run();

        record.scenarios.retain(|scenario| is_simulated || !scenario.name.starts_with("simulated"));
        record.count_misses("uncached-log", &[2, 1, 2, 1]);
        record.count_misses("working-set-log-256", &[2, 1]);
        let drawn = draw(&stored(&record));
        let file = |path| drawn.iter().find(|file| file.path == path).map_or("", |file| &file.content);
        let claim =
            file("claims.csv").lines().find_map(|line| line.strip_prefix("vptr-shares-line,")).unwrap();
        let shown = [
            claim.contains("(counted)"),
            file("measurements.csv").contains("uncached-log,c-embedded,llc-misses,perf,2,2,2"),
            file("plots/misses-log.svg").contains("Counted by the hardware"),
        ];
        (claim.split(',').next().unwrap().to_string(), shown)
    };
    assert_eq!(files(true), ("holds".into(), [true, true, false]));
    assert_eq!(files(false), ("refuted".into(), [true; 3]));
}

#[test]
fn a_whole_run_ends_on_one_screen_however_its_figures_fall() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..6 {
        let mut record = level_run();
        for scenario in record.every_scenario().filter(|scenario| scenario.timing.is_some()) {
            let names: Vec<_> = scenario.rivals.iter().map(|rival| rival.name.clone()).collect();
            let cycles: Vec<_> =
                names.iter().map(|name| (name.as_str(), rng.choice([10.0, 10.3, 30.0]).unwrap())).collect();
            set_cycles(scenario, &cycles);
            if rng.bool() {
                set_core(scenario, SHARED);
            }
        }
        let findings = record.findings();
        // The path of the report takes two more.
        assert!(findings.text(false).lines().count() <= 48);
        let listed = findings.text(true);
        assert!(claims::all().all(|claim| listed.contains(claim.id)));
    }
}
