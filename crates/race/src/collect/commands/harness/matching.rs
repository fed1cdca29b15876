//! Pairs each benchmark of the baseline with the same one in every other rival.
//!
//! Usually that is the one with the same name. If a name is repeated, its benchmarks are paired in order, which is
//! sound only if every rival has equally many.
//!
//! Two designs in one program have different names, such as `Fill_Virtual/16` and `Fill_Flat/16`. The user races those
//! by giving each rival its own filter. A rival's *own words* are then the ones that are in all of its names, and not
//! in all of every rival's. Two names match if they are the same without those.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use regex_lite::Regex;
use vtable_stats::join_with_and;

use super::output::{BenchmarkResult, Reported};
use crate::data::SkippedBenchmark;

/// The range of the time of one iteration that a record can hold.
const SHORTEST_TIME: f64 = 1e-3;
const LONGEST_TIME: f64 = 1e12;

/// Matches one word of a name in `snake_case` or `CamelCase`, or a number.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[^\x00-\x7f]+").expect("it is valid"));

/// One rival's name for a benchmark, and the results that it printed under that name.
pub struct NamedResults<'a> {
    /// The name as the harness printed it.
    pub printed_name: &'a str,
    /// The name as a record may show it.
    pub name: String,
    pub results: &'a [BenchmarkResult],
}

/// A benchmark that every rival has.
pub struct MatchedBenchmark {
    pub name: String,
    /// The name that each rival's harness prints for it.
    pub printed_names: Vec<String>,
    /// Each rival's name for it as a record may show that, if their names differ.
    pub own_names: Option<Vec<String>>,
    /// The benchmark's index among those that have the same name.
    pub occurrence: usize,
    /// Each rival's result in the warm-up.
    pub first_results: Vec<Reported>,
}

#[derive(Default)]
pub struct Matching {
    pub benchmarks: Vec<MatchedBenchmark>,
    pub skipped: Vec<SkippedBenchmark>,
    /// The errors that benchmarks reported. They are the program's own output, which no record may hold.
    pub errors: Vec<String>,
    /// The own words of each rival, if the names were matched by what they have in common.
    pub design_names: Option<Vec<String>>,
}

impl Matching {
    /// Matches the benchmarks that each of the `rivals` printed. `commands_differ` allows for different names.
    pub fn new(rivals: &[&str], printed: &[Vec<NamedResults>], commands_differ: bool) -> Self {
        let shares_no_name = printed.iter().flatten().map(|benchmark| &benchmark.name).all_unique();
        if commands_differ && shares_no_name {
            let matching = Self::ignoring_words(rivals, printed, &own_words(printed));
            if !matching.benchmarks.is_empty() {
                return matching;
            }
        }
        Self::ignoring_words(rivals, printed, &[])
    }

    /// Matches names that are the same without each rival's `own_words`. If there are none, names must be equal.
    fn ignoring_words(rivals: &[&str], printed: &[Vec<NamedResults>], own_words: &[Vec<&str>]) -> Self {
        let mut by_key: IndexMap<Vec<&str>, Vec<Vec<&NamedResults>>> = IndexMap::new();
        for (rival, benchmarks) in printed.iter().enumerate() {
            for benchmark in benchmarks {
                let key = match own_words.get(rival) {
                    Some(own) => words(&benchmark.name).filter(own_word_filter(own)).collect(),
                    None => vec![benchmark.name.as_str()],
                };
                by_key.entry(key).or_insert_with(|| vec![Vec::new(); rivals.len()])[rival].push(benchmark);
            }
        }

        let mut matching = Self::default();
        for by_rival in by_key.values() {
            let first = by_rival.iter().flatten().next().expect("some rival gave the key");
            match matching.match_one(rivals, by_rival) {
                Ok(mut matched) => {
                    for benchmark in &mut matched {
                        benchmark.name = shared_name(&first.name, own_words.first(), benchmark.occurrence);
                    }
                    matching.benchmarks.extend(matched);
                }
                Err(reason) => {
                    let has_error =
                        by_rival.iter().flatten().flat_map(|named| named.results).any(Result::is_err);
                    let is_new = by_rival[0].is_empty() && !has_error;
                    matching.skipped.push(SkippedBenchmark { name: first.name.clone(), reason, is_new });
                }
            }
        }
        if !own_words.is_empty() {
            matching.design_names = Some(own_words.iter().map(|words| words.join(" ")).collect());
        }
        matching
    }

