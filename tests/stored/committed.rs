//! The reports in `reports/`, and the README's extract from them, are what the program draws from their records today.

use std::path::Path;
use std::{env, fs};

use itertools::Itertools;
use tempfile::tempdir;

use super::{SECOND_RUN, reference_record};
use crate::common::{REFERENCE_RUN, RunAndCheck, contents, program, record_path};

#[test]
fn the_reference_run_opens_and_draws_as_committed() {
    let folder = tempdir().unwrap();
    program(&folder, "report --out .").arg(REFERENCE_RUN).succeeds();

    let drawn = contents(&folder);
    let committed = contents(REFERENCE_RUN);
    assert_eq!(drawn.keys().collect_vec(), committed.keys().collect_vec());
    for (name, text) in drawn {
        assert!(text == committed[&name], "{name} differs: run `cargo run -- report reports/reference`");
    }
}

#[test]
fn the_second_run_is_compared_as_committed() {
    let folder = tempdir().unwrap();
    program(&folder, "compare --out .").args([REFERENCE_RUN, SECOND_RUN]).succeeds();

    let committed = contents(SECOND_RUN);
    for (name, text) in contents(&folder) {
        assert!(text == committed[&name], "{name} differs: compare the two with `--out reports/second`");
    }
}

/// Returns what the README should quote from the reference report: the machine, and the first two answers.
fn extract_for_readme() -> String {
    let report = fs::read_to_string(Path::new(REFERENCE_RUN).join("report.md")).unwrap();

    // The extract runs from "From a full run on ..." to the heading of the third answer.
    let start = report.find("From ").unwrap();
    let (opening, _) = report[start..].split_once("\n\n### When").unwrap();
    let (first_paragraph, answers) = opening.split_once("\n\n").unwrap();
    let machine = first_paragraph.split(" To reproduce").next().unwrap();

    // A link within the report has to name the report's file once it is in the README.
    let answers = answers.replace("](#", "](reports/reference/report.md#");
    format!("{machine}\n\n{answers}")
}

/// With `BLESS=1`, this test updates the README, and doesn't check it.
#[test]
fn the_readme_shows_the_reference_run() {
    /// The README has this line before the extract, and again after it.
    const MARKER: &str = "<!-- generated from reports/reference -->";

    let expected = extract_for_readme();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("README.md");
    let readme = fs::read_to_string(&path).unwrap();
    let (before, extract, after) = readme.split(MARKER).collect_tuple().unwrap();

    if env::var_os("BLESS").is_some() {
        fs::write(path, format!("{before}{MARKER}\n\n{expected}\n\n{MARKER}{after}")).unwrap();
        return;
    }
    assert_eq!(extract.trim(), expected, "run `BLESS=1 cargo test stored`");
}

/// Returns the `id` of each HTML element in `text` that starts as `<TAG id="`, in order.
fn element_ids<'a>(text: &'a str, tag: &str) -> Vec<&'a str> {
    let opening = format!("<{tag} id=\"");
    let texts_after_opening = text.split(&opening).skip(1);
    texts_after_opening.map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn the_reference_report_is_small_and_has_each_listing_once() {
    let files = contents(REFERENCE_RUN);
    assert!(files["index.html"].len() < 2_000_000);

    // A listing is the disassembly of one traced loop.
    let recorded_listings =
        reference_record()["data"]["run"]["listings"]["measured"].as_array().unwrap().len();
    let shown_listings = files["evidence.md"].matches("```text\n  the loop:").count();
    assert_eq!(shown_listings, recorded_listings);
}

#[test]
fn the_reference_report_has_the_same_anchors_in_html_and_in_markdown() {
    let files = contents(REFERENCE_RUN);
    let html_anchors = element_ids(&files["index.html"], "div");
    assert_eq!(element_ids(&files["report.md"], "a"), html_anchors);
    assert_eq!(element_ids(&files["evidence.md"], "a"), html_anchors);
}

/// The reference run is from Zen 5, and the others from Zen 3, Skylake-SP and Zen 4, all with the same compilers.
#[test]
fn only_claims_that_are_marked_as_machine_dependent_change_their_verdict_between_processors() {
    let mut changed_claims = Vec::new();
    for other_run in [SECOND_RUN, &record_path("format-1.json"), &record_path("format-4.json")] {
        let compared = program(REFERENCE_RUN, "compare --json").args([REFERENCE_RUN, other_run]).json();
        for claim in compared["claims"].as_array().unwrap() {
            // `first` and `second` are the claim's verdicts in the two runs.
            if claim["first"] != claim["second"] && claim["second"] != "unmeasured" {
                changed_claims.push(claim["claim"].as_str().unwrap().to_owned());
            }
        }
    }
    assert!(changed_claims.len() > 3);

    let report = &contents(REFERENCE_RUN)["report.md"];
    for id in changed_claims {
        assert!(report.contains(&format!("(Machine-dependent.) [{id}]")), "{id}");
    }
}
