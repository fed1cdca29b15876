//! What the figures come to, in words.

use itertools::Itertools;

use crate::data::{Process, UNNAMED, Watched};
use crate::judge::Judged;
use vtable_core::Language;
use vtable_stats::{Interval, bytes, count, counted, listed, percent, time};

pub fn size(amount: f64) -> String {
    bytes(amount.abs().round() as u64)
}

fn many(number: u64, noun: &str) -> String {
    counted(count(number), noun)
}

/// A few objects of unknown size don't make one.
fn is_range(change: Interval) -> bool {
    change.high - change.low > 0.02 * change.value.abs()
}

/// "3 MiB more", or "from 1 KiB less to 2 KiB more".
pub fn difference(change: Interval) -> String {
    let one = |change: f64| match change {
        0.0 => "the same".into(),
        _ => format!("{} {}", size(change), if change < 0.0 { "less" } else { "more" }),
    };
    match is_range(change) {
        false => one(change.value),
        true => format!("from {} to {}", one(change.low), one(change.high)),
    }
}

impl Judged<'_> {
    pub(super) fn answer(&self) -> String {
        self.weighed
            .process
            .as_ref()
            .map_or_else(|| self.of_the_file(), |process| self.of_the_process(process))
    }

    fn of_the_process(&self, process: &Process) -> String {
        let (name, resident) = (&self.weighed.file.name, process.resident_bytes as f64);
        let moment = match process.command {
            None => "When it was weighed".into(),
            Some(Watched { peak_bytes: Some(_), .. }) if self.missed_peak().is_none() => "At its peak".into(),
            Some(Watched { seconds, .. }) => format!("{} into its run", time(seconds * 1e9)),
        };
        if self.loads.is_empty() {
            return format!(
                "{moment}, {name} had no object with a vtable and no `dyn` handle in its {}.",
                size(resident)
            );
        }
        let [objects, handles] =
            [self.total(|it| it.live.objects as f64), self.total(|it| it.live.handles as f64)];
        let (objects, handles) = (many(objects as u64, "object"), many(handles as u64, "handle"));
        let (place, other) = match self.is_fat() {
            Some(false) => ("the vtable pointers of", "with the pointer in each handle, as in Rust,"),
            Some(true) => ("the second words of", "with the pointer in each object, as in C++,"),
            None => ("vtable pointers for", "with each type in the other layout,"),
        };
        let owners = if self.is_fat() == Some(true) {
            format!("up to {handles} for {objects}")
        } else {
            format!("{objects} with up to {handles}")
        };
        let (spent, change) = (self.total(|load| load.pointer_bytes), self.change());
        let most = change.low.abs().max(change.high.abs()) / resident;
        let about = if self.is_estimate() { "an estimated " } else { "" };
        // Handles may be too many, and each speaks for thin ones.
        let (bound, share) = match self.is_fat() {
            _ if is_range(change) => ("", "at most "),
            Some(is_fat) if change.value != 0.0 => {
                (if is_fat == (change.value < 0.0) { "up to " } else { "at least " }, "")
            }
            _ => ("", ""),
        };
        format!(
            "{moment}, {name} spent {about}{} on {place} {owners}, which is {} of its {}; {other} it would take {bound}{} ({share}{}), after malloc's rounding.",
            size(spent),
            percent(spent / resident),
            size(resident),
            difference(change),
            percent(most),
        )
    }

    pub(super) fn of_the_file(&self) -> String {
        let (file, tables) = (&self.weighed.file, self.tables);
        if tables.vtables == 0 {
            return format!("No vtable was found in {}.", file.name);
        }
        let relocations = match tables.relocations {
            0 => "no relocation".into(),
            own => format!("{} of its {}", count(own), many(file.relocations, "relocation")),
        };
        format!(
            "{} has {} of {}, which is {} of its {} of code and data, and they take {relocations} at each start.",
            file.name,
            many(tables.vtables, "vtable"),
            bytes(tables.bytes),
            percent(tables.bytes as f64 / file.loaded_bytes.max(1) as f64),
            bytes(file.loaded_bytes),
        )
    }

    /// What is exact, what is a bound, and what belongs to no type.
    pub(super) fn process_notes(&self, process: &Process) -> Vec<String> {
        let has = |language| self.loads.iter().any(|load| load.of.language == language);
        let (typed, foreign) =
            (self.total(|load| load.bytes), self.total(|load| load.live.foreign as f64) as u64);
        let rest = (process.resident_bytes as f64 - typed - process.free_bytes as f64).max(0.0);
        let sizeless = self.total(|load| if load.of.size.is_none() { load.live.objects as f64 } else { 0.0 });
        let stops = process.command.map_or(1, |command| command.stops);
        let notes = [
            (!self.loads.is_empty()).then(|| format!(
                "These objects and handles took {}, and malloc had {} free. The other {} belongs to no type here: it is other data, code and stacks.",
                size(typed), bytes(process.free_bytes), size(rest),
            )),
            (has(Language::Cpp) && !self.is_estimate()).then(|| "C++'s objects on the heap are exact, but for any that were destroyed in a block that is still in use. A stack may add a few.".into()),
            has(Language::Rust).then(|| "Rust's objects are those that a `dyn` handle points to. Others of the same types can't be seen.".into()),
            (!self.loads.is_empty()).then(|| "Handles are an upper bound: a stale one in a container counts, and in C++ so does a pointer to the concrete type.".into()),
            (self.is_estimate()).then(|| format!(
                "{} lay in the {} that glibc's malloc doesn't manage, where nothing marks what is free and the rounding isn't known. Left out are {} more that nothing reachable pointed to. The counts are estimates, and stale handles may swell them.",
                many(foreign, "object"), bytes(process.foreign_bytes), count(process.unreached),
            )),
            (sizeless > 0.01 * self.total(|load| load.live.objects as f64)).then(|| format!(
                "No file tells the size of {}, so it is bounded by the room that each had. Build with -g or -fsized-deallocation for exact sizes.",
                many(sizeless as u64, "object"),
            )),
            (process.control_blocks > 0).then(|| format!(
                "The {} of shared_ptr would keep their vtable pointers in either layout, and aren't counted.",
                many(process.control_blocks, "control block"),
            )),
            Some(format!("It was stopped {}, for {} in all.", many(stops, "time"), time(process.stopped_seconds * 1e9))),
        ];
        notes.into_iter().flatten().collect()
    }

    pub(super) fn file_notes(&self) -> Vec<String> {
        let (file, types) = (&self.weighed.file, &self.weighed.types);
        let unnamed =
            types.iter().filter(|each| each.tables.is_some() && each.name.starts_with(UNNAMED)).count();
        let libraries = self.weighed.process.as_ref().map_or(0, |process| process.library_vtables);
        let notes = [
            file.is_stripped.then(|| {
                "It is stripped, so any vtable that it doesn't export was found by its shape, and a few may be missed or mistaken.".into()
            }),
            (unnamed > 0).then(|| format!(
                "Nothing names {}. For names, build with -g and don't strip (in Cargo, set debug = true).",
                many(unnamed as u64, "type"),
            )),
            (!file.has_debug_information).then(|| "It has no debug information, which alone shows C's tables of function pointers.".into()),
            (libraries > 0).then(|| format!("Its libraries have {} more, which `weigh FILE` lists.", count(libraries))),
        ];
        notes.into_iter().flatten().collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let Some(process) = &self.weighed.process else { return Vec::new() };
        let (resident, peak) =
            (process.resident_bytes as f64, process.command.and_then(|command| command.peak_bytes));
        let warnings = [
            process.command.and_then(|command| command.run.mishap()).map(|mishap| format!("The command {mishap}.")),
            self.missed_peak().map(|peak| format!(
                "Its peak of {} was too brief to weigh. The figures are from a moment with {} of that.",
                bytes(peak), percent(resident / peak as f64),
            )),
            peak.filter(|_| process.free_bytes as f64 > 0.1 * resident).map(|_| format!(
                "By then malloc had {} of its memory free, so it may have had more objects at another moment, which --at can choose.",
                percent(process.free_bytes as f64 / resident),
            )),
            (!process.unread.is_empty()).then(|| format!(
                "No type was looked for in {}, which couldn't be read.",
                listed(process.unread.iter().unique().take(8)),
            )),
        ];
        warnings.into_iter().flatten().collect()
    }
}