    /// Pairs the benchmarks that the rivals have under one name. The error says why they can't be raced.
    fn match_one(
        &mut self,
        rivals: &[&str],
        by_rival: &[Vec<&NamedResults>],
    ) -> Result<Vec<MatchedBenchmark>, String> {
        let mut failing = Vec::new();
        for (rival, benchmarks) in rivals.iter().zip(by_rival) {
            for NamedResults { name, results, .. } in benchmarks {
                if let Some(Err(error)) = results.iter().find(|result| result.is_err()) {
                    self.errors.push(format!("In {rival}, the benchmark {name} reports: {error}"));
                    failing.push(rival);
                }
            }
        }
        if !failing.is_empty() {
            return Err(format!("it reports an error in {}", join_with_and(failing)));
        }

        let lacking = rivals.iter().zip(by_rival).filter(|(_, benchmarks)| benchmarks.is_empty());
        let lacking = join_with_and(lacking.map(|(rival, _)| rival));
        if !lacking.is_empty() {
            return Err(format!("it isn't in {lacking}"));
        }
        let named = by_rival.iter().flatten().collect_vec();
        if named.len() > rivals.len() || !named.iter().map(|named| named.results.len()).all_equal() {
            return Err(
                "several benchmarks have this name, and they can't be matched one to one between the rivals"
                    .into(),
            );
        }

        let own_names = named.iter().map(|named| named.name.clone()).collect_vec();
        let mut matched = Vec::new();
        for occurrence in 0..named[0].results.len() {
            let first_results =
                named.iter().flat_map(|named| named.results[occurrence].clone()).collect_vec();
            check_times(rivals, &first_results)?;
            matched.push(MatchedBenchmark {
                name: String::new(),
                printed_names: named.iter().map(|named| named.printed_name.into()).collect(),
                own_names: (!own_names.iter().all_equal()).then(|| own_names.clone()),
                occurrence,
                first_results,
            });
        }
        Ok(matched)
    }
}

impl Reported {
    /// Returns whether the value is more than its own rounding, and is one that a record can hold.
    fn is_in_range(&self) -> bool {
        self.value == self.value_in_range()
    }

    /// Returns the nearest value that is so.
    pub fn value_in_range(&self) -> f64 {
        self.value.max(self.step).clamp(SHORTEST_TIME, LONGEST_TIME)
    }
}

/// Checks that the rivals' times of one benchmark can be divided by one another.
fn check_times(rivals: &[&str], times: &[Reported]) -> Result<(), String> {
    let out_of_range = rivals.iter().zip(times).filter(|(_, time)| !time.is_in_range());
    let out_of_range = join_with_and(out_of_range.map(|(rival, _)| rival));
    if !out_of_range.is_empty() {
        return Err(format!("its time is 0 or out of range in {out_of_range}"));
    }
    if !times.iter().map(|time| &time.unit).all_equal() {
        return Err("the rivals report its time in different units".into());
    }
    Ok(())
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(name).map(|word| word.as_str())
}

/// Returns a test that fails the first occurrence of each own word in a name. In `Sort_v1/1`, the second `1` is a size.
fn own_word_filter<'a>(own_words: &[&'a str]) -> impl FnMut(&&str) -> bool + use<'a> {
    let mut unseen: HashSet<_> = own_words.iter().copied().collect();
    move |word| {
        let count_before = unseen.len();
        unseen.retain(|own| own != word);
        unseen.len() == count_before
    }
}

/// Returns each rival's own words, in the order in which its first name has them.
fn own_words<'a>(printed: &'a [Vec<NamedResults>]) -> Vec<Vec<&'a str>> {
    let mut in_every_name: Vec<Vec<&str>> = Vec::new();
    for benchmarks in printed {
        let mut common = benchmarks.first().map_or(Vec::new(), |first| words(&first.name).unique().collect());
        for benchmark in benchmarks {
            let present: HashSet<_> = words(&benchmark.name).collect();
            common.retain(|word| present.contains(word));
        }
        in_every_name.push(common);
    }

    let is_in_every_rival = |word: &&str| in_every_name.iter().all(|common| common.contains(word));
    let own =
        |common: &Vec<&'a str>| common.iter().copied().filter(|word| !is_in_every_rival(word)).collect();
    in_every_name.iter().map(own).collect()
}

