//! Words a group of sites: its name, its figures, its lines and its remedy.
//!
//! A name joins what the sites do to their subject, as in "the casts of Shape objects". A group with no subject is one
//! line, and is named after that.

use itertools::Itertools;
use vtable_core::{SUITE_NAME, shorten_symbol, without_modules};
use vtable_stats::{count_with_noun, format_percent};

use super::shares::{range_in_words, share_in_words};
use crate::data::SiteKind;
use crate::data::samples::Subject;
use crate::judge::{JudgedSamples, Remedy, SiteGroup, SourceLine};

/// A type's name is shortened to this many characters.
const TYPE_NAME_WIDTH: usize = 48;
/// Calls are said to wait for memory if they have this many `waiting` samples for each `turning` one.
const MOSTLY_WAITING_RATIO: u64 = 10;

impl Remedy {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::CallByName => {
                "No line was seen to reach more than one target. Use that type itself, or test for it and call it by \
                 name, so that it can be inlined."
            }
            Self::SeparateTheTypes => {
                "Let the compiler know the type. If the order of the calls doesn't matter, keep the objects of each \
                 type together, with a loop for each. If it does, try a generic parameter, or an enum of the types."
            }
            Self::GenericCallback => {
                "Take the callback as a template or generic parameter, so that it can be inlined."
            }
            Self::ComposeTheChain => {
                "Most of these calls only forward to another. Remove a layer of wrappers, or let each wrapper know the \
                 type inside it, by a template or generic parameter."
            }
            Self::ConcreteFuture => {
                "Return a future of a known type, from a plain async fn or as impl Future, in place of a boxed one."
            }
            Self::NameTheClass => {
                "The compiler tests for the likely type before each call. Mark that class final, and hold the objects \
                 by that class, so that no test is needed."
            }
            Self::DropTheTest => {
                "The code tests for the likely target before each call. Where that is always the target, call it \
                 with no test."
            }
            Self::TestATag => "Give each object a tag for its type, and test that in place of the cast.",
            Self::StoreInline => {
                "Store the object in a buffer inside its owner or in an arena, or use it again, in place of allocating \
                 it each time."
            }
            Self::ComputedGoto => {
                "Test for the commonest cases first. If this is the one switch of an interpreter's loop, try a computed \
                 goto at the end of each case."
            }
            Self::CommonCasesFirst => {
                "Test for the commonest cases first, so that fewer go through the table."
            }
        }
    }

    pub(super) fn study_command(self) -> String {
        format!("{SUITE_NAME} study {}", self.study())
    }
}

impl Subject {
    /// Returns the words that follow "the calls of" or "the allocations of".
    fn in_words(&self) -> String {
        let short = |name: &str| shorten_symbol(name, TYPE_NAME_WIDTH);
        match self {
            Self::Hierarchy(root) => format!("{} objects", short(root)),
            Self::Method(name) if name == "~" => "virtual destructors".into(),
            Self::Method(name) => format!("methods named {}", short(name)),
            Self::Trait(path) => format!("dyn {} objects", short(&without_modules(path))),
            Self::StdFunction(Some(signature)) => short(&format!("std::function<{signature}>")),
            Self::StdFunction(None) => "std::function".into(),
            Self::StdAny => "std::any".into(),
            Self::Closure => "dyn Fn closures".into(),
            Self::Future => "boxed futures".into(),
            Self::Downcast => "trait objects".into(),
        }
    }
}

impl SiteGroup<'_> {
    /// Returns a phrase in lower case, such as "the casts of Shape objects".
    pub(super) fn name(&self) -> String {
        let Some(subject) = self.subject else {
            return format!(
                "the {} at {}",
                self.kind.noun(),
                self.lines[0].top_site().location().plot_label()
            );
        };
        let actions = match self.kind {
            SiteKind::Guard => "guarded calls",
            SiteKind::Cast => "casts",
            SiteKind::Allocation => "allocations",
            _ => "calls",
        };
        format!("the {actions} of {}", subject.in_words())
    }

    /// Returns the group's name, with its line if one stands out.
    pub(super) fn name_and_place(&self) -> String {
        let name = self.name();
        let place = self.lines[0].top_site().location().plot_label();
        match self.lines.len() {
            _ if self.subject.is_none() => name,
            1 => format!("{name}, at {place}"),
            _ if self.leading_lines == 1 => format!("{name}, above all at {place}"),
            lines => format!("{name}, on {lines} lines"),
        }
    }

    /// Returns the subject of a sentence about the group's own time.
    fn what_took_the_time(&self) -> &'static str {
        match self.kind {
            SiteKind::Dispatch => "The overhead of calling",
            SiteKind::Guard => "Testing for the target",
            SiteKind::Cast => "Casting",
            SiteKind::Allocation => "Allocating and freeing",
            _ => "Jumping through the table",
        }
    }

    pub(super) fn remedy(&self) -> Remedy {
        Remedy::for_sites(&self.sites(), self.subject).expect("a group's sites can be removed")
    }
}

impl JudgedSamples<'_> {
    /// Says what a group took, and what removing it could save.
    pub(super) fn figures_of(&self, group: &SiteGroup) -> String {
        let share = share_in_words(self.share(group.samples.own()));
        let mut sentences = vec![format!("{} took {share} of the whole run.", group.what_took_the_time())];
        if let Some(gain) = self.gain_at(&group.sites()) {
            sentences.push(format!("Removing that could save {}.", range_in_words(gain.low, gain.high)));
        }

        let mostly_waits = group.samples.waiting >= MOSTLY_WAITING_RATIO * group.samples.turning.max(1);
        if group.kind == SiteKind::Dispatch && mostly_waits {
            sentences.push(
                "Nearly all of that time follows a load, so it may be a cache miss on the object, which a rewrite \
                 could suffer too."
                    .into(),
            );
        }
        if group.has_ties {
            sentences.push("Lines with similar shares are listed in source order.".into());
        }
        sentences.join(" ")
    }

    /// Says where a line is: its file and number, its functions and, if there are several, its program.
    pub(super) fn place_of(&self, line: &SourceLine) -> String {
        let site = line.top_site();
        let mut place = site.location().to_string();
        let other_functions = line.sites.iter().map(|site| &site.function).unique().count() - 1;
        if other_functions > 0 {
            place += &format!(" and {}", count_with_noun(other_functions, "other function"));
        }
        if self.profile.programs.len() > 1 {
            place += &format!(" ({})", site.program);
        }
        place
    }

    /// Returns the share of the CPU time that so many samples stand for, such as "12%".
    pub(super) fn percent(&self, samples: u64) -> String {
        format_percent(self.share(samples).value)
    }
}
