//! The `race` command with which a profile ends, and which would test a change to the profiled program.
//!
//! A command's arguments may hold secrets, so the record doesn't keep them. The files of a report therefore suggest a
//! race with a placeholder for them. Only the terminal gets them, and only when the command has just run.

use itertools::Itertools;
use vtable_core::{RecordContext, SUITE_NAME};
use vtable_report::{Document, replace_control_codes, wrap};

use crate::data::BuildRecipe;

const WHY_RACE: &str = "Only a race shows whether a change helps.";
/// What is added to the program's name for the copy from before the change.
const COPY_SUFFIX: &str = ".before";
/// The way from a race's copy of the repository to the folder in which the race was started.
const USERS_FOLDER: &str = "\"$VTABLE_BENCH_DIR\"/";

/// What a suggestion is made from.
#[derive(Clone, Copy)]
pub(super) struct ProfiledCommand<'a> {
    pub context: RecordContext<'a>,
    pub recipe: Option<&'a BuildRecipe>,
    /// The name of the executable or the library that holds the busiest site.
    pub busiest_file: Option<&'a str>,
}

pub(super) struct RaceSuggestion {
    /// A step that has to come before the change, if there is one.
    preparation: Option<Step>,
    race: Step,
}

struct Step {
    explanation: String,
    command: String,
}

impl RaceSuggestion {
    /// Returns the suggestion for the command as the record has it.
    pub fn from_record(profiled: ProfiledCommand) -> Self {
        let our_words = profiled.context.command.and_then(shlex::split).unwrap_or_default();
        let profiled_words = our_words.into_iter().skip_while(|word| word != "--").skip(1).collect_vec();
        Self::from_words(profiled, &profiled_words, &[])
    }

    /// Returns the suggestion for the terminal, which has the command's arguments if they are known.
    pub fn for_terminal(profiled: ProfiledCommand, typed_words: Option<&[String]>) -> Self {
        match typed_words {
            Some(words) => {
                let uncommitted_inputs = profiled.recipe.map(|recipe| &recipe.uncommitted_inputs[..]);
                Self::from_words(profiled, words, uncommitted_inputs.unwrap_or_default())
            }
            None => Self::from_record(profiled),
        }
    }

    /// `uncommitted_inputs` are the positions of the arguments that a race has to read from the user's own checkout.
    fn from_words(profiled: ProfiledCommand, words: &[String], uncommitted_inputs: &[usize]) -> Self {
        let program = words.first().map_or("COMMAND", String::as_str);
        let arguments = words.get(1..).unwrap_or_default();
        let run = |program: &str| {
            let mut line = quote(program);
            for (position, argument) in arguments.iter().enumerate() {
                let folder = if uncommitted_inputs.contains(&position) { USERS_FOLDER } else { "" };
                line += &format!(" {folder}{}", quote_argument(argument));
            }
            quote(&line)
        };
        let race_of_revisions = |explanation: &str, build: &str, program: &str| Step {
            explanation: format!("{WHY_RACE} {explanation}"),
            command: format!(
                "{SUITE_NAME} race --rev HEAD --rev . --build {} --run {}",
                quote(build),
                run(program)
            ),
        };

        if let Some(BuildRecipe { build, program: built_program, .. }) = profiled.recipe {
            let explanation = "After you have made one, this times your working tree against your last commit. Add \
                any features or options that you built the program with:";
            let race = race_of_revisions(explanation, build, built_program.as_deref().unwrap_or(program));
            return Self { preparation: None, race };
        }

        // A copy of the program keeps the old code only if that code is in the program, and not in one of its libraries
        // or in another program that it starts.
        let file_name = program.rsplit_once('/').map(|(_, name)| name);
        if file_name.is_none() || file_name != profiled.busiest_file {
            let explanation = "In a git repository, this times your working tree against your last commit, once your \
                build command replaces BUILD:";
            return Self { preparation: None, race: race_of_revisions(explanation, "BUILD", program) };
        }
        let copy = format!("{program}{COPY_SUFFIX}");
        Self {
            preparation: Some(Step {
                explanation: format!("{WHY_RACE} Before you make one, keep a copy of the program:"),
                command: format!("cp {} {}", quote(program), quote(&copy)),
            }),
            race: Step {
                explanation: "Then build the changed program, and race the two:".into(),
                command: format!("{SUITE_NAME} race --run {} --run {}", run(&copy), run(program)),
            },
        }
    }

    pub fn command(&self) -> &str {
        &self.race.command
    }

    pub fn preparation(&self) -> Option<&str> {
        self.preparation.as_ref().map(|step| step.command.as_str())
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.preparation.iter().chain([&self.race])
    }

    pub fn text(&self) -> String {
        let as_text = |step: &Step| {
            format!("{}\n  {}", wrap("", &step.explanation), replace_control_codes(&step.command))
        };
        self.steps().map(as_text).join("\n")
    }

    pub fn add_section(&self, page: &mut Document) {
        page.section("Race", "Test a change");
        for step in self.steps() {
            page.paragraph(&step.explanation);
            page.code_block(&step.command);
        }
    }
}

/// Quotes a word for a shell. No shell can pass on a NUL, and only a damaged record has one, so that is left out.
fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).expect("it has no NUL").into()
}

/// Quotes as [`quote`] does, but leaves a flag such as `--sizes=1,2` bare, as people write it. shlex would quote it
/// for its `=` and its `,`.
fn quote_argument(word: &str) -> String {
    let without_separators = word.replace(['=', ','], "");
    let is_plain_flag = word.starts_with('-') && quote(&without_separators) == without_separators;
    if is_plain_flag { word.into() } else { quote(word) }
}
