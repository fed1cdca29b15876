//! Parses a callgrind dump that has a line for each instruction.
//!
//! The format is described at <https://valgrind.org/docs/manual/cl-format.html>. After a header, the body is a
//! sequence of lines such as these:
//!
//! ```text
//! ob=(1) /usr/bin/app     The following code is in this object file,
//! fl=(1) a.c              from this source file,
//! fn=(1) main             in this function.
//! 0x100 7 10 0 0 10 4     A cost line: an address, a source line, and a count for each event.
//! cfn=(2) f               The next call is to this function.
//! calls=6 0x900 3         It was made 6 times, to this address and source line.
//! * * 60                  It was made from here, and cost this much in all.
//! ```
//!
//! The format is compressed in three ways, so the body can only be read in order. A name is spelt out once, with a
//! number in brackets that stands for it from then on. An address or a source line may be relative to the last cost
//! line's, as `+4`, `-4`, or `*` for the same. And any zeros at the end of a cost line are left out.

use std::collections::HashMap;
use std::str::Lines;

/// Callgrind's name for a file that it doesn't know. An address in an unknown object file is an address in the
/// process. In any other object, it is an address in the file.
pub const UNKNOWN_FILE: &str = "???";

/// The lines that end the header of a dump made with `--dump-instr=yes --branch-sim=yes`.
///
/// They name the columns of a cost line. The events are instructions, conditional branches and their mispredictions,
/// and indirect branches and their mispredictions.
const END_OF_HEADER: &str = "\npositions: instr line\nevents: Ir Bc Bcm Bi Bim\n";
const EVENT_COUNT: usize = 5;

/// A complete dump, whose body is parsed on request.
pub struct CallgrindDump<'a> {
    /// The program that was run, with its arguments.
    pub command: &'a str,
    /// Whether the counts go back to the start of the program, and not only to an earlier dump.
    pub is_from_start: bool,
    body: &'a str,
}

/// The costs that a dump gives under one `fn=` line.
#[derive(Default)]
pub struct DumpedFunction<'a> {
    /// The path of the executable or shared library that holds the function.
    pub object: &'a str,
    /// The function's name, or its address if it has no symbol.
    pub name: &'a str,
    /// The costs of the function's instructions. One instruction may come up several times.
    pub costs: Vec<InstructionCost<'a>>,
    /// The calls that the function made. A jump to the start of a symbol, or into another object, counts as one.
    pub calls: Vec<DumpedCall<'a>>,
    /// The function's other jumps, if callgrind ran with `--collect-jumps=yes`.
    pub jumps: Vec<DumpedJump>,
}

/// What one cost line says about one instruction.
pub struct InstructionCost<'a> {
    pub address: u64,
    /// The source file that the instruction was compiled from.
    pub file: &'a str,
    /// The line in that file, or 0 if it isn't known.
    pub line: u64,
    /// The number of times that the instruction executed.
    pub executed: u64,
    pub indirect_branches: u64,
    /// The indirect branches that callgrind's predictor got wrong. That is a table of 512 entries, each of which
    /// predicts the target of the last branch that used it.
    pub mispredicted: u64,
}

/// All the calls from one instruction to one function.
pub struct DumpedCall<'a> {
    /// The address of the calling instruction.
    pub from: u64,
    /// The address that was called.
    pub to: u64,
    /// The object file that holds the callee.
    pub object: &'a str,
    /// The callee's name.
    pub name: &'a str,
    /// The number of calls. It is 0 for a call that began before an earlier dump.
    pub count: u64,
    /// The instructions that the calls executed, including those of everything that the callee called.
    pub instructions: u64,
}

/// All the jumps that were taken from one address to another.
pub struct DumpedJump {
    pub from: u64,
    pub to: u64,
    pub count: u64,
}

impl<'a> CallgrindDump<'a> {
    /// Finds the header and the body of a dump. Returns `None` if callgrind didn't finish writing it.
    pub fn parse(text: &'a str) -> Option<Self> {
        // The header quotes the program's arguments, which may look like any part of a dump. So everything after
        // them is searched for from the end.
        let (header, rest) = text.rsplit_once(END_OF_HEADER)?;
        let (body, _totals) = rest.rsplit_once("\ntotals: ")?;
        let (up_to_command, description) = header.rsplit_once("\npart: ")?;
        let (_, command) = up_to_command.split_once("\ncmd: ")?;

        // The description gives the range of time that the dump covers, counted in basic blocks.
        let is_from_start = description.contains("Basic block 0 - ");
        Some(Self { command: command.trim_start(), is_from_start, body })
    }

