//! Reads a dump that has a line for each instruction: <https://valgrind.org/docs/manual/cl-format.html>.

use std::collections::HashMap;
use std::str::Lines;

/// Callgrind's name for a file that it doesn't know. An address in such an object is the process's own,
/// and any other is the file's.
pub const UNKNOWN: &str = "???";

/// What ends the header of a dump with `--dump-instr=yes --branch-sim=yes`.
const COLUMNS: &str = "\npositions: instr line\nevents: Ir Bc Bcm Bi Bim\n";

pub struct Dump<'a> {
    /// The program with its arguments.
    pub command: &'a str,
    /// Whether it goes back to the start of the program, and not only to an earlier dump.
    pub is_from_start: bool,
    body: &'a str,
}

#[derive(Default)]
pub struct Function<'a> {
    pub object: &'a str,
    /// Its address, if it has no symbol.
    pub name: &'a str,
    /// One instruction may come up several times.
    pub steps: Vec<Step<'a>>,
    /// A jump to the start of a symbol, or into another object, is one too.
    pub calls: Vec<Call<'a>>,
    pub jumps: Vec<Jump>,
}

pub struct Step<'a> {
    pub address: u64,
    pub file: &'a str,
    /// 0 if it isn't known.
    pub line: u64,
    pub executed: u64,
    pub indirect_branches: u64,
    /// Those that went elsewhere than the last one that shared their place in a table of 512.
    pub missed: u64,
}

pub struct Call<'a> {
    pub from: u64,
    pub to: u64,
    pub object: &'a str,
    pub name: &'a str,
    /// 0 for a call that began before an earlier dump.
    pub count: u64,
    /// With those of all that the callee calls.
    pub instructions: u64,
}

pub struct Jump {
    pub from: u64,
    pub to: u64,
    pub count: u64,
}

impl<'a> Dump<'a> {
    /// `None` if callgrind didn't finish it.
    pub fn parse(text: &'a str) -> Option<Self> {
        // The header quotes the arguments, which may look like any part of a dump.
        let (header, body) = text.rsplit_once(COLUMNS)?;
        let (body, _) = body.rsplit_once("\ntotals: ")?;
        let (header, description) = header.rsplit_once("\npart: ")?;
        let command = header.split_once("\ncmd: ")?.1.trim_start();
        Some(Self { command, is_from_start: description.contains("Basic block 0 - "), body })
    }

    /// The files whose code ran, or was called.
    pub fn objects(&self) -> impl Iterator<Item = &'a str> {
        let named = self.body.split("ob=(").skip(1).filter_map(|rest| rest.lines().next()?.split_once(") "));
        named.map(|(_, path)| path).filter(|&path| path != UNKNOWN)
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        let [objects, files, functions] = [(); 3].map(|()| Names::default());
        let (object, file, lines) = (UNKNOWN, UNKNOWN, self.body.lines());
        Reader {
            lines,
            objects,
            files,
            functions,
            object,
            file,
            last: [0; 2],
            callee: Callee::default(),
            open: None,
        }
    }
}

/// A name is spelt out once, as `(7) name`, and is `(7)` from then on.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, &'a str>);

impl<'a> Names<'a> {
    fn read(&mut self, text: &'a str) -> &'a str {
        match text.split_once(')') {
            Some((id, name)) => self.0.entry(id).or_insert(name.strip_prefix(' ').unwrap_or(UNKNOWN)),
            None => text,
        }
    }
}

#[derive(Default)]
struct Callee<'a> {
    /// Named ahead of the function, and only where it isn't the caller's.
    next_object: Option<&'a str>,
    object: &'a str,
    name: &'a str,
}

struct Reader<'a> {
    lines: Lines<'a>,
    objects: Names<'a>,
    files: Names<'a>,
    functions: Names<'a>,
    object: &'a str,
    file: &'a str,
    /// The address and the line that the next may be relative to.
    last: [u64; 2],
    callee: Callee<'a>,
    open: Option<Function<'a>>,
}

impl<'a> Iterator for Reader<'a> {
    type Item = Function<'a>;

    fn next(&mut self) -> Option<Function<'a>> {
        while let Some(line) = self.lines.next() {
            if let Some(name) = line.strip_prefix("fn=") {
                let next =
                    Function { object: self.object, name: self.functions.read(name), ..Function::default() };
                if let Some(finished) = self.open.replace(next) {
                    return Some(finished);
                }
            } else {
                self.read(line);
            }
        }
        self.open.take()
    }
}

