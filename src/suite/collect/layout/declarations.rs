//! The classes of each C++ diagram, cut from the source that was compiled.

const INHERITANCE: &str = include_str!("../../../../csrc/probes/inheritance.cpp");
const PLAIN: &str = include_str!("../../../../csrc/probes/plain_classes.cpp");
const VIRTUAL: &str = include_str!("../../../../csrc/virtual.hpp");
const LOGGERS: &str = include_str!("../../../../csrc/alternatives/plain_loggers.hpp");
const FAT: &str = include_str!("../../../../csrc/alternatives/fat.cpp");
const VARIANT: &str = include_str!("../../../../csrc/alternatives/variant.cpp");

/// Each diagram's classes, by the file that has them.
const CLASSES: &[(&str, &str, &[&str])] = &[
    ("cpp-virtual", VIRTUAL, &["Logger", "SimpleLogger"]),
    ("cpp-fat", LOGGERS, &["SimpleLogger"]),
    ("cpp-fat", FAT, &["Vtable", "LoggerRef"]),
    ("cpp-variant", LOGGERS, &["SimpleLogger"]),
    ("cpp-variant", VARIANT, &["AnyLogger"]),
    ("cpp-plain", PLAIN, &["Point"]),
    ("cpp-access", PLAIN, &["Alternating"]),
    ("cpp-tail-padding", PLAIN, &["OpenBase", "FromOpen", "ClosedBase", "FromClosed"]),
    ("cpp-single", INHERITANCE, &["Base", "Derived"]),
    ("cpp-plain-base", INHERITANCE, &["Plain", "AddsVirtuals"]),
    ("cpp-multiple", INHERITANCE, &["Base", "Other", "Both"]),
    ("cpp-diamond", INHERITANCE, &["Top", "Left", "Right", "Diamond"]),
    ("cpp-virtual-base", INHERITANCE, &["Top", "SharingLeft", "SharingRight", "SharingDiamond"]),
];

pub fn of(diagram: &str) -> Vec<String> {
    let files = CLASSES.iter().filter(|(name, ..)| *name == diagram);
    files
        .flat_map(|(_, source, classes)| classes.iter().flat_map(|class| declaration(source, class)))
        .collect()
}

/// Without its blank lines, and the friend that lets the survey in.
fn declaration(source: &str, class: &str) -> Vec<String> {
    let openings = ["struct", "class"].map(|key| format!("{key} {class} "));
    let lines = source.lines().skip_while(|line| !openings.iter().any(|opening| line.contains(opening)));
    let lines =
        lines.take_while(|line| *line != "};").filter(|line| !line.is_empty() && !line.contains("survey"));
    lines.chain(["};"]).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cpp_diagram_has_its_classes_whole() {
        for (_, source, classes) in CLASSES {
            classes
                .iter()
                .for_each(|class| assert!(declaration(source, class)[0].contains(class), "{class}"));
        }
        for diagram in crate::suite::collect::layout::survey().diagrams {
            assert_eq!(
                diagram.name.starts_with("cpp-"),
                !diagram.declarations.is_empty(),
                "{}",
                diagram.name
            );
        }
        assert_eq!(declaration(INHERITANCE, "Left"), ["struct Left : Top {", "    int left;", "};"]);
    }
}
