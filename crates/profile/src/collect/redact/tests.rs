//! In these tests, everything that must be hidden has the word `SECRET` in it.

use fastrand::Rng;

use super::{function_name, source_lines};

/// Checks the redacted text of each source, with both kinds of line ending.
#[track_caller]
fn assert_redacts(path: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        for ending in ["\n", "\r\n"] {
            let source = source.replace('\n', ending);
            let redacted = source_lines(path, source.as_bytes()).map(|lines| lines.join("\n"));
            assert_eq!(redacted.as_deref(), Some(*expected), "{source:?}");
        }
    }
}

#[track_caller]
fn assert_gives_no_text(path: &str, sources: &[&str]) {
    for source in sources {
        assert_eq!(source_lines(path, source.as_bytes()), None, "{source:?}");
    }
}

#[test]
fn cpp_strings_are_hidden_on_every_line() {
    let cases = [
        (r#"f("\"SECRET\\", L"// SECRET", x);"#, r#"f("…", L"…", x);"#),
        ("t = \"SECRET \\\nSECRET\"; f();", "t = \"…\"\n\"…\"; f();"),
        ("t = \"SECRET\\\\\n\"SECRET\"; f();", "t = \"…\"\n\"…\"; f();"),
        ("t = R\"(\nSECRET\nSECRET)\"; f();", "t = R\"…\"\n\"…\"\n\"…\"; f();"),
        (r#"f(u8R"x(a )" SECRET \)x", LR"(SECRET)");"#, r#"f(u8R"…", LR"…");"#),
        ("R\"(SECRET)\\\n\" SECRET)\"; f();", "R\"…\"\n\"…\"; f();"),
        (r#"f(STR"(SECRET", x, ")SECRET");"#, r#"f(STR"…", x, "…");"#),
        ("\u{feff}R\"(\" SECRET)\"", "R\"…\""),
    ];
    assert_redacts("a.cpp", &cases);
}

#[test]
fn c_comments_are_hidden_on_every_line() {
    let cases = [
        ("a(); /* SECRET\nSECRET \" */ f(); // SECRET", "a();\nf();"),
        ("a(); // SECRET \\\nSECRET \\ \nSECRET\nf();", "a();\n\n\nf();"),
        ("/\\\n* SECRET *\\\n/ f(); /\\\n/ SECRET", "\n\nf();\n"),
        ("/*/ SECRET /* SECRET **/ f(a / *b);", "f(a / *b);"),
        ("// SECRET /*\nf();", "\nf();"),
    ];
    assert_redacts("a.c", &cases);
}

#[test]
fn cpp_apostrophes_open_no_string() {
    let cases = [
        (r#"f(1'000, '"', "SECRET's");"#, r#"f(1'000, '"', "…");"#),
        (r#"f(0xf'f, u8'"', '\'', '\\', "SECRET");"#, r#"f(0xf'f, u8'"', '\'', '\\', "…");"#),
        ("f('SECRET');", "f('…');"),
    ];
    assert_redacts("a.hpp", &cases);
}

#[test]
fn a_stray_quote_or_a_directive_affects_only_its_own_line() {
    let cases = [
        ("#if 0\nit's \" SECRET\n#endif\nf(\"SECRET\");", "#if 0\nit\n#endif\nf(\"…\");"),
        ("#if 0\nthe 90's SECRET\n#endif\nf();", "#if 0\nthe 90\n#endif\nf();"),
        ("# /**/ error SECRET isn't \\\n\"SECRET\nf();", "#   error\n\nf();"),
        ("#warning \"SECRET ERROR\" /* SECRET */\nf();", "#warning\nf();"),
        ("#include <it's//SECRET.h>\n#include \"SECRET\\\"\nf();", "#include\n#include\nf();"),
        ("#include <sys/a.h> /* SECRET\nSECRET */ f();", "#include <sys/a.h>\nf();"),
    ];
    assert_redacts("a.cc", &cases);
}

#[test]
fn c_or_cpp_that_could_be_read_in_two_ways_gives_no_text() {
    let sources = [
        "f(); /* SECRET",
        "f(); R\"x(SECRET)\"",
        "f(); R\"no delimiter(SECRET)no delimiter\"",
        "// SECRET ??/\nSECRET",
        "// SECRET\rf(\"\\\nSECRET\");",
        "#if 0\nit's /*\n#endif\nSECRET */",
        "#if 0\nit's R\"(\n#endif\nSECRET )\"",
        "#warning a /*\nf(\"*/ SECRET\");",
        "%:include <a/*b.h>\nf(\"*/ SECRET\");",
        "#if __has_include(<a/*b.h>)\nf(\"*/ SECRET\");",
    ];
    assert_gives_no_text("a.cpp", &sources);
    assert_gives_no_text("a.c", &[r#"f(R"(", ")" "SECRET");"#]);
}

#[test]
fn rust_strings_and_comments_are_hidden_on_every_line() {
    let cases = [
        ("let t = \"SECRET\nSECRET\\\"\\\\\"; f();", "let t = \"…\"\n\"…\"; f();"),
        ("f(r##\"SECRET\"#\nSECRET\"##, r\"SECRET\\\", x);", "f(r\"…\"\n\"…\", r\"…\", x);"),
        (r##"f(b"SECRET", c"SECRET", br#"" SECRET"#, cr"\");"##, r#"f(b"…", c"…", br"…", cr"…");"#),
        ("/* SECRET /* SECRET */\nSECRET */ f(); //! SECRET \\\ng();", "\nf();\ng();"),
        (r#"m!(r#r"\" SECRET", "SECRET"r"\" SECRET");"#, r#"m!(r#r"…", "…"r"…");"#),
        ("#!/usr/bin/SECRET \"\nf();", "\nf();"),
        ("#![doc = \"\nSECRET\"] f();", "#![doc = \"…\"\n\"…\"] f();"),
    ];
    assert_redacts("a.rs", &cases);
}

#[test]
fn rust_lifetimes_are_told_from_characters() {
    let code = r#"'a: loop { f::<'a, '_>('"', b'\'', '\\', 'é', '\u{22}', 'a', &'static x, "#;
    assert_redacts("a.rs", &[(&format!("{code}\"SECRET's\") }}"), &format!("{code}\"…\") }}"))]);
}

#[test]
fn rust_that_could_not_have_compiled_gives_no_text() {
    let sources =
        ["\"SECRET", "r#\"SECRET\"", "/* /* */ SECRET", "'SECRET'", "' SECRET", "---\n# SECRET\n---\nf();"];
    assert_gives_no_text("a.rs", &sources);
}

#[test]
fn an_unknown_language_or_a_doubtful_encoding_gives_no_text() {
    for path in ["a.go", "a.zig", "a.S", "parser.y", "table.inc", "script"] {
        assert_gives_no_text(path, &["f() # SECRET"]);
    }
    assert_redacts("/usr/include/c++/12/functional", &[("f(); // SECRET", "f();")]);

    let utf16 = b"/\0/\0S\0";
    let shift_jis = b"f(\"\x95\\\", \"SECRET\");";
    let latin1 = b"f(); // caf\xe9";
    assert_eq!(source_lines("a.c", utf16), None);
    assert_eq!(source_lines("a.c", shift_jis), None);
    assert_eq!(source_lines("a.c", latin1), Some(vec!["f();".to_owned()]));
}

/// A kind of string or comment, with the fragments that can come inside it in any order without closing it.
struct Container {
    opening: &'static str,
    fragments: &'static [&'static str],
    closing: &'static str,
}

const CPP_CONTAINERS: [Container; 4] = [
    Container {
        opening: "\"",
        fragments: &["\\\"", "\\\\ ", "'", "/*", "//", "\\\n", "\\\r\n"],
        closing: "\"",
    },
    Container { opening: "LR\"x(", fragments: &["\"", ")\"", "\\", "'", "/*", "\n"], closing: ")x\"" },
    Container { opening: "/*", fragments: &["\"", "'", "/*", "//", "R\"(", "\n", "\\"], closing: "*/" },
    Container { opening: "//", fragments: &["\"", "'", "/*", "R\"(", "\\\n", "\\\r\n"], closing: "\n" },
];

const RUST_CONTAINERS: [Container; 4] = [
    Container { opening: "b\"", fragments: &["\\\"", "\\\\", "'", "/*", "//", "\n", "\\\n"], closing: "\"" },
    Container { opening: "r##\"", fragments: &["\"", "\"#", "\\", "'", "/*", "\n"], closing: "\"##" },
    Container { opening: "/*", fragments: &["\"", "'", "/* \" */", "//", "r#\"", "\n"], closing: "*/" },
    Container { opening: "//", fragments: &["\"", "'", "/*", "r#\"", "\\"], closing: "\\\n" },
];

/// Generates a file in which strings and comments alternate with calls to `shown`.
fn random_source(random: &mut Rng, containers: &[Container], arguments: &[&str]) -> String {
    let mut source = String::new();
    for _ in 0..random.usize(1..8) {
        let container = random.choice(containers).unwrap();
        source += container.opening;
        for _ in 0..random.usize(..5) {
            source += random.choice(container.fragments).unwrap();
            source += "SECRET";
        }
        source += container.closing;
        source += &format!(" shown({}) ", random.choice(arguments).unwrap());
    }
    source
}

#[test]
fn in_random_files_every_secret_is_hidden_and_all_code_stays_on_its_line() {
    let mut random = Rng::with_seed(1);
    let languages = [
        ("a.cpp", &CPP_CONTAINERS, ["'\"'", "'\\''", "1'000", "a / b", "\n"]),
        ("a.rs", &RUST_CONTAINERS, ["'\"'", "'\\''", "&'a b", "r#type", "\n"]),
    ];
    for (path, containers, arguments) in languages {
        for _ in 0..1000 {
            let source = random_source(&mut random, containers, &arguments);
            let lines = source_lines(path, source.as_bytes()).expect(&source);
            assert_eq!(lines.len(), source.lines().count(), "{source}");
            for (redacted, original) in lines.iter().zip(source.lines()) {
                assert!(!redacted.contains("SECRET"), "{source}");
                assert_eq!(redacted.matches("shown").count(), original.matches("shown").count(), "{source}");
            }
        }
    }
}

#[test]
fn no_jumble_of_delimiters_makes_a_lexer_panic() {
    let pieces = [
        "\"", "'", "\\", "\n", "\r\n", "/", "*", "R", "r", "#", "(", ")", "1", "é", "<", "include", "error",
        "!",
    ];
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let source: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
        source_lines("a.cpp", source.as_bytes());
        source_lines("a.rs", source.as_bytes());
    }
}

#[test]
fn a_string_in_a_symbol_is_hidden() {
    let cases = [
        ("_ZN1AIXtl1SILm4EEtlA4_cLc83ELc69ELc75EEEEE1fEl", r#"A<S<(unsigned long)4>{char [4]{"…"}}>::f"#),
        ("_Z3runIXtl1SILm2EEtlA2_cLc120EEEEElP1B", r#"run<S<(unsigned long)2>{char [2]"…"}>"#),
        ("_ZN1PIJLc83ELcn61ELc75EEE1fEl", r#"P<"…">::f"#),
        ("_ZN1PIJLw83ELw69EEE1fEl", r#"P<"…">::f"#),
        ("_ZN1PIJLDs83ELDs69EEE1fEl", r#"P<"…">::f"#),
        ("_ZN1TB6SECRET1fEl", "T::f"),
        (
            "_RINvCs6GmmlP4bgsG_1r3runKRe53454b22524554_Kc22_KAh53_h45_h4b_EEB2_",
            r#"r::run::<"…", '"', {"…"}>"#,
        ),
        // These two are cut short, so they can't be demangled.
        ("_ZN1PIJLc83ELc69ELc75E", "_ZN1PIJ…"),
        ("_RINvC1r3runKRe53454b_", "_RINvC1r3runKR…"),
    ];
    for (symbol, expected) in cases {
        assert_eq!(function_name(symbol), expected);
    }
}

#[test]
fn other_arguments_stay_in_a_name() {
    assert_eq!(function_name("_ZN2OpILc43EE1fEl"), "Op<(char)43>::f");
    assert_eq!(function_name("_ZN4GridILi2ELi3EE1fEl"), "Grid<2, 3>::f");
}
