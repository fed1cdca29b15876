//! Checks that the text in a stranger's record is only ever shown as text.
//!
//! Records are shared, so any string in one may be hostile. The test puts one such string wherever a report shows text
//! from its record, draws the report, and inspects each file as a program that reads its format would.

use pulldown_cmark::{Event, Options, Parser, Tag};
use vtable_report::OutputFile;

use super::{
    PROGRAM_RECORDS, ProgramRecord, draw, main_job_record, open_record, race_of_two, race_record,
    visit_fields,
};
use crate::record::Record;
use crate::testing::run_with_equal_times;

const HOSTILE_TEXT: &str = concat!(
    // A spreadsheet formula.
    "=1+1\n\n",
    // Markdown: a heading, raw HTML, two links, an image, a code fence and the border of a table's cell.
    "# <script>x</script> [a](javascript:x) [c](https://x.invalid) ![b](x) ``` | ",
    // The ANSI escape sequence that clears a terminal.
    "\x1b[2J ",
    // A path that leaves the report's folder.
    "../../x",
    // Unicode's right-to-left override, which reverses the text after it.
    "\u{202e}",
);

/// The keys of the strings in a main job's record that its report shows.
const SHOWN_KEYS_OF_MAIN_JOB: [&str; 11] = [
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

/// The keys of the strings in the data of `weigh` and `profile` that their reports show.
const SHOWN_KEYS_OF_PROGRAM: [&str; 13] = [
    "name",
    "program",
    "object",
    "function",
    "line",
    "source",
    "refusal",
    "hierarchy",
    "build",
    "base",
    "interface",
    "implementation",
    "target",
];

#[test]
fn a_strangers_text_stays_text_and_chooses_no_path() {
    let long_name = HOSTILE_TEXT.repeat(3);
    let mut records = vec![hostile_main_job(), race_record(&race_of_two([HOSTILE_TEXT, &long_name]))];
    records.extend(PROGRAM_RECORDS.iter().map(hostile_program_record));

    for OutputFile { path, content } in records.iter().flat_map(draw) {
        assert!(!path.contains(".."), "{path}");
        assert!(!content.contains(['\x1b', '\u{202e}']), "{path}");

        let extension = path.rsplit('.').next().unwrap();
        match extension {
            "html" | "svg" => assert_has_no_script(&path, &content),
            "csv" => assert_has_no_formula(&path, &content),
            "md" => assert_has_only_our_markup(&content),
            _ => {}
        }
    }
}

fn hostile_main_job() -> Record {
    // Names tie the parts of a record together, so only a few of them are replaced.
    let mut run = run_with_equal_times();
    run.build.extra_flags = vec![HOSTILE_TEXT.into()];
    run.layout.diagrams[0].declarations = vec![HOSTILE_TEXT.into()];
    run.scenario_mut("upcasts").name = HOSTILE_TEXT.into();
    run.scenario_mut("downcasts").rivals[1].name = HOSTILE_TEXT.into();
    run.layout.diagrams.last_mut().unwrap().name = HOSTILE_TEXT.into();

    let mut json = serde_json::to_value(main_job_record(&run)).unwrap();
    json["command"] = HOSTILE_TEXT.into();
    visit_fields(&mut json, &mut |key, value| {
        if SHOWN_KEYS_OF_MAIN_JOB.contains(&key) && value.is_string() {
            *value = HOSTILE_TEXT.into();
        }
    });
    open_record(&json).unwrap()
}

fn hostile_program_record(original: &ProgramRecord) -> Record {
    let mut json = original.to_json();
    let data = json.pointer_mut(original.data_pointer).unwrap();
    visit_fields(data, &mut |key, value| {
        // `hierarchy` is a string in a profile, but an object in a weighing.
        if SHOWN_KEYS_OF_PROGRAM.contains(&key) && (value.is_string() || value.is_null()) {
            *value = HOSTILE_TEXT.into();
        }
    });
    open_record(&json).unwrap()
}

fn assert_has_no_script(path: &str, markup: &str) {
    assert!(!markup.contains("<script"), "{path}");
    assert!(!markup.contains("=\"javascript"), "{path}");
}

fn assert_has_no_formula(path: &str, csv_text: &str) {
    let rows: Vec<_> = csv::Reader::from_reader(csv_text.as_bytes()).into_records().flatten().collect();
    // Only the main job and the studies judge claims, so that one file may be empty.
    assert!(!rows.is_empty() || path == "claims.csv", "{path}");

    for cell in rows.iter().flatten() {
        assert!(!cell.starts_with('='), "{path}");
    }
}

/// Checks that no script, link or image in `markdown` came from the record.
fn assert_has_only_our_markup(markdown: &str) {
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => assert!(!html.contains("<script"), "{html}"),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let is_within_report = dest_url.starts_with('#') || dest_url.starts_with("evidence.md#");
                let is_our_citation = dest_url.starts_with("https://") && !HOSTILE_TEXT.contains(&*dest_url);
                assert!(is_within_report || is_our_citation, "{dest_url}");
            }
            Event::Start(Tag::Image { dest_url, .. }) => {
                assert!(dest_url.starts_with("plots/"), "{dest_url}")
            }
            _ => {}
        }
    }
}