    /// Returns the paths of the object files whose code ran or was called, without parsing the whole body.
    pub fn objects(&self) -> impl Iterator<Item = &'a str> {
        // This finds the `cob=` lines too. Only the first mention of an object has a path after its number.
        let mentions = self.body.split("ob=(").skip(1);
        mentions.filter_map(|mention| {
            let (_number, path) = mention.lines().next()?.split_once(") ")?;
            if path == UNKNOWN_FILE { None } else { Some(path) }
        })
    }

    /// Parses the body, one function at a time.
    pub fn functions(&self) -> impl Iterator<Item = DumpedFunction<'a>> {
        BodyParser {
            lines: self.body.lines(),
            object_names: NameTable::default(),
            file_names: NameTable::default(),
            function_names: NameTable::default(),
            current_object: UNKNOWN_FILE,
            current_file: UNKNOWN_FILE,
            current_function: None,
            last_position: CostPosition::default(),
            callee: NextCallee::default(),
        }
    }
}

/// Expands compressed names. A name is spelt out once, as `(7) name`, and is just `(7)` from then on.
#[derive(Default)]
struct NameTable<'a> {
    by_number: HashMap<&'a str, &'a str>,
}

impl<'a> NameTable<'a> {
    /// Returns the name that `text` spells out or refers to, and remembers it if it is new.
    fn resolve(&mut self, text: &'a str) -> &'a str {
        let Some((number, rest)) = text.split_once(')') else { return text };
        let name_if_new = rest.strip_prefix(' ').unwrap_or(UNKNOWN_FILE);
        self.by_number.entry(number).or_insert(name_if_new)
    }
}

/// The first two columns of a cost line.
#[derive(Clone, Copy, Default)]
struct CostPosition {
    address: u64,
    source_line: u64,
}

/// The columns of a cost line that we use.
struct CostLine {
    position: CostPosition,
    instructions: u64,
    indirect_branches: u64,
    mispredicted_indirect_branches: u64,
}

/// The function that the next `calls=` line refers to.
#[derive(Default)]
struct NextCallee<'a> {
    /// The object from a `cob=` line that is still waiting for its `cfn=` line. Callgrind writes one only if the callee
    /// is in a different object from the caller.
    pending_object: Option<&'a str>,
    object: &'a str,
    name: &'a str,
}

/// Reads a dump's body line by line, and yields each function once its last line has been read.
struct BodyParser<'a> {
    lines: Lines<'a>,
    object_names: NameTable<'a>,
    file_names: NameTable<'a>,
    function_names: NameTable<'a>,
    current_object: &'a str,
    current_file: &'a str,
    current_function: Option<DumpedFunction<'a>>,
    /// The position that the next one may be relative to. The lines of calls and jumps don't change it.
    last_position: CostPosition,
    callee: NextCallee<'a>,
}

impl<'a> Iterator for BodyParser<'a> {
    type Item = DumpedFunction<'a>;

    fn next(&mut self) -> Option<DumpedFunction<'a>> {
        while let Some(line) = self.lines.next() {
            if let Some(name) = line.strip_prefix("fn=") {
                let name = self.function_names.resolve(name);
                let next = DumpedFunction { object: self.current_object, name, ..DumpedFunction::default() };
                if let Some(finished) = self.current_function.replace(next) {
                    return Some(finished);
                }
            } else if !line.starts_with(|first: char| first.is_ascii_lowercase()) {
                self.read_cost_line(line);
            } else if let Some((key, value)) = line.split_once('=') {
                self.read_keyed_line(key, value);
            }
        }
        self.current_function.take()
    }
}

impl<'a> BodyParser<'a> {
    /// Adds the cost of one instruction to the current function. A blank or malformed line is ignored.
    fn read_cost_line(&mut self, line: &str) {
        let Some(cost) = self.parse_cost_line(line) else { return };
        self.last_position = cost.position;
        if let Some(function) = &mut self.current_function {
            function.costs.push(InstructionCost {
                address: cost.position.address,
                file: self.current_file,
                line: cost.position.source_line,
                executed: cost.instructions,
                indirect_branches: cost.indirect_branches,
                mispredicted: cost.mispredicted_indirect_branches,
            });
        }
    }

    /// Reads a line of the form `key=value`, other than `fn=`. An unknown key is ignored.
    fn read_keyed_line(&mut self, key: &str, value: &'a str) {
        match key {
            "ob" => self.current_object = self.object_names.resolve(value),
            // `fi` and `fe` change the source file within a function, for inlined code.
            "fl" | "fi" | "fe" => self.current_file = self.file_names.resolve(value),
            "cob" => self.callee.pending_object = Some(self.object_names.resolve(value)),
            "cfn" => {
                self.callee.object = self.callee.pending_object.take().unwrap_or(self.current_object);
                self.callee.name = self.function_names.resolve(value);
            }
            // We don't use these names of a target's file or function, but later lines may refer to their numbers.
            "cfi" | "cfl" | "jfi" => {
                self.file_names.resolve(value);
            }
            "jfn" => {
                self.function_names.resolve(value);
            }
            "calls" => {
                if let Some((DumpedJump { from, to, count }, instructions)) = self.read_branch(value)
                    && let Some(function) = &mut self.current_function
                {
                    let NextCallee { object, name, .. } = self.callee;
                    function.calls.push(DumpedCall { from, to, object, name, count, instructions });
                }
            }
            "jump" | "jcnd" => {
                if let Some((jump, _)) = self.read_branch(value)
                    && let Some(function) = &mut self.current_function
                {
                    function.jumps.push(jump);
                }
            }
            _ => {}
        }
    }

