//! What each type's objects and handles take now, and what they would in the other layout.

use itertools::Itertools;

use super::data::{Live, Tables, Type, Weighed, block_bytes};
use vtable_core::{Context, Language};
use vtable_stats::Interval;

const WORD: f64 = super::data::WORD as f64;

pub struct Judged<'a> {
    pub context: Context<'a>,
    pub weighed: &'a Weighed,
    pub tables: Tables,
    /// Of the types that have objects or handles, the heaviest first.
    pub loads: Vec<Load<'a>>,
}

pub struct Load<'a> {
    pub of: &'a Type,
    pub live: &'a Live,
    /// In vtable pointers, or in handles' second words.
    pub pointer_bytes: f64,
    /// Its objects and its handles, as they are.
    pub bytes: f64,
    /// What the other layout would add, which is a range where a size or an allocator isn't known.
    pub change: Interval,
}

impl<'a> Load<'a> {
    pub fn of(of: &'a Type) -> Option<Self> {
        let (live, is_fat) = (of.live.as_ref()?, of.language == Language::Rust);
        let (objects, room, free_handles) =
            (live.objects as f64, live.room as f64, (live.handles - live.held) as f64);
        let boxed = || live.boxed.iter().map(|(&counts, &objects)| (counts as f64, objects as f64));
        let rounding = |size: f64| {
            let each = |counts: f64| block_bytes((counts + size).min(1e15) as u64) as f64 - size;
            boxed().map(|(counts, objects)| objects * each(counts)).sum::<f64>()
        };
        // A Rust object would gain one pointer, and lose a word of each handle in it. C++'s would do the reverse.
        let (sign, pointers) = if is_fat { (1.0, 1.0) } else { (-1.0, live.pointers as f64) };
        let alignment = WORD.max(live.alignment as f64);
        let grown = |size: f64, pointers: f64| {
            ((size + sign * WORD * (pointers - live.fields as f64)).max(0.0) / alignment).ceil() * alignment
        };
        let members = (live.member_pointers as f64 / objects.max(1.0)).round();
        let change = |size: f64| {
            let of_objects = objects * (grown(size, pointers) - size)
                + rounding(grown(size, pointers + members))
                - rounding(size);
            of_objects - sign * WORD * free_handles
        };
        // A block tells its object's size only to within a word.
        let sizes = [
            room,
            if of.size.is_some() {
                room
            } else {
                (room - WORD).max(WORD * (pointers + live.fields as f64)).min(room)
            },
        ];
        let [low, high] = sizes.map(change).into_iter().sorted_by(f64::total_cmp).collect_array()?;
        // Another allocator's steps may swallow the difference, or double it.
        let unknown = live.foreign as f64 * (grown(room, pointers) - room).abs();
        Some(Self {
            of,
            live,
            pointer_bytes: WORD * if is_fat { live.handles as f64 } else { objects * pointers },
            bytes: (objects * room - live.member_bytes as f64).max(0.0)
                + rounding(room)
                + free_handles * WORD * if is_fat { 2.0 } else { 1.0 },
            change: Interval { value: (low + high) / 2.0, low: low - unknown, high: high + unknown },
        })
    }

    pub fn is_fat(&self) -> bool {
        self.of.language == Language::Rust
    }

    /// The bytes with thin handles, and with fat ones.
    pub fn layouts(&self) -> [Interval; 2] {
        let (now, other) =
            (Interval::exact(self.bytes), self.change.map(|change| (self.bytes + change).max(0.0)));
        if self.is_fat() { [other, now] } else { [now, other] }
    }
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, weighed: &'a Weighed) -> Self {
        let tables =
            weighed.types.iter().filter_map(|each| each.tables).fold(Tables::default(), Tables::plus);
        let loads = weighed.types.iter().filter_map(Load::of).sorted_by(|a, b| b.bytes.total_cmp(&a.bytes));
        Self { context, weighed, tables, loads: loads.collect() }
    }

    pub fn total(&self, of: impl Fn(&Load) -> f64) -> f64 {
        self.loads.iter().map(of).fold(0.0, |sum, each| sum + each)
    }

    /// With every type in the other layout.
    pub fn change(&self) -> Interval {
        let total = |end: fn(Interval) -> f64| self.total(|load| end(load.change));
        Interval { value: total(|it| it.value), low: total(|it| it.low), high: total(|it| it.high) }
    }

    /// The command's peak, if what was weighed fell a tenth short of it.
    pub fn missed_peak(&self) -> Option<u64> {
        let process = self.weighed.process.as_ref()?;
        process.command?.peak_bytes.filter(|&peak| (process.resident_bytes as f64) < 0.9 * peak as f64)
    }

    /// Whether over a hundredth of what looked like objects lay where nothing marks what is free.
    pub fn is_estimate(&self) -> bool {
        let unreached = self.weighed.process.as_ref().map_or(0, |process| process.unreached) as f64;
        self.total(|load| load.live.foreign as f64) + unreached
            > 0.01 * self.total(|load| load.live.objects as f64)
    }

    /// Whether nearly all its vtable pointers are in handles, or nearly none. `None` if both layouts matter.
    pub fn is_fat(&self) -> Option<bool> {
        let fat = self.total(|load| if load.is_fat() { load.pointer_bytes } else { 0.0 });
        let share = fat / self.total(|load| load.pointer_bytes);
        Some(share > 0.5).filter(|_| !(0.05..0.95).contains(&share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes with thin handles and with fat ones, of 100 objects.
    fn layouts(language: Language, size: Option<u64>, live: Live) -> [[f64; 2]; 2] {
        let pointers = u64::from(language == Language::Cpp);
        let live = Some(Live { objects: 100, pointers, room: size.unwrap_or(live.room), ..live });
        let of = Type { program: String::new(), name: String::new(), language, size, tables: None, live };
        Load::of(&of).unwrap().layouts().map(|bytes| [bytes.low, bytes.high])
    }

    fn boxed(counts: u64, handles: u64) -> Live {
        Live { boxed: [(counts, 100)].into(), handles, ..Live::default() }
    }

    #[test]
    fn the_smaller_layout_turns_with_the_rounding_and_the_handles() {
        for (language, size, live, expected) in [
            (Language::Cpp, 24, boxed(0, 100), [4000.0, 4800.0]),
            (Language::Cpp, 32, boxed(0, 100), [5600.0, 4800.0]),
            (Language::Cpp, 32, boxed(0, 300), [7200.0, 8000.0]),
            (Language::Cpp, 16, Live::default(), [1600.0, 800.0]),
            (Language::Cpp, 24, Live { held: 99, fields: 2, ..boxed(0, 100) }, [3208.0, 4816.0]),
            (Language::Rust, 8, boxed(0, 100), [4000.0, 4800.0]),
            (Language::Rust, 8, boxed(16, 100), [5600.0, 4800.0]),
            (Language::Rust, 16, Live { alignment: 16, handles: 100, ..Live::default() }, [4000.0, 3200.0]),
        ] {
            assert_eq!(
                layouts(language, Some(size), live),
                expected.map(|bytes| [bytes; 2]),
                "{language}, {size}"
            );
        }
    }

    #[test]
    fn an_unknown_size_or_allocator_gives_a_range() {
        assert_eq!(layouts(Language::Cpp, None, Live { room: 40, ..boxed(0, 100) })[1], [4800.0, 6400.0]);
        let foreign = Live { foreign: 100, ..Live::default() };
        assert_eq!(layouts(Language::Cpp, Some(24), foreign)[1], [800.0, 2400.0]);
    }
}
