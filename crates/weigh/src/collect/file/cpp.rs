//! C++'s vtables and type information, as the Itanium ABI lays them out.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;

use itertools::Itertools;

use super::source::{Source, Vtable};
use crate::data::WORD;
use vtable_binary::Word;
use vtable_core::{Language, demangled};

/// No base lies further into its object.
const FURTHEST_BASE: i64 = 1 << 30;

/// A class's type information.
struct Rtti {
    name: String,
    parts: [Range<u64>; 2],
}

pub struct Classes<'a> {
    pub vtables: Vec<Vtable<'a>>,
    /// The type information, with its names.
    pub rtti: Vec<Range<u64>>,
}

pub fn classes<'a>(source: &Source<'a>) -> Classes<'a> {
    let named = source.named(&["_ZTV"]).into_iter().map(|symbol| {
        (symbol.address, vtable(source, symbol.address..symbol.end, Some(class_name(&symbol.mangled))))
    });
    let mut vtables: BTreeMap<_, _> = named.collect();
    let rtti = source.named(&["_ZTI", "_ZTS"]).into_iter().map(|symbol| symbol.address..symbol.end);
    let mut rtti = rtti.collect_vec();
    if source.is_stripped && source.image.may_have_cpp {
        let all = source.pointers.iter().filter_map(|&(at, _)| Some((at, rtti_at(source, at)?)));
        let classes: BTreeMap<_, _> = all.collect();
        add_by_shape(source, &classes, &mut vtables);
        rtti.extend(classes.into_values().flat_map(|class| class.parts));
    }
    let rtti = rtti.into_iter().sorted_by_key(|part| part.start).dedup_by(|a, b| a.start == b.start);
    Classes { vtables: vtables.into_values().collect(), rtti: rtti.collect() }
}

fn class_name(vtable: &str) -> String {
    demangled(vtable).trim_start_matches("vtable for ").into()
}

fn offset(word: Option<Word>) -> Option<i64> {
    let Word::Number(number) = word? else { return None };
    Some(number as i64).filter(|offset| offset % 8 == 0 && (-FURTHEST_BASE..FURTHEST_BASE).contains(offset))
}

/// A class has a table for itself, and one for each further base. Each is led by its offset in the object, negated,
/// and by the type information or 0.
fn vtable<'a>(source: &Source<'a>, addresses: Range<u64>, name: Option<String>) -> Vtable<'a> {
    let words = source.words(addresses.clone()).collect_vec();
    let is_rtti =
        |word: Word| !matches!(word, Word::Number(_) | Word::Import("")) && !source.is_function(word);
    let mut vtable = Vtable::new(Language::Cpp, addresses.clone(), name);
    vtable.has_rtti = words.iter().copied().any(is_rtti);
    for index in 2..=words.len() {
        let (second, next) = (words[index - 1], words.get(index).copied());
        let opens = match vtable.has_rtti {
            true => is_rtti(second),
            false => second == Word::Number(0) && next.is_none_or(|word| source.is_function(word)),
        };
        let top =
            offset(Some(words[index - 2])).filter(|&top| top <= 0 && (top == 0) == vtable.points.is_empty());
        let point = addresses.start + index as u64 * WORD;
        vtable.points.extend(top.filter(|_| opens).map(|top| (point, top.unsigned_abs())));
    }
    vtable.slots = words.iter().copied().filter(|&word| source.is_function(word)).collect();
    // A program has an empty copy of a library's vtable if it makes such objects itself.
    if words.first().is_none_or(|&word| word == Word::Import("")) {
        vtable.points.clear();
    }
    vtable
}

fn text<'a>(source: &Source<'a>, word: Option<Word>) -> Option<(u64, &'a str)> {
    const LONGEST: usize = 1 << 14;
    let address = word?.address()?;
    let bytes = source.image.bytes_from(address);
    Some((address, CStr::from_bytes_until_nul(&bytes[..bytes.len().min(LONGEST)]).ok()?.to_str().ok()?))
}

