//! Opens reports in headless Chromium. They run no script, so a page of our own frames them, and measures them.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use crate::common::skip::skip;
use crate::common::{Outcome, RECORDS, REFERENCE, program, rows};
use serde_json::{Value, json};
use tempfile::tempdir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-ipc-flooding-protection --allow-file-access-from-files --dump-dom";
const LAPTOP: &str = "width: 1280px; height: 800px";
const DARK_PHONE: &str = "width: 390px; height: 750px; color-scheme: dark";

/// The first browser that can show a local page. A name on `PATH` isn't enough: Ubuntu's is a stub for a snap, which
/// can't read the temporary folder, and a container may refuse the sandbox to an ordinary user.
static BROWSER: LazyLock<Option<&str>> = LazyLock::new(|| {
    let can_show_a_page = |browser: &&str| {
        let folder = tempdir().unwrap();
        let page = folder.path().join("probe.html");
        fs::write(&page, "<body><script>document.body.textContent = 6 * 7</script>").unwrap();
        dump_dom(browser, &page).is_ok_and(|dom| dom.contains("<body>42"))
    };
    ["chromium", "chromium-browser", "google-chrome"].into_iter().find(can_show_a_page)
});

/// Returns the page's HTML after its scripts have run. The browser keeps its profile beside the page.
fn dump_dom(browser: &str, page: &Path) -> io::Result<String> {
    // SAFETY: the call has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let output = Command::new(browser)
        .args(FLAGS.split_whitespace())
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", page.with_file_name("profile").display()))
        .arg(page)
        .output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What `call`, to a function of inspect.js, returns for the page in a frame of this `style`. `None` without a browser.
fn inspect(page: &Path, style: &str, call: &str) -> Option<Value> {
    let Some(browser) = *BROWSER else {
        skip("no Chromium that can show a local page is installed");
        return None;
    };
    let folder = tempdir().unwrap();
    fs::copy(page, folder.path().join("page.html")).unwrap();
    let inspector = format!(
        "<meta charset='utf-8'><iframe src='page.html' style='border: 0; {style}'></iframe><script>{}
        onload = () => document.body.textContent = JSON.stringify({call});</script>",
        include_str!("inspect.js")
    );
    fs::write(folder.path().join("inspector.html"), inspector).unwrap();
    let dom = dump_dom(browser, &folder.path().join("inspector.html")).unwrap();
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>")).expect(&dom).0;
    Some(serde_json::from_str(body).expect("the script ran"))
}

fn reference(style: &str, call: &str) -> Option<Value> {
    inspect(&Path::new(REFERENCE).join("index.html"), style, call)
}

#[test]
fn in_a_browser_the_page_stands_alone_and_answers_on_its_first_screen() {
    let Some(light) = reference(LAPTOP, "overview()") else { return };
    let dark = reference(DARK_PHONE, "overview()").unwrap();
    let expected = |paper, ink| json!({ "belowTheFirstScreen": [], "deadLinks": [], "repeatedAddresses": [], "fetched": 0, "paper": paper, "ink": ink });
    assert_eq!(light, expected("rgb(255, 255, 255)", "rgb(31, 35, 40)"));
    assert_eq!(dark, expected("rgb(13, 17, 23)", "rgb(230, 237, 243)"));
}

#[test]
fn in_a_browser_an_address_opens_its_claim_plot_or_scenario_below_the_navigation() {
    let claims = rows(Path::new(REFERENCE).join("claims.csv")).into_iter().map(|row| row["claim"].clone());
    let others = [
        "claims-refuted",
        "plot-map",
        "plot-memory",
        "plot-study-shapes",
        "scenario-cached-log",
        "scenario-memory-packed-0.25",
        "layout-cpp-diamond",
    ];
    let addresses = json!(claims.chain(others.map(String::from)).collect::<Vec<_>>());
    for style in [LAPTOP, "width: 900px; height: 800px", DARK_PHONE] {
        let Some(unreached) = reference(style, &format!("{addresses}.filter(address => !opens(address))"))
        else {
            return;
        };
        assert_eq!(unreached, json!([]), "{style}");
    }
}

#[test]
fn in_a_browser_a_cell_of_the_table_lands_on_its_own_listing_with_its_loads_marked() {
    let Some(cells) = reference(LAPTOP, "tableLinks()") else { return };
    let cells = cells.as_array().unwrap();
    assert!(cells.len() == 36 && cells.iter().all(|cell| cell["opens"] == true), "{cells:?}");
    let embedded = json!({ "text": "2 (vptr, slot)", "address": "listing-cpp-virtual-by-value", "opens": true, "marked": ["load vptr", "load vtable slot"] });
    assert_eq!(cells[10], embedded);
    assert_eq!((&cells[11]["text"], cells[11]["marked"].as_array().unwrap().len()), (&json!("1 (slot)"), 1));
}

#[test]
fn in_a_browser_the_printed_intervals_are_those_that_the_plots_draw() {
    let Some(found) = reference(LAPTOP, "intervals()") else { return };
    assert_eq!(found["mismatches"], json!([]));
    assert!(found["compared"].as_u64().unwrap() > 300, "{found}");
}

#[test]
fn in_a_browser_nothing_is_clipped_or_overlaps_and_no_number_breaks() {
    let Some(has_font) = reference(LAPTOP, "hasArialMetrics()") else { return };
    if has_font == false {
        return skip("the plots are laid out for Arial's widths, and no such font is installed");
    }
    let folder = tempdir().unwrap();
    let records = [
        "format-4/race",
        "format-4/profile",
        "format-4/measure",
        "format-4/study",
        "sampled.json",
        "weighed.json",
    ];
    for (index, record) in records.iter().enumerate() {
        program(&folder, &format!("report --out {index}")).arg(format!("{RECORDS}/{record}")).succeeds();
    }
    program(&folder, "report --out commands").arg(format!("{RECORDS}/commands.json")).succeeds();
    program(&folder, "compare --out .").arg(format!("{RECORDS}/format-3.json")).arg(REFERENCE).succeeds();
    let pages = (0..records.len()).map(|index| format!("{index}/index.html"));
    let pages = pages.chain(["commands/index.html", "compare.html"].map(String::from));
    for page in pages.map(|page| folder.path().join(page)).chain([Path::new(REFERENCE).join("index.html")]) {
        for style in [LAPTOP, DARK_PHONE] {
            let Some(faults) = inspect(&page, style, "[390, 900, 1400].flatMap(faults)") else { return };
            assert_eq!(faults, json!([]), "{}, {style}", page.display());
        }
    }
}