    /// Reads a call or a jump, which takes two lines, and returns it with the instructions that it led to.
    ///
    /// `count_and_target` is the value on the first line. The second is a cost line for the branching instruction.
    fn read_branch(&mut self, count_and_target: &str) -> Option<(DumpedJump, u64)> {
        let second_line = self.lines.next()?;
        let source = self.parse_cost_line(second_line)?;
        let (counts, target) = count_and_target.split_once(' ')?;
        let target = self.parse_cost_line(target)?;

        // A conditional jump has two counts, as `taken/executed`.
        let count = counts.split('/').next()?.parse().ok()?;
        let branch = DumpedJump { from: source.position.address, to: target.position.address, count };
        Some((branch, source.instructions))
    }

    /// Parses a position and the counts that follow it. Counts that are left out are 0.
    fn parse_cost_line(&self, line: &str) -> Option<CostLine> {
        let mut words = line.split_ascii_whitespace();
        let address = parse_position(words.next()?, self.last_position.address)?;
        let source_line = parse_position(words.next()?, self.last_position.source_line)?;

        let mut counts = [0; EVENT_COUNT];
        for (count, word) in counts.iter_mut().zip(words) {
            *count = word.parse().ok()?;
        }
        let [instructions, _, _, indirect_branches, mispredicted_indirect_branches] = counts;
        Some(CostLine {
            position: CostPosition { address, source_line },
            instructions,
            indirect_branches,
            mispredicted_indirect_branches,
        })
    }
}

/// Parses an address or a line number, which may be in hexadecimal, in decimal, or relative to the `last` one.
fn parse_position(word: &str, last: u64) -> Option<u64> {
    match word.as_bytes() {
        b"*" => Some(last),
        [b'+' | b'-', ..] => Some(last.wrapping_add_signed(word.parse().ok()?)),
        [b'0', b'x', ..] => u64::from_str_radix(&word[2..], 16).ok(),
        _ => word.parse().ok(),
    }
}

/// Returns the text of a complete dump of `command`, whose body has these lines.
#[cfg(any(test, feature = "testing"))]
pub fn fake_dump(command: &str, lines: &[&str]) -> String {
    let description = "part: 1\ndesc: Timerange: Basic block 0 - 9";
    format!("version: 1\ncmd:  {command}\n{description}\n{END_OF_HEADER}{}\n\ntotals: 9\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn compressed_names_and_relative_positions_are_expanded() {
        let text = fake_dump(
            "app",
            &[
                "ob=(1) /my app\nfl=(1) a.c\nfn=(1) main\n0x100 7 10 0 0 10 4",
                "cob=(2) /libc.so\ncfi=(2) b.c\ncfn=(2) f(int)\ncalls=6 0x900 3\n* * 60 1",
                "cfn=(3) g\ncalls=4 +32 -2\n* * 8",
                "fi=(2)\n+4 +1 10 10\njcnd=9/10 -4 -1\n* *",
                "fl=(1)\nfn=(3)\n+28 5 4\nob=(2)\nfn=(2)\n0x900 3 6",
            ],
        );
        let dump = CallgrindDump::parse(&text).unwrap();
        assert_eq!(dump.objects().collect_vec(), ["/my app", "/libc.so"]);

        let (main, g, f) = dump.functions().collect_tuple().unwrap();
        assert_eq!((g.object, g.name), ("/my app", "g"));
        assert_eq!((f.object, f.name), ("/libc.so", "f(int)"));

        let costs = main
            .costs
            .iter()
            .chain(&g.costs)
            .map(|cost| (cost.address, cost.file, cost.line, cost.mispredicted));
        assert_eq!(costs.collect_vec(), [(0x100, "a.c", 7, 4), (0x104, "b.c", 8, 0), (0x120, "a.c", 5, 0)]);

        let calls =
            main.calls.iter().map(|call| (call.from, call.to, call.object, call.count, call.instructions));
        assert_eq!(calls.collect_vec(), [(0x100, 0x900, "/libc.so", 6, 60), (0x100, 0x120, "/my app", 4, 8)]);

        let jump = &main.jumps[0];
        assert_eq!((jump.from, jump.to, jump.count), (0x104, 0x100, 9));
    }

    #[test]
    fn arguments_are_never_read_as_costs_and_an_unfinished_dump_is_refused() {
        let arguments = fake_dump("inner", &["fn=(1) forged\n0x1 1 999"]);
        let text = fake_dump(&format!("app {arguments}"), &["fn=(1) main\n0x1 1 5"]);

        let names =
            CallgrindDump::parse(&text).unwrap().functions().map(|function| function.name).collect_vec();
        assert_eq!(names, ["main"]);

        let without_totals = &text[..text.len() - 12];
        assert!(CallgrindDump::parse(without_totals).is_none());
    }
}
