//! The `race` command with which a profile ends, and which would test a change to the profiled program.
//!
//! A command's arguments may hold secrets, so the record doesn't keep them. The files of a report therefore suggest a
//! race without them. Only the terminal gets them, and only when the command has just run.

use itertools::Itertools;
use vtable_core::{RecordContext, SUITE_NAME};
use vtable_report::{Document, replace_control_codes, wrap};

const INVITATION: &str =
    "Only a race shows whether a change helps. This one sets your working tree against your last commit";

pub(super) struct RaceSuggestion {
    /// The command that builds the program, quoted for a shell, if the program's path gives it away.
    build: Option<&'static str>,
    /// The command that runs the program, quoted as one word for a shell, if it is known.
    run: Option<String>,
}

impl RaceSuggestion {
    /// Returns the suggestion for the command as the record has it.
    pub fn from_record(context: RecordContext) -> Self {
        let our_words = context.command.and_then(shlex::split).unwrap_or_default();
        let profiled_words = our_words.into_iter().skip_while(|word| word != "--").skip(1).collect_vec();
        Self::from_words(&profiled_words)
    }

    /// Returns the suggestion for the terminal, which has the command's arguments if they are known.
    pub fn for_terminal(context: RecordContext, typed_words: Option<&[String]>) -> Self {
        match typed_words {
            Some(words) => Self::from_words(words),
            None => Self::from_record(context),
        }
    }

    fn from_words(words: &[String]) -> Self {
        let Some(program) = words.first() else {
            return Self { build: None, run: None };
        };

        let program = program.trim_start_matches("./");
        let build = if program.starts_with("target/release/") {
            Some("'cargo build --release'")
        } else if program.starts_with("target/debug/") {
            Some("'cargo build'")
        } else {
            None
        };
        let line = words.iter().filter_map(|word| quote_argument(word)).join(" ");
        Self { build, run: quote(&line) }
    }

    pub fn command(&self) -> String {
        let build = self.build.unwrap_or("BUILD");
        let run = self.run.as_deref().unwrap_or("COMMAND");
        format!("{SUITE_NAME} race --rev HEAD --rev . --build {build} --run {run}")
    }

    fn invitation(&self) -> String {
        match self.build {
            Some(_) => format!("{INVITATION}:"),
            None => format!("{INVITATION}, once your build command replaces BUILD:"),
        }
    }

    pub fn text(&self) -> String {
        format!("{}\n  {}", wrap("", &self.invitation()), replace_control_codes(&self.command()))
    }

    pub fn add_section(&self, page: &mut Document) {
        page.section("Race", "Test a change");
        page.paragraph(&self.invitation());
        page.code_block(&self.command());
    }
}

/// Quotes a word for a shell. It returns `None` for a word with a NUL, which no shell can pass on.
fn quote(word: &str) -> Option<String> {
    shlex::try_quote(word).ok().map(String::from)
}

/// Quotes as [`quote`] does, but leaves a flag such as `--sizes=1,2` bare, as people write it. shlex would quote it
/// for its `=` and its `,`.
fn quote_argument(word: &str) -> Option<String> {
    let without_separators = word.replace(['=', ','], "");
    let is_plain_flag = word.starts_with('-')
        && quote(&without_separators).is_some_and(|quoted| quoted == without_separators);
    if is_plain_flag { Some(word.into()) } else { quote(word) }
}
