//! Cuts the templates of a target's syntax into pieces, once for each instruction that is printed.

use std::ops::Range;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;

use super::NAMED;
use super::text::{Snippet, Text};

pub(super) enum Part<'a> {
    /// A line starts.
    Margin,
    Text(&'a str),
    /// With its name and its letter.
    Field(&'a str, Option<char>),
}

/// Visits the parts of a template. Its last line is ended too.
pub(super) fn parts<'a>(template: &'a str, mut visit: impl FnMut(Part<'a>)) {
    let (mut rest, mut is_new_line) = (template, true);
    while !rest.is_empty() {
        if std::mem::take(&mut is_new_line) {
            visit(Part::Margin);
        }
        let (plain, special) = cut(rest, |byte| matches!(byte, b'{' | b'\\' | b'\n'));
        visit(Part::Text(plain));
        rest = match special.as_bytes() {
            [] => "",
            [b'{', ..] => {
                let (field, after) = cut(&special[1..], |byte| byte == b'}');
                let (name, letter) = cut(field, |byte| byte == b':');
                visit(Part::Field(name, letter.as_bytes().get(1).copied().map(char::from)));
                &after[1..]
            }
            bytes => {
                let length = 1 + usize::from(bytes.starts_with(b"\\{"));
                visit(Part::Text(&special[length - 1..length]));
                is_new_line = bytes[0] == b'\n';
                &special[length..]
            }
        };
    }
    if !is_new_line {
        visit(Part::Text("\n"));
    }
}

/// The text before the first byte that is wanted, and the rest.
pub(super) fn cut(text: &str, is_wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(is_wanted).unwrap_or(text.len()))
}

/// A field, and the text after it.
pub(super) struct Piece {
    pub field: Field,
    pub text: Snippet,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Field {
    /// The text before was too long for one piece.
    Nothing,
    Margin,
    Label,
    Output(Spelling),
    /// With the spelling that it has if it is a register.
    Input(usize, Spelling),
}

/// How the registers of one class are written under one letter.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    class: ClassId,
    pub letter: Option<char>,
    /// Where its first unit is in [`Registers::spelled`].
    first: usize,
}

/// The registers of one target, as far as they have been printed.
#[derive(Default)]
pub(super) struct Registers {
    spellings: Vec<Spelling>,
    spelled: Vec<Option<Snippet>>,
}

impl Registers {
    pub fn spelling(&mut self, target: &Target, class: ClassId, letter: Option<char>) -> Spelling {
        self.spellings.iter().find(|known| (known.class, known.letter) == (class, letter)).copied().unwrap_or_else(
            || {
                let spelling = Spelling { class, letter, first: self.spelled.len() };
                self.spelled.resize(spelling.first + target[class].names.len(), None);
                self.spellings.push(spelling);
                spelling
            },
        )
    }

    #[inline(always)]
    pub fn print(&mut self, text: &mut Text, target: &Target, spelling: &Spelling, register: Register) {
        match &self.spelled[spelling.first + usize::from(register.unit)] {
            Some(snippet) => text.snippet(snippet),
            None => self.print_first(text, target, spelling, register.unit),
        }
    }

    #[cold]
    fn print_first(&mut self, text: &mut Text, target: &Target, spelling: &Spelling, unit: u8) {
        let name = &target[spelling.class].names[usize::from(unit)];
        let spelled = text.write(|text| (target.frame.syntax.register)(text, name, unit, spelling.letter));
        self.spelled[spelling.first + usize::from(unit)] = Snippet::new(spelled.as_bytes());
    }
}

/// The instructions of one target, as far as they have been printed.
pub(super) struct Templates<'a> {
    pieces: Vec<Piece>,
    /// By instruction, where the pieces of its own syntax are.
    usual: Vec<Option<Range<u32>>>,
    /// The same for the forms that it takes in packets.
    forms: FxHashMap<(InstructionId, &'a str), Option<Range<u32>>>,
}

impl<'a> Templates<'a> {
    pub fn new(target: &Target) -> Templates<'a> {
        Templates { pieces: Vec::new(), usual: vec![None; target.instructions.len()], forms: FxHashMap::default() }
    }

    /// The first is a margin. `form` takes the place of the instruction's own syntax.
    #[inline(always)]
    pub fn pieces(
        &mut self,
        target: &Target,
        registers: &mut Registers,
        id: InstructionId,
        form: Option<&'a str>,
    ) -> &[Piece] {
        let known = match form {
            None => &mut self.usual[id.index()],
            Some(form) => self.forms.entry((id, form)).or_default(),
        };
        let range = known.get_or_insert_with(|| add_pieces(&mut self.pieces, target, registers, id, form));
        &self.pieces[range.start as usize..range.end as usize]
    }
}

#[cold]
fn add_pieces(
    pieces: &mut Vec<Piece>,
    target: &Target,
    registers: &mut Registers,
    id: InstructionId,
    form: Option<&str>,
) -> Range<u32> {
    let (instruction, mut fields) = (&target[id], Vec::<(Field, String)>::new());
    parts(form.unwrap_or(&instruction.syntax), |part| {
        let field = match part {
            Part::Text(text) => return fields.last_mut().expect("a margin comes first").1.push_str(text),
            Part::Margin => Field::Margin,
            Part::Field("label", _) => Field::Label,
            Part::Field("out", letter) => {
                Field::Output(registers.spelling(target, instruction.output.expect(NAMED).class, letter))
            }
            Part::Field(index, letter) => {
                let index: usize = index.parse().expect(NAMED);
                let class = instruction.inputs[index].class().unwrap_or(target.frame.word);
                Field::Input(index, registers.spelling(target, class, letter))
            }
        };
        fields.push((field, String::new()));
    });
    let start = pieces.len() as u32;
    for (field, text) in fields {
        let mut snippets = text.as_bytes().chunks(Snippet::BYTES).filter_map(Snippet::new);
        pieces.push(Piece { field, text: snippets.next().unwrap_or_default() });
        pieces.extend(snippets.map(|text| Piece { field: Field::Nothing, text }));
    }
    start..pieces.len() as u32
}
