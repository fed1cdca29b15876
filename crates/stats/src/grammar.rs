//! The little English grammar that the reports' sentences need: plurals, lists and capitals.

use itertools::Itertools;

/// Returns a number with its noun, as in "1 load" and "2 loads". The number may already be formatted. The noun's plural
/// must be a regular one.
pub fn count_with_noun(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    let plural_ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural_ending}")
}

/// Joins the items as in "a, b and c".
pub fn join_with_and<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items = items.into_iter().map(|item| item.to_string()).collect_vec();
    match items.as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// Returns `text` with its first letter in upper case, so that it can open a sentence.
pub fn capitalise(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => first.to_uppercase().chain(characters).collect(),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_of_one_is_singular() {
        assert_eq!(count_with_noun(1, "load"), "1 load");
        assert_eq!(count_with_noun(0, "load"), "0 loads");
    }

    #[test]
    fn a_list_has_and_before_its_last_item() {
        assert_eq!(join_with_and([1]), "1");
        assert_eq!(join_with_and([1, 2, 3]), "1, 2 and 3");
    }
}
