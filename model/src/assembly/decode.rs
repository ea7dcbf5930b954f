//! Finds the instructions whose templates spell some statements.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::template::{Line, Piece, after, is_word, lines, number, symbol};
use super::{Address, Content, Linked, Operand, Reading, Statement, Step, Timing};
use crate::instruction::{Constraint, Input, Instruction, InstructionId};
use crate::register::{ClassId, ClassKind, Register};
use crate::target::Target;

/// Each with its first unit.
type Spellings = Vec<(String, u8)>;

type MakeStep = fn(String, Register) -> Step;

pub struct Decoder<'t> {
    target: &'t Target,
    /// By the longest word of the first line, or else by nothing.
    forms: FxHashMap<&'t str, Vec<Form<'t>>>,
    /// Of the registers of each class, under each letter.
    spellings: FxHashMap<(ClassId, Option<char>), Spellings>,
}

struct Form<'t> {
    lines: Vec<Line<'t>>,
    meaning: Meaning,
}

#[derive(Clone, Copy)]
enum Meaning {
    Instruction(InstructionId, Timing),
    Other(fn(String, Register) -> Step),
}

/// The fields that have been matched. The output is last.
struct Bound {
    operands: Vec<Option<Operand>>,
    label: Option<String>,
}

impl<'t> Decoder<'t> {
    pub fn new(target: &'t Target) -> Decoder<'t> {
        let syntax = &target.frame.syntax;
        let others: [(&str, MakeStep); 14] = [
            (syntax.jump, |label, _| Step::Jump(label)),
            (syntax.call.local, |label, _| Step::Call(label)),
            (syntax.call.global, |label, _| Step::Call(label)),
            (syntax.call_indirect, |_, register| Step::CallIndirect(register)),
            (syntax.locate.local, |label, register| Step::Locate(Linked::Whole(label), register)),
            (syntax.locate.global, |label, register| Step::Locate(Linked::Whole(label), register)),
            (syntax.locate_high, |label, register| Step::Locate(Linked::High(label), register)),
            (syntax.ret, |_, _| Step::Return),
            (syntax.trap, |_, _| Step::Trap),
            (syntax.push, |_, register| Step::Push(register)),
            (syntax.pop, |_, register| Step::Pop(register)),
            (target.frame.narrow.map_or("", |_| syntax.narrow), |_, _| Step::Narrow),
            ("return after packet", |_, _| Step::ReturnAfter),
            ("nop", |_, _| Step::Nothing),
        ];
        let mut decoder = Decoder { target, forms: FxHashMap::default(), spellings: FxHashMap::default() };
        others.into_iter().for_each(|(template, step)| decoder.add(template, Meaning::Other(step)));
        for (index, Instruction { syntax, issue, .. }) in target.instructions.iter().enumerate() {
            let early = issue.early.iter().map(|syntax| (syntax, Timing::Early));
            let forwarded = issue.forwarded.iter().map(|form| (&form.syntax, Timing::Forwarded(form.input)));
            for (template, timing) in [(syntax, Timing::Usual)].into_iter().chain(early).chain(forwarded) {
                decoder.add(template, Meaning::Instruction(InstructionId::new(index), timing));
            }
        }
        decoder
    }

    fn add(&mut self, template: &'t str, meaning: Meaning) {
        let (target, lines) = (self.target, lines(template, self.target.frame.packets.is_some()));
        for piece in lines.iter().flat_map(|line| &line.pieces) {
            if let Piece::Field(name, letter) = *piece
                && let Some((_, Input::Register { class, .. })) = field(target, meaning, name)
            {
                self.spellings.entry((class, letter)).or_insert_with(|| spellings(target, class, letter));
            }
        }
        let Some(first) = lines.first() else { return };
        let words =
            first.pieces.iter().filter_map(|piece| if let Piece::Text(text) = *piece { Some(text) } else { None });
        let key = words.filter(|text| text.starts_with(is_word)).rev().max_by_key(|word| word.len());
        self.forms.entry(key.unwrap_or_default()).or_default().push(Form { lines, meaning });
    }

    /// What the first statements do, and how many of them that takes. The longest template wins.
    pub fn decode(&self, statements: &[Statement]) -> Option<(Step, usize)> {
        let Content::Code(text) = &statements.first()?.content else { return None };
        let mut words = Vec::from_iter(text.split(|c| !is_word(c)).chain([""]));
        words.sort_unstable();
        words.dedup();
        let forms = words.into_iter().filter_map(|word| self.forms.get(word)).flatten();
        let found = Vec::from_iter(forms.filter_map(|form| Some((form, self.bind(form, statements)?))));
        let length = found.iter().map(|found| found.0.lines.len()).max()?;

        let (mut readings, mut other) = (Vec::new(), None);
        for (form, Bound { operands, label }) in found.into_iter().filter(|found| found.0.lines.len() == length) {
            match form.meaning {
                Meaning::Instruction(id, timing) => readings.extend(self.complete(id, timing, operands, label)),
                Meaning::Other(step) => {
                    let register = if let Some(Operand::Register(it)) = operands[0] {
                        it
                    } else {
                        self.target.frame.stack.pointer
                    };
                    other = Some(step(label.unwrap_or_default(), register));
                }
            }
        }
        // An assembler may round an offset that it cannot encode.
        let is_extended =
            self.has_extenders() && text.contains(&format!("+{0}{0}", self.target.frame.syntax.immediate));
        readings.retain(|reading| is_extended || self.is_encoded(reading));
        readings.sort_by_key(|reading| {
            let instruction = &self.target[reading.instruction];
            let classes = instruction
                .inputs
                .iter()
                .filter_map(|input| input.class())
                .chain(instruction.output.map(|it| it.class));
            let is_folded = !instruction.inputs.contains(&Input::Address);
            let span = classes.map(|class| self.target[class].span).max();
            (!instruction.rounds_down, is_folded, span, Reverse(instruction.inputs.len()), reading.instruction)
        });
        Some((other.or((!readings.is_empty()).then_some(Step::Run(readings)))?, length))
    }

    /// Whether a doubled sign asks for a word more of the packet, which holds any number.
    fn has_extenders(&self) -> bool {
        self.target.frame.packets.is_some()
    }

    fn is_encoded(&self, reading: &Reading) -> bool {
        reading.inputs.iter().all(|operand| match *operand {
            Operand::Address(Address { index, ref linked, offset, .. }) => {
                let offset = if linked.is_some() { 0 } else { offset };
                (self.target.frame.encodes)(&self.target[reading.instruction], index.map(|index| index.1), offset)
            }
            _ => true,
        })
    }

    fn bind(&self, Form { lines, meaning }: &Form, statements: &[Statement]) -> Option<Bound> {
        let (count, is_member) = match *meaning {
            Meaning::Instruction(id, timing) => (self.target[id].inputs.len(), timing != Timing::Usual),
            Meaning::Other(_) => (1, false),
        };
        // A sequence shares no packet with anything else.
        let is_apart = !statements[0].joins && !statements.get(lines.len())?.joins;
        (lines.len() == 1 || is_member || is_apart).then_some(())?;
        let mut bound = Bound { operands: vec![None; count + 1], label: None };
        for (number, (line, statement)) in lines.iter().zip(statements).enumerate() {
            let Content::Code(text) = &statement.content else { return None };
            (number == 0 || statement.joins == (line.joins || is_member)).then_some(())?;
            let mut text = text.as_str();
            for piece in &line.pieces {
                text = match *piece {
                    Piece::Text(piece) => after(text, piece)?,
                    Piece::Field("label", _) => {
                        let (label, rest) = symbol(text.trim_start())?;
                        (*bound.label.get_or_insert_with(|| label.clone()) == label).then_some(rest)?
                    }
                    Piece::Field(name, letter) => {
                        let (index, input) = field(self.target, *meaning, name)?;
                        let (operand, rest) = self.operand(input, letter, text.trim_start())?;
                        (*bound.operands[index].get_or_insert_with(|| operand.clone()) == operand).then_some(rest)?
                    }
                };
            }
            text.trim().is_empty().then_some(())?;
        }
        Some(bound)
    }

    fn operand<'s>(&self, input: Input, letter: Option<char>, text: &'s str) -> Option<(Operand, &'s str)> {
        let (target, syntax) = (self.target, &self.target.frame.syntax);
        match input {
            Input::Immediate { bits, signed } => {
                let text = text.strip_prefix(syntax.immediate)?;
                let (value, rest) =
                    number(text.strip_prefix(syntax.immediate).filter(|_| self.has_extenders()).unwrap_or(text))?;
                let (half, wraps) = (1 << (bits - 1), bits >= syntax.wrapping_bits);
                let fits = (if signed || wraps { -half } else { 0 }..if signed && !wraps { half } else { 2 * half })
                    .contains(&value);
                return fits.then_some((Operand::Immediate((value & (2 * half - 1)) as u64), rest));
            }
            Input::Register { class, memory, .. } => {
                let named = self.spellings[&(class, letter)].iter().find_map(|(name, unit)| {
                    let rest = after(text, name).filter(|rest| rest.strip_prefix(':').and_then(number).is_none())?;
                    Some((Operand::Register(Register { bank: target[class].bank, unit: *unit }), rest))
                });
                if named.is_some() || memory.is_none() {
                    return named;
                }
            }
            Input::Address => {}
        }
        let (Address { base, index, linked, offset }, rest) = (syntax.read_address)(text, letter)?;
        let word = &target[target.frame.word];
        let register =
            |name: &str| Some(Register { bank: word.bank, unit: word.names.iter().position(|it| it == name)? as u8 });
        let base = base.map_or(Some(None), |name| register(name).map(Some))?;
        let index = index.map_or(Some(None), |(name, scale)| register(name).map(|it| Some((it, scale))))?;
        Some((Operand::Address(Address { base, index, linked, offset }), rest))
    }