/// Type information is itself an object, whose class tells how long it is.
fn rtti_at(source: &Source, at: u64) -> Option<Rtti> {
    let word = |at| source.image.word(at);
    let kind = match word(at)? {
        Word::Import(name) => name,
        Word::Address(point) => match source.symbol_over(point) {
            Some(symbol) => &symbol.mangled,
            None => text(source, word(word(point.checked_sub(WORD)?)?.address()? + WORD))?.1,
        },
        Word::Number(_) => return None,
    };
    let kind = kind.trim_start_matches("_ZTV").strip_prefix("N10__cxxabiv1")?;
    let words = match word(at + 2 * WORD) {
        Some(Word::Number(counts)) if kind.contains("__vmi_class") => 3 + 2 * (counts >> 32).min(1 << 10),
        _ if kind.contains("__si_class") => 3,
        _ if kind.contains("__pointer") => 4,
        _ => 2,
    };
    let (start, name) = text(source, word(at + WORD))?;
    let parts = [at..at + words * WORD, start..start + name.len() as u64 + 1];
    // gcc marks the name of a class that is private to its file.
    Some(Rtti { name: class_name(&format!("_ZTV{}", name.trim_start_matches('*'))), parts })
}

/// Adds the vtables that have lost their symbols. One without RTTI is believed only if its address is used.
fn add_by_shape<'a>(
    source: &Source<'a>,
    classes: &BTreeMap<u64, Rtti>,
    vtables: &mut BTreeMap<u64, Vtable<'a>>,
) {
    let is_constant = |at| source.image.section(at).is_some_and(|section| section.is_constant);
    let word = |at| source.image.word(at);
    let with_rtti = source
        .pointers
        .iter()
        .filter_map(|&(at, rtti)| Some((at + WORD, Some(classes.get(&rtti.address()?)?))));
    let without =
        source.code.taken.iter().filter(|&&at| {
            at >= WORD && !source.code.is_indexed(at) && word(at - WORD) == Some(Word::Number(0))
        });
    let heads = with_rtti.chain(without.map(|&point| (point, None))).filter(|&(point, _)| {
        point >= 2 * WORD
            && point % WORD == 0
            && is_constant(point - 2 * WORD)
            && word(point - 2 * WORD) == Some(Word::Number(0))
    });
    let mut shaped = BTreeMap::<u64, (i64, Vtable)>::new();
    let mut last_end = 0;
    for (point, class) in heads.sorted_by_key(|&(point, _)| point) {
        let named_end = vtables.range(..point).next_back().map_or(0, |(_, vtable)| vtable.addresses.end);
        let Some(addresses) = extent(source, point, last_end.max(named_end)) else { continue };
        last_end = addresses.end;
        // The tables for building a class's descendants have its RTTI too. But no constructor of its own uses them, and
        // its virtual bases lie further off there.
        let has_many_bases = class.is_some_and(|class| class.parts[0].end - class.parts[0].start > 3 * WORD);
        let before = offset(word(point.saturating_sub(3 * WORD)))
            .filter(|_| has_many_bases || addresses.start + 2 * WORD < point);
        if before.is_some() && ![point, addresses.start].iter().any(|&at| source.code.is_mentioned(at)) {
            continue;
        }
        let base = before.unwrap_or(0);
        let key = class.map_or(point, |class| class.parts[0].start);
        if shaped.get(&key).is_none_or(|&(nearest, _)| base < nearest) {
            shaped.insert(key, (base, vtable(source, addresses, class.map(|class| class.name.clone()))));
        }
    }
    vtables.extend(shaped.into_values().map(|(_, vtable)| (vtable.addresses.start, vtable)));
}

/// Of the vtable whose first slot is at `point`, which can't start before `floor`.
fn extent(source: &Source, point: u64, floor: u64) -> Option<Range<u64>> {
    let word = |at| source.image.word(at);
    let slots = |start| source.end_of_slots(start, |word| source.is_function(word));
    let (mut start, mut end) = (Some(point - 2 * WORD).filter(|&start| start >= floor)?, slots(point));
    (end > point).then_some(())?;
    let mut has_virtual_bases = false;
    loop {
        let mut numbers =
            (end..).step_by(WORD as usize).take_while(|&at| offset(word(at)).is_some()).take(1 << 10);
        let is_head = |&at: &u64| {
            let next = at + 2 * WORD;
            offset(word(at)) < Some(0)
                && word(at + WORD) == word(point - WORD)
                && (word(point - WORD) != Some(Word::Number(0))
                    || word(next).is_some_and(|word| source.is_function(word)))
        };
        let Some(head) = numbers.find(is_head) else { break };
        has_virtual_bases |= head > end
            || offset(word(start.saturating_sub(WORD))).is_some_and(|base| Some(-base) == offset(word(head)));
        end = slots(head + 2 * WORD);
    }
    while has_virtual_bases
        && start >= floor.max(point.saturating_sub(1 << 12)) + WORD
        && offset(word(start - WORD)) >= Some(0)
    {
        start -= WORD;
    }
    Some(start..end)
}
