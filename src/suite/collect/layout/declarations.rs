//! The C++ declarations that are shown beside each diagram. They are cut from the very source that was compiled, so
//! they can't drift from the layout that the diagram shows.

const INHERITANCE: &str = include_str!("../../../../csrc/probes/inheritance.cpp");
const PLAIN: &str = include_str!("../../../../csrc/probes/plain_classes.cpp");
const VIRTUAL: &str = include_str!("../../../../csrc/virtual.hpp");
const LOGGERS: &str = include_str!("../../../../csrc/alternatives/plain_loggers.hpp");
const FAT: &str = include_str!("../../../../csrc/alternatives/fat.cpp");
const VARIANT: &str = include_str!("../../../../csrc/alternatives/variant.cpp");

/// Each row has a diagram's name, the text of a source file, and those classes of the file that the diagram shows.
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

/// The line that ends the declaration of a class. The end of a nested class is indented, and so doesn't match.
const END_OF_CLASS: &str = "};";

/// Returns the lines that declare the classes of `diagram`. There are none unless it is a diagram of C++.
pub fn declarations_for(diagram: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for &(name, source, classes) in CLASSES {
        if name == diagram {
            lines.extend(classes.iter().flat_map(|class| cut_declaration(source, class)));
        }
    }
    lines
}

/// Returns the lines of `source` that declare `class`. Blank lines are left out, and so is the `friend` declaration
/// that lets the survey see private members.
fn cut_declaration(source: &str, class: &str) -> Vec<String> {
    let openings = [format!("struct {class} "), format!("class {class} ")];
    source
        .lines()
        .skip_while(|line| !openings.iter().any(|opening| line.contains(opening)))
        .take_while(|line| *line != END_OF_CLASS)
        .filter(|line| !line.is_empty() && !line.contains("survey"))
        .chain([END_OF_CLASS])
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::collect::layout::survey;

    #[test]
    fn every_listed_class_is_found_in_its_source() {
        for (_, source, classes) in CLASSES {
            for class in *classes {
                assert!(cut_declaration(source, class)[0].contains(class), "{class}");
            }
        }
    }

    #[test]
    fn the_diagrams_of_cpp_have_declarations_and_no_others_do() {
        for diagram in survey().diagrams {
            let is_cpp = diagram.name.starts_with("cpp-");
            assert_eq!(is_cpp, !diagram.declarations.is_empty(), "{}", diagram.name);
        }
    }

    #[test]
    fn a_declaration_is_cut_out_whole() {
        assert_eq!(cut_declaration(INHERITANCE, "Left"), ["struct Left : Top {", "    int left;", "};"]);
    }
}