/// Returns the name of a scenario: the baseline's `name`, with a `*` for its `own_words`, and a number if it repeats.
fn shared_name(name: &str, own_words: Option<&Vec<&str>>, occurrence: usize) -> String {
    let mut is_shared = own_word_filter(own_words.map_or(&[], Vec::as_slice));
    let star_if_own = |found: &regex_lite::Captures| {
        let word = &found[0];
        if is_shared(&word) { word.to_owned() } else { "*".to_owned() }
    };
    let name = WORD.replace_all(name, star_if_own);
    if occurrence == 0 { name.into() } else { format!("{name} ({})", occurrence + 1) }
}

#[cfg(test)]
mod tests {
    use super::super::output::tests::parse;
    use super::*;

    /// Matches two rivals whose harnesses print these names, each with a time of 100 ns.
    fn matching(names: [&[&str]; 2], commands_differ: bool) -> Matching {
        let line = |name: &&str| format!("test {name} ... bench: 100 ns/iter (+/- 1)");
        let outputs = names.map(|names| parse(&names.iter().map(line).join("\n")));
        let printed = outputs.each_ref().map(|output| {
            let results = output.results.iter();
            results
                .map(|(name, results)| NamedResults { printed_name: name, name: name.clone(), results })
                .collect()
        });
        Matching::new(&["old", "new"], &printed, commands_differ)
    }

    fn pairs(matching: &Matching) -> Vec<String> {
        let pair = |benchmark: &MatchedBenchmark| {
            format!("{}: {}", benchmark.name, benchmark.printed_names.join(" "))
        };
        matching.benchmarks.iter().map(pair).collect()
    }

    #[test]
    fn only_a_benchmark_that_the_baseline_lacks_is_new() {
        let matching = matching([&["a", "gone"], &["added", "a"]], false);
        assert_eq!(pairs(&matching), ["a: a a"]);
        let skipped = matching.skipped.iter().map(|skipped| (skipped.name.as_str(), skipped.is_new));
        assert_eq!(skipped.collect_vec(), [("gone", false), ("added", true)]);
    }

    #[test]
    fn a_repeated_name_is_matched_in_order_only_if_every_rival_repeats_it_alike() {
        assert_eq!(pairs(&matching([&["a", "a"], &["a", "a"]], true)), ["a: a a", "a (2): a a"]);
        let uneven = matching([&["a", "a"], &["a"]], true);
        assert!(uneven.benchmarks.is_empty());
        assert!(uneven.skipped[0].reason.contains("can't be matched"));
    }

    #[test]
    fn two_designs_are_matched_by_what_their_names_have_in_common() {
        let sizes =
            matching([&["Fill_Virtual/1", "Fill_Virtual/16"], &["Fill_Flat/16", "Fill_Flat/1"]], true);
        assert_eq!(
            pairs(&sizes),
            ["Fill_*/1: Fill_Virtual/1 Fill_Flat/1", "Fill_*/16: Fill_Virtual/16 Fill_Flat/16"]
        );
        assert_eq!(sizes.design_names.unwrap(), ["Virtual", "Flat"]);

        let methods = matching([&["DynPush", "DynPop"], &["SmallEnumPop", "SmallEnumPush"]], true);
        assert_eq!(pairs(&methods), ["*Push: DynPush SmallEnumPush", "*Pop: DynPop SmallEnumPop"]);
    }

    #[test]
    fn a_designs_number_is_told_from_an_equal_size() {
        let numbered = matching([&["Sort_v1/1", "Sort_v1/2"], &["Sort_v2/1", "Sort_v2/2"]], true);
        assert_eq!(pairs(&numbered), ["Sort_v*/1: Sort_v1/1 Sort_v2/1", "Sort_v*/2: Sort_v1/2 Sort_v2/2"]);
    }

    #[test]
    fn one_command_in_two_revisions_is_never_matched_under_different_names() {
        assert!(matching([&["parse"], &["render"]], false).benchmarks.is_empty());
    }
}
