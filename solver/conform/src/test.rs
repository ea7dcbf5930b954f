//! One test: a module whose entry takes three buffers and a number, and who compiles what of it.

use lanelaw_spec::ir::{Function, Module};
use lanelaw_spec::types::{Element, Type};

use crate::suite::Call;

/// The entry of a generated test. Every entry has its parameters.
pub const ENTRY: &str = "kernel";
pub const PARAMETERS: &str = "ptr %out, ptr %a, ptr %b, i32 %n";

/// What a compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Ir,
    C,
}

impl Language {
    pub(crate) fn extension(self) -> &'static str {
        if self == Language::C { "c" } else { "ll" }
    }

    pub(crate) fn comment(self) -> &'static str {
        if self == Language::C { "//" } else { ";" }
    }
}

#[derive(Clone, Debug)]
pub struct Test {
    /// The row and the column of the matrix, and what tells it from the others there.
    pub row: String,
    pub column: String,
    pub case: String,
    /// The whole of it, which the interpreter runs.
    pub text: String,
    pub entry: String,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Systematic,
    Random,
    /// It may have any symbols, and so shares a file with no other.
    User,
    /// The compiler gets one side, and lanelaw the other.
    Call(Call),
}

impl Test {
    /// A systematic test, from the instructions of its entry.
    pub fn new(row: impl Into<String>, column: impl ToString, case: impl ToString, body: &str) -> Test {
        let line = |line: &str| format!("{}{}\n", if line.ends_with(':') { "" } else { "  " }, line.trim());
        let body: String = body.lines().filter(|line| !line.trim().is_empty()).map(line).collect();
        let text = format!("define void @{ENTRY}({PARAMETERS}) {{\nentry:\n{body}  ret void\n}}\n");
        Test {
            row: row.into(),
            column: column.to_string(),
            case: case.to_string(),
            text,
            entry: ENTRY.into(),
            origin: Origin::Systematic,
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.row, self.case)
    }

    /// For a test that has a file to itself, the name of its entry; and for any other, the one that it gets as this
    /// member of a batch.
    pub fn symbol(&self, number: usize) -> String {
        if matches!(self.origin, Origin::User) { self.entry.clone() } else { format!("{ENTRY}{number}") }
    }

    /// One of its sides, as this member of a batch.
    fn numbered(&self, side: &str, number: usize) -> String {
        let names = [ENTRY, "callee"].into_iter().filter(|_| !matches!(self.origin, Origin::User));
        let numbered =
            names.fold(side.to_owned(), |text, name| text.replace(&format!("{name}("), &format!("{name}{number}(")));
        if matches!(self.origin, Origin::Call(_)) {
            numbered.replace("Type", &format!("Type{number}_"))
        } else {
            numbered
        }
    }
}

/// The file that the compiler is given for a batch of one origin, and the module that lanelaw lowers beside it.
pub fn sides<'t>(tests: impl IntoIterator<Item = &'t Test>, language: Language) -> (String, Option<String>) {
    let (mut theirs, mut ours) = (String::new(), None);
    for (number, test) in tests.into_iter().enumerate() {
        let Origin::Call(call) = &test.origin else {
            theirs += &test.numbered(&test.text, number);
            continue;
        };
        theirs.extend([
            if number == 0 { Call::prelude(language) } else { "" },
            &test.numbered(&call.theirs(language), number),
        ]);
        ours.get_or_insert_with(|| String::from(Call::prelude(Language::Ir)))
            .push_str(&test.numbered(&call.ours(), number));
    }
    (theirs, ours)
}

/// The instructions of a module, terminators among them.
pub fn size(module: &Module) -> usize {
    let blocks = |function: &Function| {
        function
            .body
            .iter()
            .flatten()
            .flat_map(|body| &body.blocks)
            .map(|block| block.instructions.len() + 1)
            .sum::<usize>()
    };
    module.functions.iter().map(blocks).sum()
}

/// The type that a value goes through in memory, where bits that do not fill a byte would leave the rest open.
pub fn in_memory(ty: &Type) -> Type {
    if let Some(Element::Int(bits)) = ty.element() {
        ty.with_element(Element::Int(bits.next_power_of_two().max(8)))
    } else {
        ty.clone()
    }
}
