//! Takes the demangled name of a Rust function apart, to learn which type and which trait it belongs to.

/// How the name of a type's drop function starts, before and since Rust 1.97.
const DROP_FUNCTIONS: [&str; 2] = ["drop_in_place<", "drop_glue<"];

/// A type and a trait that it implements, as far as either is known.
pub struct ImplNames {
    pub type_name: Option<String>,
    pub trait_name: Option<String>,
}

impl ImplNames {
    /// Reads one of these forms of name:
    ///
    /// | Function | Type | Trait |
    /// | --- | --- | --- |
    /// | `core::ptr::drop_in_place<Circle>`, or `drop_glue<Circle>` | `Circle` | |
    /// | `main::{{closure}}` | `main::{{closure}}` | |
    /// | `shapes::<impl Shape for Circle>::area` | `Circle` | `Shape` |
    /// | `<Circle as Shape>::area` | `Circle` | `Shape` |
    /// | `Shape::describe`, a default method | | `Shape` |
    pub fn of_function(function: &str) -> Self {
        // One mangling scheme writes `::<` before type arguments, and the other doesn't.
        let function = function.replace("::<", "<");
        let (path, last_part) = split_at_last(&function, "::").unwrap_or_default();

        if let Some(opening) = DROP_FUNCTIONS.iter().find(|&opening| last_part.starts_with(opening)) {
            Self::new(bracketed_after(last_part, opening), None)
        } else if last_part.starts_with("{{closure") || last_part.starts_with("{closure") {
            Self::new(Some(&function), None)
        } else if let Some(header) = bracketed_after(path, "<impl ")
            && let Some((trait_name, type_name)) = split_at_last(header, " for ")
        {
            Self::new(Some(type_name), Some(trait_name))
        } else if let Some((type_name, trait_name)) = type_and_trait(path) {
            Self::new(Some(type_name), Some(trait_name))
        } else {
            // The name of a trait starts in upper case, and that of a module in lower case.
            let is_trait = path.rsplit("::").next().is_some_and(|name| name.starts_with(char::is_uppercase));
            Self::new(None, is_trait.then_some(path))
        }
    }

    fn new(type_name: Option<&str>, trait_name: Option<&str>) -> Self {
        Self { type_name: type_name.map(String::from), trait_name: trait_name.map(String::from) }
    }
}

/// Returns the text between `opening` and the `>` that ends `text`.
fn bracketed_after<'a>(text: &'a str, opening: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(opening)?;
    rest.strip_suffix('>')
}

/// Splits a path such as `<Circle as Shape>` into the type and the trait.
pub fn type_and_trait(path: &str) -> Option<(&str, &str)> {
    split_at_last(path.strip_prefix('<')?.strip_suffix('>')?, " as ")
}

/// Splits a name at the last `separator` that isn't inside angle brackets.
pub fn split_at_last<'a>(name: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0;
    for (index, character) in name.char_indices().rev() {
        let (before, rest) = name.split_at(index);
        match character {
            // The arrow of a function type closes no bracket.
            '>' if !before.ends_with('-') => depth += 1,
            '<' => depth -= 1,
            _ => {}
        }
        if depth == 0
            && let Some(after) = rest.strip_prefix(separator)
        {
            return Some((before, after));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_function_names_its_type_under_either_of_its_names() {
        for function in ["core::ptr::drop_in_place<app::Lease>", "core::ptr::drop_glue::<app::Lease>"] {
            assert_eq!(ImplNames::of_function(function).type_name.as_deref(), Some("app::Lease"));
        }
    }
}
