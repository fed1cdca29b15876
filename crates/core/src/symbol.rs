//! Turns the symbols of C++ and Rust into names that people can read, and fits long ones into a column.
//!
//! A demangled name with templates or generics can run to hundreds of characters. Cutting off its end would lose the
//! method's name, which says most. So [`shorten_symbol`] removes the least informative parts first.

/// Every symbol that is mangled by the Itanium C++ ABI starts with this.
const ITANIUM_PREFIX: &str = "_Z";
/// The same for Microsoft's C++ ABI.
const MSVC_PREFIX: char = '?';

/// Returns a symbol's name as the source spells it, without its parameters, its return type or Rust's hash. A symbol
/// that isn't mangled, such as a C function's, loses only its version.
pub fn demangle(symbol: &str) -> String {
    if symbol.starts_with(MSVC_PREFIX) {
        let name = msvc_demangler::demangle(symbol, msvc_demangler::DemangleFlags::NAME_ONLY);
        return name.unwrap_or_else(|_| symbol.into());
    }
    // An ELF symbol version follows an `@`, as in `memcpy@@GLIBC_2.14`.
    let mangled = symbol.split('@').next().unwrap_or(symbol);
    // Rust is tried first, because a symbol in its legacy mangling is also a valid C++ one.
    let name = demangle_rust(mangled).or_else(|| demangle_cpp(mangled)).unwrap_or_else(|| mangled.into());

    // cpp_demangle leaves a comma before an empty parameter pack, and writes a vtable's name as `{vtable(Class)}`.
    let name = name.replace(", >", ">");
    match name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}")) {
        Some(class) => format!("vtable for {class}"),
        None => name,
    }
}

fn demangle_rust(mangled: &str) -> Option<String> {
    let name = rustc_demangle::try_demangle(mangled).ok()?;
    // The alternate format leaves out the hash.
    Some(format!("{name:#}"))
}

fn demangle_cpp(mangled: &str) -> Option<String> {
    // cpp_demangle also accepts bare types, and would turn a C function called `f` into `float`.
    if !mangled.starts_with(ITANIUM_PREFIX) {
        return None;
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok()
}

/// Removes the modules and namespaces from every path in a demangled name, so `a::Quiet::log` becomes `Quiet::log`.
///
/// It goes by convention: the name of a module or a namespace starts in lower case, and that of a type doesn't.
pub fn without_modules(name: &str) -> String {
    // Without the turbofish, the function in `drop_in_place::<T>` isn't taken for a module.
    let name = name.replace("::<", "<");
    let is_in_identifier = |character: char| character.is_alphanumeric() || character == '_';

    let mut short = String::new();
    for piece in name.split_inclusive("::") {
        // A piece ends with one qualifier, which other text may precede, as in `Quiet<0> as a::`.
        let before_colons = piece.strip_suffix("::").unwrap_or_default();
        let before_qualifier = before_colons.trim_end_matches(is_in_identifier);
        let qualifier = &before_colons[before_qualifier.len()..];

        let is_module = qualifier.starts_with(char::is_lowercase);
        short += if is_module { before_qualifier } else { piece };
    }
    short
}

/// Shortens a demangled name to at most `width` characters.
///
/// It stops as soon as the name fits. The modules go first, then the most deeply nested template arguments, and
/// finally the middle of what is left.
pub fn shorten_symbol(name: &str, width: usize) -> String {
    let fits = |name: &str| name.chars().count() <= width;
    if fits(name) {
        return name.into();
    }

    // In `parse::{{closure}}`, the function looks like a module, but a closure says nothing without it. So that `::`
    // is disguised while the modules are removed.
    let disguised = name.replace("::{", ":{");
    let unqualified = without_modules(&disguised).replace(":{", "::{").replace("(anonymous namespace)::", "");

    for max_depth in [usize::MAX, 3, 2, 1] {
        let shallower = elide_template_arguments(&unqualified, max_depth);
        if fits(&shallower) {
            return shallower;
        }
    }
    elide_middle(&elide_template_arguments(&unqualified, 1), width)
}

/// Writes `<…>` for the arguments of templates and generics that are nested more than `max_depth` deep. With a depth
/// of 1, `vector<pair<int, int>>` becomes `vector<pair<…>>`.
pub fn elide_template_arguments(name: &str, max_depth: usize) -> String {
    let mut short = String::new();
    let mut depth = 0usize;
    for (index, character) in name.char_indices() {
        // The angle brackets in `->` and in `operator<<` neither open nor close a list of arguments.
        let before = &name[..index];
        let is_operator = before.ends_with('-') || before.trim_end_matches(['<', '>']).ends_with("operator");

        if character == '>' && !is_operator {
            depth = depth.saturating_sub(1);
        }
        if depth <= max_depth {
            short.push(character);
        }
        if character == '<' && !is_operator {
            if depth == max_depth {
                short.push('…');
            }
            depth += 1;
        }
    }
    short
}

/// Shortens any text to at most `width` characters, with `…` in place of its middle.
///
/// The start gets a third of the room and the end gets the rest, since it is often the end that tells two names apart.
pub fn elide_middle(text: &str, width: usize) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    if characters.len() > width {
        let excess = characters.len() - width;
        let kept_at_start = width / 3;
        // The range is inclusive, because one more character has to go to make room for the ellipsis.
        characters.splice(kept_at_start..=kept_at_start + excess, ['…']);
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_reads_as_its_source_spells_it() {
        assert_eq!(demangle("_ZNK6shapes6Circle4areaEv"), "shapes::Circle::area");
        assert_eq!(demangle("_ZN3app4main17h0123456789abcdefE"), "app::main");
        assert_eq!([demangle("memcpy@@GLIBC_2.14"), demangle("f")], ["memcpy", "f"]);
    }

    #[test]
    fn modules_are_removed_and_types_are_kept() {
        assert_eq!(without_modules("<a::b::Quiet<0> as a::Logger>::log"), "<Quiet<0> as Logger>::log");
        assert_eq!(without_modules("core::ptr::drop_in_place::<a::Button>"), "drop_in_place<Button>");
    }

    #[test]
    fn a_long_name_loses_its_modules_then_its_arguments_and_then_its_middle() {
        let name = "llvm::Pass<std::vector<std::pair<int, int> >, Loop>::operator<<";
        assert_eq!(shorten_symbol(name, 70), name);
        assert_eq!(shorten_symbol(name, 50), "Pass<vector<pair<int, int> >, Loop>::operator<<");
        assert_eq!(shorten_symbol(name, 35), "Pass<vector<…>, Loop>::operator<<");
        assert_eq!(shorten_symbol(name, 24), "Pass<vec…op>::operator<<");
        assert_eq!(shorten_symbol("app::parser::expression::{{closure}}", 30), "expression::{{closure}}");
    }
}