impl<'a> Reader<'a> {
    /// `None` for a line that says nothing that we use.
    fn read(&mut self, line: &'a str) -> Option<()> {
        if !line.starts_with(|first: char| first.is_ascii_lowercase()) {
            let ([address, line], [executed, _, _, indirect_branches, missed]) = self.costs(line)?;
            self.last = [address, line];
            let step = Step { address, file: self.file, line, executed, indirect_branches, missed };
            self.open.as_mut()?.steps.push(step);
            return Some(());
        }
        match line.split_once('=')? {
            ("ob", name) => self.object = self.objects.read(name),
            ("fl" | "fi" | "fe", name) => self.file = self.files.read(name),
            ("cob", name) => self.callee.next_object = Some(self.objects.read(name)),
            ("cfn", name) => {
                self.callee.object = self.callee.next_object.take().unwrap_or(self.object);
                self.callee.name = self.functions.read(name);
            }
            ("cfi" | "cfl" | "jfi", name) => _ = self.files.read(name),
            ("jfn", name) => _ = self.functions.read(name),
            ("calls", edge) => {
                let (Jump { from, to, count }, instructions) = self.edge(edge)?;
                let Callee { object, name, .. } = self.callee;
                self.open.as_mut()?.calls.push(Call { from, to, object, name, count, instructions });
            }
            ("jump" | "jcnd", edge) => {
                let (jump, _) = self.edge(edge)?;
                self.open.as_mut()?.jumps.push(jump);
            }
            _ => {}
        }
        Some(())
    }

    /// A count and a target, and on the next line, the source and the instructions that it led to.
    fn edge(&mut self, text: &str) -> Option<(Jump, u64)> {
        let source = self.lines.next()?;
        let ([from, _], [instructions, ..]) = self.costs(source)?;
        let (counts, target) = text.split_once(' ')?;
        let ([to, _], _) = self.costs(target)?;
        Some((Jump { from, to, count: counts.split('/').next()?.parse().ok()? }, instructions))
    }

    /// The position and the events, of which the zeros at the end are left out.
    fn costs(&self, line: &str) -> Option<([u64; 2], [u64; 5])> {
        let mut words = line.split_ascii_whitespace();
        let position = [position(words.next()?, self.last[0])?, position(words.next()?, self.last[1])?];
        let mut events = [0; 5];
        for (event, word) in events.iter_mut().zip(words) {
            *event = word.parse().ok()?;
        }
        Some((position, events))
    }
}

fn position(word: &str, last: u64) -> Option<u64> {
    match word.as_bytes() {
        b"*" => Some(last),
        [b'+' | b'-', ..] => Some(last.wrapping_add_signed(word.parse().ok()?)),
        [b'0', b'x', ..] => u64::from_str_radix(&word[2..], 16).ok(),
        _ => word.parse().ok(),
    }
}

/// A whole dump with these lines.
#[cfg(any(test, feature = "testing"))]
pub fn dump_of(command: &str, lines: &[&str]) -> String {
    let description = "part: 1\ndesc: Timerange: Basic block 0 - 9";
    format!("version: 1\ncmd:  {command}\n{description}\n{COLUMNS}{}\n\ntotals: 9\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn names_and_positions_are_expanded() {
        let text = dump_of(
            "app",
            &[
                "ob=(1) /my app\nfl=(1) a.c\nfn=(1) main\n0x100 7 10 0 0 10 4",
                "cob=(2) /libc.so\ncfi=(2) b.c\ncfn=(2) f(int)\ncalls=6 0x900 3\n* * 60 1",
                "cfn=(3) g\ncalls=4 +32 -2\n* * 8",
                "fi=(2)\n+4 +1 10 10\njcnd=9/10 -4 -1\n* *",
                "fl=(1)\nfn=(3)\n+28 5 4\nob=(2)\nfn=(2)\n0x900 3 6",
            ],
        );
        let dump = Dump::parse(&text).unwrap();
        assert_eq!(dump.objects().collect_vec(), ["/my app", "/libc.so"]);
        let (main, g, f) = dump.functions().collect_tuple().unwrap();
        assert_eq!([(g.object, g.name), (f.object, f.name)], [("/my app", "g"), ("/libc.so", "f(int)")]);
        let steps =
            main.steps.iter().chain(&g.steps).map(|step| (step.address, step.file, step.line, step.missed));
        assert_eq!(steps.collect_vec(), [(0x100, "a.c", 7, 4), (0x104, "b.c", 8, 0), (0x120, "a.c", 5, 0)]);
        let calls =
            main.calls.iter().map(|call| (call.from, call.to, call.object, call.count, call.instructions));
        assert_eq!(calls.collect_vec(), [(0x100, 0x900, "/libc.so", 6, 60), (0x100, 0x120, "/my app", 4, 8)]);
        assert_eq!((main.jumps[0].from, main.jumps[0].to, main.jumps[0].count), (0x104, 0x100, 9));
    }

    #[test]
    fn arguments_are_never_read_as_costs_and_half_a_dump_is_none() {
        let arguments = dump_of("inner", &["fn=(1) forged\n0x1 1 999"]);
        let text = dump_of(&format!("app {arguments}"), &["fn=(1) main\n0x1 1 5"]);
        assert_eq!(Dump::parse(&text).unwrap().functions().map(|each| each.name).collect_vec(), ["main"]);
        assert!(Dump::parse(&text[..text.len() - 12]).is_none());
    }
}
