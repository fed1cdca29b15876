//! Opens HTML reports in headless Chromium, and checks what a reader would see.
//!
//! A report has no scripts, and these tests don't drive the browser. Instead, each writes a page that holds the report
//! in an `<iframe>`, together with `inspect.js`. Once the report has loaded, that page evaluates one JavaScript
//! expression, and replaces its own body with the result as JSON. Chromium's `--dump-dom` then prints the page.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::common::skip::skip;
use crate::common::{REFERENCE_RUN, RunAndCheck, csv_rows, program, record_path};

const CHROMIUM_FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // A test goes to about a hundred fragments in quick succession, which Chromium might otherwise throttle.
    "--disable-ipc-flooding-protection",
    // This lets the script in one local file read another local file in its frame.
    "--allow-file-access-from-files",
    "--dump-dom",
];

// Each of these is the CSS of a frame that stands for one kind of screen.
const LAPTOP: &str = "width: 1280px; height: 800px";
const NARROW_WINDOW: &str = "width: 900px; height: 800px";
const DARK_PHONE: &str = "width: 390px; height: 750px; color-scheme: dark";

/// The first browser that can show a local page. A name on `PATH` isn't enough: Ubuntu's is a stub for a snap, which
/// can't read the temporary folder, and a container may refuse the sandbox to an ordinary user.
static BROWSER: LazyLock<Option<&str>> = LazyLock::new(|| {
    let candidates = ["chromium", "chromium-browser", "google-chrome"];
    candidates.into_iter().find(|browser| can_show_a_local_page(browser))
});

/// Checks that `browser` can open a page in the temporary folder, and run its script.
fn can_show_a_local_page(browser: &str) -> bool {
    let folder = tempdir().unwrap();
    let page = folder.path().join("probe.html");
    fs::write(&page, "<body><script>document.body.textContent = 6 * 7</script>").unwrap();
    dump_dom(browser, &page).is_ok_and(|dom| dom.contains("<body>42"))
}

