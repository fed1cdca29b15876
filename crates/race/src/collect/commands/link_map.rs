//! Reads the sections of code from a map file that lld wrote.
//!
//! A link order shuffles sections, so the sections show how finely a rival's code can be shuffled. Each one has a line
//! in the map, with its two addresses, its size in hexadecimal, its alignment, and its file and name:
//!
//! ```text
//! 2860  2860  1ed  16  main.o:(.text._Z4readv)
//! ```

use crate::data::ShuffledSections;

/// The names of the C runtime's start-up files, such as `Scrt1.o` and `crtbeginS.o`, begin with one of these.
const START_UP_FILE_PREFIXES: [&str; 3] = ["crt", "Scrt", "rcrt"];

/// Counts and measures the sections of code in the text of one or more map files.
pub fn code_sections(map: &str) -> ShuffledSections {
    let mut sections = ShuffledSections { count: 0, bytes: 0, largest_bytes: 0 };
    for line in map.lines().filter(|line| line.contains(":(.text")) {
        let size_field = line.split_whitespace().nth(2).unwrap_or_default();
        let bytes = u64::from_str_radix(size_field, 16).unwrap_or(0);
        if bytes == 0 {
            continue;
        }

        sections.count += 1;
        sections.bytes += bytes;
        if holds_a_whole_file(line) {
            sections.largest_bytes = sections.largest_bytes.max(bytes);
        }
    }
    sections
}

/// Returns whether the section on this line is one that `-ffunction-sections` would split up.
///
/// A section that is named after a function holds only that function, however large it is. The start-up files come
/// ready compiled, so the user can't split those.
fn holds_a_whole_file(line: &str) -> bool {
    let Some(before_section) = line.strip_suffix(":(.text)") else {
        return false;
    };
    let file_name = before_section.rsplit(['/', ' ']).next().unwrap_or_default();
    !START_UP_FILE_PREFIXES.iter().any(|prefix| file_name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This program was compiled with `-ffunction-sections`, and most of its code is in `main`.
    const MAP: &str = "\
        24b0  24b0   22  16  /usr/lib/Scrt1.o:(.text)\n\
        24e0  24e0   b9  16  /usr/lib/crtbeginS.o:(.text)\n\
        2599  2599    0   1  main.o:(.text)\n\
        25a0  25a0  800  16  main.o:(.text.startup.main)\n\
        2da0  2da0   40   8  main.o:(.rodata)\n";

    #[test]
    fn a_large_function_in_its_own_section_is_not_taken_for_a_whole_file() {
        let sections = code_sections(MAP);
        assert_eq!((sections.count, sections.bytes), (3, 0x22 + 0xb9 + 0x800));
        assert_eq!(sections.largest_bytes, 0);
    }

    #[test]
    fn a_file_that_was_compiled_without_function_sections_is_measured() {
        let map = format!("{MAP}2de0  2de0  300  16  libshapes.a(area.o):(.text)\n");
        assert_eq!(code_sections(&map).largest_bytes, 0x300);
    }
}
