//! The reports in `reports/`, and the README's figures from them, are what the program draws from their records today.

use std::fs;
use std::path::Path;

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

/// The README quotes each figure of the reference run as the text of a link to its evidence. The report must have the
/// same words, on a line that links to the same place.
#[test]
fn the_readme_quotes_the_figures_of_the_reference_run() {
    let readme = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("README.md")).unwrap();
    let report = fs::read_to_string(Path::new(REFERENCE_RUN).join("report.md")).unwrap();

    let mut checked_figures = 0;
    for (before_link, after_link) in readme.split("](reports/reference/report.md#").tuple_windows() {
        let (_, link_text) = before_link.rsplit_once('[').unwrap();
        let (anchor, _) = after_link.split_once(')').unwrap();
        if !link_text.contains(|character: char| character.is_ascii_digit()) {
            continue;
        }

        let link_in_report = format!("](#{anchor})");
        let is_in_report =
            report.lines().any(|line| line.contains(link_text) && line.contains(&link_in_report));
        assert!(is_in_report, "the report doesn't say \"{link_text}\" of {anchor}");
        checked_figures += 1;
    }
    assert!(checked_figures >= 5);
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