/// Returns the page's HTML after its scripts have run. The browser keeps its profile beside the page.
fn dump_dom(browser: &str, page: &Path) -> io::Result<String> {
    let mut command = Command::new(browser);
    command.args(CHROMIUM_FLAGS);
    // SAFETY: the call has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    if is_root {
        // Chromium refuses to start its sandbox as root.
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", page.with_file_name("profile").display()));

    let output = command.arg(page).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Shows `page` in a frame with the CSS `screen`, and returns the value of a JavaScript `expression`, which may call
/// the functions of `inspect.js`. Without a browser, this reports the test as skipped and returns `None`.
fn evaluate(page: &Path, screen: &str, expression: &str) -> Option<Value> {
    let Some(browser) = *BROWSER else {
        skip("no Chromium that can show a local page is installed");
        return None;
    };

    let folder = tempdir().unwrap();
    fs::copy(page, folder.path().join("page.html")).unwrap();
    let functions = include_str!("inspect.js");
    let inspector_html = format!(
        "<meta charset='utf-8'><iframe src='page.html' style='border: 0; {screen}'></iframe><script>{functions}
        onload = () => document.body.textContent = JSON.stringify({expression});</script>"
    );
    let inspector = folder.path().join("inspector.html");
    fs::write(&inspector, inspector_html).unwrap();

    let dom = dump_dom(browser, &inspector).unwrap();
    let (_, from_body) = dom.split_once("<body>").expect(&dom);
    let (body, _) = from_body.split_once("</body>").expect(&dom);
    Some(serde_json::from_str(body).expect("the script ran"))
}

/// Returns the path of the reference run's HTML report.
fn reference_page() -> PathBuf {
    Path::new(REFERENCE_RUN).join("index.html")
}

#[test]
fn in_a_browser_the_page_stands_alone_and_answers_on_its_first_screen() {
    let faultless_overview = |background_colour: &str, plot_text_colour: &str| {
        json!({
            "belowTheFirstScreen": [],
            "deadLinks": [],
            "repeatedAddresses": [],
            "fetched": 0,
            "paper": background_colour,
            "ink": plot_text_colour,
        })
    };

    let Some(light) = evaluate(&reference_page(), LAPTOP, "overview()") else { return };
    assert_eq!(light, faultless_overview("rgb(255, 255, 255)", "rgb(31, 35, 40)"));

    let dark = evaluate(&reference_page(), DARK_PHONE, "overview()").unwrap();
    assert_eq!(dark, faultless_overview("rgb(13, 17, 23)", "rgb(230, 237, 243)"));
}

#[test]
fn in_a_browser_a_fragment_opens_its_claim_plot_or_scenario_below_the_navigation() {
    // Every claim is tried, and then some of each other kind of part.
    let claims = csv_rows(Path::new(REFERENCE_RUN).join("claims.csv"));
    let mut fragments: Vec<&str> = claims.iter().map(|row| row["claim"].as_str()).collect();
    fragments.extend([
        "claims-refuted",
        "plot-map",
        "plot-memory",
        "plot-study-shapes",
        "scenario-cached-log",
        "scenario-memory-packed-0.25",
        "layout-cpp-diamond",
    ]);

    let find_unopened = format!("{}.filter(address => !opens(address))", json!(fragments));
    for screen in [LAPTOP, NARROW_WINDOW, DARK_PHONE] {
        let Some(unopened) = evaluate(&reference_page(), screen, &find_unopened) else { return };
        assert_eq!(unopened, json!([]), "{screen}");
    }
}

/// The table that compares the layouts has nine rows, and the columns `c-embedded`, `c-fat`, `cpp-virtual` and
/// `rust-dyn`. Each cell is a link to its evidence.
#[test]
fn in_a_browser_a_cell_of_the_table_lands_on_its_own_listing_with_its_loads_marked() {
    const ROWS: usize = 9;
    const COLUMNS: usize = 4;

    let Some(cells) = evaluate(&reference_page(), LAPTOP, "tableLinks()") else { return };
    let cells = cells.as_array().unwrap();
    assert_eq!(cells.len(), ROWS * COLUMNS, "{cells:?}");
    assert!(cells.iter().all(|cell| cell["opens"] == true), "{cells:?}");

    // The third row is "Loads to dispatch".
    let loads_row = &cells[2 * COLUMNS..3 * COLUMNS];
    let cpp_virtual = &loads_row[2];
    let expected = json!({
        "text": "2 (vptr, slot)",
        "address": "listing-cpp-virtual-by-value",
        "opens": true,
        "marked": ["load vptr", "load vtable slot"],
    });
    assert_eq!(*cpp_virtual, expected);

    let rust_dyn = &loads_row[3];
    assert_eq!(rust_dyn["text"], "1 (slot)");
    assert_eq!(rust_dyn["marked"].as_array().unwrap().len(), 1);
}

#[test]
fn in_a_browser_the_printed_intervals_are_those_that_the_plots_draw() {
    let Some(intervals) = evaluate(&reference_page(), LAPTOP, "intervals()") else { return };
    assert_eq!(intervals["mismatches"], json!([]));
    // A script that recognised no plot would find no mismatch either.
    assert!(intervals["compared"].as_u64().unwrap() > 300, "{intervals}");
}

/// Draws each kind of report from a stored record, in `folder`, and returns the paths of the HTML pages.
fn draw_each_kind_of_page(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for record in [
        "format-4/race",
        "format-4/profile",
        "format-4/measure",
        "format-4/study",
        "sampled.json",
        "grouped.json",
        "weighed.json",
        "accounted.json",
        "commands.json",
    ] {
        let out = folder.join(record.replace(['/', '.'], "-"));
        program(folder, "report --out").arg(&out).arg(record_path(record)).succeeds();
        pages.push(out.join("index.html"));
    }

    program(folder, "compare --out .").arg(record_path("format-3.json")).arg(REFERENCE_RUN).succeeds();
    pages.push(folder.join("compare.html"));
    pages
}

#[test]
fn in_a_browser_nothing_is_clipped_or_overlaps_and_no_number_breaks() {
    let Some(has_font) = evaluate(&reference_page(), LAPTOP, "hasArialMetrics()") else { return };
    if has_font == false {
        return skip("the plots are laid out for Arial's widths, and no such font is installed");
    }

    let folder = tempdir().unwrap();
    let mut pages = draw_each_kind_of_page(folder.path());
    pages.push(reference_page());

    // `faults` resizes the frame to each of these widths, so the two screens differ only in height and colour scheme.
    let find_faults = "[390, 900, 1400].flatMap(faults)";
    for page in pages {
        for screen in [LAPTOP, DARK_PHONE] {
            let Some(faults) = evaluate(&page, screen, find_faults) else { return };
            assert_eq!(faults, json!([]), "{}, {screen}", page.display());
        }
    }
}