    /// Fills in the operands that the text leaves unsaid, unless it breaks a constraint that the meaning counts on.
    fn complete(
        &self,
        id: InstructionId,
        timing: Timing,
        mut operands: Vec<Option<Operand>>,
        label: Option<String>,
    ) -> Option<Reading> {
        let (target, instruction, mut output) = (self.target, &self.target[id], operands.pop()?);
        let agree = |slot: &mut Option<Operand>, operand: Operand| {
            (*slot.get_or_insert_with(|| operand.clone()) == operand).then_some(())
        };
        let implicit = |class: ClassId| {
            (target[class].kind == ClassKind::State).then_some(Register { bank: target[class].bank, unit: 0 })
        };
        for (input, operand) in instruction.inputs.iter().zip(&mut operands) {
            if let Input::Register { class, fixed, .. } = *input {
                fixed.or(implicit(class)).map_or(Some(()), |register| agree(operand, Operand::Register(register)))?;
            }
        }
        match instruction.output.map(|output| (output.constraint, implicit(output.class))) {
            Some((Constraint::Fixed(register), _) | (_, Some(register))) => {
                agree(&mut output, Operand::Register(register))?
            }
            Some((Constraint::Tied(input), _)) => {
                let both = output.clone().or(operands[input].clone())?;
                agree(&mut output, both.clone()).and(agree(&mut operands[input], both))?;
            }
            _ => {}
        }
        let output = match (instruction.output, output) {
            (None, _) => None,
            (_, Some(Operand::Register(register))) => Some(register),
            _ => return None,
        };

        let inputs: Vec<Operand> = operands.into_iter().collect::<Option<_>>()?;
        let units = |register: Register, span: u8| {
            (0..span).map(move |step| Register { unit: register.unit + step, ..register })
        };
        let written = output
            .zip(instruction.output)
            .map(|(register, output)| (units(register, target[output.class].span), output.constraint));
        let mut reserved = instruction.clobbers.clone();
        if let Some((mut written, constraint)) = written {
            (matches!(constraint, Constraint::Fixed(_)) || !written.clone().any(|unit| reserved.contains(&unit)))
                .then_some(())?;
            reserved.extend(written.by_ref().filter(|_| constraint == Constraint::EarlyClobber));
        }
        let read = |input: usize| match (&inputs[input], instruction.inputs[input]) {
            (&Operand::Register(register), Input::Register { class, fixed: None, .. }) => {
                units(register, target[class].span).collect()
            }
            (Operand::Address(Address { base, index, .. }), _) => {
                base.iter().copied().chain(index.map(|it| it.0)).collect()
            }
            _ => Vec::new(),
        };
        let reads = |input: usize, units: &[Register]| read(input).iter().any(|unit| units.contains(unit));
        // A single instruction reads all its operands first.
        (!instruction.syntax.contains('\n') || !(0..inputs.len()).any(|input| reads(input, &reserved))).then_some(())?;
        if let Some(lone) = instruction.lone_input() {
            // Only what the text names is a source. The old contents of a result are not.
            let is_named = |input: &usize| instruction.syntax.contains(&format!("{{{input}}}"));
            (!(lone + 1..inputs.len()).filter(is_named).any(|input| reads(input, &read(lone)))).then_some(())?;
        }
        // Zero as a destination or as a length has meanings of its own.
        let zero = target.frame.zero.filter(|_| {
            let is_state = |bank| target.frame.configuration.as_ref().is_some_and(|it| target[it.class].bank == bank);
            output.iter().chain(&instruction.clobbers).any(|register| is_state(register.bank))
        });
        (zero.is_none_or(|zero| !inputs.contains(&Operand::Register(zero)))).then_some(())?;
        Some(Reading { instruction: id, inputs, output, label, timing })
    }
}

/// The place among [`Bound::operands`] and the kind of a field.
fn field(target: &Target, meaning: Meaning, name: &str) -> Option<(usize, Input)> {
    let Meaning::Instruction(id, _) = meaning else { return Some((0, Input::register(target.frame.word))) };
    let Instruction { inputs, output, .. } = &target[id];
    if name == "out" {
        return Some((inputs.len(), Input::register((*output)?.class)));
    }
    name.parse().ok().map(|index: usize| (index, inputs[index]))
}

fn spellings(target: &Target, class: ClassId, letter: Option<char>) -> Vec<(String, u8)> {
    let exists = |unit: u8| {
        unit.is_multiple_of(target[class].span)
            && (target.general(class) == class || target[class].allocatable.contains(&unit))
    };
    let spell = |(unit, name): (u8, &String)| {
        let mut text = String::new();
        (target.frame.syntax.register)(&mut text, name, unit, letter);
        (text, unit)
    };
    (0..).zip(&target[class].names).filter(|&(unit, _)| exists(unit)).map(spell).collect()
}
