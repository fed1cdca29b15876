//! Symbols' names as people read them.

/// As the source spells it, less its parameters.
pub fn demangled(symbol: &str) -> String {
    // What follows is a shared library's version of it.
    let mangled = symbol.split('@').next().unwrap_or(symbol);
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let cpp = || cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok();
    let rust = rustc_demangle::try_demangle(mangled).ok().map(|name| format!("{name:#}"));
    let name = rust.or_else(|| mangled.starts_with("_Z").then(cpp)?);
    // An empty pack of arguments leaves its comma.
    plain_words(&name.as_deref().unwrap_or(mangled).replace(", >", ">"))
}

/// The demangler writes a vtable's name in braces.
fn plain_words(name: &str) -> String {
    let class = name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}"));
    class.map_or(name.into(), |class| format!("vtable for {class}"))
}

/// Modules and namespaces start in lower case, and types don't.
pub fn without_modules(name: &str) -> String {
    let mut short = String::new();
    for piece in name.replace("::<", "<").split_inclusive("::") {
        let body = piece.strip_suffix("::").unwrap_or_default();
        let start = body.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        let is_module = body[start..].starts_with(char::is_lowercase);
        short += if is_module { &body[..start] } else { piece };
    }
    short
}

/// At most `width` characters. The modules go first, then arguments of arguments, and then the middle.
pub fn shortened(name: &str, width: usize) -> String {
    let fits = |name: &str| name.chars().count() <= width;
    if fits(name) {
        return name.into();
    }
    // A closure says nothing without the function that it is in.
    let plain = without_modules(&name.replace("::{", ":{")).replace(":{", "::{");
    let plain = plain.replace("(anonymous namespace)::", "");
    let shallower = [usize::MAX, 3, 2, 1].into_iter().map(|depth| to_depth(&plain, depth));
    shallower.into_iter().find(|name| fits(name)).unwrap_or_else(|| cut(&to_depth(&plain, 1), width))
}

/// With `<…>` for the arguments of templates and generics that lie deeper than this.
pub fn to_depth(name: &str, most: usize) -> String {
    let (mut short, mut depth) = (String::new(), 0usize);
    for (index, character) in name.char_indices() {
        let before = &name[..index];
        let is_operator = before.ends_with('-') || before.trim_end_matches(['<', '>']).ends_with("operator");
        depth = depth.saturating_sub(usize::from(character == '>' && !is_operator));
        if depth <= most {
            short.push(character);
        }
        if character == '<' && !is_operator {
            short += if depth == most { "…" } else { "" };
            depth += 1;
        }
    }
    short
}

/// At most `width` characters. Both ends stay, since the end often tells two names apart.
pub fn cut(text: &str, width: usize) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    if let Some(excess @ 1..) = characters.len().checked_sub(width) {
        characters.splice(width / 3..=width / 3 + excess, ['…']);
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_reads_as_its_source_spells_it() {
        assert_eq!(demangled("_ZNK6shapes6Circle4areaEv"), "shapes::Circle::area");
        assert_eq!(demangled("_ZN3app4main17h0123456789abcdefE"), "app::main");
        assert_eq!([demangled("memcpy@@GLIBC_2.14"), demangled("f")], ["memcpy", "f"]);
        assert_eq!(without_modules("<a::b::Quiet<0> as a::Logger>::log"), "<Quiet<0> as Logger>::log");
        assert_eq!(without_modules("core::ptr::drop_in_place::<a::Button>"), "drop_in_place<Button>");
    }

    #[test]
    fn a_long_name_loses_what_says_least() {
        let name = "llvm::Pass<std::vector<std::pair<int, int> >, Loop>::operator<<";
        assert_eq!(shortened(name, 70), name);
        assert_eq!(shortened(name, 50), "Pass<vector<pair<int, int> >, Loop>::operator<<");
        assert_eq!(shortened(name, 35), "Pass<vector<…>, Loop>::operator<<");
        assert_eq!(shortened(name, 24), "Pass<vec…op>::operator<<");
        assert_eq!(shortened("app::parser::expression::{{closure}}", 30), "expression::{{closure}}");
    }
}
